// dxc -T cs_6_6 -Zi -Qembed_debug -Fo descriptor_unbound.dxil descriptor_unbound.hlsl
// dxc -T cs_6_6 -D FIXED -Fo descriptor_unbound.fixed.dxil descriptor_unbound.hlsl
#include "common.hlsli"

MAIN {
#if FIXED
    uint table = group / 2;
#else
    uint table = group;
#endif
    Out[id] = Tables[table][0]; // <- descriptor
}
