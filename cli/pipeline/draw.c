/* The Bindings of a pipeline file: its vertices and render targets. */
#include "pipeline/pipeline.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct attribute {
    const node *at;
    const node *format;
    uint32_t channels, offset;
    const char *name;
} attribute;

static const choice topologies[] = {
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
    {KEY(draw_bindings, "Topology", CHOICE, topology), .choices = topologies},
    {KEY(draw_bindings, "PatchControlPoints", U32, control_points)});
/* clang-format on */

/* "TEXCOORD1" is index 1 of TEXCOORD. */
static rf_vertex_attribute read_attribute(task *t, const attribute *a)
{
    const scalar_format *scalar = scalar_format_read(t, a->format);
    rf_format format = a->channels - 1 < 4 ? scalar->texels[a->channels - 1] : RF_FORMAT_NONE;
    if (!format)
        fail_at(t, a->at, "no vertex format has %u channels of %s", a->channels, scalar->name);
    size_t length = strlen(a->name);
    while (length && isdigit((unsigned char)a->name[length - 1]))
        length--;
    return (rf_vertex_attribute){text_of(t, "%.*s", (int)length, a->name),
                                 (uint32_t)strtoul(a->name + length, NULL, 10), format, 0, a->offset};
}

static void load_attributes(task *t, draw_bindings *draw)
{
    name_list semantics = {0};
    FOR_EACH (a, draw->attribute_entries) {
        rf_vertex_attribute made = read_attribute(t, a);
        char *semantic = text_of(t, "%s%u", made.semantic, made.semantic_index);
        for (char *c = semantic; *c; c++)
            *c = (char)toupper((unsigned char)*c);
        names_add(t, &semantics, semantic, a->at);
        *APPEND(t, draw->attributes) = made;
    }
    names_complete(t, &semantics, "vertex attributes");
}

/* offloader takes the total size of the attributes, and ignores the buffer's Stride. */
static uint32_t vertex_stride(task *t, const draw_bindings *draw)
{
    const buffer *b = draw->vertex_buffer;
    const node *at = draw->vertex_buffer_key;
    uint64_t total = 0, end = 0;
    FOR_EACH (a, draw->attributes) {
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

static void load_vertices(task *t, const pipeline_file *file, draw_bindings *draw)
{
    load_attributes(t, draw);
    if (draw->attributes.count && !draw->vertex_buffer_key)
        fail_at(t, draw->at, "there are VertexAttributes but no VertexBuffer");
    if (draw->attributes.count) {
        draw->vertex_buffer = pipeline_buffer(t, file, draw->vertex_buffer_key);
        draw->vertex_layout.stride = vertex_stride(t, draw);
        draw->vertex_count = (uint32_t)(draw->vertex_buffer->size / draw->vertex_layout.stride);
    }
    const node *count = file->parameters.vertex_count;
    if (count)
        draw->vertex_count = (uint32_t)node_integer(t, count, 32, false);
    else if (!draw->attributes.count)
        fail_at(t, draw->at, "without VertexAttributes, DispatchParameters needs a VertexCount");
}

static bool has_stage(const pipeline_file *file, rf_stage wanted)
{
    FOR_EACH (shader, file->shaders)
        if (shader->stage == wanted)
            return true;
    return false;
}

/* Primitives come from vertices or from a mesh shader, or there are none. Each way refuses the keys of the others. */
static void load_geometry(task *t, const pipeline_file *file, draw_bindings *draw)
{
    const dispatch *parameters = &file->parameters;
    bool mesh = has_stage(file, RF_STAGE_MESH);
    draw->has_pixels_alone = file->shaders.count == 1 && has_stage(file, RF_STAGE_PIXEL);
    draw->has_vertices = !mesh && !draw->has_pixels_alone;

    if (draw->has_pixels_alone && (draw->vertex_buffer_key || parameters->vertex_count))
        fail_at(t, draw->at, "a pixel shader alone covers its targets, and takes no VertexBuffer or VertexCount");
    if (draw->has_vertices)
        load_vertices(t, file, draw);
    if (mesh && parameters->vertex_count)
        fail_at(t, parameters->vertex_count, "a mesh pipeline has no VertexCount");
    if (mesh && draw->attribute_entries.count)
        fail_at(t, key_or_map(draw->at, "VertexAttributes"), "a mesh pipeline has no VertexAttributes");
    const uint32_t *groups = parameters->groups;
    if (!mesh && (groups[0] != 1 || groups[1] != 1 || groups[2] != 1))
        fail_at(t, parameters->at, "a draw without a mesh shader has no DispatchGroupCount");
}

/* RenderTarget is one name, or a list of them from SV_Target0 on. */
static void load_targets(task *t, const pipeline_file *file, draw_bindings *draw)
{
    const node *names = draw->render_target_key;
    size_t count = names->kind == NODE_LIST ? names->count : 1;
    if (!count || count > RF_MAX_TARGETS)
        fail_at(t, names, "RenderTarget lists %zu buffers; a draw has 1 to %d", count, RF_MAX_TARGETS);
    for (size_t i = 0; i < count; i++) {
        const node *name = names->kind == NODE_LIST ? &names->items[i] : names;
        draw_target target = {name, pipeline_buffer(t, file, name)};
        *APPEND(t, draw->targets) = target;
    }
}

/* The file that `run` prints has these keys with empty names. */
static void check_no_draw(task *t, const pipeline_file *file)
{
    static const char *const keys[] = {"VertexBuffer", "RenderTarget"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const node *name = node_find(file->bindings, keys[i]);
        if (name && (*name->text || name->count))
            fail_at(t, name, "only a pipeline that draws has a %s", keys[i]);
    }
}

void draw_load(task *t, pipeline_file *file)
{
    if (file->kind != RF_PIPELINE_RASTER) {
        check_no_draw(t, file);
        return;
    }
    /* That is an error only once the shaders are loaded, since a wrong Stage is as likely a cause. */
    if (!file->bindings)
        return;
    schema_read(t, &bindings_schema, file->bindings, &file->draw);
    load_targets(t, file, &file->draw);
    load_geometry(t, file, &file->draw);
}
