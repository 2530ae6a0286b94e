// dxc -T lib_6_6 -Fo passes.dxil passes.hlsl
// Three passes that make an image glow: keep what is bright, blur it along one axis, and add it to the image.

cbuffer Pass : register(b0) { float2 axis; };
Texture2D<float4> Source : register(t0);
Texture2D<float4> Original : register(t1);
RWTexture2D<float4> Target : register(u0);
SamplerState Smooth : register(s0);

[shader("compute")] [numthreads(8, 8, 1)]
void bright(uint2 pixel : SV_DispatchThreadID)
{
    Target[pixel] = max(Source[pixel] - 0.5, 0);
}

// Sampling between texels makes each tap the mean of two.
[shader("compute")] [numthreads(8, 8, 1)]
void blur(uint2 pixel : SV_DispatchThreadID)
{
    float2 size;
    Source.GetDimensions(size.x, size.y);
    float4 sum = 0;
    for (float tap = -8.5; tap < 9; tap++)
        sum += (9 - abs(tap)) * Source.SampleLevel(Smooth, (pixel + 0.5 + axis * tap) / size, 0);
    Target[pixel] = sum / 81;
}

[shader("compute")] [numthreads(8, 8, 1)]
void combine(uint2 pixel : SV_DispatchThreadID)
{
    Target[pixel] = Original[pixel] + float4(Source[pixel].rgb, 0);
}
