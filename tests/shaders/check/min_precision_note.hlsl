// dxc -T cs_6_6 -Zi -Qembed_debug -Fo min_precision_note.dxil min_precision_note.hlsl
// dxc -T cs_6_6 -D FIXED -Fo min_precision_note.fixed.dxil min_precision_note.hlsl
#include "common.hlsli"

// A half has 11 bits, so it holds each of these numbers, but not each of their squares.
MAIN {
    min16float x = In[id];
#if FIXED
    Canvas[uint2(id % 16, id / 16)] = x + x;
#else
    Canvas[uint2(id % 16, id / 16)] = x * x; // <- min-precision
#endif
}
