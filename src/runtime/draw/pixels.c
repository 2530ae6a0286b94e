/* A pixel shader that runs alone on a device with no rasterizer, as a kernel whose last bindings are the targets. */
#include "runtime/draw/pixels.h"

#include "passes/stages/pixels.h"

#include <string.h>

void *pixels_build(rf_job *job, const rf_pipeline *pipeline, const device_shader *pixel)
{
    const rf_graphics_desc *desc = &pipeline->raster->desc;
    bool has_target = false;
    for (uint32_t i = 0; i < RF_MAX_TARGETS; i++)
        has_target |= desc->target_formats[i] != RF_FORMAT_NONE;
    if (!has_target || desc->depth_format || desc->samples > 1)
        rf_fail(job, RF_ERR_UNSUPPORTED, "the %s device draws only to colour targets of one sample, with no depth",
                pipeline->device->info.name);
    ir_module *module = ir_module_copy(job, pixel->module);
    pass_pixels_to_compute(module, desc->target_formats);
    device_shader compute = pipeline_shader(job, module, pixel->root_signature);
    compute.stage = pixel->stage;
    return pipeline_create_kernel(job, pipeline, &compute, DEVICE_ANY_CALL_DEPTH);
}

/* The shader's own ranges, and then one for each target. */
static const device_range *add_targets(rf_job *job, const device_kernel *kernel, const device_draw *draw)
{
    uint32_t own = kernel->shader.module->bindings.count;
    device_range *ranges = RF_NEW(job, device_range, own);
    for (uint32_t i = RF_MAX_TARGETS; i-- > 0;) {
        rf_resource *target = draw->desc.targets[i];
        if (target)
            ranges[--own] =
                view_as_range(job, RF_DESC(rf_view, .resource = target, .kind = RF_KIND_2D, .mip_count = 1));
    }
    if (own)
        memcpy(ranges, draw->ranges, own * sizeof *ranges);
    return ranges;
}

void pixels_draw(rf_job *job, void *code, device_draw *draw)
{
    const device_kernel *kernel = code;
    device_dispatch dispatch = {
        .groups = {(draw->width + PIXEL_TILE - 1) / PIXEL_TILE, (draw->height + PIXEL_TILE - 1) / PIXEL_TILE, 1},
        .ranges = add_targets(job, kernel, draw),
        .timeout_ms = draw->desc.timeout_ms,
    };
    kernel->device->ops->launch(job, kernel, &dispatch);
    draw->elapsed_ms = dispatch.elapsed_ms;
}
