#include <refract/debug.hlsli>

RWStructuredBuffer<uint> Out : register(u0);

[numthreads(8, 1, 1)]
void main(uint id : SV_DispatchThreadID)
{
    uint slot = id + 1;
    uint turns = 0;
    while (Out[0] == 1)
        turns++;
    if (id == 2)
        printf("%u\n", slot);
    assert(id != 5);
    Out[slot] = turns + 9;
}
