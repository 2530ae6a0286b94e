// dxc -T lib_6_5 -Fo shader.dxil shader.hlsl
// Rays along z at a unit sphere that its instance doubles and moves to z = 10. Box 0 is inactive, and so is instance 0.
RaytracingAccelerationStructure scene : register(t0);
RWStructuredBuffer<float4> results : register(u0);
struct Payload { uint ignore, end; float4 hit, place; };
struct Attributes { float3 normal; float attempts; };
[shader("raygeneration")] void generate() {
  uint i = DispatchRaysIndex().x;
  const uint flags[] = { 0, 0, 0, RAY_FLAG_FORCE_OPAQUE, 0, 0, 0, RAY_FLAG_SKIP_PROCEDURAL_PRIMITIVES };
  const uint ignore[] = { 0, 1, 3, 3, 0, 0, 0, 0 };
  RayDesc ray = { float3(0, 0, 0), i == 5 ? 9 : 0, float3(0, 0, 1), i == 6 ? 8 : 100 };
  Payload p = { ignore[i], i == 4, 0.0.xxxx, 0.0.xxxx };
  TraceRay(scene, flags[i], 0xff, 0, 0, 0, ray, p);
  results[2 * i] = p.hit;
  results[2 * i + 1] = p.place;
}
[shader("intersection")] void sphere() {
  float3 o = ObjectRayOrigin(), d = ObjectRayDirection();
  float a = dot(d, d), b = dot(o, d), h = sqrt(b * b - a * (dot(o, o) - 1));
  for (uint side = 0; side < 2; side++) {
    float t = (-b + (side ? h : -h)) / a;
    Attributes found = { o + d * t, side + 1 };
    if (ReportHit(t, 5 + side, found)) {
      results[16 + DispatchRaysIndex().x] = RayTCurrent(); // not reached once the search has ended
      return;
    }
  }
}
[shader("anyhit")] void filter(inout Payload p, Attributes a) {
  if (p.ignore >> (HitKind() - 5) & 1) IgnoreHit();
  if (p.end && a.attempts == 1) AcceptHitAndEndSearch();
}
[shader("closesthit")] void shade(inout Payload p, Attributes a) {
  p.hit = float4(RayTCurrent(), HitKind(), a.normal.z, a.attempts);
  p.place = float4(InstanceID(), 10 * InstanceIndex() + PrimitiveIndex(), ObjectToWorld3x4()._34, WorldToObject3x4()._34);
}
[shader("miss")] void sky(inout Payload p) { p.hit = -1; }
