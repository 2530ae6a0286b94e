// dxc -T cs_6_2 -enable-16bit-types -E main -O3 -Fo shader.dxil shader.hlsl
// One round of an a-trous denoiser in half precision: 5 x 5 taps, which count less across edges of depth, normal and
// brightness.
cbuffer Params : register(b0) {
    int2 Size;
    int Spacing; // of the taps
    float DepthFalloff;
    float LumaFalloff;
};

Texture2D<half4> Radiance : register(t0);
Texture2D<uint2> Surface : register(t1); // halves: the normal, and view-space z
RWTexture2D<half4> Target : register(u0);

static const half WEIGHTS[5] = {0.0625, 0.25, 0.375, 0.25, 0.0625};

half4 LoadSurface(int2 at) {
    uint2 words = Surface[at];
    return asfloat16(uint16_t4(words.x, words.x >> 16, words.y, words.y >> 16));
}

half Luma(half3 color) {
    return dot(color, half3(0.25, 0.5, 0.25));
}

[numthreads(8, 8, 1)]
void main(uint2 id : SV_DispatchThreadID) {
    if (any(int2(id) >= Size))
        return;

    half4 center = LoadSurface(id), sum = 0;
    half luma = Luma(Radiance[id].rgb), depthFalloff = half(DepthFalloff) / center.w;
    for (int y = -2; y <= 2; y++) {
        [unroll] for (int x = -2; x <= 2; x++) {
            int2 at = clamp(int2(id) + int2(x, y) * Spacing, 0, Size - 1);
            half3 color = Radiance[at].rgb;
            half4 surface = LoadSurface(at);
            half facing = saturate(dot(surface.xyz, center.xyz));
            facing *= facing;
            half weight = WEIGHTS[x + 2] * WEIGHTS[y + 2] * facing * facing;
            weight *= saturate(1.0h - abs(surface.w - center.w) * depthFalloff);
            weight *= saturate(1.0h - abs(Luma(color) - luma) * half(LumaFalloff));
            sum += half4(color, 1) * weight;
        }
    }
    Target[id] = half4(sum.rgb / sum.a, 1);
}
