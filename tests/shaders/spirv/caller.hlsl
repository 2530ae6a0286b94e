// dxc -T lib_6_3 -Fo caller.dxil caller.hlsl
// Calls every export of corpus/lib_exported_functions.hlsl, and defines what that imports.
struct Frame { float3 origin; float3 axis[3]; uint flags; };
uint2 reduceRatio(uint2 r);
float3 tonemap(float3 c, bool filmic);
void splitColor(float4 c, out float3 rgb, inout float alpha);
float2x2 rotation(float angle);
float polynomial(float coefficient[8], uint degree, float x);
Frame moved(Frame f, uint axis, float by);
void record(uint slot, float4 value);

export float importedCurve(float x) { return x / (x + 1); }

StructuredBuffer<Frame> frames : register(t0);

[shader("compute")]
[numthreads(8, 1, 1)]
void main(uint2 id : SV_DispatchThreadID)
{
    Frame frame = moved(frames[id.x], id.y, 2);
    float3 rgb;
    float alpha = 1;
    splitColor(float4(tonemap(frame.origin, frame.flags & 1), 0.5), rgb, alpha);
    float coefficients[8] = {rgb, frame.axis[1], rotation(alpha)[1]};
    record(reduceRatio(id).x, polynomial(coefficients, id.y, alpha));
}
