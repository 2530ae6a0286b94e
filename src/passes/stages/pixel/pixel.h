/* The kernels behind the tiled rasteriser: the early tests, and a pixel shader with all that surrounds it. Both take a
 * pixel_call. */
#ifndef RF_PASSES_STAGES_PIXEL_PIXEL_H
#define RF_PASSES_STAGES_PIXEL_PIXEL_H

#include "abi/pixels.h"
#include "passes/passes.h"

/* The state is complete, as devices/raster.h describes it. */
typedef struct pixel_pipeline {
    const rf_graphics_desc *state;
    const ir_module *shader;            /* after pass_select_entry; NULL if there is none */
    const stage_source *const *sources; /* for each row of each input element, its first word at the leading vertex */
    rf_primitive primitive;
    bool per_sample, stencil_test;
    uint8_t logic_table;
} pixel_pipeline;

pixel_plan pass_plan_pixels(rf_job *job, const pixel_pipeline *pipeline);

/* A group is one wave of `width` lanes. A `coarse` kernel takes quads of any shading rate. */
typedef struct pixel_variant {
    const pixel_pipeline *pipeline;
    const pixel_plan *plan;
    uint32_t width;
    bool coarse;
} pixel_variant;

/* For a plan whose tests are EARLY or FILTER. It has no bindings. */
ir_module *pass_early_tests(rf_job *job, const pixel_variant *variant);

/* For a plan that shades. It has the shader's bindings. */
ir_module *pass_wrap_pixel(rf_job *job, const pixel_variant *variant);

#endif
