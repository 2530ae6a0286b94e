Shaders:
  - Stage: Pixel
    Entry: pixel
Bindings:
  RenderTarget: Pipeline.target
Buffers:
  - { Name: Pipeline.target, Format: Float32, Channels: 4, OutputProps: { Width: 16, Height: 16 } }
# Results:
#   - { Result: Check, Rule: BufferExact, Actual: NAME, Expected: NAME }
