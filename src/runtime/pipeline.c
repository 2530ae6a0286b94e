/* What all pipelines share, and compute pipelines with their dispatches. */
#include "runtime/pipeline.h"

#include "base/arguments.h"
#include "devices/ref/ref.h"
#include "observers/debug/debug.h"
#include "passes/passes.h"
#include "runtime/guard.h"
#include "shader/shader.h"

#include <inttypes.h>

bool pipeline_may_be_checked(const rf_device *device)
{
    return device->ops == &ref_device;
}

shader_detail pipeline_detail(const rf_device *device)
{
    return ref_wants_variables(device) ? SHADER_VARIABLES : SHADER_LINES;
}

device_shader pipeline_shader(rf_job *job, const ir_module *module, const rf_root_signature *root)
{
    return (device_shader){
        .module = module,
        .root_signature = root,
        .stage = module->entries.at[0].info.stage,
        .usage = ir_find_usage(job, module),
        .name = job->file,
    };
}

device_shader pipeline_lower(rf_job *job, const rf_device *device, const rf_shader *shader, const char *entry)
{
    device_refuse_orphan(job, device);
    shader_verify(job, shader);
    uint32_t index;
    ir_module *module = shader_lower_entry(job, shader, entry, pipeline_detail(device), &index);
    module->marks_unknown_ids = pipeline_may_be_checked(device);
    pass_select_entry(module, index);
    pass_set_min_precision(module, device->desc.min_precision);
    return pipeline_shader(job, module, rf_shader_reflect(shader)->root_signature);
}

uint32_t pipeline_choose_wave_size(rf_job *job, const rf_pipeline *pipeline, const device_shader *shader)
{
    const rf_device_info *device = &pipeline->device->info;
    const wave_sizes has = {device->wave_min, device->wave_max, device->wave_default};
    return shader_wave_size(job, device->name, has, &shader->module->entries.at[0].info, pipeline->wave_size);
}

device_kernel *pipeline_create_kernel(rf_job *job, const rf_pipeline *pipeline, const device_shader *shader)
{
    device_kernel *kernel = RF_NEW(job, device_kernel, 1);
    *kernel = (device_kernel){
        .device = pipeline->device,
        .shader = *shader,
        .wave_size = pipeline_choose_wave_size(job, pipeline, shader),
        .wave_size_is_asked = pipeline->wave_size != 0,
    };
    kernel->device->ops->create_kernel(job, kernel);
    return kernel;
}

void pipeline_build(rf_pipeline *pipeline, pipeline_builder *build, const device_shader *shaders, uint32_t count)
{
    rf_job *job = &pipeline->job;
    pipeline->shader_count = count;
    pipeline->shaders = rf_memdup(job, shaders, count * sizeof *shaders);
    pipeline->build = build;
    pipeline->code = build(job, pipeline, pipeline->shaders);
    rf_debugger *debugger = ref_debugger(pipeline->device);
    for (uint32_t i = 0; debugger && i < count; i++)
        debug_add_module(job, debugger, shaders[i].module);
}

/* ---- Compute pipelines ---- */

static void *build_compute(rf_job *job, const rf_pipeline *pipeline, const device_shader *shader)
{
    return pipeline_create_kernel(job, pipeline, shader);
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
    const device_shader shader = pipeline_lower(job, c->device, c->desc.shader, c->desc.entry);
    if (shader.stage != RF_STAGE_COMPUTE)
        rf_fail(job, RF_ERR_ARGUMENT, "'%.100s' is a %s shader, not a compute shader",
                shader.module->entries.at[0].info.name, rf_stage_name(shader.stage));
    pipeline->device = c->device;
    pipeline->wave_size = c->desc.wave_size;
    pipeline_build(pipeline, build_compute, &shader, 1);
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
    object_destroy(atomic_load(&pipeline->guarded));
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
    const device_shader *shader = pipeline->shaders;
    *dispatch = (device_dispatch){
        .groups = {desc->groups[0], desc->groups[1], desc->groups[2]},
        .ranges = bindings_resolve(job, pipeline->device, desc->bindings, shader->module, shader->root_signature,
                                   shader->usage.bindings),
        .timeout_ms = desc->timeout_ms,
    };
    const uint32_t *groups = dispatch->groups;
    if (desc->indirect)
        read_indirect(job, pipeline->device, desc, dispatch->groups);
    if (groups[0] > RF_MAX_GROUPS || groups[1] > RF_MAX_GROUPS || groups[2] > RF_MAX_GROUPS)
        rf_fail(job, RF_ERR_LIMIT, "the dispatch has %u x %u x %u groups; the limit is %d on each axis", groups[0],
                groups[1], groups[2], RF_MAX_GROUPS);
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
        l->pipeline->device->ops->launch(job, guarded.code, &dispatch);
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
