/* A pipeline: shaders, the state that they run with, and the code that the device has made of them. */
#ifndef RF_RUNTIME_PIPELINE_H
#define RF_RUNTIME_PIPELINE_H

#include "runtime/runtime.h"
#include "shader/shader.h"

/* Makes, in `job`, what runs `shaders` with the pipeline's state: kernels, or a program of a device that draws or
 * traces by itself. The shaders are the pipeline's own, or copies of them with guards, and are left as they are. */
typedef void *pipeline_builder(rf_job *job, const rf_pipeline *pipeline, const device_shader *shaders);

struct rf_pipeline {
    rf_job job;
    rf_device *device;
    uint32_t shader_count;
    const device_shader *shaders;      /* a run has ranges for the bindings of each in turn */
    uint32_t wave_size;                /* that the caller asked for, or 0 */
    const struct raster_state *raster; /* NULL unless it draws */
    const struct ray_pipeline *rays;   /* NULL unless it traces rays */

    pipeline_builder *build;
    void *code;                             /* what `build` made of `shaders` */
    void *_Atomic survey, *_Atomic guarded; /* objects that runtime/guard.c makes when a run first needs them */
};

/* Whether the checker can watch the device, whose code then keeps what only the checker needs. */
bool pipeline_may_be_checked(const rf_device *device);

/* What the device's observers want to know of the source. */
shader_detail pipeline_detail(const rf_device *device);

/* An entry point for a pipeline of the device: after pass_select_entry, with reflection and source lines. */
device_shader pipeline_lower(rf_job *job, const rf_device *device, const rf_shader *shader, const char *entry);

/* A module that no pass will change again. `root` may be NULL. */
device_shader pipeline_shader(rf_job *job, const ir_module *module, const rf_root_signature *root);

/* The wave size with which the pipeline runs the shader. */
uint32_t pipeline_choose_wave_size(rf_job *job, const rf_pipeline *pipeline, const device_shader *shader);

/* For a pipeline_builder, which may make any number. */
device_kernel *pipeline_create_kernel(rf_job *job, const rf_pipeline *pipeline, const device_shader *shader);

/* The last step of creation, once the device and the state are set. It copies the array. */
void pipeline_build(rf_pipeline *pipeline, pipeline_builder *build, const device_shader *shaders, uint32_t count);

#endif
