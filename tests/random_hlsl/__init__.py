"""Random HLSL in the shapes of engine code, run on every device. docs/contributing/testing.md says how to use it."""
