// dxc -T ps_6_0 -E main -Fo constants.pixel.dxil constants.pixel.hlsl
#include "root.hlsli"
cbuffer ForPixels : register(b0) { float tint; };

[RootSignature(ROOT)]
float2 main(nointerpolation float value : VALUE) : SV_Target { return float2(value, tint); }
