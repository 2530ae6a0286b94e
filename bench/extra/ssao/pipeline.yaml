# 1280 x 720 pixels, 12 samples each. Epsilon allows 8-bit filter weights.
Shaders:
  - { Stage: Compute, Entry: main }
DispatchParameters:
  DispatchGroupCount: [160, 90, 1]
Buffers:
  - { Name: Params, Format: Hex32, File: params.bin }
  - Name: Depth
    Format: Float32
    OutputProps: { Width: 1280, Height: 720, Depth: 1 }
    File: depth.bin
  - Name: Target
    Format: Float32
    OutputProps: { Width: 1280, Height: 720, Depth: 1 }
    FillSize: 3686400
  - Name: Expected
    Format: Float32
    OutputProps: { Width: 1280, Height: 720, Depth: 1 }
    File: expected.bin
Samplers:
  - { Name: Bilinear, MinFilter: Linear, MagFilter: Linear, Address: Clamp }
DescriptorSets:
  - Resources:
      - { Name: Params, Kind: ConstantBuffer, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Depth, Kind: Texture2D, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Bilinear, Kind: Sampler, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Target, Kind: RWTexture2D, DirectXBinding: { Register: 0, Space: 0 } }
Results:
  - { Result: Target, Rule: BufferFloatEpsilon, Epsilon: 0.004, Actual: Target, Expected: Expected }
