// dxc -T ps_6_0 -Fo march.dxil march.hlsl
// With no derivatives, and a loop that only a discard ends in some pixels.
float4 main(float2 uv : TEXCOORD0, nointerpolation float3 flat : COLOR) : SV_Target {
    float steps = 0;
    while (uv.x > 0.5 || steps < 8 * uv.y) {
        steps += 1;
        if (steps > 20)
            discard;
    }
    return float4(steps / 8, uv.y, flat.x, 1);
}
