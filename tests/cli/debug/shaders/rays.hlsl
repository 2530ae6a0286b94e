struct Payload { float3 colour; };

RaytracingAccelerationStructure Scene : register(t0);
RWStructuredBuffer<float3> Out : register(u0);

[noinline] export float fog(float distance)
{
    float thickness = distance / 4;
    return thickness;
}

[shader("raygeneration")]
void generate()
{
    uint x = DispatchRaysIndex().x;
    RayDesc ray = {float3(0.125 + x * 0.25, 0.25, 0), 0, float3(0, 0, 1), 10};
    Payload payload = {float3(x, 0, 0)};
    TraceRay(Scene, 0, 255, 0, 1, 0, ray, payload);
    Out[x] = payload.colour;
}

[shader("closesthit")]
void hit(inout Payload payload, BuiltInTriangleIntersectionAttributes attributes)
{
    float distance = RayTCurrent();
    float2 weights = attributes.barycentrics;
    payload.colour = float3(weights, fog(distance));
}

[shader("miss")]
void miss(inout Payload payload)
{
    payload.colour = -1;
}
