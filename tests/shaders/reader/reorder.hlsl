// dxc -T lib_6_9 -Fo reorder.dxil reorder.hlsl
[shader("raygeneration")]
void main()
{
    dx::MaybeReorderThread(dx::HitObject::MakeNop());
}
