// dxc -T cs_6_6 -Zi -Qembed_debug -Fo barrier_after_return.dxil barrier_after_return.hlsl
// dxc -T cs_6_6 -D FIXED -Fo barrier_after_return.fixed.dxil barrier_after_return.hlsl
#include "common.hlsli"

// The second wave of 32 returns as a whole.
MAIN {
#if !FIXED
    if (id >= In[224])
        return;
#endif
    GroupMemoryBarrierWithGroupSync(); // <- divergent-barrier
    Out[id] = 1;
}
