/* The runner for pipelines that draw: the Bindings section, and one draw with offloader's fixed state. */
#include "session/session.h"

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

typedef struct draw_bindings {
    const node *at;
    const node *vertex_buffer, *render_target;
    LIST(attribute) attributes;
    rf_topology topology;
    uint32_t control_points;
} draw_bindings;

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
    {KEY(draw_bindings, "VertexBuffer", NODE, vertex_buffer)},
    {KEY(draw_bindings, "VertexAttributes", LIST, attributes), .schema = &attribute_schema},
    {KEY(draw_bindings, "RenderTarget", NODE, render_target), .required = true},
    {KEY(draw_bindings, "Topology", CHOICE, topology), .choices = topologies},
    {KEY(draw_bindings, "PatchControlPoints", U32, control_points)});
/* clang-format on */

typedef struct drawing {
    rf_pipeline *pipeline;
    rf_draw_desc desc;
    const uint8_t *zeros; /* what the targets are cleared to */
    const float *ones;    /* and the depths */
} drawing;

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

static const rf_vertex_attribute *read_attributes(task *t, const draw_bindings *in)
{
    rf_vertex_attribute *attributes = NEW(t, rf_vertex_attribute, in->attributes.count), *next = attributes;
    name_list semantics = {0};
    FOR_EACH (a, in->attributes) {
        *next = read_attribute(t, a);
        char *semantic = text_of(t, "%s%u", next->semantic, next->semantic_index);
        for (char *c = semantic; *c; c++)
            *c = (char)toupper((unsigned char)*c);
        names_add(t, &semantics, semantic, a->at);
        next++;
    }
    names_complete(t, &semantics, "vertex attributes");
    return attributes;
}

/* offloader takes the total size of the attributes, and ignores the buffer's Stride. */
static uint32_t vertex_stride(task *t, const rf_graphics_desc *state, const buffer *b, const node *at)
{
    uint64_t total = 0, end = 0;
    for (const rf_vertex_attribute *a = state->attributes; a < state->attributes + state->attribute_count; a++) {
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

static void prepare_vertices(session *s, const draw_bindings *in, rf_graphics_desc *state, rf_draw_desc *draw)
{
    task *t = s->task;
    state->attributes = read_attributes(t, in);
    state->attribute_count = (uint32_t)in->attributes.count;
    state->topology = in->topology;
    state->front_counter_clockwise = true;

    if (in->attributes.count && !in->vertex_buffer)
        fail_at(t, in->at, "there are VertexAttributes but no VertexBuffer");
    if (in->attributes.count) {
        const buffer *b = pipeline_buffer(t, s->file, in->vertex_buffer);
        rf_vertex_layout *layout = NEW(t, rf_vertex_layout, 1);
        layout->stride = vertex_stride(t, state, b, in->vertex_buffer);
        state->vertex_layouts = layout;
        state->vertex_layout_count = 1;
        draw->vertex_buffers[0] = session_buffer(s, b, in->vertex_buffer);
        draw->vertex_count = (uint32_t)(b->size / layout->stride);
    }
    const node *count = s->file->parameters.vertex_count;
    if (count)
        draw->vertex_count = (uint32_t)node_integer(t, count, 32, false);
    else if (!in->attributes.count)
        fail_at(t, in->at, "without VertexAttributes, DispatchParameters needs a VertexCount");
}

static bool has_pixels_alone(const session *s)
{
    return s->file->shaders.count == 1 && s->stages[0].entry->stage == RF_STAGE_PIXEL;
}

static void prepare_stages(session *s, const draw_bindings *in, rf_graphics_desc *state, rf_draw_desc *draw)
{
    task *t = s->task;
    rf_graphics_stage *stages = NEW(t, rf_graphics_stage, s->file->shaders.count);
    bool mesh = false;
    for (size_t i = 0; i < s->file->shaders.count; i++) {
        const rf_entry_info *e = s->stages[i].entry;
        stages[state->stage_count++] = (rf_graphics_stage){s->stages[i].shader, e->name};
        draw->stage_bindings[e->stage] = session_bind(s, t, s->file->dispatches.items, e->stage);
        mesh |= e->stage == RF_STAGE_MESH;
        if (e->stage == RF_STAGE_HULL && in->control_points && e->input_control_points &&
            in->control_points != e->input_control_points)
            fail_at(t, key_or_map(in->at, "PatchControlPoints"), "the hull shader takes %u control points, not %u",
                    e->input_control_points, in->control_points);
    }
    state->stages = stages;
    if (has_pixels_alone(s) && (in->vertex_buffer || s->file->parameters.vertex_count))
        fail_at(t, in->at, "a pixel shader alone covers its targets, and takes no VertexBuffer or VertexCount");
    if (!mesh && !has_pixels_alone(s))
        prepare_vertices(s, in, state, draw);
    else if (s->file->parameters.vertex_count)
        fail_at(t, s->file->parameters.vertex_count, "a mesh pipeline has no VertexCount");
    if (mesh && in->attributes.count)
        fail_at(t, key_or_map(in->at, "VertexAttributes"), "a mesh pipeline has no VertexAttributes");
    const uint32_t *groups = memcpy(draw->groups, s->file->parameters.groups, sizeof draw->groups);
    if (!mesh && (groups[0] != 1 || groups[1] != 1 || groups[2] != 1))
        fail_at(t, s->file->parameters.at, "a draw without a mesh shader has no DispatchGroupCount");
}

/* RenderTarget is one name, or a list of them from SV_Target0 on. */
static void prepare_targets(session *s, const node *names, rf_graphics_desc *state, drawing *d)
{
    task *t = s->task;
    size_t count = names->kind == NODE_LIST ? names->count : 1, largest = 0;
    if (!count || count > RF_MAX_TARGETS)
        fail_at(t, names, "RenderTarget lists %zu buffers; a draw has 1 to %d", count, RF_MAX_TARGETS);
    for (size_t i = 0; i < count; i++) {
        const node *name = names->kind == NODE_LIST ? &names->items[i] : names;
        const buffer *b = pipeline_buffer(t, s->file, name);
        d->desc.targets[i] = session_target(s, b, name);
        state->target_formats[i] = b->texel;
        largest = b->size > largest ? b->size : largest;
    }
    d->zeros = allocate(t, largest, 1);
}

static void prepare_depth(session *s, const node *at, rf_graphics_desc *state, drawing *d)
{
    const rf_resource_desc *colour = rf_resource_describe(d->desc.targets[0]);
    state->depth_format = RF_FORMAT_D32_FLOAT;
    state->depth_compare = RF_COMPARE_LESS;
    d->desc.depth =
        session_resource(s,
                         RF_DESC(rf_resource_desc, .name = "depth", .kind = colour->kind, .format = RF_FORMAT_D32_FLOAT,
                                 .width = colour->width, .height = colour->height, .layers = colour->layers),
                         at);
    size_t count = rf_resource_describe(d->desc.depth)->size / sizeof(float);
    float *ones = NEW(s->task, float, count);
    for (size_t i = 0; i < count; i++)
        ones[i] = 1;
    d->ones = ones;
}

static void raster_prepare(session *s)
{
    task *t = s->task;
    const node *shaders = key_or_map(s->file->at, "Shaders");
    if (!s->file->bindings)
        fail_at(t, shaders, "a pipeline that draws needs Bindings, with a RenderTarget");
    draw_bindings in = {0};
    schema_read(t, &bindings_schema, s->file->bindings, &in);

    drawing *d = s->state = NEW(t, drawing, 1);
    d->desc = *RF_DESC(rf_draw_desc, .timeout_ms = s->options.dispatch.timeout_ms);
    rf_graphics_desc *state = RF_DESC(rf_graphics_desc, .wave_size = s->options.pipeline.wave_size);
    prepare_targets(s, in.render_target, state, d);
    if (!has_pixels_alone(s))
        prepare_depth(s, in.render_target, state, d);
    prepare_stages(s, &in, state, &d->desc);

    double start = now_ms();
    must_at(t, shaders, rf_graphics_pipeline_create(s->device, state, &d->pipeline, task_error(t)));
    s->compile_ms += now_ms() - start;
    own_rf_pipeline(t, d->pipeline);
}

static void clear(task *t, rf_resource *target, const void *texels)
{
    must(t, rf_resource_write(target, 0, texels, rf_resource_describe(target)->size, task_error(t)));
}

static double raster_execute(session *s)
{
    const drawing *d = s->state;
    double elapsed = 0;
    rf_draw_desc desc = d->desc;
    desc.elapsed_ms = &elapsed;
    for (size_t i = 0; i < RF_MAX_TARGETS && desc.targets[i]; i++)
        clear(s->task, desc.targets[i], d->zeros);
    if (desc.depth)
        clear(s->task, desc.depth, d->ones);
    must_at(s->task, s->file->bindings, rf_draw(d->pipeline, &desc, task_error(s->task)));
    return elapsed;
}

const runner raster_runner = {raster_prepare, raster_execute};
