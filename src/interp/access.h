/* The interpreter's accesses to memory, as its ops make them and its observers see them. */
#ifndef RF_INTERP_ACCESS_H
#define RF_INTERP_ACCESS_H

#include "interp/machine.h"

#include <string.h>

typedef enum interp_miss {
    MISS_NONE,
    MISS_DESCRIPTOR,
    MISS_BOUNDS,
    MISS_STRIDE, /* inside the view, but past the end of its element */
    MISS_UNMAPPED,
} interp_miss;

/* One lane's access to one component or texel. */
typedef struct interp_access {
    unsigned lane, component;
    const interp_object *object;    /* of a variable */
    const rf_view_descriptor *view; /* of a resource */
    interp_miss miss;
    uint8_t *address; /* NULL if it misses */
    uint32_t size;
    const void *written; /* what it is about to store, or NULL */
} interp_access;

/* The accesses of all active lanes, where they have one view or object, and none misses or is misaligned. */
typedef struct interp_accesses {
    const interp_object *object;
    const rf_view_descriptor *view;
    uint32_t size, count; /* of components; a texel is one */
    uint64_t end;         /* in a buffer or a variable: no lane goes past this offset */

    /* Of the first component, in the order of active_lanes; or only one, if that serves all lanes. */
    bool is_uniform;
    const uint8_t *addresses[RF_MAX_WAVE_SIZE];
} interp_accesses;

static inline unsigned interp_address_count(const machine *m, const interp_accesses *all)
{
    return all->is_uniform ? 1 : m->active_count;
}

static inline const uint8_t *interp_address(const interp_accesses *all, unsigned position)
{
    return all->addresses[all->is_uniform ? 0 : position];
}

static inline interp_access interp_one_access(const machine *m, const interp_accesses *all, unsigned position,
                                              unsigned component)
{
    return (interp_access){
        .lane = m->active_lanes[position],
        .component = component,
        .object = all->object,
        .view = all->view,
        .address = (uint8_t *)interp_address(all, position) + (size_t)component * all->size,
        .size = all->size,
    };
}

/* A copy of a variable size is a call, so these two name the usual sizes. The first reads up to 8 bytes. */
static inline uint64_t interp_read_bytes(const uint8_t *address, uint32_t size)
{
    uint32_t word;
    uint64_t pair, other = 0;
    if (size == sizeof word)
        return memcpy(&word, address, sizeof word), word;
    if (size == sizeof pair)
        return memcpy(&pair, address, sizeof pair), pair;
    memcpy(&other, address, size);
    return other;
}

static inline void interp_write_bytes(uint8_t *address, const void *bytes, uint32_t size)
{
    if (size == sizeof(uint32_t))
        memcpy(address, bytes, sizeof(uint32_t));
    else if (size == sizeof(uint64_t))
        memcpy(address, bytes, sizeof(uint64_t));
    else
        memcpy(address, bytes, size);
}

/* Tells the observers and the journal. */
void interp_tell_loads(machine *m, const ir_inst *in, const interp_accesses *all);

/* Tells the observers of an access that has `written`, and stores that. */
void interp_write(machine *m, const ir_inst *in, const interp_access *access);

/* For a machine that tries a group: before each store to a resource, and to take them all back. */
void interp_keep_bytes(machine *m, const uint8_t *address, size_t size);
void interp_take_back(machine *m);

/* What an atomic leaves in place of `old`. */
uint64_t interp_atomic_value(const ir_inst *in, uint64_t old, uint64_t value, uint64_t expected);

/* Performs the running atomic at a place, and gives the old value. */
uint64_t interp_atomic(machine *m, const ir_inst *in, interp_access *access, uint64_t value, uint64_t expected);

#endif
