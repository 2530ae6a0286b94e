/* What a device implements if it can draw. The runtime has checked that the stages, the state and each draw agree, and
 * has completed them. It reads indirect arguments and loops over view instances: a device sees one plain draw. */
#ifndef RF_DEVICES_RASTER_H
#define RF_DEVICES_RASTER_H

#include "devices/device.h"
#include "spec/outputs.h"

#include <refract/graphics.h>

enum { RASTER_MOST_STAGES = 5, RASTER_MOST_DISTANCES = 8 };

static inline bool raster_is_strip(rf_topology topology)
{
    return topology == RF_TRIANGLE_STRIP || topology == RF_LINE_STRIP || topology == RF_TRIANGLE_STRIP_ADJACENCY ||
           topology == RF_LINE_STRIP_ADJACENCY;
}

/* An attribute that the vertex shader reads, and the row of its input signature that receives it. */
typedef struct raster_input {
    rf_vertex_attribute attribute;
    uint32_t row;                  /* the register */
    uint32_t element, element_row; /* the same, as load_input names it */
} raster_input;

/* Where a stage's inputs come from: of[signature][element][row], for the signature INPUT and a domain shader's PATCH.
 * The source has the input's type and at least its columns. One that is not given is a system value that the device
 * makes, or else 0. A pixel shader's inputs come from the rasterized stream. */
typedef struct raster_links {
    const raster_source *const *of[RF_SIGNATURE_PATCH + 1];
} raster_links;

/* What the rasteriser takes from the last stage before it. The position is given if anything is rasterised. */
typedef struct raster_outputs {
    raster_source position, layer, viewport, primitive_id, shading_rate, cull_primitive;
    uint32_t clip_count, cull_count;
    raster_source clip[RASTER_MOST_DISTANCES], cull[RASTER_MOST_DISTANCES];
} raster_outputs;

/* What the output merger takes from the pixel shader. With dual_source, colors[1] is the second source. */
typedef struct raster_results {
    raster_source colors[RF_MAX_TARGETS], depth, coverage, stencil_reference; /* depth: SV_Depth of any kind */
} raster_results;

typedef struct raster_state {
    /* With its defaults filled in; its stages, attributes and layouts are replaced by the arrays below. Also:
     * - strip_cut is NEVER or ALWAYS, step_rates are at least 1, and so is view_instance_count
     * - a stencil face that is off is ALWAYS and KEEP
     * - a blend has both ops or neither; alpha's factors are of alpha only, and those of MIN and MAX are ONE
     * - kept_channels has those that the shader does not write too, and all four where there is no target
     * - alpha_to_coverage is off if the shader writes SV_Coverage or no alpha of SV_Target0 */
    rf_graphics_desc desc;
    uint32_t stage_count, input_count;
    device_shader stages[RASTER_MOST_STAGES]; /* after pass_select_entry, in the order in which they run */
    uint32_t wave_sizes[RASTER_MOST_STAGES];  /* on a device other than vulkan */
    raster_links links[RASTER_MOST_STAGES];   /* of each stage but the first */
    raster_input inputs[RF_MAX_VERTEX_ATTRIBUTES];
    rf_vertex_layout layouts[RF_MAX_VERTEX_BUFFERS];
    uint32_t patch_control_points;
    bool mesh;
    bool pixels_alone; /* the caller gave only a pixel shader, before which the runtime has put a vertex shader */

    uint32_t last_vertex_stage; /* an index into `stages`; a pixel shader, if there is one, follows it */
    rf_primitive primitive;     /* POINT, LINE or TRIANGLE: what that stage puts out */
    raster_outputs outputs;
    bool streams_out;
    raster_stream_buffer stream_buffers[RF_MAX_STREAMS];

    bool rasterizes; /* if not, a draw ends after stream output */
    raster_results results;
    bool per_sample; /* the pixel shader takes SV_SampleIndex or a `sample` input */
    bool stencil_test, dual_source;
    uint8_t logic_table; /* bit 2 s + d is the logic op's result for the bits s and d; that of COPY without one */
} raster_state;

/* The part of a texture that a draw goes to. Sample s of pixel (x, y) of the draw's layer l is the texel at byte
 * offset + l * layer_pitch + y * row_pitch + (x * samples + s) * the format's bytes. */
typedef struct device_target {
    rf_resource *resource; /* NULL if there is none */
    uint32_t mip, first_layer;
    uint64_t offset, row_pitch, layer_pitch;
} device_target;

/* The next vertex goes to byte offset + filled. Exactly the buffers that the pipeline uses have a resource. */
typedef struct device_stream_target {
    rf_resource *resource;
    uint64_t offset, size;
    uint64_t filled; /* the device adds to it; it may start above `size` */
} device_stream_target;

typedef struct device_draw {
    /* Its counts are not 0, its indices lie in their buffer, and vertex_offsets are at most their buffers' sizes; a
     * vertex past the end, or of a buffer that is NULL, reads zeros. The fields below replace those for target parts,
     * viewports, scissors, stream output, view instances and indirect arguments. */
    rf_draw_desc desc;
    uint32_t width, height, layers; /* of the targets' parts; without any, of what the viewports reach, in one layer */
    device_target targets[RF_MAX_TARGETS], depth;

    /* A primitive's index is view.viewport plus the shader's, and 0 if that is RF_MAX_VIEWPORTS or more. Its layer is
     * view.layer plus the shader's, and 0 if that is `layers` or more. */
    rf_viewport viewports[RF_MAX_VIEWPORTS];
    rf_rect scissors[RF_MAX_VIEWPORTS]; /* within their viewports and width x height; all 0 if empty */
    uint32_t view_id;
    rf_view_instance view;

    device_stream_target stream_targets[RF_MAX_STREAMS];
    rf_stream_counts stream_counts[RF_MAX_STREAMS]; /* the device adds to those of streams that have a buffer */

    const device_range *ranges; /* one for each binding of the first stage, then of the second, and so on */
    double elapsed_ms;          /* the device sets it */
} device_draw;

/* A rectangle, which is not empty, of some layers of a texture. */
typedef struct device_clear {
    device_target target;
    uint32_t layers;
    rf_rect rect;
    uint8_t texel[16];
    float depth; /* before it was rounded for the texel */
    bool keep_depth, keep_stencil;
} device_clear;

typedef struct device_raster_ops {
    /* The result, like the state, lasts as long as the job. */
    void *(*create_program)(rf_job *job, rf_device *device, const raster_state *state);
    void (*draw)(rf_job *job, void *program, device_draw *draw);
    /* May be NULL, or return false: the runtime then writes the bytes. */
    bool (*clear)(rf_job *job, const device_clear *clear);
} device_raster_ops;

#endif
