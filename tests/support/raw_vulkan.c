/* The least Vulkan that runs a translation. */
#include "support/raw_vulkan.h"

#include "support/compute.h"

#include <string.h>

enum { LEAST_BUFFER_BYTES = 16 };

raw_work raw_begin(rf_job *job)
{
    return (raw_work){job, test_open_device(job, "vulkan")->state};
}

static void release(void *translation)
{
    rf_spirv_destroy(translation);
}

static VkDescriptorSetLayoutBinding *find_binding(raw_work *work, uint32_t number)
{
    for (uint32_t i = 0; i < work->bindings.count; i++)
        if (work->bindings.at[i].binding == number)
            return &work->bindings.at[i];
    return NULL;
}

const rf_spirv_translation *raw_add_stage(raw_work *work, const char *path, const rf_spirv_desc *desc)
{
    static const VkShaderStageFlagBits bits[] = {
        [RF_STAGE_PIXEL] = VK_SHADER_STAGE_FRAGMENT_BIT,
        [RF_STAGE_VERTEX] = VK_SHADER_STAGE_VERTEX_BIT,
        [RF_STAGE_GEOMETRY] = VK_SHADER_STAGE_GEOMETRY_BIT,
        [RF_STAGE_HULL] = VK_SHADER_STAGE_TESSELLATION_CONTROL_BIT,
        [RF_STAGE_DOMAIN] = VK_SHADER_STAGE_TESSELLATION_EVALUATION_BIT,
        [RF_STAGE_COMPUTE] = VK_SHADER_STAGE_COMPUTE_BIT,
        [RF_STAGE_MESH] = VK_SHADER_STAGE_MESH_BIT_EXT,
    };
    const rf_shader *shader = test_own_shader(work->job, test_load_shader(path));
    rf_spirv_desc whole = desc ? *desc : (rf_spirv_desc){sizeof whole};
    vk_describe_features(work->vk, &whole);
    rf_error error;
    rf_spirv_translation *spirv;
    CHECK_OK(rf_spirv_translate(shader, RF_DESC(rf_compile_desc, .spirv = &whole), &spirv, &error), error);
    rf_defer(work->job, release, spirv);
    for (const rf_spirv_descriptor *d = spirv->descriptors; d < spirv->descriptors + spirv->descriptor_count; d++) {
        assert_int_equal(d->set, 0);
        if (!find_binding(work, d->binding))
            RF_PUSH(work->job, &work->bindings,
                    (VkDescriptorSetLayoutBinding){d->binding, (VkDescriptorType)d->type,
                                                   d->count == RF_UNBOUNDED ? RAW_HEAP_SLOTS : d->count,
                                                   VK_SHADER_STAGE_ALL});
    }
    const VkShaderModuleCreateInfo code = {VK_TYPE(SHADER_MODULE_CREATE_INFO), .codeSize = 4 * spirv->word_count,
                                           .pCode = spirv->words};
    const VkPipelineShaderStageCreateInfo stage = {
        VK_TYPE(PIPELINE_SHADER_STAGE_CREATE_INFO), .stage = bits[rf_shader_outline(shader)->stage],
        .module = vk_create_ShaderModule(work->job, work->vk, &code), .pName = "main"};
    RF_PUSH(work->job, &work->stages, stage);
    return spirv;
}

/* ---- Resources ---- */

vk_buffer raw_buffer(raw_work *work, const void *data, size_t size)
{
    const vk_buffer buffer = vk_new_buffer(work->job, work->vk, RF_MAX(size, (size_t)LEAST_BUFFER_BYTES), VK_ON_HOST);
    memset(buffer.mapped, 0, buffer.size);
    if (data)
        memcpy(buffer.mapped, data, size);
    return buffer;
}

vk_buffer raw_bind_buffer(raw_work *work, uint32_t binding, uint32_t element, const void *data, size_t size)
{
    const vk_buffer buffer = raw_buffer(work, data, size);
    RF_PUSH(work->job, &work->descriptors, (raw_descriptor){binding, element, buffer.handle});
    return buffer;
}

raw_image raw_new_image(raw_work *work, VkFormat format, uint32_t side, uint32_t mips)
{
    vk_context *vk = work->vk;
    const bool is_target = format == VK_FORMAT_R32G32B32A32_UINT, is_map = format == VK_FORMAT_R64_UINT;
    raw_image made = {.side = side,
                      .layers = is_target ? RAW_LAYERS : 1,
                      .texel_size = is_target ? 16
                                    : is_map  ? 8
                                              : 4};
    const VkImageUsageFlags use = is_target ? VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT
                                  : is_map  ? VK_IMAGE_USAGE_STORAGE_BIT
                                            : VK_IMAGE_USAGE_SAMPLED_BIT;
    const VkImageCreateInfo info = {VK_TYPE(IMAGE_CREATE_INFO),
                                    .imageType = VK_IMAGE_TYPE_2D,
                                    .format = format,
                                    .extent = {side, side, 1},
                                    .mipLevels = mips,
                                    .arrayLayers = made.layers,
                                    .samples = 1,
                                    .usage = use | VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
    made.image = vk_create_Image(work->job, vk, &info);
    VkMemoryRequirements needs;
    vk->GetImageMemoryRequirements(vk->device, made.image, &needs);
    VkDeviceMemory memory = vk_allocate(work->job, vk, &needs, VK_ON_DEVICE, NULL);
    vk_check(work->job, vk, vk->BindImageMemory(vk->device, made.image, memory, 0), "binding an image");
    const VkImageSubresourceRange all = {VK_IMAGE_ASPECT_COLOR_BIT, 0, mips, 0, made.layers};
    const VkImageViewCreateInfo view = {VK_TYPE(IMAGE_VIEW_CREATE_INFO), .image = made.image, .format = format,
                                        .viewType = is_target ? VK_IMAGE_VIEW_TYPE_2D_ARRAY : VK_IMAGE_VIEW_TYPE_2D,
                                        .subresourceRange = all};
    made.view = vk_create_ImageView(work->job, vk, &view);

    const vk_batch batch = vk_begin(work->job, vk);
    const VkImageMemoryBarrier general = {VK_TYPE(IMAGE_MEMORY_BARRIER), .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                          .newLayout = VK_IMAGE_LAYOUT_GENERAL, .image = made.image,
                                          .subresourceRange = all};
    vk->CmdPipelineBarrier(batch.commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0,
                           NULL, 0, NULL, 1, &general);
    vk->CmdClearColorImage(batch.commands, made.image, VK_IMAGE_LAYOUT_GENERAL, &(VkClearColorValue){0}, 1, &all);
    vk_finish(&batch);
    return made;
}

void *raw_read_image(raw_work *work, const raw_image *image)
{
    const vk_buffer copy =
        raw_buffer(work, NULL, (size_t)image->side * image->side * image->layers * image->texel_size);
    const VkBufferImageCopy region = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, .layerCount = image->layers},
                                      .imageExtent = {image->side, image->side, 1}};
    const vk_batch batch = vk_begin(work->job, work->vk);
    work->vk->CmdCopyImageToBuffer(batch.commands, image->image, VK_IMAGE_LAYOUT_GENERAL, copy.handle, 1, &region);
    vk_finish(&batch);
    return copy.mapped;
}

/* ---- Running ---- */

static void write_descriptor(raw_work *work, VkDescriptorSet set, const raw_descriptor *d)
{
    const VkDescriptorSetLayoutBinding *binding = find_binding(work, d->binding);
    if (!binding)
        return;
    const VkWriteDescriptorSet write = {VK_TYPE(WRITE_DESCRIPTOR_SET),
                                        .dstSet = set,
                                        .dstBinding = d->binding,
                                        .dstArrayElement = d->element,
                                        .descriptorCount = 1,
                                        .descriptorType = binding->descriptorType,
                                        .pImageInfo =
                                            &(VkDescriptorImageInfo){d->sampler, d->image, VK_IMAGE_LAYOUT_GENERAL},
                                        .pBufferInfo = &(VkDescriptorBufferInfo){d->buffer, 0, VK_WHOLE_SIZE}};
    work->vk->UpdateDescriptorSets(work->vk->device, 1, &write, 0, NULL);
}

/* Binds the descriptors and the root words. */
static VkPipelineLayout bind_all(raw_work *work, const vk_batch *batch, VkPipelineBindPoint point)
{
    vk_context *vk = work->vk;
    const uint32_t count = work->bindings.count;
    VkDescriptorBindingFlags *flags = RF_NEW(work->job, VkDescriptorBindingFlags, count);
    VkDescriptorPoolSize *sizes = RF_NEW(work->job, VkDescriptorPoolSize, count);
    for (uint32_t i = 0; i < count; i++) {
        flags[i] = VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT;
        sizes[i] = (VkDescriptorPoolSize){work->bindings.at[i].descriptorType, work->bindings.at[i].descriptorCount};
    }
    const VkDescriptorSetLayoutBindingFlagsCreateInfo partly = {
        VK_TYPE(DESCRIPTOR_SET_LAYOUT_BINDING_FLAGS_CREATE_INFO), .bindingCount = count, .pBindingFlags = flags};
    const VkDescriptorSetLayoutCreateInfo bindings = {VK_TYPE(DESCRIPTOR_SET_LAYOUT_CREATE_INFO), .pNext = &partly,
                                                      .bindingCount = count, .pBindings = work->bindings.at};
    VkDescriptorSetLayout set_layout = vk_create_DescriptorSetLayout(work->job, vk, &bindings);
    const VkPushConstantRange root = {VK_SHADER_STAGE_ALL, 0, sizeof work->root};
    const VkPipelineLayoutCreateInfo whole = {VK_TYPE(PIPELINE_LAYOUT_CREATE_INFO), .setLayoutCount = 1,
                                              .pSetLayouts = &set_layout, .pushConstantRangeCount = 1,
                                              .pPushConstantRanges = &root};
    VkPipelineLayout layout = vk_create_PipelineLayout(work->job, vk, &whole);
    const VkDescriptorPoolCreateInfo pool = {VK_TYPE(DESCRIPTOR_POOL_CREATE_INFO), .maxSets = 1, .poolSizeCount = count,
                                             .pPoolSizes = sizes};
    const VkDescriptorSetAllocateInfo one = {VK_TYPE(DESCRIPTOR_SET_ALLOCATE_INFO),
                                             .descriptorPool = vk_create_DescriptorPool(work->job, vk, &pool),
                                             .descriptorSetCount = 1, .pSetLayouts = &set_layout};
    VkDescriptorSet set;
    vk_check(work->job, vk, vk->AllocateDescriptorSets(vk->device, &one, &set), "allocating a set");
    for (uint32_t i = 0; i < work->descriptors.count; i++)
        write_descriptor(work, set, &work->descriptors.at[i]);
    vk->CmdBindDescriptorSets(batch->commands, point, layout, 0, 1, &set, 0, NULL);
    vk->CmdPushConstants(batch->commands, layout, VK_SHADER_STAGE_ALL, 0, sizeof work->root, work->root);
    return layout;
}

void raw_dispatch(raw_work *work)
{
    vk_context *vk = work->vk;
    const vk_batch batch = vk_begin(work->job, vk);
    const VkComputePipelineCreateInfo info = {VK_TYPE(COMPUTE_PIPELINE_CREATE_INFO), .stage = work->stages.at[0],
                                              .layout = bind_all(work, &batch, VK_PIPELINE_BIND_POINT_COMPUTE)};
    VkPipeline *pipeline = vk_own_Pipeline(work->job, vk);
    vk_check(work->job, vk, vk->CreateComputePipelines(vk->device, NULL, 1, &info, NULL, pipeline), "compiling");
    vk->CmdBindPipeline(batch.commands, VK_PIPELINE_BIND_POINT_COMPUTE, *pipeline);
    vk->CmdDispatchBase(batch.commands, 0, 0, 0, 1, 1, 1);
    vk_finish(&batch);
}

static VkPipeline link_graphics(raw_work *work, VkPipelineLayout layout)
{
    const VkSpecializationMapEntry entries[] = {{1, 0, 4}, {2, 4, 4}};
    const VkSpecializationInfo constants = {2, entries, sizeof work->constants, work->constants};
    bool tessellates = false;
    for (uint32_t i = 0; i < work->stages.count; i++) {
        work->stages.at[i].pSpecializationInfo = &constants;
        tessellates |= work->stages.at[i].stage == VK_SHADER_STAGE_TESSELLATION_CONTROL_BIT;
    }
    VkViewport viewports[RAW_WIDTH];
    VkRect2D scissors[RAW_WIDTH];
    for (int i = 0; i < RAW_WIDTH; i++) {
        viewports[i] = (VkViewport){(float)i, 0, 1, RAW_WIDTH, 0, 1};
        scissors[i] = (VkRect2D){{i, 0}, {1, RAW_WIDTH}};
    }
    const VkFormat formats[RAW_TARGETS] = {VK_FORMAT_R32G32B32A32_UINT, VK_FORMAT_R32G32B32A32_UINT};
    const VkPipelineColorBlendAttachmentState blends[RAW_TARGETS] = {{.colorWriteMask = 15}, {.colorWriteMask = 15}};
    const VkPipelineRenderingCreateInfo targets = {VK_TYPE(PIPELINE_RENDERING_CREATE_INFO), .viewMask = work->view_mask,
                                                   .colorAttachmentCount = RAW_TARGETS,
                                                   .pColorAttachmentFormats = formats};
#define STATE(Name, NAME, ...)                                    \
    &(VkPipeline##Name##StateCreateInfo)                          \
    {                                                             \
        VK_TYPE(PIPELINE_##NAME##_STATE_CREATE_INFO), __VA_ARGS__ \
    }
    const VkGraphicsPipelineCreateInfo info = {
        VK_TYPE(GRAPHICS_PIPELINE_CREATE_INFO),
        .pNext = &targets,
        .stageCount = work->stages.count,
        .pStages = work->stages.at,
        .pVertexInputState = STATE(VertexInput, VERTEX_INPUT, .flags = 0),
        .pInputAssemblyState =
            STATE(InputAssembly, INPUT_ASSEMBLY,
                  .topology = tessellates ? VK_PRIMITIVE_TOPOLOGY_PATCH_LIST : VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST),
        .pTessellationState = STATE(Tessellation, TESSELLATION, .patchControlPoints = 3),
        .pViewportState = STATE(Viewport, VIEWPORT, .viewportCount = RAW_WIDTH, viewports, RAW_WIDTH, scissors),
        .pRasterizationState = STATE(Rasterization, RASTERIZATION, .lineWidth = 1),
        .pMultisampleState = STATE(Multisample, MULTISAMPLE, .rasterizationSamples = 1),
        .pColorBlendState = STATE(ColorBlend, COLOR_BLEND, .attachmentCount = RAW_TARGETS, blends),
        .layout = layout,
    };
#undef STATE
    vk_context *vk = work->vk;
    VkPipeline *pipeline = vk_own_Pipeline(work->job, vk);
    vk_check(work->job, vk, vk->CreateGraphicsPipelines(vk->device, NULL, 1, &info, NULL, pipeline), "compiling");
    return *pipeline;
}

void raw_draw(raw_work *work, const raw_picture *pictures[RAW_TARGETS])
{
    vk_context *vk = work->vk;
    raw_image images[RAW_TARGETS];
    VkRenderingAttachmentInfo targets[RAW_TARGETS];
    for (int i = 0; i < RAW_TARGETS; i++) {
        images[i] = raw_new_image(work, VK_FORMAT_R32G32B32A32_UINT, RAW_WIDTH, 1);
        targets[i] = (VkRenderingAttachmentInfo){VK_TYPE(RENDERING_ATTACHMENT_INFO), .imageView = images[i].view,
                                                 .imageLayout = VK_IMAGE_LAYOUT_GENERAL};
    }
    const vk_batch batch = vk_begin(work->job, vk);
    VkPipeline pipeline = link_graphics(work, bind_all(work, &batch, VK_PIPELINE_BIND_POINT_GRAPHICS));
    const VkRenderingInfo rendering = {
        VK_TYPE(RENDERING_INFO),     .renderArea.extent = {RAW_WIDTH, RAW_WIDTH}, .layerCount = RAW_LAYERS,
        .viewMask = work->view_mask, .colorAttachmentCount = RAW_TARGETS,         .pColorAttachments = targets};
    vk->CmdBeginRendering(batch.commands, &rendering);
    vk->CmdBindPipeline(batch.commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
    if (work->stages.at[0].stage == VK_SHADER_STAGE_MESH_BIT_EXT)
        vk->CmdDrawMeshTasksEXT(batch.commands, 1, 1, 1);
    else
        vk->CmdDraw(batch.commands, 3, 1, 0, 0);
    vk->CmdEndRendering(batch.commands);
    vk_finish(&batch);
    for (int i = 0; i < RAW_TARGETS; i++)
        pictures[i] = raw_read_image(work, &images[i]);
}
