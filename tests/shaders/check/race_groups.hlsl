// dxc -T cs_6_6 -Zi -Qembed_debug -Fo race_groups.dxil race_groups.hlsl
// dxc -T cs_6_6 -D FIXED -Fo race_groups.fixed.dxil race_groups.hlsl
#include "common.hlsli"

MAIN {
    Scratch[id] = In[id] + 1; // <- data-race
    AllMemoryBarrierWithGroupSync();
#if FIXED
    uint other = id ^ 32;
#else
    uint other = id ^ 64;
#endif
    Out[id] = Scratch[other]; // <- data-race
}
