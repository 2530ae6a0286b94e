/* The interpreter's derivatives, by the rule of ir/analysis/quads.h. Each value that leads to one records the lanes
 * that hold it, and a repeatable op on the way also runs in the idle lanes of its quads, as in a GPU's whole-quad mode.
 * A mutable read cannot wait so long, as an idle lane may write in the meantime: it also runs before the split. */
#include "ir/analysis/quads.h"
#include "interp/machine.h"

static void need_early(interp_code *code, rf_val value, uint32_t split)
{
    interp_step *step = &code->steps[value];
    const unsigned op = code->fn->insts[value].op;
    if (!split || value < split || op == RF_OP_constant || op == RF_OP_param)
        return;
    step->early = step->early ? RF_MIN(step->early, split) : split;
}

/* Backward, so that it has seen all the uses of a value, and each list of errands ends up in program order. */
void interp_find_quad_values(rf_job *job, interp_code *code)
{
    const ir_function *fn = code->fn;
    if (!ir_has_derivatives(fn))
        return;
    const ir_places *places = ir_find_places(job, fn, NULL);
    for (uint32_t i = fn->n_insts; --i;) {
        const ir_inst *in = &fn->insts[i];
        interp_step *step = &code->steps[i];
        if (in->op == RF_OP_result) {
            step[-1].feeds_quad |= step->feeds_quad;
            need_early(code, i - 1, step->early);
            continue;
        }
        if (step->feeds_quad && ir_reads_mutable(in))
            need_early(code, i, places[i].own);
        if (step->early) {
            step->errand = code->steps[step->early].errand;
            code->steps[step->early].errand = i;
        }
        ir_differenced needed = ir_get_differenced(in);
        if (step->early || (step->feeds_quad && ir_is_repeatable(in)))
            needed = (ir_differenced){in->src, in->n_src};
        for (uint32_t k = 0; k < needed.count; k++) {
            code->steps[needed.at[k]].feeds_quad = true;
            need_early(code, needed.at[k], step->early);
        }
    }
}

interp_holders interp_holders_of(const machine *m, rf_val value)
{
    const int32_t row = m->frame->code->steps[value].row;
    if (row < 0 || interp_inst(m, value)->op == RF_OP_param) {
        const lane_mask lanes = row < 0 ? m->wave->threads : m->frame->entered;
        return (interp_holders){.computed = lanes, .held = lanes};
    }
    return m->frame->holders[row];
}

lane_mask interp_idle_helpers(const machine *m, const ir_inst *in)
{
    if (!ir_is_repeatable(in))
        return 0;
    lane_mask lanes = quads_of(m->active) & m->frame->entered & ~m->active;
    for (uint32_t k = 0; lanes && k < in->n_src; k++)
        lanes &= interp_holders_of(m, in->src[k]).held;
    return lanes;
}

void interp_hold_results(machine *m, lane_mask helpers)
{
    const interp_step *step = &m->frame->code->steps[m->frame->pc];
    for (uint32_t k = 0; k < step->results; k++)
        m->frame->holders[step[k].row] = (interp_holders){.computed = m->active, .held = m->active | helpers};
}

void interp_derivative_operands(const machine *m, rf_val value, unsigned lane, rf_axis axis, bool coarse,
                                uint64_t pair[2])
{
    const lane_mask held = interp_holders_of(m, value).held;
    const unsigned across = axis + 1u, first = lane & ~(coarse ? 3 : across);
    for (unsigned i = 0; i < 2; i++) {
        const unsigned source = first | i * across;
        pair[i] = has_lane(held, source) ? interp_row(m, value)[source] : 0;
    }
}

void interp_derivative(machine *m, const ir_inst *in)
{
    const rf_type type = (rf_type)in->type;
    uint64_t *out = interp_result(m, 0);
    FOR_LANES (m, lane) {
        uint64_t pair[2];
        interp_derivative_operands(m, in->src[0], lane, (rf_axis)IR_ATTR(in, axis), IR_ATTR(in, coarse), pair);
        out[lane] = ir_evaluate(RF_OP_fsub, type, type, (uint64_t[3]){pair[1], pair[0]}, m->flush);
    }
}
