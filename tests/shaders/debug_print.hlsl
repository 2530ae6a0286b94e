// dxc -T cs_6_2 -enable-16bit-types -I ../../include -Fo debug_print.dxil debug_print.hlsl
// Thread 0 prints every type of number; the threads from `limit` on fail an assertion.
#include <refract/debug.hlsli>

cbuffer Params : register(b0) { uint limit; int whole; float real; uint chatter; };

[numthreads(8, 1, 1)]
void main(uint id : SV_DispatchThreadID)
{
    if (id == 0) {
        printf("plain 100%%\n");
        printf("%u %d %5.2f|%-4d|%x\n", limit, whole, real, 7, whole);
        printf("%g %d %u\n", float3(real, 1, -2), int2(whole, 3), limit > 0);
        printf("%.1f %d %x %g %g %d\n", (double)real, (int64_t)whole << 32, real, (half)real, 0.5);
    }
    if (chatter)
        printf("%u\n", id);
    assert(id < limit);
}
