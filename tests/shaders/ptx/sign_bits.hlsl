// dxc -T cs_6_2 -E main -enable-16bit-types -Fo sign_bits.dxil sign_bits.hlsl
// Integers that are kept in floats, with a flag in the top bit.
RWStructuredBuffer<float> Floats : register(u0);
RWStructuredBuffer<half> Halves : register(u1);

[numthreads(1, 1, 1)]
void main() {
  uint word = asuint(Floats[0] < Floats[1] ? Floats[2] : Floats[3]);
  Floats[4] = asfloat(word & 0x7fffffff);
  Floats[5] = asfloat(word | 0x80000000);
  Floats[6] = asfloat(word ^ 0x80000000);
  uint16_t bits = asuint16(Halves[0] < Halves[1] ? Halves[2] : Halves[3]);
  Halves[4] = asfloat16(uint16_t(bits & 0x7fff));
  Halves[5] = asfloat16(uint16_t(bits ^ 0x8000));
}
