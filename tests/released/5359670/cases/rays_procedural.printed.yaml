---
Shaders:
  - Stage:           RayGeneration
    Entry:           generate
  - Stage:           Intersection
    Entry:           sphere
  - Stage:           AnyHit
    Entry:           filter
  - Stage:           ClosestHit
    Entry:           shade
  - Stage:           Miss
    Entry:           sky
RuntimeSettings:
  DirectX:         {}
Buffers:
  - Name:            Boxes
    Format:          Float32
    Data:            [ nan, -1, -1, 1, 1, 1, 0, 0, -1, -1, -1.5, 1, 1, 
                       1.5, 0, 0 ]
    OutputProps:
      Height:          0
      Width:           0
      Depth:           0
  - Name:            Out
    Format:          Float32
    Stride:          16
    Data:            [ 8, 5, -1, 1, 77, 11, 10, -5, 12, 6, 1, 2, 77, 11, 
                       10, -5, -1, -1, -1, -1, 0, 0, 0, 0, 8, 5, -1, 1, 
                       77, 11, 10, -5, 8, 5, -1, 1, 77, 11, 10, -5, 12, 
                       6, 1, 2, 77, 11, 10, -5, 8, 5, -1, 1, 77, 11, 10, 
                       -5, -1, -1, -1, -1, 0, 0, 0, 0, 8, 8, 8, 8, 12, 
                       12, 12, 12, 0, 0, 0, 0, 8, 8, 8, 8, 0, 0, 0, 0, 
                       12, 12, 12, 12, 8, 8, 8, 8, 0, 0, 0, 0 ]
    OutputProps:
      Height:          0
      Width:           0
      Depth:           0
  - Name:            Want
    Format:          Float32
    Stride:          16
    Data:            [ 8, 5, -1, 1, 77, 11, 10, -5, 12, 6, 1, 2, 77, 11, 
                       10, -5, -1, -1, -1, -1, 0, 0, 0, 0, 8, 5, -1, 1, 
                       77, 11, 10, -5, 8, 5, -1, 1, 77, 11, 10, -5, 12, 
                       6, 1, 2, 77, 11, 10, -5, 8, 5, -1, 1, 77, 11, 10, 
                       -5, -1, -1, -1, -1, 0, 0, 0, 0, 8, 8, 8, 8, 12, 
                       12, 12, 12, 0, 0, 0, 0, 8, 8, 8, 8, 0, 0, 0, 0, 
                       12, 12, 12, 12, 8, 8, 8, 8, 0, 0, 0, 0 ]
    OutputProps:
      Height:          0
      Width:           0
      Depth:           0
Results:
  - Result:          Hits
    Rule:            BufferFloatULP
    Actual:          Out
    Expected:        Want
    ULPT:            4
    DenormMode:      Any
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
    - Name:            Ball
      AABBs:
        - AABBBuffer:      Boxes
          AABBCount:       2
          AABBStride:      32
          Opaque:          false
  TLAS:
    - Name:            Scene
      Instances:
        - BLAS:            Ball
          InstanceMask:    0
        - BLAS:            Ball
          InstanceID:      77
          InstanceContributionToHitGroupIndex: 1
          Transform:       [ 2, 0, 0, 0, 0, 2, 0, 0, 0, 0, 2, 10 ]
RayTracingPipelineConfig:
  MaxPayloadSizeInBytes: 40
  MaxAttributeSizeInBytes: 16
HitGroups:
  - Name:            Sphere
    Type:            Procedural
    ClosestHit:      shade
    AnyHit:          filter
    Intersection:    sphere
ShaderBindingTable:
  RayGen:
    ShaderName:      generate
  Miss:
    - ShaderName:      sky
  HitGroup:
    - ShaderName:      ''
    - ShaderName:      Sphere
DispatchParameters:
  DispatchGroupCount: [ 8, 1, 1 ]
...
