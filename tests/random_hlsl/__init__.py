"""Random HLSL in the shapes of engine code, run on every device. docs/testing.md says how to use it."""
