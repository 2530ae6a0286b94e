// dxc -T cs_6_6 -Zi -Qembed_debug -Fo late_use.dxil late_use.hlsl
// Every thread reads in a race, and all but one drop the value.
RWStructuredBuffer<uint> Out : register(u0);
cbuffer Params : register(b0) { uint User; };
groupshared uint Tile[64];

[numthreads(64, 1, 1)] void main(uint id : SV_DispatchThreadID, uint local : SV_GroupIndex) {
    Tile[local] = 0;
    GroupMemoryBarrierWithGroupSync();
    uint seen = Tile[local ^ 32];
    Tile[local] = 1;
    if (id == User)
        Out[0] = seen;
}
