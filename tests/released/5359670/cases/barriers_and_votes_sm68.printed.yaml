---
Shaders:
  - Stage:           Compute
    Entry:           main
RuntimeSettings:
  DirectX:         {}
Buffers:
  - Name:            Scratch
    Format:          Hex32
    Stride:          4
    Data:            [ 0x2E, 0x2B, 0x28, 0x25, 0x22, 0x1F, 0x1C, 0x19, 
                       0x16, 0x13, 0x10, 0xD, 0xA, 0x7, 0x4, 0x1 ]
    OutputProps:
      Height:          0
      Width:           0
      Depth:           0
  - Name:            Out
    Format:          Hex32
    Stride:          4
    Data:            [ 0xC1D, 0xAF1, 0x9CE, 0x8A2, 0x76D, 0x641, 0x51E, 
                       0x3F2, 0x2BC, 0x190, 0x64, 0x11F8, 0x10CC, 0xFA0, 
                       0xE74, 0xD48 ]
    OutputProps:
      Height:          0
      Width:           0
      Depth:           0
  - Name:            Expected
    Format:          Hex32
    Stride:          4
    Data:            [ 0xC1D, 0xAF1, 0x9CE, 0x8A2, 0x76D, 0x641, 0x51E, 
                       0x3F2, 0x2BC, 0x190, 0x64, 0x11F8, 0x10CC, 0xFA0, 
                       0xE74, 0xD48 ]
    OutputProps:
      Height:          0
      Width:           0
      Depth:           0
Results:
  - Result:          Out
    Rule:            BufferExact
    Actual:          Out
    Expected:        Expected
    DenormMode:      Any
DescriptorSets:
  - Resources:
      - Name:            Scratch
        Kind:            RWStructuredBuffer
        IsReserved:      false
        DirectXBinding:
          Register:        0
          Space:           0
      - Name:            Out
        Kind:            RWStructuredBuffer
        IsReserved:      false
        DirectXBinding:
          Register:        1
          Space:           0
Bindings:
  VertexBuffer:    ''
  RenderTarget:    ''
AccelerationStructures: {}
DispatchParameters:
  DispatchGroupCount: [ 1, 1, 1 ]
...
