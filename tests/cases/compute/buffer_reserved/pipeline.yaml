---
Shaders:
  - Stage: Compute
    Entry: main
Buffers:
  - Name: Tiles
    Format: UInt32
    FillSize: 131072
    FillValue: 7
  - Name: Out
    Format: UInt32
    Stride: 8
    FillSize: 16
  - Name: Expected
    Format: UInt32
    Stride: 8
    Data: [ 1, 7, 0, 1 ]
Results:
  - Result: Out
    Rule: BufferExact
    Actual: Out
    Expected: Expected
DescriptorSets:
  - Resources:
    - Name: Tiles
      Kind: ByteAddressBuffer
      IsReserved: true
      TilesMapped: 1
      DirectXBinding:
        Register: 0
        Space: 0
    - Name: Out
      Kind: RWStructuredBuffer
      DirectXBinding:
        Register: 0
        Space: 0
...
