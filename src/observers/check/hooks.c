/* The checker as an observer of the interpreter, and the checks that need no memory of the past: barriers, descriptors,
 * loops and non-finite results. */
#include "observers/check/checker.h"

#include "base/number.h"

#include <inttypes.h>
#include <math.h>

/* ---- Groups and barriers ---- */

static void add_rows(checker *c)
{
    doubts_add_rows(c, c->m->row_count);
    if (c->follows_integers)
        integers_add_rows(c, c->m->row_count);
}

static void start_run(void *context, const machine *m)
{
    checker *c = context;
    c->m = m;
    if (!c->scout)
        lend_unwinding(&c->log->job, m->job);
    if (c->trial)
        lend_unwinding(&c->trial->job, m->job);
    c->follows_integers = c->survey->has_min_integers && !c->log->desc.one_precision;
    add_rows(c);
    c->waves = RF_NEW(m->job, wave_facts, m->wave_count);
    c->verified = rf_zalloc(m->job, m->program->sites, sizeof *c->verified);
    races_start(c);
    for (int i = 0; i < ORDERS; i++)
        c->orders[i] = order_create(m, i);
}

static void tick(checker *c)
{
    if (++c->clock == UINT32_MAX)
        rf_fail(c->m->job, RF_ERR_LIMIT, "the checker can follow only %u barriers and wave ops in a dispatch",
                UINT32_MAX);
}

static void check_group_start(void *context, const machine *m)
{
    checker *c = context;
    c->first_thread = (uint32_t)m->group_index * m->group_threads;
    c->synced_by = 0;
    rf_map_clear(&c->repeats);
    races_forget_shared(c);
    tick(c);
    for (int i = 0; i < ORDERS; i++)
        order_start_group(c, c->orders[i]);
}

static void note_atomic(checker *c)
{
    const machine *m = c->m;
    atomic_history *history = &c->atomics[c->survey->sites[current_site(m)].atomic];
    FOR_LANES (m, lane) {
        const uint64_t got = rf_hash_step(rf_hash_step(current_site(m), m->group_index), interp_result(m, 0)[lane]);
        history->of_group += got;
        history->of_threads += rf_hash_step(got, thread_of(c, lane));
        history->count++;
    }
}

/* Where one thread acts for its group, it does not matter which. */
static void close_atomic_histories(checker *c)
{
    for (atomic_history *h = c->atomics; h < c->atomics + RF_COUNT(c->atomics); h++)
        *h = (atomic_history){.all = h->all + (h->count == 1 ? h->of_group : h->of_threads)};
}

static void check_group_end(void *context, const machine *m)
{
    checker *c = context;
    for (int i = 0; i < ORDERS; i++)
        order_end_group(m, c->orders[i]);
    c->steps += interp_group_steps(m);
    c->footprint = m->job->allocated;
    if (c->survey->uses_atomic_results && c->survey->first_observer)
        close_atomic_histories(c);
}

static bool fences(const ir_inst *barrier, int which)
{
    return IR_ATTR(barrier, memory) & (which == SHARED_ORDER ? RF_MEMORY_SHARED : RF_MEMORY_DEVICE);
}

static void report_divergence(checker *c, party arrived, party absent)
{
    rf_finding *finding = report(c, RF_FINDING_DIVERGENT_BARRIER, true, arrived, absent);
    if (finding)
        explain(c, finding, NULL,
                "Every thread of the group must reach it. Move it out of the branch, and do not return before it.",
                "only some threads of the group reach this barrier");
}

static void reach_barrier(checker *c, const ir_inst *in)
{
    const machine *m = c->m;
    lane_mask absent = m->wave->threads & ~m->active;
    if (IR_ATTR(in, exec_scope) >= RF_SCOPE_GROUP) {
        if (absent)
            report_divergence(c, this_party(c, "barrier", m->active_lanes[0]),
                              (party){"no barrier", 0, thread_of(c, lowest_lane(absent))});
        return;
    }
    tick(c);
    for (int i = 0; i < ORDERS; i++)
        if (fences(in, i))
            order_fence(c, c->orders[i], IR_ATTR(in, memory_scope) == RF_SCOPE_DEVICE);
}

static party waiting_party(const checker *c, const interp_wave *wave)
{
    uint32_t thread = c->first_thread + wave->index * c->m->width + lowest_lane(wave->active);
    return wave->waiting ? (party){"barrier", wave->frame->code->first_site + wave->frame->pc - 1, thread}
                         : (party){"no barrier", 0, thread};
}

static void check_barrier(void *context, const machine *m)
{
    checker *c = context;
    const interp_wave *first = m->waves;
    while (!first->waiting)
        first++;
    party arrived = waiting_party(c, first);
    for (uint32_t i = 0; i < m->wave_count; i++)
        if (waiting_party(c, &m->waves[i]).site != arrived.site)
            report_divergence(c, arrived, waiting_party(c, &m->waves[i]));
    const ir_inst *in = inst_at_site(m->program, arrived.site);
    tick(c);
    c->synced_at = c->clock;
    c->synced_by = arrived.site;
    if (fences(in, SHARED_ORDER))
        races_forget_shared(c);
    for (int i = 0; i < ORDERS; i++)
        order_barrier(c, c->orders[i], fences(in, i), IR_ATTR(in, memory_scope) == RF_SCOPE_DEVICE);
}

/* ---- Loops ---- */

/* Blames the open loop that has repeated most, which may be a caller's. */
static bool check_iteration(void *context, const machine *m)
{
    checker *c = context;
    if (m->wave->steps <= c->log->desc.max_steps)
        return false;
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
    loop.thread = thread_of(c, lowest_lane(m->frame->scopes[m->frame->code->steps[m->frame->pc].depth].pending));
    rf_finding *finding = report(c, RF_FINDING_ENDLESS_LOOP, true, loop, (party){0});
    if (finding)
        explain(c, finding, NULL,
                "If it does end, raise the step budget. A wait for another thread may last for ever on a GPU.",
                "this loop has not ended after %" PRIu64 " iterations and %" PRIu64 " instructions", most,
                c->log->desc.max_steps);
    c->endless = true;
    return true;
}

/* ---- Descriptors ---- */

/* Returns whether the lane's descriptor is sound. */
static bool check_descriptor(checker *c, const ir_inst *in, rf_val handle, unsigned lane)
{
    const machine *m = c->m;
    const rf_binding_info *binding = interp_binding(m, handle);
    const void *descriptor = (const void *)(uintptr_t)interp_row(m, handle)[lane];
    const observed_slot *slot = slot_of(m, c->dispatch, descriptor, IR_ATTR(interp_inst(m, handle), index));
    const ir_held held = slot ? slot->held : (ir_held){0};
    const ir_need need = ir_need_of(m->module, m->frame->code->fn, in, handle);
    const bool is_null = held.bound && held.kind == RF_KIND_NONE;
    const bool defined = is_null && binding->reg_class != RF_CLASS_SAMPLER;
    if (is_null ? defined && ir_ops[in->op].flags & IR_PURE : ir_find_misfit(binding, need, &held) == IR_FITS)
        return check_not_a_target(c, in, handle, lane, slot ? slot->memory : 0);
    rf_finding *finding = report(c, RF_FINDING_DESCRIPTOR, !defined, this_party(c, "use", lane), (party){0});
    if (!finding)
        return false;
    const spot_name name = name_binding(m, c->dispatch, handle, lane);
    const char *undefined = "The result is undefined, and a GPU may fault.";
    if (defined)
        explain(c, finding, &name, "Direct3D reads zeros from it and drops writes.", "%s is a null descriptor",
                name.resource);
    else if (is_null)
        explain(c, finding, &name, undefined, "%s is a null sampler", name.resource);
    else
        explain(c, finding, &name, undefined, "%s %s", name.resource, ir_describe_misfit(binding, need, &held).text);
    return false;
}

static void report_non_uniform(checker *c, rf_val handle, unsigned lane)
{
    const machine *m = c->m;
    unsigned first = m->active_lanes[0];
    rf_finding *finding = report(c, RF_FINDING_NON_UNIFORM_INDEX, true, this_party(c, "use", lane),
                                 (party){"another index", 0, thread_of(c, first)});
    if (!finding)
        return;
    spot_name name = name_binding(m, c->dispatch, handle, lane);
    explain(c, finding, &name, "Wrap the index in NonUniformResourceIndex(). Some GPUs take one lane's index for all.",
            "lanes of one wave use both %s and %s, without NonUniformResourceIndex",
            name_binding(m, c->dispatch, handle, first).resource, name.resource);
}

static void check_handle(checker *c, const ir_inst *in, rf_val handle, uint64_t *verified)
{
    const machine *m = c->m;
    const uint64_t *row = interp_row(m, handle);
    const ir_inst *maker = interp_inst(m, handle);
    if (*verified && row[m->active_lanes[0]] == *verified && interp_is_uniform(m, handle))
        return;
    bool promised = maker->op == RF_OP_handle && !(IR_ATTR(maker, access) & RF_ACCESS_NONUNIFORM);
    FOR_LANES (m, lane) {
        if (promised && row[lane] != row[m->active_lanes[0]])
            report_non_uniform(c, handle, lane);
        if ((!row[lane] || row[lane] != *verified) && check_descriptor(c, in, handle, lane))
            *verified = row[lane];
    }
}

static void check_handles(checker *c, const ir_inst *in)
{
    uint64_t *verified = c->verified[current_site(c->m)];
    rf_val handle = in->op == RF_OP_query_begin ? in->src[2] : in->src[0];
    if (interp_type(c->m, handle) == RF_HANDLE)
        check_handle(c, in, handle, &verified[0]);
    if (ir_is(in, IR_TEXTURE) && in->src[1])
        check_handle(c, in, in->src[1], &verified[1]);
    for (unsigned k = 1; in->op == RF_OP_write_feedback && k < 3; k++)
        check_handle(c, in, in->src[k], &verified[k]);
}

static void check_unknown_id(checker *c, const ir_inst *in)
{
    const machine *m = c->m;
    FOR_LANES (m, lane) {
        rf_finding *finding = report(c, RF_FINDING_OUT_OF_BOUNDS, true, this_party(c, "call", lane), (party){0});
        if (finding)
            explain(c, finding, NULL, "Nothing is called, and the results are zeros.",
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
static bool is_inherited(const checker *c, const ir_inst *in, unsigned lane, double result)
{
    for (uint32_t k = 0; k < in->n_src; k++) {
        double operand = real_of(c->m, in->src[k], lane);
        if (isnan(operand) || (isinf(operand) && isinf(result)) || is_doubted(c, in->src[k], lane))
            return true;
    }
    const bool is_of_ray = in->op == RF_OP_ray_t_current || ir_is_sysval(in, IR_SV_OF_TRACE);
    return is_of_ray || in->op == RF_OP_load_input || in->op == RF_OP_interpolate || in->op == RF_OP_load ||
           interp_handlers[in->op] == interp_shuffle || ir_is(in, IR_QUERY);
}

static void explain_non_finite(const checker *c, rf_finding *finding, const ir_inst *in, unsigned lane, double result)
{
    const machine *m = c->m;
    rf_text operands = {0};
    for (uint32_t k = 0; ir_is_alu(in->op) && k < in->n_src; k++)
        rf_appendf(m->job, &operands, "%s%s", k ? " and " : " of ",
                   show_value(interp_type(m, in->src[k]), interp_row(m, in->src[k])[lane]).text);
    bool loaded = in->n_src && interp_type(m, in->src[0]) == RF_HANDLE;
    spot_name name = loaded ? name_binding(m, c->dispatch, in->src[0], lane) : (spot_name){0};
    explain(c, finding, &name, loaded ? "It was in the resource already." : "Later ones may only follow from this one.",
            "the first %s comes from %s%s%s%s", isnan(result) ? "NaN" : "infinity",
            in->op == RF_OP_relax ? "the rounding" : ir_ops[in->op].name, operands.count ? operands.at : "",
            loaded ? " of " : "", name.resource);
}

static void check_finite(checker *c, const ir_inst *in)
{
    const machine *m = c->m;
    for (uint32_t k = 0; k < m->frame->code->steps[m->frame->pc].results; k++)
        FOR_LANES (m, lane) {
            double result = real_of(m, m->frame->pc + k, lane);
            if (isfinite(result) || has_lane(m->wave->helpers, lane) || !result_is_used(m, k) ||
                is_inherited(c, in, lane, result))
                continue;
            rf_finding *finding = report(c, RF_FINDING_NON_FINITE, true, this_party(c, "result", lane), (party){0});
            if (finding)
                explain_non_finite(c, finding, in, lane, result);
            c->log->seen_non_finite = true;
            return;
        }
}

/* ---- Each instruction ---- */

static uint32_t declared_bytes(const rf_binding_info *binding)
{
    return binding->kind == RF_KIND_CONSTANT_BUFFER ? binding->stride : 0;
}

/* Most instructions are these. They can neither make a finding nor pass on a doubt. */
static bool is_harmless(const checker *c, const ir_inst *in)
{
    return ir_is_alu(in->op) && !c->doubts.count && !c->follows_integers && !c->log->desc.non_finite;
}

static __attribute__((noinline)) void examine_before(checker *c, const machine *m, const ir_inst *in)
{
    if (c->follows_integers)
        integers_before(c, in);
    c->stores_doubts = false;
    if (c->doubts.count)
        doubts_before(c, in);
    if (ir_is_branch(in) && c->survey->takes_derivatives)
        quads_before_branch(c);
    if (ir_is_alu(in->op) || ir_ops[in->op].flags & IR_FLOW || in->op == RF_OP_call)
        return;
    if (in->op == RF_OP_barrier) {
        reach_barrier(c, in);
    } else if (ir_is(in, IR_WAVE) && in->op != RF_OP_wave_is_first) {
        tick(c);
        c->waves[m->wave->index].met = m->active;
        c->waves[m->wave->index].met_at = c->clock;
    } else if (in->op == RF_OP_unknown_id) {
        check_unknown_id(c, in);
    } else if (in->n_src && in->op != RF_OP_handle_to_bits) {
        check_handles(c, in);
        if (ir_is(in, IR_ACCESS))
            c->operands = interp_operands(m, in);
        if (ir_is(in, IR_QUERY))
            check_query(c, in);
        else if (in->op == RF_OP_buf_load)
            c->declared_bytes = declared_bytes(interp_binding(m, in->src[0]));
    }
}

static __attribute__((noinline)) void examine_after(checker *c, const machine *m, const ir_inst *in)
{
    if (c->doubts.count || !ir_is_alu(in->op))
        doubts_after(c, in);
    if (in->op == RF_OP_trace_ray || in->op == RF_OP_hit_trace)
        check_traced_ray(c);
    if (c->follows_integers)
        integers_after(c, in);
    if (gives_ticket(in) && c->survey->first_observer && result_is_used(m, 0))
        note_atomic(c);
    if (c->log->desc.non_finite && !c->judges && !c->log->seen_non_finite && ir_is_float((rf_type)in->type))
        check_finite(c, in);
}

static void check_before(void *context, const machine *m, const ir_inst *in)
{
    if (!is_harmless(context, in))
        examine_before(context, m, in);
}

static void check_after(void *context, const machine *m, const ir_inst *in)
{
    if (!is_harmless(context, in))
        examine_after(context, m, in);
}

static void enter_frame(void *context, const machine *m, const interp_frame *callee)
{
    (void)m;
    (void)callee;
    add_rows(context);
}

static void follow_move(void *context, const machine *m, uint32_t to, uint32_t from)
{
    (void)m;
    checker *c = context;
    if (c->doubts.count)
        doubts_move(c, to, from);
    if (c->follows_integers)
        integers_move(c, to, from);
}

static bool has_judged(void *context, const machine *m)
{
    (void)m;
    const checker *c = context;
    return c->judges && !c->trial->undecided;
}

static void tell_progress(void *context, const machine *m)
{
    const checker *c = context;
    const rf_checker_desc *desc = &c->log->desc;
    if (c->scout)
        scout_note_progress(c->scout, m->group_index);
    else if (desc->progress)
        desc->progress(desc->context, m->width, m->group_index, RF_MAX(m->launch->stage->groups, m->group_index + 1));
}

interp_observer checker_hooks(checker *c)
{
    return (interp_observer){
        .context = c,
        .start = start_run,
        .group_start = check_group_start,
        .group_end = check_group_end,
        .progress = tell_progress,
        .before = check_before,
        .after = check_after,
        .access = check_access,
        .loads = check_loads,
        .texel = c->survey->writes_textures ? check_texel : NULL,
        .barrier = check_barrier,
        .iteration = check_iteration,
        .call = enter_frame,
        .move = follow_move,
        .has_seen_enough = has_judged,
        .reset = doubts_reset,
        .fill = doubts_fill,
        .transfer = check_transfer,
        .fault = check_fault,
        .sample = c->watches ? watch_sample : NULL,
        .doubts = doubts_output,
        .doubts_byte = doubts_byte,
        .unset_byte = doubts_unset_byte,
    };
}
