// dxc -T cs_6_2 -Fo min_precision.dxil min_precision.hlsl
StructuredBuffer<float> In : register(t0);
RWStructuredBuffer<float> Out : register(u0);

[numthreads(32, 1, 1)] void main(uint id : SV_DispatchThreadID) {
    precise float wide = In[2 * id] * In[2 * id + 1];
    min16float a = min16float(In[2 * id]), b = min16float(In[2 * id + 1]), sum = 0;
    for (uint i = 0; i < id; i++)
        sum += a;
    Out[6 * id] = a;
    Out[6 * id + 1] = a * b;
    Out[6 * id + 2] = sum;
    Out[6 * id + 3] = frac(a);
    Out[6 * id + 4] = wide;
    Out[6 * id + 5] = min16float(wide);
}
