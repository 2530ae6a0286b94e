// dxc -T cs_6_0 -E main -Fo palette_search.dxil palette_search.hlsl
// A search of the kind that block encoders make: a long inner loop over groupshared texels, which indexes a small array,
// inside a loop over candidates. Unrolled, its loads leave the outer loop and take more registers than there are.
StructuredBuffer<uint4> texels : register(t0);
RWStructuredBuffer<uint> best : register(u0);
cbuffer Search : register(b0) { uint candidates; };
groupshared uint4 block[128];

[numthreads(64, 1, 1)]
void main(uint id : SV_GroupIndex)
{
    block[id] = texels[id];
    block[id + 64] = texels[id + 64];
    GroupMemoryBarrierWithGroupSync();
    uint least = ~0u, sides = texels[id].x;
    for (uint candidate = 0; candidate < candidates; candidate++) {
        uint ends[16];
        for (uint e = 0; e < 16; e++)
            ends[e] = (candidate + e) * id;
        uint error = 0;
        for (uint i = 0; i < 16; i++) {
            uint side = (sides >> i & 1) * 8;
            uint4 low = uint4(ends[side], ends[side + 1], ends[side + 2], ends[side + 3]);
            uint4 high = uint4(ends[side + 4], ends[side + 5], ends[side + 6], ends[side + 7]);
            uint4 near = block[(id & 48) + i] - low, far = block[(id & 48) + i + 64] - high;
            error += min(dot(near, near), dot(far, far));
        }
        least = min(least, error);
    }
    best[id] = least;
}
