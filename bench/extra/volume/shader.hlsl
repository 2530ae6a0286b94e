// dxc -T cs_6_0 -E main -O3 -Fo shader.dxil shader.hlsl
// Marches through a cloud in the unit cube, with a tap towards the sun wherever there is something to light. The slices
// of the volume are the tiles of a flipbook.
cbuffer Params : register(b0) {
    float3 Eye;
    float PixelSlope;
    float3 ToSun; // as far as a shadow tap reaches
    float Extinction;
    uint2 Size;
    uint Steps;
    float Coverage;
};

Texture2D<float> Flipbook : register(t0);
SamplerState Bilinear : register(s0);
RWTexture2D<float4> Target : register(u0);

static const float SIDE = 64, TILES = 8;

float Slice(float2 texel, float slice) {
    float row = floor(slice / TILES);
    return Flipbook.SampleLevel(Bilinear, (float2(slice - row * TILES, row) * SIDE + texel + 0.5) / (SIDE * TILES), 0);
}

float Density(float3 p) {
    float3 texel = saturate(p) * (SIDE - 1);
    float slice = min(floor(texel.z), SIDE - 2);
    return max(lerp(Slice(texel.xy, slice), Slice(texel.xy, slice + 1), texel.z - slice) - Coverage, 0) * Extinction;
}

[numthreads(8, 8, 1)]
void main(uint2 id : SV_DispatchThreadID) {
    if (any(id >= Size))
        return;

    float3 direction = normalize(float3((float2(id) + 0.5 - 0.5 * float2(Size)) * PixelSlope, 1));
    float3 low = -Eye / direction, high = (1 - Eye) / direction;
    float3 enters = min(low, high), leaves = max(low, high);
    float near = max(enters.x, max(enters.y, enters.z)), far = min(leaves.x, min(leaves.y, leaves.z));
    float stride = (far - near) / Steps;
    float jitter = ((((id.x & 3) * 4 + (id.y & 3)) * 7 & 15) + 0.5) / 16;

    float3 light = 0;
    float transmittance = 1;
    for (uint i = 0; i < Steps && stride > 0 && transmittance > 0.004; i++) {
        float3 p = Eye + direction * (near + (i + jitter) * stride);
        float density = Density(p);
        [branch] if (density > 0) {
            float sun = exp(-Density(p + ToSun) * length(ToSun));
            float absorbed = transmittance * (1 - exp(-density * stride));
            light += absorbed * (sun * float3(0.9, 0.8, 0.6) + p.y * float3(0.1, 0.15, 0.3));
            transmittance -= absorbed;
        }
    }
    Target[id] = float4(light, transmittance);
}
