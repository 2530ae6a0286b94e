// dxc -T cs_6_6 -Fo planned_accesses.dxil planned_accesses.hlsl
// Each thread reads or writes the groupshared words that a test has planned, and keeps some of what it reads.
StructuredBuffer<uint> Plan : register(t0);
RWStructuredBuffer<uint> Out : register(u0);

groupshared uint Words[8];

[numthreads(48, 1, 1)] void main(uint id : SV_DispatchThreadID, uint local : SV_GroupIndex, uint group : SV_GroupID) {
    uint sum = 0;
    if (local < 8)
        Words[local] = 0;
    [loop] for (uint phase = 0; phase < 2; phase++) {
        GroupMemoryBarrierWithGroupSync();
        [loop] for (uint step = 0; step < 4; step++) {
            uint plan = Plan[((group * 2 + phase) * 48 + local) * 4 + step];
            [branch] if (plan & 0x100) {
                Words[plan & 7] = 1 + id + 100 * phase;
            } else {
                uint value = Words[plan & 7];
                sum += value * (plan >> 9);
            }
        }
    }
    Out[id] = sum;
}
