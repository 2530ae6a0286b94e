// dxc -T cs_6_10 -Fo newer_model.dxil newer_model.hlsl
[numthreads(1, 1, 1)]
void main()
{
}
