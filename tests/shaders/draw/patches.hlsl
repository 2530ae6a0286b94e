// dxc -T vs_6_0 -E vertex -Fo patches.vertex.dxil
// dxc -T hs_6_0 -E hull_triangle -Fo patches.hull_triangle.dxil
// dxc -T ds_6_0 -E domain_triangle -Fo patches.domain_triangle.dxil
// dxc -T hs_6_0 -E hull_quad -Fo patches.hull_quad.dxil
// dxc -T ds_6_0 -E domain_quad -Fo patches.domain_quad.dxil
// dxc -T ps_6_0 -E pixel -Fo patches.pixel.dxil
// Each edge has its own factor and the inside has 2, so a patch is a fan around its centre. The colour is not linear
// in the domain, so the picture shows where every vertex is. Alpha shows the winding.
struct Point {
    float2 place : PLACE;
    float weight : WEIGHT;
};

struct Shaded {
    float4 position : SV_Position;
    float3 colour : COLOUR;
};

Point vertex(float2 place : POSITION, uint id : SV_VertexID)
{
    Point p = {place, id};
    return p;
}

struct TriangleFactors {
    float edges[3] : SV_TessFactor;
    float inside : SV_InsideTessFactor;
    float shade : SHADE;
};

TriangleFactors triangle_factors(InputPatch<Point, 3> given, const OutputPatch<Point, 3> made, uint id : SV_PrimitiveID)
{
    TriangleFactors f = {{3, 1, 2}, 2, given[1].weight + 10 * made[2].weight + 100 * id};
    return f;
}

[domain("tri")][partitioning("integer")][outputtopology("triangle_cw")][outputcontrolpoints(3)]
[patchconstantfunc("triangle_factors")]
Point hull_triangle(InputPatch<Point, 3> given, uint i : SV_OutputControlPointID)
{
    Point p = {given[i].place, given[(i + 1) % 3].weight};
    return p;
}

[domain("tri")]
Shaded domain_triangle(TriangleFactors f, float3 at : SV_DomainLocation, const OutputPatch<Point, 3> p)
{
    Shaded s;
    s.position = float4(at.x * p[0].place + at.y * p[1].place + at.z * p[2].place, 0.5, 1);
    s.colour = float3(at.xy * at.xy, f.shade + f.edges[0] * at.z * at.z);
    return s;
}

struct QuadFactors {
    float edges[4] : SV_TessFactor;
    float inside[2] : SV_InsideTessFactor;
};

QuadFactors quad_factors()
{
    QuadFactors f = {{1, 2, 3, 4}, {2, 2}};
    return f;
}

// Two opposite corners become four.
[domain("quad")][partitioning("integer")][outputtopology("triangle_ccw")][outputcontrolpoints(4)]
[patchconstantfunc("quad_factors")]
Point hull_quad(InputPatch<Point, 2> given, uint i : SV_OutputControlPointID)
{
    Point p = {float2(given[i % 2].place.x, given[i / 2].place.y), i};
    return p;
}

[domain("quad")]
Shaded domain_quad(QuadFactors f, float2 at : SV_DomainLocation, const OutputPatch<Point, 4> p, uint id : SV_PrimitiveID)
{
    Shaded s;
    s.position = float4(lerp(lerp(p[0].place, p[1].place, at.x), lerp(p[2].place, p[3].place, at.x), at.y), 0.5, 1);
    s.colour = float3(at * at, p[3].weight + 10 * id);
    return s;
}

float4 pixel(Shaded s, bool front : SV_IsFrontFace) : SV_Target
{
    return float4(s.colour, front ? 1 : 2);
}
