// dxc -T cs_6_6 -Zi -Qembed_debug -Fo bounds_kept_read.dxil bounds_kept_read.hlsl
// dxc -T cs_6_6 -D FIXED -Fo bounds_kept_read.fixed.dxil bounds_kept_read.hlsl
#include "common.hlsli"

groupshared uint Tile[GROUP];

// The first threads read before the arrays.
MAIN {
    uint own[3] = {In[0], In[1], In[2]};
    Tile[local] = In[id];
    GroupMemoryBarrierWithGroupSync();
    uint left = Tile[local - 2]; // <- out-of-bounds
    uint mine = own[local], old;
    InterlockedAdd(Scratch[4 * id], 1, old);
#if FIXED
    const uint first = 2;
#else
    const uint first = 1;
#endif
    Out[id] = (local >= first) * left + (local < 3) * mine + (group == 0) * old;
}
