// dxc -T cs_6_0 -E main -O3 -Fo shader.dxil shader.hlsl
// The first pass of a bloom: keep what is bright, halve the size, and blur in groupshared memory.
cbuffer Params : register(b0) {
    uint2 Size; // of the target
    float Threshold;
    float Knee;
};

Texture2D<float4> Source : register(t0);
SamplerState Bilinear : register(s0);
RWTexture2D<float4> Target : register(u0);

static const uint TILE = 8, BORDER = 4, SPAN = TILE + 2 * BORDER;
static const float WEIGHTS[2 * BORDER + 1] = {1, 8, 28, 56, 70, 56, 28, 8, 1};

groupshared float3 Bright[SPAN][SPAN];
groupshared float3 Rows[SPAN][TILE];

float3 Prefilter(float3 color) {
    float brightness = max(color.r, max(color.g, color.b));
    float soft = clamp(brightness - Threshold + Knee, 0, 2 * Knee);
    color *= max(soft * soft / (4 * Knee), brightness - Threshold) / max(brightness, 1e-4);
    return color / (1 + dot(color, float3(0.2126, 0.7152, 0.0722))); // tames single hot pixels
}

[numthreads(TILE, TILE, 1)]
void main(uint2 id : SV_DispatchThreadID, uint2 group : SV_GroupID, uint2 local : SV_GroupThreadID,
          uint index : SV_GroupIndex) {
    int2 corner = int2(group * TILE) - int(BORDER);
    for (uint i = index; i < SPAN * SPAN; i += TILE * TILE) {
        int2 at = int2(i % SPAN, i / SPAN);
        float2 uv = (float2(corner + at) + 0.5) / float2(Size);
        Bright[at.y][at.x] = Prefilter(Source.SampleLevel(Bilinear, uv, 0).rgb);
    }
    GroupMemoryBarrierWithGroupSync();

    for (uint y = local.y; y < SPAN; y += TILE) {
        float3 row = 0;
        [unroll] for (uint k = 0; k <= 2 * BORDER; k++)
            row += WEIGHTS[k] / 256 * Bright[y][local.x + k];
        Rows[y][local.x] = row;
    }
    GroupMemoryBarrierWithGroupSync();

    float3 sum = 0;
    [unroll] for (uint k = 0; k <= 2 * BORDER; k++)
        sum += WEIGHTS[k] / 256 * Rows[local.y + k][local.x];
    if (all(id < Size))
        Target[id] = float4(sum, 1);
}
