/* Raster and mesh pipelines, and draws. A viewport of negative height turns Vulkan's y axis into Direct3D's, and with
 * it the two agree on which way a triangle winds. */
#include "devices/vulkan/adapt/control.h"

static const VkPrimitiveTopology topologies[] = {
    [RF_TRIANGLE_LIST] = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST,
    [RF_TRIANGLE_STRIP] = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_STRIP,
    [RF_POINT_LIST] = VK_PRIMITIVE_TOPOLOGY_POINT_LIST,
    [RF_LINE_LIST] = VK_PRIMITIVE_TOPOLOGY_LINE_LIST,
    [RF_LINE_STRIP] = VK_PRIMITIVE_TOPOLOGY_LINE_STRIP,
    [RF_TRIANGLE_LIST_ADJACENCY] = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST_WITH_ADJACENCY,
    [RF_TRIANGLE_STRIP_ADJACENCY] = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_STRIP_WITH_ADJACENCY,
    [RF_LINE_LIST_ADJACENCY] = VK_PRIMITIVE_TOPOLOGY_LINE_LIST_WITH_ADJACENCY,
    [RF_LINE_STRIP_ADJACENCY] = VK_PRIMITIVE_TOPOLOGY_LINE_STRIP_WITH_ADJACENCY,
    [RF_PATCH_LIST] = VK_PRIMITIVE_TOPOLOGY_PATCH_LIST,
};

/* ---- Pipelines ---- */

static VkFormat format_for(rf_job *job, const vk_context *vk, rf_format ours, VkFormatFeatureFlags2 use, const char *as)
{
    if (ours == RF_FORMAT_NONE)
        return VK_FORMAT_UNDEFINED;
    VkFormat format = vk_format(job, vk, ours);
    if (!(vk_format_features(vk, format, use == VK_FORMAT_FEATURE_2_VERTEX_BUFFER_BIT) & use))
        vk_need(job, vk, false, rf_sprintf(job, "%s of %s", as, rf_format_describe(ours)->name));
    return format;
}

static VkPipelineVertexInputStateCreateInfo vertex_input(rf_job *job, const vk_context *vk, const raster_state *state)
{
    uint32_t buffer_count = state->desc.vertex_layout_count;
    VkVertexInputBindingDescription *buffers = RF_NEW(job, VkVertexInputBindingDescription, buffer_count);
    for (uint32_t i = 0; i < buffer_count; i++) {
        const rf_vertex_layout *layout = &state->layouts[i];
        buffers[i] = (VkVertexInputBindingDescription){
            i, layout->stride, layout->per_instance ? VK_VERTEX_INPUT_RATE_INSTANCE : VK_VERTEX_INPUT_RATE_VERTEX};
    }
    VkVertexInputAttributeDescription *inputs = RF_NEW(job, VkVertexInputAttributeDescription, state->input_count);
    for (uint32_t i = 0; i < state->input_count; i++) {
        const raster_input *in = &state->inputs[i];
        VK_LIMIT(job, vk, in->row + 1, vk->limits, maxVertexInputAttributes);
        VkFormat format =
            format_for(job, vk, in->attribute.format, VK_FORMAT_FEATURE_2_VERTEX_BUFFER_BIT, "vertex attributes");
        inputs[i] = (VkVertexInputAttributeDescription){in->row, in->attribute.buffer, format, in->attribute.offset};
    }
    return (VkPipelineVertexInputStateCreateInfo){
        VK_TYPE(PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO),
        .vertexBindingDescriptionCount = buffer_count,
        .pVertexBindingDescriptions = buffers,
        .vertexAttributeDescriptionCount = state->input_count,
        .pVertexAttributeDescriptions = inputs,
    };
}

static uint32_t target_count(const rf_graphics_desc *desc)
{
    uint32_t count = RF_MAX_TARGETS;
    while (count && !desc->target_formats[count - 1])
        count--;
    return count;
}

static VkPipelineRenderingCreateInfo target_formats(rf_job *job, const vk_context *vk, const rf_graphics_desc *desc)
{
    VkFormat *formats = RF_NEW(job, VkFormat, RF_MAX_TARGETS);
    for (uint32_t i = 0; i < RF_MAX_TARGETS; i++)
        formats[i] =
            format_for(job, vk, desc->target_formats[i], VK_FORMAT_FEATURE_2_COLOR_ATTACHMENT_BIT, "render targets");
    return (VkPipelineRenderingCreateInfo){
        VK_TYPE(PIPELINE_RENDERING_CREATE_INFO),
        .colorAttachmentCount = target_count(desc),
        .pColorAttachmentFormats = formats,
        .depthAttachmentFormat =
            format_for(job, vk, desc->depth_format, VK_FORMAT_FEATURE_2_DEPTH_STENCIL_ATTACHMENT_BIT, "depth targets"),
    };
}

/* A channel that the pixel shader does not write keeps its value, which Vulkan promises only if it is masked. */
static VkPipelineColorBlendStateCreateInfo channel_masks(rf_job *job, const raster_state *state)
{
    VkPipelineColorBlendAttachmentState *targets = RF_NEW(job, VkPipelineColorBlendAttachmentState, RF_MAX_TARGETS);
    const rf_entry_info *last = &state->stages[state->stage_count - 1].module->entries.at[0].info;
    for (uint32_t i = 0; last->stage == RF_STAGE_PIXEL && i < last->element_count[RF_SIGNATURE_OUTPUT]; i++) {
        const rf_element_info *e = &last->elements[RF_SIGNATURE_OUTPUT][i];
        for (uint32_t row = 0; e->system_value == RF_SEMANTIC_TARGET && row < e->rows; row++)
            if (e->semantic_index + row < RF_MAX_TARGETS)
                targets[e->semantic_index + row].colorWriteMask |= (1u << RF_MIN(e->columns, 4)) - 1;
    }
    return (VkPipelineColorBlendStateCreateInfo){VK_TYPE(PIPELINE_COLOR_BLEND_STATE_CREATE_INFO),
                                                 .attachmentCount = target_count(&state->desc),
                                                 .pAttachments = targets};
}

static bool is_strip(rf_topology topology)
{
    return topology == RF_TRIANGLE_STRIP || topology == RF_LINE_STRIP || topology == RF_TRIANGLE_STRIP_ADJACENCY ||
           topology == RF_LINE_STRIP_ADJACENCY;
}

static void link_raster(rf_job *job, vk_variant *variant)
{
    static const VkDynamicState dynamic[] = {VK_DYNAMIC_STATE_VIEWPORT_WITH_COUNT, VK_DYNAMIC_STATE_SCISSOR_WITH_COUNT};
    vk_context *vk = variant->program->device->state;
    const raster_state *state = variant->program->raster;
    const rf_graphics_desc *desc = &state->desc;
    VkPipelineVertexInputStateCreateInfo input = vertex_input(job, vk, state);
    VkPipelineRenderingCreateInfo targets = target_formats(job, vk, desc);
    VkPipelineColorBlendStateCreateInfo masks = channel_masks(job, state);
    VkPipelineInputAssemblyStateCreateInfo assembly = {VK_TYPE(PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO),
                                                       .topology = topologies[desc->topology],
                                                       .primitiveRestartEnable = is_strip(desc->topology)};
    VkPipelineTessellationStateCreateInfo patches = {VK_TYPE(PIPELINE_TESSELLATION_STATE_CREATE_INFO),
                                                     .patchControlPoints = state->patch_control_points};
    VkPipelineViewportStateCreateInfo viewports = {VK_TYPE(PIPELINE_VIEWPORT_STATE_CREATE_INFO)};
    VkPipelineRasterizationStateCreateInfo faces = {
        VK_TYPE(PIPELINE_RASTERIZATION_STATE_CREATE_INFO),
        .cullMode = desc->cull, /* numbered alike */
        .frontFace = desc->front_counter_clockwise ? VK_FRONT_FACE_COUNTER_CLOCKWISE : VK_FRONT_FACE_CLOCKWISE,
        .lineWidth = 1,
    };
    VkPipelineMultisampleStateCreateInfo samples = {VK_TYPE(PIPELINE_MULTISAMPLE_STATE_CREATE_INFO),
                                                    .rasterizationSamples = (VkSampleCountFlagBits)desc->samples};
    VkPipelineDepthStencilStateCreateInfo depth = {
        VK_TYPE(PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO),
        .depthTestEnable = desc->depth_compare != RF_COMPARE_NONE,
        .depthWriteEnable = !desc->depth_read_only,
        .depthCompareOp = vk_compare(desc->depth_compare),
    };
    VkPipelineDynamicStateCreateInfo later = {VK_TYPE(PIPELINE_DYNAMIC_STATE_CREATE_INFO),
                                              .dynamicStateCount = RF_COUNT(dynamic), .pDynamicStates = dynamic};
    VkGraphicsPipelineCreateInfo info = {
        VK_TYPE(GRAPHICS_PIPELINE_CREATE_INFO),
        .pNext = &targets,
        .stageCount = state->stage_count,
        .pStages = variant->stages,
        .pVertexInputState = state->mesh ? NULL : &input,
        .pInputAssemblyState = state->mesh ? NULL : &assembly,
        .pTessellationState = state->patch_control_points ? &patches : NULL,
        .pViewportState = &viewports,
        .pRasterizationState = &faces,
        .pMultisampleState = &samples,
        .pDepthStencilState = &depth,
        .pColorBlendState = &masks,
        .pDynamicState = &later,
        .layout = variant->layout,
    };
    VkPipeline *handle = vk_own_Pipeline(job, vk);
    vk_check(job, vk, vk->CreateGraphicsPipelines(vk->device, VK_NULL_HANDLE, 1, &info, NULL, handle),
             "compiling the shaders");
    variant->pipeline = *handle;
}

static bool draws_points(const raster_state *state)
{
    bool points = !state->mesh && state->desc.topology == RF_POINT_LIST;
    for (uint32_t i = 0; i < state->stage_count; i++) {
        const rf_entry_info *entry = &state->stages[i].module->entries.at[0].info;
        if (entry->stage == RF_STAGE_HULL)
            points = entry->output_primitive == RF_TESSELLATOR_POINTS;
        else if (entry->stage == RF_STAGE_GEOMETRY)
            points = entry->output_topology == RF_STREAM_POINT_LIST;
    }
    return points;
}

static void *create_program(rf_job *job, rf_device *device, const raster_state *state)
{
    const vk_context *vk = device->state;
    vk_need(job, vk, vk->queue_properties.queueFlags & VK_QUEUE_GRAPHICS_BIT, "a queue that can draw");
    vk_need(job, vk, vk->has.maintenance5.on || !draws_points(state),
            "maintenance5, without which points have no size");
    vk_need(job, vk, vk->limits->framebufferColorSampleCounts & state->desc.samples,
            rf_sprintf(job, "targets with %u samples", state->desc.samples));
    vk_program *program = RF_NEW(job, vk_program, 1);
    *program = (vk_program){device, VK_PIPELINE_BIND_POINT_GRAPHICS, link_raster, .raster = state,
                            .sample_count = state->desc.samples};
    for (uint32_t i = 0; i < state->stage_count; i++)
        vk_program_add(job, program, state->stages[i].module, false);
    vk_program_complete(job, program);
    return program;
}

/* ---- Draws ---- */

static VkRenderingAttachmentInfo attachment(rf_job *job, rf_resource *texture, VkImageUsageFlags usage)
{
    VkRenderingAttachmentInfo info = {VK_TYPE(RENDERING_ATTACHMENT_INFO), .imageLayout = VK_IMAGE_LAYOUT_GENERAL,
                                      .loadOp = VK_ATTACHMENT_LOAD_OP_LOAD, .storeOp = VK_ATTACHMENT_STORE_OP_STORE};
    if (texture) {
        rf_view view = {.resource = texture,
                        .kind = RF_KIND_2D_ARRAY,
                        .format = texture->desc.format,
                        .layer_count = texture->desc.layers};
        info.imageView = vk_texture_view(job, &view, vk_format(job, texture->device->state, view.format), usage);
    }
    return info;
}

static void begin_rendering(const vk_batch *batch, const rf_graphics_desc *state, const device_draw *draw,
                            bool covers_nothing)
{
    enum { MOST_VIEWPORTS = 16 };
    VkRenderingAttachmentInfo targets[RF_MAX_TARGETS];
    for (uint32_t i = 0; i < RF_MAX_TARGETS; i++)
        targets[i] = attachment(batch->job, draw->desc.targets[i], VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT);
    VkRenderingAttachmentInfo depth =
        attachment(batch->job, draw->desc.depth, VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT);
    VkRenderingInfo info = {
        VK_TYPE(RENDERING_INFO),      .renderArea = {.extent = {draw->width, draw->height}},
        .layerCount = draw->layers,   .colorAttachmentCount = target_count(state),
        .pColorAttachments = targets, .pDepthAttachment = &depth,
    };
    batch->vk->CmdBeginRendering(batch->commands, &info);

    /* Whichever viewport a shader picks is the whole target. */
    VkViewport viewports[MOST_VIEWPORTS];
    VkRect2D scissors[MOST_VIEWPORTS];
    uint32_t count = RF_MIN(batch->vk->limits->maxViewports, MOST_VIEWPORTS);
    for (uint32_t i = 0; i < count; i++) {
        viewports[i] = (VkViewport){0, (float)draw->height, (float)draw->width, -(float)draw->height, 0, 1};
        scissors[i] = covers_nothing ? (VkRect2D){0} : info.renderArea;
    }
    batch->vk->CmdSetViewportWithCount(batch->commands, count, viewports);
    batch->vk->CmdSetScissorWithCount(batch->commands, count, scissors);
}

static VkBuffer buffer_of(const rf_resource *resource)
{
    return resource ? ((const vk_resource *)resource->state)->buffer.handle : VK_NULL_HANDLE;
}

static void draw_vertices(const vk_batch *batch, const raster_state *state, const rf_draw_desc *d)
{
    const vk_context *vk = batch->vk;
    for (uint32_t i = 0; i < state->desc.vertex_layout_count; i++)
        vk->CmdBindVertexBuffers(batch->commands, i, 1, &(VkBuffer){buffer_of(d->vertex_buffers[i])},
                                 &(VkDeviceSize){0});
    if (!d->index_buffer) {
        vk->CmdDraw(batch->commands, d->vertex_count, d->instance_count, d->first_vertex, d->first_instance);
        return;
    }
    vk->CmdBindIndexBuffer(batch->commands, buffer_of(d->index_buffer), 0,
                           d->index_format == RF_FORMAT_R16_UINT ? VK_INDEX_TYPE_UINT16 : VK_INDEX_TYPE_UINT32);
    vk->CmdDrawIndexed(batch->commands, d->vertex_count, d->instance_count, d->first_vertex, d->base_vertex,
                       d->first_instance);
}

typedef struct drawing {
    const raster_state *state;
    const device_draw *draw;
} drawing;

/* The items of a draw are its instances. One of meshes has a single item. */
static void record(const vk_batch *batch, const vk_work *work, const uint32_t first[3], const uint32_t count[3])
{
    enum { LARGEST_PRIMITIVE = 32 }; /* a patch */
    const drawing *d = work->context;
    rf_draw_desc desc = d->draw->desc;
    desc.first_instance += first[0];
    desc.instance_count = count[0];
    if (!count[0]) {
        desc.instance_count = desc.groups[0] = desc.groups[1] = desc.groups[2] = 1;
        desc.vertex_count = RF_MIN(desc.vertex_count, (uint32_t)LARGEST_PRIMITIVE);
    }
    begin_rendering(batch, &d->state->desc, d->draw, !count[0]);
    if (d->state->mesh)
        batch->vk->CmdDrawMeshTasksEXT(batch->commands, desc.groups[0], desc.groups[1], desc.groups[2]);
    else
        draw_vertices(batch, d->state, &desc);
    batch->vk->CmdEndRendering(batch->commands);
}

static void draw(rf_job *job, void *created, device_draw *d)
{
    enum { INSTANCE_THREADS = 256 }; /* what it costs to start an instance, as so many vertices */
    vk_program *program = created;
    const raster_state *state = program->raster;
    vk_work work = {
        .ranges = d->ranges,
        .watch = device_watch_start(program->device, d->desc.timeout_ms),
        .parameters = {.size = {state->mesh ? 1 : d->desc.instance_count, 1, 1}, .layers = d->layers},
        .item_threads = (uint64_t)d->desc.vertex_count + INSTANCE_THREADS,
        .record = record,
        .context = &(drawing){state, d},
    };
    vk_run(job, vk_find_variant(job, program, d->ranges, d->desc.timeout_ms), &work);
    d->elapsed_ms = work.elapsed_ms;
}

const device_raster_ops vk_raster_ops = {create_program, draw};
