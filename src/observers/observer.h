/* An observer of whole dispatches, as a ref device holds it, and what it is told of each. */
#ifndef RF_OBSERVERS_OBSERVER_H
#define RF_OBSERVERS_OBSERVER_H

#include "interp/observer.h"
#include "interp/stage.h"
#include "ir/analysis/descriptor_rule.h"

/* The memory of a resource that is bound. */
typedef struct observed_memory {
    const char *name; /* may be "" */
    uint8_t *bytes;
    uint64_t size;
    rf_format format;         /* of a texture */
    uint32_t texel_alignment; /* of a buffer: 4, or less if a view has smaller texels or an odd offset */
    bool drawn;               /* a draw may write it: as a target, by stream output, or in any of its stages */
    bool has_counters;
} observed_memory;

/* What a descriptor does not tell of what was bound. */
typedef struct observed_slot {
    ir_held held;
    uint32_t memory, counter; /* 1 + a position in the memories, or 0 */
} observed_slot;

typedef struct observed_binding {
    const observed_slot *slots; /* as many as its range has descriptors */
    bool in_root;               /* a root descriptor or root constants, which have no bounds in Direct3D */
} observed_binding;

/* The mip that a draw goes to. */
typedef struct observed_target {
    uint32_t memory; /* as in observed_slot */
    uint64_t address, layer_pitch;
    uint32_t layers;
    bool is_written;
} observed_target;

typedef struct observed_draw {
    rf_stage first_stage;
    observed_target targets[RF_MAX_TARGETS + 1]; /* the last is the depth target */
} observed_draw;

/* A dispatch, or one stage of a draw. The stages have the same memories, and all begin before any runs. */
typedef struct observed_dispatch {
    const interp_program *program;
    uint64_t number;             /* no other program of the device has had it, as one may have had the address */
    const interp_launch *launch; /* without observers */
    uint32_t memory_count;
    const observed_memory *memories;
    const observed_binding *bindings;
    const observed_draw *draw; /* NULL unless it is one */

    /* Runs it once more, with this launch in place of its own. A draw's other stages run too, unobserved. */
    void (*repeat)(rf_job *job, const struct observed_dispatch *dispatch, const interp_launch *launch);
} observed_dispatch;

static inline rf_stage observed_stage(const observed_dispatch *dispatch)
{
    return dispatch->draw ? dispatch->program->module->entries.at[0].info.stage : RF_STAGE_COMPUTE;
}

typedef struct observer {
    void *context;
    struct observer *next;
    /* Gives what is to watch the dispatch's run. The job lasts until after `end`. */
    interp_observer (*begin)(rf_job *job, void *context, const observed_dispatch *dispatch);
    /* Unless it is NULL or the run has failed, it is called afterwards with the context of what `begin` gave. */
    void (*end)(void *run_context);
    bool comes_last; /* it must hear of each event after the others have */
} observer;

#endif
