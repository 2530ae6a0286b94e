// dxc -T cs_6_5 -E level -Fo marks.level.dxil
// dxc -T cs_6_5 -E grad -Fo marks.grad.dxil
// dxc -T cs_6_6 -E heap -Fo marks.heap.dxil
// dxc -T vs_6_5 -E vertex -Fo marks.vertex.dxil
// dxc -T ps_6_5 -E pixel -Fo marks.pixel.dxil
// The four sampler feedback operations. A thread writes one request to a layer of its own, and to a flat map.

struct Request { float2 uv, dx, dy; float level, least; };

StructuredBuffer<Request> Requests;
Texture2D<float> Flat;
Texture2DArray<float> Layers;
SamplerState Filter;
FeedbackTexture2D<SAMPLER_FEEDBACK_MIN_MIP> FlatMap;
FeedbackTexture2DArray<SAMPLER_FEEDBACK_MIP_REGION_USED> LayersMap;

[numthreads(5, 1, 1)]
void level(uint id : SV_DispatchThreadID) {
  Request r = Requests[id];
  FlatMap.WriteSamplerFeedbackLevel(Flat, Filter, r.uv, r.level);
  LayersMap.WriteSamplerFeedbackLevel(Layers, Filter, float3(r.uv, id), r.level);
}

[numthreads(5, 1, 1)]
void grad(uint id : SV_DispatchThreadID) {
  Request r = Requests[id];
  FlatMap.WriteSamplerFeedbackGrad(Flat, Filter, r.uv, r.dx, r.dy, r.least);
  LayersMap.WriteSamplerFeedbackGrad(Layers, Filter, float3(r.uv, id), r.dx, r.dy, r.least);
}

#if __SHADER_TARGET_MINOR >= 6
[numthreads(1, 1, 1)]
void heap(uint id : SV_DispatchThreadID) {
  FeedbackTexture2D<SAMPLER_FEEDBACK_MIN_MIP> map = ResourceDescriptorHeap[id];
  SamplerState filter = SamplerDescriptorHeap[id];
  map.WriteSamplerFeedbackLevel(Flat, filter, float2(1.3, 0.3), 0);
}
#endif

float4 vertex(uint id : SV_VertexID) : SV_Position {
  return float4(id == 2 ? 3 : -1, id == 1 ? 3 : -1, 0, 1);
}

// Only the pixels of a checkerboard are kept, so each quad has two helpers.
float4 pixel(float4 position : SV_Position) : SV_Target {
  Request r = Requests[0];
  uint2 at = position.xy;
  if ((at.x + at.y) % 2)
    discard;
  float2 uv = r.uv + at.x * r.dx + at.y * r.dy;
  FlatMap.WriteSamplerFeedback(Flat, Filter, uv);
  LayersMap.WriteSamplerFeedbackBias(Layers, Filter, float3(uv, 4 * at.y + at.x), r.level, r.least);
  return 1;
}
