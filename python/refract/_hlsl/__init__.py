"""HLSL through DXC: shaders, and calls of single functions."""
