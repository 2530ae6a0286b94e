/* Stream output as transform feedback. Each batch binds what is left of the buffers, and a query for each stream tells
 * how far it came, so Vulkan's counter buffers are not used. */
#include "devices/vulkan/draw/draw.h"

static bool is_captured(const raster_state *state, uint32_t stream)
{
    for (uint32_t i = 0; i < RF_MAX_STREAMS; i++)
        if (state->stream_buffers[i].stride && state->stream_buffers[i].stream == stream)
            return true;
    return false;
}

void vk_check_streams(rf_job *job, const vk_context *vk, const raster_state *state)
{
    const VkPhysicalDeviceTransformFeedbackPropertiesEXT *limits = &vk->properties.streams;
    VK_NEED(job, vk, vk->has.streams, transformFeedback);
    VK_NEED(job, vk, *limits, transformFeedbackQueries);
    const bool has_geometry = state->stages[state->last_vertex_stage].stage == RF_STAGE_GEOMETRY;
    if (state->primitive == RF_PRIMITIVE_TRIANGLE && (has_geometry || raster_is_strip(state->desc.topology)))
        VK_NEED(job, vk, vk->has.provoking, transformFeedbackPreservesProvokingVertex);
    for (uint32_t i = 0; i < RF_MAX_STREAMS; i++) {
        const raster_stream_buffer *buffer = &state->stream_buffers[i];
        if (!buffer->stride)
            continue;
        VK_LIMIT(job, vk, i + 1, limits, maxTransformFeedbackBuffers);
        VK_LIMIT(job, vk, vk_stream(state, buffer->stream) + 1, limits, maxTransformFeedbackStreams);
        VK_LIMIT(job, vk, buffer->stride, limits, maxTransformFeedbackBufferDataStride);
    }
}

void vk_prepare_capture(const vk_batch *batch, vk_capture *capture)
{
    VkQueryPoolCreateInfo info = {VK_TYPE(QUERY_POOL_CREATE_INFO),
                                  .queryType = VK_QUERY_TYPE_TRANSFORM_FEEDBACK_STREAM_EXT,
                                  .queryCount = RF_MAX_STREAMS};
    capture->counts = vk_create_QueryPool(batch->job, batch->vk, &info);
    batch->vk->CmdResetQueryPool(batch->commands, capture->counts, 0, RF_MAX_STREAMS);
}

void vk_begin_capture(const vk_batch *batch, const vk_capture *capture)
{
    const vk_context *vk = batch->vk;
    for (uint32_t i = 0; i < RF_MAX_STREAMS; i++) {
        const device_stream_target *target = &capture->draw->stream_targets[i];
        if (!target->resource)
            continue;
        const VkDeviceSize room = target->size - RF_MIN(target->filled, target->size);
        const VkDeviceSize offset = room ? target->offset + target->filled : 0;
        VK_LIMIT(batch->job, vk, room, &vk->properties.streams, maxTransformFeedbackBufferSize);
        vk->CmdBindTransformFeedbackBuffersEXT(batch->commands, i, 1, &(VkBuffer){vk_buffer_of(target->resource)},
                                               &offset, &room);
    }
    for (uint32_t i = 0; i < RF_MAX_STREAMS; i++)
        if (is_captured(capture->state, i))
            vk->CmdBeginQueryIndexedEXT(batch->commands, capture->counts, i, 0, vk_stream(capture->state, i));
    vk->CmdBeginTransformFeedbackEXT(batch->commands, 0, 0, NULL, NULL);
}

void vk_end_capture(const vk_batch *batch, const vk_capture *capture)
{
    batch->vk->CmdEndTransformFeedbackEXT(batch->commands, 0, 0, NULL, NULL);
    for (uint32_t i = 0; i < RF_MAX_STREAMS; i++)
        if (is_captured(capture->state, i))
            batch->vk->CmdEndQueryIndexedEXT(batch->commands, capture->counts, i, vk_stream(capture->state, i));
}

void vk_collect_capture(const vk_batch *batch, vk_capture *capture)
{
    const raster_state *state = capture->state;
    const uint64_t vertices = rf_primitive_describe(state->primitive)->vertices;
    for (uint32_t stream = 0; stream < RF_MAX_STREAMS; stream++) {
        if (!is_captured(state, stream))
            continue;
        rf_stream_counts counts; /* in Vulkan's order */
        vk_check(batch->job, batch->vk,
                 batch->vk->GetQueryPoolResults(batch->vk->device, capture->counts, stream, 1, sizeof counts, &counts,
                                                sizeof counts, VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
                 "counting stream output");
        capture->draw->stream_counts[stream].written += counts.written;
        capture->draw->stream_counts[stream].needed += counts.needed;
        for (uint32_t i = 0; i < RF_MAX_STREAMS; i++)
            if (state->stream_buffers[i].stream == stream)
                capture->draw->stream_targets[i].filled += counts.written * vertices * state->stream_buffers[i].stride;
    }
    capture->counts = VK_NULL_HANDLE;
}
