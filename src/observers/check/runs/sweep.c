/* Checks a dispatch as it runs, and then runs it again from the same memory: at each other wave size, and with
 * min16float at 16 bits. Where the results differ, one more run finds the store that made the difference. After a run
 * with racing reads comes one that judges them; see trial.c. Scouts may have made some of the runs; see scouts.c. */
#include "observers/check/checker.h"

#include "observers/check/accept/accept.h"

#include <string.h>

enum { MOST_VARIANTS = 7 }; /* the wave sizes, and 16 bits */

typedef struct sweep {
    checker first; /* of the dispatch's own run. It comes first, so that it leads `finish` here. */
    rf_job *job;
    rf_checker *log;
    const observed_dispatch *dispatch;
    survey survey;
    variant own;
    bool tries_sizes, tries_16_bits;
    trial trial;             /* of the latest run that reports */
    memory_effects *effects; /* by memory */
    uint8_t **after;         /* by memory, for those that are written: the first results */
    bool *settled;           /* a difference between wave sizes has been reported in it as an error */
} sweep;

/* ---- Memory ---- */

void back_up_block(const observed_memory *memory, memory_effects *effects, uint64_t block)
{
    const uint64_t start = block * BACKUP_BLOCK;
    memcpy(effects->before + start, memory->bytes + start,
           (size_t)RF_MIN(memory->size - start, (uint64_t)BACKUP_BLOCK));
    effects->copied[block] = true;
}

static void back_up_rest(const observed_memory *memory, memory_effects *effects)
{
    for (uint64_t block = 0; block * BACKUP_BLOCK < memory->size; block++)
        if (!effects->copied[block])
            back_up_block(memory, effects, block);
}

/* Pages that are never touched cost nothing. What changes without an access, as a counter or a target does, is
 * copied now. */
static void prepare_backups(sweep *s)
{
    const observed_dispatch *dispatch = s->dispatch;
    s->effects = RF_NEW(s->job, memory_effects, dispatch->memory_count);
    for (uint32_t i = 0; i < dispatch->memory_count; i++) {
        const observed_memory *memory = &dispatch->memories[i];
        if (!s->survey.written[i])
            continue;
        s->effects[i].before = rf_alloc(s->job, (size_t)memory->size);
        s->effects[i].copied = RF_NEW(s->job, bool, (size_t)(memory->size / BACKUP_BLOCK + 1));
        if (memory->has_counters || memory->drawn)
            back_up_rest(memory, &s->effects[i]);
    }
}

static void keep_results(sweep *s)
{
    s->after = RF_NEW(s->job, uint8_t *, s->dispatch->memory_count);
    for (uint32_t i = 0; i < s->dispatch->memory_count; i++) {
        const observed_memory *memory = &s->dispatch->memories[i];
        if (!s->survey.written[i])
            continue;
        back_up_rest(memory, &s->effects[i]);
        s->after[i] = rf_memdup(s->job, memory->bytes, (size_t)memory->size);
    }
}

static void restore(const sweep *s, bool results)
{
    for (uint32_t i = 0; i < s->dispatch->memory_count; i++) {
        const observed_memory *memory = &s->dispatch->memories[i];
        if (s->after[i])
            memcpy(memory->bytes, results ? s->after[i] : s->effects[i].before, (size_t)memory->size);
    }
}

/* ---- Runs ---- */

static checker new_checker(const sweep *s)
{
    return (checker){.log = s->log, .dispatch = s->dispatch, .survey = &s->survey, .effects = s->effects};
}

static void free_trial(void *object)
{
    rf_job_free(&((trial *)object)->job);
}

static checker new_reporter(sweep *s)
{
    free_trial(&s->trial);
    s->trial = (trial){.number = ++s->log->runs};
    checker c = new_checker(s);
    c.trial = &s->trial;
    return c;
}

/* No other observer sees this run. Afterwards the checker's records have gone with the machine; its flags remain. */
static void rerun(const sweep *s, variant how, checker *c)
{
    const interp_observer hooks = checker_hooks(c);
    interp_launch launch = *s->dispatch->launch;
    launch.wave_size = how.wave_size;
    launch.rounds_relaxed = how.at_16_bits;
    launch.observers = &hooks;
    restore(s, false);
    s->dispatch->repeat(s->job, s->dispatch, &launch);
}

/* Returns whether a race has come to stand. */
static bool judge(sweep *s, variant how)
{
    if (!s->trial.undecided)
        return false;
    checker c = new_checker(s);
    c.trial = &s->trial;
    c.judges = true;
    rerun(s, how, &c);
    trial_close(s->log, &s->trial);
    return c.raced;
}

/* ---- Differences ---- */

static value_text show_stored(const watch *w, const uint8_t *bytes)
{
    uint64_t bits = 0;
    if (w->format)
        return show_texel(w->format, bytes);
    memcpy(&bits, bytes, RF_MIN(w->size, ir_bytes(w->type)));
    return show_value(w->type, bits);
}

/* One memory's difference, and the store that made it. */
typedef struct contrast {
    const difference *difference;
    const watch *store;
    value_text first, second;
} contrast;

/* `varied` has the atomics that gave some thread another result. Returns whether it is an error. */
static bool report_wave_size(const sweep *s, checker *c, const contrast *found, uint64_t varied)
{
    const watch *w = found->store;
    const site_facts *store = &s->survey.sites[w->site];
    const char *excuse = NULL;
    if (found->difference->only_rounding)
        excuse = "The difference is small: waves add floats in another order.";
    else if (store->atomics & varied)
        excuse = "It also depends on the order of atomics, which may explain this.";
    party source = {"wave op", store->wave_origin ? store->wave_origin : s->survey.first_observer, w->thread};
    const party write = {"write", w->site, w->thread};
    rf_finding *finding = report_times(c, RF_FINDING_WAVE_SIZE, !excuse, write, source, found->difference->units);
    if (finding)
        explain(c, finding, &w->name,
                excuse ? excuse : "Make it work for every WaveGetLaneCount() from 4 to 128, or declare [WaveSize].",
                "%s%s is %s at wave size %u, but %s at wave size %u", w->name.resource, w->name.element,
                found->first.text, s->own.wave_size, found->second.text, c->m->width);
    return !excuse;
}

static void report_precision(checker *c, const contrast *found)
{
    const watch *w = found->store;
    const bool is_error = found->difference->non_finite && (w->format || ir_is_float(w->type));
    const party write = {"write", w->site, w->thread};
    rf_finding *finding =
        report_times(c, RF_FINDING_MIN_PRECISION, is_error, write, (party){0}, found->difference->units);
    if (!finding)
        return;
    explain(
        c, finding, &w->name,
        is_error
            ? "A half ends at 65504, and rounds what is below 3e-8 to zero. Use float for the value that does not fit."
            : "This is the largest difference. If it is too large, use float on the way to it.",
        "%s%s is %s with min16float at 32 bits, but %s at 16", w->name.resource, w->name.element, found->first.text,
        found->second.text);
}

static void report_difference(const sweep *s, variant how, uint32_t index, contrast *found, uint64_t varied)
{
    const machine idle = {.job = s->job,
                          .program = s->dispatch->program,
                          .module = s->dispatch->program->module,
                          .launch = s->dispatch->launch,
                          .width = how.wave_size,
                          .group_threads = s->dispatch->launch->stage->group_threads};
    checker c = new_checker(s);
    c.m = &idle;
    lend_unwinding(&s->log->job, s->job);
    const size_t start = (size_t)(found->store->start - s->dispatch->memories[index].bytes);
    found->first = show_stored(found->store, s->after[index] + start);
    found->second = show_stored(found->store, found->difference->around + 16 - (found->difference->offset - start));
    if (how.at_16_bits)
        report_precision(&c, found);
    else
        s->settled[index] = report_wave_size(s, &c, found, varied);
}

static bool lacks_a_store(const sweep *s, const watch *watches)
{
    for (uint32_t i = 0; i < s->dispatch->memory_count; i++)
        if (watches[i].address && !watches[i].site)
            return true;
    return false;
}

/* The order of atomics explains a difference only if it has been another. */
static uint64_t find_varied_atomics(const checker *first, const atomic_history *second)
{
    uint64_t varied = 0;
    for (size_t i = 0; i < RF_COUNT(first->atomics); i++)
        varied |= (uint64_t)(first->atomics[i].all != second[i].all) << i;
    return varied;
}

static void compare_results(const sweep *s, variant how, uint64_t varied)
{
    const uint32_t count = s->dispatch->memory_count;
    difference *differences = RF_NEW(s->job, difference, count);
    watch *watches = RF_NEW(s->job, watch, count);
    for (uint32_t i = 0; i < count; i++) {
        const observed_memory *memory = &s->dispatch->memories[i];
        if (s->after[i] && how.at_16_bits)
            differences[i] = compare_precisions(memory, s->after[i], &s->effects[i]);
        else if (s->after[i] && !s->settled[i])
            differences[i] =
                compare_wave_sizes(memory, s->after[i], s->survey.summed_type, s->effects[i].atomics & varied);
        if (differences[i].units)
            watches[i].address = memory->bytes + differences[i].offset;
    }
    /* Only one of the two runs may store there at all. */
    for (int attempt = 0; attempt < 2 && lacks_a_store(s, watches); attempt++) {
        checker c = new_checker(s);
        c.watches = watches;
        rerun(s, attempt ? s->own : how, &c);
    }
    for (uint32_t i = 0; i < count; i++)
        if (watches[i].site)
            report_difference(s, how, i, &(contrast){&differences[i], &watches[i]}, varied);
}

/* ---- The sweep ---- */

static bool compares_results(const sweep *s, variant how)
{
    return (how.at_16_bits || s->survey.first_observer) && !s->first.raced;
}

/* Returns whether the run came to an end. */
static bool try_variant(sweep *s, variant how)
{
    checker c = new_reporter(s);
    rerun(s, how, &c);
    if (c.endless)
        return false;
    if (compares_results(s, how))
        compare_results(s, how, find_varied_atomics(&s->first, c.atomics));
    judge(s, how);
    return true;
}

/* Goes on as if the variant had just run here. */
static void adopt_variant(const sweep *s, variant how, const scouted *run)
{
    for (uint32_t i = 0; i < s->dispatch->memory_count; i++) {
        if (!s->after[i])
            continue;
        memcpy(s->dispatch->memories[i].bytes, run->memories[i].bytes, (size_t)run->memories[i].size);
        s->effects[i].atomics |= run->effects[i].atomics;
        s->effects[i].floats |= run->effects[i].floats;
        s->effects[i].format = run->effects[i].format;
    }
    if (compares_results(s, how))
        compare_results(s, how, find_varied_atomics(&s->first, run->atomics));
}

static void try_variants(sweep *s)
{
    const rf_entry_info *entry = &s->dispatch->program->module->entries.at[0].info;
    variant variants[MOST_VARIANTS];
    uint32_t count = 0;
    if (s->tries_16_bits)
        variants[count++] = (variant){s->own.wave_size, .at_16_bits = true};
    for (uint32_t size = ir_least_wave_size(entry); s->tries_sizes && size <= ir_most_wave_size(entry); size *= 2)
        if (size != s->own.wave_size)
            variants[count++] = (variant){size};
    const scouted *runs = scouts_send(s->job, &s->first, variants, count);
    for (uint32_t i = 0; i < count; i++) {
        if (runs[i].is_quiet)
            adopt_variant(s, variants[i], &runs[i]);
        else if (!try_variant(s, variants[i]) && !variants[i].at_16_bits)
            break;
    }
}

static interp_observer begin(rf_job *job, void *log, const observed_dispatch *dispatch)
{
    const interp_stage *stage = dispatch->launch->stage;
    if (stage->groups * stage->group_threads >= UINT32_MAX || dispatch->program->sites >> 27)
        rf_fail(job, RF_ERR_LIMIT, "the checker takes fewer than 2^32 threads and 2^27 instructions in a dispatch");
    sweep *s = RF_NEW(job, sweep, 1);
    *s = (sweep){.job = job, .log = log, .dispatch = dispatch, .survey = survey_program(job, dispatch)};
    s->own.wave_size = dispatch->launch->wave_size;
    rf_defer(job, free_trial, &s->trial);
    lend_unwinding(&s->log->job, job);
    comments_find(s->log, job, dispatch);
    const rf_entry_info *entry = &dispatch->program->module->entries.at[0].info;
    const bool has_choice = ir_least_wave_size(entry) < ir_most_wave_size(entry);
    s->tries_sizes = has_choice && s->survey.wave_sensitive && !s->log->desc.one_wave_size;
    s->tries_16_bits = s->survey.has_min_floats && !s->log->desc.one_precision;
    if (s->tries_sizes || s->tries_16_bits || s->survey.may_race)
        prepare_backups(s);
    s->first = new_reporter(s);
    return checker_hooks(&s->first);
}

static void finish(void *first)
{
    sweep *s = first;
    if (s->first.endless || s->dispatch->launch->arguments->fault)
        return;
    if (!s->tries_sizes && !s->tries_16_bits && !s->trial.undecided)
        return;
    keep_results(s);
    s->settled = RF_NEW(s->job, bool, s->dispatch->memory_count);
    s->first.raced |= judge(s, s->own);
    try_variants(s);
    restore(s, true);
}

observer check_observer(rf_checker *log)
{
    return (observer){.context = log, .begin = begin, .end = finish};
}
