// dxc -T lib_6_3 -Fo rays.dxil rays.hlsl
// One ray meets the plane z = 0 at the origin, after 2 units; the other leaves it.
RaytracingAccelerationStructure Scene : register(t0);
RWStructuredBuffer<float> Out : register(u0);

struct Payload { float distance; };

[shader("raygeneration")] void generate() {
    for (uint i = 0; i < 2; i++) {
        RayDesc ray = {float3(0, 0, -2), 0, float3(0, 0, i ? -1 : 1), 10};
        Payload payload = {0};
        TraceRay(Scene, 0, 0xff, 0, 0, 0, ray, payload);
        Out[i] = payload.distance;
    }
}

[shader("closesthit")] void hit(inout Payload payload, BuiltInTriangleIntersectionAttributes attributes) {
    payload.distance = RayTCurrent();
}

[shader("miss")] void miss(inout Payload payload) { payload.distance = -1; }
