// dxc -T cs_6_6 -Zi -Qembed_debug -Fo non_finite.dxil non_finite.hlsl
// dxc -T cs_6_6 -D FIXED -Fo non_finite.fixed.dxil non_finite.hlsl
#include "common.hlsli"

MAIN {
#if FIXED
    float length = In[id] + 1;
#else
    float length = In[id];
#endif
    float scale = 1 / length; // <- non-finite
    Out[id] = asuint(scale * length);
}
