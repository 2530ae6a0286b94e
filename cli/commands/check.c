/* refract check: runs a pipeline file under the checker, and reports what it finds. */
#include "commands/commands.h"
#include "output/findings.h"
#include "session/session.h"
#include "shaders/load.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

OWNER(rf_checker, rf_checker_destroy)

static const option check_options[] = {
    {"wave-size", "N", "check at this wave size alone (default: at each that the shader allows and could notice)"},
    {"min-precision", "16|32", "check with min16float at this width alone (default: at both)"},
    {"suppressions", "FILE", "accept the findings that this file lists by kind and place"},
    {"baseline", "FILE", "accept the findings that this file has recorded, and fail only on new ones"},
    {"update-baseline", NULL, "record the findings in that file"},
    {"json", NULL, "write the findings as JSON"},
    {"sarif", NULL, "write the findings as SARIF 2.1.0"},
    {"o", "FILE", "where the findings go; .json and .sarif choose the form (default: standard output)"},
    {"trace", "X,Y,Z", "print the lines, variables, loads and stores of this thread, pixel or ray"},
    {"trace-stage", "STAGE", "whose thread that is in a draw: vertex, mesh and so on (default: pixel)"},
    {"history", "X,Y", "print each primitive that covers this pixel, and why it passes or fails"},
    {"non-finite", NULL, "also report the first NaN or infinity"},
    {"max-steps", "N", "instructions after which a wave's loop counts as endless (default: 30000000)"},
    {"threads", "N", "threads for the other wave sizes, which change no finding (default: one for each core)"},
    {"timeout", "SECONDS", "stop a dispatch that takes longer"},
    {0},
};

typedef struct observer {
    findings found;
    findings_writer *writer;
    const char *path; /* of the findings */
    FILE *trace;
    bool traced;
    double shown_ms; /* when the progress was last shown, or the run began */
    bool showing;
} observer;

static void erase_progress(observer *o)
{
    if (o->showing)
        fputs("\r\033[K", stderr);
    o->showing = false;
}

static void show_progress(void *context, uint32_t wave_size, uint64_t done, uint64_t groups)
{
    enum { INTERVAL_MS = 200 };
    observer *o = context;
    if (now_ms() - o->shown_ms < INTERVAL_MS)
        return;
    o->shown_ms = now_ms();
    o->showing = true;
    fprintf(stderr, "\r\033[Kchecking at wave size %u: %.0f%% of %.0f groups", wave_size,
            100 * (double)done / (double)groups, (double)groups);
}

static void put_plain(FILE *out, const char *text)
{
    for (text += strspn(text, " \t"); *text; text++)
        fputc(iscntrl((unsigned char)*text) ? ' ' : *text, out);
}

static void show_trace(void *context, const rf_site *site, const char *event)
{
    observer *o = context;
    erase_progress(o);
    o->traced = true;
    if (event) {
        fputs("    ", o->trace);
        put_plain(o->trace, event);
    } else {
        put_plain(o->trace, site->file);
        fprintf(o->trace, ":%u: ", site->line);
        put_plain(o->trace, site->source ? site->source : "");
    }
    if (!site->file) {
        fputs("    ; ", o->trace);
        put_plain(o->trace, site->instruction);
    }
    fputc('\n', o->trace);
}

static void show_history(void *context, const rf_pixel_event *event)
{
    observer *o = context;
    erase_progress(o);
    o->traced = true;
    fprintf(o->trace, "primitive %u, instance %u, layer %u, sample %u: %s\n", event->primitive, event->instance,
            event->layer, event->sample, event->message);
}

/* Returns whether the text is from one to `most` numbers with commas between. */
static bool read_numbers(const char *text, uint32_t *id, int most)
{
    const char *at = text;
    for (int axis = 0; axis < most && isdigit((unsigned char)*at); axis++) {
        char *end;
        errno = 0;
        unsigned long long number = strtoull(at, &end, 10);
        if (errno || number > UINT32_MAX || (*end && *end != ','))
            break;
        id[axis] = (uint32_t)number;
        if (!*end)
            return true;
        at = end + 1;
    }
    return false;
}

static rf_stage read_stage(task *t, const char *name)
{
    for (rf_stage each = 0; rf_stage_describe(each); each++)
        if (rf_stage_describe(each)->pipeline == RF_PIPELINE_RASTER && !strcasecmp(name, rf_stage_name(each)))
            return each;
    fail(t, RF_ERR_ARGUMENT, "--trace-stage is vertex, hull, domain, geometry, amplification, mesh or pixel, not '%s'",
         name);
}

/* A pixel that is traced has its history told too. */
static void read_watched(task *t, const arguments *args, rf_checker_desc *desc)
{
    const char *thread = option_text(args, "trace"), *stage_name = option_text(args, "trace-stage");
    const char *pixel = option_text(args, "history");
    if (thread && !read_numbers(thread, desc->trace_thread, 3))
        fail(t, RF_ERR_ARGUMENT, "--trace takes a thread's id as X, X,Y or X,Y,Z, not '%s'", thread);
    if (pixel && !read_numbers(pixel, desc->history_pixel, 2))
        fail(t, RF_ERR_ARGUMENT, "--history takes a pixel as X,Y, not '%s'", pixel);
    if (stage_name && !thread)
        fail(t, RF_ERR_ARGUMENT, "--trace-stage needs --trace");
    desc->trace_stage = stage_name ? read_stage(t, stage_name) : RF_STAGE_PIXEL;
    if (!pixel)
        memcpy(desc->history_pixel, desc->trace_thread, sizeof desc->history_pixel);
    if (pixel || (thread && desc->trace_stage == RF_STAGE_PIXEL))
        desc->history = show_history;
}

static void write_findings(task *t, const observer *o)
{
    memory_stream *stream = stream_open(t);
    o->writer(t, stream->file, &o->found);
    stream_write(t, stream, o->path);
}

/* What was found before a fault or a time-out may well explain it. */
static void write_early_findings(task *t, void *context)
{
    observer *o = context;
    erase_progress(o);
    o->found.is_cut_short = true;
    if (findings_at(&o->found, 0))
        write_findings(t, o);
}

/* SARIF is JSON too, so it may go to a .json file. */
static findings_writer *choose_writer(task *t, const arguments *args, const char *path)
{
    bool json = option_text(args, "json"), sarif = option_text(args, "sarif") || has_extension(path, ".sarif");
    if (json && sarif)
        fail(t, RF_ERR_ARGUMENT, "give --json or --sarif, not both; a .sarif file gets SARIF");
    if (sarif)
        return findings_as_sarif;
    return json || has_extension(path, ".json") ? findings_as_json : findings_as_text;
}

static const rf_checker_file *read_accepted(task *t, const char *path)
{
    if (!path)
        return NULL;
    const bytes text = file_read(t, path, NULL);
    rf_checker_file *file = NEW(t, rf_checker_file, 1);
    *file = (rf_checker_file){path, text.data, text.size};
    return file;
}

/* One that is to be updated is read too, so that no other kind of file is overwritten. */
static const rf_checker_file *read_baseline(task *t, const arguments *args)
{
    const char *path = option_text(args, "baseline");
    const bool updates = option_text(args, "update-baseline");
    if (updates && (!path || is_special_file(path)))
        fail(t, RF_ERR_ARGUMENT, "--update-baseline needs --baseline and the name of a file");
    if (!path || !strcmp(path, "-") || !access(path, F_OK))
        return read_accepted(t, path);
    if (!updates)
        fail_in(t, RF_ERR_ARGUMENT, path, "there is no such baseline; --update-baseline makes one");
    return NULL;
}

static void update_baseline(task *t, observer *o, const char *path)
{
    rf_blob *text;
    must(t, rf_checker_baseline(o->found.checker, &text, task_error(t)));
    own_rf_blob(t, text);
    file_write(t, path, text->data, text->size);
    o->found.recorded_in = path;
}

/* Before the pipelines are made, which then keep their variables for a trace. */
static void attach_checker(session *s, void *context)
{
    const rf_checker_desc *desc = context;
    observer *o = desc->context;
    rf_checker *checker;
    must(s->task, rf_checker_create(s->device, desc, &checker, task_error(s->task)));
    own_rf_checker(s->task, checker);
    o->found = (findings){checker, .wave_size = s->options.pipeline.wave_size};
}

static int check(task *t, const arguments *args)
{
    const char *thread = option_text(args, "trace"), *path = option_text(args, "o");
    path = path ? path : "-";
    findings_writer *writer = choose_writer(t, args, path);
    session_options options = session_options_read(args);
    options.device.name = "ref";
    coverage_read_option(args, &options);
    observer *o = NEW(t, observer, 1);
    *o = (observer){.writer = writer,
                    .path = path,
                    .trace = writer != findings_as_text && !strcmp(path, "-") ? stderr : stdout,
                    .shown_ms = now_ms()};
    rf_checker_desc *desc = RF_DESC(
        rf_checker_desc, .one_wave_size = options.pipeline.wave_size, .non_finite = option_text(args, "non-finite"),
        .max_steps = option_number(args, "max-steps", 1, UINT32_MAX, 0), .trace = thread ? show_trace : NULL,
        .progress = isatty(STDERR_FILENO) ? show_progress : NULL, .context = o);
    desc->one_precision = options.device.min_precision;
    desc->suppressions = read_accepted(t, option_text(args, "suppressions"));
    desc->baseline = read_baseline(t, args);
    read_watched(t, args, desc);

    const pipeline_file *file = pipeline_read(t, args->files.items[0]);
    const stage *stages = stages_load(t, args, file, args->files.items + 1, args->files.count - 1, true);
    options.on_open = attach_checker;
    options.context = desc;
    session *s = session_create(t, file, stages, options);
    task_on_failure(t, write_early_findings, o);
    session_execute(s);
    task_on_failure(t, NULL, NULL);
    erase_progress(o);
    if (thread && !o->traced && !findings_count(&o->found, true))
        fail(t, RF_ERR_ARGUMENT, "--trace %s: no dispatch has such a thread, or it does nothing", thread);
    if (option_text(args, "history") && !o->traced)
        fprintf(o->trace, "no primitive covers pixel (%u, %u)\n", desc->history_pixel[0], desc->history_pixel[1]);

    coverage_save_file(s);
    session_read_ruled(s);
    o->found.failures = rules_evaluate(s);
    log_add_failures(s, &o->found.failures);
    if (option_text(args, "update-baseline"))
        update_baseline(t, o, option_text(args, "baseline"));
    write_findings(t, o);
    const size_t errors = o->found.recorded_in ? o->found.failures.count : findings_count(&o->found, true);
    return errors ? EXIT_WRONG : EXIT_FINE;
}

const command check_command = {
    "check",
    "PIPELINE [SHADER...]",
    "find races, undefined values and other faults that only some GPUs show",
    "Runs the pipeline as 'run' does, on the reference interpreter, and reports data races, uninitialized values, "
    "accesses out of bounds, bad descriptors, divergent barriers, reads of inactive lanes, results that depend on the "
    "wave size or on minimum precision, endless loops, and Results and assertions that do not hold. It exits with 1 if "
    "it finds an error that no comment, suppression or baseline accepts; notes alone leave the exit code 0.",
    1,
    SIZE_MAX,
    {check_options, coverage_options, hlsl_options},
    check,
};
