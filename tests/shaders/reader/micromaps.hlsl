// dxc -T cs_6_9 -Fo micromaps.dxil micromaps.hlsl
RaytracingAccelerationStructure scene;

[numthreads(1, 1, 1)]
void main()
{
    RayQuery<RAY_FLAG_NONE, RAYQUERY_FLAG_ALLOW_OPACITY_MICROMAPS> query;
    query.TraceRayInline(scene, 0, 1, (RayDesc)0);
}
