// dxc -T cs_6_6 -Fo sound_wave_look_back.dxil sound_wave_look_back.hlsl
#include "common.hlsli"

groupshared uint Tile, Before, Total;

#define AGGREGATE 1
#define INCLUSIVE 2

// A whole wave looks back at once, at words that hold both a sum and its state, and so need no fence.
uint lookBack(uint tile) {
    uint before = 0, lane = WaveGetLaneIndex();
    for (int back = tile - 1 - lane;;) {
        uint word = back >= 0 ? Flags[back] : INCLUSIVE;
        if (!WaveActiveAllTrue(word % 4))
            continue;
        uint last = WaveActiveMin(word % 4 == INCLUSIVE ? lane : ~0u);
        before += WaveActiveSum(lane <= last ? word / 4 : 0);
        if (last != ~0u)
            return before;
        back -= WaveGetLaneCount();
    }
}

MAIN {
    if (local == 0) {
        InterlockedAdd(Scratch[0], 1, Tile);
        Total = 0;
    }
    GroupMemoryBarrierWithGroupSync();
    uint tile = Tile, sum = WaveActiveSum(In[tile * GROUP + local]);
    if (WaveIsFirstLane())
        InterlockedAdd(Total, sum);
    GroupMemoryBarrierWithGroupSync();
    if (local == 0)
        InterlockedAdd(Flags[tile], 4 * Total + AGGREGATE);
    if (local < WaveGetLaneCount()) {
        uint before = lookBack(tile);
        if (local == 0) {
            InterlockedAdd(Flags[tile], 4 * before + INCLUSIVE - AGGREGATE);
            Before = before;
        }
    }
    GroupMemoryBarrierWithGroupSync();
    Out[tile * GROUP + local] = Before;
}
