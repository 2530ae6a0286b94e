// dxc -T ps_6_0 -E company -Fo tiles.company.dxil tiles.hlsl
// dxc -T ps_6_0 -E endless -Fo tiles.endless.dxil tiles.hlsl
// dxc -T ps_6_0 -E statics -Fo tiles.statics.dxil tiles.hlsl
// Pixel shaders for plain.vertex.
struct Shaded {
    float4 position : SV_Position;
    nointerpolation float4 color : COLOR;
};

float4 company(Shaded s) : SV_Target
{
    return WaveActiveSum(uint(s.color.x) + uint(s.position.x)) % 1000 + 1;
}

float4 endless(Shaded s) : SV_Target
{
    float x = s.color.x;
    [loop] while (x < s.position.x + 2)
        x = frac(x + 0.25);
    return x;
}

static uint counts[4] = {1, 2, 3, 4};

// Each sample gets 10 + its index, unless it sees what an earlier one did.
float4 statics(Shaded s, uint sample : SV_SampleIndex) : SV_Target
{
    counts[uint(s.color.x)] += sample;
    return counts[0] + counts[1] + counts[2] + counts[3];
}
