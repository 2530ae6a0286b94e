/* An observer of whole dispatches, as a ref device holds it, and what it is told of each. */
#ifndef RF_OBSERVERS_OBSERVER_H
#define RF_OBSERVERS_OBSERVER_H

#include "interp/observer.h"
#include "interp/stage.h"
#include "ir/descriptor_rule.h"

/* The memory of a resource that is bound. */
typedef struct observed_memory {
    const char *name; /* may be "" */
    uint8_t *bytes;
    uint64_t size;
    rf_format format;         /* of a texture */
    uint32_t texel_alignment; /* of a buffer: 4, or less if a view has smaller texels or an odd offset */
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

typedef struct observed_dispatch {
    const interp_program *program;
    const interp_launch *launch; /* without observers */
    uint32_t memory_count;
    const observed_memory *memories;
    const observed_binding *bindings;
} observed_dispatch;

typedef struct observer {
    void *context;
    struct observer *next;
    /* Gives what is to watch the dispatch's run. The job lasts until after `end`. */
    interp_observer (*begin)(rf_job *job, void *context, const observed_dispatch *dispatch);
    /* Unless it is NULL or the run has failed, it is called afterwards with the context of what `begin` gave. */
    void (*end)(void *run_context);
} observer;

#endif
