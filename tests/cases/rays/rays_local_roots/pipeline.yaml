Shaders:
  - { Stage: RayGeneration, Entry: generate }
  - { Stage: ClosestHit, Entry: shade }
  - { Stage: Miss, Entry: sky }
DispatchParameters: { DispatchGroupCount: [3, 1, 1] }
Buffers:
  - { Name: Corners, Format: Float32, Data: [0, 0, 0, 0, 1, 0, 1, 0, 0] }
  - { Name: Light, Format: Float32, Stride: 4, Data: [1, 2] }
  - { Name: Heavy, Format: Float32, Stride: 4, Data: [3, 4] }
  - { Name: A, Format: Float32, Data: [10, 11], OutputProps: { Width: 2, Height: 1, Depth: 1 } }
  - { Name: B, Format: Float32, Data: [20, 21], OutputProps: { Width: 2, Height: 1, Depth: 1 } }
  - { Name: C, Format: Float32, Data: [30, 31], OutputProps: { Width: 2, Height: 1, Depth: 1 } }
  - { Name: Out, Format: Float32, Stride: 16, FillSize: 48 }
  - { Name: Want, Format: Float32, Stride: 16, Data: [0.5, 2, 10, 7, 1.5, 4, 31, 7, -2, 0, 0, 7] }
AccelerationStructures:
  BLAS: [{ Name: Sheet, Triangles: [{ VertexBuffer: Corners, VertexCount: 3 }] }]
  TLAS:
    - Name: Scene
      Instances:
        - { BLAS: Sheet }
        - { BLAS: Sheet, InstanceContributionToHitGroupIndex: 1, Transform: [1, 0, 0, 2, 0, 1, 0, 0, 0, 0, 1, 0] }
ShaderBindingTable:
  RayGen: { ShaderName: generate, LocalRootWords: [9, 0, 7.0] }
  Miss: [{ ShaderName: sky, LocalRootData: [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xC0] }]
  HitGroup: # three constants, padding, a root descriptor, a table
    - { ShaderName: group, LocalRootWords: [0.5, 0, 1.25, 0, 2, 0, 4, 0] }
    - { ShaderName: group, LocalRootWords: [1.5, 1, -0.25, 0, 3, 0, 5] }
DescriptorSets:
  - Resources:
      - { Name: Scene, Kind: AccelerationStructure, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Light, Kind: StructuredBuffer, HeapIndex: 2 }
      - { Name: Heavy, Kind: StructuredBuffer, HeapIndex: 3 }
      - { Name: A, Kind: Texture2D, HeapIndex: 5 }
      - { Name: B, Kind: Texture2D, HeapIndex: 6 }
      - { Name: C, Kind: Texture2D, HeapIndex: 7 }
      - { Name: Out, Kind: RWStructuredBuffer, HeapIndex: 9 }
Results: [{ Result: Arguments, Rule: BufferExact, Actual: Out, Expected: Want }]
