// dxc -T vs_6_4 -E vertex -Fo random.vertex.dxil
// dxc -T vs_6_4 -E distances -Fo random.distances.dxil
// dxc -T vs_6_4 -E routed -Fo random.routed.dxil
// dxc -T ps_6_4 -E plain -Fo random.plain.dxil
// dxc -T ps_6_4 -E tagged -Fo random.tagged.dxil
// dxc -T ps_6_4 -E holes -Fo random.holes.dxil
// dxc -T ps_6_4 -E depth -Fo random.depth.dxil
// dxc -T ps_6_4 -E samples -Fo random.samples.dxil
// dxc -T ps_6_4 -E counted -Fo random.counted.dxil
// dxc -T ps_6_4 -E early -Fo random.early.dxil
// dxc -T ps_6_4 -E ordered -Fo random.ordered.dxil
// dxc -T ps_6_4 -E inner -Fo random.inner.dxil
// dxc -T ps_6_4 -E pulled -Fo random.pulled.dxil
// dxc -T ps_6_4 -E dual -Fo random.dual.dxil
// dxc -T ps_6_4 -E integers -Fo random.integers.dxil
// For tests/unit/draw/random_draws.c. Whatever decides coverage is exact: only red, green and blue are interpolated.
struct Vertex { float4 position : POSITION; float4 color : COLOR; float3 distances : DISTANCE; uint bits : BITS; };

struct Shaded {
    float4 position : SV_Position;
    float red : RED;
    noperspective float green : GREEN;
    centroid float blue : BLUE;
    nointerpolation float alpha : ALPHA;
    nointerpolation uint bits : BITS;
};

Shaded vertex(Vertex v)
{
    Shaded s = {v.position, v.color, v.bits};
    return s;
}

void distances(Vertex v, out Shaded s, out float2 clip : SV_ClipDistance, out float cull : SV_CullDistance)
{
    s = vertex(v);
    clip = v.distances.xy;
    cull = v.distances.z;
}

void routed(Vertex v, out Shaded s, out uint layer : SV_RenderTargetArrayIndex, out uint viewport : SV_ViewportArrayIndex,
            out uint rate : SV_ShadingRate)
{
    s = vertex(v);
    layer = v.bits & 3;
    viewport = v.bits >> 2 & (v.bits & 0x300 ? 1 : 31);
    rate = v.bits >> 10 & 5;
}

// Just outside a primitive 1/w may pass through 0, where rounding decides a value's very sign. So it fades there.
float4 plain(Shaded s) : SV_Target
{
    return float4(saturate(float3(s.red, s.green, s.blue)) * saturate(20 / abs(s.position.w)), s.alpha);
}

uint mix(uint x, uint y)
{
    x = (x ^ y) * 0x9e3779b1;
    return x ^ x >> 15;
}

uint place(Shaded s)
{
    return mix(mix(s.bits, uint(s.position.x * 16)), uint(s.position.y * 16));
}

struct Tagged { float4 color : SV_Target0; uint tag : SV_Target1; };

Tagged tagged(Shaded s, uint id : SV_PrimitiveID, bool front : SV_IsFrontFace, uint coverage : SV_Coverage)
{
    Tagged t = {plain(s), coverage | front << 16 | id << 17 ^ place(s) << 24};
    return t;
}

Tagged holes(Shaded s, out uint coverage : SV_Coverage)
{
    uint hash = place(s);
    if (hash % 3 == 0)
        discard;
    coverage = hash >> 8;
    Tagged t = {plain(s), uint(ddx_fine(float(hash & 255)) + 256) | uint(ddy_coarse(float(hash & 255)) + 256) << 16};
    return t;
}

Tagged depth(Shaded s, out float z : SV_Depth, out uint reference : SV_StencilRef)
{
    z = float(place(s) & 1023) / 512 - 0.5;
    reference = s.bits >> 24;
    Tagged t = {plain(s), s.bits};
    return t;
}

Tagged samples(Shaded s, uint index : SV_SampleIndex)
{
    Tagged t = {plain(s), mix(s.bits, index)};
    t.color.r = saturate(EvaluateAttributeAtSample(s.red, index));
    return t;
}

// A sum for each pixel, which shows every time that it was shaded.
RWStructuredBuffer<uint> sums : register(u0);

float4 counted(Shaded s, uint coverage : SV_Coverage) : SV_Target
{
    InterlockedAdd(sums[uint(s.position.y) * 256 + uint(s.position.x)], mix(s.bits, coverage));
    return plain(s);
}

[earlydepthstencil]
float4 early(Shaded s) : SV_Target
{
    if (place(s) % 5 == 0)
        discard;
    return counted(s, 0);
}

RasterizerOrderedStructuredBuffer<uint> history : register(u0);

// Adding 1 hides whether a tiny depth was flushed.
float4 ordered(Shaded s) : SV_Target
{
    uint at = uint(s.position.y) * 256 + uint(s.position.x);
    history[at] = mix(history[at] + s.bits, asuint(s.position.z + 1));
    return plain(s);
}

Tagged inner(Shaded s, uint whole : SV_InnerCoverage)
{
    Tagged t = {plain(s), s.bits << 1 | whole};
    return t;
}

float4 pulled(Shaded s, float3 weights : SV_Barycentrics) : SV_Target
{
    int2 offset = int2(s.bits, s.bits << 4) >> 28;
    s.red = EvaluateAttributeSnapped(s.red, offset);
    s.green = EvaluateAttributeCentroid(s.green);
    s.blue = weights.y + weights.z / 2;
    return plain(s);
}

void dual(Shaded s, out float4 first : SV_Target0, out float4 second : SV_Target1)
{
    first = plain(s);
    second = 1 - first.gbra;
}

uint4 integers(Shaded s) : SV_Target
{
    return place(s) >> uint4(0, 8, 16, 24) & 255;
}
