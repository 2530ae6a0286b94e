/* Derivatives of values that only a part of a quad has computed, which a GPU leaves undefined even where
 * ir/analysis/quads.h gives them a meaning.
 *
 * The source need not be to blame. DXC pins the operand of a derivative only where it is computed unconditionally; from
 * a loop, even an unrolled one, or a branch it may sink the arithmetic and the reads into a further branch, and for
 * SampleCmpBias from anywhere. What it may have moved so is only a note. */
#include "ir/analysis/quads.h"
#include "observers/check/checker.h"

void quads_before_branch(const checker *c)
{
    const machine *m = c->m;
    const lane_mask whole = ~quads_of(~m->active);
    for (unsigned lane = 0; lane < m->width; lane += 4)
        if (has_lane(whole, lane))
            c->waves[m->wave->index].last_whole[lane / 4] = current_site(m);
}

static bool is_never_pinned(const ir_inst *in)
{
    if (in->op != RF_OP_tex_sample)
        return false;
    const rf_tex_args args = ir_get_tex_args(in->src);
    return args.reference && args.bias;
}

/* Whether the compiler may have moved the running derivative past a branch. Two places in one call of a function have
 * an order. A derivative that the source has first may still follow the branch of an earlier, unrolled iteration; then
 * its first copy comes before the branch's. */
static bool may_have_sunk(const checker *c, uint32_t branch)
{
    const machine *m = c->m;
    const site_facts *sites = c->survey->sites;
    const ir_location *split = location_of(m->program, branch), *own = location_of(m->program, current_site(m));
    const uint32_t first_copy = sites[current_site(m)].first_copy;
    if (!own) /* Only source lines show a loop that was unrolled. */
        return true;
    if (!split || split->file != own->file || split->call != own->call)
        return sites[branch].conditional || sites[first_copy].unrolled || is_never_pinned(interp_inst(m, m->frame->pc));
    const bool written_first = own->line != split->line ? own->line < split->line : own->column < split->column;
    return written_first && sites[branch].first_copy < first_copy;
}

static void note_sunk_operand(checker *c, unsigned lane, unsigned absent)
{
    rf_finding *finding = report(c, RF_FINDING_BROKEN_QUAD, false, this_party(c, "derivative", lane), (party){0});
    if (finding)
        explain(c, finding, NULL,
                "If the source computes it before the branch, the compiler has moved it. SampleGrad is safe from that.",
                "a derivative is taken of a value that is computed in a branch which lane %u of its quad skips",
                absent % 4);
}

static void check_operand(checker *c, rf_val value)
{
    const machine *m = c->m;
    const interp_holders holders = interp_holders_of(m, value);
    const bool everywhere = c->survey->sites[m->frame->code->first_site + value].everywhere;
    const lane_mask absent = ~(everywhere ? holders.held : holders.computed);
    const lane_mask repeatable = ~quads_of(~holders.held);
    const uint32_t *last_whole = c->waves[m->wave->index].last_whole;
    for (lane_mask rest = quads_of(absent) & m->active; rest; rest &= rest - 1) {
        const unsigned lane = lowest_lane(rest), other = lowest_lane(quads_of(lane_bit(lane)) & absent);
        if (has_lane(repeatable, lane) && may_have_sunk(c, last_whole[lane / 4]))
            note_sunk_operand(c, lane, other);
        else
            doubt_results(c, RF_FINDING_BROKEN_QUAD, lane, other);
    }
}

void check_derivatives(checker *c, const ir_inst *in)
{
    const ir_differenced operands = ir_get_differenced(in);
    for (uint32_t k = 0; k < operands.count; k++)
        check_operand(c, operands.at[k]);
}
