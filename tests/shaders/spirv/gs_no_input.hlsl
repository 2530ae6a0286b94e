// dxc -T gs_6_0 -Fo gs_no_input.dxil gs_no_input.hlsl
// DXC lets a geometry shader declare no input, and then gives it no type of primitive.
struct Corner { float4 position : SV_Position; };

[maxvertexcount(1)]
void main(inout PointStream<Corner> stream) {
  Corner corner = { float4(0, 0, 0, 1) };
  stream.Append(corner);
}
