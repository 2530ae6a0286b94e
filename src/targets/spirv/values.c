/* What is known about IR values, and the small expressions that all parts of the writer build. */
#include "targets/spirv/writer.h"

#include "base/number.h"

enum { BOUND_DEPTH = 7 }; /* how many ops deep spirv_upper_bound looks */

static uint64_t sysval_bound(const spirv_writer *w, const ir_inst *in)
{
    const uint32_t *size = w->entry->info.group_size;
    switch (IR_ATTR(in, sysval)) {
    case RF_SV_local_id: return size[IR_ATTR(in, component)] - 1;
    case RF_SV_local_index: return size[0] * size[1] * size[2] - 1;
    case RF_SV_lane: return 127;
    case RF_SV_wave_size: return RF_MAX_WAVE_SIZE;
    default: return UINT32_MAX;
    }
}

// NOLINTNEXTLINE(misc-no-recursion): at most BOUND_DEPTH deep
static uint64_t upper_bound(const spirv_writer *w, rf_val value, unsigned depth)
{
    const ir_inst *in = &w->fn->insts[value];
    if (in->op == RF_OP_constant)
        return in->bits;
    uint64_t all = rf_low_bits(ir_bits((rf_type)in->type));
    if (!depth)
        return all;
    uint64_t a;
    uint64_t b;
    switch (in->op) {
    case RF_OP_sysval: return sysval_bound(w, in);
    case RF_OP_loop:
    case RF_OP_result: a = rf_map_get(&w->counters, value); return a ? a - 1 : all;
    case RF_OP_u2u: a = upper_bound(w, in->src[0], depth - 1); return RF_MIN(a, all);
    case RF_OP_iand:
    case RF_OP_umin:
        b = upper_bound(w, in->src[1], depth - 1);
        a = upper_bound(w, in->src[0], depth - 1);
        return RF_MIN(a, b);
    case RF_OP_iadd:
    case RF_OP_ior:
    case RF_OP_ixor:
    case RF_OP_imul:
        if (all > UINT32_MAX || (b = upper_bound(w, in->src[1], depth - 1)) == all)
            return all;
        a = upper_bound(w, in->src[0], depth - 1);
        return RF_MIN(in->op == RF_OP_imul ? a * b : a + b, all);
    case RF_OP_ishl:
    case RF_OP_ushr:
        if (!ir_get_constant(w->fn, in->src[1], &b) || b >= ir_bits((rf_type)in->type) || all > UINT32_MAX)
            return all;
        a = upper_bound(w, in->src[0], depth - 1);
        return RF_MIN(in->op == RF_OP_ishl ? a << b : a >> b, all);
    case RF_OP_udiv:
    case RF_OP_urem:
        if (!ir_get_constant(w->fn, in->src[1], &b) || !b)
            return all;
        return in->op == RF_OP_urem ? b - 1 : upper_bound(w, in->src[0], depth - 1) / b;
    default: return all;
    }
}

uint64_t spirv_upper_bound(const spirv_writer *w, rf_val value)
{
    return upper_bound(w, value, BOUND_DEPTH);
}

/* The most that a loop parameter reaches, if it starts as `first`, and becomes `next` only where `test` is `holds`. */
static uint64_t counter_bound(const spirv_writer *w, rf_val counter, rf_val first, rf_val next, rf_val test, bool holds)
{
    const ir_inst *compare = &w->fn->insts[test], *advance = &w->fn->insts[next];
    unsigned op = compare->op;
    if (!ir_is(compare, IR_COMPARES))
        return UINT32_MAX;
    /* As `next` op `end`. "Not x <= y" is "y < x". */
    const bool ordered = !ir_is(compare, IR_COMMUTES);
    const bool swapped = ordered && !holds;
    if (compare->src[swapped] != next || (!ordered && holds != (op == RF_OP_ine)))
        return UINT32_MAX;
    rf_val end = compare->src[!swapped];
    bool strict = !ordered || holds == (op == RF_OP_ilt || op == RF_OP_ult);
    uint64_t start = spirv_upper_bound(w, first), limit = spirv_upper_bound(w, end), step;
    uint64_t most = RF_MAX(start, limit - (strict && limit));
    if (op == RF_OP_ult || op == RF_OP_ule)
        return most;
    if (advance->op != RF_OP_iadd || advance->src[0] != counter || !ir_get_constant(w->fn, advance->src[1], &step) ||
        !step || most + step > INT32_MAX)
        return UINT32_MAX;
    if (ordered)
        return most;
    bool meets = ir_get_constant(w->fn, first, &start) && ir_get_constant(w->fn, end, &limit) && start < limit &&
                 (limit - start) % step == 0;
    return meets ? limit - step : UINT32_MAX;
}

void spirv_bound_counters(spirv_writer *w, uint32_t loop, const ir_inst *again, rf_val test, bool holds)
{
    for (uint32_t k = 0; k < again->n_src; k++) {
        if (spirv_type_of(w, loop + k) != RF_I32)
            continue;
        uint64_t bound = counter_bound(w, loop + k, w->fn->insts[loop].src[k], again->src[k], test, holds);
        if (bound < UINT32_MAX)
            *rf_map_slot(w->job, &w->counters, loop + k) = (uint32_t)bound + 1;
    }
}

SpvId spirv_bitcast(spirv_writer *w, SpvId x, rf_type from, rf_type to)
{
    return from == to ? x : SPV_OP(w, Bitcast, spirv_type(w, to), x);
}

SpvId spirv_resize(spirv_writer *w, SpvId x, rf_type from, rf_type to, bool is_signed)
{
    if (from == to)
        return x;
    if (to == RF_BOOL)
        return SPV_OP(w, INotEqual, w->boolean, spirv_bitcast(w, x, from, ir_int_type(from)),
                      spirv_constant(w, ir_int_type(from), 0));
    if (from == RF_BOOL)
        return SPV_OP(w, Select, spirv_type(w, to), x, spirv_constant(w, to, UINT64_MAX), spirv_constant(w, to, 0));
    if (ir_bits(from) == ir_bits(to))
        return spirv_bitcast(w, x, from, to);
    bool floats = ir_is_float(from) && to != RF_I8;
    rf_type resized = floats ? (rf_type)(ir_int_type(to) - RF_I16 + RF_F16) : ir_int_type(to);
    if (!floats)
        x = spirv_bitcast(w, x, from, ir_int_type(from));
    SpvOp op = floats ? SpvOpFConvert : is_signed ? SpvOpSConvert : SpvOpUConvert;
    return spirv_bitcast(w, spirv_op(w, op, SPV_LIST(spirv_type(w, resized), x)), resized, to);
}

SpvId spirv_add(spirv_writer *w, SpvId x, uint32_t constant)
{
    if (!x)
        return spirv_u32(w, constant);
    return constant ? SPV_OP(w, IAdd, w->u32, x, spirv_u32(w, constant)) : x;
}

SpvId spirv_compose(spirv_writer *w, rf_type type, const SpvId *parts, uint32_t count)
{
    if (count == 1)
        return parts[0];
    uint32_t operands[5] = {spirv_vector_type(w, type, count)};
    for (uint32_t i = 0; i < count; i++)
        operands[1 + i] = parts[i];
    return spirv_op(w, SpvOpCompositeConstruct, operands, 1 + count);
}

SpvId spirv_gather(spirv_writer *w, const rf_val *values, uint32_t count)
{
    SpvId parts[4] = {0};
    for (uint32_t i = 0; i < count; i++)
        parts[i] = spirv_value(w, values[i]);
    return spirv_compose(w, spirv_type_of(w, values[0]), parts, count);
}

void spirv_set_results(spirv_writer *w, SpvId vector, rf_type type, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (spirv_is_used(w, i))
            w->ids[w->at + i] = SPV_OP(w, CompositeExtract, spirv_type(w, type), vector, i);
}

SpvId spirv_clamped_index(spirv_writer *w, rf_val value, uint32_t count, uint32_t scale, uint32_t add)
{
    uint64_t constant = 0;
    if (!value || ir_get_constant(w->fn, value, &constant))
        return spirv_u32(w, (uint32_t)RF_MIN(constant, (uint64_t)count - 1) * scale + add);
    SpvId index = spirv_value(w, value);
    if (spirv_upper_bound(w, value) >= count)
        index = SPV_GLSL(w, UMin, w->u32, index, spirv_u32(w, count - 1));
    return spirv_add(w, scale > 1 ? SPV_OP(w, IMul, w->u32, index, spirv_u32(w, scale)) : index, add);
}
