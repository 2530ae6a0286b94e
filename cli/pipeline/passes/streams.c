/* The stream output of a Draw. */
#include "pipeline/pipeline.h"

#include <strings.h>

typedef struct entry_keys {
    const node *at;
    const char *semantic;
    uint32_t first, count;
} entry_keys;

typedef struct sink_keys {
    const node *at;
    const node *name, *entries, *filled_size;
    uint64_t offset, size, filled_size_offset;
    uint32_t stride, stream;
} sink_keys;

typedef struct stream_keys {
    const node *at;
    const node *sinks, *rasterized, *statistics;
} stream_keys;

/* clang-format off */
SCHEMA(stream_entry_schema, entry_keys, "an entry of StreamOutput",
    {KEY(entry_keys, "Semantic", TEXT, semantic)},
    {KEY(entry_keys, "StartComponent", U32, first)},
    {KEY(entry_keys, "ComponentCount", U32, count)});

SCHEMA(sink_schema, sink_keys, "a buffer of StreamOutput",
    {KEY(sink_keys, "Name", NODE, name), .required = true},
    {KEY(sink_keys, "Entries", NODE, entries), .required = true},
    {KEY(sink_keys, "Stream", U32, stream)},
    {KEY(sink_keys, "Offset", U64, offset)},
    {KEY(sink_keys, "Size", U64, size)},
    {KEY(sink_keys, "Stride", U32, stride)},
    {KEY(sink_keys, "FilledSize", NODE, filled_size)},
    {KEY(sink_keys, "FilledSizeOffset", U64, filled_size_offset)});

PUBLIC_SCHEMA(streams_schema, stream_keys, "a Draw",
    {KEY(stream_keys, "StreamOutput", NODE, sinks)},
    {KEY(stream_keys, "RasterizedStream", NODE, rasterized)},
    {KEY(stream_keys, "StreamStatistics", NODE, statistics)});
/* clang-format on */

typedef LIST(rf_stream_entry) entry_list;

static void add_sink(task *t, const pipeline_file *file, const node *map, uint32_t slot, entry_list *entries, draw *d)
{
    sink_keys keys = {0};
    schema_read(t, &sink_schema, map, &keys);
    stream_sink *sink = &d->streams[slot];
    sink->part = buffer_part_of(t, file, keys.name, keys.offset, keys.size);
    sink->filled_size = buffer_part_of(t, file, keys.filled_size, keys.filled_size_offset, sizeof(uint32_t));
    d->desc.stream_targets[slot] =
        (rf_stream_target){.offset = keys.offset, .size = keys.size, .counter_offset = keys.filled_size_offset};
    d->state.stream_strides[slot] = keys.stride ? keys.stride : sink->part.buffer->stride;

    node_run values = node_one_or_many(keys.entries);
    FOR_EACH (value, values) {
        entry_keys given = {0};
        schema_read(t, &stream_entry_schema, node_as_map(t, value, "Semantic"), &given);
        rf_stream_entry *e = APPEND(t, *entries);
        *e = (rf_stream_entry){
            .first_component = given.first, .component_count = given.count, .stream = keys.stream, .buffer = slot};
        if (given.semantic)
            e->semantic = semantic_read(t, given.semantic, &e->semantic_index);
    }
}

static uint32_t read_rasterized_stream(task *t, const stream_keys *keys, const draw *d)
{
    if (!keys->rasterized)
        return keys->sinks && !d->has_pixels && !d->depth.buffer ? RF_NO_STREAM : 0;
    if (!strcasecmp(keys->rasterized->text, "None"))
        return RF_NO_STREAM;
    return (uint32_t)node_integer(t, keys->rasterized, 2, false);
}

void streams_load(task *t, const pipeline_file *file, draw *d)
{
    stream_keys keys = {0};
    schema_read_fields(t, &streams_schema, d->at, &keys);
    node_run sinks = node_one_or_many(keys.sinks);
    if (sinks.count > RF_MAX_STREAMS)
        fail_at(t, keys.sinks, "StreamOutput has at most %d buffers, not %zu", RF_MAX_STREAMS, sinks.count);
    entry_list entries = {0};
    for (uint32_t slot = 0; slot < sinks.count; slot++)
        add_sink(t, file, &sinks.items[slot], slot, &entries, d);
    d->state.stream_entries = entries.items;
    d->state.stream_entry_count = (uint32_t)entries.count;
    d->state.rasterized_stream = read_rasterized_stream(t, &keys, d);
    d->stream_statistics = buffer_part_of(t, file, keys.statistics, 0, sizeof(rf_stream_counts));
}
