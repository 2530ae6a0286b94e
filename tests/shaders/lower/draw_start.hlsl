// dxc -T vs_6_8 -Fo draw_start.dxil draw_start.hlsl
// The system values of shader model 6.8.

float4 main(int vertex : SV_StartVertexLocation, uint instance : SV_StartInstanceLocation) : SV_Position {
  return float4(vertex, instance, 0, 1);
}
