# 1280 x 720 pixels and 1,000 lights.
Shaders:
  - { Stage: Compute, Entry: main }
DispatchParameters:
  DispatchGroupCount: [80, 45, 1]
Buffers:
  - { Name: Params, Format: Hex32, File: params.bin }
  - Name: Depth
    Format: Float32
    OutputProps: { Width: 1280, Height: 720, Depth: 1 }
    File: depth.bin
  - Name: Surface
    Format: UInt32
    Channels: 2
    OutputProps: { Width: 1280, Height: 720, Depth: 1 }
    File: surface.bin
  - { Name: Lights, Format: Float32, Stride: 32, File: lights.bin }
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
  - { Name: TileCounts, Format: UInt32, Stride: 4, FillSize: 14400 }
  - { Name: ExpectedCounts, Format: UInt32, Stride: 4, File: expected_counts.bin }
DescriptorSets:
  - Resources:
      - { Name: Params, Kind: ConstantBuffer, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Depth, Kind: Texture2D, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Surface, Kind: Texture2D, DirectXBinding: { Register: 1, Space: 0 } }
      - { Name: Lights, Kind: StructuredBuffer, DirectXBinding: { Register: 2, Space: 0 } }
      - { Name: Target, Kind: RWTexture2D, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: TileCounts, Kind: RWStructuredBuffer, DirectXBinding: { Register: 1, Space: 0 } }
Results:
  - { Result: Target, Rule: BufferFloatEpsilon, Epsilon: 0.001, Actual: Target, Expected: Expected }
  - { Result: TileCounts, Rule: BufferExact, Actual: TileCounts, Expected: ExpectedCounts }
