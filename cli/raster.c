/* The runner for pipelines that draw: the Bindings section, and one draw with offloader's fixed state. */
#include "session.h"

#include <ctype.h>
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
static rf_vertex_attribute read_attribute(task *t, const attribute *a, uint32_t *size)
{
    const scalar_format *scalar = scalar_format_read(t, a->format);
    rf_format format = a->channels - 1 < 4 ? scalar->texels[a->channels - 1] : RF_FORMAT_NONE;
    if (!format)
        fail_at(t, a->at, "no vertex format has %u channels of %s", a->channels, scalar->name);
    size_t length = strlen(a->name);
    while (length && isdigit((unsigned char)a->name[length - 1]))
        length--;
    *size += scalar->size * a->channels;
    return (rf_vertex_attribute){text_of(t, "%.*s", (int)length, a->name),
                                 (uint32_t)strtoul(a->name + length, NULL, 10), format, 0, a->offset};
}

static void prepare_vertices(session *s, const draw_bindings *in, rf_graphics_desc *state, rf_draw_desc *draw)
{
    task *t = s->task;
    rf_vertex_attribute *attributes = NEW(t, rf_vertex_attribute, in->attributes.count);
    rf_vertex_layout *layout = NEW(t, rf_vertex_layout, 1);
    FOR_EACH (a, in->attributes)
        attributes[state->attribute_count++] = read_attribute(t, a, &layout->stride);
    state->attributes = attributes;
    state->vertex_layouts = layout;
    state->topology = in->topology;
    state->front_counter_clockwise = true;

    if (layout->stride && !in->vertex_buffer)
        fail_at(t, in->at, "there are VertexAttributes but no VertexBuffer");
    if (layout->stride) {
        const buffer *b = pipeline_buffer(t, s->file, in->vertex_buffer);
        state->vertex_layout_count = 1;
        draw->vertex_buffers[0] = session_instance(s, b, RF_KIND_NONE, in->vertex_buffer)->parts[0];
        draw->vertex_count = (uint32_t)(b->size / layout->stride);
    }
    const node *count = s->file->parameters.vertex_count;
    if (count)
        draw->vertex_count = (uint32_t)node_integer(t, count, 32, false);
    else if (!layout->stride)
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
    memcpy(draw->groups, s->file->parameters.groups, sizeof draw->groups);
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
        instance *target = session_instance(s, b, b->extent.layers > 1 ? RF_KIND_2D_ARRAY : RF_KIND_2D, name);
        target->written = true;
        d->desc.targets[i] = target->parts[0];
        state->target_formats[i] = rf_resource_describe(target->parts[0])->format;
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
    d->desc = *RF_DESC(rf_draw_desc,
                       .bindings = session_bind(s, s->file->dispatches.items, s->stages, s->file->shaders.count));
    d->desc.timeout_ms = s->options.dispatch.timeout_ms;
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
