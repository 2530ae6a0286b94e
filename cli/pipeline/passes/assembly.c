/* Where the primitives of a Draw come from: vertices and indices, a mesh shader's groups, or indirect arguments. */
#include "formats/obj.h"
#include "pipeline/pipeline.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* clang-format off */
const choice topology_names[] = {
    {"TriangleList", RF_TRIANGLE_LIST},
    {"TriangleStrip", RF_TRIANGLE_STRIP},
    {"PointList", RF_POINT_LIST},
    {"LineList", RF_LINE_LIST},
    {"LineStrip", RF_LINE_STRIP},
    {"TriangleListAdjacency", RF_TRIANGLE_LIST_ADJACENCY},
    {"TriangleStripAdjacency", RF_TRIANGLE_STRIP_ADJACENCY},
    {"LineListAdjacency", RF_LINE_LIST_ADJACENCY},
    {"LineStripAdjacency", RF_LINE_STRIP_ADJACENCY},
    {"PatchList", RF_PATCH_LIST},
    {0},
};
/* clang-format on */

/* By the size of an index. */
static const choice cut_values[] = {{"Disabled", 0}, {"0xFFFF", 2}, {"0xFFFFFFFF", 4}, {0}};

typedef struct element_keys {
    const node *at;
    const char *semantic;
    const node *format, *offset;
} element_keys;

typedef struct source_keys {
    const node *at;
    const node *name, *step_rate, *format;
    uint64_t offset;
    uint32_t stride;
} source_keys;

typedef struct indirect_keys {
    const node *at;
    const node *name, *count_name;
    uint64_t offset, count_offset;
    uint32_t count, stride;
} indirect_keys;

typedef struct assembly_keys {
    const node *at;
    const node *vertex_buffers, *index_buffer, *vertex_count, *index_count, *base_vertex, *groups;
    rf_topology topology;
    uint32_t cut_size, first_vertex, first_index, instance_count, first_instance;
    indirect_keys indirect;
} assembly_keys;

/* clang-format off */
SCHEMA(element_schema, element_keys, "an element of an InputLayout",
    {KEY(element_keys, "Semantic", TEXT, semantic), .required = true},
    {KEY(element_keys, "Format", NODE, format), .required = true},
    {KEY(element_keys, "Offset", NODE, offset)});

SCHEMA(vertex_buffer_schema, source_keys, "a vertex buffer",
    {KEY(source_keys, "Name", NODE, name), .required = true},
    {KEY(source_keys, "Offset", U64, offset)},
    {KEY(source_keys, "Stride", U32, stride)},
    {KEY(source_keys, "InstanceDataStepRate", NODE, step_rate)});

SCHEMA(index_buffer_schema, source_keys, "an IndexBuffer",
    {KEY(source_keys, "Name", NODE, name), .required = true},
    {KEY(source_keys, "Offset", U64, offset)},
    {KEY(source_keys, "Format", NODE, format)});

SCHEMA(draw_indirect_schema, indirect_keys, "Indirect",
    {KEY(indirect_keys, "Buffer", NODE, name), .required = true},
    {KEY(indirect_keys, "Offset", U64, offset)},
    {KEY(indirect_keys, "MaxCommandCount", U32, count), .fallback = "1"},
    {KEY(indirect_keys, "ByteStride", U32, stride)},
    {KEY(indirect_keys, "CountBuffer", NODE, count_name)},
    {KEY(indirect_keys, "CountBufferOffset", U64, count_offset)});

PUBLIC_SCHEMA(assembly_schema, assembly_keys, "a Draw",
    {KEY(assembly_keys, "VertexBuffers", NODE, vertex_buffers)},
    {KEY(assembly_keys, "IndexBuffer", NODE, index_buffer)},
    {KEY(assembly_keys, "Topology", CHOICE, topology), .choices = topology_names},
    {KEY(assembly_keys, "IBStripCutValue", CHOICE, cut_size), .choices = cut_values},
    {KEY(assembly_keys, "VertexCount", NODE, vertex_count)},
    {KEY(assembly_keys, "StartVertexLocation", U32, first_vertex)},
    {KEY(assembly_keys, "IndexCount", NODE, index_count)},
    {KEY(assembly_keys, "StartIndexLocation", U32, first_index)},
    {KEY(assembly_keys, "BaseVertexLocation", NODE, base_vertex)},
    {KEY(assembly_keys, "InstanceCount", U32, instance_count), .fallback = "1"},
    {KEY(assembly_keys, "StartInstanceLocation", U32, first_instance)},
    {KEY(assembly_keys, "Groups", NODE, groups)},
    {KEY(assembly_keys, "Indirect", RECORD, indirect), .schema = &draw_indirect_schema});
/* clang-format on */

#define VERTEX_COUNTS "VertexCount", "StartVertexLocation"
#define INDEX_COUNTS "IndexCount", "StartIndexLocation", "BaseVertexLocation"
#define ALL_COUNTS VERTEX_COUNTS, INDEX_COUNTS, "InstanceCount", "StartInstanceLocation"

/* ---- Input layouts ---- */

const char *semantic_read(task *t, const char *text, uint32_t *index)
{
    size_t length = strlen(text);
    while (length && isdigit((unsigned char)text[length - 1]))
        length--;
    unsigned long long number = strtoull(text + length, NULL, 10);
    *index = number < UINT32_MAX ? (uint32_t)number : UINT32_MAX;
    return text_of(t, "%.*s", (int)length, text);
}

/* Without an Offset, an element follows the last as with D3D12_APPEND_ALIGNED_ELEMENT. */
attribute_list input_layout_read(task *t, const node *elements)
{
    attribute_list list = {0};
    uint32_t end = 0;
    for (uint32_t i = 0; elements && i < node_list(t, elements)->count; i++) {
        element_keys keys = {0};
        schema_read(t, &element_schema, &elements->items[i], &keys);
        const rf_format_info *format = texel_format_read(t, keys.format, keys.semantic);
        uint32_t alignment = format->bytes < 4 ? format->bytes : 4;
        rf_vertex_attribute *a = APPEND(t, list);
        a->semantic = semantic_read(t, keys.semantic, &a->semantic_index);
        a->format = format->format;
        a->offset = keys.offset ? (uint32_t)node_integer(t, keys.offset, 32, false) : end + -end % alignment;
        if (a->offset > RF_MAX_VERTEX_BYTES - format->bytes)
            fail_at(t, keys.at, "%s ends past the %d bytes that a vertex can have", keys.semantic, RF_MAX_VERTEX_BYTES);
        end = a->offset + format->bytes;
    }
    return list;
}

/* ---- Vertices and indices ---- */

static void add_vertex_buffer(task *t, const pipeline_file *file, const node *value, draw *d)
{
    source_keys keys = {0};
    schema_read(t, &vertex_buffer_schema, node_as_map(t, value, "Name"), &keys);
    size_t slot = d->vertex_sources.count;
    if (slot == RF_MAX_VERTEX_BUFFERS)
        fail_at(t, value, "a draw has at most %d VertexBuffers", RF_MAX_VERTEX_BUFFERS);
    buffer_part part = buffer_part_of(t, file, keys.name, keys.offset, 0);
    const buffer *b = part.buffer;
    if (!keys.stride && node_find(keys.at, "Stride"))
        fail_at(t, key_or_map(keys.at, "Stride"), "for one element that serves all, give 'InstanceDataStepRate: 0'");
    if (!keys.stride)
        keys.stride = b->origin == FILE_OBJ && !b->stride ? sizeof(obj_corner) : buffer_stride(b);
    *APPEND(t, d->vertex_sources) = (vertex_source){
        .part = part, .attributes = b->input_layout, .stride = keys.stride, .per_instance = keys.step_rate != NULL};
    d->desc.vertex_offsets[slot] = keys.offset;
    if (keys.step_rate) {
        uint32_t rate = (uint32_t)node_integer(t, keys.step_rate, 32, false);
        d->state.step_rates[slot] = rate ? rate : RF_STEP_NEVER;
    }
}

static void load_indices(task *t, const pipeline_file *file, const assembly_keys *keys, draw *d)
{
    node_refuse_keys(t, d->at, KEYS(VERTEX_COUNTS), "is for a draw without an IndexBuffer");
    source_keys source = {0};
    schema_read(t, &index_buffer_schema, node_as_map(t, keys->index_buffer, "Name"), &source);
    d->indices = buffer_part_of(t, file, source.name, source.offset, 0);
    const buffer *b = d->indices.buffer;
    rf_format format = source.format ? texel_format_read(t, source.format, b->name)->format : b->scalar->texels[0];
    if (format != RF_FORMAT_R16_UINT && format != RF_FORMAT_R32_UINT)
        fail_at(t, key_or_map(source.at, "Format"), "the indices of '%s' must be UInt16 or UInt32, not %s", b->name,
                source.format ? source.format->text : b->format_name);
    uint32_t size = rf_format_describe(format)->bytes;
    if (keys->cut_size && keys->cut_size != size)
        fail_at(t, key_or_map(d->at, "IBStripCutValue"), "the indices of '%s' have %u bits, so their cut value is %s",
                b->name, 8 * size, choice_name(cut_values, size));

    uint64_t held = (b->size - source.offset) / size;
    uint64_t rest = held > keys->first_index ? held - keys->first_index : 0;
    d->desc.vertex_count = (uint32_t)(keys->index_count ? node_integer(t, keys->index_count, 32, false) : rest);
    if (d->desc.vertex_count > rest || keys->first_index > held)
        fail_at(t, key_or_map(d->at, "IndexCount"), "the draw runs past the %u indices of '%s'", (uint32_t)held,
                b->name);
    d->desc.index_format = format;
    d->desc.index_offset = source.offset;
    d->desc.first_vertex = keys->first_index;
    d->desc.base_vertex = keys->base_vertex ? (int32_t)node_integer(t, keys->base_vertex, 32, true) : 0;
}

static void load_unindexed(task *t, const assembly_keys *keys, draw *d)
{
    node_refuse_keys(t, d->at, KEYS(INDEX_COUNTS, "IBStripCutValue"), "needs an IndexBuffer");
    d->desc.first_vertex = keys->first_vertex;
    d->takes_all_vertices = !keys->vertex_count && !keys->indirect.at;
    if (keys->vertex_count)
        d->desc.vertex_count = (uint32_t)node_integer(t, keys->vertex_count, 32, false);
    bool can_count = false;
    FOR_EACH (source, d->vertex_sources)
        can_count |= !source->per_instance;
    if (d->takes_all_vertices && !can_count)
        fail_at(t, d->at, "a Draw without a buffer of vertices or indices needs a VertexCount");
}

static void load_vertices(task *t, const pipeline_file *file, const assembly_keys *keys, draw *d)
{
    node_refuse_keys(t, d->at, KEYS("Groups"), "is for a draw with a mesh shader");
    node_run buffers = node_one_or_many(keys->vertex_buffers);
    FOR_EACH (value, buffers)
        add_vertex_buffer(t, file, value, d);
    if (keys->index_buffer)
        load_indices(t, file, keys, d);
    else
        load_unindexed(t, keys, d);
    d->state.topology = d->has_hull && !node_find(d->at, "Topology") ? RF_PATCH_LIST : keys->topology;
    d->state.strip_cut = keys->cut_size ? RF_CUT_ALWAYS : RF_CUT_NEVER;
    d->desc.instance_count = keys->instance_count;
    d->desc.first_instance = keys->first_instance;
    if (!keys->instance_count) { /* to the library, that would be one */
        d->desc.vertex_count = 0;
        d->takes_all_vertices = false;
    }
}

static void load_indirect(task *t, const pipeline_file *file, const indirect_keys *keys, draw *d)
{
    node_refuse_keys(t, d->at, KEYS(ALL_COUNTS, "Groups"), "cannot go with Indirect, which takes its place");
    if (!keys->count)
        fail_at(t, key_or_map(keys->at, "MaxCommandCount"), "MaxCommandCount is at least 1");
    d->indirect = buffer_part_of(t, file, keys->name, keys->offset, 0);
    d->count_buffer = buffer_part_of(t, file, keys->count_name, keys->count_offset, sizeof(uint32_t));
    d->desc.indirect_offset = keys->offset;
    d->desc.indirect_count = keys->count;
    d->desc.indirect_stride = keys->stride;
    d->desc.count_offset = keys->count_offset;
}

void assembly_load(task *t, const pipeline_file *file, draw *d)
{
    assembly_keys keys = {0};
    schema_read_fields(t, &assembly_schema, d->at, &keys);
    if (d->has_vertices)
        load_vertices(t, file, &keys, d);
    else
        node_refuse_keys(t, d->at, KEYS("VertexBuffers", "IndexBuffer", "Topology", "IBStripCutValue", ALL_COUNTS),
                         "is for a draw with a vertex shader");
    if (d->has_mesh)
        extents_read(t, keys.groups ? keys.groups : &(node){.text = "1"}, d->desc.groups);
    if (!d->has_vertices && !d->has_mesh)
        node_refuse_keys(t, d->at, KEYS("Groups", "Indirect"), "is not for a pixel shader alone");
    if (keys.indirect.at)
        load_indirect(t, file, &keys.indirect, d);
}
