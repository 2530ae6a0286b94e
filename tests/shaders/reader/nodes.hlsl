// dxc -T lib_6_8 -Fo nodes.dxil nodes.hlsl
struct [NodeTrackRWInputSharing] Tile { uint visits; uint2 grid : SV_DispatchGrid; };
struct Item { uint value; };

[Shader("node")] [NodeLaunch("broadcasting")] [NodeIsProgramEntry] [NodeID("tiles", 2)] [NodeMaxDispatchGrid(16, 3, 1)]
[NodeLocalRootArgumentsTableIndex(5)] [NumThreads(4, 1, 1)]
void split(RWDispatchNodeInputRecord<Tile> tile, [MaxRecordsSharedWith(items)] [NodeID("tick", 7)] EmptyNodeOutput first,
           [MaxRecords(9)] [UnboundedSparseNodes] NodeOutputArray<Item> items) {}

[Shader("node")] [NodeLaunch("coalescing")] [NodeShareInputOf("items", 1)] [NumThreads(8, 1, 1)]
void watch([MaxRecords(8)] GroupNodeInputRecords<Item> items) {}

[Shader("node")] [NodeLaunch("thread")] [NodeMaxRecursionDepth(3)]
void again([MaxRecords(1)] EmptyNodeOutput again) {}
