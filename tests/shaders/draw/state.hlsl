// dxc -T vs_6_0 -E vertex -Fo state.vertex.dxil
// dxc -T ps_6_0 -E two_targets -Fo state.two_targets.dxil
// dxc -T ps_6_0 -E each_sample -Fo state.each_sample.dxil
// An instance is a quad over one column of a target that is four pixels wide, in the layer of the column's parity.
struct Shaded {
    float4 position : SV_Position;
    nointerpolation uint2 ids : IDS;
    uint layer : SV_RenderTargetArrayIndex;
};

Shaded vertex(float2 corner : CORNER, uint column : Column1, uint id : SV_VertexID, uint instance : SV_InstanceID)
{
    Shaded s = {float4((column + corner.x) / 2 - 1, 2 * corner.y - 1, column / 8.0, 1), uint2(id, instance), column % 2};
    return s;
}

void two_targets(Shaded s, out uint2 ids : SV_Target0, out float2 place : SV_Target2)
{
    ids = s.ids;
    place = s.position.xy;
}

uint each_sample(Shaded s, uint index : SV_SampleIndex) : SV_Target
{
    return 100 * GetRenderTargetSampleCount() + 10 * (uint)s.position.x + index;
}
