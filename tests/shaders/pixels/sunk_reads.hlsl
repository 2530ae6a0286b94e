// dxc -T ps_6_0 -Fo sunk_reads.dxil sunk_reads.hlsl
// DXC moves each read of an array into the branch, with the sample that it feeds.
Texture2D<float> Mips : register(t0); // 10 in mip 0, 20 in mip 1, and so on
SamplerState Point : register(s0);
cbuffer Scale : register(b0) { float eighth; };
static const float Steps[2] = {0.25, 0.5};
static float2 Kept[2];
float4 main(float4 at : SV_Position) : SV_Target {
  float2 own[2] = {at.xy / 8, at.xy / 4};
  float2 spoiled[2] = {at.xy / 8, at.xy / 2};
  Kept[0] = at.xy / 2;
  Kept[1] = at.xy / 8;
  float4 sum = 0;
  for (uint i = 0; i < uint(eighth * 16); i++) {
    float4 shades = float4(Mips.Sample(Point, own[i]), Mips.Sample(Point, float2(at.x * Steps[i], 0)),
                           Mips.Sample(Point, Kept[i]), Mips.Sample(Point, spoiled[i]));
    [branch] if ((uint(at.x) + 2 * uint(at.y)) % 5 < 2)
      spoiled[i] = 0;
    else
      sum += shades;
  }
  return sum;
}
