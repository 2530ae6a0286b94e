/* The variants of a program: their SPIR-V, their layout, and the cache of them. */
#include "devices/vulkan/adapt/control.h"
#include "devices/vulkan/draw/draw.h"
#include "targets/spirv/spirv.h"

#include <stdlib.h>
#include <string.h>

static const VkShaderStageFlagBits stage_bits[] = {
    [RF_STAGE_PIXEL] = VK_SHADER_STAGE_FRAGMENT_BIT,
    [RF_STAGE_VERTEX] = VK_SHADER_STAGE_VERTEX_BIT,
    [RF_STAGE_GEOMETRY] = VK_SHADER_STAGE_GEOMETRY_BIT,
    [RF_STAGE_HULL] = VK_SHADER_STAGE_TESSELLATION_CONTROL_BIT,
    [RF_STAGE_DOMAIN] = VK_SHADER_STAGE_TESSELLATION_EVALUATION_BIT,
    [RF_STAGE_COMPUTE] = VK_SHADER_STAGE_COMPUTE_BIT,
    [RF_STAGE_RAY_GENERATION] = VK_SHADER_STAGE_RAYGEN_BIT_KHR,
    [RF_STAGE_INTERSECTION] = VK_SHADER_STAGE_INTERSECTION_BIT_KHR,
    [RF_STAGE_ANY_HIT] = VK_SHADER_STAGE_ANY_HIT_BIT_KHR,
    [RF_STAGE_CLOSEST_HIT] = VK_SHADER_STAGE_CLOSEST_HIT_BIT_KHR,
    [RF_STAGE_MISS] = VK_SHADER_STAGE_MISS_BIT_KHR,
    [RF_STAGE_CALLABLE] = VK_SHADER_STAGE_CALLABLE_BIT_KHR,
    [RF_STAGE_MESH] = VK_SHADER_STAGE_MESH_BIT_EXT,
    [RF_STAGE_AMPLIFICATION] = VK_SHADER_STAGE_TASK_BIT_EXT,
};

/* ---- Translation ---- */

typedef struct translating {
    const vk_shape *shapes; /* from the stage's first range on */
    uint32_t first_range, own_bindings, control_binding;
} translating;

static bool place_resource(void *context, const rf_spirv_resource *resource, rf_spirv_place *place)
{
    const translating *t = context;
    if (resource->index == t->own_bindings + VK_BINDING_PARAMETERS) {
        *place = (rf_spirv_place){RF_SPIRV_AT_CONSTANTS, .word_count = sizeof(vk_parameters) / 4};
        return true;
    }
    if (resource->index == t->own_bindings + VK_BINDING_CONTROL) {
        *place = (rf_spirv_place){RF_SPIRV_AT_BINDING, .binding = t->control_binding};
        return true;
    }
    if (resource->index > t->own_bindings + VK_BINDING_CONTROL) {
        const uint32_t scenes = t->first_range + resource->binding->reg;
        *place = (rf_spirv_place){RF_SPIRV_AT_BINDING, .binding = VK_ROLES * scenes + VK_ROLE_SCENE_TABLE};
        return true;
    }
    uint32_t first = VK_ROLES * (t->first_range + resource->index);
    bool offsets = t->shapes[resource->index].offsets;
    *place = (rf_spirv_place){
        .location = RF_SPIRV_AT_BINDING,
        .form = offsets ? RF_SPIRV_AS_STORAGE_BUFFER : RF_SPIRV_AS_NATIVE,
        .binding = first + VK_ROLE_NATIVE,
        /* Only a texel buffer can start at any word. */
        .counter_form = RF_SPIRV_AS_TEXEL_BUFFER,
        .counter_binding = first + VK_ROLE_COUNTER,
        .has_offsets = offsets,
        .offsets_binding = first + VK_ROLE_OFFSETS,
    };
    return true;
}

/* `previous` is the adapted entry of the stage before, or NULL. */
static rf_spirv_translation translate(rf_job *job, const vk_variant *variant, const vk_stage *stage,
                                      const ir_module *adapted, const rf_entry_info *previous)
{
    translating t = {variant->shapes + stage->first_range, stage->first_range, stage->module->bindings.count,
                     vk_control_binding(variant->program)};
    rf_spirv_desc desc = {sizeof desc, .bind = place_resource, .context = &t,
                          .sample_count = variant->program->sample_count};
    if (variant->program->raster) {
        desc.previous_stage = previous;
        vk_describe_stage(job, variant->program, stage, &desc);
    }
    vk_describe_features(variant->program->device->state, &desc);
    return spirv_translate(job, adapted, &desc, false);
}

static void record_uses(rf_job *job, const vk_context *vk, vk_variant *variant, const rf_spirv_translation *spirv,
                        VkShaderStageFlagBits stage)
{
    for (uint32_t i = 0; i < spirv->descriptor_count; i++) {
        const rf_spirv_descriptor *d = &spirv->descriptors[i];
        VkDescriptorSetLayoutBinding *layout = &variant->uses[d->binding].layout;
        *layout =
            (VkDescriptorSetLayoutBinding){d->binding, (VkDescriptorType)d->type, d->count, layout->stageFlags | stage};
    }
    for (uint32_t i = 0; i < spirv->resource_count; i++) {
        const rf_spirv_resource *resource = spirv->resources[i];
        if (resource->place->location != RF_SPIRV_AT_BINDING)
            continue;
        variant->uses[resource->place->binding].wide_texels |= resource->wide_texels;
        variant->uses[resource->place->binding].comparison |= resource->uses_comparison;
        if (resource->written && stage == VK_SHADER_STAGE_FRAGMENT_BIT)
            vk_need(job, vk, vk->has.core.features.fragmentStoresAndAtomics, "fragmentStoresAndAtomics");
        else if (resource->written && stage & VK_SHADER_STAGE_ALL_GRAPHICS)
            vk_need(job, vk, vk->has.core.features.vertexPipelineStoresAndAtomics, "vertexPipelineStoresAndAtomics");
    }
}

/* ---- Layout ---- */

static void check_descriptor_counts(rf_job *job, const vk_context *vk, const VkDescriptorSetLayoutCreateInfo *info)
{
    uint64_t counts[VK_DESCRIPTOR_TYPE_STORAGE_BUFFER + 1] = {0}, scenes = 0;
    for (uint32_t i = 0; i < info->bindingCount; i++) {
        VkDescriptorType type = info->pBindings[i].descriptorType;
        *(type < RF_COUNT(counts) ? &counts[type] : &scenes) += info->pBindings[i].descriptorCount;
    }
    VK_LIMIT(job, vk, counts[VK_DESCRIPTOR_TYPE_SAMPLER], vk->limits, maxPerStageDescriptorSamplers);
    VK_LIMIT(job, vk, counts[VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER], vk->limits, maxPerStageDescriptorUniformBuffers);
    VK_LIMIT(job, vk, counts[VK_DESCRIPTOR_TYPE_STORAGE_BUFFER], vk->limits, maxPerStageDescriptorStorageBuffers);
    VK_LIMIT(job, vk, counts[VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE] + counts[VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER],
             vk->limits, maxPerStageDescriptorSampledImages);
    VK_LIMIT(job, vk, counts[VK_DESCRIPTOR_TYPE_STORAGE_IMAGE] + counts[VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER],
             vk->limits, maxPerStageDescriptorStorageImages);
    VK_LIMIT(job, vk, scenes, &vk->properties.scenes, maxPerStageDescriptorAccelerationStructures);
}

static void create_layout(rf_job *job, vk_context *vk, vk_variant *variant)
{
    RF_ARRAY(VkDescriptorSetLayoutBinding) bindings = {0};
    RF_ARRAY(VkDescriptorBindingFlags) flags = {0};
    for (uint32_t i = 0; i <= vk_control_binding(variant->program); i++) {
        const VkDescriptorSetLayoutBinding *binding = &variant->uses[i].layout;
        if (!binding->stageFlags)
            continue;
        /* An array may hold views that do not suit the shader, so long as it leaves them alone. */
        bool partly = binding->descriptorCount > 1 && vk->has.v12.descriptorBindingPartiallyBound;
        RF_PUSH(job, &bindings, *binding);
        RF_PUSH(job, &flags, partly ? VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT : 0);
    }
    VkDescriptorSetLayoutBindingFlagsCreateInfo more = {VK_TYPE(DESCRIPTOR_SET_LAYOUT_BINDING_FLAGS_CREATE_INFO),
                                                        .bindingCount = flags.count, .pBindingFlags = flags.at};
    VkDescriptorSetLayoutCreateInfo set = {VK_TYPE(DESCRIPTOR_SET_LAYOUT_CREATE_INFO), .pNext = &more,
                                           .bindingCount = bindings.count, .pBindings = bindings.at};
    check_descriptor_counts(job, vk, &set);
    variant->set_layout = vk_create_DescriptorSetLayout(job, vk, &set);
    VkPushConstantRange parameters = {VK_SHADER_STAGE_ALL, .size = sizeof(vk_parameters)};
    VkPipelineLayoutCreateInfo layout = {VK_TYPE(PIPELINE_LAYOUT_CREATE_INFO), .setLayoutCount = 1,
                                         .pSetLayouts = &variant->set_layout, .pushConstantRangeCount = 1,
                                         .pPushConstantRanges = &parameters};
    variant->layout = vk_create_PipelineLayout(job, vk, &layout);
}

/* ---- Variants ---- */

static void compile(rf_job *job, void *shapes)
{
    vk_variant *variant = (vk_variant *)job;
    const vk_program *program = variant->program;
    vk_context *vk = program->device->state;
    variant->shapes = rf_memdup(job, shapes, program->ranges.count * sizeof(vk_shape));
    variant->uses = RF_NEW(job, vk_use, (size_t)vk_control_binding(program) + 1);
    variant->first_extent = RF_NEW(job, uint32_t, program->ranges.count);
    variant->spirv = RF_NEW(job, rf_spirv_translation, program->stages.count);
    variant->stages = RF_NEW(job, VkPipelineShaderStageCreateInfo, program->stages.count);
    const rf_entry_info *previous = NULL;
    for (uint32_t i = 0; i < program->stages.count; i++) {
        const vk_stage *stage = &program->stages.at[i];
        VkShaderStageFlagBits bit = stage_bits[stage->module->entries.at[0].info.stage];
        rf_spirv_translation *spirv = &variant->spirv[i];
        const ir_module *adapted = vk_adapt(job, variant, stage);
        *spirv = translate(job, variant, stage, adapted, previous);
        previous = &adapted->entries.at[0].info;
        vk_check_nesting(job, vk, spirv);
        vk_check_capabilities(job, vk, spirv, bit);
        record_uses(job, vk, variant, spirv, bit);
        VkShaderModuleCreateInfo code = {VK_TYPE(SHADER_MODULE_CREATE_INFO), .pCode = spirv->words,
                                         .codeSize = spirv->word_count * sizeof *spirv->words};
        variant->stages[i] =
            (VkPipelineShaderStageCreateInfo){VK_TYPE(PIPELINE_SHADER_STAGE_CREATE_INFO), .stage = bit,
                                              .module = vk_create_ShaderModule(job, vk, &code), .pName = "main"};
    }
    create_layout(job, vk, variant);
    program->link(job, variant);
    vk_prepare_sets(job, variant);
}

static void free_variant(vk_variant *variant)
{
    rf_job_free(&variant->job);
    free(variant);
}

/* With the program locked. */
static rf_status add_variant(vk_program *program, const char *file, vk_shape *shapes, bool has_time_out,
                             rf_error *error)
{
    vk_variant *variant = calloc(1, sizeof *variant);
    if (!variant)
        return rf_set_error(error, RF_ERR_MEMORY, "out of memory");
    *variant =
        (vk_variant){.job.file = file, .next = program->variants, .program = program, .has_time_out = has_time_out};
    rf_status status = rf_try(&variant->job, error, compile, shapes);
    if (status == RF_OK)
        program->variants = variant;
    else
        free_variant(variant);
    return status;
}

static bool is_variant_for(const vk_variant *variant, const vk_shape *shapes, bool has_time_out)
{
    return variant->has_time_out == has_time_out &&
           !memcmp(variant->shapes, shapes, variant->program->ranges.count * sizeof *shapes);
}

/* Intel's driver allows a stage 64 uniform buffers, which is less than a heap. The rest are storage buffers. */
static void spare_uniform_buffers(const vk_program *program, vk_shape *shapes)
{
    const vk_context *vk = program->device->state;
    uint32_t room = vk->limits->maxPerStageDescriptorUniformBuffers;
    for (uint32_t i = 0; i < program->ranges.count; i++) {
        if (program->ranges.at[i]->kind != RF_KIND_CONSTANT_BUFFER || shapes[i].offsets)
            continue;
        if (shapes[i].descriptors > room)
            shapes[i].offsets = true;
        else
            room -= shapes[i].descriptors;
    }
}

const vk_variant *vk_find_variant(rf_job *job, vk_program *program, const device_range *ranges, bool has_time_out)
{
    vk_shape *shapes = RF_NEW(job, vk_shape, program->ranges.count);
    for (uint32_t i = 0; i < program->ranges.count; i++)
        shapes[i] =
            vk_shape_of(job, program->device->state, program->ranges.at[i], ranges ? &ranges[i] : &(device_range){0});
    spare_uniform_buffers(program, shapes);
    rf_error error;
    rf_status status = RF_OK;
    pthread_mutex_lock(&program->lock);
    const vk_variant *variant = program->variants;
    while (variant && !is_variant_for(variant, shapes, has_time_out))
        variant = variant->next;
    if (!variant) {
        status = add_variant(program, job->file, shapes, has_time_out, &error);
        variant = program->variants;
    }
    pthread_mutex_unlock(&program->lock);
    rf_check(job, status, &error);
    return variant;
}

void vk_program_add(rf_job *job, vk_program *program, const ir_module *module, bool shares_ranges)
{
    RF_PUSH(job, &program->stages, (vk_stage){module, shares_ranges ? 0 : program->ranges.count});
    for (uint32_t i = shares_ranges ? program->ranges.count : 0; i < module->bindings.count; i++)
        RF_PUSH(job, &program->ranges, &module->bindings.at[i]);
}

static void free_program(void *object)
{
    vk_program *program = object;
    for (vk_variant *variant; (variant = program->variants);) {
        program->variants = variant->next;
        free_variant(variant);
    }
    pthread_mutex_destroy(&program->lock);
}

void vk_program_complete(rf_job *job, vk_program *program)
{
    pthread_mutex_init(&program->lock, NULL);
    rf_defer(job, free_program, program);
    vk_check_stack(job, program->device->state, program);
    vk_find_variant(job, program, NULL, false);
}
