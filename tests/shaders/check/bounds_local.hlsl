// dxc -T cs_6_6 -Zi -Qembed_debug -Fo bounds_local.dxil bounds_local.hlsl
// dxc -T cs_6_6 -D FIXED -Fo bounds_local.fixed.dxil bounds_local.hlsl
#include "common.hlsli"

MAIN {
    uint weights[3] = {In[0], In[1], In[2]};
#if FIXED
    uint i = id % 3;
#else
    uint i = id % 4;
#endif
    Out[id] = weights[i]; // <- out-of-bounds
}
