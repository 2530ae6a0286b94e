// dxc -T cs_6_9 -Fo foliage.dxil foliage.hlsl
// One query goes through three scenes, of which some have micromaps, and notes all that it is asked about.
RaytracingAccelerationStructure Near : register(t0);
RaytracingAccelerationStructure Far[2] : register(t1);
StructuredBuffer<float2> Points : register(t3);
RWStructuredBuffer<uint> Out : register(u0);
cbuffer Constants : register(b0) { uint Flags; };

[numthreads(6, 1, 1)]
void main(uint id : SV_DispatchThreadID) {
    RayDesc ray = { float3(Points[id / 3], -1), 0, float3(0, 0, 1), 100 };
    RayQuery<RAY_FLAG_NONE, RAYQUERY_FLAG_ALLOW_OPACITY_MICROMAPS> query;
    if (id % 3 == 0)
        query.TraceRayInline(Near, Flags, 255, ray);
    else
        query.TraceRayInline(Far[NonUniformResourceIndex(id % 3 - 1)], Flags, 255, ray);
    uint seen = 0;
    while (query.Proceed()) {
        if (query.CandidateType() == CANDIDATE_NON_OPAQUE_TRIANGLE)
            seen += 10;
        else
            seen += query.CandidateProceduralPrimitiveNonOpaque() ? 100 : 1000;
    }
    Out[id] = seen + query.CommittedStatus() + 10000 * query.RayFlags();
}
