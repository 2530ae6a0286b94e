// dxc -T cs_6_6 -Zi -Qembed_debug -Fo misaligned.dxil misaligned.hlsl
// dxc -T cs_6_6 -D FIXED -Fo misaligned.fixed.dxil misaligned.hlsl
#include "common.hlsli"

MAIN {
#if FIXED
    uint address = 4 * id;
#else
    uint address = id;
#endif
    Out[id] = Bytes.Load(address); // <- misaligned
}
