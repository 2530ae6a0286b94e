// dxc -T cs_6_6 -Zi -Qembed_debug -Fo broken_quad.dxil broken_quad.hlsl
// dxc -T cs_6_6 -D FIXED -Fo broken_quad.fixed.dxil broken_quad.hlsl
#include "common.hlsli"

MAIN {
    float2 uv = float2(id % 2, id / 2 % 2) / 4;
#if FIXED
    bool wanted = id / 4 % 3;
#else
    bool wanted = id % 3;
#endif
    if (wanted) {
        float colour = Picture.Sample(Linear, uv); // <- broken-quad
        Out[id] = colour; // <- broken-quad
    }
}
