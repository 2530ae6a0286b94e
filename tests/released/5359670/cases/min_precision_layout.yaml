---
Shaders:
  - Stage: Compute
    Entry: main
Buffers:
  - Name: Constants
    Format: Hex32
    Data: [ 0x41100000, 0x40800000, 0xFFFFFF9C, 0x00009C40 ]
  - Name: Rows
    Format: Hex32
    Data: [ 0x3F800000, 0x40000000, 0x40400000, 0x40800000, 0x40A00000, 0x40C00000, 0x40E00000, 0x41000000 ]
  - Name: Items
    Format: Hex32
    Stride: 12
    Data: [ 0x3F800000, 0xFFFFFFF9, 0x00000005, 0x40200000, 0x0000012C, 0x0000C350, 0xC0400000, 0x00000000, 0x00009C41, 0x3E800000, 0xFFFFF830, 0x00000009 ]
  - Name: Expected
    Format: Hex32
    Stride: 12
    Data: [ 0x40F00000, 0xFFFFF7CC, 0x00009C40, 0x41380000, 0xFFFFFF9C, 0x0000C350, 0xC0300000, 0x000000C8, 0x00009C41, 0x41800000, 0xFFFFFF95, 0x00009C40 ]
Results:
  - Result: Items
    Rule: BufferExact
    Actual: Items
    Expected: Expected
DescriptorSets:
  - Resources:
    - Name: Constants
      Kind: ConstantBuffer
      DirectXBinding:
        Register: 0
        Space: 0
    - Name: Rows
      Kind: ByteAddressBuffer
      DirectXBinding:
        Register: 0
        Space: 0
    - Name: Items
      Kind: RWStructuredBuffer
      DirectXBinding:
        Register: 0
        Space: 0
...
