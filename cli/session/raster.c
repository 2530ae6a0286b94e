/* Runs a draw. Draws with the same shaders and state share a pipeline. */
#include "files/files.h"
#include "matching/vertices.h"
#include "session/session.h"

#include <string.h>

typedef struct drawing {
    rf_pipeline *pipeline;
    rf_draw_desc desc;
    rf_resource *statistics;
} drawing;

typedef struct known_pipeline {
    bytes key;
    rf_pipeline *pipeline;
    const struct known_pipeline *next;
} known_pipeline;

/* ---- The pipeline ---- */

/* Equal bytes mean an equal pipeline. Padding that differs only costs another one. */
static bytes key_of(task *t, const rf_graphics_desc *state)
{
    memory_stream *stream = stream_open(t);
    FILE *out = stream->file;
    rf_graphics_desc flat;
    memcpy(&flat, state, sizeof flat);
    flat.stages = NULL;
    flat.attributes = NULL;
    flat.vertex_layouts = NULL;
    fwrite(&flat, sizeof flat, 1, out);
    fwrite(state->stages, sizeof *state->stages, state->stage_count, out);
    for (uint32_t i = 0; i < state->vertex_layout_count; i++)
        fwrite(&state->vertex_layouts[i], sizeof *state->vertex_layouts, 1, out);
    for (uint32_t i = 0; i < state->attribute_count; i++) {
        const rf_vertex_attribute *a = &state->attributes[i];
        fprintf(out, "%s%c%u %u %u %u ", a->semantic, 0, a->semantic_index, a->format, a->buffer, a->offset);
    }
    return stream_bytes(t, stream);
}

static rf_pipeline *pipeline_for(session *s, const rf_graphics_desc *state, const node *at)
{
    task *t = s->task;
    bytes key = key_of(t, state);
    for (const known_pipeline *known = s->draw_pipelines; known; known = known->next)
        if (known->key.size == key.size && !memcmp(known->key.data, key.data, key.size))
            return known->pipeline;
    known_pipeline *made = NEW(t, known_pipeline, 1);
    *made = (known_pipeline){.key = key, .next = s->draw_pipelines};
    double start = now_ms();
    must_at(t, at, rf_graphics_pipeline_create(s->device, state, &made->pipeline, task_error(t)));
    s->compile_ms += now_ms() - start;
    own_rf_pipeline(t, made->pipeline);
    s->draw_pipelines = made;
    return made->pipeline;
}

static void check_control_points(task *t, const node *given, const rf_entry_info *hull)
{
    uint32_t count = (uint32_t)node_integer(t, given, 32, false);
    if (hull->input_control_points && count != hull->input_control_points)
        fail_at(t, given, "the hull shader takes %u control points, not %u", hull->input_control_points, count);
}

static void add_stages(session *s, const pass *p, rf_graphics_desc *state, rf_draw_desc *desc)
{
    task *t = s->task;
    rf_graphics_stage *stages = NEW(t, rf_graphics_stage, p->shaders.count);
    FOR_EACH (index, p->shaders) {
        const stage *st = &s->stages[*index];
        stages[state->stage_count++] = (rf_graphics_stage){st->shader, st->entry->name};
        if (st->entry->stage == RF_STAGE_VERTEX)
            vertices_match(t, p->draw, st->entry, state, desc);
        if (st->entry->stage == RF_STAGE_HULL && p->draw->control_points)
            check_control_points(t, p->draw->control_points, st->entry);
    }
    state->stages = stages;
}

/* ---- Resources ---- */

static rf_resource *texture_of(session *s, const texture_part *part, bool written)
{
    return part->buffer ? session_texture(s, part->buffer, written, part->at) : NULL;
}

static rf_resource *buffer_of(session *s, const buffer_part *part, bool written)
{
    return part->buffer ? session_buffer(s, part->buffer, written, part->at) : NULL;
}

static rf_resource *depth_like(session *s, const rf_resource *target, rf_format format, const node *at)
{
    const rf_resource_desc *colour = rf_resource_describe(target);
    return session_resource(s,
                            RF_DESC(rf_resource_desc, .name = "depth", .kind = colour->kind, .format = format,
                                    .width = colour->width, .height = colour->height, .layers = colour->layers,
                                    .samples = colour->samples),
                            at);
}

static void add_resources(session *s, const draw *d, rf_draw_desc *desc)
{
    for (size_t i = 0; i < RF_MAX_TARGETS; i++)
        desc->targets[i] = texture_of(s, &d->targets[i], true);
    desc->depth = texture_of(s, &d->depth, true);
    if (d->is_offloaders && d->state.depth_format)
        desc->depth = depth_like(s, desc->targets[0], d->state.depth_format, d->targets[0].at);
    desc->shading_rate_image = texture_of(s, &d->rate_image, false);

    for (size_t i = 0; i < d->vertex_sources.count; i++)
        desc->vertex_buffers[i] = buffer_of(s, &d->vertex_sources.items[i].part, false);
    desc->index_buffer = buffer_of(s, &d->indices, false);
    desc->indirect = buffer_of(s, &d->indirect, false);
    desc->count_buffer = buffer_of(s, &d->count_buffer, false);
    for (size_t i = 0; i < RF_MAX_STREAMS; i++) {
        desc->stream_targets[i].buffer = buffer_of(s, &d->streams[i].part, true);
        desc->stream_targets[i].counter = buffer_of(s, &d->streams[i].filled_size, true);
    }
}

/* ---- The runner ---- */

static void *prepare(session *s, const pass *p)
{
    task *t = s->task;
    const node *shaders = key_or_map(s->file->at, "Shaders");
    const draw *d = p->draw;
    if (!d)
        fail_at(t, shaders, "a pipeline that draws needs Bindings, with a RenderTarget");
    drawing *made = NEW(t, drawing, 1);
    made->desc = d->desc;
    made->desc.timeout_ms = s->options.dispatch.timeout_ms;
    add_resources(s, d, &made->desc);
    made->statistics = buffer_of(s, &d->stream_statistics, true);

    rf_graphics_desc state;
    memcpy(&state, &d->state, sizeof state); /* with its padding, for the key */
    state.wave_size = s->options.pipeline.wave_size;
    add_stages(s, p, &state, &made->desc);
    made->pipeline = pipeline_for(s, &state, d->is_offloaders ? shaders : p->at);
    return made;
}

static void clear_as_offloader(task *t, const rf_draw_desc *desc)
{
    for (size_t i = 0; i < RF_MAX_TARGETS && desc->targets[i]; i++)
        for (uint32_t mip = 0; mip < rf_resource_describe(desc->targets[i])->mips; mip++)
            must(t, rf_clear(RF_DESC(rf_clear_desc, desc->targets[i], .part.mip = mip), task_error(t)));
    if (desc->depth)
        must(t, rf_clear(RF_DESC(rf_clear_desc, desc->depth, .depth = 1), task_error(t)));
}

static double execute(session *s, const pass *p, void *prepared)
{
    task *t = s->task;
    const drawing *d = prepared;
    double elapsed = 0;
    rf_stream_counts counts[RF_MAX_STREAMS] = {0};
    rf_draw_desc desc = d->desc;
    desc.elapsed_ms = &elapsed;
    desc.stream_counts = d->statistics ? counts : NULL;
    memcpy(desc.stage_bindings, session_bind(s, p), sizeof desc.stage_bindings);
    if (p->draw->is_offloaders)
        clear_as_offloader(t, &desc);
    must_at(t, p->at, rf_draw(d->pipeline, &desc, task_error(t)));
    if (d->statistics) {
        size_t room = p->draw->stream_statistics.buffer->size;
        must(t,
             rf_resource_write(d->statistics, 0, counts, room < sizeof counts ? room : sizeof counts, task_error(t)));
    }
    return elapsed;
}

const runner raster_runner = {prepare, execute};
