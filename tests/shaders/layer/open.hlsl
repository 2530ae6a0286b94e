// dxc -T cs_6_0 -E straddle -Fo open.straddle.dxil
// dxc -T ps_6_0 -E helpers -Fo open.helpers.dxil
ByteAddressBuffer source : register(t0);
RWByteAddressBuffer results : register(u0);

[numthreads(1, 1, 1)] void straddle() { results.Store3(0, source.Load3(results.Load(0))); }

// Each pixel gives what its neighbour on the right has read, at once and in a loop that waits for its own value.
void helpers(float4 position : SV_Position, out uint4 targets[2] : SV_Target) {
  const uint own = 100 + uint(position.x);
  uint2 read = 0;
  [branch] if (own & 1) {
    read.x = WaveReadLaneFirst(own);
    [loop] for (uint turn = 0; turn < own && read.y != own; turn++)
      read.y = WaveReadLaneFirst(own + (turn >> 10));
  }
  targets[0] = targets[1] = uint4(QuadReadAcrossX(read), 0, 0);
}
