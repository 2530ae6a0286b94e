// dxc -T cs_6_6 -Zi -Qembed_debug -Fo race_sampled.dxil race_sampled.hlsl
// dxc -T cs_6_6 -D FIXED -Fo race_sampled.fixed.dxil race_sampled.hlsl
Texture2D<float> Source : register(t0);
RWTexture2D<float> Target : register(u0);
SamplerState Linear : register(s0);

// Both are one texture, whose left half is written. The twin reaches it only with a weight of zero, or drops it.
[numthreads(4, 4, 1)] void main(uint2 p : SV_DispatchThreadID) {
#if FIXED
    float sampled = Source.SampleLevel(Linear, (p + float2(4.5, 0.5)) / float2(8, 4), 0);
    float gathered = Source.Gather(Linear, float2(0.5, 0.5)).y;
#else
    float sampled = Source.SampleLevel(Linear, (p + float2(4, 0.5)) / float2(8, 4), 0); // <- data-race
    float gathered = Source.Gather(Linear, float2(0.5, 0.5)).x; // <- data-race
#endif
    Target[p] = sampled + gathered + 1; // <- data-race
}
