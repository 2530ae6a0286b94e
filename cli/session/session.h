/* A pipeline file made real on one device: its resources, bindings and pipelines.
 *
 *     const pipeline_file *file = pipeline_read(t, path);
 *     const stage *stages = stages_load(t, args, file, paths, count, false);
 *     session *s = session_create(t, file, stages, session_options_read(args));
 *     session_execute(s);
 *     session_read_back(s);
 *     run_failures failures = rules_evaluate(s);
 *
 * The task owns all of it. Several sessions may share a file. */
#ifndef CLI_SESSION_SESSION_H
#define CLI_SESSION_SESSION_H

#include "matching/by_name.h"

/* --device, --arch, --threads, --wave-size, --timeout and so on. */
extern const option device_options[];

typedef struct session session;

typedef struct session_options {
    rf_device_desc device;
    rf_pipeline_desc pipeline; /* what each compute pipeline starts from; has the wave size */
    rf_dispatch_desc dispatch; /* what each dispatch starts from; has the time-out */
    /* If set, called once the device is open, for the observers that must be there before any pipeline. */
    void (*on_open)(session *s, void *context);
    void *context;
    const char *coverage; /* the LCOV file, or NULL */
} session_options;

session_options session_options_read(const arguments *args);

/* What a buffer holds: its first contents, until session_read_back. */
typedef struct contents {
    const uint8_t *data;      /* all the parts */
    const uint32_t *counters; /* one for each part, or NULL */
} contents;

/* The resources that hold a buffer, one for each part. A buffer that nothing writes may have several instances, such as
 * plain bytes and a texture, since no shader can tell them from one. */
typedef struct instance {
    const buffer *buffer;
    struct instance *other; /* of the same buffer */
    rf_resource **parts;
    rf_resource *counters; /* a word for each part, or NULL */
    bool written;          /* so it is read back, and restored by session_reset */
} instance;

struct session {
    task *task;
    const pipeline_file *file;
    const stage *stages; /* one for each of the file's Shaders */
    session_options options;
    rf_device *device;
    instance **instances;            /* by buffer; NULL until it is used */
    contents *contents;              /* by buffer */
    const uint32_t **first_counters; /* by buffer */
    name_book *names;
    struct binding_cache *bound;
    void **prepared;         /* by pass: its runner's own */
    double *pass_ms;         /* by pass: how long it took in the last run */
    rf_pipeline **pipelines; /* by shader: its compute pipeline, or the ray tracing one that it leads */
    const struct known_pipeline *draw_pipelines;
    void *scenes; /* the acceleration structures, for the code that builds them */
    rf_coverage *coverage;
    rf_resource *log;  /* what shaders print, or NULL */
    double compile_ms; /* spent in making pipelines; a runner adds to it */
};

/* Runs one pass_kind. The table of them is in session.c. */
typedef struct runner {
    /* Makes the pipeline and the resources, and gives what `execute` needs. */
    void *(*prepare)(session *s, const pass *p);
    /* Returns the milliseconds that it took, without compiling. */
    double (*execute)(session *s, const pass *p, void *prepared);
} runner;

extern const runner compute_runner, raster_runner, ray_runner, graph_runner, clear_runner, copy_runner, resolve_runner,
    decode_runner;

session *session_create(task *t, const pipeline_file *file, const stage *stages, session_options options);

/* Runs all the passes, and returns the milliseconds that the shaders ran. */
double session_execute(session *s);

/* Once, after the last run: brings the contents of all buffers, of those that rules compare, or of one, up to date. */
void session_read_back(session *s);
void session_read_ruled(session *s);
void session_read_buffer(session *s, const buffer *b);

/* Lists each of the pass's shader files once, and returns how many. `libraries` has room for all its shaders. */
uint32_t pass_libraries(const session *s, const pass *p, const rf_shader **libraries);

/* Puts the first contents back into all that was written. */
void session_reset(session *s);

/* ---- For runners ---- */

/* A buffer as plain bytes, and as the texture that its OutputProps describe. `at` is the place that asks for it. */
rf_resource *session_buffer(session *s, const buffer *b, bool written, const node *at);
rf_resource *session_texture(session *s, const buffer *b, bool written, const node *at);

const instance *entry_instance(session *s, const entry *e);

/* The array of top levels, built when it is first asked for. */
rf_resource *const *session_scenes(session *s, const tlas_entry *tlas);

/* A resource that the session owns. */
rf_resource *session_resource(session *s, const rf_resource_desc *desc, const node *at);

/* Notes what a pass's names make of the buffers. It comes for all passes before any resource is made. */
void session_survey(session *s, const pass *p);

/* By rf_stage: what each stage of the pass sees. They last until another pass is bound. */
const rf_bindings *const *session_bind(session *s, const pass *p);

/* ---- What a run can get wrong ---- */

typedef enum run_failure_kind { FAILED_RESULT, FAILED_ASSERTION, FAILURE_KIND_COUNT } run_failure_kind;

/* A rule that fails by its elements or by its counters, or one assertion of a shader. */
typedef struct run_failure {
    run_failure_kind kind;
    const rule *rule; /* of a result */
    node place;       /* only its path, line and column */
    const char *message;
    LIST(const char *) details; /* a line for each of the first wrong elements */
    size_t count;               /* of all the wrong elements, or of the times */
} run_failure;

typedef LIST(run_failure) run_failures;

/* ---- What shaders print ---- */

void log_bind(session *s, rf_bindings *bindings, const rf_shader_info *info);

/* Of the last run; it is empty if no shader prints. */
const rf_log *log_read(const session *s);

/* The first few that failed. log_add_failures also tells of those that the log had no room for. */
run_failures log_assertions(task *t, const rf_log *log);
void log_add_failures(const session *s, run_failures *list);

/* ---- Coverage. Each of these does nothing without --coverage. ---- */

extern const option coverage_options[];

void coverage_read_option(const arguments *args, session_options *options);
void coverage_attach(session *s);
void coverage_save_file(const session *s);

/* ---- Results ---- */

/* Evaluates the file's rules on what was read back. */
run_failures rules_evaluate(const session *s);

/* For reports: where in a buffer one of its `count` numbers is, with `texel_width` of them to a texel; and a number
 * with all its digits. */
const char *element_place(task *t, const buffer *b, size_t index, size_t count, size_t texel_width);
const char *scalar_explain(task *t, const scalar_format *format, uint64_t bits);

#endif
