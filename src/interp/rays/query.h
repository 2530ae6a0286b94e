/* The definition of the ray query ops, for one lane. */
#ifndef RF_INTERP_RAYS_QUERY_H
#define RF_INTERP_RAYS_QUERY_H

#include "bvh/layout.h"

#include <refract/ir.h>

typedef struct interp_hit {
    const bvh_instance *instance;
    const bvh_primitive *leaf; /* NULL if there is no hit */
    bool second, front, non_opaque;
    float t, barycentrics[2];
} interp_hit;

/* Which of DXR's methods may be called depends on this. It changes no result. */
typedef enum query_phase {
    QUERY_NEW,
    QUERY_BEGUN,
    QUERY_AT_CANDIDATE,
    QUERY_FINISHED,
    QUERY_ABORTED,
} query_phase;

/* All zeros is a new query, which finds nothing. */
typedef struct interp_query {
    const bvh_record *scene;
    uint32_t flags, mask;
    float origin[3], t_min, direction[3];
    interp_hit committed, candidate; /* committed.t is where the ray ends, with or without a hit */
    bool searching;
    bool micromaps;        /* it looks at them; set this after interp_query_begin */
    bool ignored_micromap; /* it does not, and the ray has met one */
    query_phase phase;
    uint32_t instance, primitive; /* where to go on: a record of the scene, and twice a record of its level + a half */
} interp_query;

/* `scene` may be NULL. A ray is origin, t_min, direction, t_max. */
void interp_query_begin(interp_query *q, const bvh_record *scene, uint32_t flags, uint32_t mask, const float ray[8]);
bool interp_query_proceed(interp_query *q);
void interp_query_abort(interp_query *q);

bool interp_hit_is_procedural(const interp_hit *hit);

/* `t` is NULL for a triangle. Does nothing if the latest candidate is of the other type, or `t` is out of range. */
void interp_query_commit(interp_query *q, const float *t);
bool interp_query_in_range(const interp_query *q, float t);

/* The value's bits. */
uint32_t interp_query_get(const interp_query *q, rf_sysval_id what, uint32_t component, bool committed);

#endif
