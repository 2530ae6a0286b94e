# 1920 x 1080 pixels to 960 x 540.
Shaders:
  - { Stage: Compute, Entry: main }
DispatchParameters:
  DispatchGroupCount: [120, 68, 1]
Buffers:
  - { Name: Params, Format: Hex32, File: params.bin }
  - Name: Source
    Format: Float32
    Channels: 4
    OutputProps: { Width: 1920, Height: 1080, Depth: 1 }
    File: source.bin
  - Name: Target
    Format: Float32
    Channels: 4
    OutputProps: { Width: 960, Height: 540, Depth: 1 }
    FillSize: 8294400
  - Name: Expected
    Format: Float32
    Channels: 4
    OutputProps: { Width: 960, Height: 540, Depth: 1 }
    File: expected.bin
Samplers:
  - { Name: Bilinear, MinFilter: Linear, MagFilter: Linear, Address: Clamp }
DescriptorSets:
  - Resources:
      - { Name: Params, Kind: ConstantBuffer, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Source, Kind: Texture2D, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Bilinear, Kind: Sampler, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Target, Kind: RWTexture2D, DirectXBinding: { Register: 0, Space: 0 } }
Results:
  - { Result: Target, Rule: BufferFloatEpsilon, Epsilon: 0.002, Actual: Target, Expected: Expected }
