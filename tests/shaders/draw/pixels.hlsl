// dxc -T vs_6_6 -E vertex -Fo pixels.vertex.dxil
// dxc -T ps_6_6 -E depth -Fo pixels.depth.dxil
// dxc -T ps_6_6 -E helpers -Fo pixels.helpers.dxil
// dxc -T ps_6_6 -E evaluate -Fo pixels.evaluate.dxil
// dxc -T ps_6_6 -E packed -Fo pixels.packed.dxil
// dxc -T ps_6_6 -E ordered -Fo pixels.ordered.dxil
// Each three vertices cover the whole of a 48x48 target, with w = 2, each time nearer. `place` is in pixels.
struct Shaded {
    float4 position : SV_Position;
    float2 place : PLACE;
    min16float small : SMALL;
    float rows[3] : ROWS;
    nointerpolation int negative : NEGATIVE;
    nointerpolation float flat : FLAT;
    nointerpolation bool odd : ODD;
};

Shaded vertex(uint id : SV_VertexID)
{
    float2 uv = 2 * float2(id % 3 == 1, id % 3 == 2);
    Shaded s;
    s.position = 2 * float4(2 * uv.x - 1, 1 - 2 * uv.y, 0.75 - id / 3 * 0.125, 1);
    s.place = 48 * uv;
    s.small = 0.25;
    for (uint i = 0; i < 3; i++)
        s.rows[(i + id) % 3] = 10 * ((i + id) % 3) + s.place.y;
    s.negative = -1 - (int)id;
    s.flat = id + 0.5;
    s.odd = id / 3 % 2;
    return s;
}

float4 depth(Shaded s, out float z : SV_Depth) : SV_Target
{
    z = s.odd ? s.place.x / 48 : 0.5;
    return float4(s.position.zw, s.odd, 1);
}

float4 helpers(Shaded s) : SV_Target
{
    if ((uint)s.place.x % 4 == 1)
        discard;
    float square = s.place.x * s.place.x;
    uint beside = QuadReadAcrossX((uint)IsHelperLane()); // clipping may make more helpers
    return float4(ddx_fine(square), ddy_coarse(s.place.y), (uint)s.place.x % 4 ? 0 : beside,
                  WaveActiveAnyTrue((uint)s.place.x % 4 == 1));
}

float4 evaluate(Shaded s) : SV_Target
{
    return float4(EvaluateAttributeSnapped(s.place, int2(-8, 4)), EvaluateAttributeCentroid(s.place.x),
                  EvaluateAttributeAtSample(s.rows[1], 0));
}

float4 packed(Shaded s) : SV_Target
{
    return float4(s.rows[(uint)s.place.x % 3], s.small, s.negative, s.flat);
}

RasterizerOrderedStructuredBuffer<uint> history : register(u0);

float4 ordered(Shaded s, uint primitive : SV_PrimitiveID, uint coverage : SV_Coverage) : SV_Target
{
    uint at = 48 * (uint)s.position.y + (uint)s.position.x;
    uint digits = 10 * history[at] + primitive + 1;
    history[at] = digits;
    return float4(digits, coverage, 0, 0);
}
