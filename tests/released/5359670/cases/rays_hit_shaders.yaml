Shaders:
  - { Stage: RayGeneration, Entry: generate }
  - { Stage: AnyHit, Entry: filter }
  - { Stage: ClosestHit, Entry: first }
  - { Stage: ClosestHit, Entry: second }
  - { Stage: Miss, Entry: sky }
  - { Stage: Miss, Entry: night }
DispatchParameters: { DispatchGroupCount: [4, 2, 2] }
Buffers:
  - { Name: Corners, Format: Float32, Data: [0, 0, 0, 1, 1, 0] }
  - { Name: Reversed, Format: UInt16, Data: [0, 2, 1] }
  - { Name: Out, Format: Float32, Stride: 16, FillSize: 256 }
  - Name: Want
    Format: Float32
    Stride: 16
    Data: [1, 1, 254, 0,   1, 2, 255, 1,   1, 3, 254, 3,   -2, 9, 0, 7,
           1, 1, 254, 0,   1, 3, 254, 0,   -1, 9, 64, 3,   1, 2, 255, 0,
           0, 0, 0, 0,     -1, 9, 256, 0,  -1, 8, 0, 0,    1, 2, 255, 200,
           -1, 1, 0, 0,    2, 2, 0.25, 1,  0, 0, 0, 0,     2, 1, 0.25, 0]
AccelerationStructures:
  BLAS:
    - Name: Sheets
      Triangles:
        - &sheet { VertexBuffer: Corners, VertexFormat: RG32Float, VertexStride: 8, VertexCount: 3, Opaque: false,
                   Transform: [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 1] }
        - { <<: *sheet, IndexBuffer: Reversed, IndexFormat: Uint16, IndexCount: 3,
            Transform: [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 2] }
        - { <<: *sheet, Opaque: true, Transform: [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 3] }
  TLAS: [{ Name: Scene, Instances: [{ BLAS: Sheets, InstanceMask: 1 }] }]
HitGroups:
  - { Name: Filtered, ClosestHit: first, AnyHit: filter }
  - { Name: Plain, ClosestHit: second }
ShaderBindingTable:
  RayGen: { ShaderName: generate }
  Miss: [{ ShaderName: sky }, { ShaderName: night }]
  HitGroup: [{ ShaderName: Filtered }, { ShaderName: Plain }, { ShaderName: "" }]
DescriptorSets:
  - Resources:
      - { Name: Scene, Kind: AccelerationStructure, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Out, Kind: RWStructuredBuffer, DirectXBinding: { Register: 0, Space: 0 } }
Results: [{ Result: Hits, Rule: BufferFloatULP, ULPT: 4, Actual: Out, Expected: Want }]
