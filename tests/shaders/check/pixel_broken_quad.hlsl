// dxc -T ps_6_0 -Zi -Qembed_debug -Fo pixel_broken_quad.dxil pixel_broken_quad.hlsl
// dxc -T ps_6_0 -D FIXED -Fo pixel_broken_quad.fixed.dxil pixel_broken_quad.hlsl

// A discarded pixel goes on as a helper; one that has returned does not.
float4 main(float4 position : SV_Position, float2 uv : TEXCOORD0) : SV_Target {
    [branch] if (position.x < 3) {
#if FIXED
        discard;
#else
        return 0;
#endif
    }
    float slope = ddx(uv.x * uv.x); // <- broken-quad
    return slope;
} // <- broken-quad
