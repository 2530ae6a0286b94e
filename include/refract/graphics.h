/* Drawing with the raster stages, by Direct3D's conventions. The vulkan device can draw anything; the others
 * only run a pixel shader alone.
 * Structs that come in arrays keep their size in every release. */
#ifndef REFRACT_GRAPHICS_H
#define REFRACT_GRAPHICS_H

#include "device.h"
#include "root.h"

enum { RF_MAX_VERTEX_BUFFERS = 16 };

typedef enum rf_topology {
    RF_TRIANGLE_LIST,
    RF_TRIANGLE_STRIP,
    RF_POINT_LIST,
    RF_LINE_LIST,
    RF_LINE_STRIP,
    RF_TRIANGLE_LIST_ADJACENCY,
    RF_TRIANGLE_STRIP_ADJACENCY,
    RF_LINE_LIST_ADJACENCY,
    RF_LINE_STRIP_ADJACENCY,
    RF_PATCH_LIST, /* with as many control points as the hull shader takes */
} rf_topology;

typedef enum rf_cull { RF_CULL_NONE, RF_CULL_FRONT, RF_CULL_BACK } rf_cull;

typedef struct rf_graphics_stage {
    const rf_shader *shader; /* must outlive the pipeline */
    const char *entry;       /* NULL: the only one */
} rf_graphics_stage;

/* Feeds the vertex shader's input of this semantic, whose letter case does not matter. */
typedef struct rf_vertex_attribute {
    const char *semantic;
    uint32_t semantic_index;
    rf_format format;
    uint32_t buffer, offset; /* an index into vertex_layouts, and bytes from the vertex's start */
} rf_vertex_attribute;

typedef struct rf_vertex_layout {
    uint32_t stride;
    bool per_instance;
} rf_vertex_layout;

/* The stages, in any order, are vertex [hull domain] [geometry] [pixel], or [amplification] mesh [pixel], or a
 * pixel shader alone, which a draw runs once for every pixel of the first layer (docs/using/pixel-shaders.md).
 * A stage without a root signature has the static samplers of the first that has one, as far as it sees them.
 * Pixels replace what a target holds: there is no blending and no stencil test. */
typedef struct rf_graphics_desc {
    uint32_t struct_size;
    uint32_t stage_count, attribute_count, vertex_layout_count;
    const rf_graphics_stage *stages;
    const rf_vertex_attribute *attributes;
    const rf_vertex_layout *vertex_layouts;
    rf_topology topology;
    rf_cull cull;
    bool front_counter_clockwise;
    rf_format target_formats[RF_MAX_TARGETS]; /* RF_FORMAT_NONE where there is no target */
    rf_format depth_format;
    rf_compare depth_compare; /* RF_COMPARE_NONE: depth is neither tested nor written */
    bool depth_read_only;
    uint32_t samples;   /* of every target; 0 means 1 */
    uint32_t wave_size; /* of a pixel shader alone on a device other than vulkan; as in rf_pipeline_desc */
} rf_graphics_desc;

/* Destroy it with rf_pipeline_destroy. */
RF_API rf_status rf_graphics_pipeline_create(rf_device *device, const rf_graphics_desc *desc, rf_pipeline **pipeline,
                                             rf_error *error);

/* Targets are 2D textures or arrays of them, of the pipeline's formats and of one size. A draw goes to their top mip,
 * and they keep what it does not cover. The viewport is the whole target, with depths from 0 to 1. */
typedef struct rf_draw_desc {
    uint32_t struct_size;
    const rf_bindings *bindings; /* for all stages that have no stage_bindings */
    rf_resource *targets[RF_MAX_TARGETS], *depth;
    rf_resource *vertex_buffers[RF_MAX_VERTEX_BUFFERS];
    rf_resource *index_buffer;
    rf_format index_format;                  /* R16_UINT or R32_UINT */
    uint32_t vertex_count, first_vertex;     /* with an index buffer, these count indices */
    int32_t base_vertex;                     /* added to each index */
    uint32_t instance_count, first_instance; /* a count of 0 means 1 */
    uint32_t groups[3];                      /* of a mesh pipeline */
    double *elapsed_ms;                      /* as in rf_dispatch_desc */
    uint32_t timeout_ms;                     /* likewise */
    /* By rf_stage: what that stage sees in place of `bindings`, so that each can have a b0 of its own. */
    const rf_bindings *stage_bindings[RF_STAGE_AMPLIFICATION + 1];
} rf_draw_desc;

RF_API rf_status rf_draw(rf_pipeline *pipeline, const rf_draw_desc *desc, rf_error *error);

#endif
