// dxc -T lib_6_5 -Fo shader.dxil shader.hlsl
// Ray i bounces between two mirrors to the depth in depths[i], and a callable shader computes the factorial of i.
// Each invocation has its own statics, locals and system values, which outlive the calls that it makes.
RaytracingAccelerationStructure scenes[2] : register(t0); // each holds one mirror
StructuredBuffer<uint> depths : register(t2);
RWStructuredBuffer<uint2> results : register(u0);
struct Path { uint left, sum; };
struct Number { uint n, product; };
static uint visits[2] = { 0, 1000 };
[shader("raygeneration")] void generate() {
  uint i = DispatchRaysIndex().x;
  RayDesc ray = { float3(0.25, 0.25, 0.5), 0.125, float3(0, 0, 1), 4 };
  Path p = { depths[i], 0 };
  TraceRay(scenes[1], 0, 0xff, 0, 0, 0, ray, p);
  Number number = { i, 0 };
  CallShader(0, number);
  results[i] = uint2(p.sum, number.product);
}
[shader("closesthit")] void mirror(inout Path p, BuiltInTriangleIntersectionAttributes a) {
  uint left = p.left--;
  visits[left & 1] += left;
  if (p.left) {
    RayDesc ray = { WorldRayOrigin() + RayTCurrent() * WorldRayDirection(), 0.125, -WorldRayDirection(), 4 };
    TraceRay(scenes[NonUniformResourceIndex(1 - InstanceID())], 0, 0xff, 0, 0, 0, ray, p);
  }
  p.sum += visits[0] + visits[1] + 100000 * InstanceID();
}
[shader("miss")] void lost(inout Path p) { p.sum = 0x80000000; }
[shader("callable")] void factorial(inout Number number) {
  Number less = { number.n - 1, 1 };
  if (number.n) CallShader(0, less);
  number.product = max(number.n, 1) * less.product;
}
