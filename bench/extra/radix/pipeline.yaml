# 2,097,152 keys with their values.
Shaders:
  - { Stage: Compute, Entry: main }
DispatchParameters:
  DispatchGroupCount: [1024, 1, 1]
Buffers:
  - { Name: Params, Format: Hex32, File: params.bin }
  - { Name: Keys, Format: UInt32, Stride: 4, File: keys.bin }
  - { Name: Values, Format: UInt32, Stride: 4, File: values.bin }
  - { Name: Starts, Format: UInt32, Stride: 4, File: starts.bin }
  - { Name: SortedKeys, Format: UInt32, Stride: 4, FillSize: 8388608 }
  - { Name: SortedValues, Format: UInt32, Stride: 4, FillSize: 8388608 }
  - { Name: ExpectedKeys, Format: UInt32, Stride: 4, File: expected_keys.bin }
  - { Name: ExpectedValues, Format: UInt32, Stride: 4, File: expected_values.bin }
DescriptorSets:
  - Resources:
      - { Name: Params, Kind: ConstantBuffer, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Keys, Kind: StructuredBuffer, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Values, Kind: StructuredBuffer, DirectXBinding: { Register: 1, Space: 0 } }
      - { Name: Starts, Kind: StructuredBuffer, DirectXBinding: { Register: 2, Space: 0 } }
      - { Name: SortedKeys, Kind: RWStructuredBuffer, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: SortedValues, Kind: RWStructuredBuffer, DirectXBinding: { Register: 1, Space: 0 } }
Results:
  - { Result: SortedKeys, Rule: BufferExact, Actual: SortedKeys, Expected: ExpectedKeys }
  - { Result: SortedValues, Rule: BufferExact, Actual: SortedValues, Expected: ExpectedValues }
