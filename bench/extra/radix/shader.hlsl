// dxc -T cs_6_0 -E main -O3 -Fo shader.dxil shader.hlsl
// The scatter pass of a radix sort, for one digit of four bits. A group orders each batch of its keys in groupshared
// memory, two bits at a time, and writes them after those of the same digit that came before. Any wave size will do.
cbuffer Params : register(b0) {
    uint Shift;
    uint Batches; // for each group
    uint Groups;
};

StructuredBuffer<uint> Keys : register(t0);
StructuredBuffer<uint> Values : register(t1);
StructuredBuffer<uint> Starts : register(t2); // from the counting pass: for each digit, for each group
RWStructuredBuffer<uint> SortedKeys : register(u0);
RWStructuredBuffer<uint> SortedValues : register(u1);

static const uint THREADS = 128, DIGITS = 16;

groupshared uint WaveSums[THREADS / 4];
groupshared uint2 Pairs[THREADS];
groupshared uint Counts[DIGITS], Firsts[DIGITS], Next[DIGITS];

// The sum over the threads before this one, and over all.
uint GroupPrefixSum(uint x, uint index, out uint total) {
    uint lanes = WaveGetLaneCount(), wave = index / lanes, before = WavePrefixSum(x);
    if (WaveGetLaneIndex() == lanes - 1)
        WaveSums[wave] = before + x;
    GroupMemoryBarrierWithGroupSync();
    total = 0;
    for (uint i = 0; i < THREADS / lanes; i++) {
        uint sum = WaveSums[i];
        before += i < wave ? sum : 0;
        total += sum;
    }
    return before;
}

[numthreads(THREADS, 1, 1)]
void main(uint group : SV_GroupID, uint index : SV_GroupIndex) {
    if (index < DIGITS)
        Next[index] = Starts[index * Groups + group];

    for (uint batch = 0; batch < Batches; batch++) {
        uint from = (group * Batches + batch) * THREADS + index;
        uint2 pair = uint2(Keys[from], Values[from]);
        if (index < DIGITS)
            Counts[index] = 0;

        [unroll] for (uint bit = 0; bit < 4; bit += 2) {
            uint field = (pair.x >> (Shift + bit) & 3) * 8, total; // four counters of a byte each
            uint before = GroupPrefixSum(1u << field, index, total);
            Pairs[(before + total * 0x01010100) >> field & 255] = pair;
            GroupMemoryBarrierWithGroupSync();
            pair = Pairs[index];
        }

        uint digit = pair.x >> Shift & (DIGITS - 1);
        InterlockedAdd(Counts[digit], 1);
        if (index == 0 || (Pairs[index - 1].x >> Shift & (DIGITS - 1)) != digit)
            Firsts[digit] = index;
        GroupMemoryBarrierWithGroupSync();

        uint to = Next[digit] + index - Firsts[digit];
        SortedKeys[to] = pair.x;
        SortedValues[to] = pair.y;
        GroupMemoryBarrierWithGroupSync();
        if (index < DIGITS)
            Next[index] += Counts[index];
    }
}
