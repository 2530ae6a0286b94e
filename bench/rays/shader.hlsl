// dxc -T cs_6_5 -Fo shader.dxil shader.hlsl
// The closest hit of each ray in a buffer.
struct Hit { float t; uint primitive; float2 barycentrics; };
RaytracingAccelerationStructure scene : register(t0);
StructuredBuffer<RayDesc> rays : register(t1);
RWStructuredBuffer<Hit> hits : register(u0);
[numthreads(64, 1, 1)] void main(uint i : SV_DispatchThreadID) {
  RayQuery<RAY_FLAG_FORCE_OPAQUE | RAY_FLAG_SKIP_PROCEDURAL_PRIMITIVES> query;
  query.TraceRayInline(scene, RAY_FLAG_NONE, 0xff, rays[i]);
  query.Proceed();
  Hit hit = { query.CommittedRayT(), ~0u, 0, 0 };
  if (query.CommittedStatus() != COMMITTED_NOTHING) {
    hit.primitive = query.CommittedPrimitiveIndex();
    hit.barycentrics = query.CommittedTriangleBarycentrics();
  }
  hits[i] = hit;
}
