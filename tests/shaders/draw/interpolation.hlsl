// dxc -T vs_6_0 -E vertex -Fo interpolation.vertex.dxil interpolation.hlsl
// dxc -T ps_6_0 -E pixel -Fo interpolation.pixel.dxil interpolation.hlsl
// dxc -T ps_6_0 -E snapped -Fo interpolation.snapped.dxil interpolation.hlsl
// Both halves of the result are the pixel's own place, from -1 to 1, however the primitive was clipped.
struct Shaded {
    float4 position : SV_Position;
    noperspective float2 screen : SCREEN;
    float3 clip : CLIP;
};

Shaded vertex(float4 position : POSITION)
{
    Shaded s = {position, position.xy / position.w, position.xyw};
    return s;
}

float4 pixel(Shaded s) : SV_Target
{
    return float4(s.screen, s.clip.xy / s.clip.z);
}

float4 snapped(Shaded s) : SV_Target
{
    int2 offset = int2(s.position.xy) / 4 * int2(11, 13) - 80;
    return float4(EvaluateAttributeSnapped(s.screen, offset), 0, 0);
}
