/* Drawing with the raster stages, by Direct3D 12's rules, on cpu, ref and vulkan; the other devices only run a pixel
 * shader alone. Zeros are the usual state, so a mask names what it leaves out.
 * Structs without a struct_size keep their size in every release. */
#ifndef REFRACT_GRAPHICS_H
#define REFRACT_GRAPHICS_H

#include "device.h"
#include "root.h"

enum {
    RF_MAX_VERTEX_BUFFERS = 16,
    RF_MAX_VIEWPORTS = 16,
    RF_MAX_VIEW_INSTANCES = 4,
    RF_MAX_STREAMS = 4,        /* of a geometry shader, and the buffers of stream output */
    RF_SHADING_RATE_TILE = 16, /* the width and height of the pixels that a texel of a shading-rate image stands for */
};

/* ---- Stages and vertices ---- */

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

/* Where an index with all bits set starts the primitives afresh. Direct3D 12 has the last two. */
typedef enum rf_strip_cut { RF_CUT_IN_STRIPS, RF_CUT_NEVER, RF_CUT_ALWAYS } rf_strip_cut;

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

/* As a step rate, Direct3D's 0: every instance gets the element of first_instance. */
#define RF_STEP_NEVER UINT32_MAX

/* Appends components of an output of the last stage before the rasteriser to each vertex of a buffer, as 32-bit words.
 * Without a semantic it skips that many words. A buffer takes its entries in order, and all from one stream. */
typedef struct rf_stream_entry {
    const char *semantic;
    uint32_t semantic_index;
    uint32_t first_component, component_count; /* a count of 0 means all the rest */
    uint32_t stream, buffer;
} rf_stream_entry;

/* As rasterized_stream: a draw ends after stream output. */
#define RF_NO_STREAM UINT32_MAX

/* ---- The rasteriser ---- */

typedef enum rf_cull { RF_CULL_NONE, RF_CULL_FRONT, RF_CULL_BACK } rf_cull;

typedef enum rf_line_mode {
    RF_LINES_ALIASED, /* the pixels whose diamonds the line leaves, with all their samples */
    RF_LINES_WIDE,    /* a rectangle that is 1.4 pixels wide */
    RF_LINES_NARROW,  /* one that is 1 pixel wide */
} rf_line_mode;

/* Added to the viewport and the layer that the shaders choose. */
typedef struct rf_view_instance {
    uint32_t viewport, layer;
} rf_view_instance;

typedef struct rf_viewport {
    float x, y, width, height, min_depth, max_depth;
} rf_viewport;

/* The pixels from (left, top) up to, but without, (right, bottom). */
typedef struct rf_rect {
    int32_t left, top, right, bottom;
} rf_rect;

/* Width by height of a coarse pixel, numbered as in SV_ShadingRate: 4 log2(width) + log2(height). */
typedef enum rf_shading_rate {
    RF_RATE_1X1 = 0,
    RF_RATE_1X2 = 1,
    RF_RATE_2X1 = 4,
    RF_RATE_2X2 = 5,
    RF_RATE_2X4 = 6,
    RF_RATE_4X2 = 9,
    RF_RATE_4X4 = 10,
} rf_shading_rate;

/* PASSTHROUGH keeps the rate so far, and OVERRIDE takes the new one. */
typedef enum rf_rate_combiner {
    RF_COMBINE_PASSTHROUGH,
    RF_COMBINE_OVERRIDE,
    RF_COMBINE_MIN,
    RF_COMBINE_MAX,
    RF_COMBINE_SUM,
} rf_rate_combiner;

/* ---- Stencil and blending ---- */

typedef enum rf_stencil_op {
    RF_STENCIL_KEEP,
    RF_STENCIL_ZERO,
    RF_STENCIL_REPLACE,
    RF_STENCIL_INCREMENT_CLAMP,
    RF_STENCIL_DECREMENT_CLAMP,
    RF_STENCIL_INVERT,
    RF_STENCIL_INCREMENT,
    RF_STENCIL_DECREMENT,
} rf_stencil_op;

typedef struct rf_stencil_face {
    rf_compare compare; /* of the reference with the stored value; RF_COMPARE_NONE: neither tested nor written */
    rf_stencil_op fail, depth_fail, pass;
    uint8_t ignored_bits, kept_bits; /* the complements of Direct3D's read mask and write mask */
} rf_stencil_face;

/* Numbered as in Direct3D 12. SOURCE1 is SV_Target1, with one target; CONSTANT is the draw's blend_constant. */
typedef enum rf_blend_factor {
    RF_BLEND_ZERO = 1,
    RF_BLEND_ONE,
    RF_BLEND_SOURCE_COLOR,
    RF_BLEND_INV_SOURCE_COLOR,
    RF_BLEND_SOURCE_ALPHA,
    RF_BLEND_INV_SOURCE_ALPHA,
    RF_BLEND_DEST_ALPHA,
    RF_BLEND_INV_DEST_ALPHA,
    RF_BLEND_DEST_COLOR,
    RF_BLEND_INV_DEST_COLOR,
    RF_BLEND_SOURCE_ALPHA_SATURATE,
    RF_BLEND_CONSTANT = 14,
    RF_BLEND_INV_CONSTANT,
    RF_BLEND_SOURCE1_COLOR,
    RF_BLEND_INV_SOURCE1_COLOR,
    RF_BLEND_SOURCE1_ALPHA,
    RF_BLEND_INV_SOURCE1_ALPHA,
    RF_BLEND_CONSTANT_ALPHA,
    RF_BLEND_INV_CONSTANT_ALPHA,
} rf_blend_factor;

typedef enum rf_blend_op {
    RF_BLEND_OP_NONE,
    RF_BLEND_OP_ADD,
    RF_BLEND_OP_SUBTRACT, /* source - dest */
    RF_BLEND_OP_REVERSE_SUBTRACT,
    RF_BLEND_OP_MIN, /* these two take no factors */
    RF_BLEND_OP_MAX,
} rf_blend_op;

typedef struct rf_blend_equation {
    rf_blend_op op;
    rf_blend_factor source, dest;
} rf_blend_equation;

/* Without an op for color, a pixel replaces what the target holds. Without one for alpha, alpha blends as color does.
 */
typedef struct rf_blend {
    rf_blend_equation color, alpha;
    uint32_t kept_channels; /* the complement of the write mask: 1 is red, 2 green, 4 blue and 8 alpha */
} rf_blend;

/* Of the source s and the target's d. REVERSE inverts d first, and INVERTED s. */
typedef enum rf_logic_op {
    RF_LOGIC_NONE,
    RF_LOGIC_CLEAR,
    RF_LOGIC_SET,
    RF_LOGIC_COPY,
    RF_LOGIC_COPY_INVERTED,
    RF_LOGIC_NOOP,
    RF_LOGIC_INVERT,
    RF_LOGIC_AND,
    RF_LOGIC_NAND,
    RF_LOGIC_OR,
    RF_LOGIC_NOR,
    RF_LOGIC_XOR,
    RF_LOGIC_EQUIV,
    RF_LOGIC_AND_REVERSE,
    RF_LOGIC_AND_INVERTED,
    RF_LOGIC_OR_REVERSE,
    RF_LOGIC_OR_INVERTED,
} rf_logic_op;

/* ---- Pipelines ---- */

/* The stages, in any order, are vertex [hull domain] [geometry] [pixel], or [amplification] mesh [pixel], or a
 * pixel shader alone, which a draw runs once for every pixel of the first layer (docs/using/pixel-shaders.md).
 * A stage without a root signature has the static samplers of the first that has one, as far as it sees them. */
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
    uint32_t samples;   /* of every target, or of the rasteriser if there is none; 0 means 1 */
    uint32_t wave_size; /* on a device other than vulkan; as in rf_pipeline_desc */

    rf_strip_cut strip_cut;
    uint32_t step_rates[RF_MAX_VERTEX_BUFFERS]; /* of per_instance layouts: instances for each element; 0 means 1 */

    const rf_stream_entry *stream_entries;
    uint32_t stream_entry_count;
    uint32_t stream_strides[RF_MAX_STREAMS]; /* of each buffer, in bytes; 0: what its entries take */
    uint32_t rasterized_stream;

    rf_line_mode line_mode;
    bool wireframe;
    bool conservative;  /* a triangle covers every pixel that it touches */
    bool no_depth_clip; /* depth is only clamped to the viewport's range */
    float depth_bias, slope_scaled_depth_bias, depth_bias_clamp;
    uint32_t view_instance_count; /* 0: one, with no offsets */
    rf_view_instance view_instances[RF_MAX_VIEW_INSTANCES];

    bool depth_bounds_test;
    bool alpha_to_coverage;
    uint32_t disabled_samples;                   /* the complement of the sample mask */
    rf_stencil_face stencil_front, stencil_back; /* points and lines face front */
    rf_blend blends[RF_MAX_TARGETS];
    rf_logic_op logic_op; /* for all targets, which must be UINT */
} rf_graphics_desc;

/* Destroy it with rf_pipeline_destroy. */
RF_API rf_status rf_graphics_pipeline_create(rf_device *device, const rf_graphics_desc *desc, rf_pipeline **pipeline,
                                             rf_error *error);

/* ---- Draws ---- */

/* One mip of some layers of a texture. A count of 0 means all the rest. */
typedef struct rf_subresources {
    uint32_t mip, first_layer, layer_count;
} rf_subresources;

/* Where stream output goes: `size` bytes of a buffer from `offset`, or all the rest if that is 0. The 32-bit word at
 * counter_offset of `counter` says how many of them are filled: a draw appends there, and updates it. Without a
 * counter each rf_draw starts at `offset`. */
typedef struct rf_stream_target {
    rf_resource *buffer, *counter;
    uint64_t offset, size, counter_offset;
} rf_stream_target;

/* The primitives of one stream: those that were written, and those that would have been with room for all. */
typedef struct rf_stream_counts {
    uint64_t written, needed;
} rf_stream_counts;

/* Targets are 2D textures, arrays or cubes, of the pipeline's formats, and the parts that are drawn to are of one size.
 * They keep what the draw does not cover. A draw that has pixels but no target needs a viewport. */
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

    uint64_t vertex_offsets[RF_MAX_VERTEX_BUFFERS], index_offset; /* in bytes */
    rf_subresources target_parts[RF_MAX_TARGETS], depth_part;

    /* Without viewports, each is the whole target, with depths from 0 to 1; without scissors, none cuts. */
    uint32_t viewport_count, scissor_count;
    const rf_viewport *viewports;
    const rf_rect *scissors;

    float blend_constant[4];
    float depth_bounds[2]; /* the least and the most stored depth that passes depth_bounds_test */
    uint8_t stencil_reference_front, stencil_reference_back;
    uint32_t disabled_view_instances; /* a bit for each */

    rf_shading_rate shading_rate;
    rf_rate_combiner rate_combiners[2]; /* with SV_ShadingRate, and then with the image */
    rf_resource *shading_rate_image;    /* 2D, of R8_UINT; outside it, or without it, the image's rate is 1x1 */

    rf_stream_target stream_targets[RF_MAX_STREAMS];
    rf_stream_counts *stream_counts; /* if set, an array that receives those of the RF_MAX_STREAMS streams */

    /* If set, the counts and firsts above come from records at indirect_offset: Direct3D's D3D12_DRAW_ARGUMENTS, with
     * an index buffer D3D12_DRAW_INDEXED_ARGUMENTS, or three group counts. In a record, 0 instances means none. */
    rf_resource *indirect;
    uint64_t indirect_offset;
    uint32_t indirect_count, indirect_stride; /* of the records; 0 means one, and tightly packed */
    rf_resource *count_buffer;                /* if set, its word at count_offset may lower indirect_count */
    uint64_t count_offset;
} rf_draw_desc;

RF_API rf_status rf_draw(rf_pipeline *pipeline, const rf_draw_desc *desc, rf_error *error);

/* ---- Clears, copies and resolves, on every device ---- */

typedef struct rf_clear_desc {
    uint32_t struct_size;
    rf_resource *texture;
    rf_subresources part;
    const rf_rect *rect; /* NULL: all; what lies outside the texture is left out */
    double color[4];     /* as a shader would write it; doubles hold the integers of any format too */
    float depth;         /* this and the rest are for a depth format */
    uint8_t stencil;
    bool keep_depth, keep_stencil;
} rf_clear_desc;

RF_API rf_status rf_clear(const rf_clear_desc *desc, rf_error *error);

/* One end of a copy. A buffer has only an offset, from which texels lie tightly packed; a texture has the rest. */
typedef struct rf_copy_place {
    rf_resource *resource;
    uint64_t offset;
    uint32_t mip, layer, x, y, z;
} rf_copy_place;

/* Copies bytes as they are, between resources of one device. Two textures must have texels, or blocks, of one size, and
 * as many samples. A count of 0 means all the rest of the source, or of the texture if the source is a buffer. */
typedef struct rf_copy_region_desc {
    uint32_t struct_size;
    rf_copy_place source, dest;
    uint64_t size;                         /* between two buffers */
    uint32_t width, height, depth, layers; /* otherwise */
} rf_copy_region_desc;

RF_API rf_status rf_copy_region(const rf_copy_region_desc *desc, rf_error *error);

/* Integer formats have no average, and stencil takes its first sample under it. */
typedef enum rf_resolve_mode { RF_RESOLVE_AVERAGE, RF_RESOLVE_MIN, RF_RESOLVE_MAX } rf_resolve_mode;

/* Makes one texel of each texel's samples. The two parts have one size and one format. */
typedef struct rf_resolve_desc {
    uint32_t struct_size;
    rf_resource *source, *dest;
    rf_subresources source_part, dest_part;
    rf_resolve_mode mode;
} rf_resolve_desc;

RF_API rf_status rf_resolve(const rf_resolve_desc *desc, rf_error *error);

#endif
