// dxc -T lib_6_8 -Fo work_graph.dxil work_graph.hlsl
struct Tile {
    uint3 grid : SV_DispatchGrid;
    uint visits;
};

struct Item {
    uint value;
};

RWStructuredBuffer<uint> totals;

[Shader("node")]
[NodeLaunch("broadcasting")]
[NodeMaxDispatchGrid(16, 1, 1)]
[NumThreads(4, 1, 1)]
void split(globallycoherent RWDispatchNodeInputRecord<Tile> tile, uint id : SV_DispatchThreadID,
           [MaxRecords(4)] [NodeArraySize(2)] NodeOutputArray<Item> gather, [MaxRecords(4)] EmptyNodeOutput tick)
{
    InterlockedAdd(tile.Get().visits, 1);
    Barrier(tile, DEVICE_SCOPE | GROUP_SYNC);
    ThreadNodeOutputRecords<Item> item = gather[id & 1].GetThreadNodeOutputRecords(1);
    item.Get().value = id;
    item.OutputComplete();
    if (tick.IsValid())
        tick.ThreadIncrementOutputCount(1);
}

[Shader("node")]
[NodeLaunch("coalescing")]
[NumThreads(8, 1, 1)]
void gather([MaxRecords(8)] GroupNodeInputRecords<Item> items, uint id : SV_GroupIndex)
{
    if (id < items.Count())
        InterlockedAdd(totals[0], items[id].value);
}

[Shader("node")]
[NodeLaunch("thread")]
void tick()
{
    InterlockedAdd(totals[1], GetRemainingRecursionLevels());
}
