# 1280 x 720 pixels. Epsilon allows 8-bit filter weights.
Shaders:
  - { Stage: Compute, Entry: main }
DispatchParameters:
  DispatchGroupCount: [160, 90, 1]
Buffers:
  - { Name: Params, Format: Hex32, File: params.bin }
  - Name: Color
    Format: Float32
    Channels: 4
    OutputProps: { Width: 1280, Height: 720, Depth: 1 }
    File: color.bin
  - Name: Depth
    Format: Float32
    OutputProps: { Width: 1280, Height: 720, Depth: 1 }
    File: depth.bin
  - Name: Motion
    Format: Float32
    Channels: 2
    OutputProps: { Width: 1280, Height: 720, Depth: 1 }
    File: motion.bin
  - Name: History
    Format: Float32
    Channels: 4
    OutputProps: { Width: 1280, Height: 720, Depth: 1 }
    File: history.bin
  - Name: Target
    Format: Float32
    Channels: 4
    OutputProps: { Width: 1280, Height: 720, Depth: 1 }
    FillSize: 14745600
  - Name: Expected
    Format: Float32
    Channels: 4
    OutputProps: { Width: 1280, Height: 720, Depth: 1 }
    File: expected.bin
Samplers:
  - { Name: Bilinear, MinFilter: Linear, MagFilter: Linear, Address: Clamp }
DescriptorSets:
  - Resources:
      - { Name: Params, Kind: ConstantBuffer, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Color, Kind: Texture2D, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Depth, Kind: Texture2D, DirectXBinding: { Register: 1, Space: 0 } }
      - { Name: Motion, Kind: Texture2D, DirectXBinding: { Register: 2, Space: 0 } }
      - { Name: History, Kind: Texture2D, DirectXBinding: { Register: 3, Space: 0 } }
      - { Name: Bilinear, Kind: Sampler, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Target, Kind: RWTexture2D, DirectXBinding: { Register: 0, Space: 0 } }
Results:
  - { Result: Target, Rule: BufferFloatEpsilon, Epsilon: 0.002, Actual: Target, Expected: Expected }
