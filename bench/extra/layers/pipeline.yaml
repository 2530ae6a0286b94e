# 640 x 360 pixels and 56 layers. Epsilon allows 8-bit filter weights.
Shaders:
  - { Stage: Compute, Entry: main }
DispatchParameters:
  DispatchGroupCount: [80, 45, 1]
Buffers:
  - { Name: Params, Format: Hex32, File: params.bin }
  - Name: Detail
    Format: Float32
    OutputProps: { Width: 1280, Height: 720, Depth: 1 }
    File: detail.bin
  - Name: Target
    Format: Float32
    Channels: 4
    OutputProps: { Width: 640, Height: 360, Depth: 1 }
    FillSize: 3686400
  - Name: Expected
    Format: Float32
    Channels: 4
    OutputProps: { Width: 640, Height: 360, Depth: 1 }
    File: expected.bin
Samplers:
  - { Name: Bilinear, MinFilter: Linear, MagFilter: Linear, Address: Clamp }
DescriptorSets:
  - Resources:
      - { Name: Params, Kind: ConstantBuffer, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Detail, Kind: Texture2D, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Bilinear, Kind: Sampler, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Target, Kind: RWTexture2D, DirectXBinding: { Register: 0, Space: 0 } }
Results:
  - { Result: Target, Rule: BufferFloatEpsilon, Epsilon: 0.002, Actual: Target, Expected: Expected }
