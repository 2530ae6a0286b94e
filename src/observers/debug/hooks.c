/* Follows the interpreter: keeps the cells and the lanes' lines, logs what changes, and makes the moments. */
#include "observers/check/check.h"
#include "observers/debug/run.h"

#include <string.h>

/* ---- Activations ---- */

static activation *find_activation(debug_run *run, const interp_frame *frame)
{
    const machine *m = run->m;
    uint32_t *known = rf_map_slot(m->job, &run->activation_of, (uintptr_t)frame);
    if (*known)
        return run->activations.at[*known - 1];
    activation *a = RF_NEW(m->job, activation, 1);
    a->code = &run->codes[frame->code - m->program->codes];
    a->frame = frame;
    a->cells = rf_zalloc(m->job, a->code->cells.count, cell_size(run));
    a->at = RF_NEW(m->job, uint32_t, m->width);
    *known = 1 + RF_PUSH(m->job, &run->activations, a);
    return a;
}

static activation *living_activation(debug_run *run, const interp_frame *frame);

static void begin_life(debug_run *run, activation *a)
{
    const machine *m = run->m;
    history_save(&run->history, a, sizeof *a, NO_THREAD);
    history_save(&run->history, a->at, m->width * sizeof *a->at, NO_THREAD);
    memset(a->at, 0, m->width * sizeof *a->at);
    a->caller = a->frame->caller ? living_activation(run, a->frame->caller) : NULL;
    a->life = ++run->debugger->lives;
    a->wave = m->wave->index;
    a->depth = a->frame->calls;
    a->entered = a->frame->entered;
}

/* A pause may have made it watch a group from the middle. */
static activation *living_activation(debug_run *run, const interp_frame *frame)
{
    if (!run->latest || run->latest->frame != frame)
        run->latest = find_activation(run, frame);
    activation *a = run->latest;
    if (a->life <= run->epoch)
        begin_life(run, a);
    return a;
}

static void on_call(void *context, const machine *m, const interp_frame *callee)
{
    (void)m;
    begin_life(context, find_activation(context, callee));
}

/* ---- Notes ---- */

static void fill_cell(debug_run *run, const activation *a, uint32_t index, rf_val value)
{
    const machine *m = run->m;
    cell *c = cell_of(run, a, index);
    const uint64_t *row = interp_row(m, value);
    history_save(&run->history, c, cell_size(run), NO_THREAD);
    c->held = c->life == a->life ? c->held | m->active : m->active;
    c->life = a->life;
    c->type = interp_type(m, value);
    if (m->active_count == m->width)
        memcpy(c->lanes, row, m->width * sizeof *row);
    else
        FOR_LANES (m, lane)
            c->lanes[lane] = row[lane];
}

static void empty_cells(debug_run *run, const activation *a, const site *at)
{
    const rf_words *cells = &a->code->instances.at[at->instance].cells;
    const source_part *part = at->note->part;
    for (uint32_t i = 0; i < cells->count; i++) {
        if (a->code->cells.at[cells->at[i]].offset - part->offset >= part->size)
            continue;
        cell *c = cell_of(run, a, cells->at[i]);
        history_save(&run->history, c, sizeof *c, NO_THREAD);
        c->held &= ~run->m->active;
    }
}

static void come_to_line(debug_run *run, const activation *a, bool leaves)
{
    const machine *m = run->m;
    const uint32_t wave = m->wave->index, pc = m->frame->pc, width = m->width;
    if (run->tops[wave] != a) {
        history_save(&run->history, (void *)&run->tops[wave], sizeof(void *), NO_THREAD);
        run->tops[wave] = a;
    }
    debug_arrive(run, &(moment){.kind = AT_LINE, .wave = wave, .pc = pc, .lanes = m->active, .running = a});
    uint32_t *at = a->at;
    const uint32_t line = leaves ? 0 : pc;
    history_save(&run->history, at, width * sizeof *at, NO_THREAD);
    if (m->active_count == width)
        for (uint32_t lane = 0; lane < width; lane++)
            at[lane] = line;
    else
        FOR_LANES (m, lane)
            at[lane] = line;
}

static void on_note(void *context, const machine *m, const ir_inst *in)
{
    debug_run *run = context;
    const activation *a = living_activation(run, m->frame);
    const site *at = &a->code->sites[m->frame->pc];
    if (!at->note)
        return;
    const source_note_kind kind = at->note->kind;
    if (!at->note->variable)
        come_to_line(run, a, kind == NOTE_LEAVE);
    if (kind == NOTE_LOST || (kind == NOTE_MEMORY && !at->note->part->dimensions))
        empty_cells(run, a, at);
    if (kind == NOTE_VALUE || kind == NOTE_MEMORY)
        fill_cell(run, a, at->cell, in->src[0]);
}

/* A rehearsal keeps only the cells that conditions need, and makes no moments. */
static void on_rehearsed_note(void *context, const machine *m, const ir_inst *in)
{
    debug_run *run = context;
    const site *at = &run->codes[m->frame->code - m->program->codes].sites[m->frame->pc];
    if (!at->is_armed)
        on_note(run, m, in);
    else if (!run->has_sighted)
        run->has_sighted = debug_may_break(run, living_activation(run, m->frame));
}

static void on_rehearsed_access(void *context, const machine *m, const ir_inst *in, const interp_access *access)
{
    debug_run *run = context;
    if (in->op == RF_OP_buf_atomic && access->lane == m->active_lanes[0] && !run->debugger->skips_assertions)
        run->has_sighted |= is_failed_assertion(m->module, m->frame->code->fn, in);
}

/* The loop may be endless. A rehearsal that has ended early counts as a sighting, so that it is not kept. */
static bool ends_rehearsal(void *context, const machine *m)
{
    enum { MOST_KEPT_BYTES = 32 << 20 };
    debug_run *run = context;
    run->has_sighted |= m->overwritten.count > MOST_KEPT_BYTES || run->debugger->pauses;
    return run->has_sighted || run->version != run->debugger->version;
}

/* ---- Memory ---- */

static void on_access(void *context, const machine *m, const ir_inst *in, const interp_access *access)
{
    debug_run *run = context;
    if (!access->written)
        return;
    if (in->op == RF_OP_buf_atomic && access->lane == m->active_lanes[0] &&
        is_failed_assertion(m->module, m->frame->code->fn, in))
        debug_arrive(run, &(moment){.kind = AT_ASSERTION, .wave = m->wave->index, .lanes = m->active});
    if (access->address)
        history_save(&run->history, access->address, access->size, m->wave->index * m->width + access->lane);
}

static void on_reset(void *context, const machine *m, const interp_object *object)
{
    debug_run *run = context;
    if (object->lane_stride) /* the others start their lives before a group does */
        history_save(&run->history, object->bytes, interp_object_bytes(m, object), NO_THREAD);
}

static void on_fill(void *context, const machine *m, const interp_object *to, unsigned lane, const interp_object *from,
                    uint32_t size)
{
    (void)m, (void)from;
    debug_run *run = context;
    history_save(&run->history, to->bytes + lane * to->lane_stride, size, NO_THREAD);
}

/* ---- The checker's findings ---- */

static uint32_t thread_of_finding(const debug_run *run, const rf_finding *finding)
{
    for (uint32_t i = 0; finding->side && i < run->m->group_threads; i++)
        if (!memcmp(debug_name_thread(run, i).id, finding->side->thread, sizeof finding->side->thread))
            return i;
    return 0;
}

static void take_findings(void *context, const machine *m)
{
    debug_run *run = context;
    rf_debugger *d = run->debugger;
    const rf_checker *checker = *d->checker;
    while (checker && d->findings_seen < checker->entries.count) {
        const check_entry *entry = checker->entries.at[d->findings_seen++];
        const rf_finding *finding = &entry->finding;
        if (check_is_accepted(checker, entry))
            continue;
        const uint32_t thread = thread_of_finding(run, finding);
        const lane_mask lanes = lane_bit(thread % m->width);
        debug_arrive(run, &(moment){.kind = AT_FINDING, .wave = thread / m->width, .lanes = lanes, .finding = finding});
    }
}

static void take_findings_at(void *context, const machine *m, const ir_inst *in)
{
    (void)in;
    take_findings(context, m);
}

static bool take_findings_of_loop(void *context, const machine *m)
{
    take_findings(context, m);
    return false;
}

/* ---- Groups and dispatches ---- */

static void start_watching(void *context, const machine *m)
{
    debug_run *run = context;
    history_clear(&run->history);
    memset((void *)run->tops, 0, m->wave_count * sizeof(void *));
    run->epoch = ++run->debugger->lives;
    run->motion = RF_MOTION_CONTINUE; /* a step does not outlive its thread's group */
}

static void on_group_end(void *context, const machine *m)
{
    debug_run *run = context;
    take_findings(run, m);
    if (run->debugger->watches.count)
        debug_arrive(run, &(moment){.kind = AT_GROUP_END});
}

static void poll_caller(void *context, const machine *m)
{
    (void)m;
    debug_run *run = context;
    const rf_debugger_desc *desc = &run->debugger->desc;
    if (desc->poll && desc->poll(desc->context))
        run->debugger->pauses = true;
    if (run->debugger->pauses && !run->dispatch->program->module->notes.count)
        debug_arrive(run, &(moment){.kind = AT_GROUP_END}); /* no line will come */
}

static interp_attention attend(void *context, const machine *m)
{
    enum { GROUPS_BETWEEN_POLLS = 4096 };
    debug_run *run = context;
    if (m->unattended || m->group_index % GROUPS_BETWEEN_POLLS == GROUPS_BETWEEN_POLLS - 1)
        poll_caller(run, m);
    if (!m->unattended)
        return run->debugger->pauses ? INTERP_WATCH : reach_judge(run, m->group_index);
    if (!run->debugger->pauses)
        return INTERP_IGNORE;
    start_watching(run, m);
    return INTERP_WATCH;
}

static void on_start(void *context, const machine *m)
{
    debug_run *run = context;
    run->m = m;
    run->tops = RF_NEW(m->job, const activation *, m->wave_count);
    run->activations = (__typeof__(run->activations)){0};
    run->activation_of = (rf_map){0};
    run->latest = NULL;
    history_clear(&run->history);
}

static interp_observer hooks(debug_run *run)
{
    const bool is_checked = *run->debugger->checker;
    run->rehearsal = (interp_observer){
        .context = run,
        .onward = run->onward,
        .group_start = start_watching,
        .progress = poll_caller,
        .note = on_rehearsed_note,
        .access = run->has_assertions ? on_rehearsed_access : NULL,
        .iteration = ends_rehearsal,
        .call = on_call,
    };
    return (interp_observer){
        .context = run,
        .start = on_start,
        .attend = attend,
        .rehearsal = &run->rehearsal,
        .group_start = start_watching,
        .group_end = on_group_end,
        .progress = poll_caller,
        .before = is_checked ? take_findings_at : NULL,
        .after = is_checked ? take_findings_at : NULL,
        .note = on_note,
        .access = on_access,
        .barrier = take_findings,
        .iteration = is_checked ? take_findings_of_loop : NULL,
        .call = on_call,
        .reset = on_reset,
        .fill = on_fill,
    };
}

static void release_run(void *context)
{
    debug_run *run = context;
    run->debugger->stopped = NULL;
    rf_job_free(&run->stop);
}

static interp_observer begin(rf_job *job, void *debugger, const observed_dispatch *dispatch)
{
    debug_run *run = RF_NEW(job, debug_run, 1);
    *run = (debug_run){.debugger = debugger, .job = job, .dispatch = dispatch, .history.job = job};
    rf_defer(job, release_run, run);
    run->serial = ++run->debugger->lives;
    run->codes = debug_survey(job, dispatch->program);
    const ir_module *module = dispatch->program->module;
    run->onward = RF_NEW(job, uint32_t *, module->functions.count);
    for (uint32_t i = 0; i < module->functions.count; i++)
        run->onward[i] = RF_NEW(job, uint32_t, module->functions.at[i].n_insts + 1);
    const rf_checker *checker = *run->debugger->checker;
    run->debugger->findings_seen = checker ? checker->entries.count : 0;
    reach_survey(run);
    debug_arm(run);
    return hooks(run);
}

static void end(void *context)
{
    debug_run *run = context;
    const interp_observer watcher = hooks(run);
    run->is_catching_up = true;
    reach_catch_up(run->job, run, &watcher);
}

observer debug_observer(rf_debugger *debugger)
{
    return (observer){.context = debugger, .begin = begin, .end = end, .comes_last = true};
}
