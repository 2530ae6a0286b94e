// dxc -T as_6_5 -E amplify -Zi -Qembed_debug -Fo mesh.amplify.dxil mesh.hlsl
// dxc -T ms_6_5 -E mesh -Zi -Qembed_debug -Fo mesh.mesh.dxil mesh.hlsl
// dxc -T ps_6_5 -E pixel -Zi -Qembed_debug -Fo mesh.pixel.dxil mesh.hlsl
// A quad. Fault 0 is sound; a mark gives a finding's kind and the fault that brings it.
cbuffer Choice : register(b0) { uint Fault; };

struct Payload {
    float shades[40];
};
groupshared Payload Shared;

[numthreads(40, 1, 1)]
void amplify(uint id : SV_GroupIndex) {
    if (Fault != 1 || id != 39)
        Shared.shades[id] = id;
    DispatchMesh(Fault == 2 ? 70000 : 1, 1, 1, Shared); // <- mesh-output 2
}

struct Corner {
    float4 position : SV_Position;
    float shade : SHADE;
};

[numthreads(8, 1, 1)] [outputtopology("triangle")]
void mesh(uint id : SV_GroupIndex, in payload Payload given, out vertices Corner corners[6], out indices uint3 faces[3]) {
    SetMeshOutputCounts(Fault == 3 ? 7 : 4, Fault == 4 ? 3 : 2); // <- mesh-output 3 4
    if (id < (Fault == 5 ? 5 : Fault == 6 ? 3 : 4)) {
        float width = Fault == 7 ? WaveActiveCountBits(true) * WaveGetLaneCount() / 64.0 : 2; // <- wave-size 7
        corners[id].position = float4(id % 2 * width - 1, 1 - id / 2 * 2.0, 0, 1); // <- mesh-output 5, unwritten-output 6, wave-size 7
    }
    if (id < (Fault == 8 ? 3 : 4))
        corners[id].shade = given.shades[36 + id];
    if (id < 2)
        faces[id] = uint3(0, 1, Fault == 9 ? 3 : 2) + id; // <- mesh-output 9
}

float4 pixel(Corner c) : SV_Target {
    return c.shade; // <- unwritten-output 1 8
}
