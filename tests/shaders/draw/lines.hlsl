// dxc -T vs_6_0 -E vertex -Fo lines.vertex.dxil
// dxc -T hs_6_0 -E hull -Fo lines.hull.dxil
// dxc -T ds_6_0 -E domain -Fo lines.domain.dxil
// dxc -T gs_6_0 -E ends -Fo lines.ends.dxil
// dxc -T gs_6_0 -E neighbours -Fo lines.neighbours.dxil
// dxc -T ps_6_0 -E pixel -Fo lines.pixel.dxil
// Single pixels of a 48x48 target, from points, from isolines and from lines with adjacency. The hull shader passes its
// control points through, so DXC gives it no function for them.
struct Dot {
    float4 position : SV_Position;
    float clip : SV_ClipDistance;
    float3 colour : COLOUR;
};

Dot vertex(float2 place : POSITION, uint id : SV_VertexID)
{
    Dot d = {float4((place.x + 0.5) / 24 - 1, 1 - (place.y + 0.5) / 24, 0.5, 1), place.x - 4, float3(place, id)};
    return d;
}

struct Factors {
    float factors[2] : SV_TessFactor;
};

Factors factors()
{
    Factors f = {{2, 4}};
    return f;
}

[domain("isoline")][partitioning("integer")][outputtopology("line")][outputcontrolpoints(2)][patchconstantfunc("factors")]
Dot hull(InputPatch<Dot, 2> given, uint i : SV_OutputControlPointID)
{
    return given[i];
}

[domain("isoline")]
Dot domain(Factors f, float2 at : SV_DomainLocation, const OutputPatch<Dot, 2> p)
{
    Dot d = {float4(lerp(p[0].position.xy, p[1].position.xy, at), 0.5, 1), lerp(p[0].clip, p[1].clip, at.x),
             float3(at, p[1].colour.z)};
    return d;
}

[maxvertexcount(2)]
void ends(line Dot d[2], inout PointStream<Dot> stream)
{
    stream.Append(d[0]);
    stream.Append(d[1]);
}

[maxvertexcount(1)]
void neighbours(lineadj Dot d[4], uint id : SV_PrimitiveID, inout PointStream<Dot> stream)
{
    Dot result = d[1];
    result.colour = float3(d[0].colour.z, d[3].colour.z, d[id + 1].clip);
    stream.Append(result);
}

float4 pixel(Dot d) : SV_Target
{
    return float4(d.colour, d.clip);
}
