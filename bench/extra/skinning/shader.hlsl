// dxc -T cs_6_0 -E main -O3 -Fo shader.dxil shader.hlsl
// Skins a crowd: each instance blends up to four of its own bones into every vertex of one mesh.
cbuffer Params : register(b0) {
    uint VertexCount;
    uint BoneCount;
};

struct Vertex {
    float3 position;
    uint normal, tangent; // 10:10:10
    uint bones, weights;  // a byte each, the heaviest first
    uint uv;              // two halves
};

struct Bone {
    row_major float3x4 transform;
};

struct Skinned {
    float3 position, normal, tangent;
    float2 uv;
};

StructuredBuffer<Vertex> Vertices : register(t0);
StructuredBuffer<Bone> Bones : register(t1);
RWStructuredBuffer<Skinned> Target : register(u0);

float3 Unpack(uint bits) {
    return float3((bits.xxx >> uint3(0, 10, 20)) & 1023) / 511.5 - 1;
}

[numthreads(64, 1, 1)]
void main(uint2 id : SV_DispatchThreadID) {
    if (id.x >= VertexCount)
        return;

    Vertex vertex = Vertices[id.x];
    float3x4 blend = 0;
    for (uint shift = 0; shift < 32; shift += 8) {
        uint weight = (vertex.weights >> shift) & 255;
        if (weight == 0)
            break;
        blend += weight / 255.0 * Bones[id.y * BoneCount + ((vertex.bones >> shift) & 255)].transform;
    }

    Skinned result;
    result.position = mul(blend, float4(vertex.position, 1));
    result.normal = normalize(mul((float3x3)blend, Unpack(vertex.normal)));
    float3 tangent = mul((float3x3)blend, Unpack(vertex.tangent));
    result.tangent = normalize(tangent - dot(tangent, result.normal) * result.normal);
    result.uv = f16tof32(uint2(vertex.uv, vertex.uv >> 16));
    Target[id.y * VertexCount + id.x] = result;
}
