---
Shaders:
  - Stage: Compute
    Entry: main
Buffers:
  - Name: LineA
    Format: R16_FLOAT
    OutputProps: { Width: 8 }
    Data: [ 1, 2, 3, 4, 5, 6, 7, 8 ]
  - Name: LineB
    Format: R16_FLOAT
    OutputProps: { Width: 8 }
  - Name: LineWant
    Format: R16_FLOAT
    OutputProps: { Width: 8 }
    Data: [ 5, 6, 7, 8, 0, 0, 0, 0 ]
  - Name: LinesA
    Format: R8_UNORM
    OutputProps: { Width: 8, ArraySlices: 2 }
    Data: [ 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16 ]
  - Name: LinesB
    Format: R8_UNORM
    OutputProps: { Width: 8, ArraySlices: 2 }
  - Name: LinesWant
    Format: R8_UNORM
    OutputProps: { Width: 8, ArraySlices: 2 }
    Data: [ 5, 6, 7, 8, 0, 0, 0, 0, 13, 14, 15, 16, 0, 0, 0, 0 ]
  - Name: PlaneA
    Format: R32G32B32A32_FLOAT
    OutputProps: { Width: 16, Height: 4, MipLevels: 2 }
    Data: [ 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
      0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
      0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
      0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
      0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
      0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
      0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1,
      2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
      32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59,
      60, 61, 62, 63, 64 ]
  - Name: PlaneB
    Format: R32G32B32A32_FLOAT
    OutputProps: { Width: 16, Height: 4, MipLevels: 2 }
  - Name: PlaneWant
    Format: R32G32B32A32_FLOAT
    OutputProps: { Width: 16, Height: 4, MipLevels: 2 }
    Data: [ 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
      0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
      0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
      0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
      0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
      0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
      0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 17,
      18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 49,
      50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 ]
  - Name: PlanesA
    Format: R32G32_FLOAT
    OutputProps: { Width: 8, Height: 2, ArraySlices: 2 }
    Data: [ 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29,
      30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57,
      58, 59, 60, 61, 62, 63, 64 ]
  - Name: PlanesB
    Format: R32G32_FLOAT
    OutputProps: { Width: 8, Height: 2, ArraySlices: 2 }
  - Name: PlanesWant
    Format: R32G32_FLOAT
    OutputProps: { Width: 8, Height: 2, ArraySlices: 2 }
    Data: [ 9, 10, 11, 12, 13, 14, 15, 16, 0, 0, 0, 0, 0, 0, 0, 0, 25, 26, 27, 28, 29, 30, 31, 32, 0, 0, 0, 0, 0, 0,
      0, 0, 41, 42, 43, 44, 45, 46, 47, 48, 0, 0, 0, 0, 0, 0, 0, 0, 57, 58, 59, 60, 61, 62, 63, 64, 0, 0, 0, 0, 0, 0,
      0, 0 ]
  - Name: VolumeA
    Format: R8G8B8A8_UNORM
    OutputProps: { Width: 8, Height: 2, Depth: 2 }
    Data: [ 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29,
      30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57,
      58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74, 75, 76, 77, 78, 79, 80, 81, 82, 83, 84, 85,
      86, 87, 88, 89, 90, 91, 92, 93, 94, 95, 96, 97, 98, 99, 100, 101, 102, 103, 104, 105, 106, 107, 108, 109, 110,
      111, 112, 113, 114, 115, 116, 117, 118, 119, 120, 121, 122, 123, 124, 125, 126, 127, 128 ]
  - Name: VolumeB
    Format: R8G8B8A8_UNORM
    OutputProps: { Width: 8, Height: 2, Depth: 2 }
  - Name: VolumeWant
    Format: R8G8B8A8_UNORM
    OutputProps: { Width: 8, Height: 2, Depth: 2 }
    Data: [ 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
      0, 0, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
      0, 0, 81, 82, 83, 84, 85, 86, 87, 88, 89, 90, 91, 92, 93, 94, 95, 96, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
      0, 0, 113, 114, 115, 116, 117, 118, 119, 120, 121, 122, 123, 124, 125, 126, 127, 128, 0, 0, 0, 0, 0, 0, 0, 0, 0,
      0, 0, 0, 0, 0, 0, 0 ]
Samplers:
  - { Name: Wrap, Address: Repeat, MipFilter: Linear }
Passes:
  - &there
    Dispatch: main
    Bind:
      Line: LineA
      NewLine: LineB
      Lines: LinesA
      NewLines: LinesB
      Plane: { Name: PlaneA, FirstMip: 1 }
      NewPlane: { Name: PlaneB, FirstMip: 1 }
      Planes: PlanesA
      NewPlanes: PlanesB
      Volume: VolumeA
      NewVolume: VolumeB
  - &back
    Dispatch: main
    Bind:
      Line: LineB
      NewLine: LineA
      Lines: LinesB
      NewLines: LinesA
      Plane: { Name: PlaneB, FirstMip: 1 }
      NewPlane: { Name: PlaneA, FirstMip: 1 }
      Planes: PlanesB
      NewPlanes: PlanesA
      Volume: VolumeB
      NewVolume: VolumeA
  - *there
  - *back
Results:
  - { Result: Line, Rule: BufferExact, Actual: LineA, Expected: LineWant }
  - { Result: Lines, Rule: BufferExact, Actual: LinesA, Expected: LinesWant }
  - { Result: Plane, Rule: BufferExact, Actual: PlaneA, Expected: PlaneWant }
  - { Result: Planes, Rule: BufferExact, Actual: PlanesA, Expected: PlanesWant }
  - { Result: Volume, Rule: BufferExact, Actual: VolumeA, Expected: VolumeWant }
...
