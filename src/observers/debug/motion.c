/* Which moments are stops, and how the debugger gets from one stop to the next, forward or back. */
#include "observers/debug/value.h"

#include <string.h>

static const moment *present(const debug_run *run)
{
    return &run->history.moments.at[run->history.now];
}

/* ---- Where a thread is ---- */

const source_place *place_of_lane(const debug_run *run, const activation *a, unsigned lane)
{
    const moment *now = present(run);
    const bool arrives = now->kind == AT_LINE && now->running == a && has_lane(now->lanes, lane);
    const uint32_t pc = arrives ? now->pc : a->at[lane];
    return pc ? a->code->sites[pc].note->place : NULL;
}

static debug_frame frame_from(debug_run *run, const activation *a, unsigned lane)
{
    while (a && !place_of_lane(run, a, lane))
        a = a->caller;
    return (debug_frame){run, a, a ? place_of_lane(run, a, lane) : NULL, lane};
}

debug_frame innermost_frame(debug_run *run, uint32_t thread)
{
    const uint32_t wave = thread / run->m->width;
    const activation *top = run->tops[wave];
    return frame_from(run, top && top->wave == wave ? top : NULL, thread % run->m->width);
}

bool has_ended(debug_run *run, uint32_t thread)
{
    return run->tops[thread / run->m->width] && !innermost_frame(run, thread).place;
}

debug_frame calling_frame(debug_frame frame)
{
    if (!frame.place->call)
        return frame_from(frame.run, frame.activation->caller, frame.lane);
    frame.place = frame.place->call;
    return frame;
}

static uint64_t depth_of(const activation *a, const source_place *place)
{
    return place ? (uint64_t)a->depth << 32 | place->depth : UINT64_MAX;
}

/* Whether a lane starts on the present line, rather than going on with it, after a call for instance. */
static bool starts_line(const moment *now, unsigned lane)
{
    const site *sites = now->running->code->sites;
    const uint32_t before = now->running->at[lane];
    if (sites[now->pc].repeats)
        return false;
    if (!before || before >= now->pc)
        return true;
    const source_place *here = sites[now->pc].note->place, *was = sites[before].note->place;
    while (was->depth > here->depth)
        was = was->call;
    return was->call != here->call || was->line != here->line;
}

/* ---- Breakpoints ---- */

static bool mentions(const expression *e, const char *name)
{
    bool found = e->kind == EXPRESSION_NAME && !strcmp(e->name, name);
    for (uint32_t i = 0; i < e->count; i++)
        found |= mentions(e->operands[i], name);
    return found;
}

static bool is_in_a_condition(const rf_debugger *d, const source_variable *variable)
{
    for (uint32_t i = 0; i < d->breakpoints.count; i++)
        if (d->breakpoints.at[i].condition && mentions(d->breakpoints.at[i].condition, variable->name))
            return true;
    return false;
}

/* A rehearsal hears only of armed lines, and of the variables that conditions name. */
static void plan_rehearsal(const rf_debugger *d, const debug_code *code, uint32_t *onward)
{
    const ir_function *fn = code->code->fn;
    onward[fn->n_insts] = fn->n_insts;
    for (uint32_t pc = fn->n_insts; pc--;) {
        const site *at = &code->sites[pc];
        const unsigned op = fn->insts[pc].op;
        const bool works = op != RF_OP_note && op != RF_OP_constant && op != RF_OP_nop;
        const bool is_named = at->note && at->note->variable && is_in_a_condition(d, at->note->variable);
        onward[pc] = works || is_named || at->is_armed ? pc : onward[pc + 1];
    }
}

void debug_arm(debug_run *run)
{
    const rf_debugger *d = run->debugger;
    const ir_module *module = run->dispatch->program->module;
    run->version = d->version;
    run->goals.count = 0;
    run->quiet_until = run->rehearsed = 0;
    run->has_sighted = false;
    for (debug_code *code = run->codes; code < run->codes + module->functions.count; code++) {
        const ir_function *fn = code->code->fn;
        for (uint32_t pc = 0; pc < fn->n_insts; pc++) {
            site *at = &code->sites[pc];
            at->is_armed = false;
            if (!d->skips_assertions && is_failed_assertion(module, fn, &fn->insts[pc]))
                reach_add_goal(run, code, pc, NULL);
            if (!at->note || at->note->variable)
                continue;
            for (uint32_t i = 0; i < d->breakpoints.count; i++) {
                if (!breaks_at(d, &d->breakpoints.at[i], at->note->place))
                    continue;
                at->is_armed = true;
                reach_add_goal(run, code, pc, &d->breakpoints.at[i]);
            }
        }
        plan_rehearsal(d, code, run->onward[code - run->codes]);
    }
}

bool debug_may_break(debug_run *run, const activation *a)
{
    const rf_debugger *d = run->debugger;
    const debug_frame frame = {run, a, a->code->sites[a->frame->pc].note->place};
    for (uint32_t i = 0; i < d->breakpoints.count; i++) {
        expression *condition = d->breakpoints.at[i].condition;
        if (breaks_at(d, &d->breakpoints.at[i], frame.place) &&
            (!condition || may_hold(&frame, condition, run->m->active)))
            return true;
    }
    return false;
}

static bool is_stepping(const debug_run *run)
{
    return run->motion != RF_MOTION_CONTINUE && run->motion != RF_MOTION_CONTINUE_BACK;
}

/* Those of the moment that a breakpoint is for. The rest of the group does not interrupt a step, and the
 * helpers of a pixel are no reason to stop. */
static lane_mask lanes_of_interest(const debug_run *run, const moment *now)
{
    const rf_debugger_desc *desc = &run->debugger->desc;
    const unsigned width = run->m->width;
    if (is_stepping(run))
        return run->followed / width == now->wave ? now->lanes & lane_bit(run->followed % width) : 0;
    const lane_mask real = now->lanes & ~run->m->waves[now->wave].helpers;
    if (!desc->has_thread)
        return real;
    FOR_MASK (real, lane)
        if (!memcmp(debug_name_thread(run, now->wave * width + lane).id, desc->thread, sizeof desc->thread))
            return lane_bit(lane);
    return 0;
}

typedef struct search {
    debug_frame frame;
    expression *condition;
    lane_mask lanes;
    bool found;
} search;

static void search_lanes(rf_job *job, void *arg)
{
    search *s = arg;
    FOR_MASK (s->lanes, lane) {
        s->frame.lane = lane;
        const bool holds = !s->condition || evaluate_condition(job, &s->frame, s->condition);
        if (holds && starts_line(present(s->frame.run), lane)) {
            s->found = true;
            return;
        }
    }
}

static bool hits_breakpoint(debug_run *run, const moment *now, rf_stop *stop)
{
    const rf_debugger *d = run->debugger;
    const source_place *place = now->running->code->sites[now->pc].note->place;
    const lane_mask lanes = lanes_of_interest(run, now);
    for (uint32_t i = 0; i < d->breakpoints.count; i++) {
        const debug_breakpoint *breakpoint = &d->breakpoints.at[i];
        if (!breaks_at(d, breakpoint, place))
            continue;
        search s = {.frame = {run, now->running, place}, .condition = breakpoint->condition, .lanes = lanes};
        if (s.condition && !may_hold(&s.frame, s.condition, lanes))
            continue;
        rf_error error;
        const bool failed = rf_try(&run->stop, &error, search_lanes, &s) != RF_OK;
        const bool hits = failed ? starts_line(now, s.frame.lane) : s.found;
        if (!hits) {
            rf_job_free(&run->stop);
            continue;
        }
        *stop = (rf_stop){.reason = RF_STOP_BREAKPOINT,
                          .thread = now->wave * run->m->width + s.frame.lane,
                          .breakpoint = breakpoint->id,
                          .problem = failed ? rf_strdup(run->job, error.message) : NULL};
        return true;
    }
    return false;
}

/* ---- Watches ---- */

static bool is_alive(const debug_run *run, const debug_watch *watch)
{
    return !watch->epoch || (watch->epoch == run->epoch && (!watch->holder || watch->holder->life == watch->life));
}

/* By a change between two moments. */
static bool hits_watch(const debug_run *run, uint32_t earlier, rf_stop *stop)
{
    const history *h = &run->history;
    const rf_debugger *d = run->debugger;
    for (uint32_t w = 0; w < d->watches.count; w++) {
        const debug_watch *watch = &d->watches.at[w];
        if (!is_alive(run, watch))
            continue;
        for (uint32_t i = h->moments.at[earlier].changes; i < h->moments.at[earlier + 1].changes; i++) {
            const uint32_t thread = watch->holder ? watch->thread : h->changes.at[i].thread;
            for (uint32_t k = 0; k < watch->spans.count && thread != NO_THREAD; k++) {
                if (!change_alters(h, &h->changes.at[i], watch->spans.at[k]))
                    continue;
                *stop = (rf_stop){.reason = RF_STOP_WATCH, .thread = thread, .breakpoint = watch->id};
                return true;
            }
        }
    }
    return false;
}

/* ---- Steps ---- */

static bool ends_step(const debug_run *run, const moment *now)
{
    if (!lanes_of_interest(run, now))
        return false;
    const uint64_t depth = depth_of(now->running, now->running->code->sites[now->pc].note->place);
    const bool starts = starts_line(now, run->followed % run->m->width);
    switch (run->motion) {
    case RF_MOTION_STEP_IN: return starts || depth != run->depth;
    case RF_MOTION_STEP_OVER: return (starts && depth == run->depth) || depth < run->depth;
    case RF_MOTION_STEP_BACK: return starts && depth <= run->depth;
    default: return depth < run->depth;
    }
}

static bool stop_for(const debug_run *run, rf_stop_reason reason, lane_mask lanes, rf_stop *stop)
{
    *stop = (rf_stop){reason, present(run)->wave * run->m->width + (lanes ? lowest_lane(lanes) : 0)};
    return true;
}

static bool stops_at_line(debug_run *run, const moment *now, rf_stop *stop)
{
    rf_debugger_desc *desc = &run->debugger->desc;
    if (is_stepping(run) && run->motion != RF_MOTION_STEP_BACK && has_ended(run, run->followed))
        run->motion = RF_MOTION_CONTINUE;
    if (desc->stop_at_start && lanes_of_interest(run, now)) {
        desc->stop_at_start = false;
        return stop_for(run, RF_STOP_PAUSE, lanes_of_interest(run, now), stop);
    }
    if (now->running->code->sites[now->pc].is_armed && hits_breakpoint(run, now, stop))
        return true;
    return is_stepping(run) && ends_step(run, now) && stop_for(run, RF_STOP_STEP, lanes_of_interest(run, now), stop);
}

/* It has just come to the present moment, from or to the one after `earlier`. */
static bool is_stop(debug_run *run, uint32_t earlier, rf_stop *stop)
{
    const rf_debugger *d = run->debugger;
    const moment *now = present(run);
    if (run->version != d->version)
        debug_arm(run);
    if (d->watches.count && earlier != UINT32_MAX && hits_watch(run, earlier, stop))
        return true;
    if (now->kind == AT_LINE && stops_at_line(run, now, stop))
        return true;
    if (now->kind == AT_ASSERTION && !d->skips_assertions)
        return stop_for(run, RF_STOP_ASSERTION, now->lanes, stop);
    if (now->kind == AT_FINDING && !d->skips_findings) {
        stop_for(run, RF_STOP_FINDING, now->lanes, stop);
        stop->finding = now->finding;
        return true;
    }
    return run->debugger->pauses && stop_for(run, RF_STOP_PAUSE, now->lanes, stop);
}

/* ---- Travel ---- */

static void ask_caller(debug_run *run, const rf_stop *stop)
{
    rf_debugger *d = run->debugger;
    run->debugger->pauses = run->has_sighted = false;
    run->rehearsed = 0;
    run->followed = stop->thread;
    d->stopped = run;
    run->motion = d->desc.stopped(d->desc.context, stop, &run->followed);
    d->stopped = NULL;
    rf_job_free(&run->stop);
    if (run->motion >= RF_MOTION_CANCEL)
        rf_fail(run->m->job, RF_ERR_CANCELLED, "the debugger cancelled the dispatch");
    if (run->followed >= run->m->group_threads)
        rf_fail(run->m->job, RF_ERR_ARGUMENT, "the debugger cannot follow thread %u: the group has %u", run->followed,
                run->m->group_threads);
    const debug_frame frame = innermost_frame(run, run->followed);
    run->depth = depth_of(frame.activation, frame.place);
}

static void go_back(debug_run *run, rf_stop *stop)
{
    history *h = &run->history;
    while (h->now) {
        history_go(h, h->now - 1);
        if (is_stop(run, h->now, stop))
            return;
    }
    stop_for(run, RF_STOP_OLDEST, present(run)->lanes, stop);
    if (innermost_frame(run, run->followed).place)
        stop->thread = run->followed;
}

/* Returns false if it has come to the last moment without a stop. */
static bool go_forward(debug_run *run, rf_stop *stop)
{
    history *h = &run->history;
    while (h->now + 1 < h->moments.count) {
        history_go(h, h->now + 1);
        if (is_stop(run, h->now - 1, stop))
            return true;
    }
    return false;
}

void debug_arrive(debug_run *run, const moment *next)
{
    rf_stop stop;
    history_add(&run->history, next);
    for (bool stops = is_stop(run, run->history.now - 1, &stop); stops;) {
        ask_caller(run, &stop);
        if (run->motion == RF_MOTION_STEP_BACK || run->motion == RF_MOTION_CONTINUE_BACK)
            go_back(run, &stop);
        else
            stops = go_forward(run, &stop);
    }
}
