/* Compute pipelines and their dispatches. */
#include "base/arguments.h"
#include "devices/ref/ref.h"
#include "passes/passes.h"
#include "runtime/guard.h"
#include "runtime/runtime.h"
#include "shader/shader.h"

#include <inttypes.h>

bool pipeline_may_be_checked(const rf_device *device)
{
    return device->ops == &ref_device;
}

ir_module *pipeline_lower(rf_job *job, const rf_device *device, const rf_shader *shader, const char *entry)
{
    device_refuse_orphan(job, device);
    shader_verify(job, shader);
    uint32_t index;
    ir_module *module = shader_lower_entry(job, shader, entry, true, &index);
    module->marks_unknown_ids = pipeline_may_be_checked(device);
    pass_select_entry(module, index);
    return module;
}

void pipeline_prepare(rf_job *job, rf_pipeline *pipeline, uint32_t wave_size)
{
    const rf_entry_info *entry = &pipeline->module->entries.at[0].info;
    if (entry->stage != RF_STAGE_COMPUTE)
        rf_fail(job, RF_ERR_ARGUMENT, "'%.100s' is a %s shader, not a compute shader", entry->name,
                rf_stage_name(entry->stage));
    pipeline->wave_size = shader_wave_size(job, &pipeline->device->info, entry, wave_size);
    pipeline->used = bindings_used(job, pipeline->module);
    pipeline->device->ops->create_pipeline(job, pipeline);
}

typedef struct creation {
    rf_device *device;
    rf_pipeline_desc desc;
} creation;

static void create(rf_job *job, void *arg)
{
    const creation *c = arg;
    rf_pipeline *pipeline = (rf_pipeline *)job;
    if (!c->desc.shader)
        rf_fail(job, RF_ERR_ARGUMENT, "a pipeline needs a shader");
    job->file = shader_name(c->desc.shader);
    pipeline->device = c->device;
    pipeline->module = pipeline_lower(job, c->device, c->desc.shader, c->desc.entry);
    pipeline->root_signature = rf_shader_reflect(c->desc.shader)->root_signature;
    pipeline_prepare(job, pipeline, c->desc.wave_size);
}

rf_status rf_pipeline_create(rf_device *device, const rf_pipeline_desc *desc, rf_pipeline **pipeline, rf_error *error)
{
    if (NO_RESULT(error, pipeline) || MISSING(error, device))
        return RF_ERR_ARGUMENT;
    creation c = {device};
    rf_status status = RF_COPY_DESC(error, rf_pipeline_desc, &c.desc, desc);
    if (status == RF_OK)
        *pipeline = object_create(sizeof **pipeline, create, &c, &status, error);
    return status;
}

void rf_pipeline_destroy(rf_pipeline *pipeline)
{
    if (!pipeline || device_is_orphan(pipeline->device))
        return;
    object_destroy(atomic_load(&pipeline->twin));
    object_destroy(atomic_load(&pipeline->survey));
    object_destroy(pipeline);
}

static void read_indirect(rf_job *job, const rf_device *device, const rf_dispatch_desc *desc, uint32_t groups[3])
{
    rf_error error;
    if (desc->indirect->device != device || desc->indirect->desc.kind != RF_KIND_NONE || desc->indirect_offset % 4)
        rf_fail(job, RF_ERR_ARGUMENT,
                "the group counts at offset %" PRIu64 " of %s are not aligned words in a buffer of this device",
                desc->indirect_offset, desc->indirect->job.file);
    rf_check(job, rf_resource_read(desc->indirect, desc->indirect_offset, groups, 3 * sizeof *groups, &error), &error);
}

/* Resolves the group counts and the bindings. Returns false if there are no groups. */
static bool plan_dispatch(rf_job *job, const rf_pipeline *pipeline, const rf_dispatch_desc *desc,
                          device_dispatch *dispatch)
{
    if (pipeline->rays)
        rf_fail(job, RF_ERR_ARGUMENT, "a ray tracing pipeline runs with rf_dispatch_rays");
    *dispatch = (device_dispatch){
        .groups = {desc->groups[0], desc->groups[1], desc->groups[2]},
        .ranges = bindings_resolve(job, pipeline->device, desc->bindings, pipeline->module, pipeline->root_signature,
                                   pipeline->used),
        .timeout_ms = desc->timeout_ms,
    };
    const uint32_t *groups = dispatch->groups;
    if (desc->indirect)
        read_indirect(job, pipeline->device, desc, dispatch->groups);
    if (groups[0] > MOST_GROUPS || groups[1] > MOST_GROUPS || groups[2] > MOST_GROUPS)
        rf_fail(job, RF_ERR_LIMIT, "the dispatch has %u x %u x %u groups; the limit is %d on each axis", groups[0],
                groups[1], groups[2], MOST_GROUPS);
    return groups[0] && groups[1] && groups[2];
}

typedef struct launch {
    rf_pipeline *pipeline;
    rf_dispatch_desc desc;
} launch;

static void run(rf_job *job, void *arg)
{
    const launch *l = arg;
    device_dispatch dispatch;
    if (l->pipeline->raster)
        rf_fail(job, RF_ERR_ARGUMENT, "a pipeline that draws cannot be dispatched; rf_draw runs it");
    bool has_groups = plan_dispatch(job, l->pipeline, &l->desc, &dispatch);
    guarded_run guarded = guard_begin(job, l->pipeline, dispatch.ranges);
    dispatch.ranges = guarded.ranges;
    if (has_groups)
        l->pipeline->device->ops->dispatch(job, guarded.pipeline, &dispatch);
    guard_end(job, &guarded);
    if (dispatch.fault)
        rf_fail(job, RF_ERR_SHADER, "the shader stopped with fault %u", dispatch.fault);
    if (l->desc.elapsed_ms)
        *l->desc.elapsed_ms = dispatch.elapsed_ms;
}

rf_status rf_dispatch(rf_pipeline *pipeline, const rf_dispatch_desc *desc, rf_error *error)
{
    if (MISSING(error, pipeline))
        return RF_ERR_ARGUMENT;
    launch l = {pipeline};
    rf_status status = RF_COPY_DESC(error, rf_dispatch_desc, &l.desc, desc);
    return status == RF_OK ? rf_run_job(pipeline->job.file, error, run, &l) : status;
}
