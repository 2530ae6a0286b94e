/* How values vary across the lanes of a wave, and where lanes part. */
#ifndef RF_TARGETS_CPU_SHAPE_H
#define RF_TARGETS_CPU_SHAPE_H

#include "ir/ir.h"

/* In each aligned run of lanes, a lane's value is the one before it plus `stride`, modulo 2^32. A run of the whole wave
 * with no stride is uniform, and a run of 1 says nothing. Shapes hold in inactive lanes too. They say nothing of other
 * waves, and a stride is certain only if no wrap or clamp can break it; else it is a guess. */
typedef struct cpu_shape {
    uint32_t stride; /* 0 unless it is an i32 */
    uint32_t max;    /* of an i32, as unsigned */
    uint8_t run;
    uint8_t zeros;     /* of an i32: low bits that are 0 in the first lane of each run */
    bool guess;        /* only likely, as after a clamp: it must be tested before it is relied on */
    bool always_true;  /* of a bool */
    bool nearby;       /* it is made of thread ids, such that neighbouring lanes are likely to be close */
    uint8_t unused[3]; /* shapes are compared as bytes */
} cpu_shape;

enum {
    /* Of a scope: some lanes may wait at it while others still run. So it is a divergent if or switch, or the target
     * of a jump that leaves such a scope. */
    CPU_PARKS = 1,
    /* Of a scope: some lanes may jump out of it while others go on. */
    CPU_LEAKS = 2,
    /* Of a jump: it is the only one to its target, and runs at most once each time that is entered. */
    CPU_ONCE = 4,
};

typedef struct cpu_shapes {
    cpu_shape *values;
    uint8_t *flow;         /* by position; 0 stands for the function, which is the target of returns */
    const uint32_t *match; /* from ir_match_scopes */
    uint32_t width;
    bool *varying_params;
} cpu_shapes;

/* One item for each function. A parameter is uniform if it is in every call; the results of calls count as varying.
 * With `only_active`, `max` may be lower, and nothing holds in the inactive lanes. */
const cpu_shapes *cpu_find_shapes(const ir_module *module, uint32_t width, bool only_active);

static inline bool cpu_is_uniform(const cpu_shapes *shapes, rf_val value)
{
    const cpu_shape *shape = &shapes->values[value];
    return shape->run == shapes->width && !shape->stride && !shape->guess;
}

#endif
