/* Ray tracing pipelines: the linked shaders go to the device's own ray tracing, or become one kernel. */
#include "runtime/pipeline.h"
#include "base/arguments.h"
#include "devices/rays.h"
#include "passes/stages/ray_pipeline.h"
#include "shader/ray_link.h"

static void *build_kernel(rf_job *job, const rf_pipeline *pipeline, const device_shader *compute)
{
    return pipeline_create_kernel(job, pipeline, compute);
}

static void *build_natively(rf_job *job, const rf_pipeline *pipeline, const device_shader *shaders)
{
    ray_state *state = RF_NEW(job, ray_state, 1);
    *state = (ray_state){
        .shaders = *shaders,
        .program = &pipeline->rays->program,
        .wave_size = pipeline_choose_wave_size(job, pipeline, shaders),
    };
    return pipeline->device->ops->rays->create_program(job, pipeline->device, state);
}

/* This comes before the build, since it drops the shaders that nothing can call, and those need no bindings. */
static const ir_module *as_compute(rf_job *job, const ray_pipeline *linked, ray_calls calls)
{
    ir_module *module = ir_module_copy(job, linked->module);
    pass_lower_ray_pipeline(module, &linked->program, calls);
    return module;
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
    ray_pipeline *linked = ray_link(job, &c->desc, pipeline_may_be_checked(c->device), pipeline_detail(c->device));
    pass_set_min_precision(linked->module, c->device->desc.min_precision);
    const device_ray_ops *ops = c->device->ops->rays;
    const bool native = ops && !(ops->needs_kernel && ops->needs_kernel(c->device, linked->module, &linked->program));
    const ray_calls calls = ops ? RAY_CALLS_EXPAND : RAY_CALLS_RECURSE;
    linked->is_kernel = !native;
    const device_shader shader =
        pipeline_shader(job, native ? linked->module : as_compute(job, linked, calls), &linked->samplers);
    pipeline->device = c->device;
    pipeline->wave_size = c->desc.wave_size;
    pipeline->rays = linked;
    pipeline_build(pipeline, native ? build_natively : build_kernel, &shader, 1);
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
