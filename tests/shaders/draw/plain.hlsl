// dxc -T vs_6_0 -E vertex -Fo plain.vertex.dxil
// dxc -T ps_6_0 -E pixel -Fo plain.pixel.dxil
// dxc -T ps_6_0 -E integers -Fo plain.integers.dxil
// dxc -T ps_6_0 -E two -Fo plain.two.dxil
// A position in clip space and a flat colour, as tests/support/draw.h gives them.
struct Shaded {
    float4 position : SV_Position;
    nointerpolation float4 color : COLOR;
};

Shaded vertex(float4 position : POSITION, float4 color : COLOR)
{
    Shaded s = {position, color};
    return s;
}

float4 pixel(Shaded s) : SV_Target
{
    return s.color;
}

uint4 integers(Shaded s) : SV_Target
{
    return s.color;
}

void two(Shaded s, out float4 first : SV_Target0, out float4 second : SV_Target1)
{
    first = s.color;
    second = s.color.wzyx;
}
