/* rf_draw: checks that the targets and buffers suit the pipeline, and resolves the bindings of its stages. */
#include "base/arguments.h"
#include "runtime/draw/pixels.h"
#include "runtime/guard.h"

static const char *format_name(rf_format format)
{
    return format ? rf_format_describe(format)->name : "nothing";
}

static void check_target(rf_job *job, const rf_pipeline *pipeline, device_draw *draw, const char *name,
                         const rf_resource *target, rf_format format)
{
    if (!target && !format)
        return;
    if (!target || target->device != pipeline->device || rf_kind_describe(target->desc.kind)->dimensions != 2 ||
        target->desc.format != format || target->desc.samples != pipeline->raster->desc.samples)
        rf_fail(job, RF_ERR_ARGUMENT, "%s is not what the pipeline draws to: %s in a 2D texture with %u samples", name,
                format_name(format), pipeline->raster->desc.samples);
    const rf_resource_desc *desc = &target->desc;
    if (draw->width && (desc->width != draw->width || desc->height != draw->height || desc->layers != draw->layers))
        rf_fail(job, RF_ERR_ARGUMENT, "%s has %u layers of %ux%u, but an earlier one has %u of %ux%u", name,
                desc->layers, desc->width, desc->height, draw->layers, draw->width, draw->height);
    draw->width = desc->width;
    draw->height = desc->height;
    draw->layers = desc->layers;
}

static void check_buffer(rf_job *job, const rf_pipeline *pipeline, const rf_resource *buffer)
{
    if (buffer && (buffer->device != pipeline->device || buffer->desc.kind != RF_KIND_NONE))
        rf_fail(job, RF_ERR_ARGUMENT, "%s holds vertices or indices, but is no buffer of this device",
                buffer->job.file);
}

static void draw_one_triangle(rf_draw_desc *desc)
{
    desc->index_buffer = NULL;
    desc->vertex_count = 3;
    desc->instance_count = 1;
    desc->first_vertex = desc->first_instance = 0;
}

/* Each of these two returns whether there is anything to draw. */
static bool check_vertices(rf_job *job, const rf_pipeline *pipeline, rf_draw_desc *desc)
{
    for (uint32_t i = 0; i < RF_MAX_VERTEX_BUFFERS; i++)
        check_buffer(job, pipeline, desc->vertex_buffers[i]);
    check_buffer(job, pipeline, desc->index_buffer);
    desc->instance_count = RF_MAX(desc->instance_count, 1u);
    if (desc->index_buffer) {
        if (desc->index_format != RF_FORMAT_R16_UINT && desc->index_format != RF_FORMAT_R32_UINT)
            rf_fail(job, RF_ERR_ARGUMENT, "indices are R16_UINT or R32_UINT, not format %u", desc->index_format);
        uint64_t end = (uint64_t)desc->first_vertex + desc->vertex_count;
        if (end * rf_format_describe(desc->index_format)->bytes > desc->index_buffer->desc.size)
            rf_fail(job, RF_ERR_ARGUMENT, "%s does not hold %u indices from index %u", desc->index_buffer->job.file,
                    desc->vertex_count, desc->first_vertex);
    }
    return desc->vertex_count;
}

static bool check_groups(rf_job *job, const uint32_t groups[3])
{
    if (groups[0] > RF_MAX_GROUPS || groups[1] > RF_MAX_GROUPS || groups[2] > RF_MAX_GROUPS ||
        (uint64_t)groups[0] * groups[1] * groups[2] > RF_MAX_MESH_GROUPS)
        rf_fail(job, RF_ERR_LIMIT, "the draw has %u x %u x %u groups; the limit is %d on each axis and %d in all",
                groups[0], groups[1], groups[2], RF_MAX_GROUPS, RF_MAX_MESH_GROUPS);
    return groups[0] && groups[1] && groups[2];
}

/* Direct3D has no state in which a shader may use the mip that is drawn to. An array may hold it, unused. */
static void check_not_a_target(rf_job *job, const rf_draw_desc *desc, const rf_binding_info *binding,
                               device_range range)
{
    const rf_view *view = binding->count == 1 && range.count ? range.slots[0].view : NULL;
    if (!view || view->first_mip)
        return;
    for (uint32_t i = 0; i < RF_MAX_TARGETS; i++)
        if (view->resource == desc->targets[i])
            rf_fail(job, RF_ERR_ARGUMENT, "%s is target %u, so the draw cannot also use it at %c%u, space %u",
                    view->resource->job.file, i, ir_register_letter(binding->reg_class), binding->reg, binding->space);
}

static const device_range *resolve_stages(rf_job *job, const rf_pipeline *pipeline, const rf_draw_desc *desc)
{
    const raster_state *state = pipeline->raster;
    RF_ARRAY(device_range) all = {0};
    for (uint32_t i = 0; i < state->stage_count; i++) {
        const device_shader *stage = &state->stages[i];
        const rf_bindings *own = desc->stage_bindings[stage->stage];
        const device_range *ranges = bindings_resolve(job, pipeline->device, own ? own : desc->bindings, stage->module,
                                                      stage->root_signature, stage->usage.bindings);
        for (uint32_t k = 0; k < stage->module->bindings.count; k++) {
            check_not_a_target(job, desc, &stage->module->bindings.at[k], ranges[k]);
            RF_PUSH(job, &all, ranges[k]);
        }
    }
    return all.at;
}

static void check_targets_differ(rf_job *job, rf_resource *const *targets)
{
    for (uint32_t i = 0; i < RF_MAX_TARGETS; i++)
        for (uint32_t k = 0; k < i; k++)
            if (targets[i] && targets[i] == targets[k])
                rf_fail(job, RF_ERR_ARGUMENT, "%s is both target %u and target %u", targets[i]->job.file, k, i);
}

typedef struct launch {
    rf_pipeline *pipeline;
    device_draw draw;
} launch;

static void run(rf_job *job, void *arg)
{
    rf_pipeline *pipeline = ((launch *)arg)->pipeline;
    device_draw *draw = &((launch *)arg)->draw;
    const raster_state *state = pipeline->raster;
    if (!state)
        rf_fail(job, RF_ERR_ARGUMENT, "only a pipeline from rf_graphics_pipeline_create can draw");
    for (uint32_t i = 0; i < RF_MAX_TARGETS; i++)
        check_target(job, pipeline, draw, rf_sprintf(job, "target %u", i), draw->desc.targets[i],
                     state->desc.target_formats[i]);
    check_target(job, pipeline, draw, "the depth target", draw->desc.depth, state->desc.depth_format);
    if (!draw->width)
        rf_fail(job, RF_ERR_ARGUMENT, "a draw needs a target or a depth target, which gives it its size");
    check_targets_differ(job, draw->desc.targets);
    guarded_run guarded = guard_begin(job, pipeline, resolve_stages(job, pipeline, &draw->desc));
    draw->ranges = guarded.ranges;
    if (state->pixels_alone)
        draw_one_triangle(&draw->desc);
    const device_raster_ops *raster = pipeline->device->ops->raster;
    if (state->mesh ? check_groups(job, draw->desc.groups) : check_vertices(job, pipeline, &draw->desc))
        (raster ? raster->draw : pixels_draw)(job, guarded.code, draw);
    guard_end(job, &guarded);
    if (draw->desc.elapsed_ms)
        *draw->desc.elapsed_ms = draw->elapsed_ms;
}

rf_status rf_draw(rf_pipeline *pipeline, const rf_draw_desc *desc, rf_error *error)
{
    if (MISSING(error, pipeline))
        return RF_ERR_ARGUMENT;
    launch l = {pipeline};
    rf_status status = RF_COPY_DESC(error, rf_draw_desc, &l.draw.desc, desc);
    return status == RF_OK ? rf_run_job(pipeline->job.file, error, run, &l) : status;
}
