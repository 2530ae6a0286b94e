// dxc -T cs_6_6 -Zi -Qembed_debug -Fo race_wrong_barrier.dxil race_wrong_barrier.hlsl
// dxc -T cs_6_6 -D FIXED -Fo race_wrong_barrier.fixed.dxil race_wrong_barrier.hlsl
#include "common.hlsli"

MAIN {
    Scratch[id] = In[id] + 1; // <- data-race
#if FIXED
    DeviceMemoryBarrier();
#endif
    GroupMemoryBarrierWithGroupSync();
    Out[id] = Scratch[id ^ 32]; // <- data-race
}
