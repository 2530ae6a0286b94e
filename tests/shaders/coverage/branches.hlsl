// dxc -T cs_6_0 -Od -Zi -Qembed_debug -Fo branches.dxil branches.hlsl
// Each comment has the line's count for one group, and after a colon the counts of its branches' arms.
#include "helpers.hlsli"
RWStructuredBuffer<uint> Out : register(u0);

[numthreads(16, 1, 1)]
void main(uint id : SV_DispatchThreadID)
{
    uint v = 0;                         // 16
    if (id < 4) {                       // 16: 4 12
        v = twice(id);                  // 4
    } else if (id == 100) {             // 12: 0 12
        if (Out[0] == 1)                // 0: - -
            v = twice(1.5 * id);        // 0
    } else {
        v = 3;                          // 12
    }
    for (uint i = 0; i < id; i++) {     // 100: 92 8
        if (i == 7)                     // 92: 8 84
            break;                      // 8
        v += twice(i);                  // 84
    }
    uint low, high;
    split(id, low, high);               // 16
    switch (low) {                      // 16: 8 4 4
    case 0: v += 1; break;              // 4
    case 1:
        v = 2;                          // 4
        break;                          // 4
    default: v *= 3;                    // 8
    }
    v += max(low * 3,                   // 16
             high * 5) +                // 16
         (v << 1);                      // 16
    [unroll] for (uint k = 0; k < 3; k++) // 64
        v ^= id << k;                   // 48
    do v++; while (--low < 4);          // 40: 24 16
    if (id > 12)                        // 16: 3 13
        return;                         // 3
    Out[id] = v;                        // 13
}
