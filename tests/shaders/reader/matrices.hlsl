// dxc -T lib_6_6 -Od -Fo matrices.dxil matrices.hlsl
// Unoptimised, the matrices stay vectors of 9 elements, as in no other DXIL before shader model 6.9.
export void square(inout float3x3 m)
{
    m = mul(m, m);
}
