// dxc -T cs_6_6 -Zi -Qembed_debug -Fo barrier_in_branch.dxil barrier_in_branch.hlsl
// dxc -T cs_6_6 -D FIXED -Fo barrier_in_branch.fixed.dxil barrier_in_branch.hlsl
#include "common.hlsli"

MAIN {
#if FIXED
    bool busy = group < 2;
#else
    bool busy = local < 40;
#endif
    if (busy) {
        Scratch[id] = 1;
        GroupMemoryBarrierWithGroupSync(); // <- divergent-barrier
    }
}
