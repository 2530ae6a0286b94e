// dxc -T lib_6_8 -Fo subdivide.dxil subdivide.hlsl
// A quadtree: a square of the picture is split until it is flat, or the recursion ends. Each leaf paints its size.
struct Square { uint2 corner; uint size; };
struct Leaf { uint2 groups : SV_DispatchGrid; uint2 corner; uint size, levels; };
StructuredBuffer<uint> Picture : register(t0); // 64 x 64
RWStructuredBuffer<uint> Out : register(u0);
groupshared uint low, high;

[Shader("node")] [NodeLaunch("broadcasting")] [NodeDispatchGrid(1, 1, 1)] [NodeMaxRecursionDepth(4)] [NumThreads(8, 8, 1)]
void split(DispatchNodeInputRecord<Square> input, uint t : SV_GroupIndex, [MaxRecords(4)] NodeOutput<Square> split,
           [MaxRecordsSharedWith(split)] NodeOutput<Leaf> paint)
{
    Square s = input.Get();
    if (t == 0) {
        low = ~0u;
        high = 0;
    }
    GroupMemoryBarrierWithGroupSync();
    for (uint i = t; i < s.size * s.size; i += 64) {
        uint value = Picture[(s.corner.y + i / s.size) * 64 + s.corner.x + i % s.size];
        InterlockedMin(low, value);
        InterlockedMax(high, value);
    }
    GroupMemoryBarrierWithGroupSync();
    bool again = low != high && split.IsValid();
    GroupNodeOutputRecords<Square> parts = split.GetGroupNodeOutputRecords(again ? 4 : 0);
    if (again && t < 4) {
        parts[t].corner = s.corner + uint2(t & 1, t >> 1) * s.size / 2;
        parts[t].size = s.size / 2;
    }
    parts.OutputComplete();
    ThreadNodeOutputRecords<Leaf> leaf = paint.GetThreadNodeOutputRecords(!again && t == 5);
    if (!again && t == 5) {
        Leaf made = {(s.size + uint2(7, 3)) / uint2(8, 4), s.corner, s.size, GetRemainingRecursionLevels()};
        leaf.Get() = made;
    }
    leaf.OutputComplete();
}

[Shader("node")] [NodeLaunch("broadcasting")] [NodeMaxDispatchGrid(8, 16, 1)] [NumThreads(8, 4, 1)]
void paint(DispatchNodeInputRecord<Leaf> input, uint2 id : SV_DispatchThreadID)
{
    Leaf leaf = input.Get();
    if (all(id < leaf.size))
        Out[(leaf.corner.y + id.y) * 64 + leaf.corner.x + id.x] += leaf.size * 100 + leaf.levels;
}
