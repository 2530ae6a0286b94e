// dxc -T as_6_5 -E amplify -Fo mesh.amplify.dxil
// dxc -T ms_6_5 -E mesh -Fo mesh.mesh.dxil
// dxc -T ps_6_5 -E pixel -Fo mesh.pixel.dxil
// Amplification group g launches g + 2 overlapping quads in row g. The pixel shader lists its inputs in another order.
struct Row {
    float top;
    uint shades[4];
};

groupshared Row row;

[numthreads(4, 1, 1)]
void amplify(uint g : SV_GroupID, uint i : SV_GroupIndex)
{
    row.shades[i] = 10 * (i + 1) + 100 * g;
    if (i == 0)
        row.top = 0.9 - 0.93 * g;
    DispatchMesh(g + 2, 1, 1, row);
}

struct Vertex {
    float4 position : SV_Position;
    float2 uv : UV;
};

struct Primitive {
    uint shade : SHADE;
    bool culled : SV_CullPrimitive;
};

[numthreads(4, 1, 1)][outputtopology("triangle")]
void mesh(uint g : SV_GroupID, uint i : SV_GroupIndex, in payload Row given, out vertices Vertex v[4],
          out indices uint3 corners[2], out primitives Primitive p[2])
{
    SetMeshOutputCounts(4, 2);
    float2 uv = float2(i % 2, i / 2);
    v[i].position = float4(-0.95 + 0.5 * g + 0.73 * uv.x, given.top - 0.8 * uv.y, g == 1 ? 0.25 : 0.5, 1);
    v[i].uv = uv;
    if (i < 2) {
        corners[i] = uint3(i, i + 1, i + 2);
        p[i].shade = given.shades[g] + i;
        p[i].culled = g == 2 && i == 1;
    }
}

float4 pixel(nointerpolation uint shade : SHADE, float2 uv : UV, bool front : SV_IsFrontFace) : SV_Target
{
    return float4(uv, shade, front ? 1 : 2);
}
