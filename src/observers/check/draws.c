/* The checks that only a draw needs: what its stages hand on, the rules that they tell of, and its targets. */
#include "observers/check/checker.h"

#include <stdio.h>

/* ---- Between stages ---- */

/* An unset input is an undefined value like any other, which matters only where it is used. */
void check_transfer(void *context, const machine *m, const ir_inst *in, const interp_transfer *transfer)
{
    (void)m;
    checker *c = context;
    if (transfer->is_unset)
        doubt_input(c, transfer->lane, transfer->port);
    /* A trial does not watch the next stage, so there all that is handed on counts as used. */
    const bool counts = transfer->is_final || (c->judges && in->op == RF_OP_store_output);
    if (!counts || !c->doubts.count || !is_doubted(c, in->src[2], transfer->lane))
        return;
    char sink[sizeof(port_name) + 16];
    snprintf(sink, sizeof sink, "the output %s", interp_name_port(transfer->port).text);
    check_sink_in(c, in->src[2], lane_bit(transfer->lane), "output", sink);
}

bool doubts_output(void *context, const machine *m, rf_val value, unsigned lane)
{
    (void)m;
    const checker *c = context;
    return c->doubts.count && is_doubted(c, value, lane);
}

void check_fault(void *context, const machine *m, const interp_fault *fault)
{
    checker *c = context;
    if (has_lane(m->waves[fault->position / m->width].helpers, fault->position % m->width))
        return;
    const party side = {fault->action, fault->site, c->first_thread + fault->position};
    rf_finding *finding = report(c, fault->kind, fault->is_error, side, (party){0});
    if (finding)
        explain(c, finding, NULL, fault->advice, "%s", fault->message);
}

/* ---- Targets ---- */

static bool sees_target(const rf_view_descriptor *view, const observed_target *target)
{
    const uint64_t end = target->address + target->layers * target->layer_pitch;
    for (uint32_t layer = 0; layer < view->layers; layer++)
        for (uint32_t mip = 0; mip < view->mips; mip++) {
            const uint64_t start = view->address + (uint64_t)layer * view->layer_bytes + view->mip_offset[mip];
            if (start >= target->address && start < end && (start - target->address) % target->layer_pitch == 0)
                return true;
        }
    return false;
}

bool check_not_a_target(checker *c, const ir_inst *in, rf_val handle, unsigned lane, uint32_t memory)
{
    const observed_draw *draw = c->dispatch->draw;
    if (!draw || !memory || !ir_is(in, IR_READS | IR_WRITES))
        return true;
    if (in->op == RF_OP_write_feedback && handle != in->src[0]) /* it fetches no texel */
        return true;
    const rf_view_descriptor *view = interp_view(c->m, handle, lane);
    for (uint32_t i = 0; view && i <= RF_MAX_TARGETS; i++) {
        const observed_target *target = &draw->targets[i];
        if (target->memory != memory || !target->is_written || !sees_target(view, target))
            continue;
        rf_finding *finding = report(c, RF_FINDING_TARGET_FEEDBACK, true, this_party(c, "use", lane), (party){0});
        const spot_name name = name_binding(c->m, c->dispatch, handle, lane);
        const char *advice = "What it holds during the draw is undefined. Copy it first, or draw to another texture.";
        if (finding && i == RF_MAX_TARGETS)
            explain(c, finding, &name, advice, "%s is the depth target, which this draw writes", name.resource);
        else if (finding)
            explain(c, finding, &name, advice, "%s is target %u of this draw", name.resource, i);
        return false;
    }
    return true;
}

/* The last of the stage's own ops with an effect that the wave size, or in a run for it the precision, may reach. */
static uint32_t suspect_output(const checker *c)
{
    const interp_program *program = c->m->program;
    const bool any_will_do = c->m->launch->rounds_relaxed || !c->survey->first_observer;
    for (uint32_t site = program->sites; --site;) {
        const ir_inst *in = inst_at_site(program, site);
        if ((any_will_do || c->survey->sites[site].wave_origin) && ir_is(in, IR_WRITES) && !interp_is_common(in))
            return site;
    }
    return c->survey->first_observer;
}

/* A primitive is drawn before its stage runs another group, so the latest one has made the sample. */
void watch_sample(void *context, const machine *m, const interp_sample *sample)
{
    (void)m;
    const checker *c = context;
    const bool is_own = observed_stage(c->dispatch) == RF_STAGE_PIXEL;
    for (uint32_t i = 0; i <= RF_MAX_TARGETS; i++) {
        const uint8_t *texel = sample->texels[i];
        if (!texel)
            continue;
        watch *w = &c->watches[c->dispatch->draw->targets[i].memory - 1];
        const uint32_t size = rf_format_describe(sample->formats[i])->bytes;
        if (w->address < texel || w->address >= texel + size || (w->site && sample->fate != RF_SAMPLE_PASSED))
            continue;
        *w = (watch){
            .address = w->address,
            .site = suspect_output(c),
            .thread = c->first_thread + (is_own ? sample->position : 0),
            .format = sample->formats[i],
            .size = size,
            .start = texel,
        };
        snprintf(w->name.resource, sizeof w->name.resource, i < RF_MAX_TARGETS ? "SV_Target%u" : "SV_Depth", i);
        snprintf(w->name.element, sizeof w->name.element, "[%u, %u]", sample->x, sample->y);
    }
}

/* ---- Races ---- */

bool is_in_raster_order(const checker *c, const ir_inst *in, uint32_t earlier, uint32_t now)
{
    const machine *m = c->m;
    if (observed_stage(c->dispatch) != RF_STAGE_PIXEL || !interp_binding(m, in->src[0])->rasterizer_ordered)
        return false;
    const interp_stage *stage = m->launch->stage;
    const interp_thread a = stage->name_thread(stage, earlier / m->group_threads, earlier % m->group_threads);
    const interp_thread b = stage->name_thread(stage, now / m->group_threads, now % m->group_threads);
    return a.id[0] == b.id[0] && a.id[1] == b.id[1] && a.id[2] == b.id[2];
}

const char *draw_race_advice(const checker *c, const ir_inst *in)
{
    const rf_stage stage = observed_stage(c->dispatch);
    if (rf_stage_describe(stage)->has_groups)
        return NULL;
    if (stage != RF_STAGE_PIXEL)
        return "A draw's threads run in any order, and a vertex may be shaded more than once. Use an atomic.";
    if (interp_binding(c->m, in->src[0])->rasterizer_ordered)
        return "A rasterizer-ordered view orders only the threads of one pixel. Give each pixel its own element.";
    return "Pixels run in any order, even at one place. Use an atomic, or a rasterizer-ordered view.";
}
