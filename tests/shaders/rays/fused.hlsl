// dxc -T lib_6_9 -disable-payload-qualifiers -Fo fused.dxil fused.hlsl
// The scene and the records are those of hit_objects.hlsl. Rays 0 to 2 hit, and ray 3 misses.
RaytracingAccelerationStructure scene : register(t0);
RWStructuredBuffer<uint> results : register(u0);
cbuffer Record : register(b0, space1) { uint digit; };
LocalRootSignature local = { "RootConstants(num32BitConstants = 1, b0, space = 1)" };
struct Payload { uint digits, bounces; float3 sum; bool flag; double padded[2]; uint last; };
using namespace dx;

RayDesc towards(uint k) {
  RayDesc ray = { float3(2 * k + 0.25, 0.25, 0), 0, float3(0, 0, 1), 9 };
  return ray;
}

#define FIND(k, flags) HitObject::TraceRay(scene, flags, 0xff, k, 0, 1, towards(k), p)
#define ONE DispatchRaysDimensions().x
#define START(name) [shader("raygeneration")] void name() { Payload p = (Payload)0;
#define FINISH results[0] = p.digits; }

[shader("closesthit")] void shade(inout Payload p, BuiltInTriangleIntersectionAttributes a) {
  if (p.bounces == 2) {
    p.bounces--;
    TraceRay(scene, 0, 0xff, 1, 0, 0, towards(1), p);
  } else if (p.bounces == 1) {
    p.bounces--;
    HitObject hit = FIND(2, 0);
    HitObject::Invoke(hit, p);
  }
  p.digits = 10 * p.digits + digit;
  p.sum.z += RayTCurrent();
}

[shader("miss")] void sky(inout Payload p) { p.digits = 10 * p.digits + digit; }

START(path)
  [loop] for (uint k = 0; k < ONE + 3; k++) {
    HitObject hit = FIND(k, k == 1 ? RAY_FLAG_SKIP_CLOSEST_HIT_SHADER : 0);
    uint hint = hit.GetShaderTableIndex() + p.digits;
    if (hit.IsHit()) hint = results[hit.LoadLocalRootTableConstant(0)];
    else if (hit.IsMiss() && results[0]) hint = results[2];
    MaybeReorderThread(hit, hint, 4);
    HitObject::Invoke(hit, p);
    results[k + 1] = p.sum.z;
  }
FINISH

START(nested) p.bounces = 2; HitObject hit = FIND(0, 0); HitObject::Invoke(hit, p); FINISH

START(two)
  HitObject hit = FIND(2, 0);
  HitObject::Invoke(hit, p);
  HitObject::Invoke(HitObject::MakeNop(), p);
  if (ONE) {
    hit = FIND(0, 0);
    MaybeReorderThread(hit);
    HitObject::Invoke(hit, p);
  }
FINISH

// None of these is a plain trace.
#define NEAR(name, code) START(name) HitObject hit = FIND(0, 0); code; FINISH
#define INVOKE HitObject::Invoke(hit, p)
NEAR(never, MaybeReorderThread(hit))
NEAR(twice, INVOKE; INVOKE)
NEAR(sometimes, if (ONE) INVOKE)
NEAR(if_hit, if (hit.IsHit()) INVOKE)
NEAR(leaves, if (ONE) return; INVOKE)
NEAR(repeated, [loop] for (uint k = 0; k < ONE; k++) INVOKE)
NEAR(changed, p.digits++; INVOKE)
NEAR(reset, p.last = 0; INVOKE)
NEAR(swapped, p.sum = p.sum.yxz; INVOKE)
NEAR(peeked, uint seen = p.digits; INVOKE; results[1] = seen)
NEAR(other_payload, Payload q = p; HitObject::Invoke(hit, q); results[1] = q.digits)
NEAR(writes, results[1] = 1; INVOKE)
NEAR(reads, uint seen = results[1]; INVOKE; results[2] = seen)
NEAR(waves, uint lanes = WaveActiveCountBits(true); INVOKE; results[2] = lanes)
NEAR(traces, Payload q = (Payload)0; TraceRay(scene, 0, 0xff, 1, 0, 0, towards(1), q); INVOKE)
NEAR(redirected, hit.SetShaderTableIndex(2); INVOKE)
NEAR(asked, INVOKE; results[1] = hit.GetPrimitiveIndex())
NEAR(record, INVOKE; results[1] = hit.LoadLocalRootTableConstant(0))
NEAR(replaced, if (ONE) hit = HitObject::MakeNop(); INVOKE)
START(made_miss) HitObject::Invoke(HitObject::MakeMiss(0, 1, towards(0)), p); FINISH
