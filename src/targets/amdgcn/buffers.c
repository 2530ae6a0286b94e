/* Checked accesses as buffer instructions, whose range check stands in for a branch. The descriptor does not hold the
 * view's size: the shader's own test decides, and sends what fails it to GPU_NOWHERE, where the range ends. */
#include "targets/amdgcn/amdgcn.h"

#include <string.h>

uint32_t amdgcn_raw_buffer_word(const amdgcn_chip *chip)
{
    enum { SELECT_XYZW = 0xfac, FORMAT_SHIFT = 12, RESOURCE_LEVEL = 1 << 24, CHECK_BYTES = 3 << 28 };
    enum { VEGA_32_FLOAT = 4 << 3 | 7, RDNA_32_FLOAT = 22 };
    if (chip->generation < 10)
        return SELECT_XYZW | VEGA_32_FLOAT << FORMAT_SHIFT;
    return SELECT_XYZW | RDNA_32_FLOAT << FORMAT_SHIFT | CHECK_BYTES | (chip->generation == 10 ? RESOURCE_LEVEL : 0);
}

/* An address has 48 bits, and the stride above them is 0. */
static LLVMValueRef descriptor_at(const gpu_kernel *k, LLVMValueRef address)
{
    const llvm_unit *u = k->u;
    LLVMTypeRef word = u->types[RF_I32];
    LLVMValueRef high = llvm_binary(u, LLVMLShr, address, llvm_constant(u, RF_I64, 32)), words[4];
    words[0] = llvm_cast(u, LLVMTrunc, address, word);
    words[1] = llvm_binary(u, LLVMAnd, llvm_cast(u, LLVMTrunc, high, word), llvm_i32(u, 0xffff));
    words[2] = llvm_i32(u, GPU_NOWHERE);
    words[3] = llvm_i32(u, amdgcn_raw_buffer_word(amdgcn_options_of(k)->chip));
    LLVMValueRef descriptor = llvm.ConstNull(llvm.VectorType(word, 4));
    for (uint32_t i = 0; i < 4; i++)
        descriptor = llvm.BuildInsertElement(u->builder, descriptor, words[i], llvm_i32(u, i), "");
    return descriptor;
}

/* The instructions move a byte, a short, or up to four words. */
static LLVMTypeRef carrier(const llvm_unit *u, uint32_t bytes)
{
    if (bytes > 4)
        return llvm.VectorType(u->types[RF_I32], bytes / 4);
    return llvm.IntTypeInContext(u->context, 8 * bytes);
}

/* LLVM would merge the accesses that end two arms of a branch into one, whose descriptor differs among the lanes. A
 * vector access is then a loop over the lanes, and a scalar load gives all of them the first lane's buffer. */
static LLVMValueRef emit_access(const gpu_kernel *k, const char *name, LLVMTypeRef type, LLVMValueRef *args,
                                unsigned count)
{
    LLVMValueRef call = amdgcn_intrinsic(k, name, type, args, count);
    llvm_attribute(k->u, llvm.GetCalledValue(call), LLVMAttributeFunctionIndex, "nomerge", NULL);
    return call;
}

LLVMValueRef amdgcn_load(const gpu_kernel *k, const gpu_range *range, LLVMTypeRef type)
{
    const llvm_unit *u = k->u;
    LLVMValueRef args[] = {descriptor_at(k, range->base), range->offset, llvm_i32(u, 0), llvm_i32(u, 0)};
    /* LLVM makes it a vector load after all where the offset differs among the lanes. */
    LLVMValueRef loaded = range->constant_words ? emit_access(k, "s.buffer.load", carrier(u, range->bytes), args, 3)
                                                : emit_access(k, "raw.buffer.load", carrier(u, range->bytes), args, 4);
    return llvm_cast(u, LLVMBitCast, loaded, type);
}

void amdgcn_store(const gpu_kernel *k, const gpu_range *range, LLVMValueRef value)
{
    const llvm_unit *u = k->u;
    value = llvm_cast(u, LLVMBitCast, value, carrier(u, range->bytes));
    LLVMValueRef args[] = {value, descriptor_at(k, range->base), range->offset, llvm_i32(u, 0), llvm_i32(u, 0)};
    emit_access(k, "raw.buffer.store", llvm.TypeOf(value), args, RF_COUNT(args));
}

/* ---- Before and after optimisation ---- */

static const char keeper[] = "keeper";

/* LLVM narrows a load to the words that are used, and declares the narrower intrinsic afresh, without "nomerge", unless
 * the module has it. This function uses every width. */
void amdgcn_begin_buffers(const gpu_kernel *k)
{
    const llvm_unit *u = k->u;
    LLVMValueRef function = llvm.AddFunction(u->module, keeper, llvm.FunctionType(u->types[RF_VOID], NULL, 0, false));
    llvm_enter(u, llvm.AppendBasicBlockInContext(u->context, function, ""));
    for (uint32_t bytes = 4; bytes <= 16; bytes += 4)
        for (int scalar = 0; scalar < 2; scalar++) {
            const gpu_range range = {llvm_constant(u, RF_I64, 0), llvm_i32(u, 0), bytes, .constant_words = scalar};
            amdgcn_store(k, &range, amdgcn_load(k, &range, carrier(u, bytes)));
        }
    llvm.BuildRetVoid(u->builder);
}

static bool has_opcode(LLVMValueRef value, LLVMOpcode opcode)
{
    return llvm.IsAInstruction(value) && llvm.GetInstructionOpcode(value) == opcode;
}

static bool is_nowhere(LLVMValueRef offset)
{
    return llvm.IsAConstantInt(offset) && llvm.ConstIntGetZExtValue(offset) == GPU_NOWHERE;
}

/* Whether it is still the choice that the emitter made, perhaps with the start of a part added. */
static bool is_chosen(LLVMValueRef offset)
{
    if ((has_opcode(offset, LLVMAdd) || has_opcode(offset, LLVMOr)) && llvm.IsConstant(llvm.GetOperand(offset, 1)))
        offset = llvm.GetOperand(offset, 0);
    return has_opcode(offset, LLVMSelect) &&
           (is_nowhere(llvm.GetOperand(offset, 1)) || is_nowhere(llvm.GetOperand(offset, 2)));
}

static void seal_offset(const llvm_unit *u, LLVMValueRef load)
{
    LLVMValueRef operands[] = {llvm.GetOperand(load, 1), llvm_i32(u, GPU_NOWHERE)};
    if (llvm.IsConstant(operands[0]) || is_chosen(operands[0]))
        return;
    llvm.PositionBuilder(u->builder, llvm.GetInstructionParent(load), load);
    llvm.SetOperand(load, 1, llvm_alu(u, RF_OP_umin, RF_I32, RF_I32, false, operands));
}

/* Where the shader has tested an index itself, LLVM drops our test, and its code generator sees the offset as x + c.
 * If it makes a vector load of a scalar one, it puts a large c into the scalar offset, which the hardware adds after
 * the range check: a negative x then reads zeros. A minimum that changes no value hides the sum. */
static void seal_offsets(const gpu_kernel *k)
{
    static const char scalar_load[] = "llvm.amdgcn.s.buffer.load.";
    for (LLVMValueRef f = llvm.GetFirstFunction(k->u->module); f; f = llvm.GetNextFunction(f)) {
        size_t length;
        if (strncmp(llvm.GetValueName2(f, &length), scalar_load, sizeof scalar_load - 1) != 0)
            continue;
        for (LLVMUseRef use = llvm.GetFirstUse(f); use; use = llvm.GetNextUse(use))
            seal_offset(k->u, llvm.GetUser(use));
    }
}

void amdgcn_finish_buffers(const gpu_kernel *k)
{
    llvm.DeleteFunction(llvm.GetNamedFunction(k->u->module, keeper));
    seal_offsets(k);
}
