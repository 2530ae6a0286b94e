// dxc -T cs_6_0 -Fo shader.dxil shader.hlsl
// Of a reserved buffer with one of its two tiles mapped, a load's status tells which tile it read.

ByteAddressBuffer Tiles : register(t0);
RWStructuredBuffer<uint2> Out : register(u0);

[numthreads(2, 1, 1)]
void main(uint t : SV_GroupIndex) {
  uint status;
  uint2 words = Tiles.Load2(65528 + 8 * t, status);
  bool mapped = CheckAccessFullyMapped(status);
  Out[t] = uint2(mapped, mapped ? words.x : 1);
}
