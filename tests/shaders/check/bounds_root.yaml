Shaders: [{ Stage: Compute, Entry: main }]
RuntimeSettings:
  DirectX:
    RootParameters: [{ Kind: RootDescriptor, Resource: { Name: Out, Kind: RWStructuredBuffer } }]
Buffers: [{ Name: Out, Format: UInt32, Stride: 4, FillSize: 24 }]
DescriptorSets: []
