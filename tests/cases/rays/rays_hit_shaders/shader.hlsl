// dxc -T lib_6_5 -Fo shader.dxil shader.hlsl
// Rays along z through three sheets at z = 1, 2 and 3, which are the geometries of one instance. The last is opaque.
RaytracingAccelerationStructure scene : register(t0);
RWStructuredBuffer<float4> results : register(u0);
struct Payload { uint ignore, end; float shader, t, kind, ignored; };
struct Test { uint flags, mask, offset, stride, miss, ignore, end; float t_min, t_max; };
static const Test tests[] = {
  { 0, 1, 0, 0, 0, 0, 0, 0, 9 },                        // the nearest sheet
  { 0, 1, 0, 0, 0, 1, 0, 0, 9 },                        // IgnoreHit keeps its change to the payload
  { 0, 1, 0, 0, 0, 7, 0, 0, 9 },                        // an opaque hit cannot be ignored
  { RAY_FLAG_FORCE_NON_OPAQUE, 1, 0, 0, 1, 7, 0, 0, 9 }, // unless forced: the second miss shader
  { RAY_FLAG_FORCE_OPAQUE, 1, 0, 0, 0, 7, 0, 0, 9 },
  { RAY_FLAG_CULL_NON_OPAQUE, 1, 0, 0, 0, 0, 0, 0, 9 },
  { RAY_FLAG_CULL_OPAQUE, 1, 0, 0, 0, 3, 0, 0, 9 },
  { RAY_FLAG_CULL_FRONT_FACING_TRIANGLES, 1, 0, 0, 0, 0, 0, 0, 9 }, // only the second sheet shows its back
  { RAY_FLAG_SKIP_CLOSEST_HIT_SHADER, 1, 0, 0, 0, 0, 0, 0, 9 },
  { RAY_FLAG_SKIP_TRIANGLES, 1, 0, 0, 0, 0, 0, 0, 9 },
  { 0, 2, 0, 0, 0, 0, 0, 0, 8 },                        // masked
  { 0, 1, 0, 0, 0, 0, 2, 1, 2.5 },                      // AcceptHitAndEndSearch; t_min itself is outside
  { 0, 1, 0, 0, 0, 0, 0, 0, 1 },                        // and so is t_max
  { 0, 1, 0, 1, 0, 1, 0, 0, 9 },                        // geometry 1 has record 1
  { 0, 1, 2, 0, 0, 7, 0, 0, 9 },                        // the null record accepts and runs nothing
  { 0, 1, 17, 16, 0, 7, 0, 0, 9 },                      // only four bits count: record 1, with no any-hit shader
};
[shader("raygeneration")] void generate() {
  uint3 at = DispatchRaysIndex(), size = DispatchRaysDimensions();
  uint i = (at.z * size.y + at.y) * size.x + at.x;
  Test test = tests[i];
  RayDesc ray = { float3(0.25, 0.25, 0), test.t_min, float3(0, 0, 1), test.t_max };
  Payload p = { test.ignore, test.end, 0, 0, 0, 0 };
  TraceRay(scene, test.flags, test.mask, test.offset, test.stride, test.miss, ray, p);
  results[i] = float4(p.shader, p.t, p.kind, p.ignored);
}
[shader("anyhit")] void filter(inout Payload p, BuiltInTriangleIntersectionAttributes a) {
  uint sheet = 1u << GeometryIndex();
  if (p.ignore & sheet) {
    p.ignored = uint(p.ignored) | sheet;
    IgnoreHit();
  }
  if (p.end & sheet) {
    p.ignored = 100 * RayTCurrent();
    AcceptHitAndEndSearch();
  }
}
void record(inout Payload p, float shader) { p.shader = shader; p.t = RayTCurrent(); }
[shader("closesthit")] void first(inout Payload p, BuiltInTriangleIntersectionAttributes a) { record(p, 1); p.kind = HitKind(); }
[shader("closesthit")] void second(inout Payload p, BuiltInTriangleIntersectionAttributes a) { record(p, 2); p.kind = a.barycentrics.x; }
[shader("miss")] void sky(inout Payload p) { record(p, -1); p.kind = RayFlags(); }
[shader("miss")] void night(inout Payload p) { record(p, -2); }
