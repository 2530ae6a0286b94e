/* A linked ray tracing pipeline, its shader tables and its faults, as the compiler and the host see them. */
#ifndef RF_ABI_RAYS_H
#define RF_ABI_RAYS_H

#include <stdbool.h>
#include <stdint.h>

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
    bool micromaps;       /* TraceRay looks at them */
    bool knows_micromaps; /* a library is of a shader model that has their ray flag */
} ray_program;

enum { RAY_GROUP_SHIFT = 6, RAY_MAX_CALL_DEPTH = 16 };

/* A group runs a tile of 1 << RAY_GROUP_SHIFT rays, which is 1 << shift wide. DXR leaves this open; the devices that
 * have a choice make the same, so that they agree on which rays share a wave. */
typedef struct ray_tiling {
    uint32_t shift;
    uint32_t across, down; /* tiles in a slice */
} ray_tiling;

ray_tiling ray_choose_tiling(const uint32_t size[3]);

/* The low byte of rf_arguments.fault; the rest is an index, saturated. A thread ends at its fault. */
typedef enum ray_fault {
    RAY_FAULT_RECURSION = 1,
    RAY_FAULT_CALL_DEPTH,
    RAY_FAULT_INDEX, /* + the ray_table */
} ray_fault;

/* ---- A pipeline as one compute shader, for the devices that do not trace rays themselves ---- */

/* What the shader finds in its raw buffer; the records follow. Group g of a dispatch along x runs the g-th tile of
 * rays, in rows, then slices. */
typedef struct ray_tables {
    uint32_t size[3];
    uint32_t tile_shift; /* these two are a ray_tiling */
    uint32_t tiles[2];
    uint32_t count[RAY_TABLE_COUNT], offset[RAY_TABLE_COUNT];
} ray_tables;

/* The program's record_size bytes of arguments follow. */
typedef struct ray_record {
    uint32_t shader, any_hit, intersection; /* those of its group */
} ray_record;

#endif
