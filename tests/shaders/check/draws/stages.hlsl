// dxc -T vs_6_0 -E vertex -Zi -Qembed_debug -Fo stages.vertex.dxil stages.hlsl
// dxc -T gs_6_0 -E geometry -Zi -Qembed_debug -Fo stages.geometry.dxil stages.hlsl
// dxc -T ps_6_0 -E pixel -Zi -Qembed_debug -Fo stages.pixel.dxil stages.hlsl
// Two triangles that overlap. Fault 0 is sound; a mark gives a finding's kind and the fault that brings it.
cbuffer Choice : register(b0) { uint Fault; };
RWStructuredBuffer<uint> Plain : register(u0);
RasterizerOrderedStructuredBuffer<uint> Ordered : register(u1);

struct Corner {
    float4 position : SV_Position;
    float2 uv : TEXCOORD1;
};

Corner vertex(uint id : SV_VertexID) {
    float depths[4];
    for (uint i = 0; i < (Fault == 1 ? 1 : 2); i++)
        depths[i] = 0.5 - 0.25 * i;
    if (Fault == 2)
        Plain[0] = id; // <- data-race 2
    Corner c;
    c.position = float4(id % 3 == 1 ? 1.25 : -1, id % 3 == 2 ? -1.25 : 1, 0, 1);
    c.position.z = depths[id / 3];
    c.uv.x = c.position.x;
    return c;
}

[maxvertexcount(3)]
void geometry(triangle Corner corners[3], inout TriangleStream<Corner> stream) {
    for (uint i = 0; i < (Fault == 3 ? 4 : 3); i++)
        stream.Append(corners[i % 3]); // <- out-of-bounds 3, unwritten-output 1
}

float4 pixel(Corner c) : SV_Target {
    uint2 at = c.position.xy;
    float4 colour = float4(ddx(c.uv.x), 0, 0, 1);
    if (Fault == 4)
        colour.y = c.uv.y;
    if (Fault == 5)
        Plain[8 * at.y + at.x] += 1; // <- data-race 5
    if (Fault == 6)
        Ordered[0] = at.x; // <- data-race 6
    if (Fault == 7 && at.x % 2) {
        uint before;
        InterlockedAdd(Plain[0], 1, before);
        colour.z = ddx(float(before)); // <- broken-quad 7
    }
    for (uint seen = 0; Fault == 9 && !seen;) // <- endless-loop 9
        InterlockedOr(Plain[1], 0, seen);
    if (Fault == 8)
        colour.w = WaveGetLaneCount(); // <- wave-size 8
    Ordered[1 + 8 * at.y + at.x] += 1;
    return colour; // <- unwritten-output 4, broken-quad 7, wave-size 8
}
