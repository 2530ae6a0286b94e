// dxc -T lib_6_9 -disable-payload-qualifiers -Fo micromaps.dxil micromaps.hlsl
// Each ray goes along z, by TraceRay and by two queries. It gives 0 for a miss, 1 for an opaque hit, and 2 for one that
// a shader has been asked about.
struct Probe { float x, y; uint flags; };
struct Payload { uint outcome; };
RaytracingAccelerationStructure scene : register(t0);
StructuredBuffer<Probe> probes : register(t1);
RWStructuredBuffer<uint> results : register(u0);

template <typename Query> uint ask(Query q, uint flags, RayDesc ray) {
  uint asked = 0;
  q.TraceRayInline(scene, flags, 0xff, ray);
  while (q.Proceed()) {
    asked++;
    q.CommitNonOpaqueTriangleHit();
  }
  return asked + q.CommittedStatus();
}

RayDesc ray_of(uint i) {
  RayDesc ray = { float3(probes[i].x, probes[i].y, -1), 0, float3(0, 0, 1), 9 };
  return ray;
}

[shader("raygeneration")] void generate() {
  const uint i = DispatchRaysIndex().x;
  Payload p = { 0 };
  TraceRay(scene, probes[i].flags, 0xff, 0, 0, 0, ray_of(i), p);
  results[3 * i] = p.outcome;
  RayQuery<RAY_FLAG_NONE, RAYQUERY_FLAG_ALLOW_OPACITY_MICROMAPS> any;
  results[3 * i + 1] = ask(any, probes[i].flags, ray_of(i));
  RayQuery<RAY_FLAG_FORCE_OPAQUE | RAY_FLAG_FORCE_OMM_2_STATE, RAYQUERY_FLAG_ALLOW_OPACITY_MICROMAPS> shadow;
  results[3 * i + 2] = ask(shadow, 0, ray_of(i));
}

[shader("raygeneration")] void careless() {
  RayQuery<RAY_FLAG_NONE> q;
  results[DispatchRaysIndex().x] = ask(q, 0, ray_of(DispatchRaysIndex().x));
}

[shader("raygeneration")] void flags() {
  RayQuery<RAY_FLAG_FORCE_OMM_2_STATE, RAYQUERY_FLAG_ALLOW_OPACITY_MICROMAPS> q;
  q.TraceRayInline(scene, probes[DispatchRaysIndex().x].flags, 0xff, ray_of(0));
  results[DispatchRaysIndex().x] = q.RayFlags();
}

[shader("anyhit")] void sieve(inout Payload p, BuiltInTriangleIntersectionAttributes a) { p.outcome++; }
[shader("closesthit")] void shade(inout Payload p, BuiltInTriangleIntersectionAttributes a) { p.outcome++; }

[shader("raygeneration")] void traced_flags() {
  const uint i = DispatchRaysIndex().x;
  Payload constant = { 0 }, varying = { 0 };
  TraceRay(scene, RAY_FLAG_FORCE_OMM_2_STATE | RAY_FLAG_FORCE_OPAQUE, 0, 0, 0, 0, ray_of(i), constant);
  TraceRay(scene, probes[i].flags, 0, 0, 0, 0, ray_of(i), varying);
  results[i] = constant.outcome << 16 | varying.outcome;
}

[shader("miss")] void tell_flags(inout Payload p) { p.outcome = RayFlags(); }
