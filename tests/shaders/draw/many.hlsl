// dxc -T vs_6_5 -E vertex -Fo many.vertex.dxil
// dxc -T hs_6_5 -E hull -Fo many.hull.dxil
// dxc -T ds_6_5 -E domain -Fo many.domain.dxil
// dxc -T gs_6_5 -E strips -Fo many.strips.dxil
// dxc -T gs_6_5 -E streams -Fo many.streams.dxil
// dxc -T as_6_5 -E amplify -Fo many.amplify.dxil
// dxc -T as_6_5 -E amplify_once -Fo many.amplify_once.dxil
// dxc -T ms_6_5 -E mesh -Fo many.mesh.dxil
// dxc -T ms_6_5 -E lone_mesh -Fo many.lone_mesh.dxil
// dxc -T ms_6_5 -E unruly -Fo many.unruly.dxil
// dxc -T gs_6_5 -E endless -Fo many.endless.dxil
// dxc -T ps_6_5 -E pixel -Fo many.pixel.dxil
// For tests/unit/draw/draw_stages.c, which computes the same hashes. Threads differ in how much they put out.
uint mix(uint x, uint y)
{
    x = (x ^ y) * 0x9e3779b1 + 1;
    return x ^ x >> 15;
}

// It makes the wave size count.
uint same(uint x) { return x + (WaveGetLaneCount() & 1); }

struct Word { uint word : WORD; };

Word vertex(uint id : SV_VertexID, uint instance : SV_InstanceID)
{
    Word w = {mix(id, instance << 20)};
    return w;
}

// ---- Two control points become five, whose arrays are read at varying indices ----

struct Control { uint pair[2] : PAIR; };
struct Constants { uint sum : SUM; float edge[3] : SV_TessFactor; float inside : SV_InsideTessFactor; };

static uint counter = 7;

Constants constants(InputPatch<Word, 2> given, OutputPatch<Control, 5> made, uint id : SV_PrimitiveID)
{
    Constants c;
    counter += id;
    c.sum = made[id % 5].pair[id & 1] + given[id & 1].word + counter;
    for (uint i = 0; i < 3; i++)
        c.edge[i] = (mix(id / 2, i) & 31) / 4.0;
    c.inside = id % 101 == 7 ? 64 : (mix(id / 2, 3) & 31) / 4.0;
    return c;
}

[domain("tri")] [partitioning("fractional_odd")] [outputtopology("triangle_cw")]
[outputcontrolpoints(5)] [patchconstantfunc("constants")]
Control hull(InputPatch<Word, 2> given, uint i : SV_OutputControlPointID, uint id : SV_PrimitiveID)
{
    counter += i;
    Control c = {same(given[i & 1].word + counter), mix(id, i)};
    return c;
}

[domain("tri")]
Word domain(Constants c, float3 at : SV_DomainLocation, const OutputPatch<Control, 5> points, uint id : SV_PrimitiveID)
{
    uint3 fixed = at * 65536;
    Word w = {same(mix(mix(fixed.x + id, c.sum), fixed.z) + points[fixed.y % 5].pair[fixed.x & 1])};
    return w;
}

// ---- Up to 11 vertices, of which 9 count ----

[instance(3)] [maxvertexcount(9)]
void strips(triangle Word given[3], uint id : SV_PrimitiveID, uint instance : SV_GSInstanceID,
            inout TriangleStream<Word> stream)
{
    uint hash = same(mix(given[instance].word, id));
    for (uint i = 0; i < hash % 12; i++) {
        Word w = {mix(hash + i, given[i % 3].word)};
        stream.Append(w);
        if (w.word % 5 == 0)
            stream.RestartStrip();
    }
}

struct Wide { uint4 words[5] : WIDE; };

[maxvertexcount(6)]
void streams(point Word given[1], inout PointStream<Word> narrow, inout PointStream<Wide> wide)
{
    for (uint i = 0; i < same(given[0].word % 8); i++) {
        Word w = {mix(given[0].word, i)};
        Wide many = (Wide)0;
        many.words[w.word % 5] = w.word;
        if (w.word & 256)
            wide.Append(many);
        else
            narrow.Append(w);
    }
}

[maxvertexcount(2)]
void endless(point Word given[1], uint id : SV_PrimitiveID, inout PointStream<Word> stream)
{
    do
        stream.Append(given[0]);
    while (id == 5);
}

// ---- Each primitive covers one pixel of 64 by 64, which its hash picks ----

struct Payload { uint words[70]; };
groupshared Payload shared_payload;
RWStructuredBuffer<uint> runs : register(u0);

[numthreads(10, 7, 1)]
void amplify(uint3 group : SV_GroupID, uint local : SV_GroupIndex)
{
    uint hash = mix(group.x, group.y << 8);
    shared_payload.words[69 - local] = same(mix(hash, 69 - local));
    DispatchMesh(hash % 9, 5, 2, shared_payload);
}

[numthreads(1, 1, 1)]
void amplify_once(uint3 group : SV_GroupID)
{
    InterlockedAdd(runs[0], 1);
    uint hash = mix(group.x, group.y << 8);
    Payload payload;
    for (uint i = 0; i < 70; i++)
        payload.words[i] = mix(hash, i);
    DispatchMesh(hash % 9, 5, 2, payload);
}

struct Corner { float4 position : SV_Position; };
struct Face { uint word : WORD; bool culled : SV_CullPrimitive; };

uint face_count(uint hash) { return hash % 41; }

Face face(uint hash, uint i)
{
    Face f = {mix(hash, i), mix(hash, i) % 7 == 0};
    return f;
}

Corner corner(uint word, uint k)
{
    float2 pixel = float2(word >> 8 & 63, word >> 16 & 63) + 1.25 * float2(k == 1, k == 2);
    Corner c = {float4(pixel.x / 32 - 1, 1 - pixel.y / 32, 0, 1)};
    return c;
}

#define PUT_OUT(hash)                                                              \
    SetMeshOutputCounts(3 * face_count(hash), face_count(hash));                   \
    uint i = 39 - (thread.y - 5 * group.y) * 8 - (thread.x - 8 * group.x);         \
    if (i < face_count(hash)) {                                                    \
        faces[i] = face(hash, i);                                                  \
        triangles[i] = 3 * i + uint3(0, 1, 2);                                     \
        for (uint k = 0; k < 3; k++)                                               \
            corners[3 * i + k] = corner(mix(hash, i), k);                          \
    }

[numthreads(8, 5, 1)] [outputtopology("triangle")]
void mesh(uint3 group : SV_GroupID, uint3 thread : SV_DispatchThreadID, in payload Payload payload,
          out vertices Corner corners[120], out indices uint3 triangles[40], out primitives Face faces[40])
{
    uint hash = same(mix(payload.words[(group.x * 9 + group.y) % 70], group.z));
    PUT_OUT(hash)
}

[numthreads(8, 5, 1)] [outputtopology("triangle")]
void lone_mesh(uint3 group : SV_GroupID, uint3 thread : SV_DispatchThreadID, out vertices Corner corners[120],
               out indices uint3 triangles[40], out primitives Face faces[40])
{
    uint hash = mix(group.x | group.y << 8, group.z << 16);
    PUT_OUT(hash)
}

// Groups 1 and 2 count too much. Of the others' primitives, 0 has a bad index, 1 has none, and 3 is written far away.
[numthreads(4, 1, 1)] [outputtopology("triangle")]
void unruly(uint group : SV_GroupID, uint i : SV_GroupIndex, out vertices Corner corners[15],
            out indices uint3 triangles[4], out primitives Face faces[4])
{
    SetMeshOutputCounts(group == 1 ? 16 : 12, group == 2 ? -1 : 4);
    uint at = i == 3 ? 0x10000000 + group : i;
    Face f = {(4 * group + i) << 8 | 1, false};
    faces[at] = f;
    if (i != 1)
        triangles[at] = 3 * i + uint3(0, 1, i ? 2 : 12);
    for (uint k = 0; k < 3; k++)
        corners[3 * at + k] = corner(f.word, k);
}

// Each pixel keeps a hash of all its primitives, in their order.
RasterizerOrderedStructuredBuffer<uint> history : register(u1);

void pixel(float4 position : SV_Position, uint word : WORD)
{
    uint at = uint(position.y) * 64 + uint(position.x);
    history[at] = mix(history[at], word);
}
