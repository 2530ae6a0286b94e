// dxc -T lib_6_3 -Zi -Qembed_debug -Fo ray_payload.dxil ray_payload.hlsl
// dxc -T lib_6_3 -D FIXED -Fo ray_payload.fixed.dxil ray_payload.hlsl
RaytracingAccelerationStructure Scene : register(t0);
RWStructuredBuffer<float> Out : register(u0);

struct Payload {
    float distance;
};

[shader("raygeneration")] void generate() {
    uint id = DispatchRaysIndex().y;
    RayDesc ray = {float3(id, 0.25, 0), 0, float3(0, 0, 1), 10};
    Payload payload;
    TraceRay(Scene, 0, 0xff, 0, 0, 0, ray, payload);
    Out[id] = payload.distance; // <- uninitialized
}

[shader("closesthit")] void hit(inout Payload payload, BuiltInTriangleIntersectionAttributes attributes) {
    payload.distance = RayTCurrent();
}

[shader("miss")] void miss(inout Payload payload) {
#if FIXED
    payload.distance = -1;
#endif
}
