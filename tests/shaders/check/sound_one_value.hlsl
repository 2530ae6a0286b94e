// dxc -T cs_6_6 -Fo sound_one_value.dxil sound_one_value.hlsl
#include "common.hlsli"

groupshared uint Any;

// Many threads store one value.
MAIN {
    Any = 0;
    GroupMemoryBarrierWithGroupSync();
    for (uint i = 1; i < In[3]; i++)
        if (In[id] % (i + 2) == 0) {
            Any = 1;
            Out[0] = 7;
            Canvas[uint2(3, 3)] = 0.5;
        }
    GroupMemoryBarrierWithGroupSync();
    Values[0] = In[5];
    Scratch[id] = Any + Values[In[0]];
}
