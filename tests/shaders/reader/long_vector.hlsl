// dxc -T cs_6_9 -Fo long_vector.dxil long_vector.hlsl
RWStructuredBuffer<vector<float, 7> > values;

[numthreads(1, 1, 1)]
void main()
{
    values[0] *= values[1];
}
