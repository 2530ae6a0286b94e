// dxc -T cs_6_6 -Zi -Qembed_debug -Fo wave_size_rounding_note.dxil wave_size_rounding_note.hlsl
// dxc -T cs_6_6 -D FIXED -Fo wave_size_rounding_note.fixed.dxil wave_size_rounding_note.hlsl
#include "common.hlsli"

groupshared float Sums[GROUP / 4];

MAIN {
#if FIXED
    float x = In[id];
#else
    float x = In[id] / 7.0;
#endif
    float sum = WaveActiveSum(x); // <- wave-size
    if (WaveIsFirstLane())
        Sums[local / WaveGetLaneCount()] = sum;
    GroupMemoryBarrierWithGroupSync();
    float total = 0;
    for (uint i = 0; i * WaveGetLaneCount() < GROUP; i++)
        total += Sums[i];
    Out[id] = asuint(total); // <- wave-size
}
