/* A pixel shader that runs alone on a device with no rasterizer, as a compute pipeline whose last bindings are the
 * targets. */
#include "runtime/draw/pixels.h"

#include "passes/stages/pixels.h"
#include "runtime/runtime.h"

#include <string.h>

void pixels_create_pipeline(rf_job *job, rf_pipeline *pipeline)
{
    const raster_state *state = pipeline->raster;
    bool has_target = false;
    for (uint32_t i = 0; i < RF_MAX_TARGETS; i++)
        has_target |= state->desc.target_formats[i] != RF_FORMAT_NONE;
    if (!has_target || state->desc.depth_format || state->desc.samples > 1)
        rf_fail(job, RF_ERR_UNSUPPORTED, "the %s device draws only to colour targets of one sample, with no depth",
                pipeline->device->info.name);
    pipeline->module = ir_module_copy(job, state->stages[0].module);
    pass_pixels_to_compute(pipeline->module, state->desc.target_formats);
    pipeline_prepare(job, pipeline, state->desc.wave_size);
}

void pixels_draw(rf_job *job, rf_pipeline *pipeline, device_draw *draw)
{
    uint32_t count = pipeline->raster->stages[0].module->bindings.count;
    device_range *ranges = RF_NEW(job, device_range, count + RF_MAX_TARGETS);
    if (count)
        memcpy(ranges, draw->ranges, count * sizeof *ranges);
    rf_view views[RF_MAX_TARGETS];
    device_slot slots[RF_MAX_TARGETS];
    for (uint32_t i = 0; i < RF_MAX_TARGETS; i++) {
        if (!draw->desc.targets[i])
            continue;
        views[i] =
            view_complete(job, pipeline->device,
                          RF_DESC(rf_view, .resource = draw->desc.targets[i], .kind = RF_KIND_2D, .mip_count = 1));
        slots[i] = (device_slot){&views[i]};
        ranges[count++] = (device_range){1, &slots[i]};
    }
    device_dispatch dispatch = {
        .groups = {(draw->width + PIXEL_TILE - 1) / PIXEL_TILE, (draw->height + PIXEL_TILE - 1) / PIXEL_TILE, 1},
        .ranges = ranges,
        .timeout_ms = draw->desc.timeout_ms,
    };
    pipeline->device->ops->dispatch(job, pipeline, &dispatch);
    draw->elapsed_ms = dispatch.elapsed_ms;
}
