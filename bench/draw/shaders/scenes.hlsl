// dxc -T vs_6_5 -E mesh_vertex -Fo scenes.mesh_vertex.dxil scenes.hlsl
// dxc -T ps_6_5 -E lit -Fo scenes.lit.dxil scenes.hlsl
// dxc -T ps_6_5 -E material -Fo scenes.material.dxil scenes.hlsl
// dxc -T vs_6_5 -E particle -Fo scenes.particle.dxil scenes.hlsl
// dxc -T ps_6_5 -E smoke -Fo scenes.smoke.dxil scenes.hlsl
// dxc -T vs_6_5 -E unchanged -Fo scenes.unchanged.dxil scenes.hlsl
// dxc -T vs_6_5 -E patch_corner -Fo scenes.patch_corner.dxil scenes.hlsl
// dxc -T hs_6_5 -E hull -Fo scenes.hull.dxil scenes.hlsl
// dxc -T ds_6_5 -E terrain -Fo scenes.terrain.dxil scenes.hlsl
// dxc -T as_6_5 -E cull -Fo scenes.cull.dxil scenes.hlsl
// dxc -T ms_6_5 -E meshlet -Fo scenes.meshlet.dxil scenes.hlsl
// dxc -T gs_6_5 -E sprite -Fo scenes.sprite.dxil scenes.hlsl
// The eye is at the origin, and looks along z.
cbuffer Frame : register(b0) { float4x4 projection; float4 lights[3]; };

struct Vertex { float3 position : POSITION; float3 normal : NORMAL; float2 uv : TEXCOORD; };
struct Surface { float4 clip : SV_Position; float3 position : POSITION; float3 normal : NORMAL; float2 uv : TEXCOORD; };
struct Puff { float4 clip : SV_Position; float4 color : COLOR; float2 corner : CORNER; };

Surface mesh_vertex(Vertex v)
{
    Surface s = {mul(projection, float4(v.position, 1)), v.position, v.normal, v.uv};
    return s;
}

float4 lit(Surface s) : SV_Target
{
    float3 n = normalize(s.normal), l = normalize(lights[0].xyz - s.position);
    float shine = pow(saturate(dot(n, normalize(l - normalize(s.position)))), 16);
    return float4(float3(0.3 + 0.6 * s.uv, 0.5) * (0.2 + 0.8 * saturate(dot(n, l))) + 0.3 * shine, 1);
}

// ---- Two trilinear textures and three lights with a GGX highlight ----

Texture2D<float4> albedo_map : register(t0);
Texture2D<float4> normal_map : register(t1);
SamplerState trilinear : register(s0);

float4 material(Surface s) : SV_Target
{
    float4 albedo = albedo_map.Sample(trilinear, s.uv), bump = normal_map.Sample(trilinear, s.uv);
    float3 up = normalize(s.normal), tangent = normalize(cross(float3(0, 1, 0), up));
    float3 n = normalize(up + (bump.x - 0.5) * tangent + (bump.y - 0.5) * cross(up, tangent));
    float3 v = -normalize(s.position), color = 0.05 * albedo.rgb;
    float roughness = 0.3 + 0.4 * bump.z, a2 = roughness * roughness, nv = saturate(dot(n, v));
    [unroll] for (int i = 0; i < 3; i++) {
        float3 to_light = lights[i].xyz - s.position, l = normalize(to_light), h = normalize(l + v);
        float nl = saturate(dot(n, l)), nh = saturate(dot(n, h)), d = nh * nh * (a2 - 1) + 1;
        float visibility = 0.5 / (lerp(2 * nl * nv, nl + nv, roughness) + 1e-3);
        float fresnel = 0.04 + 0.96 * pow(1 - saturate(dot(v, h)), 5);
        color += (albedo.rgb + a2 / (d * d) * visibility * fresnel) * nl * lights[i].w / dot(to_light, to_light);
    }
    return float4(sqrt(color / (1 + color)), 1);
}

// ---- Particles: the normal is a colour, and uv is the size and the opacity ----

Puff puff_corner(Vertex v, uint index)
{
    float2 corner = float2(index & 1, index >> 1) * 2 - 1;
    float3 position = v.position + float3(v.uv.x * mul(float2x2(0.8, -0.6, 0.6, 0.8), corner), 0);
    Puff p = {mul(projection, float4(position, 1)), float4(v.normal, v.uv.y), corner};
    return p;
}

Puff particle(Vertex v, uint index : SV_VertexID) { return puff_corner(v, index); }

Vertex unchanged(Vertex v) { return v; }

[maxvertexcount(4)]
void sprite(point Vertex v[1], inout TriangleStream<Puff> stream)
{
    for (uint i = 0; i < 4; i++)
        stream.Append(puff_corner(v[0], i));
}

float4 smoke(Puff p) : SV_Target { return float4(p.color.rgb, p.color.a * (1 - 0.4 * dot(p.corner, p.corner))); }

// ---- Terrain: each patch is divided by its distance ----

struct Factors { float edge[4] : SV_TessFactor; float inside[2] : SV_InsideTessFactor; };

// A slope that rises away from the eye, and fills the picture. uv counts patches, and position.x is their size.
Vertex patch_corner(Vertex v, uint index : SV_VertexID)
{
    v.uv = (v.uv + float2(index & 1, index >> 1)) * v.position.x;
    float z = 6 + 12 * v.uv.y;
    v.position = float3(z * 16 / 9 * (v.uv.x - 0.5), z - 9, z);
    return v;
}

float factor(float3 a, float3 b) { return 1100 * distance(a, b) / length(a + b); }

Factors factors(InputPatch<Vertex, 4> p)
{
    Factors f;
    f.edge[0] = factor(p[0].position, p[2].position);
    f.edge[1] = factor(p[0].position, p[1].position);
    f.edge[2] = factor(p[1].position, p[3].position);
    f.edge[3] = factor(p[2].position, p[3].position);
    f.inside[0] = (f.edge[1] + f.edge[3]) / 2;
    f.inside[1] = (f.edge[0] + f.edge[2]) / 2;
    return f;
}

[domain("quad")] [partitioning("fractional_odd")] [outputtopology("triangle_ccw")]
[outputcontrolpoints(4)] [patchconstantfunc("factors")]
Vertex hull(InputPatch<Vertex, 4> p, uint i : SV_OutputControlPointID) { return p[i]; }

[domain("quad")]
Surface terrain(Factors f, float2 at : SV_DomainLocation, const OutputPatch<Vertex, 4> p)
{
    Vertex v;
    v.position = lerp(lerp(p[0].position, p[1].position, at.x), lerp(p[2].position, p[3].position, at.x), at.y);
    v.uv = lerp(lerp(p[0].uv, p[1].uv, at.x), lerp(p[2].uv, p[3].uv, at.x), at.y);
    float2 slope = 0;
    [unroll] for (float waves = 1.5; waves < 20; waves *= 3) {
        float2 s = sin(waves * v.position.xz), c = cos(waves * v.position.xz);
        v.position.y += 0.4 / waves * s.x * s.y;
        slope += 0.4 * c * s.yx;
    }
    v.normal = p[0].normal - float3(slope.x, 0, slope.y);
    return mesh_vertex(v);
}

// ---- Meshlets of 64 vertices and 98 triangles, of which those that face away are culled ----

struct Meshlet { float3 centre; float3 axis; float cutoff; uint vertices[64]; uint triangles[98]; };
struct Visible { uint meshlets[32]; };
StructuredBuffer<Vertex> vertices : register(t2);
StructuredBuffer<Meshlet> meshlets : register(t3);
groupshared Visible visible;
groupshared uint visible_mask;

[numthreads(32, 1, 1)]
void cull(uint id : SV_DispatchThreadID, uint local : SV_GroupIndex)
{
    if (local == 0)
        visible_mask = 0;
    GroupMemoryBarrierWithGroupSync();
    bool seen = dot(normalize(meshlets[id].centre), meshlets[id].axis) < meshlets[id].cutoff;
    if (seen)
        InterlockedOr(visible_mask, 1u << local);
    GroupMemoryBarrierWithGroupSync();
    if (seen)
        visible.meshlets[countbits(visible_mask & ((1u << local) - 1))] = id;
    DispatchMesh(countbits(visible_mask), 1, 1, visible);
}

[numthreads(128, 1, 1)] [outputtopology("triangle")]
void meshlet(uint group : SV_GroupID, uint local : SV_GroupIndex, in payload Visible chosen,
             out vertices Surface surfaces[64], out indices uint3 triangles[98])
{
    uint id = chosen.meshlets[group];
    SetMeshOutputCounts(64, 98);
    if (local < 64)
        surfaces[local] = mesh_vertex(vertices[meshlets[id].vertices[local]]);
    if (local < 98)
        triangles[local] = meshlets[id].triangles[local] >> uint3(0, 8, 16) & 255;
}
