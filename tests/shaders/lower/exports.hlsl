// dxc -T lib_6_x -Fo exports.dxil exports.hlsl
// Functions for imports.hlsl, with every kind of parameter, and a static that is initialised at run time.

RWByteAddressBuffer Settings : register(u1);
static uint calls = Settings.Load(0);

struct Target { uint slot; RWByteAddressBuffer buffer; };
struct Pair { uint2 low; uint high[2]; };

export uint count() { return ++calls; }
export void put(RWByteAddressBuffer buffer, uint slot, uint value) { buffer.Store(4 * slot, value); }
export void putThrough(Target target, uint value) { target.buffer.Store(4 * target.slot, value); }
export uint3 rotate(uint3 v, bool left) { return left ? v.yzx : v.zxy; }
export uint2x2 square(uint2x2 m) { return mul(m, m); }

export void swap(inout Pair pair, uint i) {
  uint kept = pair.high[i];
  pair.high[i] = pair.low.y;
  pair.low.y = kept;
}

export int find(uint items[4], uint wanted) {
  [loop] for (int i = 0; i < 4; i++)
    if (items[i] == wanted) return i;
  return -1;
}
