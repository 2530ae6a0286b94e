// dxc -T cs_6_6 -Zi -Qembed_debug -Fo unused_suppression_note.dxil unused_suppression_note.hlsl
// dxc -T cs_6_6 -D FIXED -Fo unused_suppression_note.fixed.dxil unused_suppression_note.hlsl
#include "common.hlsli"

MAIN {
#if FIXED
    Out[id] = In[id];
#else
    Out[id] = In[id] + 1; // refract-ignore: data-race // <- unused-suppression
#endif
}
