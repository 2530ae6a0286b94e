/* What the three ways of binding share: registers, heaps and root arguments. */
#ifndef RF_RUNTIME_BINDINGS_H
#define RF_RUNTIME_BINDINGS_H

#include "devices/heap.h"
#include "runtime/runtime.h"

enum { CLASSES = RF_CLASS_SAMPLER + 1 };

/* ---- view.c ---- */

/* What a caller asks to put in a register, a heap slot or a root argument. */
typedef struct slot_request {
    rf_class reg_class;
    bool is_sampler;
    const void *desc;       /* an rf_view or an rf_sampler, or NULL */
    rf_resource *constants; /* the view's buffer, if the slot is to own it */
} slot_request;

/* The same, checked and complete. */
typedef struct slot_content {
    bool null, strict;
    rf_class reg_class;
    rf_resource *constants; /* owned */
    union {
        rf_view view;
        rf_sampler sampler;
    };
} slot_content;

slot_content content_complete(rf_job *job, const rf_device *device, const slot_request *request);

/* It points into the content. */
device_slot content_as_slot(const slot_content *content);

/* ---- heap.c ---- */

rf_status heap_write(rf_heap *heap, uint32_t slot, const slot_request *request, rf_error *error);

/* The slots, and the resources that they name, stay as they are until the job ends. */
void heap_begin_run(rf_job *job, const rf_heap *heap);

/* Destroys a resource, and empties the slots that name it. In a heap that a run is reading, both wait for the run. */
void heaps_destroy_resource(rf_resource *resource);

/* The slots from `first` on. `heap` may be NULL. */
device_range heap_range(const rf_heap *heap, uint64_t first);

/* ---- bindings.c ---- */

typedef struct place {
    uint32_t space, reg;
    slot_content content;
} place;

typedef struct root_argument {
    bool given;
    uint32_t table; /* its first slot */
    slot_content content;
} root_argument;

struct rf_bindings {
    rf_job job;
    rf_device *device;
    RF_ARRAY(place) places[CLASSES];
    rf_map index[CLASSES]; /* a place_key to 1 + a position in places */

    /* Of views, then of samplers. Its own are made when they are first written. */
    rf_heap *own_heaps[2];
    const rf_heap *shared_heaps[2];

    const rf_root_signature *signature;
    RF_ARRAY(root_argument) arguments; /* one for each of its parameters */
};

static inline uint64_t place_key(uint32_t space, uint32_t reg)
{
    return (uint64_t)space << 32 | reg;
}

/* A buffer of zeros for so many bytes of constants. */
rf_status constants_create(rf_device *device, size_t size, rf_resource **buffer, rf_error *error);

/* ---- root.c ---- */

void root_drop_arguments(rf_bindings *bindings);

#endif
