Shaders:
  - { Stage: RayGeneration, Entry: generate }
  - { Stage: ClosestHit, Entry: mirror }
  - { Stage: Miss, Entry: lost }
  - { Stage: Callable, Entry: factorial }
DispatchParameters: { DispatchGroupCount: [5, 1, 1] }
Buffers:
  - { Name: Corners, Format: Float32, Data: [0, 0, 0, 0, 1, 0, 1, 0, 0] }
  - { Name: Depths, Format: UInt32, Stride: 4, Data: [1, 2, 31, 7, 16] }
  - { Name: Out, Format: UInt32, Stride: 8, FillSize: 40 }
  # For a depth d: d (d + 1) / 2 + 1000 d + 100000 ceil(d / 2).
  - { Name: Want, Format: UInt32, Stride: 8, Data: [101001, 1, 102003, 1, 1631496, 2, 407028, 6, 816136, 24] }
AccelerationStructures:
  BLAS: [{ Name: Mirror, Triangles: [{ VertexBuffer: Corners, VertexCount: 3 }] }]
  TLAS:
    - Name: Scene
      ArraySize: 2
      Instances:
        - [{ BLAS: Mirror }]
        - [{ BLAS: Mirror, InstanceID: 1, Transform: [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 1] }]
RayTracingPipelineConfig: { MaxTraceRecursionDepth: 31, MaxPayloadSizeInBytes: 8 }
HitGroups: [{ Name: Mirrors, ClosestHit: mirror }]
ShaderBindingTable:
  RayGen: { ShaderName: generate }
  Miss: [{ ShaderName: lost }]
  HitGroup: [{ ShaderName: Mirrors }]
  Callable: [{ ShaderName: factorial }]
DescriptorSets:
  - Resources:
      - { Name: Scene, Kind: AccelerationStructure, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Depths, Kind: StructuredBuffer, DirectXBinding: { Register: 2, Space: 0 } }
      - { Name: Out, Kind: RWStructuredBuffer, DirectXBinding: { Register: 0, Space: 0 } }
Results: [{ Result: Sums, Rule: BufferExact, Actual: Out, Expected: Want }]
