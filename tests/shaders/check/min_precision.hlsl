// dxc -T cs_6_6 -Zi -Qembed_debug -Fo min_precision.dxil min_precision.hlsl
// dxc -T cs_6_6 -D FIXED -Fo min_precision.fixed.dxil min_precision.hlsl
#include "common.hlsli"

#if FIXED
typedef float real;
#else
typedef min16float real;
#endif

// 255 * 255 fits in a half, and twice that does not.
MAIN {
    real x = In[id];
    real square = x * x + x * x; // <- non-finite
    Canvas[uint2(id % 16, id / 16)] = sqrt(square); // <- min-precision
}
