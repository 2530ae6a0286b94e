// dxc -T cs_6_6 -Zi -Qembed_debug -Fo wave_size_ticket.dxil wave_size_ticket.hlsl
// dxc -T cs_6_6 -D FIXED -Fo wave_size_ticket.fixed.dxil wave_size_ticket.hlsl
#include "common.hlsli"

groupshared uint Tile;

// Groups take their tile from a counter, which explains neither another order of the keys nor another sum.
MAIN {
    if (local == GROUP - 1)
        InterlockedAdd(Scratch[0], 1, Tile);
    GroupMemoryBarrierWithGroupSync();
    uint key = In[Tile * GROUP + local];
#if FIXED
    uint last = 31, sum = WaveActiveMax(key) / GROUP;
#else
    uint last = min(WaveGetLaneCount(), GROUP) - 1; // <- wave-size
    uint sum = WaveActiveSum(key); // <- wave-size
#endif
    Out[Tile * GROUP + (local ^ last)] = key; // <- wave-size
    Values[Tile * GROUP + local] = sum; // <- wave-size
}
