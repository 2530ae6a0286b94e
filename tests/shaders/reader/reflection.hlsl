// dxc -T cs_6_8 -enable-16bit-types -Fo reflection.dxil reflection.hlsl
#define ROOT "RootFlags(DENY_PIXEL_SHADER_ROOT_ACCESS), CBV(b2, space=1, flags=DATA_STATIC)," \
    "RootConstants(num32BitConstants=3, b0)," \
    "DescriptorTable(UAV(u1, numDescriptors=2), UAV(u7, offset=10), SRV(t3, space=4, numDescriptors=unbounded))," \
    "StaticSampler(s5, filter=FILTER_COMPARISON_MIN_LINEAR_MAG_POINT_MIP_LINEAR, addressV=TEXTURE_ADDRESS_BORDER," \
    "comparisonFunc=COMPARISON_GREATER, borderColor=STATIC_BORDER_COLOR_OPAQUE_BLACK, mipLODBias=0.5, maxLOD=4)"

struct Light {
    float3 colour;
    int16_t2 cell;
    double range;
};

cbuffer Scene : register(b2, space1) {
    bool enabled;
    Light lights[2];
    row_major float2x3 wide[2];
    float2x3 tall[2];
    uint2 grid[2][3];
};

Texture2D<unorm float2> maps[] : register(t3, space4);
RWStructuredBuffer<float3> points : register(u1);
globallycoherent RWBuffer<int> counts : register(u7);
SamplerComparisonState shadow : register(s5);
groupshared float tile[10];

[RootSignature(ROOT)]
[WaveSize(8, 32, 16)]
[numthreads(8, 4, 2)]
void main(uint id : SV_GroupIndex)
{
    tile[id] = maps[id].SampleCmpLevelZero(shadow, wide[1][0].xy, tall[1][1].z);
    GroupMemoryBarrierWithGroupSync();
    if (enabled)
        points[points.IncrementCounter()] = lights[id].colour * tile[grid[1][2].y];
    counts[id] = WaveActiveSum(id);
}
