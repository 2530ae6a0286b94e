/* The variants of a raster stage's kernel, and its arguments in a draw. */
#include "devices/cpu/draw/stage.h"

struct cpu_stage {
    device_kernel kernel;
    uint32_t first_range; /* in device_draw.ranges */
};

uint32_t cpu_stage_width(const rf_device *device, const raster_state *state, uint32_t index)
{
    const device_shader *shader = &state->stages[index];
    const cpu_state *cpu = device->state;
    const bool can_tell = cpu_find_wave_needs(shader->module, &shader->usage) != CPU_NEEDS_NOTHING;
    return can_tell ? state->wave_sizes[index] : cpu->arch->lanes;
}

static void *compile(rf_job *job, rf_job *owner, const device_kernel *kernel, ir_module *module,
                     const binding_facts *facts)
{
    const cpu_state *cpu = kernel->device->state;
    const cpu_options options = {.arch = cpu->arch, .wave_size = kernel->wave_size, .facts = facts, .fixed = true};
    return cpu_build(job, owner, kernel->device, module, &options);
}

cpu_stage *cpu_stage_create(rf_job *job, rf_device *device, const raster_state *state, uint32_t index,
                            const ir_module *wrapped, uint32_t width)
{
    cpu_stage *stage = RF_NEW(job, cpu_stage, 1);
    stage->kernel = (device_kernel){
        .device = device,
        .shader.module = wrapped,
        .wave_size = width,
        .state = variants_create(job, compile),
    };
    for (uint32_t i = 0; i < index; i++)
        stage->first_range += state->stages[i].module->bindings.count;
    return stage;
}

uint32_t cpu_stage_lanes(const cpu_stage *stage)
{
    return stage->kernel.wave_size;
}

stage_kernel cpu_stage_bind(rf_job *job, const cpu_stage *stage, const device_draw *draw)
{
    const device_kernel *kernel = &stage->kernel;
    const device_dispatch dispatch = {.ranges = draw->ranges ? draw->ranges + stage->first_range : NULL};
    const cpu_program *program = variants_find(job, kernel->state, kernel, &dispatch);
    return (stage_kernel){
        .code = program->kernel,
        .arguments = linear_host_arguments(job, kernel->shader.module, &dispatch),
        .layout = program->layout,
    };
}
