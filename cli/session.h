/* A pipeline file made real on one device: its resources, bindings and pipelines.
 *
 *     const pipeline_file *file = pipeline_read(t, path);
 *     const stage *stages = stages_load(t, args, file, paths, count, false);
 *     session *s = session_create(t, file, stages, session_options_read(args));
 *     session_execute(s);
 *     session_read_back(s);
 *     bool passed = rules_check(s);
 *
 * The task owns all of it. Several sessions may share a file. */
#ifndef CLI_SESSION_H
#define CLI_SESSION_H

#include "shaders.h"

/* --device, --arch, --threads, --wave-size, --timeout and so on. */
extern const option device_options[];

typedef struct session_options {
    rf_device_desc device;
    rf_pipeline_desc pipeline; /* what each compute pipeline starts from; has the wave size */
    rf_dispatch_desc dispatch; /* what each dispatch starts from; has the time-out */
} session_options;

session_options session_options_read(const arguments *args);

/* What a buffer holds: its first contents, until session_read_back. */
typedef struct contents {
    const uint8_t *data;      /* all the parts */
    const uint32_t *counters; /* one for each part, or NULL */
} contents;

/* The resources that hold one copy of a buffer, one for each part. */
typedef struct instance {
    const buffer *buffer;
    const entry *entry; /* whose copy it is; NULL for a shared one */
    rf_resource **parts;
    rf_resource *counters; /* a word for each part, or NULL */
    bool written;          /* set it to have the copy read back, and restored by session_reset */
} instance;

typedef struct session {
    task *task;
    const pipeline_file *file;
    const stage *stages; /* one for each of the file's Shaders */
    session_options options;
    rf_device *device;
    LIST(instance *) instances;
    instance **shared;  /* by buffer */
    contents *contents; /* by buffer */
    const struct runner *runner;
    void *state;       /* the runner's own */
    void *scenes;      /* the acceleration structures, for the code that builds them */
    rf_resource *log;  /* what shaders print, or NULL */
    double compile_ms; /* spent in making pipelines; a runner adds to it */
} session;

/* Runs one pipeline_kind. The table of them is in session.c. */
typedef struct runner {
    /* Reads the runner's sections of the file, and makes its pipelines, resources and bindings. */
    void (*prepare)(session *s);
    /* Dispatches or draws once, and returns the milliseconds that the shaders ran. */
    double (*execute)(session *s);
} runner;

extern const runner compute_runner, raster_runner, ray_runner;

session *session_create(task *t, const pipeline_file *file, const stage *stages, session_options options);
double session_execute(session *s);
void session_read_back(session *s);

/* Puts the first contents back into all that was written. */
void session_reset(session *s);

/* ---- For runners ---- */

/* The one shared copy of a buffer, as a texture of this kind or, for RF_KIND_NONE, as bytes: for render targets, vertex
 * buffers and the like. `at` is the place that asks for it. */
instance *session_instance(session *s, const buffer *b, rf_kind kind, const node *at);

/* The copy that an entry sees: the shared one, or a new one of its own. */
instance *entry_instance(session *s, const entry *e);

/* A resource that the session owns. */
rf_resource *session_resource(session *s, const rf_resource_desc *desc, const node *at);

/* The file's descriptor sets and root parameters, and then the dispatch's, as these stages see them. The first stage
 * with a root signature decides the registers. */
rf_bindings *session_bind(session *s, const dispatch *d, const stage *stages, size_t count);

/* ---- What shaders print ---- */

bool is_log(const rf_binding_info *binding);
void log_bind(session *s, rf_bindings *bindings, const rf_shader_info *info);
void log_clear(session *s);

/* Prints the messages of the last run. Returns whether every assertion held. */
bool log_print(const session *s);

/* ---- Results ---- */

/* Evaluates the file's rules on what was read back, and reports each failure on stderr. */
bool rules_check(const session *s);

/* For reports: where in a buffer one of its `count` numbers is, with `texel_width` of them to a texel; and a number
 * with all its digits. */
const char *element_place(task *t, const buffer *b, size_t index, size_t count, size_t texel_width);
const char *scalar_explain(task *t, const scalar_format *format, uint64_t bits);

#endif
