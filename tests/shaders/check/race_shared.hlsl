// dxc -T cs_6_6 -Zi -Qembed_debug -Fo race_shared.dxil race_shared.hlsl
// dxc -T cs_6_6 -D FIXED -Fo race_shared.fixed.dxil race_shared.hlsl
#include "common.hlsli"

groupshared uint Tile[GROUP];

MAIN {
    Tile[local] = 0;
    GroupMemoryBarrierWithGroupSync();
    Tile[local] = In[id]; // <- data-race
#if FIXED
    GroupMemoryBarrierWithGroupSync();
#endif
    Out[id] = Tile[local ^ 1]; // <- data-race
}
