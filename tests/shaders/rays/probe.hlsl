// dxc -T cs_6_5 -Fo probe.dxil probe.hlsl
// Traces each ray of a buffer and records all that the query tells; tests/support/scenes.h has the two structs.
// Whether a candidate is accepted depends on the candidate alone, so the result does not depend on their order.
struct Ray { RayDesc desc; uint flags, mask, accept_mask; };
struct Hit {
  uint status, instance, instance_id, hit_group_offset, geometry, primitive, front, candidates, candidate_sum;
  float t;
  float2 barycentrics;
  float3 origin, direction;
  float matrices;
};
RaytracingAccelerationStructure scene : register(t0);
StructuredBuffer<Ray> rays : register(t1);
RWStructuredBuffer<Hit> hits : register(u0);
[numthreads(64, 1, 1)] void main(uint i : SV_DispatchThreadID) {
  Ray ray = rays[i];
  Hit hit = (Hit)0;
  RayQuery<RAY_FLAG_NONE> q;
  q.TraceRayInline(scene, ray.flags, ray.mask, ray.desc);
  while (q.Proceed()) {
    uint name = (q.CandidateInstanceIndex() * 7 + q.CandidateGeometryIndex()) * 65537 + q.CandidatePrimitiveIndex();
    bool accept = ray.accept_mask >> name % 31 & 1;
    hit.candidates++;
    hit.candidate_sum += name * name;
    if (q.CandidateType() == CANDIDATE_NON_OPAQUE_TRIANGLE) {
      hit.candidate_sum += asuint(q.CandidateTriangleRayT()) + asuint(q.CandidateTriangleBarycentrics().y) + q.CandidateTriangleFrontFace();
      if (accept) q.CommitNonOpaqueTriangleHit();
    } else {
      // Every box of the tests is cut by the plane z = its primitive's number modulo 4, and holds |x|, |y| <= 1 there.
      float3 o = q.CandidateObjectRayOrigin(), d = q.CandidateObjectRayDirection();
      precise float t = (q.CandidatePrimitiveIndex() % 4 - o.z) / d.z;
      precise float2 at = o.xy + t * d.xy;
      hit.candidate_sum += q.CandidateProceduralPrimitiveNonOpaque() + asuint(d.x);
      if (accept && all(abs(at) < 0.99) && t >= q.RayTMin() && t <= q.CommittedRayT()) q.CommitProceduralPrimitiveHit(t);
    }
  }
  hit.status = q.CommittedStatus();
  if (hit.status != COMMITTED_NOTHING) {
    hit.instance = q.CommittedInstanceIndex();
    hit.instance_id = q.CommittedInstanceID();
    hit.hit_group_offset = q.CommittedInstanceContributionToHitGroupIndex();
    hit.geometry = q.CommittedGeometryIndex();
    hit.primitive = q.CommittedPrimitiveIndex();
    hit.t = q.CommittedRayT();
    hit.origin = q.CommittedObjectRayOrigin();
    hit.direction = q.CommittedObjectRayDirection();
    hit.matrices = q.CommittedObjectToWorld3x4()._24 - q.CommittedWorldToObject3x4()._32;
  }
  if (hit.status == COMMITTED_TRIANGLE_HIT) {
    hit.front = q.CommittedTriangleFrontFace();
    hit.barycentrics = q.CommittedTriangleBarycentrics();
  }
  hits[i] = hit;
}
