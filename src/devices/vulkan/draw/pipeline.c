/* Raster and mesh pipelines: Direct3D's state as Vulkan's, or a refusal that names what the driver lacks. */
#include "devices/vulkan/draw/draw.h"

#include <string.h>

#define NEED_CORE(job, vk, feature) VK_NEED(job, vk, (vk)->has.core.features, feature)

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

static VkFormat format_for(rf_job *job, const vk_context *vk, rf_format ours, VkFormatFeatureFlags2 use, const char *as)
{
    if (ours == RF_FORMAT_NONE)
        return VK_FORMAT_UNDEFINED;
    const bool in_buffer = use == VK_FORMAT_FEATURE_2_VERTEX_BUFFER_BIT;
    VkFormat format = vk_format(job, vk, in_buffer ? ours : vk_kept_format(vk, ours));
    if (!(vk_format_features(vk, format, in_buffer) & use))
        vk_need(job, vk, false, rf_sprintf(job, "%s of %s", as, rf_format_describe(ours)->name));
    return format;
}

/* ---- Vertices ---- */

static const void *divisors(rf_job *job, const vk_context *vk, const raster_state *state)
{
    RF_ARRAY(VkVertexInputBindingDivisorDescriptionEXT) list = {0};
    for (uint32_t i = 0; i < state->desc.vertex_layout_count; i++) {
        const uint32_t rate = state->desc.step_rates[i] == RF_STEP_NEVER ? 0 : state->desc.step_rates[i];
        if (rate == 1)
            continue;
        VK_NEED(job, vk, vk->has.divisors, vertexAttributeInstanceRateDivisor);
        VK_LIMIT(job, vk, rate, &vk->properties.divisors, maxVertexAttribDivisor);
        if (!rate)
            VK_NEED(job, vk, vk->has.divisors, vertexAttributeInstanceRateZeroDivisor);
        RF_PUSH(job, &list, (VkVertexInputBindingDivisorDescriptionEXT){i, rate});
    }
    const VkPipelineVertexInputDivisorStateCreateInfoEXT info = {
        VK_TYPE(PIPELINE_VERTEX_INPUT_DIVISOR_STATE_CREATE_INFO_EXT), .vertexBindingDivisorCount = list.count,
        .pVertexBindingDivisors = list.at};
    return list.count ? rf_memdup(job, &info, sizeof info) : NULL;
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
        VK_TYPE(PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO),      .pNext = divisors(job, vk, state),
        .vertexBindingDescriptionCount = buffer_count,         .pVertexBindingDescriptions = buffers,
        .vertexAttributeDescriptionCount = state->input_count, .pVertexAttributeDescriptions = inputs,
    };
}

static VkPipelineInputAssemblyStateCreateInfo input_assembly(rf_job *job, const vk_context *vk,
                                                             const raster_state *state)
{
    const rf_topology topology = state->desc.topology;
    const bool cuts = state->desc.strip_cut == RF_CUT_ALWAYS && !state->mesh;
    if (cuts && topology == RF_PATCH_LIST)
        VK_NEED(job, vk, vk->has.list_restart, primitiveTopologyPatchListRestart);
    else if (cuts && !raster_is_strip(topology))
        VK_NEED(job, vk, vk->has.list_restart, primitiveTopologyListRestart);
    return (VkPipelineInputAssemblyStateCreateInfo){VK_TYPE(PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO),
                                                    .topology = topologies[topology], .primitiveRestartEnable = cuts};
}

/* ---- The rasteriser ---- */

/* Puts a copy of an extension's struct at the start of the state's chain. */
static void extend(rf_job *job, VkPipelineRasterizationStateCreateInfo *info, const void *item, size_t size)
{
    char *copy = rf_memdup(job, item, size);
    memcpy(copy + offsetof(VkBaseInStructure, pNext), &info->pNext, sizeof info->pNext);
    info->pNext = copy;
}

/* Vulkan's Bresenham lines are defined by the diamond rule too. A driver without them draws its own. */
static void choose_lines(rf_job *job, const vk_context *vk, const raster_state *state,
                         VkPipelineRasterizationStateCreateInfo *info)
{
    VkPipelineRasterizationLineStateCreateInfoEXT lines = {VK_TYPE(PIPELINE_RASTERIZATION_LINE_STATE_CREATE_INFO_EXT),
                                                           .lineRasterizationMode =
                                                               VK_LINE_RASTERIZATION_MODE_RECTANGULAR_EXT};
    if (state->desc.line_mode == RF_LINES_ALIASED) {
        if (!vk->has.lines.bresenhamLines)
            return;
        vk_need(job, vk, !state->desc.alpha_to_coverage, "alpha_to_coverage with aliased lines");
        lines.lineRasterizationMode = VK_LINE_RASTERIZATION_MODE_BRESENHAM_EXT;
    } else {
        VK_NEED(job, vk, vk->has.lines, rectangularLines);
    }
    if (state->desc.line_mode == RF_LINES_WIDE) {
        NEED_CORE(job, vk, wideLines);
        info->lineWidth = 1.4f;
    }
    extend(job, info, &lines, sizeof lines);
}

/* Direct3D always clamps depth to the viewport's range, whether it clips or not. */
static void choose_depth_clip(rf_job *job, const vk_context *vk, const rf_graphics_desc *desc,
                              VkPipelineRasterizationStateCreateInfo *info)
{
    if (desc->no_depth_clip) {
        NEED_CORE(job, vk, depthClamp);
        info->depthClampEnable = true;
    } else if (vk->has.core.features.depthClamp && vk->has.depth_clip.depthClipEnable) {
        const VkPipelineRasterizationDepthClipStateCreateInfoEXT clip = {
            VK_TYPE(PIPELINE_RASTERIZATION_DEPTH_CLIP_STATE_CREATE_INFO_EXT), .depthClipEnable = true};
        info->depthClampEnable = true;
        extend(job, info, &clip, sizeof clip);
    }
}

static void choose_bias(rf_job *job, const vk_context *vk, const rf_graphics_desc *desc,
                        VkPipelineRasterizationStateCreateInfo *info)
{
    /* VkDepthBiasRepresentationInfoEXT. Without it, a driver may double the format's step. */
    enum { IN_STEPS, AS_FLOAT = 2 };
    struct {
        VkStructureType sType;
        const void *pNext;
        uint32_t representation, exact;
    } how = {(VkStructureType)1000283002, .representation = IN_STEPS, .exact = vk->has.bias.exact};
    if (desc->depth_bias_clamp != 0)
        NEED_CORE(job, vk, depthBiasClamp);
    info->depthBiasEnable = true;
    info->depthBiasConstantFactor = desc->depth_bias;
    info->depthBiasSlopeFactor = desc->slope_scaled_depth_bias;
    info->depthBiasClamp = desc->depth_bias_clamp;
    if (desc->depth_bias != 0 && vk_kept_format(vk, desc->depth_format) != desc->depth_format) {
        vk_need(job, vk, vk->has.bias.as_float, "both D24 and floatRepresentation, for a depth_bias");
        how.representation = AS_FLOAT;
        info->depthBiasConstantFactor /= 0xffffff;
    }
    if (how.exact || how.representation)
        extend(job, info, &how, sizeof how);
}

static VkPipelineRasterizationStateCreateInfo rasterization(rf_job *job, const vk_context *vk,
                                                            const raster_state *state)
{
    const rf_graphics_desc *desc = &state->desc;
    const bool triangles = state->primitive == RF_PRIMITIVE_TRIANGLE;
    VkPipelineRasterizationStateCreateInfo info = {
        VK_TYPE(PIPELINE_RASTERIZATION_STATE_CREATE_INFO),
        .rasterizerDiscardEnable = !state->rasterizes,
        .cullMode = desc->cull, /* numbered alike */
        .frontFace = desc->front_counter_clockwise ? VK_FRONT_FACE_COUNTER_CLOCKWISE : VK_FRONT_FACE_CLOCKWISE,
        .lineWidth = 1,
    };
    if (!state->rasterizes)
        return info;
    if (triangles && desc->wireframe) {
        NEED_CORE(job, vk, fillModeNonSolid);
        info.polygonMode = VK_POLYGON_MODE_LINE;
    }
    if (state->primitive == RF_PRIMITIVE_LINE || info.polygonMode == VK_POLYGON_MODE_LINE)
        choose_lines(job, vk, state, &info);
    choose_depth_clip(job, vk, desc, &info);
    if (triangles && (desc->depth_bias != 0 || desc->slope_scaled_depth_bias != 0))
        choose_bias(job, vk, desc, &info);
    if (desc->conservative) {
        const VkPipelineRasterizationConservativeStateCreateInfoEXT more = {
            VK_TYPE(PIPELINE_RASTERIZATION_CONSERVATIVE_STATE_CREATE_INFO_EXT),
            .conservativeRasterizationMode = VK_CONSERVATIVE_RASTERIZATION_MODE_OVERESTIMATE_EXT};
        vk_need(job, vk, vk->has.conservative, "VK_EXT_conservative_rasterization");
        extend(job, &info, &more, sizeof more);
    }
    return info;
}

/* ---- The output merger ---- */

static VkPipelineRenderingCreateInfo target_formats(rf_job *job, const vk_context *vk, const rf_graphics_desc *desc)
{
    VkFormat *formats = RF_NEW(job, VkFormat, RF_MAX_TARGETS);
    for (uint32_t i = 0; i < RF_MAX_TARGETS; i++)
        formats[i] =
            format_for(job, vk, desc->target_formats[i], VK_FORMAT_FEATURE_2_COLOR_ATTACHMENT_BIT, "render targets");
    const VkFormat depth =
        format_for(job, vk, desc->depth_format, VK_FORMAT_FEATURE_2_DEPTH_STENCIL_ATTACHMENT_BIT, "depth targets");
    return (VkPipelineRenderingCreateInfo){
        VK_TYPE(PIPELINE_RENDERING_CREATE_INFO),
        .colorAttachmentCount = vk_target_count(desc),
        .pColorAttachmentFormats = formats,
        .depthAttachmentFormat = depth,
        .stencilAttachmentFormat = texel_format(desc->depth_format)->stencil_bits ? depth : VK_FORMAT_UNDEFINED,
    };
}

static VkStencilOpState stencil_face(const rf_stencil_face *face)
{
    /* The ops are numbered alike. */
    return (VkStencilOpState){.failOp = (VkStencilOp)face->fail,
                              .passOp = (VkStencilOp)face->pass,
                              .depthFailOp = (VkStencilOp)face->depth_fail,
                              .compareOp = vk_compare(face->compare),
                              .compareMask = (uint8_t)~face->ignored_bits,
                              .writeMask = (uint8_t)~face->kept_bits};
}

static VkPipelineDepthStencilStateCreateInfo depth_stencil(rf_job *job, const vk_context *vk, const raster_state *state)
{
    const rf_graphics_desc *desc = &state->desc;
    if (desc->depth_bounds_test)
        NEED_CORE(job, vk, depthBounds);
    return (VkPipelineDepthStencilStateCreateInfo){
        VK_TYPE(PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO), .depthTestEnable = desc->depth_compare != RF_COMPARE_NONE,
        .depthWriteEnable = !desc->depth_read_only,        .depthCompareOp = vk_compare(desc->depth_compare),
        .depthBoundsTestEnable = desc->depth_bounds_test,  .stencilTestEnable = state->stencil_test,
        .front = stencil_face(&desc->stencil_front),       .back = stencil_face(&desc->stencil_back),
    };
}

static VkBlendFactor blend_factor(rf_blend_factor factor, bool has_padding)
{
    static const VkBlendFactor factors[] = {
        [RF_BLEND_ZERO] = VK_BLEND_FACTOR_ZERO,
        [RF_BLEND_ONE] = VK_BLEND_FACTOR_ONE,
        [RF_BLEND_SOURCE_COLOR] = VK_BLEND_FACTOR_SRC_COLOR,
        [RF_BLEND_INV_SOURCE_COLOR] = VK_BLEND_FACTOR_ONE_MINUS_SRC_COLOR,
        [RF_BLEND_SOURCE_ALPHA] = VK_BLEND_FACTOR_SRC_ALPHA,
        [RF_BLEND_INV_SOURCE_ALPHA] = VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA,
        [RF_BLEND_DEST_ALPHA] = VK_BLEND_FACTOR_DST_ALPHA,
        [RF_BLEND_INV_DEST_ALPHA] = VK_BLEND_FACTOR_ONE_MINUS_DST_ALPHA,
        [RF_BLEND_DEST_COLOR] = VK_BLEND_FACTOR_DST_COLOR,
        [RF_BLEND_INV_DEST_COLOR] = VK_BLEND_FACTOR_ONE_MINUS_DST_COLOR,
        [RF_BLEND_SOURCE_ALPHA_SATURATE] = VK_BLEND_FACTOR_SRC_ALPHA_SATURATE,
        [RF_BLEND_CONSTANT] = VK_BLEND_FACTOR_CONSTANT_COLOR,
        [RF_BLEND_INV_CONSTANT] = VK_BLEND_FACTOR_ONE_MINUS_CONSTANT_COLOR,
        [RF_BLEND_SOURCE1_COLOR] = VK_BLEND_FACTOR_SRC1_COLOR,
        [RF_BLEND_INV_SOURCE1_COLOR] = VK_BLEND_FACTOR_ONE_MINUS_SRC1_COLOR,
        [RF_BLEND_SOURCE1_ALPHA] = VK_BLEND_FACTOR_SRC1_ALPHA,
        [RF_BLEND_INV_SOURCE1_ALPHA] = VK_BLEND_FACTOR_ONE_MINUS_SRC1_ALPHA,
        [RF_BLEND_CONSTANT_ALPHA] = VK_BLEND_FACTOR_CONSTANT_ALPHA,
        [RF_BLEND_INV_CONSTANT_ALPHA] = VK_BLEND_FACTOR_ONE_MINUS_CONSTANT_ALPHA,
    };
    if (has_padding && factor == RF_BLEND_DEST_ALPHA)
        return VK_BLEND_FACTOR_ONE;
    if (has_padding && (factor == RF_BLEND_INV_DEST_ALPHA || factor == RF_BLEND_SOURCE_ALPHA_SATURATE))
        return VK_BLEND_FACTOR_ZERO;
    return factors[factor];
}

static VkPipelineColorBlendAttachmentState target_blend(rf_job *job, const vk_context *vk, const rf_blend *blend,
                                                        rf_format format)
{
    const bool has_padding = vk_has_padding(vk, format);
    VkPipelineColorBlendAttachmentState target = {.colorWriteMask = ~blend->kept_channels & (has_padding ? 7 : 15)};
    if (!blend->color.op)
        return target;
    format_for(job, vk, format, VK_FORMAT_FEATURE_2_COLOR_ATTACHMENT_BLEND_BIT, "blending");
    target.blendEnable = true;
    target.srcColorBlendFactor = blend_factor(blend->color.source, has_padding);
    target.dstColorBlendFactor = blend_factor(blend->color.dest, has_padding);
    target.colorBlendOp = (VkBlendOp)(blend->color.op - RF_BLEND_OP_ADD);
    target.srcAlphaBlendFactor = blend_factor(blend->alpha.source, has_padding);
    target.dstAlphaBlendFactor = blend_factor(blend->alpha.dest, has_padding);
    target.alphaBlendOp = (VkBlendOp)(blend->alpha.op - RF_BLEND_OP_ADD);
    return target;
}

static VkPipelineColorBlendStateCreateInfo blending(rf_job *job, const vk_context *vk, const raster_state *state)
{
    const rf_graphics_desc *desc = &state->desc;
    VkPipelineColorBlendAttachmentState *targets = RF_NEW(job, VkPipelineColorBlendAttachmentState, RF_MAX_TARGETS);
    for (uint32_t i = 0; i < vk_target_count(desc); i++) {
        targets[i] = target_blend(job, vk, &desc->blends[i], desc->target_formats[i]);
        if (memcmp(&targets[i], targets, sizeof *targets))
            NEED_CORE(job, vk, independentBlend);
    }
    if (state->dual_source)
        NEED_CORE(job, vk, dualSrcBlend);
    if (desc->logic_op)
        NEED_CORE(job, vk, logicOp);
    uint32_t logic_op = 0; /* Vulkan's number is the truth table backwards */
    for (int bit = 0; bit < 4; bit++)
        logic_op |= (state->logic_table >> bit & 1u) << (3 - bit);
    return (VkPipelineColorBlendStateCreateInfo){
        VK_TYPE(PIPELINE_COLOR_BLEND_STATE_CREATE_INFO), .logicOpEnable = desc->logic_op != RF_LOGIC_NONE,
        .logicOp = (VkLogicOp)logic_op, .attachmentCount = vk_target_count(desc), .pAttachments = targets};
}

/* ---- Programs ---- */

static void link_raster(rf_job *job, vk_variant *variant)
{
    static const VkDynamicState dynamic[] = {
        VK_DYNAMIC_STATE_VIEWPORT_WITH_COUNT,
        VK_DYNAMIC_STATE_SCISSOR_WITH_COUNT,
        VK_DYNAMIC_STATE_BLEND_CONSTANTS,
        VK_DYNAMIC_STATE_DEPTH_BOUNDS,
        VK_DYNAMIC_STATE_STENCIL_REFERENCE,
        VK_DYNAMIC_STATE_FRAGMENT_SHADING_RATE_KHR, /* last, as only some drivers have it */
    };
    vk_context *vk = variant->program->device->state;
    const raster_state *state = variant->program->raster;
    const rf_graphics_desc *desc = &state->desc;
    VkPipelineVertexInputStateCreateInfo input = vertex_input(job, vk, state);
    VkPipelineInputAssemblyStateCreateInfo assembly = input_assembly(job, vk, state);
    VkPipelineTessellationStateCreateInfo patches = {VK_TYPE(PIPELINE_TESSELLATION_STATE_CREATE_INFO),
                                                     .patchControlPoints = state->patch_control_points};
    VkPipelineViewportStateCreateInfo viewports = {VK_TYPE(PIPELINE_VIEWPORT_STATE_CREATE_INFO)};
    VkPipelineRasterizationStateCreateInfo faces = rasterization(job, vk, state);
    VkPipelineMultisampleStateCreateInfo samples = {
        VK_TYPE(PIPELINE_MULTISAMPLE_STATE_CREATE_INFO), .rasterizationSamples = (VkSampleCountFlagBits)desc->samples,
        .pSampleMask = &(VkSampleMask){~desc->disabled_samples}, .alphaToCoverageEnable = desc->alpha_to_coverage};
    VkPipelineRenderingCreateInfo targets = target_formats(job, vk, desc);
    VkPipelineDepthStencilStateCreateInfo depth = depth_stencil(job, vk, state);
    VkPipelineColorBlendStateCreateInfo blends = blending(job, vk, state);
    VkPipelineDynamicStateCreateInfo later = {VK_TYPE(PIPELINE_DYNAMIC_STATE_CREATE_INFO),
                                              .dynamicStateCount =
                                                  RF_COUNT(dynamic) - !vk->has.shading_rate.pipelineFragmentShadingRate,
                                              .pDynamicStates = dynamic};
    VkGraphicsPipelineCreateInfo info = {
        VK_TYPE(GRAPHICS_PIPELINE_CREATE_INFO),
        .pNext = &targets,
        .flags = vk->has.shading_rate.attachmentFragmentShadingRate
                     ? VK_PIPELINE_CREATE_RENDERING_FRAGMENT_SHADING_RATE_ATTACHMENT_BIT_KHR
                     : 0,
        .stageCount = state->stage_count,
        .pStages = variant->stages,
        .pVertexInputState = state->mesh ? NULL : &input,
        .pInputAssemblyState = state->mesh ? NULL : &assembly,
        .pTessellationState = state->patch_control_points ? &patches : NULL,
        .pViewportState = &viewports,
        .pRasterizationState = &faces,
        .pMultisampleState = &samples,
        .pDepthStencilState = &depth,
        .pColorBlendState = &blends,
        .pDynamicState = &later,
        .layout = variant->layout,
    };
    VkPipeline *handle = vk_own_Pipeline(job, vk);
    vk_check(job, vk, vk->CreateGraphicsPipelines(vk->device, VK_NULL_HANDLE, 1, &info, NULL, handle),
             "compiling the shaders");
    variant->pipeline = *handle;
}

void vk_describe_stage(rf_job *job, const vk_program *program, const vk_stage *stage, rf_spirv_desc *desc)
{
    const raster_state *state = program->raster;
    desc->dual_source = state->dual_source;
    if (stage != &program->stages.at[state->last_vertex_stage])
        return;
    rf_stream_entry *entries = RF_NEW(job, rf_stream_entry, state->desc.stream_entry_count);
    for (uint32_t i = 0; i < state->desc.stream_entry_count; i++) {
        entries[i] = state->desc.stream_entries[i];
        entries[i].stream = vk_stream(state, entries[i].stream);
    }
    desc->stream_entries = entries;
    desc->stream_entry_count = state->desc.stream_entry_count;
    memcpy(desc->stream_strides, state->desc.stream_strides, sizeof desc->stream_strides);
}

void *vk_create_raster_program(rf_job *job, rf_device *device, const raster_state *state)
{
    const vk_context *vk = device->state;
    vk_need(job, vk, vk->queue_properties.queueFlags & VK_QUEUE_GRAPHICS_BIT, "a queue that can draw");
    vk_need(job, vk, vk->has.maintenance5.on || state->primitive != RF_PRIMITIVE_POINT,
            "maintenance5, without which points have no size");
    const bool has_target = vk_target_count(&state->desc) || state->desc.depth_format;
    const VkSampleCountFlags counts =
        has_target ? vk->limits->framebufferColorSampleCounts : vk->limits->framebufferNoAttachmentsSampleCounts;
    vk_need(job, vk, counts & state->desc.samples, rf_sprintf(job, "targets with %u samples", state->desc.samples));
    if (state->outputs.viewport.given)
        VK_LIMIT(job, vk, RF_MAX_VIEWPORTS, vk->limits, maxViewports);
    if (state->streams_out)
        vk_check_streams(job, vk, state);
    vk_program *program = RF_NEW(job, vk_program, 1);
    *program = (vk_program){device, VK_PIPELINE_BIND_POINT_GRAPHICS, link_raster, .raster = state,
                            .sample_count = state->desc.samples};
    for (uint32_t i = 0; i < state->stage_count; i++)
        vk_program_add(job, program, state->stages[i].module, false);
    vk_program_complete(job, program);
    return program;
}
