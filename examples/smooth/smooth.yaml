Shaders: [{ Stage: Compute, Entry: main }]
Buffers: [{ Name: Values, Format: Float32, FillSize: 256, FillValue: 2 }]
Passes: [{ Dispatch: main, Threads: 64 }]
