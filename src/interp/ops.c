/* Which function implements each intrinsic, and the intrinsics that take a line or two. */
#include "interp/stage.h"

static void give(machine *m, uint64_t value)
{
    interp_give(m, interp_result(m, 0), value);
}

static void give_zero(machine *m, const ir_inst *in)
{
    (void)in;
    give(m, 0);
}

static void give_true(machine *m, const ir_inst *in)
{
    (void)in;
    give(m, 1);
}

static void is_helper(machine *m, const ir_inst *in)
{
    (void)in;
    FOR_LANES (m, lane)
        interp_result(m, 0)[lane] = has_lane(m->wave->helpers, lane);
}

/* It is there for observers to see. */
static void unknown_id(machine *m, const ir_inst *in)
{
    (void)m, (void)in;
}

static void argument_block(machine *m, const ir_inst *in)
{
    (void)in;
    give(m, (uintptr_t)m->launch->arguments);
}

static void read_clock(machine *m, const ir_inst *in)
{
    (void)in;
    give(m, m->wave->steps);
}

static void copy(machine *m, const ir_inst *in)
{
    uint64_t *out = interp_result(m, 0);
    FOR_LANES (m, lane)
        out[lane] = interp_row(m, in->src[0])[lane];
}

static void sysval(machine *m, const ir_inst *in)
{
    uint64_t *out = interp_result(m, 0);
    if (!ir_is_sysval(in, IR_SV_OF_WAVE))
        m->launch->stage->run_op(m, in);
    else if (IR_ATTR(in, sysval) == RF_SV_wave_size)
        give(m, m->width);
    else
        FOR_LANES (m, lane)
            out[lane] = lane;
}

interp_handler *const interp_handlers[IR_OP_COUNT] = {
    [RF_OP_uninit] = give_zero,
    [RF_OP_opaque_true] = give_true,
    [RF_OP_is_helper] = is_helper,
    [RF_OP_clock] = read_clock,
    [RF_OP_sysval] = sysval,
    [RF_OP_convert] = interp_convert,
    [RF_OP_unknown_id] = unknown_id,

    [RF_OP_variable] = interp_variable,
    [RF_OP_load] = interp_load,
    [RF_OP_store] = interp_store,
    [RF_OP_atomic] = interp_modify,
    [RF_OP_handle] = interp_handle,
    [RF_OP_handle_from_bits] = interp_handle_from_bits,
    [RF_OP_handle_to_bits] = copy,
    [RF_OP_buf_load] = interp_load,
    [RF_OP_buf_store] = interp_store,
    [RF_OP_buf_atomic] = interp_modify,
    [RF_OP_buf_size] = interp_buf_size,
    [RF_OP_buf_counter] = interp_buf_counter,
    [RF_OP_argument_block] = argument_block,
    [RF_OP_global_load] = interp_load,
    [RF_OP_global_store] = interp_store,
    [RF_OP_global_atomic] = interp_modify,

    [RF_OP_tex_load] = interp_tex_load,
    [RF_OP_tex_store] = interp_tex_store,
    [RF_OP_tex_atomic] = interp_tex_atomic,
    [RF_OP_tex_size] = interp_tex_size,
    [RF_OP_tex_sample_position] = interp_tex_sample_position,
    [RF_OP_tex_sample] = interp_tex_filter,
    [RF_OP_tex_gather] = interp_tex_filter,
    [RF_OP_tex_gather_raw] = interp_tex_filter,
    [RF_OP_tex_lod] = interp_tex_filter,
    [RF_OP_write_feedback] = interp_write_feedback,

    [RF_OP_wave_is_first] = interp_vote,
    [RF_OP_wave_any] = interp_vote,
    [RF_OP_wave_all] = interp_vote,
    [RF_OP_wave_all_equal] = interp_vote,
    [RF_OP_wave_ballot] = interp_vote,
    [RF_OP_wave_count] = interp_vote,
    [RF_OP_wave_prefix_count] = interp_vote,
    [RF_OP_wave_match] = interp_match,
    [RF_OP_wave_read_first] = interp_shuffle,
    [RF_OP_wave_read_lane] = interp_shuffle,
    [RF_OP_quad_read] = interp_shuffle,
    [RF_OP_quad_swap] = interp_shuffle,
    [RF_OP_wave_reduce] = interp_scan,
    [RF_OP_wave_prefix] = interp_scan,
    [RF_OP_wave_multi_prefix] = interp_scan,
    [RF_OP_derivative] = interp_derivative,

    [RF_OP_query_begin] = interp_query_op,
    [RF_OP_query_proceed] = interp_query_op,
    [RF_OP_query_abort] = interp_query_op,
    [RF_OP_query_commit] = interp_query_op,
    [RF_OP_query_get] = interp_query_op,
};

bool interp_is_common(const ir_inst *in)
{
    switch (in->op) {
    case RF_OP_sysval: return ir_is_sysval(in, IR_SV_OF_WAVE);
    case RF_OP_nop:
    case RF_OP_note:
    case RF_OP_constant:
    case RF_OP_result:
    case RF_OP_param:
    case RF_OP_call:
    case RF_OP_barrier: return true;
    default: return ir_is_alu(in->op) || ir_is(in, IR_FLOW) || interp_handlers[in->op];
    }
}
