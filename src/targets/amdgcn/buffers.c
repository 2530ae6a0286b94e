/* Checked accesses as buffer instructions, whose range check stands in for a branch. The descriptor does not hold the
 * view's size: the shader's own test decides, and sends what fails it to GPU_NOWHERE, where the range ends. */
#include "targets/amdgcn/amdgcn.h"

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

LLVMValueRef amdgcn_load(const gpu_kernel *k, const gpu_range *range, LLVMTypeRef type)
{
    const llvm_unit *u = k->u;
    LLVMValueRef args[] = {descriptor_at(k, range->base), range->offset, llvm_i32(u, 0), llvm_i32(u, 0)};
    /* LLVM makes it a vector load after all where the offset differs among the lanes. */
    LLVMValueRef loaded = range->constant_words
                              ? amdgcn_intrinsic(k, "s.buffer.load", carrier(u, range->bytes), args, 3)
                              : amdgcn_intrinsic(k, "raw.buffer.load", carrier(u, range->bytes), args, 4);
    return llvm_cast(u, LLVMBitCast, loaded, type);
}

void amdgcn_store(const gpu_kernel *k, const gpu_range *range, LLVMValueRef value)
{
    const llvm_unit *u = k->u;
    value = llvm_cast(u, LLVMBitCast, value, carrier(u, range->bytes));
    LLVMValueRef args[] = {value, descriptor_at(k, range->base), range->offset, llvm_i32(u, 0), llvm_i32(u, 0)};
    amdgcn_intrinsic(k, "raw.buffer.store", llvm.TypeOf(value), args, RF_COUNT(args));
}
