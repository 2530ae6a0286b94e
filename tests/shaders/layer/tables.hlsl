// dxc -T cs_6_0 -E gather -Fo tables.gather.dxil
// dxc -T cs_6_0 -E count -Fo tables.count.dxil
ByteAddressBuffer sources[] : register(t0);
RWStructuredBuffer<uint> lists[] : register(u0, space1);
RWStructuredBuffer<uint> results : register(u0);

[numthreads(4, 1, 1)] void gather(uint i : SV_GroupIndex) {
  results[i] = sources[NonUniformResourceIndex(i)].Load(4);
}

[numthreads(4, 1, 1)] void count(uint i : SV_GroupIndex) {
  results[i] = 1000 + lists[NonUniformResourceIndex(i)].IncrementCounter();
}
