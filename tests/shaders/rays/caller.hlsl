// dxc -T lib_6_5 -enable-16bit-types -Fo caller.dxil caller.hlsl
// Each ray writes its index, and what callable shader 0 of another library makes of it; see callee.hlsl.
struct Argument { uint words[40]; uint16_t steps; };
RWStructuredBuffer<uint> results : register(u0);
cbuffer Record : register(b0, space1) { uint16_t unused, steps; double scale; };
[shader("raygeneration")] void generate() {
  uint3 at = DispatchRaysIndex(), size = DispatchRaysDimensions();
  uint i = (at.z * size.y + at.y) * size.x + at.x;
  Argument argument = (Argument)0;
  argument.words[i % 40] = i;
  argument.steps = steps;
  CallShader(0, argument);
  results[i] += argument.words[i % 40] + uint(scale * argument.steps);
}
export uint increment(uint x) { return x + DispatchRaysDimensions().z; }
