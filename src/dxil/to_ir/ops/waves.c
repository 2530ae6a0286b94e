/* The ops between threads: waves, quads, derivatives and barriers. */
#include "dxil/to_ir/lowering.h"

/* Builds `op` on the first `count` arguments. */
static rf_val on_arguments(lowering *l, const dxil_inst *in, rf_op op, uint32_t count, const rf_attrs *attrs)
{
    rf_val x[5];
    for (uint32_t i = 0; i < count; i++)
        x[i] = lower_arg(l, in, i);
    return rf_build(l->b, op, x, count, NULL, 0, attrs);
}

rf_val lower_direct(lowering *l, const dxil_inst *in, const lower_rule *rule)
{
    l->self->uses_quads |= ir_ops[rule->what].flags & IR_QUAD;
    rf_val first = on_arguments(l, in, (rf_op)rule->what, in->count, NULL);
    return rule->how ? lower_results(l, in, first, rule->how) : first;
}

/* ---- Reductions and scans ---- */

typedef struct combiner {
    uint16_t on_signed, on_unsigned, on_floats, on_bools;
} combiner;

enum { SUM, PRODUCT, MINIMUM, MAXIMUM, AND, OR, XOR };

static const combiner combiners[] = {
    [SUM] = {RF_OP_iadd, RF_OP_iadd, RF_OP_fadd, RF_OP_ixor},
    [PRODUCT] = {RF_OP_imul, RF_OP_imul, RF_OP_fmul, RF_OP_iand},
    [MINIMUM] = {RF_OP_imin, RF_OP_umin, RF_OP_fmin, RF_OP_iand},
    [MAXIMUM] = {RF_OP_imax, RF_OP_umax, RF_OP_fmax, RF_OP_ior},
    [AND] = {RF_OP_iand, RF_OP_iand, RF_OP_nop, RF_OP_iand},
    [OR] = {RF_OP_ior, RF_OP_ior, RF_OP_nop, RF_OP_ior},
    [XOR] = {RF_OP_ixor, RF_OP_ixor, RF_OP_nop, RF_OP_ixor},
};

static uint32_t combining_op(const combiner *c, rf_type type, bool is_unsigned)
{
    return ir_is_float(type) ? c->on_floats
           : type == RF_BOOL ? c->on_bools
           : is_unsigned     ? c->on_unsigned
                             : c->on_signed;
}

/* what: the IR op. how: the combiner that the op numbers 0. */
LOWER_OP(combine)
{
    const uint32_t which = rule->how + lower_immediate(l, in, 1, rule->how == AND ? 3 : 4);
    const uint32_t op = combining_op(&combiners[which], in->overload, in->count > 2 && lower_immediate(l, in, 2, 2));
    return on_arguments(l, in, (rf_op)rule->what, 1, RF_WITH(.op = op));
}

LOWER_OP(multi_prefix)
{
    static const uint8_t order[] = {SUM, AND, OR, XOR, PRODUCT};
    const uint32_t op = combining_op(&combiners[order[lower_immediate(l, in, 5, sizeof order)]], in->overload, false);
    return on_arguments(l, in, RF_OP_wave_multi_prefix, 5, RF_WITH(.op = op));
}

LOWER_OP(multi_prefix_count)
{
    rf_val x[5];
    for (uint32_t i = 0; i < 5; i++)
        x[i] = rf_u2u(l->b, RF_I32, lower_arg(l, in, i));
    return rf_wave_multi_prefix(l->b, x[0], x[1], x[2], x[3], x[4], RF_WITH(.op = RF_OP_iadd));
}

/* ---- Quads ---- */

LOWER_OP(quad_swap)
{
    l->self->uses_quads = true;
    return on_arguments(l, in, RF_OP_quad_swap, 1, RF_WITH(.axis = lower_immediate(l, in, 1, RF_AXIS_DIAGONAL + 1)));
}

LOWER_OP(quad_vote)
{
    l->self->uses_quads = true;
    const bool all = lower_immediate(l, in, 1, 2);
    rf_val x = lower_arg(l, in, 0);
    for (rf_axis axis = RF_AXIS_X; axis <= RF_AXIS_Y; axis++)
        x = (all ? rf_iand : rf_ior)(l->b, x, rf_quad_swap(l->b, x, RF_WITH(.axis = axis)));
    return x;
}

/* what: the axis. how: whether it is coarse. */
LOWER_OP(derivative)
{
    return on_arguments(l, in, RF_OP_derivative, 1, RF_WITH(.axis = rule->what, .coarse = rule->how));
}

/* ---- Barriers ---- */

static rf_val barrier(lowering *l, bool waits, uint32_t memory, bool device_scope)
{
    const rf_scope scope = !memory                                     ? RF_SCOPE_NONE
                           : device_scope && memory & RF_MEMORY_DEVICE ? RF_SCOPE_DEVICE
                                                                       : RF_SCOPE_GROUP;
    if (!waits && !memory)
        return RF_NONE;
    return rf_barrier(
        l->b, RF_WITH(.exec_scope = waits ? RF_SCOPE_GROUP : RF_SCOPE_NONE, .memory_scope = scope, .memory = memory));
}

LOWER_OP(barrier_by_mode)
{
    enum { WAIT = 1, UAV_DEVICE = 2, UAV_GROUP = 4, GROUPSHARED = 8, LIMIT = 16 };
    const uint32_t mode = lower_immediate(l, in, 0, LIMIT);
    const uint32_t memory =
        (mode & (UAV_DEVICE | UAV_GROUP) ? RF_MEMORY_DEVICE : 0) | (mode & GROUPSHARED ? RF_MEMORY_SHARED : 0);
    return barrier(l, mode & WAIT, memory, mode & UAV_DEVICE);
}

/* A handle stands for all UAVs, and so do a node's records. */
LOWER_OP(barrier_by_memory)
{
    enum { UAVS = 1, GROUPSHARED = 2, RECORDS = 4 | 8, WAIT = 1, DEVICE_SCOPE = 4, LIMIT = 16 };
    const uint32_t types = in->sub == DXIL_OP_BarrierByMemoryType ? lower_immediate(l, in, 0, LIMIT) : UAVS;
    const uint32_t semantics = lower_immediate(l, in, 1, LIMIT);
    const bool in_group = !l->self->entry || l->self->entry->info.group_size[0];
    const uint32_t in_buffers = l->self->entry && l->self->entry->info.node ? UAVS | RECORDS : UAVS;
    const uint32_t memory =
        (types & in_buffers ? RF_MEMORY_DEVICE : 0) | (types & GROUPSHARED && in_group ? RF_MEMORY_SHARED : 0);
    return barrier(l, semantics & WAIT, memory, semantics & DEVICE_SCOPE || !in_group);
}

const lower_rule lower_wave_rules[DXIL_OP_COUNT] = {
    [DXIL_OP_WaveIsFirstLane] = {lower_direct, RF_OP_wave_is_first},
    [DXIL_OP_WaveAnyTrue] = {lower_direct, RF_OP_wave_any},
    [DXIL_OP_WaveAllTrue] = {lower_direct, RF_OP_wave_all},
    [DXIL_OP_WaveActiveAllEqual] = {lower_direct, RF_OP_wave_all_equal},
    [DXIL_OP_WaveActiveBallot] = {lower_direct, RF_OP_wave_ballot, 4},
    [DXIL_OP_WaveReadLaneAt] = {lower_direct, RF_OP_wave_read_lane},
    [DXIL_OP_WaveReadLaneFirst] = {lower_direct, RF_OP_wave_read_first},
    [DXIL_OP_WaveAllBitCount] = {lower_direct, RF_OP_wave_count},
    [DXIL_OP_WavePrefixBitCount] = {lower_direct, RF_OP_wave_prefix_count},
    [DXIL_OP_WaveMatch] = {lower_direct, RF_OP_wave_match, 4},
    [DXIL_OP_WaveActiveOp] = {combine, RF_OP_wave_reduce, SUM},
    [DXIL_OP_WaveActiveBit] = {combine, RF_OP_wave_reduce, AND},
    [DXIL_OP_WavePrefixOp] = {combine, RF_OP_wave_prefix, SUM},
    [DXIL_OP_WaveMultiPrefixOp] = {multi_prefix},
    [DXIL_OP_WaveMultiPrefixBitCount] = {multi_prefix_count},
    [DXIL_OP_QuadReadLaneAt] = {lower_direct, RF_OP_quad_read},
    [DXIL_OP_QuadOp] = {quad_swap},
    [DXIL_OP_QuadVote] = {quad_vote},
    [DXIL_OP_DerivCoarseX] = {derivative, RF_AXIS_X, true},
    [DXIL_OP_DerivCoarseY] = {derivative, RF_AXIS_Y, true},
    [DXIL_OP_DerivFineX] = {derivative, RF_AXIS_X, false},
    [DXIL_OP_DerivFineY] = {derivative, RF_AXIS_Y, false},
    [DXIL_OP_Barrier] = {barrier_by_mode},
    [DXIL_OP_BarrierByMemoryType] = {barrier_by_memory},
    [DXIL_OP_BarrierByNodeRecordHandle] = {barrier_by_memory},
    [DXIL_OP_BarrierByMemoryHandle] = {barrier_by_memory},
};
