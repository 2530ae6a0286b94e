// dxc -T cs_6_5 -Fo shader.dxil shader.hlsl
// Two queries of an array take turns through three sheets. Threads leave at different times, and a wave op among the
// steps sees only the shader's own control flow.
RaytracingAccelerationStructure scene : register(t0);
RWStructuredBuffer<uint4> results : register(u0);
[numthreads(4, 1, 1)] void main(uint i : SV_GroupIndex) {
  RayQuery<RAY_FLAG_FORCE_NON_OPAQUE> queries[2];
  for (uint k = 0; k < 2; k++) {
    RayDesc ray = { float3(0.25, 0.25, k * 4.0), i + 0.5, float3(0, 0, k ? -1 : 1), 9 };
    queries[k].TraceRayInline(scene, 0, 0xff, ray);
  }
  uint2 seen = 0;
  uint lanes = 0;
  [loop] for (uint turn = 0; turn < 8; turn++) {
    uint k = (turn + i) & 1;
    bool found = queries[k].Proceed();
    lanes += WaveActiveCountBits(found);
    if (found) {
      seen += uint2(k == 0, k == 1) << queries[k].CandidatePrimitiveIndex();
      if (queries[k].CandidateTriangleRayT() > 2.5) queries[k].CommitNonOpaqueTriangleHit();
    }
  }
  uint last = queries[1].CommittedStatus() == COMMITTED_TRIANGLE_HIT ? queries[1].CommittedPrimitiveIndex() : 9;
  results[i] = uint4(seen, last, lanes);
}
