// dxc -T cs_6_0 -E main -Fo aliases.dxil aliases.hlsl
// Each reader may be a view of what a writer writes.
StructuredBuffer<uint> Input : register(t0);
RWStructuredBuffer<uint> Reader : register(u0);
RWStructuredBuffer<uint> Writer : register(u1);
RWTexture1D<uint> ImageReader : register(u2);
RWTexture1D<uint> ImageWriter : register(u3);

[numthreads(4, 1, 1)]
void main(uint i : SV_GroupIndex) {
  Writer[i] = Reader[i] + Input[i];
  ImageWriter[i] = ImageReader[i] + 1;
}
