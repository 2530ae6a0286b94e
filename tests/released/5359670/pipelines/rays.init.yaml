Shaders:
  - Stage: RayGeneration
    Entry: generate
  - Stage: ClosestHit
    Entry: hit
  - Stage: Miss
    Entry: miss
RayTracingPipelineConfig:
  MaxTraceRecursionDepth: 8
  MaxPayloadSizeInBytes: 4
  MaxAttributeSizeInBytes: 8
HitGroups:
  - { Name: hit.group, ClosestHit: hit }
ShaderBindingTable:
  RayGen: { ShaderName: generate }
  Miss: [ { ShaderName: miss } ]
  HitGroup: [ { ShaderName: hit.group } ]
  Callable: [ ]
DispatchParameters:
  DispatchGroupCount: [ 1, 1, 1 ]
Buffers:
  - Name: Out
    Format: Hex32
    Stride: 4
    FillSize: 256
  - { Name: Scene.vertices, Format: Float32, Data: [ 0, 1, 0, -1, -1, 0, 1, -1, 0 ] }
AccelerationStructures:
  BLAS:
    - { Name: Triangle, Triangles: [ { VertexBuffer: Scene.vertices, VertexCount: 3 } ] }
  TLAS:
    - { Name: Scene, Instances: [ { BLAS: Triangle } ] }
DescriptorSets:
  - Resources:
      - { Name: Scene, Kind: AccelerationStructure, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Out, Kind: RWStructuredBuffer, DirectXBinding: { Register: 0, Space: 0 } }
# Results:
#   - { Result: Check, Rule: BufferExact, Actual: NAME, Expected: NAME }
