/* rf_draw: checks that the buffers suit the pipeline, resolves the bindings of its stages, and gives the device one
 * plain draw for each indirect record and view instance. All is checked before the first of them runs. */
#include "base/arguments.h"
#include "runtime/draw/parts.h"
#include "runtime/draw/pixels.h"
#include "runtime/draw/state.h"
#include "runtime/guard.h"

#include <inttypes.h>
#include <string.h>

typedef struct launch {
    rf_pipeline *pipeline;
    device_draw draw;
} launch;

/* ---- Buffers ---- */

/* Fails unless the field is a buffer of the device with `size` bytes from `offset`, a multiple of `alignment`. */
static void check_buffer(rf_job *job, const launch *l, const char *field, const rf_resource *buffer, uint64_t offset,
                         uint64_t size, uint32_t alignment)
{
    const rf_device *device = l->pipeline->device;
    if (!buffer || buffer->device != device || buffer->desc.kind != RF_KIND_NONE)
        rf_fail(job, RF_ERR_ARGUMENT, "%s is %s, which is no buffer of this device", field,
                buffer ? buffer->job.file : "NULL");
    if (device->ops->takes_memory && device_mapped_bytes(&buffer->desc) < buffer->desc.size)
        rf_fail(job, RF_ERR_UNSUPPORTED, "%s is %s, but the %s device draws with no buffer that has unmapped tiles",
                field, buffer->job.file, device->info.name);
    if (offset % alignment)
        rf_fail(job, RF_ERR_ARGUMENT, "the offset of %s is %" PRIu64 ", which is no multiple of %u", field, offset,
                alignment);
    if (offset > buffer->desc.size || size > buffer->desc.size - offset)
        rf_fail(job, RF_ERR_ARGUMENT, "%s is %" PRIu64 " bytes from offset %" PRIu64 " of %s, which has %" PRIu64,
                field, size, offset, buffer->job.file, buffer->desc.size);
}

static void *read_words(rf_job *job, const launch *l, const char *field, rf_resource *buffer, uint64_t offset,
                        uint64_t size)
{
    check_buffer(job, l, field, buffer, offset, size, 4);
    void *words = rf_alloc(job, size);
    rf_error error;
    rf_check(job, rf_resource_read(buffer, offset, words, size, &error), &error);
    return words;
}

static void check_vertex_buffers(rf_job *job, const launch *l)
{
    const raster_state *state = l->pipeline->raster;
    const rf_draw_desc *desc = &l->draw.desc;
    for (uint32_t i = 0; i < RF_MAX_VERTEX_BUFFERS; i++) {
        if (!desc->vertex_buffers[i])
            continue;
        uint32_t alignment = 1;
        for (uint32_t k = 0; k < state->input_count; k++) {
            const rf_vertex_attribute *a = &state->inputs[k].attribute;
            if (a->buffer == i)
                alignment = RF_MAX(alignment, RF_MIN(texel_format(a->format)->bytes, 4u));
        }
        check_buffer(job, l, rf_sprintf(job, "vertex_buffers[%u]", i), desc->vertex_buffers[i], desc->vertex_offsets[i],
                     0, alignment);
    }
    if (!desc->index_buffer)
        return;
    if (desc->index_format != RF_FORMAT_R16_UINT && desc->index_format != RF_FORMAT_R32_UINT)
        rf_fail(job, RF_ERR_ARGUMENT, "index_format is %u, but indices are R16_UINT or R32_UINT", desc->index_format);
    check_buffer(job, l, "index_buffer", desc->index_buffer, desc->index_offset, 0,
                 texel_format(desc->index_format)->bytes);
}

/* ---- Stream output ---- */

static void check_stream_target_is_apart(rf_job *job, const device_draw *draw, uint32_t index)
{
    const device_stream_target *t = &draw->stream_targets[index];
    bool is_read = t->resource == draw->desc.index_buffer;
    for (uint32_t i = 0; i < RF_MAX_VERTEX_BUFFERS; i++)
        is_read |= t->resource == draw->desc.vertex_buffers[i];
    if (is_read)
        rf_fail(job, RF_ERR_ARGUMENT, "stream_targets[%u] is %s, from which the draw also takes vertices or indices",
                index, t->resource->job.file);
    for (uint32_t i = 0; i < index; i++) {
        const device_stream_target *other = &draw->stream_targets[i];
        if (other->resource == t->resource && other->offset < t->offset + t->size &&
            t->offset < other->offset + other->size)
            rf_fail(job, RF_ERR_ARGUMENT, "stream_targets[%u] and stream_targets[%u] overlap", i, index);
    }
}

static void begin_stream_output(rf_job *job, launch *l)
{
    for (uint32_t i = 0; i < RF_MAX_STREAMS; i++) {
        if (!l->pipeline->raster->stream_buffers[i].stride)
            continue;
        const rf_stream_target *given = &l->draw.desc.stream_targets[i];
        const char *field = rf_sprintf(job, "stream_targets[%u]", i);
        check_buffer(job, l, field, given->buffer, given->offset, given->size, 4);
        device_stream_target *target = &l->draw.stream_targets[i];
        *target = (device_stream_target){given->buffer, given->offset,
                                         given->size ? given->size : given->buffer->desc.size - given->offset};
        check_stream_target_is_apart(job, &l->draw, i);
        if (!given->counter)
            continue;
        field = rf_sprintf(job, "%s.counter", field);
        target->filled = *(uint32_t *)read_words(job, l, field, given->counter, given->counter_offset, 4);
        if (target->filled % 4)
            rf_fail(job, RF_ERR_ARGUMENT, "%s holds %" PRIu64 ", which is no multiple of 4", field, target->filled);
        target->size = RF_MIN(target->size, UINT32_MAX); /* as far as the counter can count */
    }
}

static void end_stream_output(rf_job *job, const device_draw *draw)
{
    for (uint32_t i = 0; i < RF_MAX_STREAMS; i++) {
        const rf_stream_target *given = &draw->desc.stream_targets[i];
        const uint32_t filled = (uint32_t)draw->stream_targets[i].filled;
        rf_error error;
        if (draw->stream_targets[i].resource && given->counter)
            rf_check(job, rf_resource_write(given->counter, given->counter_offset, &filled, 4, &error), &error);
    }
    if (draw->desc.stream_counts)
        memcpy(draw->desc.stream_counts, draw->stream_counts, sizeof draw->stream_counts);
}

/* ---- Counts ---- */

/* The counts of each plain draw, `stride` words apart; a direct draw has one with no words. */
typedef struct records {
    const uint32_t *words;
    uint32_t count, stride;
} records;

static records read_records(rf_job *job, const launch *l)
{
    const rf_draw_desc *desc = &l->draw.desc;
    const raster_state *state = l->pipeline->raster;
    if (!desc->indirect && (desc->count_buffer || desc->indirect_count))
        rf_fail(job, RF_ERR_ARGUMENT, "%s is set, but indirect is NULL",
                desc->count_buffer ? "count_buffer" : "indirect_count");
    if (!desc->indirect)
        return (records){.count = 1};
    if (state->pixels_alone)
        rf_fail(job, RF_ERR_ARGUMENT, "indirect is set, but a pixel shader alone takes no counts");
    const uint32_t vertex_words = desc->index_buffer ? 5 : 4;
    const uint32_t size = 4 * (state->mesh ? 3 : vertex_words);
    const uint32_t stride = desc->indirect_stride ? desc->indirect_stride : size;
    if (stride % 4 || stride < size)
        rf_fail(job, RF_ERR_ARGUMENT, "indirect_stride is %u, but must be a multiple of 4 and at least %u", stride,
                size);
    uint32_t count = RF_MAX(desc->indirect_count, 1u);
    check_buffer(job, l, "indirect", desc->indirect, desc->indirect_offset, (count - 1ull) * stride + size, 4);
    if (desc->count_buffer) {
        const uint32_t *most = read_words(job, l, "count_buffer", desc->count_buffer, desc->count_offset, 4);
        count = RF_MIN(count, *most);
    }
    const uint64_t bytes = count ? (count - 1ull) * stride + size : 0;
    return (records){read_words(job, l, "indirect", desc->indirect, desc->indirect_offset, bytes), count, stride / 4};
}

static void take_record(const raster_state *state, const uint32_t *words, rf_draw_desc *desc)
{
    if (state->mesh) {
        memcpy(desc->groups, words, sizeof desc->groups);
        return;
    }
    desc->vertex_count = words[0];
    desc->instance_count = words[1];
    desc->first_vertex = words[2];
    desc->base_vertex = desc->index_buffer ? (int32_t)words[3] : 0;
    desc->first_instance = words[desc->index_buffer ? 4 : 3];
}

static void check_groups(rf_job *job, const uint32_t groups[3])
{
    if (groups[0] > RF_MAX_GROUPS || groups[1] > RF_MAX_GROUPS || groups[2] > RF_MAX_GROUPS ||
        (uint64_t)groups[0] * groups[1] * groups[2] > RF_MAX_MESH_GROUPS)
        rf_fail(job, RF_ERR_LIMIT, "the draw has %u x %u x %u groups; the limit is %d on each axis and %d in all",
                groups[0], groups[1], groups[2], RF_MAX_GROUPS, RF_MAX_MESH_GROUPS);
}

/* Puts a record's counts in the desc and checks them. Returns whether there is anything to draw. */
static bool select_record(rf_job *job, const raster_state *state, records all, uint32_t index, rf_draw_desc *desc)
{
    if (all.words)
        take_record(state, all.words + (size_t)index * all.stride, desc);
    if (state->mesh) {
        check_groups(job, desc->groups);
        return desc->groups[0] && desc->groups[1] && desc->groups[2];
    }
    if (!desc->vertex_count || !desc->instance_count)
        return false;
    const uint64_t end = (uint64_t)desc->first_vertex + desc->vertex_count;
    const rf_resource *indices = desc->index_buffer;
    if (indices && end * texel_format(desc->index_format)->bytes > indices->desc.size - desc->index_offset)
        rf_fail(job, RF_ERR_ARGUMENT, "%s does not hold %u indices from index %u%s", indices->job.file,
                desc->vertex_count, desc->first_vertex,
                all.words ? rf_sprintf(job, ", as record %u of indirect asks", index) : "");
    return true;
}

static void draw_one_triangle(rf_draw_desc *desc)
{
    desc->index_buffer = NULL;
    desc->vertex_count = 3;
    desc->instance_count = 1;
    desc->first_vertex = desc->first_instance = 0;
}

/* ---- The rest ---- */

static void check_values(rf_job *job, const launch *l)
{
    const rf_draw_desc *desc = &l->draw.desc;
    const float *bounds = desc->depth_bounds;
    if (l->pipeline->raster->desc.depth_bounds_test && !(bounds[0] >= 0 && bounds[0] <= bounds[1] && bounds[1] <= 1))
        rf_fail(job, RF_ERR_ARGUMENT, "depth_bounds are %g to %g; they must rise within 0 to 1", (double)bounds[0],
                (double)bounds[1]);
    const uint32_t rate = desc->shading_rate, x = rate / 4, y = rate % 4;
    if (x > 2 || y > 2 || x > y + 1 || y > x + 1)
        rf_fail(job, RF_ERR_ARGUMENT, "shading_rate is %u, which is not valid", rate);
    state_check_enum(job, "rate_combiners[0]", desc->rate_combiners[0], RF_COMBINE_SUM);
    state_check_enum(job, "rate_combiners[1]", desc->rate_combiners[1], RF_COMBINE_SUM);
    const rf_resource *image = desc->shading_rate_image;
    if (image && (image->device != l->pipeline->device || image->desc.kind != RF_KIND_2D ||
                  image->desc.format != RF_FORMAT_R8_UINT))
        rf_fail(job, RF_ERR_ARGUMENT, "shading_rate_image is %s, which is no 2D texture of R8_UINT on this device",
                image->job.file);
    for (uint32_t i = 0; i < RF_MAX_TARGETS; i++)
        if (image && image == desc->targets[i])
            rf_fail(job, RF_ERR_ARGUMENT, "%s is both shading_rate_image and target %u", image->job.file, i);
}

static const device_range *resolve_stages(rf_job *job, const rf_pipeline *pipeline, const device_draw *draw)
{
    const raster_state *state = pipeline->raster;
    RF_ARRAY(device_range) all = {0};
    for (uint32_t i = 0; i < state->stage_count; i++) {
        const device_shader *stage = &state->stages[i];
        const rf_bindings *own = draw->desc.stage_bindings[stage->stage];
        const device_range *ranges = bindings_resolve(job, pipeline->device, own ? own : draw->desc.bindings,
                                                      stage->module, stage->root_signature, stage->usage.bindings);
        for (uint32_t k = 0; k < stage->module->bindings.count; k++) {
            draw_check_not_a_target(job, state, draw, &stage->module->bindings.at[k], ranges[k]);
            RF_PUSH(job, &all, ranges[k]);
        }
    }
    return all.at;
}

/* The plain draws of one rf_draw. Its time-out is checked between them too, on the time that they ran. */
typedef struct series {
    void *code;
    device_watch watch;
    uint32_t timeout_ms;
    double elapsed_ms;
} series;

typedef struct step {
    launch *launch;
    series *series;
} step;

static void draw_plainly(rf_job *job, void *arg)
{
    const step *s = arg;
    const device_raster_ops *raster = s->launch->pipeline->device->ops->raster;
    (raster ? raster->draw : pixels_draw)(job, s->series->code, &s->launch->draw);
}

/* Each has a job of its own, so that memory does not grow with their number. */
static void draw_views(rf_job *job, launch *l, series *s)
{
    const rf_graphics_desc *state = &l->pipeline->raster->desc;
    device_draw *draw = &l->draw;
    for (draw->view_id = 0; draw->view_id < state->view_instance_count; draw->view_id++) {
        if (draw->desc.disabled_view_instances >> draw->view_id & 1)
            continue;
        device_watch_check(job, &s->watch);
        if (s->timeout_ms && s->elapsed_ms >= s->timeout_ms)
            rf_fail(job, RF_ERR_CANCELLED, "the draw ran past its time-out of %u ms", s->timeout_ms);
        draw->view = state->view_instances[draw->view_id];
        draw->elapsed_ms = 0;
        rf_run_apart(job, draw_plainly, &(step){l, s});
        s->elapsed_ms += draw->elapsed_ms;
    }
}

static void run(rf_job *job, void *arg)
{
    launch *l = arg;
    device_draw *draw = &l->draw;
    const rf_device *device = l->pipeline->device;
    const raster_state *state = l->pipeline->raster;
    if (!state)
        rf_fail(job, RF_ERR_ARGUMENT, "only a pipeline from rf_graphics_pipeline_create can draw");
    draw_complete_targets(job, device, state, draw);
    check_values(job, l);
    draw->desc.instance_count = RF_MAX(draw->desc.instance_count, 1u);
    if (state->pixels_alone)
        draw_one_triangle(&draw->desc);
    if (!state->mesh)
        check_vertex_buffers(job, l);
    begin_stream_output(job, l);
    const records all = read_records(job, l);
    for (uint32_t i = 0; i < all.count; i++)
        select_record(job, state, all, i, &draw->desc);

    guarded_run guarded = guard_begin(job, l->pipeline, resolve_stages(job, l->pipeline, draw));
    draw->ranges = guarded.ranges;
    series s = {guarded.code, device_watch_start(device, 0), draw->desc.timeout_ms};
    for (uint32_t i = 0; i < all.count; i++)
        if (select_record(job, state, all, i, &draw->desc))
            draw_views(job, l, &s);
    guard_end(job, &guarded);
    end_stream_output(job, draw);
    if (draw->desc.elapsed_ms)
        *draw->desc.elapsed_ms = s.elapsed_ms;
}

rf_status rf_draw(rf_pipeline *pipeline, const rf_draw_desc *desc, rf_error *error)
{
    if (MISSING(error, pipeline))
        return RF_ERR_ARGUMENT;
    launch l = {pipeline};
    rf_status status = RF_COPY_DESC(error, rf_draw_desc, &l.draw.desc, desc);
    return status == RF_OK ? rf_run_job(pipeline->job.file, error, run, &l) : status;
}
