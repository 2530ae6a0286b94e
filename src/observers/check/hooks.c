/* The interpreter's calls into the checker, and the checks that need no memory of the past: barriers, descriptors,
 * loops and non-finite results. */
#include "observers/check/checker.h"

#include "base/number.h"

#include <inttypes.h>
#include <math.h>

/* ---- Groups and barriers ---- */

static void start_run(machine *m)
{
    checker *c = m->checker;
    c->waves = RF_NEW(m->job, wave_facts, m->wave_count);
    c->sites = RF_NEW(m->job, const rf_site *, m->program->sites);
    c->verified = rf_zalloc(m->job, m->program->sites, sizeof *c->verified);
    c->shadows = shadows_create(m);
    for (int i = 0; i < ORDERS; i++)
        c->orders[i] = order_create(m, i);
}

static void tick(machine *m)
{
    if (++m->checker->clock == UINT32_MAX)
        rf_fail(m->job, RF_ERR_LIMIT, "the checker can follow only %u barriers and wave ops in a dispatch", UINT32_MAX);
}

void check_group_start(machine *m)
{
    checker *c = m->checker;
    if (!m->group_index)
        start_run(m);
    c->first_thread = (uint32_t)m->group_index * m->group_threads;
    rf_map_clear(&c->repeats);
    tick(m);
    for (int i = 0; i < ORDERS; i++)
        order_start_group(m, c->orders[i]);
    if (c->tracing)
        trace_group(m);
}

void check_group_end(machine *m)
{
    for (int i = 0; i < ORDERS; i++)
        order_end_group(m, m->checker->orders[i]);
}

static bool fences(const ir_inst *barrier, int which)
{
    return IR_ATTR(barrier, memory) & (which == SHARED_ORDER ? RF_MEMORY_SHARED : RF_MEMORY_DEVICE);
}

static void report_divergence(machine *m, party arrived, party absent)
{
    rf_finding *finding = report(m, RF_FINDING_DIVERGENT_BARRIER, true, arrived, absent);
    if (finding)
        explain(m, finding, NULL,
                "Every thread of the group must reach it. Move it out of the branch, and do not return before it.",
                "only some threads of the group reach this barrier");
}

static void reach_barrier(machine *m, const ir_inst *in)
{
    lane_mask absent = m->wave->threads & ~m->active;
    if (IR_ATTR(in, exec_scope) >= RF_SCOPE_GROUP) {
        if (absent)
            report_divergence(m, this_party(m, "barrier", m->active_lanes[0]),
                              (party){"no barrier", 0, thread_of(m, lowest_lane(absent))});
        return;
    }
    tick(m);
    for (int i = 0; i < ORDERS; i++)
        if (fences(in, i))
            order_fence(m, m->checker->orders[i], IR_ATTR(in, memory_scope) == RF_SCOPE_DEVICE);
}

static party waiting_party(const machine *m, const interp_wave *wave)
{
    uint32_t thread = m->checker->first_thread + wave->index * m->width + lowest_lane(wave->active);
    return wave->waiting ? (party){"barrier", wave->frame->code->first_site + wave->frame->pc - 1, thread}
                         : (party){"no barrier", 0, thread};
}

void check_barrier(machine *m)
{
    const interp_wave *first = m->waves;
    while (!first->waiting)
        first++;
    party arrived = waiting_party(m, first);
    for (uint32_t i = 0; i < m->wave_count; i++)
        if (waiting_party(m, &m->waves[i]).site != arrived.site)
            report_divergence(m, arrived, waiting_party(m, &m->waves[i]));
    const ir_inst *in = inst_at_site(m->program, arrived.site);
    tick(m);
    m->checker->synced_at = m->checker->clock;
    for (int i = 0; i < ORDERS; i++)
        order_barrier(m, m->checker->orders[i], fences(in, i), IR_ATTR(in, memory_scope) == RF_SCOPE_DEVICE);
}

/* ---- Loops ---- */

/* Blames the open loop that has repeated most, which may be a caller's. */
void check_iteration(machine *m)
{
    if (m->wave->steps <= m->checker->log->desc.max_steps)
        return;
    party loop = {"loop"};
    uint64_t most = 0;
    for (const interp_frame *frame = m->frame; frame; frame = frame->caller) {
        const interp_code *code = frame->code;
        uint32_t open = code->steps[frame->pc].depth + 1;
        for (const interp_scope *scope = frame->scopes; scope < frame->scopes + open; scope++) {
            if (scope->iterations <= most)
                continue;
            most = scope->iterations;
            loop.site = code->first_site + scope->back_edge;
        }
    }
    loop.thread = thread_of(m, lowest_lane(m->frame->scopes[m->frame->code->steps[m->frame->pc].depth].pending));
    rf_finding *finding = report(m, RF_FINDING_ENDLESS_LOOP, true, loop, (party){0});
    if (finding)
        explain(m, finding, NULL,
                "If it does end, raise the step budget. A wait for another thread may last for ever on a GPU.",
                "this loop has not ended after %" PRIu64 " iterations and %" PRIu64 " instructions", most,
                m->checker->log->desc.max_steps);
    m->stopped = m->checker->endless = true;
}

/* ---- Descriptors ---- */

static const check_slot *slot_in(const machine *m, const void *descriptor, uint32_t binding)
{
    const rf_descriptor_range *range = &m->launch->arguments->ranges[binding];
    uint64_t element = ((uintptr_t)descriptor - range->address) / interp_descriptor_size(m, binding);
    return element < range->count ? &m->checker->inputs->bindings[binding].slots[element] : NULL;
}

const check_slot *slot_of(const machine *m, const void *descriptor, uint32_t binding)
{
    const check_slot *slot = slot_in(m, descriptor, binding);
    for (uint32_t i = 0; !slot && i < m->module->bindings.count; i++)
        slot = slot_in(m, descriptor, i);
    return slot;
}

/* Returns whether the lane's descriptor is sound. */
static bool check_descriptor(machine *m, const ir_inst *in, rf_val handle, unsigned lane)
{
    const rf_binding_info *binding = interp_binding(m, handle);
    const void *descriptor = (const void *)(uintptr_t)interp_row(m, handle)[lane];
    const check_slot *slot = slot_of(m, descriptor, IR_ATTR(interp_inst(m, handle), index));
    const ir_held held = slot ? slot->held : (ir_held){0};
    const ir_need need = ir_need_of(m->module, m->frame->code->fn, in, handle);
    const bool is_null = held.bound && held.kind == RF_KIND_NONE;
    const bool defined = is_null && binding->reg_class != RF_CLASS_SAMPLER;
    if (is_null ? defined && ir_ops[in->op].flags & IR_PURE : ir_find_misfit(binding, need, &held) == IR_FITS)
        return true;
    rf_finding *finding = report(m, RF_FINDING_DESCRIPTOR, !defined, this_party(m, "use", lane), (party){0});
    if (!finding)
        return false;
    const spot_name name = name_binding(m, handle, lane);
    const char *undefined = "The result is undefined, and a GPU may fault.";
    if (defined)
        explain(m, finding, &name, "Direct3D reads zeros from it and drops writes.", "%s is a null descriptor",
                name.resource);
    else if (is_null)
        explain(m, finding, &name, undefined, "%s is a null sampler", name.resource);
    else
        explain(m, finding, &name, undefined, "%s %s", name.resource, ir_describe_misfit(binding, need, &held).text);
    return false;
}

static void report_non_uniform(machine *m, rf_val handle, unsigned lane)
{
    unsigned first = m->active_lanes[0];
    rf_finding *finding = report(m, RF_FINDING_NON_UNIFORM_INDEX, true, this_party(m, "use", lane),
                                 (party){"another index", 0, thread_of(m, first)});
    if (!finding)
        return;
    spot_name name = name_binding(m, handle, lane);
    explain(m, finding, &name, "Wrap the index in NonUniformResourceIndex(). Some GPUs take one lane's index for all.",
            "lanes of one wave use both %s and %s, without NonUniformResourceIndex",
            name_binding(m, handle, first).resource, name.resource);
}

static void check_handle(machine *m, const ir_inst *in, rf_val handle, uint64_t *verified)
{
    const uint64_t *row = interp_row(m, handle);
    const ir_inst *maker = interp_inst(m, handle);
    bool promised = maker->op == RF_OP_handle && !(IR_ATTR(maker, access) & RF_ACCESS_NONUNIFORM);
    FOR_LANES (m, lane) {
        if (promised && row[lane] != row[m->active_lanes[0]])
            report_non_uniform(m, handle, lane);
        if ((!row[lane] || row[lane] != *verified) && check_descriptor(m, in, handle, lane))
            *verified = row[lane];
    }
}

static void check_handles(machine *m, const ir_inst *in)
{
    uint64_t *verified = m->checker->verified[current_site(m)];
    rf_val handle = in->op == RF_OP_query_begin ? in->src[2] : in->src[0];
    if (interp_type(m, handle) == RF_HANDLE)
        check_handle(m, in, handle, &verified[0]);
    if (is_texel_op(in) && in->src[1])
        check_handle(m, in, in->src[1], &verified[1]);
}

void check_unknown_id(machine *m, const ir_inst *in)
{
    FOR_LANES (m, lane) {
        rf_finding *finding = report(m, RF_FINDING_OUT_OF_BOUNDS, true, this_party(m, "call", lane), (party){0});
        if (finding)
            explain(m, finding, NULL, "Nothing is called, and the results are zeros.",
                    "the id %" PRIu64 " of a dynamic call is past its table, whose last id is %" PRIu64,
                    interp_row(m, in->src[0])[lane], interp_row(m, in->src[1])[lane] - 1);
    }
}

/* ---- The first NaN or infinity ---- */

static double real_of(const machine *m, rf_val value, unsigned lane)
{
    rf_type type = interp_type(m, value);
    return ir_is_float(type) ? ir_float_value(type, interp_row(m, value)[lane], false) : 0;
}

/* An infinity that the code spells out is meant, and so is what follows from it, short of a NaN. */
static bool is_inherited(const machine *m, const ir_inst *in, unsigned lane, double result)
{
    for (uint32_t k = 0; k < in->n_src; k++) {
        double operand = real_of(m, in->src[k], lane);
        if (isnan(operand) || (isinf(operand) && isinf(result)) || is_doubted(m, in->src[k], lane))
            return true;
    }
    return in->op == RF_OP_load || interp_handlers[in->op] == interp_shuffle ||
           interp_handlers[in->op] == interp_query_op;
}

static void explain_non_finite(machine *m, rf_finding *finding, const ir_inst *in, unsigned lane, double result)
{
    rf_text operands = {0};
    for (uint32_t k = 0; ir_is_alu(in->op) && k < in->n_src; k++)
        rf_appendf(m->job, &operands, "%s%s", k ? " and " : " of ",
                   show_value(interp_type(m, in->src[k]), interp_row(m, in->src[k])[lane]).text);
    bool loaded = in->n_src && interp_type(m, in->src[0]) == RF_HANDLE;
    spot_name name = loaded ? name_binding(m, in->src[0], lane) : (spot_name){0};
    explain(m, finding, &name, loaded ? "It was in the resource already." : "Later ones may only follow from this one.",
            "the first %s comes from %s%s%s%s", isnan(result) ? "NaN" : "infinity", ir_ops[in->op].name,
            operands.count ? operands.at : "", loaded ? " of " : "", name.resource);
}

static void check_finite(machine *m, const ir_inst *in)
{
    for (uint32_t k = 0; k < m->frame->code->steps[m->frame->pc].results; k++)
        FOR_LANES (m, lane) {
            double result = real_of(m, m->frame->pc + k, lane);
            if (isfinite(result) || !result_is_used(m, k) || is_inherited(m, in, lane, result))
                continue;
            rf_finding *finding = report(m, RF_FINDING_NON_FINITE, true, this_party(m, "result", lane), (party){0});
            if (finding)
                explain_non_finite(m, finding, in, lane, result);
            m->checker->log->seen_non_finite = true;
            return;
        }
}

/* ---- Each instruction ---- */

void check_before(machine *m, const ir_inst *in)
{
    checker *c = m->checker;
    if (c->tracing)
        trace_before(m, in);
    if (c->origins.count)
        doubts_before(m, in);
    if (ir_is_branch(in) && c->survey->takes_derivatives)
        quads_before_branch(m);
    if (ir_is_alu(in->op) || ir_ops[in->op].flags & IR_FLOW || in->op == RF_OP_call)
        return;
    if (in->op == RF_OP_barrier) {
        reach_barrier(m, in);
    } else if (in->op >= RF_OP_wave_any && in->op <= RF_OP_wave_multi_prefix) {
        tick(m);
        c->waves[m->wave->index].met = m->active;
        c->waves[m->wave->index].met_at = c->clock;
    } else if (in->n_src && in->op != RF_OP_handle_to_bits) {
        check_handles(m, in);
    }
}

void check_after(machine *m, const ir_inst *in)
{
    checker *c = m->checker;
    if (c->origins.count || !ir_is_alu(in->op))
        doubts_after(m, in);
    if (c->log->desc.non_finite && !c->log->seen_non_finite && ir_is_float((rf_type)in->type))
        check_finite(m, in);
    if (c->tracing)
        trace_after(m, in);
}
