Shaders: [{ Stage: Compute, Entry: main }]
DispatchParameters: { DispatchGroupCount: [1, 1, 1] }
Buffers:
  - { Name: Picture, Format: Float32, FillSize: 128, OutputProps: { Width: 8, Height: 4, Depth: 1 } }
Samplers: [{ Name: Linear }]
DescriptorSets:
  - Resources:
      - { Name: Picture, Kind: Texture2D, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Picture, Kind: RWTexture2D, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Linear, Kind: Sampler, DirectXBinding: { Register: 0, Space: 0 } }
