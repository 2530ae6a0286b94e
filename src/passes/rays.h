/* The passes for ray queries and for ray tracing pipelines. */
#ifndef RF_PASSES_RAYS_H
#define RF_PASSES_RAYS_H

#include "passes/passes.h"

/* Replaces the query ops by a traversal of bvh/layout.h. Runs after pass_select_entry, before pass_lower_resources. */
void pass_lower_ray_queries(ir_module *module);

/* The same, but neighbouring rays go together where they can. It adds wave ops, whose results the shader never sees. */
void pass_lower_ray_queries_for_simd(ir_module *module);

#define RAY_NONE UINT32_MAX

/* Direct3D keeps this register space from applications. */
#define RAY_PRIVATE_SPACE 0xfffffff0u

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
    uint32_t group_count; /* 0 where they are not known, and a record may name any shaders */
    const ray_group *groups;
    uint32_t max_recursion, max_payload_size, max_attribute_size;
    uint32_t flags;       /* ray flags that every TraceRay gets */
    uint32_t record_size; /* the most bytes of local root arguments that a shader reads; a multiple of 8 */
} ray_program;

/* ---- Local root signatures ---- */

typedef RF_ARRAY(rf_static_sampler) ray_samplers;

/* Rewrites a function that calls nothing, so that it finds what the signature binds through its shader record. The
 * static samplers that it uses get registers of their own, and are appended to `samplers`. Returns the bytes of
 * arguments that the signature takes. */
uint32_t pass_lower_local_root(ir_module *module, uint32_t function, const rf_root_signature *signature,
                               ray_samplers *samplers);

/* ---- A pipeline as one compute shader, for the devices that do not trace rays themselves ---- */

enum { RAY_GROUP_SHIFT = 6, RAY_MAX_CALL_DEPTH = 16 };

/* What the shader finds in its raw buffer; the records follow. Group g of a dispatch along x runs the g-th tile of
 * rays, in rows, then slices. */
typedef struct ray_tables {
    uint32_t size[3];
    uint32_t tile_shift; /* a tile is 1 << tile_shift wide, and holds 1 << RAY_GROUP_SHIFT rays */
    uint32_t tiles[2];
    uint32_t count[RAY_TABLE_COUNT], offset[RAY_TABLE_COUNT];
} ray_tables;

/* The program's record_size bytes of arguments follow. */
typedef struct ray_record {
    uint32_t shader, any_hit, intersection; /* those of its group */
} ray_record;

/* The low byte of rf_arguments.fault; the rest is an index, saturated. A thread ends at its fault. */
typedef enum ray_fault {
    RAY_FAULT_RECURSION = 1,
    RAY_FAULT_CALL_DEPTH,
    RAY_FAULT_INDEX, /* + the ray_table */
} ray_fault;

/* The size of a payload, of attributes or of an argument that an op in an entry point's function refers to. */
uint32_t ray_reference_size(const ir_module *module, const ir_entry *entry, rf_val reference);

/* Replaces the entries, whose functions call nothing, by that shader, as after pass_select_entry. The raw buffer is the
 * last binding. */
void pass_lower_ray_pipeline(ir_module *module, const ray_program *program);

#endif
