Shaders: [{ Stage: RayGeneration, Entry: start }, { Stage: ClosestHit, Entry: bounce }, { Stage: Miss, Entry: escape }]
DispatchParameters: { DispatchGroupCount: [1, 1, 1] }
Buffers:
  - { Name: Vertices, Format: Float32, Stride: 12, Data: [0, 0, 1, 1, 0, 1, 0, 1, 1] }
  - { Name: Out, Format: Float32, Stride: 4, FillSize: 4 }
AccelerationStructures:
  BLAS: [{ Name: Triangle, Triangles: [{ VertexBuffer: Vertices }] }]
  TLAS: [{ Name: Scene, Instances: [{ BLAS: Triangle }] }]
RayTracingPipelineConfig: { MaxTraceRecursionDepth: 2 }
HitGroups: [{ Name: Bounce, ClosestHit: bounce }]
ShaderBindingTable: { RayGen: { ShaderName: start }, Miss: [{ ShaderName: escape }], HitGroup: [{ ShaderName: Bounce }] }
DescriptorSets:
  - Resources:
      - { Name: Scene, Kind: AccelerationStructure, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Out, Kind: RWStructuredBuffer, DirectXBinding: { Register: 0, Space: 0 } }
