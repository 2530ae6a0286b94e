// dxc -T cs_6_6 -Fo sound_min_integers.dxil sound_min_integers.hlsl
#include "common.hlsli"

// Each overflows 16 bits on the way, and gives the same in 32.
MAIN {
    min16uint a = In[id], b = In[200], kept[4];
    min16int signs[4];
    for (uint i = 0; i < 4; i++) {
        kept[i] = a * 200 + In[i];
        signs[i] = min16int(a) - min16int(In[100 + i]);
    }
    Out[id] = (a * a * 77) & 0xff;
    Values[id] = (a - b) + min16uint(In[201]);
    Flags[id] = (a >= 10 && a < 20) + (a > 0 ? a - 1 : 0) + uint(a + min16uint(40000));
    Scratch[id] = kept[id % 4] + signs[id % 4];
}
