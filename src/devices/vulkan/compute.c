/* Kernels and their launches. */
#include "devices/vulkan/adapt/control.h"

static void check_group(rf_job *job, const vk_context *vk, const ir_module *module, const uint32_t size[3])
{
    uint64_t shared = 0;
    for (uint32_t i = 0; i < module->variables.count; i++)
        if (module->variables.at[i].space == RF_SPACE_SHARED)
            shared += module->variables.at[i].size;
    VK_LIMIT(job, vk, shared, vk->limits, maxComputeSharedMemorySize);
    VK_LIMIT(job, vk, (uint64_t)size[0] * size[1] * size[2], vk->limits, maxComputeWorkGroupInvocations);
    for (int axis = 0; axis < 3; axis++)
        vk_limit(job, vk, size[axis], vk->limits->maxComputeWorkGroupSize[axis], "maxComputeWorkGroupSize");
}

static bool starts_query(const ir_inst *in)
{
    return in->op == RF_OP_query_begin;
}

/* Intel's driver has no code of its widest size, which is also its default, for a shader with ray queries. */
static bool is_too_wide(const rf_device *device, const ir_module *module, uint32_t wave_size)
{
    const vk_context *vk = device->state;
    return vk->properties.v12.driverID == VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA && vk->has.ray_query.rayQuery &&
           wave_size == device->info.wave_max && ir_module_has(module, starts_query);
}

static uint32_t choose_wave_size(const device_kernel *kernel)
{
    const ir_module *module = kernel->shader.module;
    const uint32_t size = kernel->wave_size;
    const bool is_free = !kernel->wave_size_is_asked && ir_least_wave_size(&module->entries.at[0].info) < size;
    return is_free && is_too_wide(kernel->device, module, size) ? size / 2 : size;
}

static void link_compute(rf_job *job, vk_variant *variant)
{
    const vk_program *program = variant->program;
    const rf_device_info *device = &program->device->info;
    vk_context *vk = program->device->state;
    const uint32_t *size = variant->spirv->group_size;
    check_group(job, vk, program->stages.at[0].module, size);

    VkComputePipelineCreateInfo info = {VK_TYPE(COMPUTE_PIPELINE_CREATE_INFO),
                                        .flags = VK_PIPELINE_CREATE_DISPATCH_BASE_BIT, .stage = *variant->stages,
                                        .layout = variant->layout};
    VkPipelineShaderStageRequiredSubgroupSizeCreateInfo wave = {
        VK_TYPE(PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO), .requiredSubgroupSize = program->wave_size};
    /* Where the shader cannot tell, the driver chooses. */
    if (variant->spirv->uses_waves && device->wave_min < device->wave_max) {
        uint32_t waves = (size[0] * size[1] * size[2] + program->wave_size - 1) / program->wave_size;
        VK_LIMIT(job, vk, waves, &vk->properties.v13, maxComputeWorkgroupSubgroups);
        vk_need(job, vk, !is_too_wide(program->device, program->stages.at[0].module, program->wave_size),
                rf_sprintf(job, "ray queries in waves of %u", program->wave_size));
        info.stage.pNext = &wave;
    }
    if (variant->spirv->uses_waves && size[0] % program->wave_size == 0)
        info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    VkPipeline *handle = vk_own_Pipeline(job, vk);
    vk_check(job, vk, vk->CreateComputePipelines(vk->device, VK_NULL_HANDLE, 1, &info, NULL, handle),
             "compiling the shader");
    variant->pipeline = *handle;
}

void vk_create_kernel(rf_job *job, device_kernel *kernel)
{
    vk_program *program = kernel->state = RF_NEW(job, vk_program, 1);
    *program = (vk_program){kernel->device, VK_PIPELINE_BIND_POINT_COMPUTE, link_compute,
                            .wave_size = choose_wave_size(kernel)};
    vk_program_add(job, program, kernel->shader.module, false);
    vk_program_complete(job, program);
}

/* A ray tracing pipeline's kernel can have more groups across than the driver can number, so shaders add the first. */
static void record(const vk_batch *batch, const vk_work *work, const uint32_t first[3], const uint32_t count[3])
{
    (void)work;
    batch->vk->CmdDispatchBase(batch->commands, 0, first[1], first[2], count[0], count[1], count[2]);
}

void vk_launch(rf_job *job, const device_kernel *kernel, device_dispatch *dispatch)
{
    const uint32_t *groups = dispatch->groups;
    vk_work work = {
        .ranges = dispatch->ranges,
        .watch = device_watch_start(kernel->device, dispatch->timeout_ms),
        .parameters.size = {groups[0], groups[1], groups[2]},
        .item_threads = rf_align_up(ir_group_threads(&kernel->shader.module->entries.at[0].info), kernel->wave_size),
        .record = record,
    };
    vk_run(job, vk_find_variant(job, kernel->state, dispatch->ranges, dispatch->timeout_ms), &work);
    dispatch->elapsed_ms = work.elapsed_ms;
    dispatch->fault = work.fault;
}
