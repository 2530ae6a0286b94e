// dxc -T cs_6_0 -E main -Fo thin_matrices.dxil thin_matrices.hlsl
cbuffer Params : register(b0) { column_major float2x1 columns[3]; };
RWStructuredBuffer<float2> Out : register(u0);

[numthreads(3, 1, 1)]
void main(uint t : SV_GroupIndex) { Out[t] = float2(columns[t]._11, columns[t]._21); }
