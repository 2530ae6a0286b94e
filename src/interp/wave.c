/* The interpreter's wave and quad ops. Floats are combined from the lowest lane up. */
#include "interp/machine.h"

static lane_mask lanes_below(unsigned lane)
{
    return lane_bit(lane) - 1;
}

static void give_mask(machine *m, unsigned lane, lane_mask mask)
{
    for (uint32_t k = 0; k < 4; k++)
        interp_result(m, k)[lane] = (uint32_t)(mask >> 32 * k);
}

static uint64_t combine(const machine *m, rf_op op, rf_type result, rf_type type, uint64_t x, uint64_t y)
{
    return ir_evaluate(op, result, type, (uint64_t[3]){x, y}, m->flush);
}

/* The lanes that vote yes: for wave_all_equal, those that equal the first. */
static lane_mask ballot(const machine *m, const ir_inst *in)
{
    rf_val x = in->n_src ? in->src[0] : RF_NONE;
    const uint64_t *row = interp_row(m, x);
    rf_type type = interp_type(m, x);
    lane_mask yes = 0;
    FOR_LANES (m, lane)
        if (in->op != RF_OP_wave_all_equal ? row[lane]
                                           : combine(m, ir_is_float(type) ? RF_OP_feq : RF_OP_ieq, RF_BOOL, type,
                                                     row[lane], row[m->active_lanes[0]]))
            yes |= lane_bit(lane);
    return yes;
}

void interp_vote(machine *m, const ir_inst *in)
{
    lane_mask yes = ballot(m, in);
    const unsigned count = count_lanes(yes);
    uint64_t *out = interp_result(m, 0);
    FOR_LANES (m, lane) {
        switch (in->op) {
        case RF_OP_wave_is_first: out[lane] = lane == m->active_lanes[0]; break;
        case RF_OP_wave_any: out[lane] = yes != 0; break;
        case RF_OP_wave_count: out[lane] = count; break;
        case RF_OP_wave_prefix_count: out[lane] = count_lanes(yes & lanes_below(lane)); break;
        case RF_OP_wave_ballot: give_mask(m, lane, yes); break;
        default: out[lane] = yes == m->active;
        }
    }
}

void interp_match(machine *m, const ir_inst *in)
{
    const uint64_t *row = interp_row(m, in->src[0]);
    FOR_LANES (m, lane) {
        lane_mask same = 0;
        FOR_LANES (m, other)
            same |= row[other] == row[lane] ? lane_bit(other) : 0;
        give_mask(m, lane, same);
    }
}

uint32_t interp_source_lane(const machine *m, const ir_inst *in, unsigned lane)
{
    switch (in->op) {
    case RF_OP_wave_read_first: return m->active_lanes[0];
    case RF_OP_wave_read_lane: return (uint32_t)interp_row(m, in->src[1])[lane];
    case RF_OP_quad_read: return (lane & ~3u) + (uint32_t)interp_row(m, in->src[1])[lane] % 4;
    default: return lane ^ (IR_ATTR(in, axis) + 1);
    }
}

void interp_shuffle(machine *m, const ir_inst *in)
{
    const uint64_t *row = interp_row(m, in->src[0]);
    uint64_t *out = interp_result(m, 0);
    FOR_LANES (m, lane)
        out[lane] = interp_lane_value(m, row, interp_source_lane(m, in, lane));
}

/* The lanes whose values make up the result in `lane`. */
static lane_mask contributors(const machine *m, const ir_inst *in, unsigned lane)
{
    uint32_t cluster = IR_ATTR(in, cluster);
    if (in->op == RF_OP_wave_reduce)
        return cluster && cluster < m->width ? m->active & lanes_below(cluster) << (lane & ~(cluster - 1)) : m->active;
    lane_mask chosen = 0;
    for (uint32_t k = 1; k < in->n_src; k++)
        chosen |= (lane_mask)interp_row(m, in->src[k])[lane] << 32 * (k - 1);
    return m->active & lanes_below(lane) & (in->op == RF_OP_wave_prefix ? m->active : chosen);
}

void interp_scan(machine *m, const ir_inst *in)
{
    const rf_op op = (rf_op)IR_ATTR(in, op);
    const rf_type type = (rf_type)in->type;
    const uint64_t *row = interp_row(m, in->src[0]);
    uint64_t *out = interp_result(m, 0), total = 0;
    lane_mask summed = 0;
    FOR_LANES (m, lane) {
        lane_mask wanted = contributors(m, in, lane);
        if (summed & ~wanted)
            summed = 0;
        for (lane_mask rest = wanted & ~summed; rest; rest &= rest - 1) {
            uint64_t value = row[lowest_lane(rest)];
            total = summed ? combine(m, op, type, type, total, value) : value;
            summed |= lane_bit(lowest_lane(rest));
        }
        out[lane] = wanted ? total : ir_identity(op, type);
    }
}
