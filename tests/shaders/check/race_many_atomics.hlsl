// dxc -T cs_6_6 -Zi -Qembed_debug -Fo race_many_atomics.dxil race_many_atomics.hlsl
// dxc -T cs_6_6 -D FIXED -Fo race_many_atomics.fixed.dxil race_many_atomics.hlsl
#include "common.hlsli"

// As race_many_readers, where the groups add to a total that the last one clears.
[numthreads(1, 1, 1)] void main(uint group : SV_GroupID) {
    InterlockedAdd(Scratch[0], group + 1); // <- data-race
#if FIXED
    const uint counted = 4;
#else
    const uint counted = 3;
    if (group == 1)
        return;
#endif
    DeviceMemoryBarrier();
    uint before;
    InterlockedAdd(Flags[0], 1, before);
    DeviceMemoryBarrier();
    if (before + 1 == counted)
        Scratch[0] = 0; // <- data-race
}
