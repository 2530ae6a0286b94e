/* Building blocks on LLVM vectors: shuffles, masks, scratch space, and the emitter's own branches and loops. */
#include "targets/cpu/emit/emit.h"

LLVMTypeRef cpu_vector_type(const cpu_emitter *e, rf_type type)
{
    return type == RF_BOOL ? e->mask_type : llvm.VectorType(e->u->types[type], e->width);
}

static LLVMValueRef constant_words(const cpu_emitter *e, const uint32_t *words, uint32_t count)
{
    LLVMValueRef *items = rf_alloc(e->u->job, count * sizeof(LLVMValueRef));
    for (uint32_t i = 0; i < count; i++)
        items[i] = llvm_i32(e->u, words[i]);
    return llvm.ConstVector(items, count);
}

LLVMValueRef cpu_splat(const cpu_emitter *e, LLVMValueRef scalar, uint32_t lanes)
{
    LLVMValueRef zero = llvm.ConstNull(llvm.VectorType(llvm.TypeOf(scalar), lanes));
    LLVMValueRef first = llvm.BuildInsertElement(e->u->builder, zero, scalar, llvm_i32(e->u, 0), "");
    return llvm.BuildShuffleVector(e->u->builder, first, zero,
                                   llvm.ConstNull(llvm.VectorType(e->u->types[RF_I32], lanes)), "");
}

LLVMValueRef cpu_shuffle(const cpu_emitter *e, LLVMValueRef x, LLVMValueRef y, const uint32_t *indices, uint32_t count)
{
    return llvm.BuildShuffleVector(e->u->builder, x, y ? y : llvm.ConstNull(llvm.TypeOf(x)),
                                   constant_words(e, indices, count), "");
}

static uint32_t *sequence(const cpu_emitter *e, uint32_t first, uint32_t step, uint32_t count)
{
    uint32_t *indices = rf_alloc(e->u->job, count * sizeof *indices);
    for (uint32_t i = 0; i < count; i++)
        indices[i] = first + i * step;
    return indices;
}

LLVMValueRef cpu_slice(const cpu_emitter *e, LLVMValueRef x, uint32_t first, uint32_t step, uint32_t count)
{
    if (!first && step == 1 && count == llvm_lanes(llvm.TypeOf(x)))
        return x;
    return cpu_shuffle(e, x, NULL, sequence(e, first, step, count), count);
}

LLVMValueRef cpu_concat(const cpu_emitter *e, LLVMValueRef *parts, uint32_t count)
{
    for (; count > 1; count /= 2) {
        uint32_t lanes = 2 * llvm_lanes(llvm.TypeOf(parts[0]));
        const uint32_t *indices = sequence(e, 0, 1, lanes);
        for (size_t i = 0; i < count / 2; i++)
            parts[i] = cpu_shuffle(e, parts[2 * i], parts[2 * i + 1], indices, lanes);
    }
    return parts[0];
}

LLVMValueRef cpu_opaque(const cpu_emitter *e, LLVMValueRef x)
{
    LLVMTypeRef floats = llvm_type_like(e->u, x, RF_F32);
    LLVMValueRef fenced = llvm_cast(e->u, LLVMBitCast, x, floats);
    fenced = llvm_intrinsic(e->u, "llvm.arithmetic.fence", &floats, 1, &fenced, 1);
    return llvm_cast(e->u, LLVMBitCast, fenced, llvm.TypeOf(x));
}

LLVMValueRef cpu_ramp(const cpu_emitter *e, uint32_t period, uint32_t step)
{
    uint32_t words[CPU_MAX_WIDTH];
    for (uint32_t i = 0; i < e->width; i++)
        words[i] = i % period * step;
    return constant_words(e, words, e->width);
}

LLVMValueRef cpu_to_bools(const cpu_emitter *e, LLVMValueRef mask)
{
    if (!mask)
        return llvm.ConstAllOnes(llvm.VectorType(e->u->types[RF_BOOL], e->width));
    if (e->plan->arch->mask_registers)
        return mask;
    return llvm_compare(e->u, LLVMIntSLT, mask, llvm.ConstNull(llvm.TypeOf(mask)));
}

LLVMValueRef cpu_to_mask(const cpu_emitter *e, LLVMValueRef bools)
{
    return llvm_cast(e->u, LLVMSExt, bools, e->mask_type);
}

LLVMValueRef cpu_mask_and(const cpu_emitter *e, LLVMValueRef x, LLVMValueRef y)
{
    return !x ? y : !y ? x : llvm_binary(e->u, LLVMAnd, x, y);
}

static LLVMValueRef exact_bits(const cpu_emitter *e, LLVMValueRef mask)
{
    return llvm_cast(e->u, LLVMBitCast, cpu_to_bools(e, mask), llvm.IntTypeInContext(e->u->context, e->width));
}

/* A vector of i1 would travel as a byte for each lane. The integer fills its register: after a call that saves all
 * others, LLVM takes a register to be unchanged if the argument was only its lower half. */
LLVMTypeRef cpu_passed_mask_type(const cpu_emitter *e)
{
    return e->plan->arch->mask_registers ? llvm.IntTypeInContext(e->u->context, RF_MAX(e->width, 64u)) : e->mask_type;
}

LLVMValueRef cpu_passed_mask(const cpu_emitter *e, LLVMValueRef mask)
{
    mask = mask ? mask : llvm.ConstAllOnes(e->mask_type);
    return e->plan->arch->mask_registers ? llvm_cast(e->u, LLVMZExt, exact_bits(e, mask), cpu_passed_mask_type(e))
                                         : mask;
}

LLVMValueRef cpu_received_mask(const cpu_emitter *e, LLVMValueRef param)
{
    if (!e->plan->arch->mask_registers)
        return param;
    LLVMValueRef bits = llvm_cast(e->u, LLVMTrunc, param, llvm.IntTypeInContext(e->u->context, e->width));
    return llvm_cast(e->u, LLVMBitCast, bits, e->mask_type);
}

LLVMValueRef cpu_mask_bits(const cpu_emitter *e, LLVMValueRef mask)
{
    return llvm_cast(e->u, LLVMZExt, exact_bits(e, mask), llvm.IntTypeInContext(e->u->context, RF_MAX(e->width, 32u)));
}

/* Combines a mask's registers before taking their bits, which saves packing them. */
static LLVMValueRef folded_bits(const cpu_emitter *e, LLVMValueRef mask, LLVMOpcode op)
{
    uint32_t lanes = e->width;
    if (!mask)
        return exact_bits(e, mask);
    for (; lanes > e->plan->arch->lanes; lanes /= 2) {
        LLVMValueRef low = cpu_slice(e, mask, 0, 1, lanes / 2);
        mask = llvm_binary(e->u, op, low, cpu_slice(e, mask, lanes / 2, 1, lanes / 2));
    }
    return llvm_cast(e->u, LLVMBitCast, cpu_to_bools(e, mask), llvm.IntTypeInContext(e->u->context, lanes));
}

LLVMValueRef cpu_any(const cpu_emitter *e, LLVMValueRef mask)
{
    LLVMValueRef bits = folded_bits(e, mask, LLVMOr);
    return llvm_compare(e->u, LLVMIntNE, bits, llvm.ConstNull(llvm.TypeOf(bits)));
}

LLVMValueRef cpu_all(const cpu_emitter *e, LLVMValueRef mask)
{
    LLVMValueRef bits = folded_bits(e, mask, LLVMAnd);
    return llvm_compare(e->u, LLVMIntEQ, bits, llvm.ConstAllOnes(llvm.TypeOf(bits)));
}

LLVMValueRef cpu_lowest_bit(const cpu_emitter *e, LLVMValueRef bits)
{
    LLVMTypeRef type = llvm.TypeOf(bits);
    LLVMValueRef index =
        llvm_intrinsic(e->u, "llvm.cttz", &type, 1, (LLVMValueRef[]){bits, llvm_constant(e->u, RF_BOOL, 0)}, 2);
    return llvm_cast(e->u, LLVMTrunc, index, e->u->types[RF_I32]);
}

LLVMValueRef cpu_highest_bit(const cpu_emitter *e, LLVMValueRef bits)
{
    LLVMTypeRef type = llvm.TypeOf(bits);
    LLVMValueRef zeros =
        llvm_intrinsic(e->u, "llvm.ctlz", &type, 1, (LLVMValueRef[]){bits, llvm_constant(e->u, RF_BOOL, 0)}, 2);
    zeros = llvm_cast(e->u, LLVMTrunc, zeros, e->u->types[RF_I32]);
    return llvm_binary(e->u, LLVMSub, llvm_i32(e->u, RF_MAX(e->width, 32u) - 1), zeros);
}

LLVMValueRef cpu_element_at(const cpu_emitter *e, LLVMValueRef array, LLVMValueRef index, uint32_t bytes)
{
    index = llvm_cast(e->u, LLVMZExt, index, e->u->types[RF_I64]);
    return llvm_offset(e->u, array, llvm_binary(e->u, LLVMMul, index, llvm_constant(e->u, RF_I64, bytes)));
}

LLVMValueRef cpu_spill(cpu_emitter *e, cpu_spill_area area, LLVMValueRef vector)
{
    if (!e->spills[area]) {
        e->spills[area] =
            llvm_local(e->u, llvm.ArrayType2(e->u->types[RF_I32], (uint64_t)e->width * (area ? 2 : CPU_MAX_WORDS)));
        llvm.SetAlignment(e->spills[area], 64);
    }
    if (vector)
        llvm_write(e->u, vector, e->spills[area], 64);
    return e->spills[area];
}

void cpu_branch_likely(const cpu_emitter *e, LLVMValueRef test, LLVMBasicBlockRef likely, LLVMBasicBlockRef rare)
{
    LLVMContextRef context = e->u->context;
    LLVMMetadataRef weights[] = {llvm.MDStringInContext2(context, "branch_weights", 14),
                                 llvm.ValueAsMetadata(llvm_i32(e->u, 2000)), llvm.ValueAsMetadata(llvm_i32(e->u, 1))};
    llvm.SetMetadata(llvm.BuildCondBr(e->u->builder, test, likely, rare), llvm.GetMDKindIDInContext(context, "prof", 4),
                     llvm.MetadataAsValue(context, llvm.MDNodeInContext2(context, weights, 3)));
}

LLVMValueRef cpu_lane_at(cpu_emitter *e, LLVMValueRef x, rf_type type, LLVMValueRef lane)
{
    if (type == RF_BOOL || llvm.IsAConstantInt(lane))
        return llvm.BuildExtractElement(e->u->builder, x, lane, "");
    LLVMValueRef spilled = cpu_spill(e, CPU_SPILL_VALUES, x);
    return llvm_read(e->u, e->u->types[type], cpu_element_at(e, spilled, lane, ir_bytes(type)), 1);
}

LLVMBasicBlockRef cpu_begin_if(const cpu_emitter *e, LLVMValueRef test, bool is_likely)
{
    LLVMBasicBlockRef then = llvm_block(e->u), otherwise = llvm_block(e->u);
    if (is_likely)
        cpu_branch_likely(e, test, then, otherwise);
    else
        llvm.BuildCondBr(e->u->builder, test, then, otherwise);
    llvm_enter(e->u, then);
    return otherwise;
}

void cpu_end_way(const cpu_emitter *e, LLVMBasicBlockRef done, LLVMBasicBlockRef next)
{
    llvm.BuildBr(e->u->builder, done);
    llvm_enter(e->u, next);
}

LLVMValueRef cpu_either(const cpu_emitter *e, LLVMValueRef first, LLVMValueRef second, LLVMBasicBlockRef ways[2])
{
    LLVMValueRef phi = llvm.BuildPhi(e->u->builder, llvm.TypeOf(first), "");
    llvm.AddIncoming(phi, (LLVMValueRef[]){first, second}, ways, 2);
    return phi;
}

cpu_count cpu_begin_count(const cpu_emitter *e, LLVMValueRef first)
{
    const llvm_unit *u = e->u;
    LLVMBasicBlockRef before = llvm.GetInsertBlock(u->builder), head = llvm_block(u);
    cpu_end_way(e, head, head);
    LLVMValueRef i = llvm.BuildPhi(u->builder, u->types[RF_I32], "");
    llvm.AddIncoming(i, &first, &before, 1);
    return (cpu_count){i, head};
}

void cpu_end_count(const cpu_emitter *e, cpu_count loop, uint32_t step, LLVMValueRef end)
{
    const llvm_unit *u = e->u;
    LLVMValueRef next = llvm_binary(u, LLVMAdd, loop.i, llvm_i32(u, step));
    LLVMBasicBlockRef latch = llvm.GetInsertBlock(u->builder), done = llvm_block(u);
    llvm.AddIncoming(loop.i, &next, &latch, 1);
    llvm.BuildCondBr(u->builder, llvm_compare(u, LLVMIntNE, next, end), loop.head, done);
    llvm_enter(u, done);
}

void cpu_zero_fill(const cpu_emitter *e, LLVMValueRef pointer, LLVMValueRef bytes)
{
    const llvm_unit *u = e->u;
    const cpu_count loop = cpu_begin_count(e, llvm_i32(u, 0));
    llvm_write(u, llvm.ConstNull(llvm.VectorType(u->types[RF_I32], 16)), llvm_offset(u, pointer, loop.i), 64);
    cpu_end_count(e, loop, 64, bytes);
}
