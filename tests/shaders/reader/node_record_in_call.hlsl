// dxc -T lib_6_x -Fo node_record_in_call.dxil node_record_in_call.hlsl
struct Job { uint index; };
RWStructuredBuffer<uint> Out : register(u0);
ThreadNodeInputRecord<Job> choose(ThreadNodeInputRecord<Job> job);

[shader("node")]
[NodeLaunch("thread")]
void main(ThreadNodeInputRecord<Job> job) { Out[choose(job).Get().index] = 1; }
