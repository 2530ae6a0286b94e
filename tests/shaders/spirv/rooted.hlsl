// dxc -T cs_6_6 -enable-16bit-types -Fo rooted.dxil rooted.hlsl
// One resource for each kind of root parameter, and one from the heap.
#define ROOT "RootFlags(CBV_SRV_UAV_HEAP_DIRECTLY_INDEXED), RootConstants(num32BitConstants = 3, b0), CBV(b1), " \
             "DescriptorTable(SRV(t4), SRV(t1, numDescriptors = 3, offset = 10), UAV(u0, space = 2)), UAV(u1), " \
             "StaticSampler(s5), StaticSampler(s0)"

cbuffer Constants : register(b0) { uint slot; float16_t2 scale; uint last; };
cbuffer Rows : register(b1) { float4 rows[8]; };
Texture2D<float4> layers[2] : register(t2);
RWStructuredBuffer<float4> list : register(u0, space2);
RWByteAddressBuffer totals : register(u1);
SamplerState smooth : register(s0);

[RootSignature(ROOT)]
[numthreads(8, 1, 1)]
void main(uint id : SV_DispatchThreadID)
{
    ByteAddressBuffer bytes = ResourceDescriptorHeap[slot];
    float4 colour = layers[NonUniformResourceIndex(id & 1)].SampleLevel(smooth, rows[id].xy, 0);
    list[list.IncrementCounter()] = colour * scale.y + bytes.Load<float16_t>(2 * id);
    totals.InterlockedAdd(0, last);
    totals.Store<uint16_t>(4 + 2 * id, uint16_t(id));
}
