// dxc -T cs_6_6 -Zi -Qembed_debug -Fo non_uniform_index.dxil non_uniform_index.hlsl
// dxc -T cs_6_6 -D FIXED -Fo non_uniform_index.fixed.dxil non_uniform_index.hlsl
#include "common.hlsli"

#if !FIXED
#define NonUniformResourceIndex(index) (index)
#endif

// The index is uniform only in waves of up to 32 lanes.
MAIN {
    Out[id] = Tables[NonUniformResourceIndex(local / 32)][0]; // <- non-uniform-index
}
