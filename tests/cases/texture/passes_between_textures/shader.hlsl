// dxc -T cs_6_0 -Fo shader.dxil shader.hlsl
// Each pass moves five textures one texel to the left, into five others, and the next pass moves them back. A texel is
// loaded, sampled at its centre or gathered, by its column. A load past the edge gives zeros; the others wrap.
// Some threads store out of bounds.

Texture1D<float> Line : register(t0);
Texture1DArray<float> Lines : register(t1);
Texture2D<float4> Plane : register(t2);
Texture2DArray<float2> Planes : register(t3);
Texture3D<float4> Volume : register(t4);
RWTexture1D<float> NewLine : register(u0);
RWTexture1DArray<unorm float> NewLines : register(u1);
RWTexture2D<float4> NewPlane : register(u2);
RWTexture2DArray<float2> NewPlanes : register(u3);
RWTexture3D<unorm float4> NewVolume : register(u4);
SamplerState Wrap : register(s0);

static const float3 SIZE = float3(8, 2, 2);

[numthreads(10, 3, 3)]
void main(int3 p : SV_DispatchThreadID) {
  int3 from = p + int3(1, 0, 0);
  float3 centre = (from + 0.5) / SIZE;
  if (p.x % 3 == 1) {
    if (p.y == 0 && p.z == 0)
      NewLine[p.x] = Line[from.x];
    if (p.z == 0) {
      NewLines[p.xy] = Lines[from.xy];
      NewPlane[p.xy] = Plane[from.xy];
    }
    NewPlanes[p] = Planes[from];
    NewVolume[p] = Volume[from];
    return;
  }
  if (p.y == 0 && p.z == 0)
    NewLine[p.x] = Line.SampleLevel(Wrap, centre.x, 0);
  if (p.z == 0) {
    NewLines[p.xy] = Lines.SampleLevel(Wrap, float2(centre.x, p.y), 0);
    float2 corner = (from.xy + 1) / SIZE.xy;
    if (p.x % 3 == 0)
      NewPlane[p.xy] = Plane.SampleGrad(Wrap, centre.xy, 0.01, 0.01);
    else
      NewPlane[p.xy] = float4(Plane.GatherRed(Wrap, corner).w, Plane.GatherGreen(Wrap, corner).w,
                              Plane.GatherBlue(Wrap, corner).w, Plane.GatherAlpha(Wrap, corner).w);
  }
  NewPlanes[p] = Planes.SampleLevel(Wrap, float3(centre.xy, p.z), 0);
  NewVolume[p] = Volume.SampleLevel(Wrap, centre, 0);
}
