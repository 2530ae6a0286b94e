/* The state of a ray query in generated code, and what is done with it. */
#ifndef RF_PASSES_TRAVERSAL_QUERY_H
#define RF_PASSES_TRAVERSAL_QUERY_H

#include "abi/descriptor.h"
#include "bvh/layout.h"
#include "passes/traversal/traversal.h"

/* Records are named by their offset in the scene, in which 0 is none. */
typedef struct query_hit {
    uint32_t leaf, instance;
    uint32_t bits; /* HIT_... */
    float t, barycentrics[2];
} query_hit;

enum { HIT_SECOND = 1, HIT_FRONT = 2, HIT_NON_OPAQUE = 4, HIT_PROCEDURAL = 8 };

/* The children of one node that are still to be visited. */
typedef struct query_group {
    uint32_t children; /* the first child's number in its level << 8 | a bit for each of them */
    uint32_t key;      /* the bits of a t that none of them is nearer than; the low three name the one to try first */
} query_group;

/* All zeros is a query that has finished and found nothing. No such struct exists: it lays out a variable. */
typedef struct query_state {
    uint32_t flags, mask;
    float origin[3], direction[3], inverse[3], t_min;
    query_hit committed, candidate; /* committed.t is where the ray ends, with or without a hit */

    uint32_t next; /* the record to visit, + 1 for only the second of a pair; 0: take one from `top` */
    query_group top;
    uint32_t stack_used; /* bytes of further groups, in a variable of their own */

    /* The level in hand, and the ray in its space. */
    uint32_t level, instance;
    uint32_t stack_floor; /* the groups below it are of the top level */
    uint32_t rules;       /* the flags with the instance's applied */
    float level_origin[3], level_inverse[3];
    uint32_t major_axis; /* the next two are in the order that ends with this axis */
    float turned_origin[3], shear[2], major_direction;
} query_state;

enum { QUERY_STACK_BYTES = 2 * BVH_MAX_DEPTH * sizeof(query_group) };

/* One query at the builder's position. */
typedef struct query {
    rf_builder *b;
    rf_val state, state_offset, stack, stack_offset, scene, scene_offset;
    bool flags_known; /* all that begins it has the same flags */
    uint32_t flags;
    bool micromaps; /* it looks at them */
} query;

#define QUERY_IS_FLOAT(field) __builtin_types_compatible_p(__typeof__(((query_state *)0)->field), float)
#define GET(q, field) query_load(q, offsetof(query_state, field), QUERY_IS_FLOAT(field) ? RF_F32 : RF_I32)
#define SET(q, field, value) query_store(q, offsetof(query_state, field), value)

rf_val query_load(const query *q, size_t offset, rf_type type);
void query_store(const query *q, size_t offset, rf_val value);
rf_val query_scene(const query *q); /* its address */
rf_val query_flags(const query *q);

/* Whether any of the bits is set. */
static inline rf_val ray_has(rf_builder *b, rf_val word, uint32_t bits)
{
    rf_val masked = rf_iand(b, word, rf_u32(b, bits));
    return rf_ine(b, masked, rf_u32(b, 0));
}

/* A row of a 3 by 4 matrix, which is four consecutive values, times a point or a direction. */
rf_val query_transform(rf_builder *b, const rf_val row[4], const rf_val vector[3], bool is_point);

/* Sets each inverse[k] close to 1 / direction[k], but finite. Returns whether the direction is finite and not 0. */
rf_val query_invert(rf_builder *b, const rf_val direction[3], rf_val inverse[3]);

/* Ends the search. */
void query_finish(const query *q);

/* Makes the candidate the committed hit, at t. */
void query_commit(const query *q, rf_val t);

/* Searches up to the next candidate that the shader must see, and gives whether there is one. */
rf_val query_proceed(const query *q, bool try_packet);

#endif
