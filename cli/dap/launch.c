/* The launch request, which lasts as long as the run: it loads a pipeline file, waits for the breakpoints, and runs. */
#include "dap/server.h"
#include "output/failures.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

OWNER(rf_debugger, rf_debugger_destroy)
OWNER(rf_checker, rf_checker_destroy)

typedef LIST(char *) words;

static void add_strings(const request *r, const char *name, words *list)
{
    const json_t *given = optional_field(r, r->arguments, name, JSON_ARRAY);
    for (size_t i = 0; i < json_array_size(given); i++) {
        if (!json_is_string(json_array_get(given, i)))
            fail(r->task, RF_ERR_ARGUMENT, "'%s' must be a list of strings", name);
        *APPEND(r->task, *list) = text_of(r->task, "%s", json_string_value(json_array_get(given, i)));
    }
}

/* As a command line, after that of the adapter itself. */
static arguments read_arguments(const request *r)
{
    task *t = r->task;
    const arguments *defaults = r->server->defaults;
    const char *program = json_string_value(optional_field(r, r->arguments, "program", JSON_STRING));
    words line = {0};
    if (!flag_field(r, "optimize", false))
        *APPEND(t, line) = text_of(t, "-Xdxc=-Od");
    FOR_EACH (given, defaults->options)
        *APPEND(t, line) = text_of(t, "--%s%s%s", given->option->name, given->option->value ? "=" : "", given->value);
    if (program)
        *APPEND(t, line) = text_of(t, "%s%s", *program == '-' ? "./" : "", program);
    for (size_t i = 0; !program && i < defaults->files.count; i++)
        *APPEND(t, line) = text_of(t, "%s", defaults->files.items[i]);
    if (!program && !defaults->files.count)
        fail(t, RF_ERR_ARGUMENT, "the launch configuration needs 'program', the path of a pipeline file");
    add_strings(r, "shaders", &line);
    add_strings(r, "args", &line);
    const arguments args = arguments_parse(t, defaults->command, (int)line.count, line.items);
    if (args.help || !args.files.count)
        fail(t, RF_ERR_ARGUMENT, "'args' takes the options that 'refract debug --help' lists");
    return args;
}

static void read_thread(const request *r, rf_debugger_desc *desc)
{
    const json_t *id = optional_field(r, r->arguments, "thread", JSON_ARRAY);
    if (id && json_array_size(id) - 1 > 2)
        fail(r->task, RF_ERR_ARGUMENT, "'thread' must be a list of one to three numbers");
    desc->has_thread = id;
    for (size_t axis = 0; axis < json_array_size(id); axis++)
        desc->thread[axis] = number_in(r, json_array_get(id, axis), "thread");
}

static void attach_debugger(session *made, void *context)
{
    const request *r = context;
    server *s = r->server;
    s->awaits_entry = flag_field(r, "stopOnEntry", false);
    rf_debugger_desc *desc =
        RF_DESC(rf_debugger_desc, .stop_at_start = s->awaits_entry, .stopped = on_stop, .poll = on_poll, .context = s);
    read_thread(r, desc);
    must(r->task, rf_debugger_create(made->device, desc, &s->debugger, task_error(r->task)));
    own_rf_debugger(r->task, s->debugger);
    rf_debugger_catch(s->debugger, RF_STOP_ASSERTION, !s->skips_assertions);
}

/* Another launch may follow one that has failed or ended. */
static void forget_launch(void *context)
{
    server *s = context;
    s->session = NULL;
    s->debugger = NULL;
    s->checker = NULL;
    s->sources.count = s->log_shown = 0;
    s->is_launched = s->is_running = s->wants_pause = false;
    json_object_clear(s->watches);
}

static void load(request *r)
{
    task *t = r->task;
    server *s = r->server;
    const char *folder = json_string_value(optional_field(r, r->arguments, "cwd", JSON_STRING));
    if (folder && chdir(folder))
        fail(t, RF_ERR_ARGUMENT, "cannot go to the folder %s: %s", folder, strerror(errno));
    const arguments args = read_arguments(r);
    session_options options = session_options_read(&args);
    options.device.name = "ref";
    options.on_open = attach_debugger;
    options.context = r;
    const pipeline_file *file = pipeline_read(t, args.files.items[0]);
    const stage *stages = stages_load(t, &args, file, args.files.items + 1, args.files.count - 1, true);
    s->session = session_create(t, file, stages, options);
    wire_output(s->wire, "stderr", wire_printed(t, s->wire));
    find_sources(t, s, args.files.items[0]);
    place_breakpoints(t, s);
}

/* Returns whether any is an error. */
static bool show_findings(server *s)
{
    bool has_error = false;
    const rf_finding *finding;
    for (uint32_t i = 0; (finding = rf_checker_finding(s->checker, i)); i++) {
        const rf_site *site = finding->side ? finding->side->site : NULL;
        if (site && site->file)
            say(s, "%s:%u: ", site->file, site->line);
        say(s, "%s: %s [%s]\n", finding->is_error ? "error" : "note", finding->message, rf_finding_name(finding->kind));
        has_error |= finding->is_error;
    }
    return has_error;
}

static bool run_to_end(request *r, bool checks)
{
    task *t = r->task;
    server *s = r->server;
    if (checks) {
        const rf_checker_desc *desc = RF_DESC(rf_checker_desc, .one_wave_size = true, .one_precision = true);
        must(t, rf_checker_create(s->session->device, desc, &s->checker, task_error(t)));
        own_rf_checker(t, s->checker);
        rf_debugger_catch(s->debugger, RF_STOP_FINDING, true);
    }
    s->is_running = true;
    session_execute(s->session);
    s->is_running = false;
    session_read_ruled(s->session);
    show_log(s);
    if (s->awaits_entry && s->sources.count)
        say(s, "refract: no line ran in the thread that was to stop on entry\n");
    run_failures assertions = {0};
    log_add_failures(s->session, &assertions);
    FOR_EACH (failure, assertions)
        say(s, "%s:%u: %s\n", failure->place.path, failure->place.line, failure->message);
    const bool has_errors = show_findings(s), rules_hold = rules_check(s->session);
    wire_output(s->wire, "stderr", wire_printed(t, s->wire));
    return rules_hold && !has_errors && !assertions.count;
}

json_t *on_launch(request *r)
{
    server *s = r->server;
    if (s->is_launched)
        fail(r->task, RF_ERR_ARGUMENT, "a pipeline is launched already");
    own(r->task, s, forget_launch);
    s->is_launched = true;
    s->is_ending = false;
    s->ignores_stops = flag_field(r, "noDebug", false);
    const bool checks = flag_field(r, "check", false);
    load(r);
    respond(r, NULL);
    while (!s->is_configured && !s->is_ending)
        serve_request(s, true);
    const bool passed = !s->is_ending && run_to_end(r, checks || s->wants_findings);
    wire_event(s->wire, "exited", json_pack("{si}", "exitCode", passed ? EXIT_FINE : EXIT_WRONG));
    wire_event(s->wire, "terminated", NULL);
    return NULL;
}
