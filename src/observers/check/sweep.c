/* Runs a dispatch under the checker: at its own wave size, then from the same memory at each of the others, comparing
 * the results. Where they differ, one more run finds the store that made the difference. */
#include "observers/check/checker.h"

#include "base/number.h"
#include "texel/format.h"

#include <math.h>
#include <string.h>

typedef struct sweep {
    rf_job *job;
    rf_checker *log;
    const interp_program *program;
    const interp_launch *launch;
    const check_inputs *inputs;
    survey survey;
    uint8_t **before, **after; /* by memory, for those that are written: the first contents, and the first results */
    bool *settled;             /* a difference in it has been reported as an error */
} sweep;

/* ---- Runs ---- */

typedef struct run {
    const sweep *sweep;
    interp_launch launch;
    checker checker;
} run;

static void poll(rf_job *job, void *context, uint64_t groups_done)
{
    const run *r = context;
    const rf_checker_desc *desc = &r->sweep->log->desc;
    const uint32_t *groups = r->launch.arguments->groups;
    r->sweep->launch->poll(job, r->sweep->launch->context, groups_done);
    if (desc->progress)
        desc->progress(desc->context, r->launch.wave_size, groups_done, (uint64_t)groups[0] * groups[1] * groups[2]);
}

/* The log's arena fails through the job that is running. */
static void lend_unwinding(rf_checker *log, const rf_job *job)
{
    log->job.unwind = job->unwind;
    log->job.error = job->error;
}

static void run_body(rf_job *job, void *arg)
{
    run *r = arg;
    lend_unwinding(r->sweep->log, job);
    interp_run(job, r->sweep->program, &r->launch);
}

/* Of the result, only the flags are of use: its records are gone. */
static checker run_at(const sweep *s, uint32_t wave_size, bool tracing, watch *watches)
{
    run r = {s, *s->launch, {s->log, s->inputs, &s->survey, tracing, watches}};
    r.launch.wave_size = wave_size;
    r.launch.poll = poll;
    r.launch.context = &r;
    r.launch.checker = &r.checker;
    rf_error error;
    rf_status status = rf_run_job(s->job->file, &error, run_body, &r);
    lend_unwinding(s->log, s->job);
    rf_check(s->job, status, &error);
    return r.checker;
}

static uint8_t **save(const sweep *s)
{
    uint8_t **copies = RF_NEW(s->job, uint8_t *, s->inputs->memory_count);
    for (uint32_t i = 0; i < s->inputs->memory_count; i++)
        if (s->survey.written[i])
            copies[i] = rf_memdup(s->job, s->inputs->memories[i].bytes, (size_t)s->inputs->memories[i].size);
    return copies;
}

static void restore(const sweep *s, uint8_t *const *copies)
{
    for (uint32_t i = 0; i < s->inputs->memory_count; i++)
        if (copies[i])
            memcpy(s->inputs->memories[i].bytes, copies[i], (size_t)s->inputs->memories[i].size);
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
        bool close = !rf_format_is_integer(format);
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
    const check_memory *memory = &s->inputs->memories[index];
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

static value_text show_stored(const check_memory *memory, const watch *w, const uint8_t *bytes)
{
    uint64_t bits = 0;
    if (memory->format)
        return show_texel(memory->format, bytes);
    memcpy(&bits, bytes, RF_MIN(w->size, ir_bytes(w->type)));
    return show_value(w->type, bits);
}

static void report_difference(const sweep *s, uint32_t index, const difference *d, const watch *w, uint32_t wave_size)
{
    const check_memory *memory = &s->inputs->memories[index];
    const site_facts *store = &s->survey.sites[w->site];
    const machine idle = {.job = s->job,
                          .program = s->program,
                          .module = s->program->module,
                          .launch = s->launch,
                          .checker = &(checker){s->log, s->inputs},
                          .width = wave_size,
                          .group_threads = ir_group_threads(&s->program->module->entries.at[0].info)};
    const char *excuse = d->only_rounding     ? "The difference is small: waves add floats in another order."
                         : store->from_atomic ? "It also depends on the order of atomics, which may explain this."
                                              : NULL;
    s->settled[index] = !excuse;
    party origin = {"wave op", store->wave_origin ? store->wave_origin : s->survey.first_observer, w->thread};
    rf_finding *finding = report(&idle, RF_FINDING_WAVE_SIZE, !excuse, (party){"write", w->site, w->thread}, origin);
    if (!finding)
        return;
    size_t start = (size_t)(w->start - memory->bytes);
    finding->count = d->units;
    explain(&idle, finding, &w->name,
            excuse ? excuse : "Make it work for every WaveGetLaneCount() from 4 to 128, or declare [WaveSize].",
            "%s%s is %s at wave size %u, but %s at wave size %u", w->name.resource, w->name.element,
            show_stored(memory, w, s->after[index] + start).text, s->launch->wave_size,
            show_stored(memory, w, d->around + 16 - (d->offset - start)).text, wave_size);
}

static bool lacks_a_store(const sweep *s, const watch *watches)
{
    for (uint32_t i = 0; i < s->inputs->memory_count; i++)
        if (watches[i].address && !watches[i].site)
            return true;
    return false;
}

static void compare_results(const sweep *s, uint32_t wave_size)
{
    difference *differences = RF_NEW(s->job, difference, s->inputs->memory_count);
    watch *watches = RF_NEW(s->job, watch, s->inputs->memory_count);
    for (uint32_t i = 0; i < s->inputs->memory_count; i++) {
        if (s->after[i] && !s->settled[i])
            differences[i] = compare(s, i);
        if (differences[i].units)
            watches[i].address = s->inputs->memories[i].bytes + differences[i].offset;
    }
    /* Only one of the two sizes may store there at all. */
    for (int attempt = 0; attempt < 2 && lacks_a_store(s, watches); attempt++) {
        restore(s, s->before);
        run_at(s, attempt ? s->launch->wave_size : wave_size, false, watches);
    }
    for (uint32_t i = 0; i < s->inputs->memory_count; i++)
        if (watches[i].site)
            report_difference(s, i, &differences[i], &watches[i], wave_size);
}

/* ---- The sweep ---- */

void check_dispatch(rf_job *job, rf_checker *log, const interp_program *program, const interp_launch *launch,
                    const check_inputs *inputs)
{
    const rf_entry_info *entry = &program->module->entries.at[0].info;
    const uint32_t *groups = launch->arguments->groups;
    if ((uint64_t)groups[0] * groups[1] * groups[2] * ir_group_threads(entry) >= UINT32_MAX || program->sites >> 28)
        rf_fail(job, RF_ERR_LIMIT, "the checker takes fewer than 2^32 threads and 2^28 instructions in a dispatch");
    sweep s = {job, log, program, launch, inputs, survey_program(job, program, launch, inputs)};
    const uint32_t least = ir_least_wave_size(entry), most = ir_most_wave_size(entry);
    bool sweeps = s.survey.wave_sensitive && !log->desc.one_wave_size && least < most;
    s.before = sweeps ? save(&s) : NULL;
    const checker first = run_at(&s, launch->wave_size, log->desc.trace != NULL, NULL);
    if (!sweeps || first.endless || launch->arguments->fault)
        return;

    s.after = save(&s);
    s.settled = RF_NEW(job, bool, inputs->memory_count);
    for (uint32_t wave_size = least; wave_size <= most; wave_size *= 2) {
        if (wave_size == launch->wave_size)
            continue;
        restore(&s, s.before);
        if (run_at(&s, wave_size, false, NULL).endless)
            break;
        if (s.survey.first_observer && !first.raced)
            compare_results(&s, wave_size);
    }
    restore(&s, s.after);
}
