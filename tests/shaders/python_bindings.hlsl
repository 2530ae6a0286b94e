// dxc -T cs_6_6 -enable-16bit-types -Fo python_bindings.dxil python_bindings.hlsl
// The ways of binding that pipeline_passes.hlsl lacks.
struct Settings { half2 small; double wide; int64_t big; };
ConstantBuffer<Settings> Config : register(b1, space2);
StructuredBuffer<float> Parts[3] : register(t4);
RWStructuredBuffer<float> Out : register(u0);

[numthreads(1, 1, 1)]
void main()
{
    Texture2D<float> image = ResourceDescriptorHeap[2];
    SamplerState state = SamplerDescriptorHeap[1];
    RWByteAddressBuffer written = ResourceDescriptorHeap[5];
    written.Store(0, 7);
    for (uint i = 0; i < 3; i++)
        Out[i] = Parts[i][0];
    Out[3] = image.SampleLevel(state, 0.5, 0);
    Out[4] = Config.small.y;
    Out[5] = (float)Config.wide;
    Out[6] = (int)(Config.big >> 40);
}
