// dxc -T cs_6_6 -Zi -Qembed_debug -Fo wave_size.dxil wave_size.hlsl
// dxc -T cs_6_6 -D FIXED -Fo wave_size.fixed.dxil wave_size.hlsl
#include "common.hlsli"

MAIN {
    uint sum = WaveActiveSum(In[id]); // <- wave-size
#if FIXED
    bool first = WaveIsFirstLane();
#else
    bool first = local % 32 == 0;
#endif
    if (first)
        InterlockedAdd(Out[group], sum); // <- wave-size
}
