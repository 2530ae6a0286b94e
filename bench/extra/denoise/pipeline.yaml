# 1280 x 720 pixels. Epsilon allows for the rounding of halves.
Shaders:
  - { Stage: Compute, Entry: main }
DispatchParameters:
  DispatchGroupCount: [160, 90, 1]
Buffers:
  - { Name: Params, Format: Hex32, File: params.bin }
  - Name: Radiance
    Format: Float32
    Channels: 4
    OutputProps: { Width: 1280, Height: 720, Depth: 1 }
    File: radiance.bin
  - Name: Surface
    Format: UInt32
    Channels: 2
    OutputProps: { Width: 1280, Height: 720, Depth: 1 }
    File: surface.bin
  - Name: Target
    Format: Float32
    Channels: 4
    OutputProps: { Width: 1280, Height: 720, Depth: 1 }
    FillSize: 14745600
  - Name: Expected
    Format: Float32
    Channels: 4
    OutputProps: { Width: 1280, Height: 720, Depth: 1 }
    File: expected.bin
DescriptorSets:
  - Resources:
      - { Name: Params, Kind: ConstantBuffer, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Radiance, Kind: Texture2D, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Surface, Kind: Texture2D, DirectXBinding: { Register: 1, Space: 0 } }
      - { Name: Target, Kind: RWTexture2D, DirectXBinding: { Register: 0, Space: 0 } }
Results:
  - { Result: Target, Rule: BufferFloatEpsilon, Epsilon: 0.006, Actual: Target, Expected: Expected }
