/* Stream output (14): whole primitives, as lists, for as long as all the buffers of their stream have room. */
#include "interp/draw/pipeline.h"

#include <string.h>

static void write_primitive(const draw_pipeline *p, const draw_primitive *primitive, const raster_stream_buffer *buffer,
                            device_stream_target *target)
{
    uint8_t *bytes = (uint8_t *)(uintptr_t)target->resource->address;
    const uint64_t mapped = device_mapped_bytes(&target->resource->desc);
    for (uint32_t vertex = 0; vertex < primitive->count; vertex++) {
        for (const raster_stream_word *word = buffer->words; word < buffer->words + buffer->word_count; word++) {
            const uint32_t bits = draw_read(p->last->shader, primitive, vertex, word->source, 0).bits;
            const uint64_t at = target->offset + target->filled + word->offset;
            if (at + sizeof bits <= mapped)
                memcpy(bytes + at, &bits, sizeof bits);
        }
        target->filled += buffer->stride;
    }
}

void draw_stream_out(draw_pipeline *p, const draw_primitive *primitive, uint32_t stream)
{
    const raster_stream_buffer *buffers = p->state->stream_buffers;
    device_stream_target *targets = p->draw->stream_targets;
    bool has_buffer = false, fits = true;
    for (uint32_t i = 0; i < RF_MAX_STREAMS; i++) {
        if (!buffers[i].stride || buffers[i].stream != stream)
            continue;
        has_buffer = true;
        fits &= targets[i].filled + (uint64_t)primitive->count * buffers[i].stride <= targets[i].size;
    }
    if (!has_buffer)
        return;
    p->draw->stream_counts[stream].needed++;
    if (!fits)
        return;
    p->draw->stream_counts[stream].written++;
    for (uint32_t i = 0; i < RF_MAX_STREAMS; i++)
        if (buffers[i].stride && buffers[i].stream == stream)
            write_primitive(p, primitive, &buffers[i], &targets[i]);
}
