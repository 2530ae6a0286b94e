// dxc -T cs_6_6 -Zi -Qembed_debug -Fo race_kept_read.dxil race_kept_read.hlsl
// dxc -T cs_6_6 -D FIXED -Fo race_kept_read.fixed.dxil race_kept_read.hlsl
#include "common.hlsli"

groupshared uint Tile[GROUP];

// Every thread reads a word that thread 40 writes, before and after it does, and most drop what they get.
MAIN {
    Tile[local] = In[id];
    GroupMemoryBarrierWithGroupSync();
    uint seen = Tile[In[40]]; // <- data-race
    if (local == 40)
        Tile[local] = 1000; // <- data-race
    GroupMemoryBarrierWithGroupSync();
#if FIXED
    Out[id] = local == 40 ? seen : 0;
#else
    Out[id] = local == 40 || id == 2 * GROUP + 17 ? seen : 0;
#endif
}
