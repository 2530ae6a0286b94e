/* Finds a stage's outputs by their semantics, and lays them out for stream output. */
#include "spec/outputs.h"

#include "base/array.h"

#include <strings.h>

enum { MOST_STREAMED_WORDS = 128 }; /* of one stream's vertex (D3D11.3, 14.1) */

raster_source outputs_find(const rf_entry_info *entry, rf_signature signature, uint32_t stream, const char *semantic,
                           uint32_t index)
{
    for (uint32_t i = 0; i < entry->element_count[signature]; i++) {
        const rf_element_info *e = &entry->elements[signature][i];
        if (e->stream == stream && index - e->semantic_index < e->rows && !strcasecmp(e->semantic, semantic))
            return (raster_source){true, signature, i, index - e->semantic_index};
    }
    return (raster_source){0};
}

typedef struct stream_buffer {
    RF_ARRAY(raster_stream_word) words;
    uint32_t stream, bytes;
} stream_buffer;

static uint32_t add_streamed_words(rf_job *job, const rf_entry_info *entry, const rf_stream_entry *e, uint32_t number,
                                   stream_buffer *buffer)
{
    raster_source source = outputs_find(entry, RF_SIGNATURE_OUTPUT, e->stream, e->semantic, e->semantic_index);
    if (!source.given)
        rf_fail(job, RF_ERR_ARGUMENT, "stream_entries[%u] is %.100s%u, which the %s shader does not give in stream %u",
                number, e->semantic, e->semantic_index, rf_stage_name(entry->stage), e->stream);
    const rf_element_info *output = &entry->elements[source.signature][source.element];
    if (e->first_component >= output->columns || e->component_count > output->columns - e->first_component)
        rf_fail(job, RF_ERR_ARGUMENT, "stream_entries[%u] takes %u components from number %u of %.100s%u, which has %u",
                number, e->component_count, e->first_component, e->semantic, e->semantic_index, output->columns);
    if (output->type != RF_F32 && output->type != RF_I32)
        rf_fail(job, RF_ERR_ARGUMENT, "stream_entries[%u] is %.100s%u, of %s, but stream output takes 32-bit values",
                number, e->semantic, e->semantic_index, rf_type_name(output->type));
    const uint32_t count = e->component_count ? e->component_count : output->columns - e->first_component;
    for (uint32_t i = 0; i < count; i++) {
        source.component = e->first_component + i;
        RF_PUSH(job, &buffer->words, (raster_stream_word){source, buffer->bytes + 4 * i});
    }
    return count;
}

static void add_stream_entry(rf_job *job, const rf_entry_info *entry, const rf_stream_entry *e, uint32_t number,
                             stream_buffer *buffers, uint32_t *stream_words)
{
    if (e->stream >= RF_MAX_STREAMS || e->buffer >= RF_MAX_STREAMS)
        rf_fail(job, RF_ERR_ARGUMENT, "stream_entries[%u] has stream %u and buffer %u; there are %d of each", number,
                e->stream, e->buffer, RF_MAX_STREAMS);
    stream_buffer *buffer = &buffers[e->buffer];
    if (buffer->bytes && buffer->stream != e->stream)
        rf_fail(job, RF_ERR_ARGUMENT, "stream_entries[%u] sends stream %u to buffer %u, which takes stream %u", number,
                e->stream, e->buffer, buffer->stream);
    const uint32_t count = e->semantic ? add_streamed_words(job, entry, e, number, buffer) : e->component_count;
    if (!count)
        rf_fail(job, RF_ERR_ARGUMENT, "stream_entries[%u] has neither a semantic nor a component_count", number);
    if (count > MOST_STREAMED_WORDS - stream_words[e->stream])
        rf_fail(job, RF_ERR_LIMIT, "with stream_entries[%u], stream %u has more than %d words in a vertex", number,
                e->stream, MOST_STREAMED_WORDS);
    stream_words[e->stream] += count;
    buffer->stream = e->stream;
    buffer->bytes += 4 * count;
}

void outputs_lay_out_streams(rf_job *job, const rf_entry_info *entry, const rf_stream_entry *entries, uint32_t count,
                             const uint32_t strides[RF_MAX_STREAMS], raster_stream_buffer buffers[RF_MAX_STREAMS])
{
    if (count && !entries)
        rf_fail(job, RF_ERR_ARGUMENT, "stream_entry_count is %u, but stream_entries is NULL", count);
    if (count && entry->stage != RF_STAGE_VERTEX && entry->stage != RF_STAGE_DOMAIN &&
        entry->stage != RF_STAGE_GEOMETRY)
        rf_fail(job, RF_ERR_ARGUMENT, "stream_entries are set, but a %s shader has no stream output",
                rf_stage_name(entry->stage));
    stream_buffer growing[RF_MAX_STREAMS] = {0};
    uint32_t stream_words[RF_MAX_STREAMS] = {0};
    for (uint32_t i = 0; i < count; i++)
        add_stream_entry(job, entry, &entries[i], i, growing, stream_words);
    for (uint32_t i = 0; i < RF_MAX_STREAMS; i++) {
        const stream_buffer *buffer = &growing[i];
        if (!buffer->bytes)
            continue;
        const uint32_t stride = strides[i] ? strides[i] : buffer->bytes;
        if (stride % 4 || stride < buffer->bytes || stride > RF_MAX_VERTEX_BYTES)
            rf_fail(job, RF_ERR_ARGUMENT, "stream_strides[%u] is %u, but must be a multiple of 4 from %u to %d", i,
                    stride, buffer->bytes, RF_MAX_VERTEX_BYTES);
        if (!buffer->words.count)
            rf_fail(job, RF_ERR_ARGUMENT, "the stream_entries of buffer %u have only gaps", i);
        buffers[i] = (raster_stream_buffer){buffer->stream, stride, buffer->words.count, buffer->words.at};
    }
}
