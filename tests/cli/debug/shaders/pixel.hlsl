float brighten(float level)
{
    return level * 2 + 1;
}

float4 vertex(uint index : SV_VertexID, out float2 uv : TEXCOORD) : SV_Position
{
    uv = float2(index & 1, index >> 1) * 2;
    float2 corner = uv * float2(2, -2) + float2(-1, 1);
    return float4(corner, 0, 1);
}

float4 main(float4 position : SV_Position, float2 uv : TEXCOORD) : SV_Target
{
    float slope = ddx(uv.x);
    float level = brighten(uv.y);
    return float4(position.xy, slope, level);
}
