// dxc -T cs_6_6 -Fo sound_compare_exchange.dxil sound_compare_exchange.hlsl
#include "common.hlsli"

// A float sum by compare and exchange, and a maximum that looks before it tries.
MAIN {
    uint expected, seen = Out[0];
    do {
        expected = seen;
        InterlockedCompareExchange(Out[0], expected, asuint(asfloat(expected) + In[id]), seen);
    } while (seen != expected);
    if (In[id] > Scratch[0])
        InterlockedMax(Scratch[0], In[id]);
}
