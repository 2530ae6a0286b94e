// dxc -T cs_6_6 -Zi -Qembed_debug -Fo bounds_atomic.dxil bounds_atomic.hlsl
// dxc -T cs_6_6 -D FIXED -Fo bounds_atomic.fixed.dxil bounds_atomic.hlsl
#include "common.hlsli"

MAIN {
#if FIXED
    uint bin = id;
#else
    uint bin = 2 * id;
#endif
    uint ticket;
    InterlockedAdd(Scratch[bin], 1, ticket); // <- out-of-bounds
    Out[id] = ticket;
}
