// dxc -T cs_6_8 -Fo shader.dxil shader.hlsl
// Barrier() by memory type and by resource orders a group's writes; QuadAny and QuadAll vote in 2x2 blocks of thread ids.

RWStructuredBuffer<uint> Scratch : register(u0);
RWStructuredBuffer<uint> Out : register(u1);
groupshared uint cells[16];

[numthreads(4, 4, 1)]
void main(uint t : SV_GroupIndex) {
  cells[t] = 3 * t;
  Barrier(GROUP_SHARED_MEMORY, GROUP_SCOPE | GROUP_SYNC);
  Scratch[t] = cells[15 - t] + 1;
  Barrier(Scratch, DEVICE_SCOPE | GROUP_SYNC);
  Out[t] = 100 * Scratch[(t + 5) % 16] + 10 * QuadAny(t == 6) + QuadAll(t % 4 < 2 && t != 13);
}
