/* A pixel shader that runs alone on a device with no rasterizer, as a kernel whose last bindings are the targets. */
#include "runtime/draw/pixels.h"

#include "passes/stages/pixels.h"

#include <string.h>

static void refuse_if(rf_job *job, const rf_device *device, bool is_set, const char *field)
{
    if (is_set)
        rf_fail(job, RF_ERR_UNSUPPORTED, "the %s device has no rasteriser, and so cannot draw with %s",
                device->info.name, field);
}

static void refuse_raster_state(rf_job *job, const rf_device *device, const raster_state *state)
{
    const rf_graphics_desc *desc = &state->desc;
    const rf_entry_info *pixel = &state->stages[1].module->entries.at[0].info;
    for (uint32_t i = 0; i < RF_MAX_TARGETS; i++) {
        const raster_source color = state->results.colors[i];
        const uint32_t columns = color.given ? pixel->elements[color.signature][color.element].columns : 0;
        const bool masks = desc->blends[i].kept_channels & ((1u << columns) - 1);
        refuse_if(job, device, desc->target_formats[i] && (desc->blends[i].color.op || masks), "blends");
    }
    refuse_if(job, device, desc->logic_op, "logic_op");
    refuse_if(job, device, desc->alpha_to_coverage, "alpha_to_coverage");
    refuse_if(job, device, desc->disabled_samples & 1, "disabled_samples");
    refuse_if(job, device, desc->wireframe, "wireframe");
    refuse_if(job, device, desc->conservative, "conservative");
    refuse_if(job, device, desc->depth_bias != 0, "depth_bias");
    const rf_view_instance view = desc->view_instances[0];
    refuse_if(job, device, desc->view_instance_count > 1 || view.layer || view.viewport, "view_instances");
}

void *pixels_build(rf_job *job, const rf_pipeline *pipeline, const device_shader *pixel)
{
    const rf_graphics_desc *desc = &pipeline->raster->desc;
    bool has_target = false;
    for (uint32_t i = 0; i < RF_MAX_TARGETS; i++)
        has_target |= desc->target_formats[i] != RF_FORMAT_NONE;
    if (!has_target || desc->depth_format || desc->samples > 1)
        rf_fail(job, RF_ERR_UNSUPPORTED, "the %s device draws only to colour targets of one sample, with no depth",
                pipeline->device->info.name);
    refuse_raster_state(job, pipeline->device, pipeline->raster);
    ir_module *module = ir_module_copy(job, pixel->module);
    pass_pixels_to_compute(module, desc->target_formats);
    device_shader compute = pipeline_shader(job, module, pixel->root_signature);
    compute.stage = pixel->stage;
    return pipeline_create_kernel(job, pipeline, &compute);
}

/* The shader's own ranges, and then one for each target. */
static const device_range *add_targets(rf_job *job, const device_kernel *kernel, const device_draw *draw)
{
    uint32_t own = kernel->shader.module->bindings.count;
    device_range *ranges = RF_NEW(job, device_range, own);
    for (uint32_t i = RF_MAX_TARGETS; i-- > 0;) {
        const device_target *target = &draw->targets[i];
        if (target->resource)
            ranges[--own] = view_as_range(job, RF_DESC(rf_view, .resource = target->resource, .kind = RF_KIND_2D,
                                                       .first_mip = target->mip, .mip_count = 1,
                                                       .first_layer = target->first_layer));
    }
    if (own)
        memcpy(ranges, draw->ranges, own * sizeof *ranges);
    return ranges;
}

void pixels_draw(rf_job *job, void *code, device_draw *draw)
{
    const device_kernel *kernel = code;
    const rf_draw_desc *desc = &draw->desc;
    refuse_if(job, kernel->device, desc->viewport_count, "viewports");
    refuse_if(job, kernel->device, desc->scissor_count, "scissors");
    refuse_if(job, kernel->device, desc->shading_rate || desc->shading_rate_image, "shading rates");
    device_dispatch dispatch = {
        .groups = {(draw->width + PIXEL_TILE - 1) / PIXEL_TILE, (draw->height + PIXEL_TILE - 1) / PIXEL_TILE, 1},
        .ranges = add_targets(job, kernel, draw),
        .timeout_ms = draw->desc.timeout_ms,
    };
    kernel->device->ops->launch(job, kernel, &dispatch);
    draw->elapsed_ms = dispatch.elapsed_ms;
}
