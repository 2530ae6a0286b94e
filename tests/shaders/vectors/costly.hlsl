// dxc -T cs_6_9 -Fo costly.dxil costly.hlsl
// Vectors that are short enough to be split into scalars, but have too much done to them.
RWStructuredBuffer<vector<float, 32> > Values;

[numthreads(3, 1, 1)]
void main(uint id : SV_DispatchThreadID) {
    vector<float, 32> x = Values[id];
    [unroll] for (int i = 0; i < 6; i++) {
        vector<float, 8> first = (vector<float, 8>)x;
        x[5] += dot(first, first) / 8;
        x = tanh(sin(x) + exp2(x) / 4) / 2;
    }
    Values[id] = x;
}
