/* The wave ops that pass_lower_waves leaves. Inactive lanes are replaced by the identity, then log2(width) shuffles do
 * the work. */
#include "targets/cpu/emit/memory/access.h"

#include <math.h>

static LLVMValueRef combine(const cpu_emitter *e, rf_op op, rf_type type, LLVMValueRef x, LLVMValueRef y)
{
    return llvm_alu(e->u, op, type, type, true, (LLVMValueRef[]){x, y});
}

static LLVMValueRef identity(const cpu_emitter *e, rf_op op, rf_type type)
{
    return cpu_splat(e, llvm_constant(e->u, type, ir_identity(op, type)), e->width);
}

/* What leaves every float as it is, NaN and -0 included, is not quite what an empty prefix gives. */
static LLVMValueRef only_active(const cpu_emitter *e, rf_op op, rf_type type, LLVMValueRef x, LLVMValueRef mask)
{
    LLVMValueRef neutral = op == RF_OP_fadd                       ? llvm_real(e->u, llvm.TypeOf(x), -0.0)
                           : op == RF_OP_fmin || op == RF_OP_fmax ? llvm_real(e->u, llvm.TypeOf(x), NAN)
                                                                  : identity(e, op, type);
    return mask ? llvm_select(e->u, cpu_to_bools(e, mask), x, neutral) : x;
}

static LLVMValueRef reduce_clusters(const cpu_emitter *e, rf_op op, rf_type type, LLVMValueRef x, uint32_t cluster)
{
    for (uint32_t step = 1; step < cluster; step *= 2) {
        uint32_t indices[CPU_MAX_WIDTH];
        for (uint32_t i = 0; i < e->width; i++)
            indices[i] = i ^ step;
        x = combine(e, op, type, x, cpu_shuffle(e, x, NULL, indices, e->width));
    }
    return x;
}

LLVMValueRef cpu_reduce(const cpu_emitter *e, rf_op op, rf_type type, LLVMValueRef x, LLVMValueRef mask)
{
    x = only_active(e, op, type, x, mask);
    for (uint32_t half = e->width / 2; half; half /= 2) {
        LLVMValueRef low = cpu_slice(e, x, 0, 1, half);
        x = combine(e, op, type, low, cpu_slice(e, x, half, 1, half));
    }
    return llvm.BuildExtractElement(e->u->builder, x, llvm_i32(e->u, 0), "");
}

static LLVMValueRef shift_up(const cpu_emitter *e, LLVMValueRef x, LLVMValueRef fill, uint32_t by)
{
    uint32_t indices[CPU_MAX_WIDTH];
    for (uint32_t i = 0; i < e->width; i++)
        indices[i] = e->width + i - by;
    return cpu_shuffle(e, fill, x, indices, e->width);
}

LLVMValueRef cpu_prefix(const cpu_emitter *e, rf_op op, rf_type type, LLVMValueRef x, LLVMValueRef mask)
{
    LLVMValueRef fill = identity(e, op, type);
    x = shift_up(e, only_active(e, op, type, x, mask), fill, 1);
    for (uint32_t step = 1; step < e->width; step *= 2)
        x = combine(e, op, type, x, shift_up(e, x, fill, step));
    return x;
}

static LLVMValueRef read_lane(cpu_emitter *e, LLVMValueRef x, rf_type type, LLVMValueRef lane)
{
    const llvm_unit *u = e->u;
    if (e->mask)
        x = llvm_select(u, cpu_to_bools(e, e->mask), x, llvm.ConstNull(llvm.TypeOf(x)));
    LLVMTypeRef index_type = llvm.TypeOf(lane);
    LLVMValueRef exists = llvm_compare(u, LLVMIntULT, lane, llvm_int(u, index_type, e->width));
    if (!llvm_lanes(index_type)) {
        LLVMValueRef value = cpu_lane_at(e, x, type, llvm_binary(u, LLVMAnd, lane, llvm_i32(u, e->width - 1)));
        return llvm_select(u, exists, value, llvm_constant(u, type, 0));
    }
    uint32_t indices[CPU_MAX_WIDTH], known = 0;
    for (; llvm.IsConstant(lane) && known < e->width; known++) {
        LLVMValueRef index = llvm.GetAggregateElement(lane, known);
        if (!index || !llvm.IsAConstantInt(index))
            break;
        indices[known] = (uint32_t)RF_MIN(llvm.ConstIntGetZExtValue(index), e->width);
    }
    if (known == e->width)
        return cpu_shuffle(e, x, NULL, indices, e->width);
    if (cpu_can_permute(e, type, e->width))
        return llvm_select(u, exists, cpu_permute(e, x, lane), llvm.ConstNull(llvm.TypeOf(x)));
    rf_type held = type == RF_BOOL ? RF_I32 : type;
    cpu_scatter from = {cpu_spill(e, CPU_SPILL_VALUES, llvm_cast(u, LLVMZExt, x, cpu_vector_type(e, held))),
                        llvm_binary(u, LLVMMul, lane, llvm_int(u, index_type, ir_bytes(held))), cpu_to_mask(e, exists),
                        held, 1};
    LLVMValueRef value;
    cpu_scattered_load(e, &from, &value, false);
    return llvm_cast(u, LLVMTrunc, value, llvm.TypeOf(x));
}

static void ballot(cpu_emitter *e, LLVMValueRef lanes)
{
    LLVMValueRef bits = cpu_mask_bits(e, lanes);
    for (uint32_t word = 0; word < 4; word++) {
        LLVMValueRef part = llvm_i32(e->u, 0);
        if (32 * word < e->width)
            part = llvm_binary(e->u, LLVMLShr, bits, llvm_int(e->u, llvm.TypeOf(bits), 32 * (uint64_t)word));
        cpu_set(e, e->at + word, llvm_cast(e->u, LLVMTrunc, part, e->u->types[RF_I32]));
    }
}

void cpu_emit_wave_op(cpu_emitter *e, const ir_inst *in)
{
    LLVMValueRef x = cpu_unfolded(e, in->src[0], cpu_get_vector(e, in->src[0])), result;
    const rf_op op = IR_ATTR(in, op);
    const rf_type type = in->type;
    if (in->op == RF_OP_wave_ballot) {
        ballot(e, cpu_mask_and(e, x, e->mask));
        return;
    }
    if (type == RF_BOOL && in->op != RF_OP_wave_any)
        x = cpu_to_bools(e, x);
    switch (in->op) {
    case RF_OP_wave_any: result = cpu_any(e, cpu_mask_and(e, x, e->mask)); break;
    case RF_OP_wave_read_lane: result = read_lane(e, x, type, cpu_get(e, in->src[1])); break;
    case RF_OP_wave_prefix: result = cpu_prefix(e, op, type, x, e->mask); break;
    case RF_OP_wave_read_first:
        result = !e->mask || cpu_is_uniform(&e->shapes, in->src[0])
                     ? cpu_get_lane(e, in->src[0], 0)
                     : cpu_lane_at(e, x, type, cpu_lowest_bit(e, cpu_mask_bits(e, e->mask)));
        break;
    default:
        result = cpu_is_uniform(&e->shapes, e->at)
                     ? cpu_reduce(e, op, type, x, e->mask)
                     : reduce_clusters(e, op, type, only_active(e, op, type, x, e->mask), IR_ATTR(in, cluster));
    }
    cpu_set(e, e->at, type == RF_BOOL && llvm_lanes(llvm.TypeOf(result)) ? cpu_to_mask(e, result) : result);
}
