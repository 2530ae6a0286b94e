// dxc -T ps_6_8 -Fo later_sampling.dxil later_sampling.hlsl
// The texture ops of shader models 6.7 and 6.8.

Texture2DArray<float> Depth;
Texture2D<uint> Packed;
SamplerState Plain;
SamplerComparisonState Less;

float4 main(float4 p : POSITION) : SV_Target {
  return float4(Depth.SampleCmpLevel(Less, p.xyz, p.w, 1.5), Depth.SampleCmpBias(Less, p.xyz, p.w, 2.5, int2(1, 2), 3.5),
                Depth.SampleCmpGrad(Less, p.xyz, p.w, float2(4.5, 5.5), float2(6.5, 7.5)), Packed.GatherRaw(Plain, p.xy).y);
}
