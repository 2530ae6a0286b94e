/* The Bindings of a file without Passes: the vertices and render targets of one draw, as offloader has them. */
#include "pipeline/pipeline.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

typedef struct attribute {
    const node *at;
    const node *format;
    uint32_t channels, offset;
    const char *name;
} attribute;

typedef struct draw_bindings {
    const node *at;
    const node *vertex_buffer_key, *render_target_key, *control_points;
    LIST(attribute) attribute_entries;
    rf_topology topology;
} draw_bindings;

/* clang-format off */
SCHEMA(attribute_schema, attribute, "a vertex attribute",
    {KEY(attribute, "Format", NODE, format), .required = true},
    {KEY(attribute, "Channels", U32, channels), .required = true},
    {KEY(attribute, "Offset", U32, offset), .required = true},
    {KEY(attribute, "Name", TEXT, name), .required = true});

SCHEMA(bindings_schema, draw_bindings, "Bindings",
    {KEY(draw_bindings, "VertexBuffer", NODE, vertex_buffer_key)},
    {KEY(draw_bindings, "VertexAttributes", LIST, attribute_entries), .schema = &attribute_schema},
    {KEY(draw_bindings, "RenderTarget", NODE, render_target_key), .required = true},
    {KEY(draw_bindings, "Topology", CHOICE, topology), .choices = topology_names},
    {KEY(draw_bindings, "PatchControlPoints", NODE, control_points)});
/* clang-format on */

static rf_vertex_attribute read_attribute(task *t, const attribute *a)
{
    const scalar_format *scalar = scalar_format_read(t, a->format);
    rf_format format = a->channels - 1 < 4 ? scalar->texels[a->channels - 1] : RF_FORMAT_NONE;
    if (!format)
        fail_at(t, a->at, "no vertex format has %u channels of %s", a->channels, scalar->name);
    rf_vertex_attribute made = {.format = format, .offset = a->offset};
    made.semantic = semantic_read(t, a->name, &made.semantic_index);
    return made;
}

static attribute_list read_attributes(task *t, const draw_bindings *keys)
{
    attribute_list attributes = {0};
    name_list semantics = {0};
    FOR_EACH (a, keys->attribute_entries) {
        rf_vertex_attribute made = read_attribute(t, a);
        char *semantic = text_of(t, "%s%u", made.semantic, made.semantic_index);
        for (char *c = semantic; *c; c++)
            *c = (char)toupper((unsigned char)*c);
        names_add(t, &semantics, semantic, a->at);
        *APPEND(t, attributes) = made;
    }
    names_complete(t, &semantics, "vertex attributes");
    return attributes;
}

/* offloader takes the total size of the attributes, and ignores the buffer's Stride. */
static uint32_t vertex_stride(task *t, const vertex_source *source)
{
    const buffer *b = source->part.buffer;
    const node *at = source->part.at;
    uint64_t total = 0, end = 0;
    FOR_EACH (a, source->attributes) {
        uint64_t size = rf_format_describe(a->format)->bytes;
        total += size;
        end = a->offset + size > end ? a->offset + size : end;
    }
    if (end > total && b->stride < end)
        fail_at(t, at,
                "the attributes have %" PRIu64 " bytes but end at byte %" PRIu64
                ", so '%s' needs a Stride of at least that",
                total, end, b->name);
    if (end <= total && b->stride >= end && b->stride != total)
        fail_at(t, at,
                "a vertex could be the %" PRIu64 " bytes of the attributes or the %u of the Stride of '%s'; "
                "remove the Stride, or make the attributes fill it",
                total, b->stride, b->name);
    return end > total ? b->stride : (uint32_t)total;
}

static void load_vertices(task *t, const pipeline_file *file, const draw_bindings *keys, draw *d)
{
    attribute_list attributes = read_attributes(t, keys);
    if (attributes.count && !keys->vertex_buffer_key)
        fail_at(t, keys->at, "there are VertexAttributes but no VertexBuffer");
    if (attributes.count) {
        vertex_source *source = APPEND(t, d->vertex_sources);
        source->part = buffer_part_of(t, file, keys->vertex_buffer_key, 0, 0);
        source->attributes = attributes;
        source->stride = vertex_stride(t, source);
        d->desc.vertex_count = (uint32_t)(source->part.buffer->size / source->stride);
    }
    const node *count = file->parameters.vertex_count;
    if (count)
        d->desc.vertex_count = (uint32_t)node_integer(t, count, 32, false);
    else if (!attributes.count)
        fail_at(t, keys->at, "without VertexAttributes, DispatchParameters needs a VertexCount");
    d->state.topology = keys->topology;
    d->state.front_counter_clockwise = true;
}

/* Primitives come from vertices or from a mesh shader, or there are none. Each way refuses the keys of the others. */
static void load_geometry(task *t, const pipeline_file *file, const draw_bindings *keys, draw *d)
{
    const dispatch *parameters = &file->parameters;
    if (d->has_vertices)
        load_vertices(t, file, keys, d);
    else if (!d->has_mesh && (keys->vertex_buffer_key || parameters->vertex_count))
        fail_at(t, keys->at, "a pixel shader alone covers its targets, and takes no VertexBuffer or VertexCount");
    if (d->has_mesh && parameters->vertex_count)
        fail_at(t, parameters->vertex_count, "a mesh pipeline has no VertexCount");
    if (d->has_mesh && keys->attribute_entries.count)
        fail_at(t, key_or_map(keys->at, "VertexAttributes"), "a mesh pipeline has no VertexAttributes");
    const uint32_t *groups = parameters->groups;
    if (!d->has_mesh && (groups[0] != 1 || groups[1] != 1 || groups[2] != 1))
        fail_at(t, parameters->at, "a draw without a mesh shader has no DispatchGroupCount");
    memcpy(d->desc.groups, groups, sizeof d->desc.groups);
}

/* RenderTarget is one name, or a list of them from SV_Target0 on. */
static void load_targets(task *t, const pipeline_file *file, const node *value, draw *d)
{
    node_run names = node_one_or_many(value);
    if (!names.count || names.count > RF_MAX_TARGETS)
        fail_at(t, value, "RenderTarget lists %zu buffers; a draw has 1 to %d", names.count, RF_MAX_TARGETS);
    for (size_t i = 0; i < names.count; i++) {
        node_text(t, &names.items[i]); /* it is a whole texture */
        d->targets[i] = texture_part_read(t, file, &names.items[i]);
        d->state.target_formats[i] = d->targets[i].buffer->texel;
    }
    d->state.samples = d->targets[0].buffer->extent.samples;
}

void bindings_load(task *t, const pipeline_file *file, pass *p)
{
    draw_bindings keys = {0};
    schema_read(t, &bindings_schema, file->bindings, &keys);
    draw *d = draw_create(t, file, p);
    d->is_offloaders = true;
    if (keys.control_points && node_integer(t, keys.control_points, 32, false))
        d->control_points = keys.control_points;
    load_targets(t, file, keys.render_target_key, d);
    load_geometry(t, file, &keys, d);
    if (d->has_vertices || d->has_mesh) {
        d->state.depth_format = RF_FORMAT_D32_FLOAT;
        d->state.depth_compare = RF_COMPARE_LESS;
    }
}

/* The file that `run` prints has these keys with empty names. */
void bindings_refuse(task *t, const pipeline_file *file)
{
    static const char *const keys[] = {"VertexBuffer", "RenderTarget"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const node *name = node_find(file->bindings, keys[i]);
        if (name && (*name->text || name->count))
            fail_at(t, name, "only a pipeline that draws%s has a %s", file->passes_key ? " without Passes" : "",
                    keys[i]);
    }
}
