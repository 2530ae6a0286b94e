---
Shaders:
  - Stage:           Compute
    Entry:           main
RuntimeSettings:
  DirectX:         {}
Buffers:
  - Name:            Picture
    Format:          Float32
    Data:            [ 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 
                       0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 
                       0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 
                       0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 ]
    OutputProps:
      Height:          8
      Width:           8
      Depth:           1
  - Name:            Lists
    Format:          Hex32
    Stride:          4
    ArraySize:       2
    Data:
      - [ 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0 ]
      - [ 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0 ]
    OutputProps:
      Height:          0
      Width:           0
      Depth:           0
  - Name:            Out
    Format:          Hex32
    Stride:          4
    Counter:         8
    Data:            [ 0x0, 0x64, 0xC8, 0x12C, 0x190, 0x1F4, 0x258, 0x2BC ]
    OutputProps:
      Height:          0
      Width:           0
      Depth:           0
  - Name:            Target
    Format:          Float32
    Channels:        4
    Data:            [ 0, 0, 0, 1, 1, 0, 0, 1, 0, 0, 0, 1, 1, 0, 0, 1, 
                       0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 
                       0, 1, 0, 1, 1, 1, 0, 1, 0, 1, 0, 1, 1, 1, 0, 1, 
                       0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 
                       0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 
                       0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 
                       0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 
                       0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 
                       0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 
                       0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 
                       0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 
                       0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 
                       0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 
                       0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 
                       0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 
                       0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 ]
    OutputProps:
      Height:          8
      Width:           8
      Depth:           1
  - Name:            Params
    Members:
      Scale:           0
      Add:             0
Samplers:
  - Name:            Sampler
    Kind:            Sampler
    MinFilter:       Linear
    MagFilter:       Linear
    Address:         Clamp
    MinLOD:          0
    MaxLOD:          3.40282e+38
    MipLODBias:      0
    ComparisonOp:    Never
DescriptorSets:
  - Resources:
      - Name:            Picture
        Kind:            Texture2D
        IsReserved:      false
        DirectXBinding:
          Register:        0
          Space:           0
      - Name:            Lists
        Kind:            StructuredBuffer
        IsReserved:      false
        DirectXBinding:
          Register:        1
          Space:           0
      - Name:            Out
        Kind:            RWStructuredBuffer
        HasCounter:      true
        IsReserved:      false
        DirectXBinding:
          Register:        0
          Space:           0
      - Name:            Target
        Kind:            RWTexture2D
        IsReserved:      false
        DirectXBinding:
          Register:        1
          Space:           0
      - Name:            Params
        Kind:            ConstantBuffer
        IsReserved:      false
        DirectXBinding:
          Register:        0
          Space:           0
      - Name:            Sampler
        Kind:            Sampler
        IsReserved:      false
        DirectXBinding:
          Register:        0
          Space:           0
Bindings:
  VertexBuffer:    ''
  RenderTarget:    ''
AccelerationStructures: {}
DispatchParameters:
  DispatchGroupCount: [ 1, 1, 1 ]
...
