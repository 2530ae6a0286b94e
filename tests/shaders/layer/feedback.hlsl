// dxc -T cs_6_5 -E level -Fo feedback.level.dxil
// dxc -T ps_6_5 -E implicit -Fo feedback.implicit.dxil
Texture2D picture : register(t0);
FeedbackTexture2D<SAMPLER_FEEDBACK_MIP_REGION_USED> map : register(u0);
SamplerState filters[2] : register(s3);

// In a picture of 32 texels, this is a quarter of a texel left of its edge, in the middle of row 9.
[numthreads(1, 1, 1)] void level() { map.WriteSamplerFeedbackLevel(picture, filters[1], float2(-0.25, 9.5) / 32, 0); }

// A pixel is five texels wide and one high.
void implicit(float4 position : SV_Position, out uint4 targets[2] : SV_Target) {
  map.WriteSamplerFeedback(picture, filters[1], (position.xy * float2(5, 1) + float2(12, 9)) / 32);
  targets[0] = targets[1] = 0;
}
