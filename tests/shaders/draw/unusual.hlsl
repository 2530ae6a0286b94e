// dxc -T vs_6_0 -E arrays -Fo unusual.arrays.dxil
// dxc -T ps_6_0 -E as_array -Fo unusual.as_array.dxil
// dxc -T ps_6_0 -E by_index -Fo unusual.by_index.dxil
// dxc -T vs_6_0 -E nowhere -Fo unusual.nowhere.dxil
// dxc -T ps_6_0 -E any_samples -Fo unusual.any_samples.dxil
// dxc -T ps_6_0 -E contradicted -Fo unusual.contradicted.dxil

// In an array of these, `a` has the semantic indices 0 and 3, and `b` has 1, 2, 4 and 5.
struct Item { float a; float b[2]; };

// Passes its six numbers on, and swaps the last two by an index that is not constant.
void arrays(float4 position : POSITION, Item given[2] : IN, uint id : SV_VertexID,
            out float4 place : SV_Position, out Item items[2] : ITEM)
{
    place = position;
    items = given;
    uint one = id < 3;
    items[one].b[one] = given[one].b[1 - one];
    items[one].b[1 - one] = given[one].b[one];
}

float4 as_array(float4 place : SV_Position, Item items[2] : ITEM) : SV_Target
{
    uint x = place.x;
    return float4(items[x / 2].a, items[x / 2].b[x % 2], items[1].b[0], EvaluateAttributeCentroid(items[1].b[1]));
}

float4 by_index(float4 place : SV_Position, float v1 : ITEM1, float v3 : ITEM3, float v4 : ITEM4,
                float v5 : ITEM5) : SV_Target
{
    return float4(v1, v3, v4, v5);
}

RWStructuredBuffer<uint> Seen : register(u0);

float nowhere(uint id : SV_VertexID) : VALUE
{
    Seen[id] = 7 + id;
    return 0;
}

Texture2DMS<float4, -1> Samples : register(t0);

float4 any_samples() : SV_Target
{
    return Samples.Load(int2(0, 0), 1);
}

Texture2D<float> Depths : register(t0);
SamplerComparisonState Shadow : register(s0);

[RootSignature("DescriptorTable(SRV(t0)), StaticSampler(s0, filter = FILTER_MIN_MAG_MIP_POINT)")]
float4 contradicted() : SV_Target
{
    return Depths.SampleCmpLevelZero(Shadow, float2(0, 0), 0.5);
}
