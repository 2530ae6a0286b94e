/* The derived wave and quad ops, in terms of the few that a target has to provide. */
#include "ir/emit.h"
#include "passes/linear/linear.h"

static rf_val lane_index(rf_builder *b)
{
    return rf_sysval(b, RF_WITH(.sysval = RF_SV_lane));
}

static rf_val wave_all(rf_builder *b, rf_val x)
{
    return rf_inot(b, rf_wave_any(b, rf_inot(b, x), NULL));
}

static rf_val wave_count(rf_builder *b, rf_val x, uint32_t wave_size)
{
    rf_val ballot = rf_wave_ballot(b, x, NULL), count = rf_bit_count(b, ballot);
    for (uint32_t word = 1; word < wave_size / 32; word++)
        count = rf_iadd(b, count, rf_bit_count(b, ballot + word));
    return count;
}

/* x in the lane whose index is this one's without the bits `cleared`, and with the bits `set`. */
static rf_val quad_neighbour(rf_builder *b, rf_val x, uint32_t cleared, rf_val set)
{
    rf_val lane = lane_index(b);
    return rf_wave_read_lane(b, x, rf_ior(b, rf_iand(b, lane, rf_u32(b, ~cleared)), set), NULL);
}

static rf_val derivative(rf_builder *b, rf_val x, rf_axis axis, bool coarse)
{
    uint32_t step = axis == RF_AXIS_X ? 1 : 2, cleared = coarse ? 3 : step;
    rf_val from = quad_neighbour(b, x, cleared, rf_u32(b, 0));
    return rf_fsub(b, quad_neighbour(b, x, cleared, rf_u32(b, step)), from);
}

/* The lanes that equal the first one leave with their ballot, until none is left. */
static void match(rf_builder *b, rf_val x, rf_val *masks)
{
    x = bits_of(b, x);
    rf_label done = rf_block(b), again = rf_loop(b, NULL, 0);
    rf_val same = rf_ieq(b, x, rf_wave_read_first(b, x, NULL));
    rf_val ballot = rf_wave_ballot(b, same, NULL);
    rf_if(b, same);
    rf_break(b, done, (rf_val[]){ballot, ballot + 1, ballot + 2, ballot + 3}, 4);
    rf_end(b, NULL);
    rf_continue(b, again, NULL, 0);
    rf_end(b, NULL);
    rf_end(b, masks);
}

/* Every lane walks the whole wave, and takes in the lower active lanes that its mask names. */
static rf_val multi_prefix(rf_builder *b, rf_op op, rf_val x, const rf_val *masks, uint32_t wave_size)
{
    rf_type type = rf_type_of(b, x);
    rf_val lane = lane_index(b), active = rf_wave_ballot(b, rf_imm(b, RF_BOOL, 1), NULL), one = rf_u32(b, 1);
    rf_val total = rf_imm(b, type, ir_identity(op, type));
    for (uint32_t first = 0; first < wave_size; first += 32) {
        rf_val members = rf_iand(b, masks[first / 32], active + first / 32);
        rf_label done = rf_block(b), loop = rf_loop(b, (rf_val[]){rf_u32(b, first), total}, 2);
        rf_val member = rf_iand(b, rf_ushr(b, members, loop), one);
        member = rf_ieq(b, member, one);
        rf_val counts = rf_iand(b, member, rf_ult(b, loop, lane));
        rf_val with = build_binary(b, op, loop + 1, rf_wave_read_lane(b, x, loop, NULL));
        rf_val next[2];
        next[0] = rf_iadd(b, loop, one);
        next[1] = rf_select(b, counts, with, loop + 1);
        rf_if(b, rf_ieq(b, next[0], rf_u32(b, RF_MIN(first + 32, wave_size))));
        rf_break(b, done, &next[1], 1);
        rf_end(b, NULL);
        rf_continue(b, loop, next, 2);
        rf_end(b, NULL);
        rf_end(b, &total);
    }
    return total;
}

static bool lower(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    rf_builder *b = r->b;
    const uint32_t wave_size = *(const uint32_t *)r->context;
    rf_val other;
    switch (in->op) {
    case RF_OP_wave_all: *out = wave_all(b, src[0]); break;
    case RF_OP_wave_count: *out = wave_count(b, src[0], wave_size); break;
    case RF_OP_wave_match: match(b, src[0], out); break;
    case RF_OP_derivative: *out = derivative(b, src[0], IR_ATTR(in, axis), IR_ATTR(in, coarse)); break;
    case RF_OP_quad_read: *out = quad_neighbour(b, src[0], 3, rf_iand(b, src[1], rf_u32(b, 3))); break;
    case RF_OP_wave_multi_prefix: *out = multi_prefix(b, IR_ATTR(in, op), src[0], src + 1, wave_size); break;
    case RF_OP_wave_prefix_count: *out = rf_wave_prefix(b, rf_u2u(b, RF_I32, src[0]), RF_WITH(.op = RF_OP_iadd)); break;
    case RF_OP_wave_is_first:
        other = lane_index(b);
        *out = rf_ieq(b, other, rf_wave_read_first(b, other, NULL));
        break;
    case RF_OP_wave_all_equal:
        other = rf_wave_read_first(b, src[0], NULL);
        *out = wave_all(b, ir_is_float(rf_type_of(b, other)) ? rf_feq(b, src[0], other) : rf_ieq(b, src[0], other));
        break;
    case RF_OP_quad_swap:
        other = lane_index(b);
        *out = rf_wave_read_lane(b, src[0], rf_ixor(b, other, rf_u32(b, IR_ATTR(in, axis) + 1)), NULL);
        break;
    default: return false;
    }
    return true;
}

void pass_lower_waves(ir_module *module, uint32_t wave_size)
{
    if (ir_module_has_any(module, IR_LANES))
        ir_rewrite_module(module, lower, &wave_size);
}
