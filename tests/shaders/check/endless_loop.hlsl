// dxc -T cs_6_6 -Zi -Qembed_debug -Fo endless_loop.dxil endless_loop.hlsl
// dxc -T cs_6_6 -D FIXED -Fo endless_loop.fixed.dxil endless_loop.hlsl
#include "common.hlsli"

MAIN {
#if FIXED
    const uint step = In[1];
#else
    const uint step = In[2];
#endif
    uint sum = 0;
    for (uint i = 0; i != In[7]; i += step) { // <- endless-loop
        for (uint k = 0; k < In[3]; k++)
            sum += In[k];
    }
    Out[id] = sum;
}
