// dxc -T cs_6_6 -Zi -Qembed_debug -Fo descriptor_stride.dxil descriptor_stride.hlsl
// dxc -T cs_6_6 -D FIXED -Fo descriptor_stride.fixed.dxil descriptor_stride.hlsl
#include "common.hlsli"

#if FIXED
typedef uint Item;
#else
typedef uint2 Item;
#endif

MAIN {
    StructuredBuffer<Item> items = ResourceDescriptorHeap[0];
    Out[id] = items[local].x; // <- descriptor
}
