// dxc -T cs_6_6 -Fo sound_append.dxil sound_append.hlsl
#include "common.hlsli"

// Appends by a counter, and by one atomic for each wave. The order of the items depends on the wave size.
MAIN {
    for (uint round = 0; round < 2; round++) {
        bool keep = (In[id] + round) % 3 == 0;
        if (keep)
            Out[Out.IncrementCounter()] = id;
        uint count = WaveActiveCountBits(keep), first = 0;
        if (WaveIsFirstLane())
            InterlockedAdd(Flags[0], count, first);
        uint slot = WaveReadLaneFirst(first) + WavePrefixCountBits(keep);
        if (keep)
            Scratch[slot] = id;
    }
}
