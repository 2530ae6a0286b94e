// dxc -T cs_6_6 -Fo sunk_shared_reads.dxil sunk_shared_reads.hlsl
// DXC moves the reads of groupshared memory and of the UAVs into the branch, with the samples that they feed.
Texture2D<float> Mips : register(t0); // 10 in mip 0, 20 in mip 1, and so on
SamplerState Point : register(s0);
cbuffer Scale : register(b0) { float eighth; };
RWStructuredBuffer<float3> Sums : register(u0);
RWStructuredBuffer<float> Plain : register(u1);
RWBuffer<float> Typed : register(u2);
groupshared float2 Tile[128];
[numthreads(8, 8, 1)] void main(uint2 at : SV_GroupThreadID, uint index : SV_GroupIndex) {
  Tile[63 - index] = at / 8.0;
  Tile[127 - index] = at / 4.0;
  GroupMemoryBarrierWithGroupSync();
  float3 sum = 0;
  for (uint i = 0; i < uint(eighth * 16); i++) {
    uint item = 64 * i + index;
    float3 shades = float3(Mips.Sample(Point, Tile[item]), Mips.Sample(Point, float2(Plain[item], 0)),
                           Mips.Sample(Point, float2(0, Typed[item])));
    [branch] if ((at.x + 2 * at.y) % 5 > 1) sum += shades;
  }
  Sums[index] = sum;
}
