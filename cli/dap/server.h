/* The debug adapter. It has one thread, and serves requests from wherever that is: the top loop, a launch that waits to
 * start, a stop, or a poll of a running dispatch. Each request is a task of its own, whose failure is its response. */
#ifndef CLI_DAP_SERVER_H
#define CLI_DAP_SERVER_H

#include "dap/wire.h"
#include "session/session.h"

/* A file that the shaders have code from. */
typedef struct source_file {
    const rf_debug_source *compiled;
    const char *path; /* NULL if it is not on disk */
    bool is_changed;  /* the file there is not what was compiled */
} source_file;

/* What an id of a frame or of variables stands for. */
typedef struct handle {
    const rf_debug_frame *frame;
    const rf_debug_value *value; /* NULL for a frame, and for a scope until it is opened */
    rf_debug_scope scope;
    const char *expression; /* that gives the value; "" for a scope; NULL if none does */
} handle;

typedef struct server {
    wire *wire;
    const arguments *defaults;
    int line_shift, column_shift; /* -1 if the client counts from 0 */
    bool is_configured, is_launched, is_leaving, wants_findings, skips_assertions;
    json_t *breakpoints; /* each source's key, to its source and its breakpoints */
    json_t *watches;     /* a dataId, to the debugger's id */
    json_int_t last_breakpoint;

    /* While a launch lasts. */
    session *session;
    rf_debugger *debugger;
    rf_checker *checker;
    LIST(source_file) sources;
    bool is_running, is_ending, wants_pause, ignores_stops, awaits_entry;
    double polled_ms;
    size_t log_shown;

    /* During a stop. */
    const rf_stop *stop;
    task *stop_task;
    LIST(handle) handles;
    size_t retired_handles; /* ids are not used again, so that one from an earlier stop is refused */
    rf_motion motion;
    uint32_t followed;
    bool resumes;
} server;

typedef struct request {
    server *server;
    task *task;
    const json_t *message, *arguments;
    bool is_answered;
} request;

/* Gives the response's body, or NULL. */
typedef json_t *request_handler(request *r);

/* ---- server.c ---- */

int serve(task *t, const arguments *args);
bool serve_request(server *s, bool waits); /* returns whether there was one */
void respond(request *r, json_t *body);    /* for a handler that has more to do afterwards */
void say(server *s, const char *format, ...) PRINTF_LIKE(2);

/* An object's field, which must be of that type if it is there. */
json_t *optional_field(const request *r, const json_t *object, const char *name, json_type type);
json_t *required_field(const request *r, const json_t *object, const char *name, json_type type);
bool flag_field(const request *r, const char *name, bool fallback);
uint32_t number_in(const request *r, const json_t *value, const char *name);

/* ---- launch.c ---- */

request_handler on_launch;

/* ---- stops.c ---- */

rf_motion on_stop(void *context, const rf_stop *stop, uint32_t *thread);
bool on_poll(void *context);
void show_log(server *s);
uint32_t thread_field(const request *r);
request_handler on_threads, on_pause, on_exception_info;
json_t *resume(request *r, rf_motion motion);

/* ---- sources.c ---- */

void find_sources(task *t, server *s, const char *pipeline);
uint32_t source_meant(task *t, const server *s, const json_t *source); /* UINT32_MAX if it is none of them */
json_t *describe_source(const server *s, uint32_t index);
request_handler on_source;

/* ---- breakpoints.c ---- */

void place_breakpoints(task *t, server *s); /* those that came before the launch */
json_int_t breakpoint_meant(const server *s, uint32_t id);
request_handler on_set_breakpoints, on_set_exception_breakpoints, on_data_breakpoint_info, on_set_data_breakpoints;

/* ---- variables.c ---- */

json_int_t add_handle(server *s, handle added);

/* The request's `name`, in its variablesReference or else as an expression. NULL leaves the reason in task_error. */
const rf_debug_value *value_named(const request *r, const char *name);
request_handler on_stack_trace, on_scopes, on_variables, on_evaluate;

#endif
