RWStructuredBuffer<uint> Out : register(u0);
groupshared uint Total;

[numthreads(64, 1, 1)]
void main(uint3 id : SV_DispatchThreadID, uint index : SV_GroupIndex)
{
    uint triple = 3 * id.x;
    if (index == 40)
        Total = triple;
    GroupMemoryBarrierWithGroupSync();
    uint sum = triple + Total;
    if (id.x == 999999)
        sum++;
    Out[id.x] = sum;
}
