// dxc -T cs_6_5 -Zi -Qembed_debug -Fo ray_query.dxil ray_query.hlsl
// dxc -T cs_6_5 -D FIXED -Fo ray_query.fixed.dxil ray_query.hlsl
RaytracingAccelerationStructure Scene : register(t0);
RWStructuredBuffer<float> Out : register(u0);

[numthreads(4, 1, 1)] void main(uint id : SV_DispatchThreadID) {
    RayDesc ray = {float3(id, 0.25, 0), 0, float3(0, 0, 1), 10};
    RayQuery<RAY_FLAG_FORCE_NON_OPAQUE> query;
    query.TraceRayInline(Scene, 0, 0xff, ray);
#if FIXED
    if (query.Proceed())
#else
    query.Proceed();
#endif
        query.CommitNonOpaqueTriangleHit(); // <- ray-query
    Out[id] = query.CommittedStatus();
}
