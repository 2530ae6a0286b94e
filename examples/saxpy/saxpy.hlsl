// dxc -T cs_6_0 -Fo saxpy.dxil saxpy.hlsl
cbuffer Params : register(b0) {
    float A;
    uint Count;
};

StructuredBuffer<float> X : register(t0);
RWStructuredBuffer<float> Y : register(u0);

[numthreads(64, 1, 1)]
void main(uint id : SV_DispatchThreadID) {
    if (id < Count)
        Y[id] += A * X[id];
}
