// dxc -T cs_6_0 -Od -Zi -Qembed_debug -Fo unrolled.dxil unrolled.hlsl
RWStructuredBuffer<uint> Numbers;

uint first_above(uint limit) {
    uint i;
    [unroll] for (i = 0; i < 4; i++)
        if (Numbers[i] > limit)
            break;
    return i;
}

[numthreads(1, 1, 1)] void main() {
    [unroll] for (uint k = 0; k < 3; k++) Numbers[4 + k] = first_above(k);
}
