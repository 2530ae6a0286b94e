// dxc -T cs_6_6 -Zi -Qembed_debug -Fo race_counter_reset.dxil race_counter_reset.hlsl
// dxc -T cs_6_6 -D FIXED -Fo race_counter_reset.fixed.dxil race_counter_reset.hlsl
#include "common.hlsli"

MAIN {
#if !FIXED
    if (id == 0)
        Out[0] = 0; // <- data-race
#endif
    AllMemoryBarrierWithGroupSync();
    InterlockedAdd(Out[0], 1); // <- data-race
}
