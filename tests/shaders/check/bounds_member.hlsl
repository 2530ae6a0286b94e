// dxc -T cs_6_6 -Zi -Qembed_debug -Fo bounds_member.dxil bounds_member.hlsl
// dxc -T cs_6_6 -D FIXED -Fo bounds_member.fixed.dxil bounds_member.hlsl
#include "common.hlsli"

struct Item {
    uint words[1];
};

MAIN {
    StructuredBuffer<Item> items = ResourceDescriptorHeap[0];
#if FIXED
    uint word = In[0];
#else
    uint word = In[1];
#endif
    Out[id] = items[local].words[word]; // <- out-of-bounds
}
