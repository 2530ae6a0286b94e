/* Ray tracing pipelines: the linked shaders go to the device's own ray tracing, or become one compute shader. */
#include "base/arguments.h"
#include "devices/rays.h"
#include "passes/stages/ray_pipeline.h"
#include "runtime/runtime.h"
#include "shader/ray_link.h"
#include "shader/shader.h"

static uint32_t call_depth(const ray_program *program)
{
    for (uint32_t i = 0; i < program->group_count; i++)
        if (program->groups[i].table == RAY_CALLABLE)
            return program->max_recursion + RAY_MAX_CALL_DEPTH;
    return program->max_recursion;
}

typedef struct creation {
    rf_device *device;
    rf_ray_pipeline_desc desc;
} creation;

static void create(rf_job *job, void *arg)
{
    const creation *c = arg;
    rf_pipeline *pipeline = (rf_pipeline *)job;
    device_refuse_orphan(job, c->device);
    const ray_pipeline *linked = ray_link(job, &c->desc, pipeline_may_be_checked(c->device));
    ir_module *module = linked->module;
    pipeline->device = c->device;
    pipeline->module = module;
    pipeline->root_signature = &linked->samplers;
    pipeline->rays = linked;
    pipeline->call_depth = call_depth(&linked->program);
    const device_ray_ops *native = c->device->ops->rays;
    if (native) {
        pipeline->wave_size = shader_wave_size(job, &c->device->info, &module->entries.at[0].info, c->desc.wave_size);
        pipeline->used = bindings_used(job, module);
        native->create_pipeline(job, pipeline, &linked->program);
    } else {
        pass_lower_ray_pipeline(module, &linked->program);
        pipeline_prepare(job, pipeline, c->desc.wave_size);
    }
}

rf_status rf_ray_pipeline_create(rf_device *device, const rf_ray_pipeline_desc *desc, rf_pipeline **pipeline,
                                 rf_error *error)
{
    if (NO_RESULT(error, pipeline) || MISSING(error, device))
        return RF_ERR_ARGUMENT;
    creation c = {device};
    rf_status status = RF_COPY_DESC(error, rf_ray_pipeline_desc, &c.desc, desc);
    if (status == RF_OK)
        *pipeline = object_create(sizeof **pipeline, create, &c, &status, error);
    return status;
}
