/* The definition of the ray query ops, for one lane. */
#ifndef RF_INTERP_QUERY_H
#define RF_INTERP_QUERY_H

#include "base/bvh.h"

#include <refract/ir.h>

typedef struct interp_hit {
    const bvh_instance *instance;
    const bvh_primitive *leaf; /* NULL if there is no hit */
    bool second, front, non_opaque;
    float t, barycentrics[2];
} interp_hit;

/* All zeros is a query that has finished and found nothing. */
typedef struct interp_query {
    const bvh_record *scene;
    uint32_t flags, mask;
    float origin[3], t_min, direction[3];
    interp_hit committed, candidate; /* committed.t is where the ray ends, with or without a hit */
    bool searching;
    uint32_t instance, primitive; /* where to go on: a record of the scene, and twice a record of its level + a half */
} interp_query;

/* `scene` may be NULL. A ray is origin, t_min, direction, t_max. */
void interp_query_begin(interp_query *q, const bvh_record *scene, uint32_t flags, uint32_t mask, const float ray[8]);
bool interp_query_proceed(interp_query *q);

/* `t` is NULL for a triangle. Returns false, and does nothing, if DXR does not allow the call. */
bool interp_query_commit(interp_query *q, const float *t);

/* The value's bits. */
uint32_t interp_query_get(const interp_query *q, rf_sysval_id what, uint32_t component, bool committed);

#endif
