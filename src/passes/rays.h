/* The passes for ray queries and for ray tracing pipelines. */
#ifndef RF_PASSES_RAYS_H
#define RF_PASSES_RAYS_H

#include "passes/passes.h"

/* Replaces the query ops by a traversal of base/bvh.h. Runs after pass_select_entry, before pass_lower_resources. */
void pass_lower_ray_queries(ir_module *module);

#define RAY_NONE UINT32_MAX

typedef enum ray_table { RAY_GENERATION, RAY_MISS, RAY_HIT, RAY_CALLABLE, RAY_TABLE_COUNT } ray_table;

/* What a shader record can name. Shaders are indices of the module's entries, or RAY_NONE. */
typedef struct ray_group {
    const char *name;
    ray_table table;
    uint32_t shader; /* of a hit group, the closest-hit shader */
    uint32_t any_hit, intersection;
} ray_group;

/* A pipeline with its subobjects resolved. Its shaders have no local root signatures left: they read their arguments
 * with record_load, and find what those name in the descriptor heaps. */
typedef struct ray_program {
    uint32_t group_count;
    const ray_group *groups;
    uint32_t max_recursion, max_payload_size, max_attribute_size;
    uint32_t flags;       /* ray flags that every TraceRay gets */
    uint32_t record_size; /* the most bytes of local root arguments that a shader reads; a multiple of 8 */
} ray_program;

#endif
