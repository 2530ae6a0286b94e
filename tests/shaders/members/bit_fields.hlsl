// dxc -T cs_6_0 -E main -Fo bit_fields.dxil bit_fields.hlsl
struct Material { uint kind : 4; uint layer : 12; uint id; };
cbuffer Params : register(b0) { Material material; };
RWStructuredBuffer<uint> Out : register(u0);

[numthreads(1, 1, 1)]
void main() {
  Out[0] = material.kind;
  Out[1] = material.layer;
  Out[2] = material.id;
}
