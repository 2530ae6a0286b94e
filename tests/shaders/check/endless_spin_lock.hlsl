// dxc -T cs_6_6 -Zi -Qembed_debug -Fo endless_spin_lock.dxil endless_spin_lock.hlsl
// dxc -T cs_6_6 -D FIXED -Fo endless_spin_lock.fixed.dxil endless_spin_lock.hlsl
#include "common.hlsli"

// In a wave of 64, the lane that has the lock waits after the loop for the one that wants it.
MAIN {
#if FIXED
    if (!WaveIsFirstLane() || local % 32)
#else
    if (local % 32)
#endif
        return;
    uint held;
    do {
        InterlockedCompareExchange(Flags[0], 0, 1, held);
    } while (held); // <- endless-loop
    DeviceMemoryBarrier();
    Values[0] = max(Values[0], In[group] + 1);
    DeviceMemoryBarrier();
    InterlockedExchange(Flags[0], 0, held);
}
