// dxc -T lib_6_9 -disable-payload-qualifiers -Fo split.dxil split.hlsl
// everything.hlsl, with each TraceRay in two steps.
#define TraceRay(scene, flags, mask, offset, stride, miss, ray, p) \
  dx::HitObject::Invoke(dx::HitObject::TraceRay(scene, flags, mask, offset, stride, miss, ray, p), p)
#include "everything.hlsl"
