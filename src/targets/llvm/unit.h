/* One LLVM module on its way to machine code, and shorthands for building it. The CPU and the GPU targets share this.
 * Where a function takes a value or a type, a vector does as well as a scalar.
 *
 * Every op of the IR has a defined result, which LLVM must not be free to optimise away. So no emitter gives it `undef`
 * or `poison` as a value, or a flag that can make one (nsw, inbounds, nnan). The GPUs' groupshared variables alone are
 * declared undef, as their back ends demand, and the kernel writes them before it reads. */
#ifndef RF_TARGETS_LLVM_UNIT_H
#define RF_TARGETS_LLVM_UNIT_H

#include "ir/ir.h"
#include "targets/llvm/api.h"

typedef struct llvm_unit {
    rf_job *job;
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    LLVMTargetMachineRef machine;
    LLVMTypeRef types[RF_F64 + 1], pointer;
    char diagnostic[300]; /* the first error that LLVM reported */
} llvm_unit;

/* Lasts as long as the job. A NULL triple is the host's. */
llvm_unit *llvm_unit_create(rf_job *job, const char *triple, const char *cpu, const char *features);

/* Refuses control flow so deep that LLVM, which recurses over loops and is cubic in their depth, would not finish. */
void llvm_check_nesting(const ir_module *module);

/* Runs a pipeline in the syntax of `opt -passes`. Builds with assertions verify the module first. */
void llvm_optimize(llvm_unit *u, const char *passes);

/* From now on, generates slower code in time that is linear in its size. */
void llvm_hurry(llvm_unit *u, const char *cpu, const char *features);

/* An object file or assembly text, in the job's arena. */
rf_text llvm_emit(llvm_unit *u, bool assembly);

/* Loads objects for the host into a JIT that lasts as long as `owner`, and gives a symbol's address. */
void *llvm_jit(rf_job *job, rf_job *owner, const rf_text *objects, uint32_t count, const char *symbol);

/* 0 for a scalar. */
unsigned llvm_lanes(LLVMTypeRef type);

/* `element`, in as many lanes as `model` has. */
LLVMTypeRef llvm_type_like(const llvm_unit *u, LLVMValueRef model, rf_type element);

/* Constants, in every lane of the type. */
LLVMValueRef llvm_int(const llvm_unit *u, LLVMTypeRef type, uint64_t value);
LLVMValueRef llvm_real(const llvm_unit *u, LLVMTypeRef type, double value);
LLVMValueRef llvm_constant(const llvm_unit *u, rf_type type, uint64_t bits);

static inline LLVMValueRef llvm_i32(const llvm_unit *u, uint32_t value)
{
    return llvm.ConstInt(u->types[RF_I32], value, false);
}

static inline LLVMValueRef llvm_binary(const llvm_unit *u, LLVMOpcode op, LLVMValueRef x, LLVMValueRef y)
{
    return llvm.BuildBinOp(u->builder, op, x, y, "");
}

static inline LLVMValueRef llvm_cast(const llvm_unit *u, LLVMOpcode op, LLVMValueRef x, LLVMTypeRef type)
{
    return llvm.TypeOf(x) == type ? x : llvm.BuildCast(u->builder, op, x, type, "");
}

static inline LLVMValueRef llvm_compare(const llvm_unit *u, LLVMIntPredicate how, LLVMValueRef x, LLVMValueRef y)
{
    return llvm.BuildICmp(u->builder, how, x, y, "");
}

static inline LLVMValueRef llvm_select(const llvm_unit *u, LLVMValueRef test, LLVMValueRef x, LLVMValueRef y)
{
    return llvm.BuildSelect(u->builder, test, x, y, "");
}

static inline LLVMValueRef llvm_offset(const llvm_unit *u, LLVMValueRef pointer, LLVMValueRef bytes)
{
    return llvm.BuildGEP2(u->builder, u->types[RF_I8], pointer, &bytes, 1, "");
}

LLVMValueRef llvm_read(const llvm_unit *u, LLVMTypeRef type, LLVMValueRef pointer, unsigned align);
LLVMValueRef llvm_write(const llvm_unit *u, LLVMValueRef value, LLVMValueRef pointer, unsigned align);
LLVMValueRef llvm_call(const llvm_unit *u, LLVMValueRef function, LLVMValueRef *args, unsigned count);

/* Calls an intrinsic by its base name; `overloads` are the types that its full name would list. */
LLVMValueRef llvm_intrinsic(const llvm_unit *u, const char *name, LLVMTypeRef *overloads, unsigned n_overloads,
                            LLVMValueRef *args, unsigned count);

/* These two work in the function that the builder is in. */
LLVMBasicBlockRef llvm_block(const llvm_unit *u);
LLVMValueRef llvm_local(const llvm_unit *u, LLVMTypeRef type);

static inline void llvm_enter(const llvm_unit *u, LLVMBasicBlockRef block)
{
    llvm.PositionBuilderAtEnd(u->builder, block);
}

/* `index` is LLVMAttributeFunctionIndex or 1 + a parameter's. With no value, it is an attribute that LLVM enumerates.
 */
void llvm_attribute(const llvm_unit *u, LLVMValueRef function, unsigned index, const char *name, const char *value);

/* Gives an instruction metadata that has no operands. */
void llvm_mark(const llvm_unit *u, LLVMValueRef instruction, const char *name);

/* A private constant that holds the bytes, or zeros if they are NULL. */
LLVMValueRef llvm_data(const llvm_unit *u, const void *bytes, size_t size);

/* ---- alu.c ---- */

/* An ALU op on operands that all have the same number of lanes; bools are i1. The APPROX ops other than frsq, and
 * pack_half, must have been lowered. `src_type` is the last operand's. */
LLVMValueRef llvm_alu(const llvm_unit *u, unsigned op, rf_type type, rf_type src_type, bool precise,
                      const LLVMValueRef *src);

#endif
