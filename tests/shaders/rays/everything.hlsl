// dxc -T lib_6_5 -Fo everything.dxil everything.hlsl
// Random rays, flags and table indices through all six stages. Each shader mixes all that it can see into the payload.
// A verdict depends on its candidate alone, so the result does not depend on the order of candidates.
RaytracingAccelerationStructure scene : register(t0);
RWStructuredBuffer<uint2> results : register(u0);
cbuffer Record : register(b0, space1) { uint salt; };
LocalRootSignature local = { "RootConstants(num32BitConstants = 1, b0, space = 1)" };
struct Payload { uint seed, depth, hash, stages; };
struct Attributes { float2 at; uint salt; };

uint mix(uint hash, uint value) {
  hash = (hash ^ value) * 0x9e3779b1;
  return hash ^ hash >> 15;
}
uint mix(uint hash, float3 v) { return mix(mix(mix(hash, asuint(v.x)), asuint(v.y)), asuint(v.z)); }
uint next(inout uint seed) { return seed = mix(seed, 0x1234567u); }
float between(inout uint seed) { return (int(next(seed) >> 16) - 32768) / 16384.0; }

uint of_ray() {
  uint hash = mix(mix(salt, RayFlags()), float3(RayTMin(), RayTCurrent(), DispatchRaysIndex().z));
  return mix(mix(hash, WorldRayOrigin()), WorldRayDirection());
}

uint of_hit() {
  uint hash = mix(mix(of_ray(), InstanceID() * 64 + InstanceIndex()), GeometryIndex() * 64 + PrimitiveIndex());
  hash = mix(mix(mix(hash, HitKind()), ObjectRayOrigin()), ObjectRayDirection());
  return mix(mix(hash, ObjectToWorld3x4()[1].yzw), WorldToObject3x4()[2].xyw);
}

void trace(inout Payload p) {
  const uint opacity[] = { 0, 0, 0, 0, 1, 2, 0x40, 0x80 }, culling[] = { 0, 0, 0, 0, 0x10, 0x20, 0x100, 0x200 };
  const uint ending[] = { 0, 0, 0, 0, 0, 0, 8, 12 };
  uint seed = p.seed, flags = opacity[next(seed) % 8];
  flags |= culling[next(seed) % 8];
  flags |= ending[next(seed) % 8];
  RayDesc ray;
  ray.Origin = float3(between(seed), 0, -6);
  ray.Origin.y = between(seed);
  ray.Direction = float3(between(seed) / 16, 0.03125, 1);
  ray.TMin = between(seed) + 3;
  ray.TMax = between(seed) + 9;
  uint mask = next(seed), offset = next(seed), stride = next(seed), miss = next(seed) & 0xffff0003;
  p.seed = seed;
  p.depth++;
  TraceRay(scene, flags, mask, offset, stride, miss, ray, p);
}

void go_on(inout Payload p, uint hash, uint stage) {
  p.hash = mix(p.hash, hash);
  p.stages |= 1u << stage;
  if (hash & 1) CallShader(hash >> 4 & 3, p);
  if (hash & 2 && p.depth < 4) trace(p);
}

[shader("raygeneration")] void generate() {
  uint3 id = DispatchRaysIndex(), size = DispatchRaysDimensions();
  uint i = (id.z * size.y + id.y) * size.x + id.x;
  Payload p = { mix(salt, i), 0, 0, 0 };
  trace(p);
  results[i] = uint2(p.hash, p.stages);
}

// Box k holds |x|, |y| <= 1 and k - 0.25 <= z <= k + 0.5.
[shader("intersection")] void planes() {
  for (uint side = 0; side < 2; side++) {
    precise float t = (PrimitiveIndex() + 0.25 * (1 - side) - ObjectRayOrigin().z) / ObjectRayDirection().z;
    precise float2 at = ObjectRayOrigin().xy + t * ObjectRayDirection().xy;
    Attributes found = { at, salt };
    if (all(abs(at) < 0.9)) ReportHit(t, side + salt % 100, found);
  }
}

[shader("anyhit")] void sieve_triangle(inout Payload p, BuiltInTriangleIntersectionAttributes a) {
  if (mix(of_hit(), a.barycentrics.xyy) & 4) IgnoreHit();
}
[shader("anyhit")] void sieve_box(inout Payload p, Attributes a) {
  if (mix(of_hit() + a.salt, a.at.xyy) & 4) IgnoreHit();
}
[shader("closesthit")] void hit_triangle(inout Payload p, BuiltInTriangleIntersectionAttributes a) {
  go_on(p, mix(of_hit(), a.barycentrics.xyy), 0);
}
[shader("closesthit")] void hit_box(inout Payload p, Attributes a) { go_on(p, mix(of_hit() + a.salt, a.at.xyy), 1); }
[shader("miss")] void sky(inout Payload p) { go_on(p, of_ray(), 2); }
[shader("miss")] void night(inout Payload p) { go_on(p, ~of_ray(), 3); }

[shader("callable")] void stir(inout Payload p) {
  p.hash = mix(p.hash, salt);
  p.stages |= 16;
  if (p.hash % 4 == 0) CallShader(p.hash >> 4 & 3, p);
}
