/* The debugger: breakpoints, steps and variables for the shaders that a ref device runs.
 * docs/using/debugging.md is the guide. Use a debugger on one thread only, the one that dispatches. */
#ifndef REFRACT_DEBUGGER_H
#define REFRACT_DEBUGGER_H

#include "check.h"

typedef struct rf_debugger rf_debugger;

typedef enum rf_stop_reason {
    RF_STOP_PAUSE, /* poll asked for it */
    RF_STOP_STEP,
    RF_STOP_BREAKPOINT,
    RF_STOP_WATCH,
    RF_STOP_ASSERTION,
    RF_STOP_FINDING,
    RF_STOP_OLDEST, /* going back, it has come to the start of what is recorded */
} rf_stop_reason;

typedef struct rf_stop {
    rf_stop_reason reason;
    uint32_t thread;           /* its index in the group */
    uint32_t breakpoint;       /* the id of a breakpoint or a watch, or 0 */
    const char *problem;       /* why a breakpoint's condition has no value, or NULL */
    const rf_finding *finding; /* or NULL */
} rf_stop;

typedef enum rf_motion {
    RF_MOTION_CONTINUE,
    RF_MOTION_STEP_IN,
    RF_MOTION_STEP_OVER,
    RF_MOTION_STEP_OUT,
    RF_MOTION_STEP_BACK,
    RF_MOTION_CONTINUE_BACK,
    RF_MOTION_CANCEL, /* the dispatch fails with RF_ERR_CANCELLED */
} rf_motion;

typedef struct rf_debugger_desc {
    uint32_t struct_size;
    bool stop_at_start; /* at the first line that runs */
    bool has_thread;    /* that stop, and line breakpoints, are only for this thread */
    uint32_t thread[3]; /* SV_DispatchThreadID, or the pixel, or the ray's index */

    /* The dispatch waits for this, though its time-out does not. It returns how to go on, and may change *thread, which
     * is the one that a step follows. Threads, frames and values exist only in here. */
    rf_motion (*stopped)(void *context, const rf_stop *stop, uint32_t *thread);

    /* If set, called many times a second while a dispatch runs. It may change breakpoints, and returns whether to stop.
     */
    bool (*poll)(void *context);
    void *context;
} rf_debugger_desc;

/* The device must be a ref device with no other debugger and no running dispatch. Only the pipelines that are made
 * from now on, of DXIL with debug info, can be debugged. If the device has a checker, its findings are stops too. */
RF_API rf_status rf_debugger_create(rf_device *device, const rf_debugger_desc *desc, rf_debugger **debugger,
                                    rf_error *error);
RF_API void rf_debugger_destroy(rf_debugger *debugger);

/* ---- Sources and breakpoints ---- */

typedef struct rf_debug_source {
    const char *name; /* as the compiler was given it */
    const char *text; /* NULL unless the shader embeds it */
} rf_debug_source;

/* The files that those pipelines have code from, from index 0 until NULL. */
RF_API const rf_debug_source *rf_debugger_source(const rf_debugger *debugger, uint32_t index);

/* Moves *line on to one of its function that has code. The condition is an expression, or NULL. */
RF_API rf_status rf_debugger_break(rf_debugger *debugger, uint32_t source, uint32_t *line, const char *condition,
                                   uint32_t *id, rf_error *error);
RF_API void rf_debugger_remove(rf_debugger *debugger, uint32_t id);

/* Whether to stop for RF_STOP_ASSERTION or RF_STOP_FINDING. At first it does for both. */
RF_API void rf_debugger_catch(rf_debugger *debugger, rf_stop_reason reason, bool stops);

/* ---- During a stop ---- */

typedef struct rf_debug_thread {
    uint32_t id[3], group[3];
    uint32_t wave, lane;
    bool has_ended; /* or never was: a draw may leave lanes empty */
    bool is_helper; /* of a pixel shader */
} rf_debug_thread;

typedef struct rf_debug_frame {
    const char *function;
    uint32_t source, line, column;
} rf_debug_frame;

typedef struct rf_debug_value {
    const char *name, *type, *text;
    uint32_t count;  /* of its parts */
    bool is_indexed; /* those are elements, of which there may be millions */
} rf_debug_value;

typedef enum rf_debug_scope {
    RF_DEBUG_LOCALS,    /* parameters too */
    RF_DEBUG_GLOBALS,   /* static and groupshared */
    RF_DEBUG_RESOURCES, /* and the members of constant buffers */
    RF_DEBUG_WAVE,      /* the locals, each with a part for each lane */
} rf_debug_scope;

/* The threads of the group, and a thread's frames from the innermost, each from index 0 until NULL. */
RF_API const rf_debug_thread *rf_debugger_thread(rf_debugger *debugger, uint32_t index);
RF_API const rf_debug_frame *rf_debugger_frame(rf_debugger *debugger, uint32_t thread, uint32_t index);

RF_API rf_status rf_debugger_scope(rf_debugger *debugger, const rf_debug_frame *frame, rf_debug_scope scope,
                                   const rf_debug_value **value, rf_error *error);
RF_API rf_status rf_debugger_evaluate(rf_debugger *debugger, const rf_debug_frame *frame, const char *text,
                                      const rf_debug_value **value, rf_error *error);
RF_API rf_status rf_debugger_part(rf_debugger *debugger, const rf_debug_value *whole, uint32_t index,
                                  const rf_debug_value **value, rf_error *error);

/* Stops after each change of a variable or of a resource's contents, for as long as that variable lives. */
RF_API rf_status rf_debugger_watch(rf_debugger *debugger, const rf_debug_value *value, uint32_t *id, rf_error *error);

#endif
