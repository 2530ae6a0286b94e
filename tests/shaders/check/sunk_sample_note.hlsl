// dxc -T cs_6_6 -Zi -Qembed_debug -Fo sunk_sample_note.dxil sunk_sample_note.hlsl
// dxc -T cs_6_6 -D FIXED -Fo sunk_sample_note.fixed.dxil sunk_sample_note.hlsl
#include "common.hlsli"

float fetch(float2 uv) {
#if FIXED
    return Picture.SampleGrad(Linear, uv, ddx(uv), ddy(uv));
#else
    return Picture.Sample(Linear, uv); // <- broken-quad
#endif
}

// The source is right, but DXC moves each sample into the branch along with its product.
MAIN {
    float2 uv = float2(id % 2, id / 2 % 2);
    [unroll] for (uint i = 0; i < 2; i++) {
        float colour = fetch(uv * (0.3 + 0.1 * i));
        if (id % 3 == i)
            Out[id] = colour;
    }
}
