Shaders:
  - Stage: Vertex
    Entry: vertex
  - Stage: Pixel
    Entry: pixel
Bindings:
  RenderTarget: Pipeline.target
  Topology: TriangleList
  VertexBuffer: Pipeline.vertices
  VertexAttributes:
    - { Name: POSITION0, Format: Float32, Channels: 3, Offset: 0 }
DispatchParameters:
  VertexCount: 3
Buffers:
  - { Name: Pipeline.target, Format: Float32, Channels: 4, OutputProps: { Width: 16, Height: 16 } }
  - { Name: Pipeline.vertices, Format: Float32, FillSize: 36 }
# Results:
#   - { Result: Check, Rule: BufferExact, Actual: NAME, Expected: NAME }
