// dxc -T lib_6_5 -Fo shader.dxil shader.hlsl
// The pipeline comes from subobjects. Ray i hits instance i, whose record has its own arguments; ray 2 misses.
// The hit group and the rest use the same registers under different local root signatures.
LocalRootSignature forHits = {
  "RootConstants(num32BitConstants=3, b0, space=1), SRV(t0, space=1),"
  "DescriptorTable(SRV(t1, space=1, numDescriptors=2, offset=1)), StaticSampler(s0, space=1, filter=FILTER_MIN_MAG_MIP_POINT)" };
LocalRootSignature forOthers = { "DescriptorTable(UAV(u0, space=1)), RootConstants(num32BitConstants=1, b0, space=1)" };
TriangleHitGroup group = { "", "shade" };
SubobjectToExportsAssociation association = { "forHits", "group" };
RaytracingShaderConfig shaderConfig = { 16, 8 };
RaytracingPipelineConfig pipelineConfig = { 1 };
RaytracingAccelerationStructure scene : register(t0);
RWStructuredBuffer<float4> results : register(u0, space1);
cbuffer Material : register(b0, space1) { float tint; uint layer; float u; };
StructuredBuffer<float> weights : register(t0, space1);
Texture2D<float> layers[2] : register(t1, space1);
SamplerState wrapping : register(s0, space1);
struct Payload { float4 value; };
[shader("raygeneration")] void generate() {
  uint i = DispatchRaysIndex().x;
  RayDesc ray = { float3(2 * i + 0.25, 0.25, -1), 0, float3(0, 0, 1), 4 };
  Payload p = { 0, 0, 0, tint };
  TraceRay(scene, 0, 0xff, 0, 0, 0, ray, p);
  results[i] = p.value;
}
[shader("closesthit")] void shade(inout Payload p, BuiltInTriangleIntersectionAttributes a) {
  p.value.xyz = float3(tint, weights[1], layers[NonUniformResourceIndex(layer)].SampleLevel(wrapping, float2(u, 0.5), 0));
}
[shader("miss")] void sky(inout Payload p) { p.value.x = tint; }
