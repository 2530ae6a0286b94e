// dxc -T cs_6_6 -Zi -Qembed_debug -Fo uninitialized_address.dxil uninitialized_address.hlsl
// dxc -T cs_6_6 -D FIXED -Fo uninitialized_address.fixed.dxil uninitialized_address.hlsl
#include "common.hlsli"

groupshared uint Order[GROUP];

MAIN {
#if !FIXED
    if (local != 9)
#endif
        Order[local] = id;
    GroupMemoryBarrierWithGroupSync();
    uint source = Order[GROUP - 1 - local]; // <- uninitialized
    Out[id] = In[source]; // <- uninitialized
}
