# 32 instances of a mesh with 30,000 vertices and 96 bones.
Shaders:
  - { Stage: Compute, Entry: main }
DispatchParameters:
  DispatchGroupCount: [469, 32, 1]
Buffers:
  - { Name: Params, Format: Hex32, File: params.bin }
  - { Name: Vertices, Format: Hex32, Stride: 32, File: vertices.bin }
  - { Name: Bones, Format: Float32, Stride: 48, File: bones.bin }
  - { Name: Target, Format: Float32, Stride: 44, FillSize: 42240000 }
  - { Name: Expected, Format: Float32, Stride: 44, File: expected.bin }
DescriptorSets:
  - Resources:
      - { Name: Params, Kind: ConstantBuffer, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Vertices, Kind: StructuredBuffer, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Bones, Kind: StructuredBuffer, DirectXBinding: { Register: 1, Space: 0 } }
      - { Name: Target, Kind: RWStructuredBuffer, DirectXBinding: { Register: 0, Space: 0 } }
Results:
  - { Result: Target, Rule: BufferFloatEpsilon, Epsilon: 0.00002, Actual: Target, Expected: Expected }
