// dxc -T ds_6_0 -Fo layered_patch.dxil layered_patch.hlsl
// A domain shader's outputs are of one vertex, though its inputs are of several.

struct Vertex { float4 position : SV_Position; uint layer : SV_RenderTargetArrayIndex; };
struct Factors { float edges[3] : SV_TessFactor; float inside : SV_InsideTessFactor; };

[domain("tri")]
Vertex main(const OutputPatch<Vertex, 3> patch, Factors factors, float3 at : SV_DomainLocation) {
  Vertex v = {at.x * patch[0].position + at.y * patch[1].position + at.z * patch[2].position, patch[0].layer};
  return v;
}
