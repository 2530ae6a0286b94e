// dxc -T cs_6_0 -Fo shader.dxil shader.hlsl
// A minimum-precision value takes four bytes in constant, texture and structured buffers, and works in every kind of array.

cbuffer Constants : register(b0) { min16float2 scale; min16int bias; min16uint large; };
tbuffer Rows : register(t0) { min16float4 rows[2]; };
struct Item { min16float f; min16int i; min16uint u; };
RWStructuredBuffer<Item> Items : register(u0);

static const min16float table[4] = {0.5, -1.5, 2.25, 8};
groupshared min16int neighbours[4];

[numthreads(4, 1, 1)]
void main(uint t : SV_GroupIndex) {
  Item item = Items[t];
  neighbours[t] = item.i;
  GroupMemoryBarrierWithGroupSync();
  item.f = item.f * scale.y + table[t] + rows[t / 2].z;
  item.i = neighbours[3 - t] + bias;
  item.u = max(item.u, large);
  Items[t] = item;
}
