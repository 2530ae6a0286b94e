/* Raster and mesh pipelines: their creation, and the state of the rasteriser. */
#include "base/arguments.h"
#include "runtime/draw/pixels.h"
#include "runtime/draw/state.h"

#include <math.h>

void state_check_enum(rf_job *job, const char *field, uint32_t value, uint32_t last)
{
    if (value > last)
        rf_fail(job, RF_ERR_ARGUMENT, "%s is %u, which is not valid", field, value);
}

static void check_finite(rf_job *job, const char *field, float value)
{
    if (!isfinite(value))
        rf_fail(job, RF_ERR_ARGUMENT, "%s is %g, but must be finite", field, (double)value);
}

static void complete_view_instances(rf_job *job, rf_graphics_desc *desc)
{
    if (desc->view_instance_count > RF_MAX_VIEW_INSTANCES)
        rf_fail(job, RF_ERR_LIMIT, "view_instance_count is %u; the limit is %d", desc->view_instance_count,
                RF_MAX_VIEW_INSTANCES);
    if (!desc->view_instance_count)
        desc->view_instances[desc->view_instance_count++] = (rf_view_instance){0};
    for (uint32_t i = 0; i < desc->view_instance_count; i++) {
        const rf_view_instance view = desc->view_instances[i];
        if (view.viewport >= RF_MAX_VIEWPORTS || view.layer >= RF_MAX_LAYERS)
            rf_fail(job, RF_ERR_LIMIT, "view_instances[%u] has viewport %u and layer %u; there are at most %d and %d",
                    i, view.viewport, view.layer, RF_MAX_VIEWPORTS, RF_MAX_LAYERS);
    }
}

static void complete_rasterizer(rf_job *job, raster_state *state)
{
    rf_graphics_desc *desc = &state->desc;
    state_check_enum(job, "cull", desc->cull, RF_CULL_BACK);
    state_check_enum(job, "line_mode", desc->line_mode, RF_LINES_NARROW);
    desc->samples = RF_MAX(desc->samples, 1u);
    if (desc->samples & (desc->samples - 1) || desc->samples > RF_MAX_SAMPLES)
        rf_fail(job, RF_ERR_ARGUMENT, "samples is %u, but must be a power of two up to %d", desc->samples,
                RF_MAX_SAMPLES);
    if (desc->conservative && (desc->wireframe || state->primitive != RF_PRIMITIVE_TRIANGLE))
        rf_fail(job, RF_ERR_ARGUMENT, "conservative is only for filled triangles, not for a %s",
                desc->wireframe ? "wireframe" : rf_primitive_describe(state->primitive)->name);
    check_finite(job, "depth_bias", desc->depth_bias);
    check_finite(job, "slope_scaled_depth_bias", desc->slope_scaled_depth_bias);
    if (isnan(desc->depth_bias_clamp))
        rf_fail(job, RF_ERR_ARGUMENT, "depth_bias_clamp is not a number");
    complete_view_instances(job, desc);
}

static void *build_natively(rf_job *job, const rf_pipeline *pipeline, const device_shader *stages)
{
    raster_state *state = rf_memdup(job, pipeline->raster, sizeof *state);
    for (uint32_t i = 0; i < state->stage_count; i++) {
        state->stages[i] = stages[i];
        if (!pipeline->device->has_driver)
            state->wave_sizes[i] = pipeline_choose_wave_size(job, pipeline, &stages[i]);
    }
    return pipeline->device->ops->raster->create_program(job, pipeline->device, state);
}

typedef struct creation {
    rf_device *device;
    const rf_graphics_desc *desc;
} creation;

static void create(rf_job *job, void *arg)
{
    const creation *c = arg;
    rf_pipeline *pipeline = (rf_pipeline *)job;
    raster_state *state = RF_NEW(job, raster_state, 1);
    RF_READ_DESC(job, rf_graphics_desc, &state->desc, c->desc);
    state_load_stages(job, c->device, state);
    const device_raster_ops *raster = c->device->ops->raster;
    if (!raster && !state->pixels_alone)
        rf_fail(job, RF_ERR_UNSUPPORTED, "the %s device cannot run raster or mesh pipelines; cpu, ref and vulkan can",
                c->device->info.name);
    state_link_stages(job, state);
    state_complete_assembly(job, state);
    state_link_stream_output(job, state);
    complete_rasterizer(job, state);
    state_complete_merger(job, state);
    state_link_rasterizer(job, state);
    pipeline->device = c->device;
    pipeline->wave_size = state->desc.wave_size;
    pipeline->raster = state;
    if (raster)
        pipeline_build(pipeline, build_natively, state->stages, state->stage_count);
    else
        pipeline_build(pipeline, pixels_build, &state->stages[1], 1);
}

rf_status rf_graphics_pipeline_create(rf_device *device, const rf_graphics_desc *desc, rf_pipeline **pipeline,
                                      rf_error *error)
{
    if (NO_RESULT(error, pipeline) || MISSING(error, device))
        return RF_ERR_ARGUMENT;
    rf_status status;
    *pipeline = object_create(sizeof **pipeline, create, &(creation){device, desc}, &status, error);
    return status;
}
