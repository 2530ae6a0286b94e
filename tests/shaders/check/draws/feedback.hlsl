// dxc -T ps_6_0 -Zi -Qembed_debug -Fo feedback.dxil feedback.hlsl
// tests/unit/draw/draw_check.c binds the target as one of the pictures.
Texture2D<float> Pictures[2] : register(t0);

float main(float4 position : SV_Position) : SV_Target {
    return Pictures[NonUniformResourceIndex(uint(position.x) / 4)][uint2(0, 0)] + 1; // <- target-feedback
}
