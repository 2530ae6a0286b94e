// dxc -T vs_6_0 -E main -Fo constants.vertex.dxil constants.vertex.hlsl
#include "root.hlsli"
cbuffer ForVertices : register(b0) { float scale; };

[RootSignature(ROOT)]
void main(uint id : SV_VertexID, out nointerpolation float value : VALUE, out float4 position : SV_Position) {
  position = float4(id == 1 ? 3 : -1, id == 2 ? 3 : -1, 0.5, 1);
  value = scale;
}
