/* Checks a dispatch as it runs at its own wave size, then runs it from the same memory at each of the others, comparing
 * the results. Where they differ, one more run finds the store that made the difference. */
#include "observers/check/checker.h"

#include "base/number.h"
#include "texel/format.h"

#include <math.h>
#include <string.h>

typedef struct sweep {
    checker first; /* of the dispatch's own run. It comes first, so that it leads `finish` here. */
    rf_job *job;
    rf_checker *log;
    const observed_dispatch *dispatch;
    survey survey;
    bool tries_other_sizes;
    uint8_t **before, **after; /* by memory, for those that are written: the first contents, and the first results */
    bool *settled;             /* a difference in it has been reported as an error */
} sweep;

/* ---- Runs ---- */

static checker new_checker(const sweep *s, watch *watches)
{
    return (checker){.log = s->log, .dispatch = s->dispatch, .survey = &s->survey, .watches = watches};
}

/* No other observer sees this run. Returns whether it came to an end. */
static bool run_at(const sweep *s, uint32_t wave_size, watch *watches)
{
    checker c = new_checker(s, watches);
    const interp_observer hooks = checker_hooks(&c);
    interp_launch launch = *s->dispatch->launch;
    launch.wave_size = wave_size;
    launch.observers = &hooks;
    s->dispatch->repeat(s->job, s->dispatch, &launch);
    return !c.endless;
}

static uint8_t **save(const sweep *s)
{
    uint8_t **copies = RF_NEW(s->job, uint8_t *, s->dispatch->memory_count);
    for (uint32_t i = 0; i < s->dispatch->memory_count; i++)
        if (s->survey.written[i])
            copies[i] = rf_memdup(s->job, s->dispatch->memories[i].bytes, (size_t)s->dispatch->memories[i].size);
    return copies;
}

static void restore(const sweep *s, uint8_t *const *copies)
{
    for (uint32_t i = 0; i < s->dispatch->memory_count; i++)
        if (copies[i])
            memcpy(s->dispatch->memories[i].bytes, copies[i], (size_t)s->dispatch->memories[i].size);
}

/* ---- Comparing ---- */

/* Whether two runs' words are the same but for their order, as an append leaves them. */
static bool is_permutation(const uint8_t *x, const uint8_t *y, uint64_t size)
{
    uint64_t balance = 0;
    for (uint64_t at = 0; at < size; at += 4) {
        size_t bytes = (size_t)RF_MIN(size - at, 4);
        balance += rf_hash_bytes(1, x + at, bytes) - rf_hash_bytes(1, y + at, bytes);
    }
    return balance == 0;
}

static bool is_close(double x, double y, double relative, double absolute)
{
    return x == y || (isfinite(x - y) && fabs(x - y) <= relative * fmax(fabs(x), fabs(y)) + absolute);
}

/* Whether adding floats in another order could explain the difference in one texel, or in one float of a buffer. */
static bool is_rounding(rf_type summed, const rf_format_info *format, const uint8_t *x, const uint8_t *y)
{
    double relative = summed == RF_F16 ? 0.02 : 0.002;
    if (format) {
        uint32_t words[2][4];
        rf_texel_read(format, x, words[0]);
        rf_texel_read(format, y, words[1]);
        bool close = !format->is_integer;
        for (int c = 0; c < 4; c++)
            close &= is_close(rf_bits_float(words[0][c]), rf_bits_float(words[1][c]), relative, 1.01 / 255);
        return close;
    }
    uint64_t bits[2] = {0};
    memcpy(&bits[0], x, ir_bytes(summed));
    memcpy(&bits[1], y, ir_bytes(summed));
    const double values[2] = {ir_float_value(summed, bits[0], true), ir_float_value(summed, bits[1], true)};
    /* Small integers look like denormals, which have been flushed. */
    return (values[0] != 0 || values[1] != 0) && is_close(values[0], values[1], relative, 1e-5);
}

typedef struct difference {
    uint64_t offset, units; /* of the first byte to report, and how many words or texels differ */
    bool only_rounding;
    uint8_t around[32]; /* the other run's bytes, from 16 before that one */
} difference;

static difference compare(const sweep *s, uint32_t index)
{
    const observed_memory *memory = &s->dispatch->memories[index];
    const rf_format_info *format = rf_format_describe(memory->format);
    const uint8_t *x = s->after[index], *y = memory->bytes;
    rf_type summed = s->survey.summed_type;
    uint32_t unit = format ? format->bytes : summed != RF_VOID ? ir_bytes(summed) : 4;
    difference d = {.only_rounding = true};
    if (!memcmp(x, y, (size_t)memory->size) || (s->survey.uses_atomic_results && is_permutation(x, y, memory->size)))
        return d;
    for (uint64_t at = 0; at < memory->size; at += unit) {
        size_t size = (size_t)RF_MIN(memory->size - at, unit);
        if (!memcmp(x + at, y + at, size))
            continue;
        bool rounding = summed != RF_VOID && size == unit && is_rounding(summed, format, x + at, y + at);
        if (!d.units++ || (d.only_rounding && !rounding))
            for (d.offset = at; x[d.offset] == y[d.offset];)
                d.offset++;
        d.only_rounding &= rounding;
    }
    for (uint64_t i = 0; i < sizeof d.around; i++)
        d.around[i] = d.offset + i - 16 < memory->size ? y[d.offset + i - 16] : 0;
    return d;
}

static value_text show_stored(const observed_memory *memory, const watch *w, const uint8_t *bytes)
{
    uint64_t bits = 0;
    if (memory->format)
        return show_texel(memory->format, bytes);
    memcpy(&bits, bytes, RF_MIN(w->size, ir_bytes(w->type)));
    return show_value(w->type, bits);
}

static void report_difference(const sweep *s, uint32_t index, const difference *d, const watch *w, uint32_t wave_size)
{
    const observed_memory *memory = &s->dispatch->memories[index];
    const site_facts *store = &s->survey.sites[w->site];
    const machine idle = {.job = s->job,
                          .program = s->dispatch->program,
                          .module = s->dispatch->program->module,
                          .launch = s->dispatch->launch,
                          .width = wave_size,
                          .group_threads = s->dispatch->launch->stage->group_threads};
    checker c = new_checker(s, NULL);
    c.m = &idle;
    lend_unwinding(s->log, s->job);
    const char *excuse = d->only_rounding     ? "The difference is small: waves add floats in another order."
                         : store->from_atomic ? "It also depends on the order of atomics, which may explain this."
                                              : NULL;
    s->settled[index] = !excuse;
    party origin = {"wave op", store->wave_origin ? store->wave_origin : s->survey.first_observer, w->thread};
    rf_finding *finding = report(&c, RF_FINDING_WAVE_SIZE, !excuse, (party){"write", w->site, w->thread}, origin);
    if (!finding)
        return;
    size_t start = (size_t)(w->start - memory->bytes);
    finding->count = d->units;
    explain(&c, finding, &w->name,
            excuse ? excuse : "Make it work for every WaveGetLaneCount() from 4 to 128, or declare [WaveSize].",
            "%s%s is %s at wave size %u, but %s at wave size %u", w->name.resource, w->name.element,
            show_stored(memory, w, s->after[index] + start).text, s->dispatch->launch->wave_size,
            show_stored(memory, w, d->around + 16 - (d->offset - start)).text, wave_size);
}

static bool lacks_a_store(const sweep *s, const watch *watches)
{
    for (uint32_t i = 0; i < s->dispatch->memory_count; i++)
        if (watches[i].address && !watches[i].site)
            return true;
    return false;
}

static void compare_results(const sweep *s, uint32_t wave_size)
{
    difference *differences = RF_NEW(s->job, difference, s->dispatch->memory_count);
    watch *watches = RF_NEW(s->job, watch, s->dispatch->memory_count);
    for (uint32_t i = 0; i < s->dispatch->memory_count; i++) {
        if (s->after[i] && !s->settled[i])
            differences[i] = compare(s, i);
        if (differences[i].units)
            watches[i].address = s->dispatch->memories[i].bytes + differences[i].offset;
    }
    /* Only one of the two sizes may store there at all. */
    for (int attempt = 0; attempt < 2 && lacks_a_store(s, watches); attempt++) {
        restore(s, s->before);
        run_at(s, attempt ? s->dispatch->launch->wave_size : wave_size, watches);
    }
    for (uint32_t i = 0; i < s->dispatch->memory_count; i++)
        if (watches[i].site)
            report_difference(s, i, &differences[i], &watches[i], wave_size);
}

/* ---- The sweep ---- */

static interp_observer begin(rf_job *job, void *log, const observed_dispatch *dispatch)
{
    const rf_entry_info *entry = &dispatch->program->module->entries.at[0].info;
    const interp_stage *stage = dispatch->launch->stage;
    if (stage->groups * stage->group_threads >= UINT32_MAX || dispatch->program->sites >> 28)
        rf_fail(job, RF_ERR_LIMIT, "the checker takes fewer than 2^32 threads and 2^28 instructions in a dispatch");
    sweep *s = RF_NEW(job, sweep, 1);
    *s = (sweep){.job = job, .log = log, .dispatch = dispatch, .survey = survey_program(job, dispatch)};
    const bool has_choice = ir_least_wave_size(entry) < ir_most_wave_size(entry);
    s->tries_other_sizes = has_choice && s->survey.wave_sensitive && !s->log->desc.one_wave_size;
    if (s->tries_other_sizes)
        s->before = save(s);
    s->first = new_checker(s, NULL);
    return checker_hooks(&s->first);
}

/* Of the first run's checker, only the flags are still of use: its records have gone with the machine. */
static void finish(void *first)
{
    sweep *s = first;
    const rf_entry_info *entry = &s->dispatch->program->module->entries.at[0].info;
    if (!s->tries_other_sizes || s->first.endless || s->dispatch->launch->arguments->fault)
        return;
    s->after = save(s);
    s->settled = RF_NEW(s->job, bool, s->dispatch->memory_count);
    for (uint32_t wave_size = ir_least_wave_size(entry); wave_size <= ir_most_wave_size(entry); wave_size *= 2) {
        if (wave_size == s->dispatch->launch->wave_size)
            continue;
        restore(s, s->before);
        if (!run_at(s, wave_size, NULL))
            break;
        if (s->survey.first_observer && !s->first.raced)
            compare_results(s, wave_size);
    }
    restore(s, s->after);
}

observer check_observer(rf_checker *log)
{
    return (observer){.context = log, .begin = begin, .end = finish};
}
