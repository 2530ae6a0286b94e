// dxc -T ps_6_6 -Fo quads.dxil quads.hlsl
Texture2D<float> Levels : register(t0); // mip n is all n
SamplerState Nearest : register(s0);
RWStructuredBuffer<uint> Counts : register(u0);

struct Targets {
    float4 place : SV_Target0;
    float4 slopes : SV_Target1;
    uint2 cell : SV_Target2;
};

Targets main(float4 position : SV_Position, float2 uv : TEXCOORD0, bool front : SV_IsFrontFace) {
    uint2 cell = position.xy;
    if ((cell.x + 2 * cell.y) % 5 == 0)
        discard;
    Targets result;
    result.place = float4(position.xy, uv);
    result.slopes.x = ddx_fine(position.x * position.x);
    result.slopes.y = ddy_fine(position.x * position.y);
    result.slopes.z = Levels.Sample(Nearest, position.xy / 2);
    result.slopes.w = QuadReadAcrossX((float)IsHelperLane());
    result.cell = uint2(cell.x + 100 * cell.y, front);
    InterlockedAdd(Counts[0], 1);
    uint pixels = WaveActiveCountBits(true);
    if (WaveIsFirstLane())
        InterlockedAdd(Counts[1], pixels);
    return result;
}
