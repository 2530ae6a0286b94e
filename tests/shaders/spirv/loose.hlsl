// dxc -T lib_6_5 -Fo loose.dxil loose.hlsl
// Resources that a library leaves without registers, a tbuffer, and arguments from a shader record.
RWBuffer<float> fixedOutput : register(u3);
RWBuffer<float> first, second;
tbuffer Table : register(t1) { float4 table[4]; };
RaytracingAccelerationStructure scene : register(t0);

struct Payload { float value; };

[shader("raygeneration")]
void launch()
{
    Payload payload = {table[DispatchRaysIndex().x].y};
    RayDesc ray = {float3(0, 0, 0), 0, float3(0, 0, 1), 10};
    TraceRay(scene, 0, 0xff, 0, 0, 0, ray, payload);
    fixedOutput[0] = first[0] = second[0] = payload.value;
}
