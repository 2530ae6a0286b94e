// dxc -T lib_6_6 -Fo pipeline_passes.dxil pipeline_passes.hlsl
// Small passes for the tests of the pipeline file.

RWStructuredBuffer<uint> Numbers : register(u0);
AppendStructuredBuffer<uint> Kept : register(u1);
RWStructuredBuffer<float4> Texels : register(u2);
RWTexture2D<float4> Target : register(u3);
RWByteAddressBuffer Arguments : register(u4);
Texture2D<float4> Flat : register(t0);
Texture3D<float4> Volume : register(t1);
TextureCube<float4> Cube : register(t2);
Texture1DArray<float4> Lines : register(t3);
Texture2DMS<float4> Multi : register(t4);
Buffer<float4> Typed : register(t5);
SamplerState Sampler : register(s0);

struct Lamp { float3 direction; int power; };
cbuffer Params : register(b0)
{
    uint add;
    float3 where;
    row_major float2x3 rows;
    float2x3 columns;
    Lamp lamps[2];
    float scalars[2];
    bool flag;
};

#define PASS(name) [shader("compute")] [numthreads(1, 1, 1)] void name(uint3 id : SV_DispatchThreadID)

PASS(twice) { Numbers[id.x] *= 2; }
PASS(plus) { Numbers[id.x] += add; }
PASS(plan) { Arguments.Store3(4, uint3(add, 1, 1)); }
PASS(keep_odd) { if (Numbers[id.x] & 1) Kept.Append(Numbers[id.x]); }
PASS(spin) { while (Numbers[0] == 0) InterlockedAdd(Numbers[1], 1); }
PASS(lanes) { Numbers[id.x] = WaveGetLaneCount(); }
PASS(copy) { Target[id.xy] = Flat[id.xy]; }
PASS(load_typed) { Texels[id.x] = Typed[id.x]; }
PASS(sample_flat) { Texels[0] = Flat.SampleLevel(Sampler, where.xy, where.z); }

PASS(dimensions)
{
    Texels[0] = float4(Volume[uint3(1, 0, 1)].x, Cube.SampleLevel(Sampler, float3(0, -1, 0), 0).x, Lines[uint2(1, 2)].x,
                       Multi.Load(int2(1, 0), 1).x);
}

PASS(members)
{
    Texels[0] = float4(rows[1], flag);
    Texels[1] = float4(columns[1], scalars[1]);
    Texels[2] = float4(lamps[1].direction, lamps[1].power);
}
