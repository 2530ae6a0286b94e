// dxc -T lib_6_9 -disable-payload-qualifiers -Fo hit_objects.dxil hit_objects.hlsl
// Triangle k of the scene lies at z = k + 1, over x = 2k. Each shader appends its record's digit to the payload.
RaytracingAccelerationStructure scene : register(t0);
RWStructuredBuffer<uint> results : register(u0);
cbuffer Record : register(b0, space1) { uint digit; };
LocalRootSignature local = { "RootConstants(num32BitConstants = 1, b0, space = 1)" };
struct Payload { uint digits, bounces; };

RayDesc towards(uint k) {
  RayDesc ray = { float3(2 * k + 0.25, 0.25, 0), 0, float3(0, 0, 1), 9 };
  return ray;
}

dx::HitObject find(uint k, uint flags) {
  Payload unused = { 0, 0 };
  return dx::HitObject::TraceRay(scene, flags, 0xff, k, 0, 0, towards(k), unused);
}

// Objects outlive later traces by the same call, and a copy does not change with its original.
[shader("raygeneration")] void kept() {
  dx::HitObject hits[4];
  const uint count = DispatchRaysDimensions().x + 3;
  [loop] for (uint k = 0; k < count; k++) hits[k] = find(k, 0);
  Payload p = { 0, 0 };
  [loop] for (uint back = count; back--;) {
    dx::HitObject copy = hits[back];
    copy.SetShaderTableIndex(back == 3 ? 0x10001 : 0x10000004);
    dx::HitObject::Invoke(copy, p);
    dx::HitObject::Invoke(hits[back], p);
    results[back + 1] = hits[back].GetRayTCurrent();
  }
  results[0] = p.digits;
}

// As a path tracer does it: each object is used in its own iteration.
[shader("raygeneration")] void looped() {
  Payload p = { 0, 0 };
  [loop] for (uint k = 0; k < DispatchRaysDimensions().x + 3; k++) {
    dx::HitObject hit = find(k, k == 1 ? RAY_FLAG_SKIP_CLOSEST_HIT_SHADER : 0);
    dx::MaybeReorderThread(hit);
    dx::HitObject::Invoke(hit, p);
    results[k + 1] = hit.LoadLocalRootTableConstant(4 * k); // past the local root signature, too
  }
  results[0] = p.digits;
}

// Each object is used in the next iteration, before another is made.
[shader("raygeneration")] void carried() {
  Payload p = { 0, 0 };
  dx::HitObject hit = find(0, 0);
  [loop] for (uint k = 1; k < DispatchRaysDimensions().x + 3; k++) {
    dx::HitObject::Invoke(hit, p);
    hit = find(k, 0);
  }
  dx::HitObject::Invoke(hit, p);
  results[0] = p.digits;
}

// The last that has hit outlives a later trace.
[shader("raygeneration")] void chosen() {
  dx::HitObject last;
  [loop] for (uint k = 0; k < DispatchRaysDimensions().x + 3; k++) {
    dx::HitObject hit = find(k, 0);
    if (hit.IsHit()) last = hit;
  }
  Payload p = { 0, 0 };
  dx::HitObject::Invoke(last, p);
  results[0] = p.digits;
}

[shader("raygeneration")] void nested() {
  Payload p = { 0, 2 };
  dx::HitObject::Invoke(find(0, 0), p);
  results[0] = p.digits;
}

[shader("raygeneration")] void lost() {
  Payload p = { 0, 0 };
  dx::HitObject::Invoke(dx::HitObject::MakeMiss(0, 7, towards(0)), p);
}

// After what it calls, the shader still has its own record and hit.
[shader("closesthit")] void shade(inout Payload p, BuiltInTriangleIntersectionAttributes a) {
  if (p.bounces == 2) {
    p.bounces--;
    TraceRay(scene, 0, 0xff, 1, 0, 0, towards(1), p);
  } else if (p.bounces == 1) {
    p.bounces--;
    dx::HitObject::Invoke(find(2, 0), p);
  }
  p.digits = 10 * p.digits + digit + (RayTCurrent() != PrimitiveIndex() + 1);
}

[shader("miss")] void sky(inout Payload p) { p.digits = 10 * p.digits + digit; }

// Each object is invoked just after the next has been stored beside it.
[shader("raygeneration")] void ring() {
  dx::HitObject hits[2];
  Payload p = { 0, 0 };
  [loop] for (uint k = 0; k < DispatchRaysDimensions().x + 3; k++) {
    hits[k & 1] = find(k, 0);
    dx::HitObject::Invoke(hits[~k & 1], p);
  }
  results[0] = p.digits;
}

// Two objects and an array's element outlive many traces.
[shader("raygeneration")] void delayed() {
  dx::HitObject first[2], older, old;
  Payload p = { 0, 0 };
  [loop] for (uint k = 0; k < DispatchRaysDimensions().x + 8; k++) {
    dx::HitObject hit = find(k % 3, 0);
    dx::HitObject::Invoke(older, p);
    older = old;
    old = hit;
    if (k < 2) first[k] = hit;
  }
  dx::HitObject::Invoke(first[DispatchRaysDimensions().y], p);
  results[0] = p.digits;
}
