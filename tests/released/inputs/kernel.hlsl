// dxc -T cs_6_0 -Fo kernel.dxil kernel.hlsl
// Uses each part of the kernel ABI: constants, a range of two buffers, a counter, mips, a sampler and a barrier.
cbuffer Params : register(b0) {
    float Scale;
    uint Add;
};
Texture2D<float> Picture : register(t0);
StructuredBuffer<uint> Lists[2] : register(t1);
SamplerState Sampler : register(s0);
RWStructuredBuffer<uint> Out : register(u0);
RWTexture2D<float4> Target : register(u1);

groupshared uint passed[8];

[numthreads(4, 2, 1)]
void main(uint3 id : SV_DispatchThreadID, uint3 group : SV_GroupID, uint index : SV_GroupIndex) {
    uint i = 8 * group.x + index;
    passed[index] = Lists[NonUniformResourceIndex(index & 1)][i];
    GroupMemoryBarrierWithGroupSync();
    Out[i] = passed[7 - index] + Add + 100 * index;
    Out.IncrementCounter();
    Target[id.xy] = float4(id.x & 1, id.y, Scale * Picture.SampleLevel(Sampler, float2(id.x / 4.0, 0.5), 1), 1);
}
