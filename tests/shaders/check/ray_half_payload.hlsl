// dxc -T lib_6_3 -enable-16bit-types -Zi -Qembed_debug -Fo ray_half_payload.dxil ray_half_payload.hlsl
// dxc -T lib_6_3 -enable-16bit-types -D FIXED -Fo ray_half_payload.fixed.dxil ray_half_payload.hlsl
RaytracingAccelerationStructure Scene : register(t0);
RWStructuredBuffer<float> Out : register(u0);

// Two bytes of padding follow the half, and are never set.
struct Payload {
    half tint;
    float distance;
};

[shader("raygeneration")] void start() {
    RayDesc ray = {float3(0.25, 0.25, 0), 0, float3(0, 0, 1), 9};
    Payload payload;
#if FIXED
    payload.tint = 1;
#endif
    payload.distance = 0;
    TraceRay(Scene, 0, 0xff, 0, 0, 0, ray, payload);
    Out[0] = payload.tint + payload.distance; // <- uninitialized
}

[shader("closesthit")] void bounce(inout Payload payload, BuiltInTriangleIntersectionAttributes hit) {
    RayDesc away = {float3(0, 0, 0), 0, float3(0, 0, -1), 9};
    TraceRay(Scene, 0, 0xff, 0, 0, 0, away, payload);
}

[shader("miss")] void escape(inout Payload payload) {
    payload.distance += 9;
}
