// dxc -T vs_6_0 -E vertex -Fo draw.vertex.dxil draw.hlsl
// dxc -T ps_6_0 -E pixel -Fo draw.pixel.dxil draw.hlsl
// One triangle covers the target, whatever the vertex buffer holds, and each pixel gets its own centre.
float4 vertex(float3 position : POSITION, uint id : SV_VertexID) : SV_Position {
    return float4(id == 1 ? 3 : -1, id == 2 ? 3 : -1, 0.5 + saturate(position.z) / 4, 1);
}

float4 pixel(float4 position : SV_Position) : SV_Target {
    return float4(position.xy, 0.25, 1);
}
