---
Shaders:
  - Stage:           RayGeneration
    Entry:           generate
  - Stage:           ClosestHit
    Entry:           hit
  - Stage:           Miss
    Entry:           miss
RuntimeSettings:
  DirectX:         {}
Buffers:
  - Name:            Out
    Format:          Hex32
    Stride:          4
    Data:            [ 0x40000000, 0xBF800000, 0x0, 0x0, 0x0, 0x0, 0x0, 
                       0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 
                       0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 
                       0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 
                       0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 
                       0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 
                       0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0 ]
    OutputProps:
      Height:          0
      Width:           0
      Depth:           0
  - Name:            Scene.vertices
    Format:          Float32
    Data:            [ 0, 1, 0, -1, -1, 0, 1, -1, 0 ]
    OutputProps:
      Height:          0
      Width:           0
      Depth:           0
DescriptorSets:
  - Resources:
      - Name:            Scene
        Kind:            AccelerationStructure
        IsReserved:      false
        DirectXBinding:
          Register:        0
          Space:           0
      - Name:            Out
        Kind:            RWStructuredBuffer
        IsReserved:      false
        DirectXBinding:
          Register:        0
          Space:           0
Bindings:
  VertexBuffer:    ''
  RenderTarget:    ''
AccelerationStructures:
  BLAS:
    - Name:            Triangle
      Triangles:
        - VertexBuffer:    Scene.vertices
          VertexCount:     3
  TLAS:
    - Name:            Scene
      Instances:
        - BLAS:            Triangle
RayTracingPipelineConfig:
  MaxTraceRecursionDepth: 8
  MaxPayloadSizeInBytes: 4
  MaxAttributeSizeInBytes: 8
HitGroups:
  - Name:            hit.group
    ClosestHit:      hit
ShaderBindingTable:
  RayGen:
    ShaderName:      generate
  Miss:
    - ShaderName:      miss
  HitGroup:
    - ShaderName:      hit.group
  Callable:        []
DispatchParameters:
  DispatchGroupCount: [ 1, 1, 1 ]
...
