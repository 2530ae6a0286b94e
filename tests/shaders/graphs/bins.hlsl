// dxc -T lib_6_8 -enable-16bit-types -Fo bins.dxil bins.hlsl
// Values go to an array of bins, of which the third is absent. `total` sums in its own record, across groups.
struct Range { uint16_t groups : SV_DispatchGrid; uint16_t count; uint first; };
struct Value { uint16_t low, high; bool odd; };
struct [NodeTrackRWInputSharing] Total { uint groups : SV_DispatchGrid; uint sum; };
struct Big { uint words[2000]; };
StructuredBuffer<uint> Values : register(t0);
RWStructuredBuffer<uint> Out : register(u0);

[Shader("node")] [NodeLaunch("broadcasting")] [NodeMaxDispatchGrid(4096, 1, 1)] [NumThreads(48, 1, 1)]
void scatter(DispatchNodeInputRecord<Range> range, uint id : SV_DispatchThreadID,
             [MaxRecords(48)] [NodeArraySize(4)] [AllowSparseNodes] NodeOutputArray<Value> bin,
             [MaxRecords(50)] EmptyNodeOutput lost)
{
    bool inside = id < range.Get().count;
    uint value = inside ? Values[range.Get().first + id] : 0;
    bool kept = inside && bin[value % 5].IsValid();
    ThreadNodeOutputRecords<Value> record = bin[value % 5].GetThreadNodeOutputRecords(kept);
    if (kept) {
        record.Get().low = (uint16_t)value;
        record.Get().high = (uint16_t)(value >> 16);
        record.Get().odd = value & 1;
    }
    record.OutputComplete();
    lost.ThreadIncrementOutputCount(inside && !kept);
    lost.GroupIncrementOutputCount(2);
}

uint whole(Value v) { return (uint)v.high << 16 | v.low; }

#define BIN(n) \
    [Shader("node")] [NodeID("bin", n)] [NodeLaunch("coalescing")] [NumThreads(16, 1, 1)] \
    void bin##n([MaxRecords(21)] GroupNodeInputRecords<Value> values, uint t : SV_GroupIndex) \
    { \
        for (uint i = t; i < values.Count(); i += 16) \
            InterlockedAdd(Out[n], whole(values[i])); \
    }
BIN(0)
BIN(1)
BIN(3)

[Shader("node")] [NodeLaunch("thread")] [NodeShareInputOf("bin", 1)]
void odds(ThreadNodeInputRecord<Value> value) { InterlockedAdd(Out[4], value.Get().odd); }

[Shader("node")] [NodeLaunch("coalescing")] [NumThreads(1, 1, 1)]
void lost([MaxRecords(100)] EmptyNodeInput events) { InterlockedAdd(Out[5], events.Count()); }

// The room that its output needs spreads a large grid over several launches.
[Shader("node")] [NodeLaunch("broadcasting")] [NodeMaxDispatchGrid(1024, 1, 1)] [NumThreads(4, 1, 1)]
void total(globallycoherent RWDispatchNodeInputRecord<Total> input, uint id : SV_DispatchThreadID, uint t : SV_GroupIndex,
           [MaxRecords(4)] NodeOutput<Big> report)
{
    InterlockedAdd(input.Get().sum, Values[id]);
    Barrier(input, DEVICE_SCOPE | GROUP_SYNC);
    bool last = input.FinishedCrossGroupSharing();
    GroupNodeOutputRecords<Big> record = report.GetGroupNodeOutputRecords(last);
    if (last && t == 0)
        record.Get().words[1999] = input.Get().sum;
    record.OutputComplete();
}

[Shader("node")] [NodeLaunch("thread")]
void report(ThreadNodeInputRecord<Big> input)
{
    InterlockedAdd(Out[0], input.Get().words[1999]);
    InterlockedAdd(Out[1], 1);
}
