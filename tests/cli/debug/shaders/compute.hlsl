#include "lighting.hlsli"

struct Particle {
    float3 position;
    uint age;
};

cbuffer Settings : register(b0) {
    float4 Tint;
    int Bias;
};
StructuredBuffer<Particle> Particles : register(t0);
RWStructuredBuffer<float> Out : register(u0);
groupshared uint Tile[8];
groupshared Particle Best[2];
static int Visits = 5;

[numthreads(8, 1, 1)]
void main(uint3 id : SV_DispatchThreadID, uint index : SV_GroupIndex)
{
    Particle p = Particles[id.x];
    Light light;
    light.direction = float3(1, 2, 3);
    light.steps = Bias - (int)id.x;
    light.range[0] = float2(0.5, id.x);
    light.range[1] = float2(id.x, 0.25);
    float2x3 turn = float2x3(p.position, 10, 20, 30 + id.x);
    bool odd = id.x & 1;
    Tile[index] = id.x * id.x;
    Best[index & 1] = Particles[index & 1];
    GroupMemoryBarrierWithGroupSync();
    uint calls;
    float lit = shade(light, p.position, calls);
    uint table[4];
    float2 pairs[3];
    uint sum = 0;
    for (uint i = 0; i < 4; i++) {
        table[i] = Tile[(index + i) % 8];
        pairs[i % 3] = float2(i, id.x);
        sum += table[i];
    }
    if (odd) {
        int twice = 2 * light.steps;
        Visits += twice;
    }
    Out[id.x] = lit * Tint.y + sum + table[index % 4] + mul(turn, p.position).y + Visits + calls +
                Best[1].position.y + Best[0].age + pairs[index % 3].y;
}
