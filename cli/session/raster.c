/* The runner for pipelines that draw: one draw with offloader's fixed state. */
#include "session/session.h"

#include <string.h>

typedef struct drawing {
    rf_pipeline *pipeline;
    rf_draw_desc desc;
    const uint8_t *zeros; /* what the targets are cleared to */
    const float *ones;    /* and the depths */
} drawing;

static void prepare_vertices(session *s, rf_graphics_desc *state, rf_draw_desc *draw)
{
    const draw_bindings *in = &s->file->draw;
    state->attributes = in->attributes.items;
    state->attribute_count = (uint32_t)in->attributes.count;
    state->topology = in->topology;
    state->front_counter_clockwise = true;
    draw->vertex_count = in->vertex_count;
    if (in->vertex_buffer) {
        state->vertex_layouts = &in->vertex_layout;
        state->vertex_layout_count = 1;
        draw->vertex_buffers[0] = session_buffer(s, in->vertex_buffer, in->vertex_buffer_key);
    }
}

static void prepare_stages(session *s, rf_graphics_desc *state, rf_draw_desc *draw)
{
    task *t = s->task;
    const draw_bindings *in = &s->file->draw;
    rf_graphics_stage *stages = NEW(t, rf_graphics_stage, s->file->shaders.count);
    for (size_t i = 0; i < s->file->shaders.count; i++) {
        const rf_entry_info *e = s->stages[i].entry;
        stages[state->stage_count++] = (rf_graphics_stage){s->stages[i].shader, e->name};
        draw->stage_bindings[e->stage] = session_bind(s, t, s->file->dispatches.items, e->stage);
        if (e->stage == RF_STAGE_HULL && in->control_points && e->input_control_points &&
            in->control_points != e->input_control_points)
            fail_at(t, key_or_map(in->at, "PatchControlPoints"), "the hull shader takes %u control points, not %u",
                    e->input_control_points, in->control_points);
    }
    state->stages = stages;
}

static void prepare_targets(session *s, rf_graphics_desc *state, drawing *d)
{
    const draw_bindings *in = &s->file->draw;
    size_t largest = 0;
    for (size_t i = 0; i < in->targets.count; i++) {
        const buffer *b = in->targets.items[i].buffer;
        d->desc.targets[i] = session_target(s, b, in->targets.items[i].at);
        state->target_formats[i] = b->texel;
        largest = b->size > largest ? b->size : largest;
    }
    d->zeros = allocate(s->task, largest, 1);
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
    const draw_bindings *in = &s->file->draw;
    if (!in->at)
        fail_at(t, shaders, "a pipeline that draws needs Bindings, with a RenderTarget");

    drawing *d = s->state = NEW(t, drawing, 1);
    d->desc = *RF_DESC(rf_draw_desc, .timeout_ms = s->options.dispatch.timeout_ms);
    memcpy(d->desc.groups, s->file->parameters.groups, sizeof d->desc.groups);
    rf_graphics_desc *state = RF_DESC(rf_graphics_desc, .wave_size = s->options.pipeline.wave_size);
    prepare_targets(s, state, d);
    if (!in->has_pixels_alone)
        prepare_depth(s, in->render_target_key, state, d);
    prepare_stages(s, state, &d->desc);
    if (in->has_vertices)
        prepare_vertices(s, state, &d->desc);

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
