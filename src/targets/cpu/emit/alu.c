/* The ALU ops for which x86 has instructions that LLVM does not find by itself. */
#include "targets/cpu/emit/emit.h"

static LLVMValueRef fused(const cpu_emitter *e, LLVMValueRef x, LLVMValueRef y, LLVMValueRef z)
{
    return llvm_alu(e->u, RF_OP_ffma, RF_F32, RF_F32, true, (LLVMValueRef[]){x, y, z});
}

/* The processor's estimate, refined to within 2 ULP. */
static LLVMValueRef reciprocal_root(const cpu_emitter *e, LLVMValueRef x)
{
    const llvm_unit *u = e->u;
    const uint32_t lanes = e->plan->arch->lanes;
    LLVMValueRef parts[CPU_MAX_WIDTH];
    for (uint32_t i = 0; i < e->width / lanes; i++) {
        LLVMValueRef part = cpu_slice(e, x, i * lanes, 1, lanes);
        LLVMValueRef args[] = {part, llvm.ConstNull(llvm.TypeOf(part)), llvm_constant(u, RF_I16, 0xffff)};
        parts[i] = lanes == 16 ? llvm_intrinsic(u, "llvm.x86.avx512.rsqrt14.ps.512", NULL, 0, args, 3)
                               : llvm_intrinsic(u, "llvm.x86.avx.rsqrt.ps.256", NULL, 0, args, 1);
    }
    LLVMTypeRef type = llvm.TypeOf(x);
    LLVMValueRef estimate = cpu_concat(e, parts, e->width / lanes), half = llvm_real(u, type, 0.5);
    LLVMValueRef root = llvm.BuildFNeg(u->builder, llvm_binary(u, LLVMFMul, x, estimate), "");
    LLVMValueRef error = fused(e, root, estimate, llvm_real(u, type, 1));
    /* It is NaN where the estimate is 0 or infinite, and then any positive number keeps that. */
    error = llvm_select(u, llvm.BuildFCmp(u->builder, LLVMRealOLT, error, half, ""), error, half);
    /* The 12-bit estimate needs the series' second term. */
    LLVMValueRef series = lanes == 16 ? half : fused(e, error, llvm_real(u, type, 0.375), half);
    return fused(e, llvm_binary(u, LLVMFMul, estimate, series), error, estimate);
}

/* Up to a register of floats as halves, rounded toward zero. */
static LLVMValueRef truncate_to_halves(const cpu_emitter *e, LLVMValueRef x)
{
    enum { TOWARD_ZERO = 3 };
    const llvm_unit *u = e->u;
    const uint32_t lanes = llvm_lanes(llvm.TypeOf(x));
    LLVMValueRef none = llvm.ConstNull(llvm_type_like(u, x, RF_I16));
    LLVMValueRef args[] = {x, llvm_i32(u, TOWARD_ZERO), none, llvm_constant(u, RF_I16, 0xffff)};
    if (lanes == 16)
        return llvm_intrinsic(u, "llvm.x86.avx512.mask.vcvtps2ph.512", NULL, 0, args, 4);
    const char *name = lanes == 8 ? "llvm.x86.vcvtps2ph.256" : "llvm.x86.vcvtps2ph.128";
    return cpu_slice(e, llvm_intrinsic(u, name, NULL, 0, args, 2), 0, 1, lanes);
}

static LLVMValueRef pack_half(const cpu_emitter *e, LLVMValueRef x)
{
    const llvm_unit *u = e->u;
    const bool is_scalar = !llvm_lanes(llvm.TypeOf(x));
    if (is_scalar)
        x = cpu_splat(e, x, 4);
    const uint32_t all = llvm_lanes(llvm.TypeOf(x)), lanes = RF_MIN(all, e->plan->arch->lanes);
    LLVMValueRef parts[CPU_MAX_WIDTH];
    for (uint32_t i = 0; i < all / lanes; i++) {
        LLVMValueRef halves = truncate_to_halves(e, cpu_slice(e, x, i * lanes, 1, lanes));
        parts[i] = llvm_cast(u, LLVMZExt, halves, llvm_type_like(u, halves, RF_I32));
    }
    LLVMValueRef words = cpu_concat(e, parts, all / lanes);
    return is_scalar ? llvm.BuildExtractElement(u->builder, words, llvm_i32(u, 0), "") : words;
}

LLVMValueRef cpu_alu(const cpu_emitter *e, const ir_inst *in, LLVMValueRef *src)
{
    const cpu_arch *arch = e->plan->arch;
    const bool is_precise = in->flags & IR_PRECISE;
    LLVMTypeRef type = llvm.TypeOf(src[0]);
    const bool may_estimate = !is_precise && e->plan->flush && arch->gathers && llvm_lanes(type) >= arch->lanes;
    if (in->op == RF_OP_frsq && in->type == RF_F32 && may_estimate)
        return reciprocal_root(e, src[0]);
    if (in->op == RF_OP_pack_half)
        return pack_half(e, src[0]);
    if (in->op == RF_OP_ffma && in->type == RF_F16 && arch->halves)
        return llvm_intrinsic(e->u, "llvm.fma", &type, 1, src, 3);
    return llvm_alu(e->u, in->op, in->type, e->fn->insts[in->src[in->n_src - 1]].type, is_precise, src);
}
