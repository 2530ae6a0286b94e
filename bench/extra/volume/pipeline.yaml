# 480 x 272 pixels and up to 48 steps, through 64 x 64 x 64 texels. Epsilon allows 8-bit filter weights.
Shaders:
  - { Stage: Compute, Entry: main }
DispatchParameters:
  DispatchGroupCount: [60, 34, 1]
Buffers:
  - { Name: Params, Format: Hex32, File: params.bin }
  - Name: Flipbook
    Format: Float32
    OutputProps: { Width: 512, Height: 512, Depth: 1 }
    File: flipbook.bin
  - Name: Target
    Format: Float32
    Channels: 4
    OutputProps: { Width: 480, Height: 272, Depth: 1 }
    FillSize: 2088960
  - Name: Expected
    Format: Float32
    Channels: 4
    OutputProps: { Width: 480, Height: 272, Depth: 1 }
    File: expected.bin
Samplers:
  - { Name: Bilinear, MinFilter: Linear, MagFilter: Linear, Address: Clamp }
DescriptorSets:
  - Resources:
      - { Name: Params, Kind: ConstantBuffer, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Flipbook, Kind: Texture2D, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Bilinear, Kind: Sampler, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Target, Kind: RWTexture2D, DirectXBinding: { Register: 0, Space: 0 } }
Results:
  - { Result: Target, Rule: BufferFloatEpsilon, Epsilon: 0.006, Actual: Target, Expected: Expected }
