// dxc -T cs_6_0 -Zi -Qembed_debug -Od -Fo smooth.dxil smooth.hlsl
// The README's shader. It lacks a barrier, for `refract check` to find.
RWStructuredBuffer<float> Values;
groupshared float Tile[64];

float blend(float left, float right) { return 0.75 * left + 0.25 * right; }

[numthreads(64, 1, 1)] void main(uint i : SV_GroupIndex) {
    Tile[i] = Values[i];
    Values[i] = blend(Tile[i], Tile[(i + 1) % 64]);
}
