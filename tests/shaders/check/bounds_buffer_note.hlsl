// dxc -T cs_6_6 -Zi -Qembed_debug -Fo bounds_buffer_note.dxil bounds_buffer_note.hlsl
// dxc -T cs_6_6 -D FIXED -Fo bounds_buffer_note.fixed.dxil bounds_buffer_note.hlsl
#include "common.hlsli"

MAIN {
#if FIXED
    uint next = min(id + 1, 255);
#else
    uint next = id + 1;
#endif
    Out[id] = In[next]; // <- out-of-bounds
}
