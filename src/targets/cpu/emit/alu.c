/* The ALU ops for which x86 has instructions that LLVM does not find by itself. */
#include "passes/polynomials.h"
#include "targets/cpu/emit/emit.h"

static LLVMValueRef fused(const cpu_emitter *e, LLVMValueRef x, LLVMValueRef y, LLVMValueRef z)
{
    return llvm_alu(e->u, RF_OP_ffma, RF_F32, RF_F32, true, (LLVMValueRef[]){x, y, z});
}

typedef LLVMValueRef register_op(const cpu_emitter *e, LLVMValueRef x);

/* Does an op that takes one whole register on a scalar, or on a vector of any width. */
static LLVMValueRef in_registers(const cpu_emitter *e, register_op *op, LLVMValueRef x)
{
    const uint32_t lanes = e->plan->arch->lanes, given = llvm_lanes(llvm.TypeOf(x));
    if (!given)
        return llvm.BuildExtractElement(e->u->builder, op(e, cpu_splat(e, x, lanes)), llvm_i32(e->u, 0), "");
    LLVMValueRef parts[CPU_MAX_WIDTH];
    if (given < lanes) {
        for (uint32_t i = 0; i < lanes / given; i++)
            parts[i] = x;
        return cpu_slice(e, op(e, cpu_concat(e, parts, lanes / given)), 0, 1, given);
    }
    for (uint32_t i = 0; i < given / lanes; i++)
        parts[i] = op(e, cpu_slice(e, x, i * lanes, 1, lanes));
    return cpu_concat(e, parts, given / lanes);
}

static LLVMValueRef all_lanes(const cpu_emitter *e)
{
    return llvm_constant(e->u, RF_I16, 0xffff);
}

/* The processor's estimate, refined to within 2 ULP. Halving the root through its exponent spares a multiplier, and
 * also deals with 0 and infinity, where the estimate is already the answer: their root is x86's negative NaN, which
 * becomes a finite number, so the error is positive and the estimate stays. */
static LLVMValueRef reciprocal_root(const cpu_emitter *e, LLVMValueRef x)
{
    const llvm_unit *u = e->u;
    const uint32_t lanes = e->plan->arch->lanes;
    LLVMTypeRef type = llvm.TypeOf(x);
    LLVMValueRef args[] = {x, llvm.ConstNull(type), all_lanes(e)};
    LLVMValueRef estimate = lanes == 16 ? llvm_intrinsic(u, "llvm.x86.avx512.rsqrt14.ps.512", NULL, 0, args, 3)
                                        : llvm_intrinsic(u, "llvm.x86.avx.rsqrt.ps.256", NULL, 0, args, 1);
    LLVMTypeRef words = llvm_type_like(u, x, RF_I32);
    LLVMValueRef root = llvm_cast(u, LLVMBitCast, llvm_binary(u, LLVMFMul, x, estimate), words);
    LLVMValueRef half_root = llvm_binary(u, LLVMSub, root, llvm_int(u, words, 1 << 23));
    LLVMValueRef minus_half_root = llvm.BuildFNeg(u->builder, llvm_cast(u, LLVMBitCast, half_root, type), "");
    LLVMValueRef size = llvm_alu(u, RF_OP_fabs, RF_F32, RF_F32, true, &estimate);
    LLVMValueRef error = fused(e, minus_half_root, size, llvm_real(u, type, 0.5));
    if (lanes == 16)
        return fused(e, estimate, error, estimate);
    /* The 12-bit estimate needs the series' second term. */
    LLVMValueRef series = fused(e, error, llvm_real(u, type, 1.5), llvm_real(u, type, 1));
    return fused(e, llvm_binary(u, LLVMFMul, estimate, error), series, estimate);
}

static LLVMValueRef pack_half(const cpu_emitter *e, LLVMValueRef x)
{
    enum { TOWARD_ZERO = 3 };
    const llvm_unit *u = e->u;
    LLVMValueRef args[] = {x, llvm_i32(u, TOWARD_ZERO), llvm.ConstNull(llvm_type_like(u, x, RF_I16)), all_lanes(e)};
    LLVMValueRef halves = e->plan->arch->lanes == 16
                              ? llvm_intrinsic(u, "llvm.x86.avx512.mask.vcvtps2ph.512", NULL, 0, args, 4)
                              : llvm_intrinsic(u, "llvm.x86.vcvtps2ph.256", NULL, 0, args, 2);
    return llvm_cast(u, LLVMZExt, halves, llvm_type_like(u, x, RF_I32));
}

/* ---- The numbers of passes/maths.c's exp2 and log2 in fewer instructions, for AVX-512 that flushes ---- */

enum { CURRENT_ROUNDING = 4 };

static LLVMValueRef polynomial(const cpu_emitter *e, LLVMValueRef x, const float *coefficients, size_t count)
{
    LLVMValueRef sum = llvm_real(e->u, llvm.TypeOf(x), coefficients[count - 1]);
    for (size_t i = count - 1; i--;)
        sum = fused(e, sum, x, llvm_real(e->u, llvm.TypeOf(x), coefficients[i]));
    return sum;
}

/* The fraction of an infinity is 0, and scaling takes any power. */
static LLVMValueRef power_of_two(const cpu_emitter *e, LLVMValueRef x)
{
    enum { TO_NEAREST_INTEGER = 8 };
    static const float coefficients[] = {EXP2_COEFFICIENTS};
    const llvm_unit *u = e->u;
    LLVMValueRef none = llvm.ConstNull(llvm.TypeOf(x)), rounding = llvm_i32(u, CURRENT_ROUNDING);
    LLVMValueRef reduced[] = {x, llvm_i32(u, TO_NEAREST_INTEGER), none, all_lanes(e), rounding};
    LLVMValueRef fraction = llvm_intrinsic(u, "llvm.x86.avx512.mask.reduce.ps.512", NULL, 0, reduced, 5);
    LLVMValueRef power = polynomial(e, fraction, coefficients, RF_COUNT(coefficients));
    LLVMValueRef scaled[] = {power, llvm_binary(u, LLVMFSub, x, fraction), none, all_lanes(e), rounding};
    return llvm_intrinsic(u, "llvm.x86.avx512.mask.scalef.ps.512", NULL, 0, scaled, 5);
}

static LLVMValueRef logarithm(const cpu_emitter *e, LLVMValueRef x)
{
    /* vfixupimm's answer to each class of argument, from the lowest digit: to both kinds of NaN that NaN, to 0 minus
     * infinity, to 1 the result, to minus infinity a NaN, to infinity itself, to a negative number a NaN. */
    enum { SPECIAL_RESULTS = 0x03530422 };
    static const float coefficients[] = {LOG2_COEFFICIENTS};
    const llvm_unit *u = e->u;
    LLVMTypeRef floats = llvm.TypeOf(x), words = llvm_type_like(u, x, RF_I32);
    LLVMValueRef bits = llvm_cast(u, LLVMBitCast, x, words), shift = llvm_int(u, words, 23);
    LLVMValueRef exponent = llvm_binary(u, LLVMSub, bits, llvm_int(u, words, SQRT_HALF_BITS));
    exponent = llvm_binary(u, LLVMAShr, exponent, shift);
    bits = llvm_binary(u, LLVMSub, bits, llvm_binary(u, LLVMShl, exponent, shift));
    LLVMValueRef f = llvm_binary(u, LLVMFSub, llvm_cast(u, LLVMBitCast, bits, floats), llvm_real(u, floats, 1));
    LLVMValueRef rest = llvm_binary(u, LLVMFMul, f, polynomial(e, f, coefficients, RF_COUNT(coefficients)));
    LLVMValueRef result = fused(e, f, llvm_real(u, floats, LOG2_E_HIGH), rest);
    result = llvm_binary(u, LLVMFAdd, result, llvm_cast(u, LLVMSIToFP, exponent, floats));
    LLVMValueRef args[] = {
        result, x, llvm_int(u, words, SPECIAL_RESULTS), llvm_i32(u, 0), all_lanes(e), llvm_i32(u, CURRENT_ROUNDING)};
    return llvm_intrinsic(u, "llvm.x86.avx512.mask.fixupimm.ps.512", NULL, 0, args, 6);
}

/* A half goes by way of a float. */
static LLVMValueRef on_floats(const cpu_emitter *e, register_op *op, LLVMValueRef x)
{
    LLVMValueRef wide = llvm_cast(e->u, LLVMFPExt, x, llvm_type_like(e->u, x, RF_F32));
    return llvm_cast(e->u, LLVMFPTrunc, in_registers(e, op, wide), llvm.TypeOf(x));
}

LLVMValueRef cpu_alu(const cpu_emitter *e, const ir_inst *in, LLVMValueRef *src)
{
    const cpu_arch *arch = e->plan->arch;
    const bool is_precise = in->flags & IR_PRECISE;
    LLVMTypeRef type = llvm.TypeOf(src[0]);
    const bool may_estimate = !is_precise && e->plan->flush && arch->gathers && llvm_lanes(type) >= arch->lanes;
    if (in->op == RF_OP_frsq && in->type == RF_F32 && may_estimate)
        return in_registers(e, reciprocal_root, src[0]);
    if (in->op == RF_OP_pack_half)
        return in_registers(e, pack_half, src[0]);
    if (in->op == RF_OP_fexp2 || in->op == RF_OP_flog2)
        return on_floats(e, in->op == RF_OP_fexp2 ? power_of_two : logarithm, src[0]);
    if (in->op == RF_OP_ffma && in->type == RF_F16 && arch->halves)
        return llvm_intrinsic(e->u, "llvm.fma", &type, 1, src, 3);
    return llvm_alu(e->u, in->op, in->type, e->fn->insts[in->src[in->n_src - 1]].type, is_precise, src);
}
