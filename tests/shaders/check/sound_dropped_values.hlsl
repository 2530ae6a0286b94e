// dxc -T cs_6_6 -Fo sound_dropped_values.dxil sound_dropped_values.hlsl
#include "common.hlsli"

groupshared uint Tile[GROUP];

// Undefined values that make no difference, and a permutation in place.
MAIN {
    uint lane = WaveGetLaneIndex() % 4, sum = In[id];
    for (uint step = 1; step < 4; step *= 2) {
        uint other = WaveReadLaneAt(sum, WaveGetLaneIndex() - step);
        if (lane >= step)
            sum += other;
    }
    if (local < 10)
        Tile[local] = Scratch[id];
    GroupMemoryBarrierWithGroupSync();
    uint maybe = Tile[local];
    Out[id] = sum + (local < 10 ? maybe : 0);
    Scratch[id ^ 63] = sum;
}
