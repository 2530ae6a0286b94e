// dxc -T lib_6_x -Fo imports.dxil imports.hlsl
// Calls the functions of exports.hlsl.

RWByteAddressBuffer Out : register(u0);

struct Target { uint slot; RWByteAddressBuffer buffer; };
struct Pair { uint2 low; uint high[2]; };

uint count();
void put(RWByteAddressBuffer buffer, uint slot, uint value);
void putThrough(Target target, uint value);
uint3 rotate(uint3 v, bool left);
uint2x2 square(uint2x2 m);
void swap(inout Pair pair, uint i);
int find(uint items[4], uint wanted);

[shader("compute")] [numthreads(2, 1, 1)]
void main(uint t : SV_GroupIndex) {
  count();
  put(Out, 5 * t, count());
  Target target;
  target.slot = 5 * t + 1;
  target.buffer = Out;
  putThrough(target, dot(rotate(uint3(1, 2, 3), t), uint3(100, 10, 1)));
  put(Out, 5 * t + 2, square(uint2x2(1, 2, 3, t))[0][1]);
  Pair pairs[2] = {1, 2, 3, 4, 5, 6, 7, 8};
  swap(pairs[t], t);
  put(Out, 5 * t + 3, 10 * pairs[t].low.y + pairs[t].high[t]);
  uint items[4] = {9, 8, 0, 7};
  put(Out, 5 * t + 4, find(items, t));
}
