/* Ray tracing: acceleration structures, and DXR pipelines with their shader tables. See docs/using/ray-tracing.md.
 *
 * An acceleration structure is a resource of RF_KIND_ACCELERATION_STRUCTURE. rf_bind puts a top-level one in a
 * t register or a heap slot, for RayQuery in any shader and for TraceRay. Flags have Direct3D 12's values. Structs
 * without a struct_size come in arrays, and keep their size in every release. */
#ifndef REFRACT_RAYS_H
#define REFRACT_RAYS_H

#include "device.h"

/* ---- Acceleration structures. They are built from host memory, which is not needed afterwards. ---- */

/* An opacity micromap, laid out as D3D12_RAYTRACING_OPACITY_MICROMAP_DESC. It has a state for each of 4^level small
 * triangles, in the order of Direct3D's curve and from the low bits of each byte on: 0 is transparent, 1 opaque,
 * 2 unknown-transparent and 3 unknown-opaque. */
typedef struct rf_micromap {
    uint32_t offset; /* of its first byte in the geometry's micromap_data */
    uint16_t level;  /* up to 12 */
    uint16_t bits;   /* of a state: 1 or 2 */
} rf_micromap;

/* Triangles, or with `boxes` procedural primitives. One with a NaN coordinate is inactive: it is counted, never hit. */
typedef struct rf_geometry {
    uint32_t struct_size;
    bool opaque;
    const void *vertices;
    uint32_t vertex_count;
    uint32_t vertex_stride;  /* in bytes; 0: the format's size */
    rf_format vertex_format; /* one that DXR allows; 0: R32G32B32_FLOAT */
    const void *indices;     /* NULL: each three vertices are a triangle */
    uint32_t index_count;
    rf_format index_format; /* R16_UINT or R32_UINT; 0: R32_UINT */
    const float *transform; /* of the vertices: 3 rows of 4; NULL for none */
    const void *boxes;      /* six floats each: the least x, y and z, then the greatest */
    uint32_t box_count;
    uint32_t box_stride; /* in bytes; 0: 24 */
    const rf_micromap *micromaps;
    uint32_t micromap_count;
    uint32_t micromap_index_count;   /* one for each triangle; 0: triangle i has micromap i, if there are any */
    const int32_t *micromap_indices; /* -1 to -4 give a whole triangle the state 0 to 3 */
    const void *micromap_data;
    size_t micromap_data_size;
} rf_geometry;

typedef struct rf_blas_desc {
    uint32_t struct_size;
    const char *name; /* for messages */
    uint32_t geometry_count;
    const rf_geometry *const *geometries; /* all triangles or all boxes */
} rf_blas_desc;

typedef enum rf_instance_flags {
    RF_INSTANCE_CULL_DISABLE = 1,
    RF_INSTANCE_FRONT_COUNTERCLOCKWISE = 2,
    RF_INSTANCE_FORCE_OPAQUE = 4,
    RF_INSTANCE_FORCE_NON_OPAQUE = 8,
    RF_INSTANCE_FORCE_TWO_STATES = 0x10,
    RF_INSTANCE_DISABLE_MICROMAPS = 0x20,
} rf_instance_flags;

typedef struct rf_instance {
    float transform[12];       /* object to world: 3 rows of 4 */
    uint32_t id;               /* 24 bits */
    uint32_t mask;             /* 8 bits; no ray sees an instance whose mask is 0 */
    uint32_t hit_group_offset; /* 24 bits */
    uint32_t flags;            /* rf_instance_flags */
    const rf_resource *blas;   /* must outlive the top level; NULL: the instance is inactive */
} rf_instance;

typedef struct rf_tlas_desc {
    uint32_t struct_size;
    const char *name;
    uint32_t instance_count;
    const rf_instance *instances;
} rf_tlas_desc;

/* A bottom and a top level. rf_resource_destroy frees either. */
RF_API rf_status rf_blas_create(rf_device *device, const rf_blas_desc *desc, rf_resource **blas, rf_error *error);
RF_API rf_status rf_tlas_create(rf_device *device, const rf_tlas_desc *desc, rf_resource **tlas, rf_error *error);

/* ---- Pipelines ---- */

/* Shaders are named as in HLSL; NULL or "" is none. A group with an intersection shader is procedural. */
typedef struct rf_hit_group {
    const char *name, *closest_hit, *any_hit, *intersection;
} rf_hit_group;

typedef struct rf_local_root {
    const char *target; /* a shader or a hit group; NULL: all that no other item names */
    const rf_root_signature *signature;
} rf_local_root;

typedef enum rf_ray_pipeline_flags {
    RF_RAY_PIPELINE_SKIP_TRIANGLES = 0x100,
    RF_RAY_PIPELINE_SKIP_PROCEDURAL = 0x200,
    RF_RAY_PIPELINE_ALLOW_MICROMAPS = 0x400,
} rf_ray_pipeline_flags;

/* As max_recursion: no shader may call TraceRay. */
#define RF_NO_RECURSION UINT32_MAX

/* The libraries' subobjects are part of the pipeline; what is given here adds to them and overrides them. */
typedef struct rf_ray_pipeline_desc {
    uint32_t struct_size;
    uint32_t library_count;
    const rf_shader *const *libraries; /* linked together; they must outlive the pipeline */
    uint32_t export_count;             /* 0: every ray tracing shader of the libraries */
    const char *const *exports;        /* the shaders to keep, besides those of hit_groups */
    uint32_t hit_group_count;
    const rf_hit_group *hit_groups;
    uint32_t local_root_count;
    const rf_local_root *local_roots;
    uint32_t max_recursion;      /* up to 31; 0: the libraries' pipeline config, or else 1 */
    uint32_t max_payload_size;   /* in bytes; 0: the libraries' shader config, or else what the shaders need */
    uint32_t max_attribute_size; /* likewise */
    uint32_t flags;              /* rf_ray_pipeline_flags */
    uint32_t wave_size;          /* 0: the device's default */
} rf_ray_pipeline_desc;

/* rf_pipeline_destroy frees it. */
RF_API rf_status rf_ray_pipeline_create(rf_device *device, const rf_ray_pipeline_desc *desc, rf_pipeline **pipeline,
                                        rf_error *error);

/* One record of a shader table. Its local root arguments are laid out as in Direct3D: constants take 4 bytes each, and
 * a descriptor table or a root descriptor takes 8, aligned to 8. Those 8 bytes hold, in place of an address, a slot of
 * the dispatch's resource or sampler heap (see RF_HEAP). Missing bytes are zeros. */
typedef struct rf_shader_record {
    const char *name; /* a shader or a hit group; NULL or "": the null record, which runs nothing */
    const void *arguments;
    size_t size;
} rf_shader_record;

typedef struct rf_ray_dispatch_desc {
    uint32_t struct_size;
    const rf_bindings *bindings;
    uint32_t size[3]; /* in rays; at most 2^30 in all */
    rf_shader_record generation;
    uint32_t miss_count, hit_group_count, callable_count;
    const rf_shader_record *misses, *hit_groups, *callables;
    uint32_t timeout_ms; /* these two are as in rf_dispatch_desc */
    double *elapsed_ms;
} rf_ray_dispatch_desc;

/* Recursing too deep or indexing past the end of a table is an RF_ERR_SHADER. */
RF_API rf_status rf_dispatch_rays(rf_pipeline *pipeline, const rf_ray_dispatch_desc *desc, rf_error *error);

#endif
