// dxc -T ps_6_0 -E each_sample -Fo positions.each_sample.dxil
// dxc -T ps_6_0 -E at_centroid -Fo positions.at_centroid.dxil
// dxc -T ps_6_0 -E coverage -Fo positions.coverage.dxil

float4 each_sample(float4 position : SV_Position, uint index : SV_SampleIndex) : SV_Target
{
    return index < 4 ? position : 0;
}

float4 at_centroid(centroid float4 position : SV_Position) : SV_Target
{
    return position;
}

float4 coverage(float4 position : SV_Position, uint index : SV_SampleIndex, uint covered : SV_Coverage) : SV_Target
{
    return index < 4 ? covered : 0;
}
