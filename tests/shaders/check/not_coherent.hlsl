// dxc -T cs_6_6 -Zi -Qembed_debug -Fo not_coherent.dxil not_coherent.hlsl
// dxc -T cs_6_6 -D FIXED -Fo not_coherent.fixed.dxil not_coherent.hlsl
#include "common.hlsli"

#if FIXED
#define Partial Values
#else
#define Partial Scratch
#endif

groupshared uint Finished;

// The last group to finish adds up the results of all.
MAIN {
    Partial[id] = In[id] + 1; // <- not-coherent
    DeviceMemoryBarrierWithGroupSync();
    if (local == 0)
        InterlockedAdd(Flags[0], 1, Finished);
    GroupMemoryBarrierWithGroupSync();
    if (Finished != 3)
        return;
    uint total = 0;
    for (uint i = local; i < 4 * GROUP; i += GROUP)
        total += Partial[i]; // <- not-coherent
    Out[local] = total;
    if (local == 1)
        Flags[0] = 0;
}
