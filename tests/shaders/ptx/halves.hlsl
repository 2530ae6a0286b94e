// dxc -T cs_6_2 -E main -enable-16bit-types -Fo halves.dxil halves.hlsl
// Ops on halves, and ops on floats that a compiler could narrow to halves.
RWStructuredBuffer<half> Halves : register(u0);
RWStructuredBuffer<float> Floats : register(u1);

[numthreads(1, 1, 1)]
void main() {
  half a = Halves[0], b = Halves[1];
  float x = Floats[0];
  uint packed = asuint(Floats[1]);
  half results[] = {a + b, a - b, a * b, a / b, mad(a, b, a), -a, abs(a), min(a, b), max(a, b), saturate(a), floor(a),
                    ceil(a), round(a), trunc(a), frac(a), sqrt(a), rsqrt(a), exp2(a), a < b, a == b, isnan(a),
                    (half)(int16_t)a, (half)abs(x), (half)-x, (half)((float)a * (float)b),
                    f16tof32(packed) < f16tof32(packed >> 16)};
  [unroll] for (uint i = 0; i < 26; i++)
    Halves[2 + i] = results[i];
  Floats[2] = x * x;
}
