/* Takes each request to its handler, and checks the types of its fields. */
#include "dap/server.h"

#include <stdarg.h>
#include <string.h>

/* ---- Fields ---- */

json_t *optional_field(const request *r, const json_t *object, const char *name, json_type type)
{
    static const char *const names[] = {[JSON_OBJECT] = "an object",
                                        [JSON_ARRAY] = "a list",
                                        [JSON_STRING] = "a string",
                                        [JSON_INTEGER] = "an integer"};
    json_t *value = json_object_get(object, name);
    if (!value || json_is_null(value))
        return NULL;
    if (json_typeof(value) != type)
        fail(r->task, RF_ERR_ARGUMENT, "'%s' must be %s", name, names[type]);
    return value;
}

json_t *required_field(const request *r, const json_t *object, const char *name, json_type type)
{
    json_t *value = optional_field(r, object, name, type);
    if (!value)
        fail(r->task, RF_ERR_ARGUMENT, "the request lacks '%s'", name);
    return value;
}

bool flag_field(const request *r, const char *name, bool fallback)
{
    const json_t *value = json_object_get(r->arguments, name);
    if (value && !json_is_boolean(value) && !json_is_null(value))
        fail(r->task, RF_ERR_ARGUMENT, "'%s' must be true or false", name);
    return json_is_boolean(value) ? json_is_true(value) : fallback;
}

uint32_t number_in(const request *r, const json_t *value, const char *name)
{
    if (!json_is_integer(value) || json_integer_value(value) < 0 || json_integer_value(value) > INT32_MAX)
        fail(r->task, RF_ERR_ARGUMENT, "'%s' must be an integer from 0 to %d", name, INT32_MAX);
    return (uint32_t)json_integer_value(value);
}

/* ---- The session ---- */

void respond(request *r, json_t *body)
{
    wire_respond(r->server->wire, r->message, NULL, body);
    r->is_answered = true;
}

void say(server *s, const char *format, ...)
{
    char text[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    wire_output(s->wire, "console", text);
}

static json_t *on_initialize(request *r)
{
    static const char *const features[] = {"supportsConfigurationDoneRequest", "supportsConditionalBreakpoints",
                                           "supportsDataBreakpoints",          "supportsEvaluateForHovers",
                                           "supportsExceptionInfoRequest",     "supportsStepBack",
                                           "supportsTerminateRequest",         "supportsDelayedStackTraceLoading"};
    const char *paths = json_string_value(optional_field(r, r->arguments, "pathFormat", JSON_STRING));
    if (paths && strcmp(paths, "path"))
        fail(r->task, RF_ERR_UNSUPPORTED, "'pathFormat' must be \"path\"");
    r->server->line_shift = flag_field(r, "linesStartAt1", true) - 1;
    r->server->column_shift = flag_field(r, "columnsStartAt1", true) - 1;
    json_t *body = json_pack("{s[{ss ss sb} {ss ss sb}]}", "exceptionBreakpointFilters", "filter", "assertions",
                             "label", "Failed assertions", "default", true, "filter", "findings", "label",
                             "The checker's findings", "default", false);
    for (size_t i = 0; i < COUNT_OF(features); i++)
        json_object_set_new(body, features[i], json_true());
    respond(r, body);
    wire_event(r->server->wire, "initialized", NULL);
    return NULL;
}

static json_t *on_configuration_done(request *r)
{
    r->server->is_configured = true;
    return NULL;
}

static json_t *on_terminate(request *r)
{
    r->server->is_ending = r->server->is_launched;
    return NULL;
}

static json_t *on_disconnect(request *r)
{
    r->server->is_ending = r->server->is_leaving = true;
    return NULL;
}

/* ---- Requests ---- */

static const struct command_row {
    const char *name;
    request_handler *handler; /* NULL for a motion */
    bool needs_stop;
    rf_motion motion;
} commands[] = {
    {"initialize", on_initialize},
    {"launch", on_launch},
    {"configurationDone", on_configuration_done},
    {"terminate", on_terminate},
    {"disconnect", on_disconnect},
    {"setBreakpoints", on_set_breakpoints},
    {"setExceptionBreakpoints", on_set_exception_breakpoints},
    {"setDataBreakpoints", on_set_data_breakpoints},
    {"source", on_source},
    {"threads", on_threads},
    {"pause", on_pause},
    {"dataBreakpointInfo", on_data_breakpoint_info, true},
    {"exceptionInfo", on_exception_info, true},
    {"stackTrace", on_stack_trace, true},
    {"scopes", on_scopes, true},
    {"variables", on_variables, true},
    {"evaluate", on_evaluate, true},
    {"continue", NULL, true, RF_MOTION_CONTINUE},
    {"next", NULL, true, RF_MOTION_STEP_OVER},
    {"stepIn", NULL, true, RF_MOTION_STEP_IN},
    {"stepOut", NULL, true, RF_MOTION_STEP_OUT},
    {"stepBack", NULL, true, RF_MOTION_STEP_BACK},
    {"reverseContinue", NULL, true, RF_MOTION_CONTINUE_BACK},
};

static int handle_request(task *t, void *context)
{
    request *r = context;
    r->task = t;
    if (strcmp(json_string_value(required_field(r, r->message, "type", JSON_STRING)), "request"))
        fail(t, RF_ERR_ARGUMENT, "the message is not a request");
    const char *name = json_string_value(required_field(r, r->message, "command", JSON_STRING));
    r->arguments = optional_field(r, r->message, "arguments", JSON_OBJECT);
    const struct command_row *row = commands;
    while (strcmp(row->name, name))
        if (++row == commands + COUNT_OF(commands))
            fail(t, RF_ERR_UNSUPPORTED, "the request '%.100s' is not supported", name);
    if (row->needs_stop && !r->server->stop)
        fail(t, RF_ERR_ARGUMENT, "'%s' needs a shader that has stopped", name);
    json_t *body = row->handler ? row->handler(r) : resume(r, row->motion);
    if (!r->is_answered)
        respond(r, body);
    return EXIT_FINE;
}

/* A task prints why it fails. Only a launch can do so after its response. */
static int report_failure(task *t, void *context)
{
    static const char prefix[] = "refract: error: ";
    const request *r = context;
    server *s = r->server;
    const char *text = wire_printed(t, s->wire);
    if (r->is_answered) {
        wire_output(s->wire, "stderr", s->is_ending ? "" : text);
        wire_event(s->wire, "exited", json_pack("{si}", "exitCode", EXIT_WRONG));
        wire_event(s->wire, "terminated", NULL);
        return EXIT_FINE;
    }
    text += strncmp(text, prefix, strlen(prefix)) ? 0 : strlen(prefix);
    wire_respond(s->wire, r->message, text_of(t, "%.*s", (int)strlen(text) - 1, text), NULL);
    return EXIT_FINE;
}

bool serve_request(server *s, bool waits)
{
    json_t *message = wire_receive(s->wire, waits);
    if (wire_has_ended(s->wire))
        s->is_ending = s->is_leaving = true;
    if (!message)
        return false;
    request r = {.server = s, .message = message};
    if (task_run(handle_request, &r) != EXIT_FINE)
        task_run(report_failure, &r);
    json_decref(message);
    return true;
}

int serve(task *t, const arguments *args)
{
    server s = {.wire = wire_open(t), .defaults = args, .breakpoints = json_object(), .watches = json_object()};
    own_json_t(t, s.breakpoints);
    own_json_t(t, s.watches);
    while (!s.is_leaving)
        serve_request(&s, true);
    return EXIT_FINE;
}
