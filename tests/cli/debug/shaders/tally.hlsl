#include <refract/debug.hlsli>

RWStructuredBuffer<uint> Out : register(u0);

[numthreads(64, 1, 1)]
void main(uint id : SV_DispatchThreadID)
{
    Out[1 + id] += id;
    uint ticket;
    InterlockedAdd(Out[0], 1, ticket);
    uint square = ticket * ticket;
    assert(square != 250000);
    Out[1 + id] += square;
}
