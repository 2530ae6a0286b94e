// dxc -T cs_6_0 -E main -O3 -Fo shader.dxil shader.hlsl
// Screen-space ambient occlusion: a spiral of depth samples around each pixel, turned by a 4 x 4 pattern.
cbuffer Params : register(b0) {
    uint2 Size;
    float PixelSlope; // view-space x or y over z, for one pixel
    float Radius;
    uint Samples;
    float Turn; // radians from one sample to the next
    float Bias;
    float Power;
};

Texture2D<float> Depth : register(t0); // view-space z
SamplerState Bilinear : register(s0);
RWTexture2D<float> Target : register(u0);

float3 Position(float2 pixel, float z) {
    return float3((pixel - 0.5 * float2(Size)) * PixelSlope, 1) * z;
}

float3 Fetch(int2 pixel) {
    return Position(float2(pixel) + 0.5, Depth[clamp(pixel, 0, int2(Size) - 1)]);
}

[numthreads(8, 8, 1)]
void main(uint2 id : SV_DispatchThreadID) {
    if (any(id >= Size))
        return;

    int2 at = id;
    float3 center = Fetch(at);
    float3 normal = normalize(cross(Fetch(at + int2(0, 1)) - Fetch(at - int2(0, 1)),
                                    Fetch(at + int2(1, 0)) - Fetch(at - int2(1, 0))));
    float reach = Radius / (center.z * PixelSlope);
    float start = (((id.x & 3) * 4 + (id.y & 3)) * 7 & 15) * (6.2831853 / 16);

    float occlusion = 0;
    for (uint i = 0; i < Samples; i++) {
        float2 direction;
        sincos(start + i * Turn, direction.y, direction.x);
        float2 pixel = float2(id) + 0.5 + direction * (2 + reach * (i + 0.5) / Samples);
        float3 v = Position(pixel, Depth.SampleLevel(Bilinear, pixel / float2(Size), 0)) - center;
        float distanceSq = dot(v, v);
        occlusion += saturate(dot(v, normal) * rsqrt(distanceSq) - Bias) / (1 + distanceSq / (Radius * Radius));
    }
    Target[id] = pow(saturate(1 - occlusion / Samples), Power);
}
