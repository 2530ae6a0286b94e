// dxc -T cs_6_5 -Fo query_in_struct.dxil query_in_struct.hlsl
// A ray query that is a member of a structure.
RaytracingAccelerationStructure Scene : register(t0);
RWStructuredBuffer<float> Out : register(u0);
struct Tracer {
  RayQuery<RAY_FLAG_FORCE_OPAQUE> query;
  float reach;
  float trace(float3 from) {
    RayDesc ray = {from, 0, float3(0, 0, 1), reach};
    query.TraceRayInline(Scene, 0, 0xff, ray);
    query.Proceed();
    return query.CommittedRayT();
  }
};

[numthreads(4, 1, 1)]
void main(uint t : SV_GroupIndex) {
  Tracer tracer;
  tracer.reach = 10;
  Out[t] = tracer.trace(float3(t * 0.75, 0.25, 0));
}
