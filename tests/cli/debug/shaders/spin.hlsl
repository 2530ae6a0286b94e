RWStructuredBuffer<uint> Out : register(u0);
groupshared uint Turns[64];

[numthreads(64, 1, 1)]
void main(uint id : SV_DispatchThreadID, uint index : SV_GroupIndex)
{
    uint square = id * id;
    uint turns = 0;
    while (square == 40000 || (square == 10000 && turns < 3))
        turns++;
    Turns[index] = turns;
    GroupMemoryBarrierWithGroupSync();
    Out[id] = square + Turns[36];
}
