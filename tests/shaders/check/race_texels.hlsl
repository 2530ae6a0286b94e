// dxc -T cs_6_6 -Zi -Qembed_debug -Fo race_texels.dxil race_texels.hlsl
// dxc -T cs_6_6 -D FIXED -Fo race_texels.fixed.dxil race_texels.hlsl
#include "common.hlsli"

MAIN {
#if FIXED
    uint2 at = uint2(id % 16, id / 16);
#else
    uint2 at = uint2(id % 16, id / 32);
#endif
    Canvas[at] = id; // <- data-race
}
