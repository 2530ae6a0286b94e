// dxc -T lib_6_5 -Fo shader.dxil shader.hlsl
// A path tracer with all six kinds of ray tracing shader. A hit group's record holds its object's material, mesh and
// texture; the material names the callable shader that scatters light there.
GlobalRootSignature globalRoot = { "CBV(b0), SRV(t0), DescriptorTable(UAV(u0)), StaticSampler(s0, filter=FILTER_MIN_MAG_MIP_LINEAR)" };
LocalRootSignature objectRoot = { "RootConstants(num32BitConstants=6, b0, space=1), SRV(t0, space=1), DescriptorTable(SRV(t1, space=1))" };
TriangleHitGroup meshes = { "cutOut", "shadeMesh" };
ProceduralPrimitiveHitGroup spheres = { "", "shadeSphere", "meetSphere" };
SubobjectToExportsAssociation objects = { "objectRoot", "meshes;spheres" };
RaytracingShaderConfig shaderConfig = { 64, 12 };
RaytracingPipelineConfig pipelineConfig = { 2 };

struct Corner { float3 position, normal; float2 uv; };
struct SphereHit { float3 normal; };

cbuffer Settings : register(b0) { float3 eye; uint samples; float3 target; uint bounces; float3 sun; };
RaytracingAccelerationStructure scene : register(t0);
RWTexture2D<float4> picture : register(u0);
SamplerState wrapping : register(s0);

cbuffer Material : register(b0, space1) { float3 tint; uint scattering; float repeats, roughness; };
StructuredBuffer<Corner> corners : register(t0, space1);
Texture2D<float4> colours : register(t1, space1);

static const uint MATTE = 0, SKY = 0, SHADOW = 1;
static const float NEAR = 0.001, FAR = 1000, PI = 3.14159265;

// One bounce. A shadow ray uses it too, so that it can share the any-hit shader; it ends with t < 0 if it is free.
struct Path { float3 direction; float t; float3 weight; uint seed; float3 light; };
struct Scatter { float3 direction; float roughness; float3 normal; uint seed; };

float random(inout uint seed) {
  seed = seed * 747796405 + 2891336453;
  uint mixed = (seed ^ seed >> 16) * 0x7feb352d;
  return ((mixed ^ mixed >> 15) * 0x846ca68b >> 8) / 16777216.0;
}

float3 onSphere(inout uint seed) {
  float z = 2 * random(seed) - 1, angle = 2 * PI * random(seed);
  return float3(sqrt(1 - z * z) * float2(cos(angle), sin(angle)), z);
}

[shader("raygeneration")] void camera() {
  uint2 pixel = DispatchRaysIndex().xy, size = DispatchRaysDimensions().xy;
  float3 ahead = normalize(target - eye), right = normalize(cross(float3(0, 1, 0), ahead)), down = cross(right, ahead);
  float3 sum = 0;
  for (uint i = 0; i < samples; i++) {
    Path path = { 0.0.xxx, 0, 1.0.xxx, ((pixel.y * size.x + pixel.x) * samples + i) * 0x9e3779b9, 0.0.xxx };
    float2 at = pixel - 0.5 * size;
    at.x += random(path.seed);
    at.y += random(path.seed);
    RayDesc ray = { eye, NEAR, normalize(ahead * 1.25 * size.x + right * at.x + down * at.y), FAR };
    for (uint bounce = 0; bounce < bounces && path.t >= 0; bounce++) {
      TraceRay(scene, RAY_FLAG_NONE, 0xff, 0, 0, SKY, ray, path);
      ray.Origin += path.t * ray.Direction;
      ray.Direction = path.direction;
    }
    sum += path.light;
  }
  picture[pixel] = float4(pow(1 - exp(-1.3 * sum / samples), 1 / 2.2), 1);
}

[shader("miss")] void sky(inout Path path) {
  path.light += path.weight * lerp(float3(0.8, 0.75, 0.7), float3(0.15, 0.3, 0.7), sqrt(saturate(WorldRayDirection().y)));
  path.t = -1;
}

[shader("miss")] void sunlit(inout Path path) { path.t = -1; }

void shade(inout Path path, float3 objectNormal, float3 colour) {
  Scatter scatter = { WorldRayDirection(), roughness, normalize(mul(objectNormal, (float3x3)WorldToObject3x4())), path.seed };
  path.t = RayTCurrent();
  path.weight *= colour;
  if (scattering == MATTE) {
    if (dot(scatter.normal, scatter.direction) > 0) scatter.normal = -scatter.normal;
    RayDesc ray = { WorldRayOrigin() + path.t * scatter.direction, NEAR, normalize(sun + 0.04 * onSphere(scatter.seed)), FAR };
    Path shadow = path;
    float facing = dot(scatter.normal, ray.Direction);
    if (facing > 0) TraceRay(scene, RAY_FLAG_ACCEPT_FIRST_HIT_AND_END_SEARCH | RAY_FLAG_SKIP_CLOSEST_HIT_SHADER, 0xff, 0, 0, SHADOW, ray, shadow);
    if (shadow.t < 0) path.light += path.weight * facing * float3(2.3, 1.95, 1.5);
  }
  CallShader(scattering, scatter);
  path.direction = normalize(scatter.direction);
  path.seed = scatter.seed;
}

Corner cornerAt(float2 weights) {
  Corner a = corners[3 * PrimitiveIndex()], b = corners[3 * PrimitiveIndex() + 1], c = corners[3 * PrimitiveIndex() + 2];
  a.normal += weights.x * (b.normal - a.normal) + weights.y * (c.normal - a.normal);
  a.uv += weights.x * (b.uv - a.uv) + weights.y * (c.uv - a.uv);
  return a;
}

[shader("anyhit")] void cutOut(inout Path path, BuiltInTriangleIntersectionAttributes hit) {
  if (colours.SampleLevel(wrapping, repeats * cornerAt(hit.barycentrics).uv, 0).a < 0.5) IgnoreHit();
}

[shader("closesthit")] void shadeMesh(inout Path path, BuiltInTriangleIntersectionAttributes hit) {
  Corner corner = cornerAt(hit.barycentrics);
  shade(path, corner.normal, tint * colours.SampleLevel(wrapping, repeats * corner.uv, 0).rgb);
}

[shader("intersection")] void meetSphere() {
  float3 o = ObjectRayOrigin(), d = ObjectRayDirection();
  float a = dot(d, d), b = dot(o, d), h = b * b - a * (dot(o, o) - 1);
  if (h < 0) return;
  float t = (-b - sqrt(h)) / a;
  if (t < RayTMin()) t = (-b + sqrt(h)) / a;
  SphereHit hit = { o + t * d };
  ReportHit(t, 0, hit);
}

[shader("closesthit")] void shadeSphere(inout Path path, SphereHit hit) { shade(path, hit.normal, tint); }

[shader("callable")] void matte(inout Scatter s) { s.direction = s.normal + 0.999 * onSphere(s.seed); }

[shader("callable")] void metal(inout Scatter s) { s.direction = reflect(s.direction, s.normal) + s.roughness * onSphere(s.seed); }

[shader("callable")] void glass(inout Scatter s) {
  float facing = dot(s.direction, s.normal);
  float3 normal = facing < 0 ? s.normal : -s.normal, through = refract(s.direction, normal, facing < 0 ? 1 / 1.5 : 1.5);
  bool passes = random(s.seed) > lerp(0.04, 1, pow(saturate(1 - abs(facing)), 5));
  s.direction = passes && any(through) ? through : reflect(s.direction, normal);
}
