// dxc -T cs_6_6 -Zi -Qembed_debug -Fo race_reduction.dxil race_reduction.hlsl
// dxc -T cs_6_6 -D FIXED -Fo race_reduction.fixed.dxil race_reduction.hlsl
#include "common.hlsli"

groupshared uint Sums[GROUP];

// The last steps count on 32 lanes running together.
MAIN {
    Sums[local] = In[id];
    GroupMemoryBarrierWithGroupSync();
    for (uint stride = GROUP / 2; stride; stride /= 2) {
        if (local < stride)
            Sums[local] += Sums[local + stride]; // <- data-race
#if FIXED
        GroupMemoryBarrierWithGroupSync();
#else
        GroupMemoryBarrier();
#endif
    }
    if (local == 0)
        Out[group] = Sums[0];
}
