// dxc -T vs_6_6 -E place -Fo frames.place.dxil
// dxc -T ps_6_6 -E tinted -Fo frames.tinted.dxil
// dxc -T ps_6_6 -E tinted -Qstrip_reflect -Fo frames.stripped.dxil
// dxc -T lib_6_6 -DMATERIAL=b1 -Fo frames.dxil
// For the tests of frames. Place and Material share a register, which a library does not allow.
#ifndef MATERIAL
#define MATERIAL b0
#endif

struct Shaded {
    float4 position : SV_Position;
    float4 color : COLOR;
};

cbuffer Place : register(b0) { float2 shift; float depth; };
cbuffer Material : register(MATERIAL) { float4 tint; float4 glow; };
Texture2D<float> Depths : register(t0);
StructuredBuffer<uint> Maps[4] : register(t1);
RWStructuredBuffer<uint> Out : register(u0);

[shader("vertex")] Shaded place(float3 position : POSITION, float3 normal : NORMAL, float2 uv : TEXCOORD)
{
    Shaded s = {float4(position.xy + shift, depth, 1), float4(uv, normal.z, 1)};
    return s;
}

[shader("vertex")] Shaded spread(float2 position : POSITION, float2 offset : OFFSET, float4 color : COLOR)
{
    Shaded s = {float4(position + offset, 0, 1), color};
    return s;
}

[shader("pixel")] float4 tinted(Shaded s) : SV_Target
{
    return s.color * tint + glow;
}

[shader("pixel")] float4 show_depths(float4 position : SV_Position) : SV_Target
{
    return Depths[position.xy];
}

[shader("pixel")] float4 count_racily(Shaded s) : SV_Target
{
    Out[0] += 1;
    return s.color;
}

[shader("compute")] [numthreads(4, 1, 1)] void gather(uint id : SV_DispatchThreadID)
{
    Out[id] = Maps[NonUniformResourceIndex(id % 4)][0];
}

[shader("compute")] [numthreads(1, 1, 1)] void from_heap()
{
    Buffer<uint> second = ResourceDescriptorHeap[1];
    Out[0] = second[0];
}
