/* The debugger, as a device uses it. run.h has its insides. */
#ifndef RF_OBSERVERS_DEBUG_DEBUG_H
#define RF_OBSERVERS_DEBUG_DEBUG_H

#include "base/map.h"
#include "observers/observer.h"

#include <refract/debugger.h>

typedef struct debug_line {
    uint32_t number, function_line;
} debug_line;

typedef struct debug_source {
    rf_debug_source source;
    RF_ARRAY(debug_line) lines; /* that have code, in no order */
} debug_source;

typedef struct debug_breakpoint {
    uint32_t id, source, line;
    struct expression *condition; /* or NULL */
} debug_breakpoint;

typedef struct debug_span {
    uint8_t *start;
    size_t size;
} debug_span;

typedef struct debug_watch {
    uint32_t id;
    RF_ARRAY(debug_span) spans;
    uint64_t epoch;                  /* of the group that has the variable; 0 for a resource */
    const struct activation *holder; /* of a thread's own variable, or NULL */
    uint64_t life;                   /* the holder's */
    uint32_t thread;
} debug_watch;

/* What lasts from one dispatch to the next. */
struct rf_debugger {
    rf_job job;
    rf_device *device;
    rf_checker *const *checker; /* where the device keeps its own, if it has one */
    rf_debugger_desc desc;
    observer observer;
    RF_ARRAY(debug_source *) sources;
    rf_map source_by_name, known_lines;
    RF_ARRAY(debug_breakpoint) breakpoints;
    RF_ARRAY(debug_watch) watches;
    uint32_t last_id;
    uint32_t version; /* changes with what may stop a run */
    bool pauses, skips_assertions, skips_findings;
    uint32_t findings_seen;
    uint64_t lives;            /* numbers the groups and activations, so that an earlier one's values are never taken */
    struct debug_run *stopped; /* or NULL */
};

observer debug_observer(rf_debugger *debugger);

/* Learns the files and lines of a pipeline's module. */
void debug_add_module(rf_job *job, rf_debugger *debugger, const ir_module *module);

/* What a NOTE_VALUE says, as in "light.direction.x = 1.5", or NULL if it names no scalar. */
const char *note_text(rf_job *job, const source_note *note, rf_type held_as, uint64_t bits);

#endif
