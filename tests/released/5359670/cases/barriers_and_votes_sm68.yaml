---
Shaders:
  - Stage: Compute
    Entry: main
Buffers:
  - Name: Scratch
    Format: Hex32
    Stride: 4
    FillSize: 64
  - Name: Out
    Format: Hex32
    Stride: 4
    FillSize: 64
  - Name: Expected
    Format: Hex32
    Stride: 4
    Data: [ 0x00000C1D, 0x00000AF1, 0x000009CE, 0x000008A2, 0x0000076D, 0x00000641, 0x0000051E, 0x000003F2, 0x000002BC, 0x00000190, 0x00000064, 0x000011F8, 0x000010CC, 0x00000FA0, 0x00000E74, 0x00000D48 ]
Results:
  - Result: Out
    Rule: BufferExact
    Actual: Out
    Expected: Expected
DescriptorSets:
  - Resources:
    - Name: Scratch
      Kind: RWStructuredBuffer
      DirectXBinding:
        Register: 0
        Space: 0
    - Name: Out
      Kind: RWStructuredBuffer
      DirectXBinding:
        Register: 1
        Space: 0
...
