// dxc -T cs_6_6 -Fo sound_look_back.dxil sound_look_back.hlsl
#include "common.hlsli"

groupshared uint Sums[GROUP];
groupshared uint Tile, Before;

#define AGGREGATE 1
#define INCLUSIVE 2

// A single-pass scan. Tiles take tickets, publish their sums behind a flag, and look back at earlier tiles.
MAIN {
    if (local == 0)
        InterlockedAdd(Scratch[0], 1, Tile);
    GroupMemoryBarrierWithGroupSync();
    uint tile = Tile, value = In[tile * GROUP + local], old;
    Sums[local] = value;
    GroupMemoryBarrierWithGroupSync();
    for (uint step = 1; step < GROUP; step *= 2) {
        uint other = local >= step ? Sums[local - step] : 0;
        GroupMemoryBarrierWithGroupSync();
        Sums[local] += other;
        GroupMemoryBarrierWithGroupSync();
    }
    if (local == 0) {
        Values[2 * tile] = Sums[GROUP - 1];
        DeviceMemoryBarrier();
        InterlockedExchange(Flags[tile], AGGREGATE, old);
        uint before = 0;
        for (int back = tile - 1; back >= 0;) {
            uint flag = Flags[back];
            if (flag == 0)
                continue;
            DeviceMemoryBarrier();
            // Odd tiles take the long way, as they would if their neighbours were slower.
            bool whole = flag == INCLUSIVE && tile % 2 == 0;
            before += Values[2 * back + whole];
            back = whole ? -1 : back - 1;
        }
        Values[2 * tile + 1] = before + Sums[GROUP - 1];
        DeviceMemoryBarrier();
        Flags[tile] = INCLUSIVE;
        Before = before;
    }
    GroupMemoryBarrierWithGroupSync();
    Out[tile * GROUP + local] = Before + Sums[local];
}
