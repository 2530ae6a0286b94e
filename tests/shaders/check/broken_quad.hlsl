// dxc -T cs_6_6 -Zi -Qembed_debug -Fo broken_quad.dxil broken_quad.hlsl
// dxc -T cs_6_6 -D FIXED -Fo broken_quad.fixed.dxil broken_quad.hlsl
#include "common.hlsli"

// DXC moves the corrected sample into the branch too, but leaves its coordinates outside.
MAIN {
#if FIXED
    float colour = Picture.Sample(Linear, float2(id % 2, id / 2 % 2) / 4);
#endif
    if (id % 3) {
#if !FIXED
        float colour = Picture.Sample(Linear, float2(id % 2, id / 2 % 2) / 4); // <- broken-quad
#endif
        Out[id] = colour; // <- broken-quad
    }
}
