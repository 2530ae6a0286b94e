/* What the parts of drawing on Vulkan share. */
#ifndef RF_DEVICES_VULKAN_DRAW_DRAW_H
#define RF_DEVICES_VULKAN_DRAW_DRAW_H

#include "devices/vulkan/program.h"

/* Up to the last that has a format. */
static inline uint32_t vk_target_count(const rf_graphics_desc *desc)
{
    uint32_t count = RF_MAX_TARGETS;
    while (count && !desc->target_formats[count - 1])
        count--;
    return count;
}

/* A stream's number on Vulkan. The rasterised one changes places with stream 0, which alone has built-ins. */
static inline uint32_t vk_stream(const raster_state *state, uint32_t stream)
{
    const uint32_t rasterized = state->desc.rasterized_stream == RF_NO_STREAM ? 0 : state->desc.rasterized_stream;
    if (stream == rasterized)
        return 0;
    return stream ? stream : rasterized;
}

static inline VkBuffer vk_buffer_of(const rf_resource *resource)
{
    return resource ? ((const vk_resource *)resource->state)->buffer.handle : VK_NULL_HANDLE;
}

/* ---- pipeline.c ---- */

void *vk_create_raster_program(rf_job *job, rf_device *device, const raster_state *state);

/* Adds what the pipeline's state means for a stage's translation. */
void vk_describe_stage(rf_job *job, const vk_program *program, const vk_stage *stage, rf_spirv_desc *desc);

/* ---- streams.c ---- */

void vk_check_streams(rf_job *job, const vk_context *vk, const raster_state *state);

/* The stream output of one batch. */
typedef struct vk_capture {
    const raster_state *state;
    device_draw *draw;
    VkQueryPool counts; /* null unless it has begun */
} vk_capture;

/* Before rendering begins; around the draw; and when the batch has run, which adds to the draw's counts. */
void vk_prepare_capture(const vk_batch *batch, vk_capture *capture);
void vk_begin_capture(const vk_batch *batch, const vk_capture *capture);
void vk_end_capture(const vk_batch *batch, const vk_capture *capture);
void vk_collect_capture(const vk_batch *batch, vk_capture *capture);

#endif
