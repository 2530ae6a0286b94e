// dxc -T cs_6_6 -Zi -Qembed_debug -Fo race_many_readers.dxil race_many_readers.hlsl
// dxc -T cs_6_6 -D FIXED -Fo race_many_readers.fixed.dxil race_many_readers.hlsl
#include "common.hlsli"

// The last group to count itself replaces a seed that all have read, but the second does not wait to be counted.
[numthreads(1, 1, 1)] void main(uint group : SV_GroupID) {
    Out[group] = Values[0] + group; // <- data-race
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
    if (before + 1 == counted)
        Values[0] = 5; // <- data-race
}
