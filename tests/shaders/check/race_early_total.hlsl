// dxc -T cs_6_6 -Zi -Qembed_debug -Fo race_early_total.dxil race_early_total.hlsl
// dxc -T cs_6_6 -D FIXED -Fo race_early_total.fixed.dxil race_early_total.hlsl
#include "common.hlsli"

groupshared uint Total;

// The thread that reads the total happens to run last.
MAIN {
    if (local == 0)
        Total = 0;
    GroupMemoryBarrierWithGroupSync();
    InterlockedAdd(Total, In[id] + 1); // <- data-race
#if FIXED
    GroupMemoryBarrierWithGroupSync();
#endif
    if (local == GROUP - 1)
        Out[group] = Total; // <- data-race
}
