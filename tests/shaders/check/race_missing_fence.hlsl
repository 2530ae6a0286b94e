// dxc -T cs_6_6 -Zi -Qembed_debug -Fo race_missing_fence.dxil race_missing_fence.hlsl
// dxc -T cs_6_6 -D FIXED -Fo race_missing_fence.fixed.dxil race_missing_fence.hlsl
#include "common.hlsli"

// Each group passes a running total to the next.
[numthreads(1, 1, 1)] void main(uint group : SV_GroupID) {
    uint total = 1, ready = group == 0, old;
    while (!ready)
        InterlockedOr(Flags[group - 1], 0, ready);
    DeviceMemoryBarrier();
    if (group > 0)
        total += Values[group - 1]; // <- data-race
    Values[group] = total; // <- data-race
#if FIXED
    DeviceMemoryBarrier();
#endif
    InterlockedExchange(Flags[group], 1, old);
}
