Shaders: [{ Stage: Pixel, Entry: main }]
Buffers: [{ Name: Picture, Format: Float32, Channels: 4, FillSize: 560, OutputProps: { Height: 5, Width: 7, Depth: 1 } }]
DescriptorSets: []
Bindings: { RenderTarget: Picture }
