Shaders:
  - Stage: Compute
    Entry: main
DispatchParameters:
  DispatchGroupCount: [ 1, 1, 1 ]
Buffers:
  - Name: Picture
    Format: Float32
    OutputProps: { Width: 8, Height: 8, Depth: 1 }
  - Name: Lists
    ArraySize: 2
    Format: Hex32
    Stride: 4
    FillSize: 32
  - Name: Out
    Format: Hex32
    Stride: 4
    FillSize: 32
  - Name: Target
    Format: Float32
    Channels: 4
    OutputProps: { Width: 8, Height: 8, Depth: 1 }
  - Name: Params
    Members:
      Scale: 0
      Add: 0
Samplers:
  - { Name: Sampler, MinFilter: Linear, MagFilter: Linear, Address: Clamp }
DescriptorSets:
  - Resources:
      - { Name: Picture, Kind: Texture2D, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Lists, Kind: StructuredBuffer, DirectXBinding: { Register: 1, Space: 0 } }
      - { Name: Out, Kind: RWStructuredBuffer, HasCounter: true, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Target, Kind: RWTexture2D, DirectXBinding: { Register: 1, Space: 0 } }
      - { Name: Params, Kind: ConstantBuffer, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Sampler, Kind: Sampler, DirectXBinding: { Register: 0, Space: 0 } }
# Results:
#   - { Result: Check, Rule: BufferExact, Actual: NAME, Expected: NAME }
