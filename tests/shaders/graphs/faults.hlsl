// dxc -T lib_6_8 -Fo faults.dxil faults.hlsl
struct Number { uint n; };
struct Grid { uint groups : SV_DispatchGrid; };
struct Pair { uint a, b; };
RWStructuredBuffer<uint> Out : register(u0);
#define THREAD [Shader("node")] [NodeLaunch("thread")]

THREAD void count() { InterlockedAdd(Out[0], 1); }

THREAD void twice(ThreadNodeInputRecord<Number> input, [MaxRecords(3)] EmptyNodeOutput count,
                  [MaxRecordsSharedWith(count)] [NodeID("other")] EmptyNodeOutput second)
{
    count.ThreadIncrementOutputCount(1);
    second.ThreadIncrementOutputCount(input.Get().n);
}

THREAD void other() { InterlockedAdd(Out[1], 1); }

[NodeMaxRecursionDepth(17)]
THREAD void tree(ThreadNodeInputRecord<Number> input, [MaxRecords(2)] NodeOutput<Number> tree)
{
    uint n = input.Get().n;
    InterlockedAdd(Out[0], 1);
    ThreadNodeOutputRecords<Number> next = tree.GetThreadNodeOutputRecords(n ? 2 : 0);
    if (n)
        next[0].n = next[1].n = n - 1;
    next.OutputComplete();
}

[NodeMaxRecursionDepth(2)]
THREAD void endless([MaxRecords(1)] EmptyNodeOutput endless) { endless.ThreadIncrementOutputCount(1); }

[Shader("node")] [NodeLaunch("broadcasting")] [NodeMaxDispatchGrid(4, 1, 1)] [NumThreads(1, 1, 1)]
void wide(DispatchNodeInputRecord<Grid> input) { InterlockedAdd(Out[0], 1); }

THREAD void dangling([MaxRecords(1)] EmptyNodeOutput nowhere) {}
THREAD void ping([MaxRecords(1)] EmptyNodeOutput pong) {}
THREAD void pong([MaxRecords(1)] EmptyNodeOutput ping) {}
THREAD void misfit([MaxRecords(1)] NodeOutput<Pair> tree) {}
[NodeMaxRecursionDepth(31)]
THREAD void deep([MaxRecords(1)] EmptyNodeOutput deep, [MaxRecords(1)] EmptyNodeOutput count) {}
