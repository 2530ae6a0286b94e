// dxc -T cs_6_0 -E main -O3 -Fo shader.dxil shader.hlsl
// Tiled deferred lighting: each group finds its tile's depth range, lists the lights that touch it, and shades.
cbuffer Params : register(b0) {
    uint2 Size;
    float PixelSlope; // view-space x or y over z, for one pixel
    uint LightCount;
};

struct Light {
    float3 position; // in view space
    float radius;
    float3 color;
    float specular;
};

Texture2D<float> Depth : register(t0);   // view-space z
Texture2D<uint2> Surface : register(t1); // RGBA8 albedo; a 10:10:10 normal
StructuredBuffer<Light> Lights : register(t2);
RWTexture2D<float4> Target : register(u0);
RWStructuredBuffer<uint> TileCounts : register(u1);

static const uint TILE = 16, MAX_LIGHTS = 1024;

groupshared uint Nearest, Farthest, Count;
groupshared uint List[MAX_LIGHTS];

float2 Slope(float2 pixel) {
    return (pixel - 0.5 * float2(Size)) * PixelSlope;
}

float3 Shade(Light light, float3 position, float3 normal, float3 view, float3 albedo) {
    float3 toLight = light.position - position;
    float distanceSq = dot(toLight, toLight);
    float window = saturate(1 - distanceSq / (light.radius * light.radius));
    if (window == 0)
        return 0;
    float3 direction = toLight * rsqrt(distanceSq + 0.01);
    float highlight = pow(saturate(dot(normal, normalize(direction + view))), 24);
    return light.color * (window * window * saturate(dot(normal, direction))) * (albedo + light.specular * highlight);
}

[numthreads(TILE, TILE, 1)]
void main(uint2 id : SV_DispatchThreadID, uint2 tile : SV_GroupID, uint index : SV_GroupIndex) {
    if (index == 0) {
        Nearest = 0x7F7FFFFF;
        Farthest = 0;
        Count = 0;
    }
    GroupMemoryBarrierWithGroupSync();

    uint2 pixel = min(id, Size - 1);
    float z = Depth[pixel];
    float waveNear = WaveActiveMin(z), waveFar = WaveActiveMax(z);
    if (WaveIsFirstLane()) {
        InterlockedMin(Nearest, asuint(waveNear));
        InterlockedMax(Farthest, asuint(waveFar));
    }
    GroupMemoryBarrierWithGroupSync();

    float2 low = Slope(tile * TILE), high = Slope(tile * TILE + TILE);
    for (uint i = index; i < LightCount; i += TILE * TILE) {
        float3 center = Lights[i].position;
        float2 sides = min((center.xy - low * center.z) * rsqrt(1 + low * low),
                           (high * center.z - center.xy) * rsqrt(1 + high * high));
        float ends = min(center.z - asfloat(Nearest), asfloat(Farthest) - center.z);
        bool touches = min(min(sides.x, sides.y), ends) > -Lights[i].radius;
        uint found = WaveActiveCountBits(touches), before = WavePrefixCountBits(touches), first = 0;
        if (WaveIsFirstLane() && found != 0)
            InterlockedAdd(Count, found, first);
        first = WaveReadLaneFirst(first);
        if (touches)
            List[first + before] = i;
    }
    GroupMemoryBarrierWithGroupSync();

    uint2 surface = Surface[pixel];
    float3 albedo = float3((surface.xxx >> uint3(0, 8, 16)) & 255) / 255;
    float3 normal = normalize(float3((surface.yyy >> uint3(0, 10, 20)) & 1023) - 511.5);
    float3 position = float3(Slope(float2(pixel) + 0.5), 1) * z;
    float3 view = -normalize(position), color = 0.03 * albedo;
    for (uint n = 0; n < Count; n++)
        color += Shade(Lights[List[n]], position, normal, view, albedo);
    if (all(id < Size))
        Target[id] = float4(color, 1);
    if (index == 0)
        TileCounts[tile.y * ((Size.x + TILE - 1) / TILE) + tile.x] = Count;
}
