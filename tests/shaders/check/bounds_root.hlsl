// dxc -T cs_6_0 -Zi -Qembed_debug -Fo bounds_root.dxil bounds_root.hlsl
// dxc -T cs_6_0 -D FIXED -Fo bounds_root.fixed.dxil bounds_root.hlsl
RWStructuredBuffer<uint> Out : register(u0);

// A root descriptor is only an address: nothing drops the writes past its end.
[RootSignature("UAV(u0)")]
[numthreads(8, 1, 1)] void main(uint id : SV_DispatchThreadID) {
#if FIXED
    if (id < 6)
#endif
        Out[id] = id; // <- out-of-bounds
}
