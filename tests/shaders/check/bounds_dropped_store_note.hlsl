// dxc -T cs_6_6 -Zi -Qembed_debug -Fo bounds_dropped_store_note.dxil bounds_dropped_store_note.hlsl
// dxc -T cs_6_6 -D FIXED -Fo bounds_dropped_store_note.fixed.dxil bounds_dropped_store_note.hlsl
#include "common.hlsli"

groupshared uint Tile[GROUP];

// What the threads past the edge store is undefined, but Direct3D drops it.
MAIN {
    if (local < 16)
        Tile[local] = In[id];
    GroupMemoryBarrierWithGroupSync();
#if FIXED
    if (local < 16)
#endif
    Canvas[uint2(local, group)] = Tile[local]; // <- out-of-bounds
}
