struct Spot { float3 at; float reach[2]; };
struct Packed { float2x2 turn; row_major float2x2 byRows; uint low : 3; int high : 5; min16float small; double wide; };
struct Scene { Spot spots[2]; float2x3 view; bool lit; };

ConstantBuffer<Scene> Frame : register(b0);
StructuredBuffer<Packed> Items : register(t0);
Texture2D<float2> Picture : register(t1);
RWByteAddressBuffer Raw : register(u0);
groupshared float2x2 Shared[2];
static float History[3];

[numthreads(4, 1, 1)]
void main(uint id : SV_DispatchThreadID)
{
    Packed item = Items[0];
    row_major float2x2 rows = float2x2(id + 1, id + 2, id + 3, id + 4);
    min16float3 small = float3(id, id + 0.5, id + 0.25);
    int64_t large = -((int64_t)id << 40);
    float2 grid[2][3];
    for (uint i = 0; i < 6; i++)
        grid[i / 3][i % 3] = float2(i, 10 * i + id);
    History[id % 3] = 7;
    if (id < 2)
        Shared[id] = float2x2(1, 2, 3, 4 + id);
    GroupMemoryBarrierWithGroupSync();
    uint value = id + 100;
    {
        uint value = id + 200;
        Raw.Store(16 + 4 * id, value);
    }
    float2 sum = mul(rows, small.xy) + small.z + mul(item.turn, grid[id & 1][id % 3]) + mul(item.byRows, Shared[id & 1][0]);
    sum += item.low + item.high + item.small + (float)item.wide + (large >> 33) + History[id / 2] + value;
    Raw.Store(4 * id, asuint(sum.x + sum.y + Frame.view._12 + Picture[uint2(id, 0)].x));
}
