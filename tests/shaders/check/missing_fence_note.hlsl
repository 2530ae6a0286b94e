// dxc -T cs_6_6 -Zi -Qembed_debug -Fo missing_fence_note.dxil missing_fence_note.hlsl
// dxc -T cs_6_6 -D FIXED -Fo missing_fence_note.fixed.dxil missing_fence_note.hlsl
#include "common.hlsli"

// Each group passes a running total to the next, which has only a fence for other memory after its wait.
[numthreads(1, 1, 1)] void main(uint group : SV_GroupID) {
    uint total = 1, ready = group == 0, old;
    while (!ready)
        InterlockedOr(Flags[group - 1], 0, ready);
#if FIXED
    AllMemoryBarrier();
#else
    GroupMemoryBarrier();
#endif
    if (group > 0)
        total += Values[group - 1]; // <- missing-fence
    Values[group] = total; // <- missing-fence
    DeviceMemoryBarrier();
    InterlockedExchange(Flags[group], 1, old);
}
