// dxc -T cs_6_6 -Zi -Qembed_debug -Fo uninitialized_shared.dxil uninitialized_shared.hlsl
// dxc -T cs_6_6 -D FIXED -Fo uninitialized_shared.fixed.dxil uninitialized_shared.hlsl
#include "common.hlsli"

groupshared uint Bins[8];

MAIN {
#if FIXED
    if (local < 8)
        Bins[local] = 0;
#endif
    GroupMemoryBarrierWithGroupSync();
    InterlockedAdd(Bins[In[id] % 8], 1); // <- uninitialized
    GroupMemoryBarrierWithGroupSync();
    Out[id] = Bins[local % 8]; // <- uninitialized
}
