/* Inline PTX that hides two things from LLVM.
 *
 * Halves: where floats are flushed, LLVM puts .ftz on f16 instructions too, but Direct3D keeps half denormals in every
 * mode. The conversions are hidden as well, or LLVM would narrow the float ops next to them into f16 ops.
 *
 * A float's bits: LLVM turns a mask of the sign into abs or neg, which may flush a denormal and change a NaN. */
#include "targets/ptx/exact.h"

#include <string.h>

/* abs.f16 needs a later version of PTX than sm_75 gets. */
static const char *const half_instructions[RF_ALU_END] = {
    [RF_OP_fadd] = "add.rn.f16",
    [RF_OP_fsub] = "sub.rn.f16",
    [RF_OP_fmul] = "mul.rn.f16",
    [RF_OP_fneg] = "neg.f16",
};

/* One instruction without side effects. `y` may be NULL. */
static LLVMValueRef assemble(const llvm_unit *u, const char *name, rf_type to, rf_type from, LLVMValueRef x,
                             LLVMValueRef y)
{
    static const char registers[] = {
        [RF_I16] = 'h', [RF_I32] = 'r', [RF_I64] = 'l', [RF_F16] = 'h', [RF_F32] = 'f', [RF_F64] = 'd'};
    static const char *const promises[] = {"memory", "nounwind", "willreturn"}; /* a memory of 0 is none */
    const unsigned count = y ? 2 : 1;
    const char *text = rf_sprintf(u->job, "%s $0, $1%s;", name, y ? ", $2" : "");
    const char constraints[] = {'=', registers[to], ',', registers[from], ',', registers[from]};
    LLVMTypeRef type = llvm.FunctionType(u->types[to], (LLVMTypeRef[]){u->types[from], u->types[from]}, count, false);
    LLVMValueRef code = llvm.GetInlineAsm(type, text, strlen(text), constraints, 2 + 2 * count, false, false,
                                          LLVMInlineAsmDialectATT, false);
    LLVMValueRef call = llvm.BuildCall2(u->builder, type, code, (LLVMValueRef[]){x, y}, count, "");
    for (size_t i = 0; i < RF_COUNT(promises); i++) {
        const unsigned kind = llvm.GetEnumAttributeKindForName(promises[i], strlen(promises[i]));
        llvm.AddCallSiteAttribute(call, LLVMAttributeFunctionIndex, llvm.CreateEnumAttribute(u->context, kind, 0));
    }
    return call;
}

static LLVMValueRef widen(const llvm_unit *u, LLVMValueRef x)
{
    return assemble(u, "cvt.f32.f16", RF_F32, RF_F16, x, NULL);
}

static LLVMValueRef narrow(const llvm_unit *u, LLVMValueRef x)
{
    return assemble(u, "cvt.rn.f16.f32", RF_F16, RF_F32, x, NULL);
}

/* A float has more than twice a half's digits, so rounding a quotient or a root twice does no harm. */
static LLVMValueRef by_way_of_floats(const llvm_unit *u, const ir_inst *in, const LLVMValueRef *src)
{
    LLVMValueRef wide[2] = {widen(u, src[0])};
    if (in->n_src > 1)
        wide[1] = widen(u, src[1]);
    if (in->type != RF_F16)
        return llvm_alu(u, in->op, (rf_type)in->type, RF_F32, true, wide);
    return narrow(u, llvm_alu(u, in->op, RF_F32, RF_F32, true, wide));
}

LLVMValueRef ptx_emit_exact(const gpu_kernel *k, const ir_function *fn, const ir_inst *in, const LLVMValueRef *src)
{
    const llvm_unit *u = k->u;
    const rf_type to = (rf_type)in->type, from = (rf_type)fn->insts[in->src[0]].type;
    if (in->op == RF_OP_bitcast) {
        if (!ir_is_float(from) || ir_is_float(to))
            return NULL;
        return assemble(u, rf_sprintf(u->job, "mov.b%u", ir_bits(to)), to, from, src[0], NULL);
    }
    if (!k->flush)
        return NULL;
    if (in->op == RF_OP_unpack_half) {
        LLVMValueRef bits = llvm_cast(u, LLVMTrunc, src[0], u->types[RF_I16]);
        return widen(u, llvm_cast(u, LLVMBitCast, bits, u->types[RF_F16]));
    }
    if (in->op == RF_OP_f2f && from == RF_F32 && to == RF_F16)
        return narrow(u, src[0]);
    if (from != RF_F16 || in->op == RF_OP_ffma) /* which goes by way of doubles */
        return NULL;
    if (half_instructions[in->op])
        return assemble(u, half_instructions[in->op], to, from, src[0], in->n_src > 1 ? src[1] : NULL);
    return by_way_of_floats(u, in, src);
}
