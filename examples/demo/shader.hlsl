// dxc -T cs_6_0 -Fo shader.dxil shader.hlsl
// Ray traces a cut gem and two balls at sunset. Each sample has a wavelength of its own, which the gem bends apart.

cbuffer Scene : register(b0)
{
    float3 eye;
    uint samples;
    float3 sun;
    float dispersion;
};
RWTexture2D<unorm float4> Picture : register(u0);

static const float FAR = 1e9;
static const float3 GEM = float3(0, 1.02, 0);
static const float4 BALLS[2] = {float4(-2.15, 0.62, 0.5, 0.62), float4(1.85, 0.42, -0.7, 0.42)};
static const float3 METALS[2] = {float3(1.0, 0.68, 0.26), float3(0.45, 0.8, 0.95)};

// The gem is the meet of 16 slabs: the faces of an icosahedron, and of a dodecahedron that cuts its corners.
static const float3 SLABS[16] = {
    float3(0.57735, 0.57735, 0.57735),  float3(-0.57735, 0.57735, 0.57735), float3(0.57735, -0.57735, 0.57735),
    float3(0.57735, 0.57735, -0.57735), float3(0, 0.93417, 0.35682),        float3(0, 0.93417, -0.35682),
    float3(0.35682, 0, 0.93417),        float3(-0.35682, 0, 0.93417),       float3(0.93417, 0.35682, 0),
    float3(0.93417, -0.35682, 0),       float3(0, 0.49, 0.7928),            float3(0, -0.49, 0.7928),
    float3(0.7928, 0, 0.49),            float3(0.7928, 0, -0.49),           float3(0.49, 0.7928, 0),
    float3(-0.49, 0.7928, 0)};

// The distance to the gem's surface, from outside or from inside, and the normal that faces the ray.
float hitGem(float3 origin, float3 direction, bool inside, out float3 normal)
{
    float enter = -FAR, leave = FAR;
    normal = 0;
    [unroll] for (int i = 0; i < 16; i++) {
        float rate = rcp(dot(SLABS[i], direction));
        float middle = dot(SLABS[i], GEM - origin) * rate, reach = 0.92 * abs(rate);
        if (inside ? middle + reach < leave : middle - reach > enter)
            normal = normalize(SLABS[i]) * (rate > 0 ? -1 : 1);
        enter = max(enter, middle - reach);
        leave = min(leave, middle + reach);
    }
    return inside ? leave : enter < leave && enter > 1e-3 ? enter : FAR;
}

float hitBall(float3 origin, float3 direction, float4 ball)
{
    float3 offset = ball.xyz - origin;
    float along = dot(offset, direction), depth = along * along - dot(offset, offset) + ball.w * ball.w;
    return depth > 0 && along > 0 ? along - sqrt(depth) : FAR;
}

float3 sky(float3 direction)
{
    float height = saturate(direction.y), glare = saturate(dot(direction, normalize(sun)));
    float3 colour = lerp(float3(1.0, 0.42, 0.2), float3(0.3, 0.16, 0.42), smoothstep(0, 0.14, height));
    colour = lerp(colour, float3(0.03, 0.08, 0.26), smoothstep(0.05, 0.4, height));
    colour += float3(1.0, 0.55, 0.2) * (0.7 * pow(glare, 60) + 14 * smoothstep(0.9990, 0.9994, glare));
    float lamps = smoothstep(0.55, 0.7, sin(atan2(direction.x, direction.z) * 5)) * smoothstep(0.1, 0.07, abs(height - 0.62));
    return colour + 4 * lamps;
}

// How much of the sky a ball hides from a point of the floor.
float shade(float3 position, float4 ball)
{
    float3 offset = ball.xyz - position;
    return 1 - saturate(offset.y * ball.w * ball.w * pow(dot(offset, offset), -1.5));
}

float3 tiles(float3 position)
{
    bool light = frac((floor(position.x + 0.5) + floor(position.z + 0.5)) / 2) > 0.25;
    float open = shade(position, BALLS[0]) * shade(position, BALLS[1]) * shade(position, float4(GEM, 0.8));
    return (light ? float3(0.42, 0.36, 0.42) : float3(0.015, 0.02, 0.04)) * open * open;
}

float fresnel(float cosine, float least)
{
    return lerp(least, 1, pow(saturate(1 - cosine), 5));
}

float3 trace(float3 origin, float3 direction, float index)
{
    float3 light = 0, weight = 1;
    bool inside = false;
    for (int bounce = 0; bounce < 10; bounce++) {
        float3 normal;
        float gem = hitGem(origin, direction, inside, normal);
        float first = hitBall(origin, direction, BALLS[0]), second = hitBall(origin, direction, BALLS[1]);
        float ground = direction.y < 0 ? -origin.y / direction.y : FAR;
        float nearest = min(min(gem, ground), min(first, second));
        if (nearest == FAR || max(weight.r, weight.b) < 0.02)
            break;
        origin += direction * nearest;
        if (nearest == gem) {
            float3 bent = refract(direction, normal, inside ? index : 1 / index);
            if (any(bent)) {
                float mirrored = inside ? 0 : fresnel(-dot(direction, normal), 0.08);
                light += weight * mirrored * sky(reflect(direction, normal));
                weight *= 1 - mirrored;
                direction = bent;
                inside = !inside;
                continue;
            }
        } else if (nearest == ground) {
            float mirrored = fresnel(-direction.y, 0.12), haze = 1 - exp(-0.0015 * nearest * nearest);
            mirrored = lerp(mirrored, 1, haze);
            light += weight * (1 - mirrored) * tiles(origin);
            weight *= mirrored;
            normal = float3(0, 1, 0);
        } else {
            normal = normalize(origin - (nearest == first ? BALLS[0].xyz : BALLS[1].xyz));
            weight *= nearest == first ? METALS[0] : METALS[1];
        }
        direction = reflect(direction, normal);
    }
    return light + weight * sky(direction);
}

[numthreads(8, 8, 1)]
void main(uint2 pixel : SV_DispatchThreadID)
{
    float2 size;
    Picture.GetDimensions(size.x, size.y);
    float3 forward = normalize(GEM - float3(0, 0.3, 0) - eye);
    float3 right = normalize(cross(float3(0, 1, 0), forward)), up = cross(forward, right);
    float3 sum = 0, total = 0;
    for (uint i = 0; i < samples; i++) {
        float2 film = (pixel + frac(i * float2(0.7548777, 0.5698403)) - size / 2) / size.y;
        float wavelength = (i + 0.5) / samples; // from red to blue
        float3 tint = saturate(1 - abs(wavelength - float3(0.15, 0.5, 0.85)) * 3);
        float3 light = trace(eye, normalize(1.75 * forward + film.x * right - film.y * up), 1.5 + dispersion * wavelength);
        sum += tint * (1 - exp(-1.6 * light));
        total += tint;
    }
    Picture[pixel] = float4(pow(sum / total, 1 / 2.2), 1);
}
