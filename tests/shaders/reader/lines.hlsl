// dxc -T ps_6_7 -denorm preserve -Zi -Qembed_debug -Fo lines.dxil lines.hlsl
#include "lines.hlsli"

[WaveOpsIncludeHelperLanes]
float4 main(float4 position : SV_Position, nointerpolation int2 cell[2] : CELL3) : SV_Target1
{
    precise float exact = sqrt(position.x) * position.y;
    float loose = position.z - position.w;
    return float4(exact, loose, wobble(loose), WaveActiveSum(cell[1].y));
}
