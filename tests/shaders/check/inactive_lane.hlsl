// dxc -T cs_6_6 -Zi -Qembed_debug -Fo inactive_lane.dxil inactive_lane.hlsl
// dxc -T cs_6_6 -D FIXED -Fo inactive_lane.fixed.dxil inactive_lane.hlsl
#include "common.hlsli"

MAIN {
    uint value = In[id];
#if FIXED
    uint first = WaveReadLaneAt(value, WaveGetLaneIndex() & ~1);
#endif
    if (id % 2) {
#if !FIXED
        uint first = WaveReadLaneAt(value, WaveGetLaneIndex() & ~1); // <- inactive-lane
#endif
        Out[id] = first; // <- inactive-lane
    }
}
