// dxc -T lib_6_6 -Fo shaders.dxil shaders.hlsl
// A pavilion on a polished floor, late in the day. pipeline.yaml has the passes.
cbuffer Scene : register(b0) {
    float3 eye;
    float zoom;
    float3 focus;
    float aspect;
    float3 sun;      // towards it
    float mirror;    // -1 draws what the floor reflects
    float3 sunlight;
    float exposure;
    int2 axis;       // of a blur
};

Texture2D<float> ShadowMap : register(t0);
Texture2D<float4> ShadowTint : register(t1); // the light that comes through the glass
Texture2D<float4> Source : register(t2);
Texture2D<float4> Bloom : register(t3);
RWTexture2D<float4> Blurred : register(u0);
SamplerState Smooth : register(s0);
SamplerState Sharp : register(s1);
SamplerComparisonState Nearer : register(s2);

// ---- The camera and the sun ----

// The rows point right, up and forwards.
float3x3 looking(float3 direction)
{
    float3 forwards = normalize(direction);
    float3 right = normalize(cross(forwards, float3(0, 1, 0)));
    return float3x3(right, cross(right, forwards), forwards);
}

float4 seen_by_camera(float3 world)
{
    const float near = 0.5;
    float3 view = mul(looking(focus - eye), world - eye);
    return float4(view.x * zoom / aspect, view.y * zoom, view.z - near, view.z);
}

float3 seen_by_sun(float3 world)
{
    return mul(looking(-sun), world - float3(0, 1.8, -1)) / float3(8, 4.5, 80) + float3(0, 0, 0.5);
}

float3 sky(float3 direction)
{
    float height = abs(direction.y);
    float nearness = saturate(dot(float3(direction.x, height, direction.z), normalize(sun)) * 0.5 + 0.5);
    float3 horizon = lerp(float3(0.55, 0.36, 0.40), float3(1.7, 0.78, 0.33), pow(nearness, 3));
    float3 color = lerp(float3(0.025, 0.11, 0.33), horizon, exp(-6.5 * height));
    return color + sunlight * 0.25 * pow(nearness, 60);
}

// How much of the sun's light arrives, from a spiral of filtered comparisons.
float3 shadow(float3 world, float3 normal)
{
    float3 place = seen_by_sun(world + 0.03 * normal);
    float2 uv = place.xy * float2(0.5, -0.5) + 0.5;
    float3 lit = 0;
    for (int i = 0; i < 8; i++) {
        float2 tap = uv + 0.002 * sqrt((i + 0.5) / 8) * float2(cos(2.4 * i), sin(2.4 * i));
        float4 glass = ShadowTint.SampleLevel(Sharp, tap, 0);
        lit += ShadowMap.SampleCmpLevelZero(Nearer, tap, saturate(place.z)) * (place.z > glass.a ? glass.rgb : 1);
    }
    return lit / 8;
}

float fresnel(float3 normal, float3 view)
{
    return pow(1 - saturate(dot(normal, view)), 5);
}

float highlight(float3 normal, float3 view, float sharpness)
{
    float3 halfway = normalize(normalize(sun) + view);
    return pow(saturate(dot(normal, halfway)), sharpness) * sharpness / 25;
}

// ---- Meshes ----

struct Corner {
    float3 position : POSITION;
    float3 normal : NORMAL;
    float3 place : PLACE; // these three are the instance's
    float2 size : SIZE;   // across, and up
    float4 color : COLOR; // alpha is 1 for a metal
};

struct Surface {
    float4 position : SV_Position;
    float3 world : WORLD;
    float3 normal : NORMAL;
    nointerpolation float4 color : COLOR;
};

Surface placed(Corner c)
{
    Surface s = {(float4)0, c.place + c.position * c.size.xyx, normalize(c.normal / c.size.xyx), c.color};
    return s;
}

[shader("vertex")] Surface to_camera(Corner c)
{
    Surface s = placed(c);
    s.position = seen_by_camera(s.world * float3(1, mirror, 1));
    return s;
}

[shader("vertex")] Surface to_sun(Corner c)
{
    Surface s = placed(c);
    s.position = float4(seen_by_sun(s.world), 1);
    return s;
}

float3 towards_eye(float3 world)
{
    return normalize(eye * float3(1, mirror, 1) - world);
}

[shader("pixel")] float4 solid(Surface s) : SV_Target
{
    float3 normal = normalize(s.normal), view = towards_eye(s.world), bounce = reflect(-view, normal);
    float3 direct = sunlight * shadow(s.world, normal) * saturate(dot(normal, normalize(sun)));
    float3 ambient = lerp(float3(0.30, 0.19, 0.14), float3(0.20, 0.24, 0.38), normal.y * 0.5 + 0.5);
    float3 stone = s.color.rgb * (direct / 3.14 + ambient * (0.6 + 0.4 * saturate(s.world.y)));
    float3 above = 1.6 * sky(bounce) + float3(0.3, 0.16, 0);
    float3 surroundings = lerp(float3(0.42, 0.28, 0.2), above, smoothstep(-0.2, 0, bounce.y));
    float3 gleam = surroundings * (0.45 + 0.55 * abs(bounce.x)) + direct * (0.12 + 0.5 * highlight(normal, view, 70));
    float3 metal = lerp(s.color.rgb, 1, fresnel(normal, view)) * gleam;
    return float4(lerp(stone, metal, s.color.a), 1);
}

// What a wall of glass lets through, which is less where it is met at a slant.
float3 passing(Surface s, float3 direction)
{
    float facing = abs(dot(normalize(s.normal), direction));
    return pow(s.color.rgb, 0.5 / max(facing, 0.2)) * (1 - pow(1 - facing, 5));
}

// Alpha keeps the depth of the nearest glass.
[shader("pixel")] float4 glass_shadow(Surface s) : SV_Target
{
    return float4(passing(s, normalize(sun)), s.position.z);
}

// With dual-source blending, the second colour multiplies what lies behind.
[shader("pixel")] void glass(Surface s, out float4 added : SV_Target0, out float4 through : SV_Target1)
{
    float3 view = towards_eye(s.world);
    float3 normal = normalize(s.normal) * sign(dot(s.normal, view));
    float3 reflected = sky(reflect(-view, normal)) * (0.06 + fresnel(normal, view));
    float3 light = sunlight * shadow(s.world, normalize(s.normal));
    added = float4(reflected + light * (0.06 * highlight(normal, view, 500) + 0.012 * s.color.rgb), 0);
    through = float4(passing(s, view), 1);
}

// ---- The sky and the floor, which cover the screen ----

struct Screen {
    float4 position : SV_Position;
    float3 ray : RAY;
};

[shader("vertex")] Screen to_screen(uint id : SV_VertexID)
{
    float2 corner = float2(id == 2 ? 3 : -1, id == 1 ? 3 : -1);
    Screen s = {float4(corner, 1, 1), mul(float3(corner * float2(aspect, 1) / zoom, 1), looking(focus - eye))};
    return s;
}

[shader("pixel")] float4 backdrop(Screen s) : SV_Target
{
    return float4(sky(normalize(s.ray)), 1);
}

// Alpha is how much of the reflection shows.
[shader("pixel")] float4 tiles(Screen s) : SV_Target
{
    const float3 up = float3(0, 1, 0);
    float3 ray = normalize(s.ray);
    float reach = eye.y / max(-ray.y, 1e-4);
    float3 world = eye + reach * ray;

    // A chequer, averaged over the pixel.
    float2 cell = float2(world.x + world.z, world.x - world.z) * 0.6, width = fwidth(cell) + 1e-4;
    float2 wave = (abs(frac((cell - width / 2) / 2) - 0.5) - abs(frac((cell + width / 2) / 2) - 0.5)) * 2 / width;
    float3 color = lerp(float3(0.20, 0.20, 0.23), float3(0.56, 0.52, 0.47), 0.5 - 0.5 * wave.x * wave.y);

    float3 light = sunlight * shadow(world, up) * normalize(sun).y / 2 + float3(0.07, 0.10, 0.19);
    float reflected = lerp(0.2 + 0.6 * fresnel(up, -ray), 1, 1 - exp(-pow(reach / 55, 2)));
    return float4(color * light * (1 - reflected), reflected);
}

// ---- Bloom and tone mapping ----

// Along `axis`, in texels of the target. It takes only what is brighter than white from the larger picture.
[shader("compute")] [numthreads(8, 8, 1)] void blur(uint2 id : SV_DispatchThreadID)
{
    float2 size, source_size;
    Blurred.GetDimensions(size.x, size.y);
    Source.GetDimensions(source_size.x, source_size.y);
    float threshold = source_size.x > size.x ? 1.5 : 0;
    float4 sum = 0;
    for (int i = -12; i <= 12; i++) {
        float3 color = Source.SampleLevel(Smooth, (id + 0.5 + i * axis) / size, 0).rgb;
        sum += exp(-abs(i) / 3.0) * float4(max(color - threshold, 0), 1);
    }
    Blurred[id] = sum / sum.a;
}

[shader("pixel")] float4 tone_map(float4 position : SV_Position, float2 uv : TEXCOORD) : SV_Target
{
    float3 color = Source[position.xy].rgb + 0.5 * Bloom.SampleLevel(Smooth, uv, 0).rgb;
    float vignette = 1 - 0.7 * dot(uv - 0.5, uv - 0.5);
    return float4(pow(1 - exp(-exposure * vignette * color), 1.45), 1);
}
