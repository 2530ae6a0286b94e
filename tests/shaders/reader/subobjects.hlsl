// dxc -T lib_6_5 -Fo subobjects.dxil subobjects.hlsl
GlobalRootSignature global = {"SRV(t0), UAV(u0)"};
LocalRootSignature local = {"RootConstants(num32BitConstants=4, b1)"};
TriangleHitGroup triangles = {"", "hit"};
ProceduralPrimitiveHitGroup boxes = {"skip", "hit", "box"};
SubobjectToExportsAssociation link = {"local", "triangles;boxes"};
RaytracingShaderConfig sizes = {20, 8};
RaytracingPipelineConfig1 depth = {3, RAYTRACING_PIPELINE_FLAG_SKIP_TRIANGLES};
StateObjectConfig config = {STATE_OBJECT_FLAGS_ALLOW_LOCAL_DEPENDENCIES_ON_EXTERNAL_DEFINITONS};

struct Payload {
    float4 colour;
    uint depth;
};

RWByteAddressBuffer logs[4] : register(u0, space2);

[noinline] export float reach(float scale)
{
    return RayTCurrent() * scale;
}

[shader("closesthit")]
void hit(inout Payload payload, BuiltInTriangleIntersectionAttributes attributes)
{
    logs[NonUniformResourceIndex(payload.depth)].Store(0, 1);
    payload.colour = reach(attributes.barycentrics.x);
}

[shader("anyhit")]
void skip(inout Payload payload, BuiltInTriangleIntersectionAttributes attributes)
{
    IgnoreHit();
}

[shader("intersection")]
void box()
{
    BuiltInTriangleIntersectionAttributes attributes = {float2(0, 1)};
    ReportHit(1, 0, attributes);
}
