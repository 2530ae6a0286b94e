/* The checker, as a device uses it. check/checker.h has its insides. */
#ifndef RF_OBSERVERS_CHECK_CHECK_H
#define RF_OBSERVERS_CHECK_CHECK_H

#include "base/map.h"
#include "interp/machine.h"
#include "ir/descriptor_rule.h"

#include <refract/check.h>

#include <pthread.h>

typedef struct check_entry {
    rf_finding finding;
    uint64_t counted_step; /* with these lanes, the latest instruction to have been counted */
    lane_mask counted_lanes;
} check_entry;

/* The settings, and the findings of all dispatches. */
struct rf_checker {
    rf_job job;
    rf_device *device;
    rf_checker_desc desc;
    pthread_mutex_t lock; /* held during a dispatch */
    RF_ARRAY(check_entry *) entries;
    rf_map by_place; /* a hash of the kind and the source places, to 1 + a position in entries */
    bool seen_non_finite;
};

/* The memory of a resource that is bound. */
typedef struct check_memory {
    const char *name; /* may be "" */
    uint8_t *bytes;
    uint64_t size;
    rf_format format;         /* of a texture */
    uint32_t texel_alignment; /* of a buffer: 4, or less if a view has smaller texels or an odd offset */
} check_memory;

/* What a descriptor does not tell of what was bound. */
typedef struct check_slot {
    ir_held held;
    uint32_t memory, counter; /* 1 + a position in the memories, or 0 */
} check_slot;

typedef struct check_binding {
    const check_slot *slots; /* as many as its range has descriptors */
    bool in_root;            /* a root descriptor or root constants, which have no bounds in Direct3D */
} check_binding;

typedef struct check_inputs {
    uint32_t memory_count;
    const check_memory *memories;
    const check_binding *bindings;
    const uint32_t *tile, *tiles; /* as in device_dispatch */
} check_inputs;

/* As interp_run, with checks, and then again at the other wave sizes. */
void check_dispatch(rf_job *job, rf_checker *log, const interp_program *program, const interp_launch *launch,
                    const check_inputs *inputs);

#endif
