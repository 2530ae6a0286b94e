// dxc -T cs_6_0 -E main -O3 -Fo shader.dxil shader.hlsl
// Temporal anti-aliasing: follow the nearest neighbour's motion into the history, read that with a Catmull-Rom filter,
// clip it to the colours around the pixel, and blend.
cbuffer Params : register(b0) {
    uint2 Size;
    float2 InverseSize;
    float Deviations; // how far the history may be from the neighbours' mean
    float Feedback;
};

Texture2D<float4> Color : register(t0);
Texture2D<float> Depth : register(t1);
Texture2D<float2> Motion : register(t2); // in pixels
Texture2D<float4> History : register(t3);
SamplerState Bilinear : register(s0);
RWTexture2D<float4> Target : register(u0);

static const float3x3 TO_YCOCG = {0.25, 0.5, 0.25, 0.5, 0, -0.5, -0.25, 0.5, -0.25};
static const float3x3 TO_RGB = {1, 1, -1, 1, 0, 1, 1, -1, -1};

float3 Tap(float x, float y) {
    return History.SampleLevel(Bilinear, float2(x, y) * InverseSize, 0).rgb;
}

// One bilinear tap serves the two middle texels of each axis, and the corners are left out.
float3 CatmullRom(float2 pixel) {
    float2 center = floor(pixel - 0.5) + 0.5, f = pixel - center;
    float2 before = f * (f * (1 - 0.5 * f) - 0.5), after = f * f * (0.5 * f - 0.5);
    float2 middle = 1 - before - after;
    float2 at = center + f * (0.5 + f * (2 - 1.5 * f)) / middle;
    float4 sum = float4(Tap(at.x, at.y), 1) * (middle.x * middle.y);
    sum += float4(Tap(center.x - 1, at.y), 1) * (before.x * middle.y);
    sum += float4(Tap(center.x + 2, at.y), 1) * (after.x * middle.y);
    sum += float4(Tap(at.x, center.y - 1), 1) * (middle.x * before.y);
    sum += float4(Tap(at.x, center.y + 2), 1) * (middle.x * after.y);
    return sum.rgb / sum.a;
}

[numthreads(8, 8, 1)]
void main(uint2 id : SV_DispatchThreadID) {
    if (any(id >= Size))
        return;

    float3 mean = 0, squares = 0;
    float nearest = 1e30;
    int2 nearestAt = id;
    [unroll] for (int y = -1; y <= 1; y++) {
        [unroll] for (int x = -1; x <= 1; x++) {
            int2 at = clamp(int2(id) + int2(x, y), 0, int2(Size) - 1);
            float3 neighbour = mul(TO_YCOCG, Color[at].rgb);
            mean += neighbour / 9;
            squares += neighbour * neighbour / 9;
            float z = Depth[at];
            if (z < nearest) {
                nearest = z;
                nearestAt = at;
            }
        }
    }
    float3 extent = Deviations * sqrt(abs(squares - mean * mean) + 1e-4);

    float2 previous = float2(id) + 0.5 - Motion[nearestAt];
    float3 color = mul(TO_YCOCG, Color[id].rgb);
    if (all(previous > 0) && all(previous < float2(Size))) {
        float3 away = mul(TO_YCOCG, CatmullRom(previous)) - mean, reach = abs(away) / extent;
        float3 history = mean + away / max(1, max(reach.x, max(reach.y, reach.z)));
        float2 weights = float2(1 - Feedback, Feedback) / (1 + float2(color.x, history.x)); // bright pixels count less
        color = (color * weights.x + history * weights.y) / (weights.x + weights.y);
    }
    Target[id] = float4(mul(TO_RGB, color), 1);
}
