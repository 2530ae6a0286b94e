/* Makes the further runs of a dispatch side by side, each on its own copy of the memory that is written.
 *
 * What a run reports depends on what earlier ones have, so these report nothing. A scout gives up at the first
 * conflict, at any other finding that would change the log, and at any error; its variant then runs again in its turn.
 * Thus the findings do not depend on the number of threads. While scouts are out, nobody writes the log. */
#include "observers/check/checker.h"

#include "base/system/pool.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    LEAST_STEPS = 1 << 14, /* of the first run: below this, starting threads would gain little */
    BYTES_PER_STEP = 64,   /* to make a new copy of so many takes about as long as an instruction does */
    MOST_BYTES = 1 << 30,  /* of all copies, machines and records */
};

typedef struct scout {
    const checker *first;
    variant how;
    observed_dispatch dispatch;
    interp_launch launch;
    memory_effects *effects;
    scouted *report;
    atomic_uint_fast64_t groups_done;
    atomic_bool is_back;
} scout;

typedef struct expedition {
    const checker *first;
    const variant *variants;
    scouted *reports;
    scout *scouts;
    uint32_t count;
    const char *file; /* the job's, which is part of a place without a line */
    atomic_uint taken;
} expedition;

void scout_note_progress(scout *s, uint64_t groups_done)
{
    atomic_store(&s->groups_done, groups_done);
}

void scout_give_up(const checker *c)
{
    rf_fail(c->m->job, RF_ERR_CANCELLED, "the run must wait for its turn");
}

/* ---- A scout's own memory ---- */

static void relocate(const scout *s, uint64_t *address, uint32_t memory)
{
    if (memory && *address)
        *address += (uintptr_t)s->dispatch.memories[memory - 1].bytes -
                    (uintptr_t)s->first->dispatch->memories[memory - 1].bytes;
}

static rf_arguments *copy_arguments(rf_job *job, const scout *s)
{
    const observed_dispatch *dispatch = s->first->dispatch;
    const ir_module *module = dispatch->program->module;
    rf_arguments *copy =
        rf_memdup(job, dispatch->launch->arguments, sizeof *copy + module->bindings.count * sizeof *copy->ranges);
    for (uint32_t i = 0; i < module->bindings.count; i++) {
        rf_descriptor_range *range = &copy->ranges[i];
        if (module->bindings.at[i].reg_class == RF_CLASS_SAMPLER)
            continue;
        rf_view_descriptor *views =
            rf_memdup(job, (const void *)(uintptr_t)range->address, ((size_t)range->count + 1) * sizeof *views);
        for (uint32_t k = 0; k < range->count; k++) {
            relocate(s, &views[k].address, dispatch->bindings[i].slots[k].memory);
            relocate(s, &views[k].counter, dispatch->bindings[i].slots[k].counter);
        }
        range->address = (uintptr_t)views;
    }
    return copy;
}

/* The bytes are only allocated here. */
static void equip(rf_job *job, scout *s)
{
    const observed_dispatch *dispatch = s->first->dispatch;
    observed_memory *memories = rf_memdup(job, dispatch->memories, dispatch->memory_count * sizeof *memories);
    for (uint32_t i = 0; i < dispatch->memory_count; i++)
        if (s->first->survey->written[i])
            memories[i].bytes = rf_alloc(job, (size_t)memories[i].size);
    s->effects = rf_memdup(job, s->first->effects, dispatch->memory_count * sizeof *s->effects);
    s->dispatch = *dispatch;
    s->dispatch.memories = memories;
    s->dispatch.launch = &s->launch;
    s->launch = *dispatch->launch;
    s->launch.wave_size = s->how.wave_size;
    s->launch.rounds_relaxed = s->how.at_16_bits;
    s->launch.arguments = copy_arguments(job, s);
}

/* ---- On their threads ---- */

static void explore(rf_job *job, void *context)
{
    scout *s = context;
    const observed_memory *memories = s->dispatch.memories;
    for (uint32_t i = 0; i < s->dispatch.memory_count; i++)
        if (s->first->survey->written[i])
            memcpy(memories[i].bytes, s->effects[i].before, (size_t)memories[i].size);
    checker c = {
        .log = s->first->log, .dispatch = &s->dispatch, .survey = s->first->survey, .effects = s->effects, .scout = s};
    const interp_observer hooks = checker_hooks(&c);
    interp_launch launch = s->launch;
    launch.observers = &hooks;
    s->dispatch.repeat(job, &s->dispatch, &launch);
    *s->report = (scouted){!c.endless && !launch.arguments->fault, memories, s->effects};
    memcpy(s->report->atomics, c.atomics, sizeof c.atomics);
}

static void work(void *context, uint32_t thread)
{
    (void)thread;
    expedition *e = context;
    for (uint32_t i; (i = atomic_fetch_add(&e->taken, 1)) < e->count;) {
        rf_run_job(e->file, NULL, explore, &e->scouts[i]);
        atomic_store(&e->scouts[i].is_back, true);
    }
}

/* On the caller's thread, of the first scout that is still out. */
static void tell_progress(void *context)
{
    const expedition *e = context;
    const rf_checker_desc *desc = &e->first->log->desc;
    const scout *s = e->scouts;
    while (s < e->scouts + e->count - 1 && atomic_load(&s->is_back))
        s++;
    if (desc->progress)
        desc->progress(desc->context, s->how.wave_size, atomic_load(&s->groups_done), s->launch.stage->groups);
}

/* ---- Sending them ---- */

static int compare_addresses(const void *x, const void *y)
{
    const uintptr_t a = (uintptr_t)((const observed_memory *)x)->bytes;
    const uintptr_t b = (uintptr_t)((const observed_memory *)y)->bytes;
    return (a > b) - (a < b);
}

/* Resources in the caller's memory may, and their copies would not. */
static bool memories_overlap(rf_job *job, const observed_dispatch *dispatch)
{
    observed_memory *sorted = rf_memdup(job, dispatch->memories, dispatch->memory_count * sizeof *sorted);
    qsort(sorted, dispatch->memory_count, sizeof *sorted, compare_addresses);
    for (uint32_t i = 1; i < dispatch->memory_count; i++)
        if ((uintptr_t)sorted[i - 1].bytes + sorted[i - 1].size > (uintptr_t)sorted[i].bytes)
            return true;
    return false;
}

/* A scout's machine and records are taken to be as large as the first run's. */
static uint32_t count_threads(const checker *first, uint32_t scouts)
{
    const observed_dispatch *dispatch = first->dispatch;
    uint64_t copied = 0;
    for (uint32_t i = 0; i < dispatch->memory_count; i++)
        copied += sizeof(observed_memory) + (first->survey->written[i] ? dispatch->memories[i].size : 0);
    for (uint32_t i = 0; i < dispatch->program->module->bindings.count; i++)
        copied += dispatch->launch->arguments->ranges[i].count * sizeof(rf_view_descriptor);
    if (scouts * copied >= MOST_BYTES || copied / BYTES_PER_STEP > first->steps)
        return 0;
    const uint64_t affordable = (MOST_BYTES - scouts * copied) / first->footprint;
    return (uint32_t)RF_MIN(affordable, RF_MIN(scouts, dispatch->launch->threads));
}

static void set_out(rf_job *job, void *context)
{
    expedition *e = context;
    const uint32_t threads = count_threads(e->first, e->count);
    if (threads < 2 || memories_overlap(job, e->first->dispatch))
        return;
    e->scouts = RF_NEW(job, scout, e->count);
    for (uint32_t i = 0; i < e->count; i++) {
        e->scouts[i] = (scout){.first = e->first, .how = e->variants[i], .report = &e->reports[i]};
        equip(job, &e->scouts[i]);
    }
    pool_run(pool_create(job, threads), &(pool_task){work, tell_progress, e, threads});
}

const scouted *scouts_send(rf_job *job, const checker *first, const variant *variants, uint32_t count)
{
    expedition e = {first, variants, RF_NEW(job, scouted, count), .count = count, .file = job->file};
    if (!first->dispatch->draw && !first->survey->sees_addresses && first->steps >= LEAST_STEPS)
        rf_try(job, NULL, set_out, &e); /* without memory for scouts, every variant runs in its turn */
    return e.reports;
}
