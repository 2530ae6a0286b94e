// dxc -T cs_6_6 -Zi -Qembed_debug -Fo uninitialized_local.dxil uninitialized_local.hlsl
// dxc -T cs_6_6 -D FIXED -Fo uninitialized_local.fixed.dxil uninitialized_local.hlsl
#include "common.hlsli"

MAIN {
    uint stack[4];
#if FIXED
    const uint filled = In[4];
#else
    const uint filled = In[3];
#endif
    for (uint i = 0; i < filled; i++)
        stack[i] = In[id] + i;
    uint top = stack[id % 4]; // <- uninitialized
    [branch] if (top > 5) // <- uninitialized
        Out[id] = 1;
}
