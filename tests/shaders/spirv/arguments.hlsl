// dxc -T rootsig_1_1 -E ARGUMENTS -Fo arguments.rts arguments.hlsl
// A root signature of its own for loose.hlsl: a table for the tbuffer, after an odd number of words, and the scene.
#define ARGUMENTS "RootConstants(num32BitConstants = 1, b7), DescriptorTable(SRV(t1)), SRV(t0)"
