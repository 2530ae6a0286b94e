Shaders:
  - { Stage: RayGeneration, Entry: generate }
  - { Stage: ClosestHit, Entry: hit }
  - { Stage: Miss, Entry: miss }
Buffers:
  - { Name: Corners, Format: Float32, Stride: 12, Data: [-1, 0, 2, 2, 0, 2, -1, 3, 2] }
  - { Name: Out, Format: Float32, Stride: 4, FillSize: 16 }
AccelerationStructures:
  BLAS: [{ Name: Triangle, Triangles: [{ VertexBuffer: Corners, VertexCount: 3 }] }]
  TLAS: [{ Name: Scene, Instances: [{ BLAS: Triangle }] }]
RayTracingPipelineConfig: { MaxPayloadSizeInBytes: 4 }
HitGroups: [{ Name: Surface, ClosestHit: hit }]
ShaderBindingTable:
  RayGen: { ShaderName: generate }
  Miss: [{ ShaderName: miss }]
  HitGroup: [{ ShaderName: Surface }]
DescriptorSets:
  - Resources:
      - { Name: Scene, Kind: AccelerationStructure, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Out, Kind: RWStructuredBuffer, DirectXBinding: { Register: 0, Space: 0 } }
DispatchParameters: { DispatchGroupCount: [1, 4, 1] }
