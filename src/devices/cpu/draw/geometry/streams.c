/* The end of a stream: the rasteriser, and stream output (D3D11.3, 14). */
#include "devices/cpu/draw/geometry/chain.h"

#include <string.h>

/* Bytes that are adjacent both in a record and in a buffer's vertex. */
typedef struct piece {
    uint32_t from, to, size;
} piece;

typedef struct stream_buffer {
    device_stream_target *target;
    uint32_t stride;
    RF_ARRAY(piece) pieces;
} stream_buffer;

typedef struct outlet {
    bool rasterizes;
    uint32_t record_stride, buffer_count;
    stream_buffer buffers[RF_MAX_STREAMS];
    rf_stream_counts *counts;
} outlet;

static void append(const outlet *o, const stream_buffer *buffer, const tiler_batch *batch, size_t vertices)
{
    device_stream_target *target = buffer->target;
    char *bytes = (char *)(uintptr_t)target->resource->address;
    const uint64_t mapped = device_mapped_bytes(&target->resource->desc);
    uint64_t at = target->offset + target->filled;
    for (size_t i = 0; i < vertices; i++, at += buffer->stride) {
        const char *record = batch->vertices + (size_t)batch->indices[i] * o->record_stride;
        for (const piece *p = buffer->pieces.at; p < buffer->pieces.at + buffer->pieces.count; p++)
            if (at + p->to < mapped)
                memcpy(bytes + at + p->to, record + p->from, RF_MIN(p->size, mapped - at - p->to));
    }
    target->filled += vertices * buffer->stride;
}

/* Whole primitives, for as long as all the stream's buffers have room. */
static void stream_out(const outlet *o, const tiler_batch *batch)
{
    uint64_t count = batch->primitive_count;
    for (const stream_buffer *buffer = o->buffers; buffer < o->buffers + o->buffer_count; buffer++) {
        const uint64_t room = buffer->target->size - RF_MIN(buffer->target->filled, buffer->target->size);
        count = RF_MIN(count, room / buffer->stride / batch->corners);
    }
    for (const stream_buffer *buffer = o->buffers; buffer < o->buffers + o->buffer_count; buffer++)
        append(o, buffer, batch, count * batch->corners);
    o->counts->needed += batch->primitive_count;
    o->counts->written += count;
}

/* What need not wait for earlier items comes first. */
static void take(void *context, void *scratch, tiler_worker *worker, const tiler_batch *batch)
{
    (void)scratch;
    const outlet *o = context;
    if (o->rasterizes)
        tiler_submit(worker, batch);
    if (!o->buffer_count)
        return;
    tiler_wait_for_turn(worker);
    if (!tiler_stopped(worker))
        stream_out(o, batch);
}

static void find_pieces(rf_job *job, const stage_layout *layout, const raster_stream_buffer *given,
                        stream_buffer *buffer)
{
    for (const raster_stream_word *word = given->words; word < given->words + given->word_count; word++) {
        const uint32_t from = stage_offset(layout, word->source.element, word->source.row, word->source.component);
        piece *last = buffer->pieces.count ? &RF_LAST(&buffer->pieces) : NULL;
        if (last && last->from + last->size == from && last->to + last->size == word->offset)
            last->size += sizeof(uint32_t);
        else
            RF_PUSH(job, &buffer->pieces, (piece){from, word->offset, sizeof(uint32_t)});
    }
}

cpu_vertex_sink chain_outlet(rf_job *job, const raster_state *state, device_draw *draw, uint32_t stream)
{
    const stage_layout layout = chain_layout(job, state, state->last_vertex_stage, RF_SIGNATURE_OUTPUT, stream);
    outlet *o = RF_NEW(job, outlet, 1);
    o->rasterizes = state->rasterizes && stream == state->desc.rasterized_stream;
    o->record_stride = layout.stride;
    o->counts = &draw->stream_counts[stream];
    for (uint32_t i = 0; i < RF_MAX_STREAMS; i++) {
        const raster_stream_buffer *given = &state->stream_buffers[i];
        if (!given->stride || given->stream != stream)
            continue;
        stream_buffer *buffer = &o->buffers[o->buffer_count++];
        buffer->target = &draw->stream_targets[i];
        buffer->stride = given->stride;
        find_pieces(job, &layout, given, buffer);
    }
    return (cpu_vertex_sink){
        .take = o->rasterizes || o->buffer_count ? take : NULL,
        .context = o,
        .most_primitives = CHAIN_PRIMITIVES,
    };
}
