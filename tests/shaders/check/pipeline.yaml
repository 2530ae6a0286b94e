# Serves every compute shader in this folder; common.hlsli declares what it binds.
Shaders: [{ Stage: Compute, Entry: main }]
DispatchParameters: { DispatchGroupCount: [4, 1, 1] }
Buffers:
  - Name: In
    Format: UInt32
    Stride: 4
    Data: [
      0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29,
      30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57,
      58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74, 75, 76, 77, 78, 79, 80, 81, 82, 83, 84, 85,
      86, 87, 88, 89, 90, 91, 92, 93, 94, 95, 96, 97, 98, 99, 100, 101, 102, 103, 104, 105, 106, 107, 108, 109, 110,
      111, 112, 113, 114, 115, 116, 117, 118, 119, 120, 121, 122, 123, 124, 125, 126, 127, 128, 129, 130, 131, 132,
      133, 134, 135, 136, 137, 138, 139, 140, 141, 142, 143, 144, 145, 146, 147, 148, 149, 150, 151, 152, 153, 154,
      155, 156, 157, 158, 159, 160, 161, 162, 163, 164, 165, 166, 167, 168, 169, 170, 171, 172, 173, 174, 175, 176,
      177, 178, 179, 180, 181, 182, 183, 184, 185, 186, 187, 188, 189, 190, 191, 192, 193, 194, 195, 196, 197, 198,
      199, 200, 201, 202, 203, 204, 205, 206, 207, 208, 209, 210, 211, 212, 213, 214, 215, 216, 217, 218, 219, 220,
      221, 222, 223, 224, 225, 226, 227, 228, 229, 230, 231, 232, 233, 234, 235, 236, 237, 238, 239, 240, 241, 242,
      243, 244, 245, 246, 247, 248, 249, 250, 251, 252, 253, 254, 255]
  - Name: Picture
    Format: Float32
    Data: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]
    OutputProps: { Height: 4, Width: 4, Depth: 1 }
  - { Name: Tables, Format: UInt32, Stride: 4, ArraySize: 2, Data: [[1], [2]] }
  - { Name: Out, Format: UInt32, Stride: 4, FillSize: 1024 }
  - { Name: Flags, Format: UInt32, Stride: 4, FillSize: 1024 }
  - { Name: Values, Format: UInt32, Stride: 4, FillSize: 1024 }
  - { Name: Scratch, Format: UInt32, Stride: 4, FillSize: 1024 }
  - { Name: Bytes, Format: UInt32, Stride: 4, FillSize: 1024 }
  - { Name: Canvas, Format: Float32, FillSize: 1024, OutputProps: { Height: 16, Width: 16, Depth: 1 } }
Samplers: [{ Name: Linear }]
DescriptorSets:
  - Resources:
      - { Name: In, Kind: StructuredBuffer, DirectXBinding: { Register: 0, Space: 0 } }
      - { Name: Picture, Kind: Texture2D, DirectXBinding: { Register: 1, Space: 0 } }
      - { Name: Tables, Kind: StructuredBuffer, DirectXBinding: { Register: 2, Space: 0 } }
      - { Name: Out, Kind: RWStructuredBuffer, DirectXBinding: { Register: 0, Space: 0 }, HasCounter: true }
      - { Name: Flags, Kind: RWStructuredBuffer, DirectXBinding: { Register: 1, Space: 0 } }
      - { Name: Values, Kind: RWStructuredBuffer, DirectXBinding: { Register: 2, Space: 0 } }
      - { Name: Scratch, Kind: RWStructuredBuffer, DirectXBinding: { Register: 3, Space: 0 } }
      - { Name: Bytes, Kind: RWByteAddressBuffer, DirectXBinding: { Register: 4, Space: 0 } }
      - { Name: Canvas, Kind: RWTexture2D, DirectXBinding: { Register: 5, Space: 0 } }
      - { Name: Linear, Kind: Sampler, DirectXBinding: { Register: 0, Space: 0 } }
