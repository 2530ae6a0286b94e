/* What Direct3D 12 fixes: its limits, stages, kinds of resource, system values and primitives.
 * Enumerations are numbered as in DXIL. A function gives NULL for a value that it does not know. */
#ifndef REFRACT_SPEC_H
#define REFRACT_SPEC_H

#include "base.h"

/* ---- Limits ---- */

enum {
    RF_MIN_WAVE_SIZE = 4,
    RF_MAX_WAVE_SIZE = 128,
    RF_MAX_GROUP_THREADS = 1024,
    RF_MAX_GROUP_DEPTH = 64,        /* the threads on a compute group's z axis */
    RF_MAX_SHARED_BYTES = 32 << 10, /* of groupshared memory, before shader model 6.10 */
    RF_MAX_MESH_SHARED_BYTES = 28 << 10,
    RF_MAX_GROUPS = 65535,        /* on each axis of a dispatch or a mesh draw */
    RF_MAX_MESH_GROUPS = 1 << 22, /* of a mesh draw in all */

    RF_MAX_DESCRIPTORS = 1000000, /* of a heap or an array */
    RF_MAX_CONSTANT_BYTES = 65536,
    RF_MAX_STRUCTURE_BYTES = 2048, /* of a structured buffer's element */
    RF_TILE_BYTES = 65536,         /* the unit in which a reserved resource has memory */
    RF_MAX_EXTENT = 16384,         /* a texture's width or height */
    RF_MAX_EXTENT_3D = 2048,
    RF_MAX_LAYERS = 2048,
    RF_MAX_SAMPLES = 16, /* the most that have a standard pattern */
    RF_MAX_ANISOTROPY = 16,

    RF_MAX_SIGNATURE_ROWS = 32,
    RF_MAX_VERTEX_ATTRIBUTES = 32,
    RF_MAX_VERTEX_BYTES = 2048,
    RF_MAX_TARGETS = 8,

    RF_MAX_RAY_RECURSION = 31,
    RF_MAX_HIT_ATTRIBUTE_BYTES = 32,
    RF_MAX_RECORD_BYTES = 4096, /* of a shader table, with the 32 of its identifier */
};

/* ---- Stages ---- */

typedef enum rf_stage {
#define RF_STAGE(enumerator, ...) RF_STAGE_##enumerator,
#include "tables/stages.def"
} rf_stage;

typedef enum rf_pipeline_kind {
    RF_PIPELINE_NONE, /* a library is no stage of any */
    RF_PIPELINE_COMPUTE,
    RF_PIPELINE_RASTER,
    RF_PIPELINE_RAYS,
    RF_PIPELINE_GRAPH,
} rf_pipeline_kind;

typedef struct rf_stage_info {
    const char *name; /* such as "ray_generation" */
    rf_pipeline_kind pipeline;
    bool has_groups;      /* every entry point has a group size; only some nodes do */
    const char *profile;  /* such as "cs"; NULL if it can only be part of a library */
    uint32_t model_minor; /* of the first shader model that has it: 6.x */
    uint32_t visibility;  /* the D3D12_SHADER_VISIBILITY that singles it out, or 0 */
    uint32_t deny_flag;   /* the root signature's flag that hides everything from it, or 0 */
} rf_stage_info;

RF_API const rf_stage_info *rf_stage_describe(rf_stage stage);
RF_API const char *rf_stage_name(rf_stage stage);

/* ---- What a shader takes a resource to be ---- */

typedef enum rf_kind {
#define RF_KIND(enumerator, ...) RF_KIND_##enumerator,
#include "tables/kinds.def"
} rf_kind;

typedef struct rf_kind_info {
    const char *name;    /* such as "structured_buffer" */
    uint32_t dimensions; /* the coordinates of a texel in one layer or face; 0 if no op reads texels of it */
    bool is_texture, is_buffer, is_feedback; /* at most one */
    bool is_typed;                           /* it has a format: a texture or a typed buffer */
    bool is_untyped;                         /* any other buffer */
    bool is_array, is_cube, is_multisampled; /* of a texture */
} rf_kind_info;

RF_API const rf_kind_info *rf_kind_describe(rf_kind kind);

/* A sampler feedback map is an R32G32_UINT texture of one mip, with a layer for each of the paired texture's. Under the
 * mask, its width and height are log2 of a mip region's. Texel (x, y) has a bit for the region (x, y) of each mip. */
enum { RF_FEEDBACK_SHIFT_MASK = 15, RF_FEEDBACK_BITS_PER_MIP = 4 };
RF_API const char *rf_kind_name(rf_kind kind);

/* ---- Elements of signatures ---- */

typedef enum rf_semantic {
#define RF_SEMANTIC(enumerator, ...) RF_SEMANTIC_##enumerator,
#include "tables/semantics.def"
} rf_semantic;

/* As a disassembly abbreviates it, such as "POS". */
RF_API const char *rf_semantic_name(rf_semantic semantic);

typedef enum rf_interpolation {
    RF_INTERPOLATION_NONE,
    RF_INTERPOLATION_FLAT,
    RF_INTERPOLATION_LINEAR,
    RF_INTERPOLATION_CENTROID,
    RF_INTERPOLATION_NO_PERSPECTIVE,
    RF_INTERPOLATION_NO_PERSPECTIVE_CENTROID,
    RF_INTERPOLATION_SAMPLE,
    RF_INTERPOLATION_NO_PERSPECTIVE_SAMPLE,
} rf_interpolation;

typedef struct rf_interpolation_info {
    const char *name; /* HLSL's words, such as "noperspective_centroid"; "-" for none */
    bool is_flat;     /* every pixel gets the first vertex's value */
    bool no_perspective, at_centroid, at_sample;
} rf_interpolation_info;

RF_API const rf_interpolation_info *rf_interpolation_describe(rf_interpolation interpolation);

/* ---- Primitives ---- */

/* What a geometry shader takes. Higher numbers are patches, which no device gives it. */
typedef enum rf_primitive {
    RF_PRIMITIVE_POINT = 1,
    RF_PRIMITIVE_LINE,
    RF_PRIMITIVE_TRIANGLE,
    RF_PRIMITIVE_LINE_ADJACENCY = 6,
    RF_PRIMITIVE_TRIANGLE_ADJACENCY,
} rf_primitive;

typedef struct rf_primitive_info {
    const char *name; /* HLSL's word, such as "lineadj" */
    uint32_t vertices;
} rf_primitive_info;

RF_API const rf_primitive_info *rf_primitive_describe(rf_primitive primitive);

/* What a geometry shader puts out. */
typedef enum rf_stream_topology {
    RF_STREAM_POINT_LIST = 1,
    RF_STREAM_LINE_LIST,
    RF_STREAM_LINE_STRIP,
    RF_STREAM_TRIANGLE_LIST,
    RF_STREAM_TRIANGLE_STRIP,
} rf_stream_topology;

typedef enum rf_mesh_topology { RF_MESH_LINES = 1, RF_MESH_TRIANGLES } rf_mesh_topology;

typedef enum rf_domain { RF_DOMAIN_ISOLINE = 1, RF_DOMAIN_TRIANGLE, RF_DOMAIN_QUAD } rf_domain;

typedef enum rf_partitioning {
    RF_PARTITIONING_INTEGER = 1,
    RF_PARTITIONING_POW2,
    RF_PARTITIONING_FRACTIONAL_ODD,
    RF_PARTITIONING_FRACTIONAL_EVEN,
} rf_partitioning;

typedef enum rf_tessellator_output {
    RF_TESSELLATOR_POINTS = 1,
    RF_TESSELLATOR_LINES,
    RF_TESSELLATOR_TRIANGLES_CW,
    RF_TESSELLATOR_TRIANGLES_CCW,
} rf_tessellator_output;

#endif
