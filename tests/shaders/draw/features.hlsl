// dxc -T vs_6_0 -E shifted -Fo features.shifted.dxil
// dxc -T vs_6_0 -E routed -Fo features.routed.dxil
// dxc -T ps_6_0 -E route -Fo features.route.dxil
// dxc -T vs_6_1 -E viewed -Fo features.viewed.dxil
// dxc -T ps_6_1 -E view -Fo features.view.dxil
// dxc -T vs_6_0 -E distances -Fo features.distances.dxil
// dxc -T vs_6_4 -E rated -Fo features.rated.dxil
// dxc -T ps_6_4 -E rate -Fo features.rate.dxil
// dxc -T vs_6_0 -E smooth -Fo features.smooth.dxil
// dxc -T ps_6_0 -E at_samples -Fo features.at_samples.dxil
// dxc -T ps_6_0 -E centered -Fo features.centered.dxil
// dxc -T ps_6_0 -E at_centroid -Fo features.at_centroid.dxil
// dxc -T ps_6_0 -E pulled -Fo features.pulled.dxil
// dxc -T ps_6_1 -E weights -Fo features.weights.dxil
// dxc -T ps_6_1 -E corners -Fo features.corners.dxil
// dxc -T ps_6_0 -E farther -Fo features.farther.dxil
// dxc -T ps_6_0 -E nearer -Fo features.nearer.dxil
// dxc -T ps_6_0 -E slopes -Fo features.slopes.dxil
// dxc -T ps_6_0 -E inner -Fo features.inner.dxil
// dxc -T ps_6_0 -E given_depth -Fo features.given_depth.dxil
// dxc -T ps_6_0 -E given_stencil -Fo features.given_stencil.dxil
// dxc -T ps_6_0 -E given_coverage -Fo features.given_coverage.dxil
// dxc -T ps_6_0 -E counted -Fo features.counted.dxil
// dxc -T ps_6_0 -E counted_early -Fo features.counted_early.dxil
// dxc -T ps_6_0 -E ordered -Fo features.ordered.dxil
// dxc -T ps_6_0 -E sampled -Fo features.sampled.dxil
// dxc -T ps_6_0 -E ids -Fo features.ids.dxil
// dxc -T vs_6_0 -E rows -Fo features.rows.dxil
// dxc -T gs_6_0 -E two_streams -Fo features.two_streams.dxil
// dxc -T gs_6_0 -E neighbours -Fo features.neighbours.dxil
// dxc -T hs_6_0 -E hull -Fo features.hull.dxil
// dxc -T ds_6_0 -E domain -Fo features.domain.dxil
// dxc -T vs_6_8 -E numbered -Fo features.numbered.dxil
// dxc -T hs_6_0 -E dense_hull -Fo features.dense_hull.dxil
// dxc -T ds_6_0 -E dense_domain -Fo features.dense_domain.dxil
// dxc -T ps_6_0 -E patch_id -Fo features.patch_id.dxil
// dxc -T gs_6_0 -E relabel -Fo features.relabel.dxil
// dxc -T as_6_5 -E amplify -Fo features.amplify.dxil
// dxc -T ms_6_5 -E squares -Fo features.squares.dxil
// dxc -T ps_6_0 -E wider -Fo features.wider.dxil
// Stages that stand in for those of plain.hlsl, each for one feature.
struct Shaded {
    float4 position : SV_Position;
    nointerpolation float4 color : COLOR;
};

// ---- Vertex shaders, and the pixel shaders that go with them ----

// Each instance is an eighth of the target further right.
Shaded shifted(float4 position : POSITION, float4 color : COLOR, uint instance : SV_InstanceID)
{
    Shaded s = {position + float4(instance / 4.0, 0, 0, 0), color};
    return s;
}

struct Routed {
    Shaded s;
    uint layer : SV_RenderTargetArrayIndex;
    uint viewport : SV_ViewportArrayIndex;
};

Routed routed(float4 position : POSITION, float4 color : COLOR)
{
    Routed r = {position, color, uint(color.y), uint(color.z)};
    return r;
}

float4 route(Routed r) : SV_Target
{
    return float4(r.s.color.x, r.layer, r.viewport, 0);
}

Shaded viewed(float4 position : POSITION, float4 color : COLOR, uint id : SV_ViewID)
{
    Shaded s = {position, color + 4 * id};
    return s;
}

float4 view(Shaded s, uint id : SV_ViewID) : SV_Target
{
    return s.color + id;
}

void distances(float4 position : POSITION, float4 color : COLOR, out Shaded s, out float clipped : SV_ClipDistance,
               out float culled : SV_CullDistance)
{
    s.position = position;
    s.color = color;
    clipped = color.y;
    culled = color.z;
}

void rated(float4 position : POSITION, float4 color : COLOR, out Shaded s, out uint rate : SV_ShadingRate)
{
    s.position = position;
    s.color = color;
    rate = color.y;
}

float4 rate(Shaded s, uint rate : SV_ShadingRate) : SV_Target
{
    return float4(rate, s.position.xy, 0);
}

// The pixel's place in a target of 4 x 4.
void smooth(float4 position : POSITION, out float4 same : SV_Position, out float2 place : PLACE)
{
    same = position;
    place = 2 + position.xy * float2(2, -2);
}

float4 at_samples(float4 position : SV_Position, sample float2 place : PLACE, uint index : SV_SampleIndex) : SV_Target
{
    return float4(place, index, 0);
}

float4 centered(float4 position : SV_Position, uint index : SV_SampleIndex) : SV_Target
{
    return float4(index == 1 ? 4 * position.xy : 0, 0, 0);
}

float4 at_centroid(float4 position : SV_Position, centroid float2 place : PLACE, uint coverage : SV_Coverage) : SV_Target
{
    return float4(place, coverage, 1);
}

float4 pulled(float4 position : SV_Position, float2 place : PLACE) : SV_Target
{
    return float4(EvaluateAttributeSnapped(place, int2(-4, 7)), EvaluateAttributeAtSample(place, 1));
}

float4 slopes(float4 position : SV_Position, float2 place : PLACE) : SV_Target
{
    if (uint(position.x) == 1)
        discard;
    return round(64 * float4(ddx_fine(3 * place.x + place.y), ddy_fine(place.x + 5 * place.y), 0, 0)) / 64;
}

void rows(float4 position : POSITION, float4 color : COLOR, uint id : SV_VertexID, out float4 same : SV_Position,
          out uint2 table[3] : TABLE)
{
    same = position;
    [loop] for (uint i = 0; i < uint(color.w); i++)
        table[i] = uint2(100 * id + 10 * i, 100 * id + 10 * i + 1);
}

// ---- Other pixel shaders ----

float4 weights(Shaded s, float3 w : SV_Barycentrics) : SV_Target
{
    return float4(w, 0);
}

float4 corners(float4 position : SV_Position, nointerpolation float2 place : PLACE) : SV_Target
{
    return float4(GetAttributeAtVertex(place, 0).x, GetAttributeAtVertex(place, 1).x, GetAttributeAtVertex(place, 2));
}

float farther(centroid float4 position : SV_Position) : SV_DepthGreaterEqual
{
    return position.z + position.x / 16;
}

float nearer(centroid float4 position : SV_Position) : SV_DepthLessEqual
{
    return position.z - position.x / 16;
}

float4 inner(Shaded s, uint covered : SV_InnerCoverage) : SV_Target
{
    return 1 + (covered & 1);
}

float given_depth(Shaded s) : SV_Depth
{
    return s.color.x;
}

uint given_stencil(Shaded s) : SV_StencilRef
{
    return s.color.x;
}

float4 given_coverage(Shaded s, out uint coverage : SV_Coverage) : SV_Target
{
    coverage = s.color.y;
    return s.color;
}

RWTexture2D<uint> Counts : register(u0);

void counted(Shaded s)
{
    InterlockedAdd(Counts[uint2(s.position.xy)], 1);
    if (s.color.y)
        discard;
}

[earlydepthstencil] void counted_early(Shaded s)
{
    counted(s);
}

RasterizerOrderedTexture2D<uint> History : register(u1);

void ordered(Shaded s)
{
    History[uint2(s.position.xy)] = History[uint2(s.position.xy)] * 31 + uint(s.color.x);
}

Texture2D<float> Source : register(t0);

float4 sampled(Shaded s) : SV_Target
{
    return s.color.x * Source[uint2(s.position.xy)];
}

float4 ids(Shaded s, uint id : SV_PrimitiveID, bool front : SV_IsFrontFace) : SV_Target
{
    return 1 + id + (front ? 0 : 8);
}

float4 wider(float4 position : SV_Position, float3 place : PLACE) : SV_Target
{
    return place.z;
}

// ---- The other stages ----

struct Number {
    uint value : NUMBER;
};

// A point whose red is n gives the numbers 10 n to 11 n - 1 in stream 0, and itself with red n + 1 in stream 1.
[maxvertexcount(8)] void two_streams(point Shaded s[1], inout PointStream<Number> numbers, inout PointStream<Shaded> points)
{
    uint n = s[0].color.x;
    for (uint i = 0; i < n; i++) {
        Number number = {10 * n + i};
        numbers.Append(number);
    }
    s[0].color.x++;
    points.Append(s[0]);
}

[maxvertexcount(6)] void neighbours(triangleadj Shaded s[6], inout PointStream<Number> numbers)
{
    for (uint i = 0; i < 6; i++) {
        Number number = {uint(s[i].color.x)};
        numbers.Append(number);
    }
}

struct Factors {
    float edges[2] : SV_TessFactor;
};

Factors factors(InputPatch<Shaded, 2> patch)
{
    Factors f = {1, patch[0].color.x};
    return f;
}

[domain("isoline")] [partitioning("integer")] [outputtopology("point")] [outputcontrolpoints(2)]
[patchconstantfunc("factors")]
Shaded hull(InputPatch<Shaded, 2> patch, uint i : SV_OutputControlPointID)
{
    return patch[i];
}

[domain("isoline")] Shaded domain(Factors f, float2 uv : SV_DomainLocation, const OutputPatch<Shaded, 2> patch)
{
    Shaded s = {lerp(patch[0].position, patch[1].position, uv.x), (1 + uv.x * f.edges[1]).xxxx};
    return s;
}

[maxvertexcount(1)] void relabel(point Shaded s[1], uint id : SV_PrimitiveID, inout PointStream<Shaded> points)
{
    s[0].color = 1 + id;
    points.Append(s[0]);
}

// Patch x of instance y fills pixel (x, y) of a target of 32 x 2 with the most triangles that there can be.
Shaded numbered(uint id : SV_VertexID, uint instance : SV_InstanceID, int start : SV_StartVertexLocation)
{
    Shaded s = {float4(0, instance, 0, 1), float4(id, start, 0, 0)};
    return s;
}

struct Dense {
    float edges[4] : SV_TessFactor;
    float inside[2] : SV_InsideTessFactor;
    uint id : PATCH;
};

Dense dense(uint id : SV_PrimitiveID)
{
    Dense d = {64, 64, 64, 64, 64, 64, id};
    return d;
}

[domain("quad")] [partitioning("integer")] [outputtopology("triangle_cw")] [outputcontrolpoints(1)]
[patchconstantfunc("dense")]
Shaded dense_hull(InputPatch<Shaded, 2> patch)
{
    return patch[1];
}

[domain("quad")]
Shaded dense_domain(Dense d, float2 uv : SV_DomainLocation, const OutputPatch<Shaded, 1> patch, uint id : SV_PrimitiveID)
{
    Shaded s = {float4((id + uv.x) / 16 - 1, 1 - patch[0].position.y - uv.y, 0, 1), float4(patch[0].color.xy, d.id, 0)};
    return s;
}

float4 patch_id(Shaded s, uint id : SV_PrimitiveID) : SV_Target
{
    return float4(s.color.xyz, id);
}

struct Payload {
    uint row;
};

// Group y starts y + 1 groups, in row y.
[numthreads(1, 1, 1)] void amplify(uint3 group : SV_GroupID)
{
    Payload p = {group.y};
    DispatchMesh(group.y + 1, 1, 1, p);
}

// Covers the centre of one pixel of a target of 4 x 4.
[numthreads(3, 1, 1)] [outputtopology("triangle")]
void squares(uint3 group : SV_GroupID, uint i : SV_GroupIndex, in payload Payload p, out vertices Shaded s[3],
             out indices uint3 triangles[1])
{
    SetMeshOutputCounts(3, 1);
    float2 place = float2(group.x, p.row) + 1.25 * float2(i & 1, i >> 1);
    s[i].position = float4(place.x / 2 - 1, 1 - place.y / 2, 0, 1);
    s[i].color = 1 + group.x + p.row;
    if (i == 0)
        triangles[0] = uint3(0, 1, 2);
}
