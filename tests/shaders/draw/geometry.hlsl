// dxc -T vs_6_0 -E vertex -Fo geometry.vertex.dxil
// dxc -T gs_6_0 -E geometry -Fo geometry.geometry.dxil
// dxc -T ps_6_0 -E pixel -Fo geometry.pixel.dxil
// Two instances each turn a triangle into a small quad at its first corner and a reversed triangle at its last.
struct Corner {
    float2 place : PLACE;
};

struct Shaded {
    float4 position : SV_Position;
    float2 uv : UV;
    nointerpolation uint first : FIRST;
    uint id : SV_PrimitiveID;
};

Corner vertex(float2 place : POSITION)
{
    Corner c = {place};
    return c;
}

[instance(2)][maxvertexcount(7)]
void geometry(triangle Corner c[3], uint id : SV_PrimitiveID, uint copy : SV_GSInstanceID, inout TriangleStream<Shaded> stream)
{
    for (uint i = 0; i < 7; i++) {
        float2 uv = i < 4 ? float2(i % 2, i / 2) : float2(i == 6, i == 5);
        float w = 1 + uv.x; // so that perspective matters
        float2 place = c[i < 4 ? 0 : 2].place + 0.4 * uv + float2(0.45 * copy, 0);
        Shaded s = {float4(place, 0.5, 1) * w, uv, i, 2 * id + copy};
        stream.Append(s);
        if (i == 3)
            stream.RestartStrip();
    }
}

float4 pixel(Shaded s, bool front : SV_IsFrontFace) : SV_Target
{
    return float4(s.uv, 10 * s.id + s.first, front ? 1 : 2);
}
