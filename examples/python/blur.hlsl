// dxc -T cs_6_6 -Zi -Qembed_debug -Fo blur.dxil blur.hlsl
// A box blur, in which the edge repeats.
Texture2D<float4> Source : register(t0);
RWTexture2D<float4> Target : register(u0);
cbuffer Params : register(b0) { int Radius; };

[numthreads(8, 8, 1)]
void main(int2 id : SV_DispatchThreadID) {
    int2 size;
    Source.GetDimensions(size.x, size.y);
    float4 sum = 0;
    for (int y = -Radius; y <= Radius; y++)
        for (int x = -Radius; x <= Radius; x++)
            sum += Source[clamp(id + int2(x, y), 0, size - 1)];
    Target[id] = sum / ((2 * Radius + 1) * (2 * Radius + 1));
}
