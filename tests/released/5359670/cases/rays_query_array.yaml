Shaders: [{ Stage: Compute, Entry: main }]
Buffers:
  - Name: Corners
    Format: Float32
    Data: [0, 0, 1, 0, 1, 1, 1, 0, 1,  0, 0, 2, 0, 1, 2, 1, 0, 2,  0, 0, 3, 0, 1, 3, 1, 0, 3]
  - { Name: Out, Format: UInt32, Stride: 16, FillSize: 64 }
  - { Name: Want, Format: UInt32, Stride: 16, Data: [7, 7, 0, 12, 6, 3, 0, 12, 4, 1, 0, 12, 0, 0, 9, 12] }
AccelerationStructures:
  BLAS: [{ Name: Sheets, Triangles: [{ VertexBuffer: Corners, VertexCount: 9 }] }]
  TLAS: [{ Name: Scene, Instances: [{ BLAS: Sheets }] }]
DescriptorSets:
  - Resources:
      - { Name: Scene, Kind: AccelerationStructure, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Out, Kind: RWStructuredBuffer, DirectXBinding: { Register: 0, Space: 0 } }
Results: [{ Result: Turns, Rule: BufferExact, Actual: Out, Expected: Want }]
