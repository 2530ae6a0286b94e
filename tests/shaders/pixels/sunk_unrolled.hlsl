// dxc -T ps_6_0 -Fo sunk_unrolled.dxil sunk_unrolled.hlsl
// DXC moves each sample into its branch, with the arithmetic, and leaves no trace of the loop.
Texture2D<float> Mips : register(t0); // 10 in mip 0, 20 in mip 1, and so on
SamplerState Point : register(s0);
float main(float4 at : SV_Position) : SV_Target {
  float sum = 0;
  [unroll] for (uint i = 0; i < 2; i++) {
    float shade = Mips.Sample(Point, at.xy * (i + 1) / 8);
    [branch] if (at.x + at.y > 3.5 + i) sum += shade;
  }
  return sum;
}
