// dxc -T cs_6_6 -Zi -Qembed_debug -Fo min_precision_integers.dxil min_precision_integers.hlsl
// dxc -T cs_6_6 -D FIXED -Fo min_precision_integers.fixed.dxil min_precision_integers.hlsl
#include "common.hlsli"

#if FIXED
#define STEPS 1
#else
#define STEPS 3
#endif

MAIN {
    min16uint total = 0;
    min16int balance = 0;
    for (uint i = 0; i < In[STEPS]; i++) {
        total += min16uint(In[id] * 100); // <- min-precision
        balance -= min16int(In[id] * 50); // <- min-precision
    }
    Out[id] = total; // <- min-precision
    Values[id] = balance < 0; // <- min-precision
}
