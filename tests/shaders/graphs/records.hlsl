// dxc -T lib_6_9 -enable-16bit-types -Fo records.dxil records.hlsl
// A record with a member of each type goes to sparse thread nodes and a coalescing one, beside empty records.
struct Item { float3 place; uint number; half thread; bool odd; float2x3 cells; uint64_t big; int16_t small[3]; double part; };
struct Start { uint16_t2 grid : SV_DispatchGrid; uint base; };
RWStructuredBuffer<uint> Out : register(u0);
cbuffer Constants : register(b0) { uint Scale; };
groupshared uint total;
static uint counter = 5;

[Shader("node")] [NodeLaunch("broadcasting")] [NodeMaxDispatchGrid(8, 8, 1)] [NumThreads(4, 2, 1)]
void start(DispatchNodeInputRecord<Start> input, uint3 id : SV_DispatchThreadID, uint3 group : SV_GroupID, uint index : SV_GroupIndex,
           [MaxRecords(16)] [NodeID("leaf")] [UnboundedSparseNodes] NodeOutputArray<Item> leaves,
           [MaxRecords(8)] [NodeID("gather", 3)] NodeOutput<Item> all,
           [MaxRecords(64)] [NodeArraySize(2)] EmptyNodeOutputArray ticks) {
    const uint number = input.Get().base + 32 * id.y + id.x, which = index % 3 * 1000;
    Item item = { float3(id), number, half(index), index & 1, float2x3(1, 2, 3, 4, 5, 6) * (group.x + 1),
                  uint64_t(number) << 33, -1, int16_t(index % 4), 7, number * 0.5 };
    const uint copies = leaves[which].IsValid() ? index % 3 : 0;
    ThreadNodeOutputRecords<Item> own = leaves[which].GetThreadNodeOutputRecords(copies);
    for (uint i = 0; i < copies; i++) {
        own[i] = item;
        own[i].small[i] += 100;
    }
    own.OutputComplete();

    GroupNodeOutputRecords<Item> common = all.GetGroupNodeOutputRecords(8);
    common[7 - index] = item;
    Barrier(common, GROUP_SCOPE | GROUP_SYNC);
    InterlockedAdd(common[0].number, 1);
    common.OutputComplete();

    ticks[index & 1].ThreadIncrementOutputCount(index & 3);
    ticks[1].GroupIncrementOutputCount(2);
}

uint digest(Item item, uint k) {
    counter += k;
    return uint(item.place.x + 3 * item.place.y) + 7 * item.number + uint(item.thread) + 11 * item.odd + uint(item.cells[1][k]) +
           uint(item.big >> 32) + item.small[0] + item.small[1] + item.small[2] + uint(2 * item.part) + counter;
}

[Shader("node")] [NodeLaunch("thread")] [NodeID("leaf", 1000)]
void once(ThreadNodeInputRecord<Item> input) { InterlockedAdd(Out[0], digest(input.Get(), 1) * Scale); }

[Shader("node")] [NodeLaunch("thread")] [NodeID("leaf", 2000)]
void twice(RWThreadNodeInputRecord<Item> input) {
    input.Get().cells[1][2] += 1;
    const uint sum = WaveActiveSum(digest(input.Get(), 2));
    if (WaveIsFirstLane()) InterlockedAdd(Out[1], sum);
}

[Shader("node")] [NodeLaunch("coalescing")] [NodeID("gather", 3)] [NumThreads(8, 1, 1)]
void gather([MaxRecords(21)] RWGroupNodeInputRecords<Item> items, uint index : SV_GroupIndex) {
    if (!index) total = 0;
    for (uint i = index; i < items.Count(); i += 8) items[i].number += 1;
    Barrier(NODE_INPUT_MEMORY | GROUP_SHARED_MEMORY, GROUP_SCOPE | GROUP_SYNC);
    for (uint k = 7 - index; k < items.Count(); k += 8) InterlockedAdd(total, items[k].number);
    Barrier(ALL_MEMORY, GROUP_SCOPE | GROUP_SYNC);
    if (!index) InterlockedAdd(Out[2], total);
}

[Shader("node")] [NodeLaunch("coalescing")] [NodeID("ticks", 0)] [NumThreads(1, 1, 1)]
void count([MaxRecords(5)] EmptyNodeInput input) { InterlockedAdd(Out[3], input.Count()); }

[Shader("node")] [NodeLaunch("broadcasting")] [NodeID("ticks", 1)] [NodeDispatchGrid(2, 1, 3)] [NumThreads(1, 1, 1)]
void spread() { InterlockedAdd(Out[4], 1); }
