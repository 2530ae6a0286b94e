// dxc -T cs_6_6 -Zi -Qembed_debug -Fo bounds_shared.dxil bounds_shared.hlsl
// dxc -T cs_6_6 -D FIXED -Fo bounds_shared.fixed.dxil bounds_shared.hlsl
#include "common.hlsli"

#if FIXED
groupshared uint Tile[GROUP + 1];
#else
groupshared uint Tile[GROUP];
#endif

MAIN {
    Tile[local + 1] = In[id]; // <- out-of-bounds
    GroupMemoryBarrierWithGroupSync();
    Out[id] = Tile[local | 1];
}
