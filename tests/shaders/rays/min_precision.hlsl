// dxc -T lib_6_6 -Fo min_precision.dxil min_precision.hlsl
struct Payload { float value; };

RaytracingAccelerationStructure Scene : register(t0);
RWStructuredBuffer<float> Values : register(u0);

// Even rays hit a triangle at the origin, and odd ones miss it.
[shader("raygeneration")] void generate() {
    uint x = DispatchRaysIndex().x;
    RayDesc ray = {float3(0.25 + 9 * (x & 1), 0.25, -5), 0, float3(0, 0, 1), 100};
    Payload payload = {Values[x]};
    TraceRay(Scene, 0, 255, 0, 1, 0, ray, payload);
    Values[x] = payload.value;
}

[shader("closesthit")] void square(inout Payload payload, BuiltInTriangleIntersectionAttributes attributes) {
    min16float value = min16float(payload.value);
    payload.value = value * value;
}

[shader("miss")] void add(inout Payload payload) {
    payload.value = min16float(payload.value) + min16float(1000);
}
