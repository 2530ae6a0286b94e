// dxc -T cs_6_0 -E main -O3 -Fo shader.dxil shader.hlsl
// Bakes a terrain material from noise-masked layers. Unrolled, as a material graph is, to over 5,000 instructions.
static const uint LAYERS = 56;

struct Layer {
    float2 scale, offset;
    float3 tint;
    float threshold;
};

cbuffer Params : register(b0) {
    Layer Layers[LAYERS];
};

Texture2D<float> Detail : register(t0);
SamplerState Bilinear : register(s0);
RWTexture2D<float4> Target : register(u0);

float Hash(uint2 cell, uint seed) {
    uint h = cell.x * 0x85EBCA6B + cell.y * 0xC2B2AE35 + seed * 0x9E3779B9;
    h = (h ^ h >> 15) * 0x2C1B3C6D;
    return (h >> 8) / 16777216.0;
}

float Noise(float2 p, uint seed) {
    uint2 cell = uint2(p);
    float2 f = smoothstep(0, 1, p - cell);
    return lerp(lerp(Hash(cell, seed), Hash(cell + uint2(1, 0), seed), f.x),
                lerp(Hash(cell + uint2(0, 1), seed), Hash(cell + 1, seed), f.x), f.y);
}

[numthreads(8, 8, 1)]
void main(uint2 id : SV_DispatchThreadID) {
    float4 color = 0;
    [unroll] for (uint i = 0; i < LAYERS; i++) {
        float2 p = id * Layers[i].scale + Layers[i].offset;
        float mask = saturate(4 * (Noise(p, i) - Layers[i].threshold));
        [branch] if (mask > 0) {
            float detail = Detail.SampleLevel(Bilinear, p / 16, 0);
            color = lerp(color, float4(Layers[i].tint * detail, 1), mask);
        }
    }
    Target[id] = color;
}
