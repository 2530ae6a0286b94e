// dxc -T ps_6_0 -Zi -Qembed_debug -Fo pixel_min_precision.dxil pixel_min_precision.hlsl
// dxc -T ps_6_0 -D FIXED -Fo pixel_min_precision.fixed.dxil pixel_min_precision.hlsl
// The square of 250 fits in a half, and that of 350 does not.
float4 main(float4 position : SV_Position) : SV_Target {
#if FIXED
    float x = position.x * 100;
#else
    min16float x = min16float(position.x * 100);
#endif
    float square = x * x; // <- non-finite
    return square; // <- min-precision
}
