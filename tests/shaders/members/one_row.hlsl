// dxc -T cs_6_0 -E main -Fo one_row.dxil one_row.hlsl
cbuffer Params : register(b0) { column_major float1x3 weights; };
RWStructuredBuffer<float> Out : register(u0);

[numthreads(1, 1, 1)]
void main() {
  Out[0] = weights._11;
  Out[1] = weights._12;
  Out[2] = weights._13;
}
