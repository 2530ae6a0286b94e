// dxc -T cs_6_6 -Zi -Qembed_debug -Fo descriptor_kind.dxil descriptor_kind.hlsl
// dxc -T cs_6_6 -D FIXED -Fo descriptor_kind.fixed.dxil descriptor_kind.hlsl
#include "common.hlsli"

MAIN {
#if FIXED
    Texture2D<float> picture = ResourceDescriptorHeap[1];
#else
    Texture2D<float> picture = ResourceDescriptorHeap[0];
#endif
    Out[id] = picture[uint2(1, 1)]; // <- descriptor
}
