/* Draws and clears. A viewport of negative height turns Vulkan's y axis into Direct3D's, and with it the two agree on
 * which way a triangle winds. */
#include "devices/vulkan/draw/draw.h"

#include "devices/vulkan/adapt/control.h"

#include <string.h>

/* ---- Targets ---- */

static VkRenderingAttachmentInfo attachment(rf_job *job, const device_target *target, rf_format format,
                                            uint32_t first_layer, uint32_t layers)
{
    VkRenderingAttachmentInfo info = {VK_TYPE(RENDERING_ATTACHMENT_INFO), .imageLayout = VK_IMAGE_LAYOUT_GENERAL,
                                      .loadOp = VK_ATTACHMENT_LOAD_OP_LOAD, .storeOp = VK_ATTACHMENT_STORE_OP_STORE};
    if (!target->resource)
        return info;
    const rf_view view = {.resource = target->resource,
                          .kind = RF_KIND_2D_ARRAY,
                          .format = format,
                          .first_mip = target->mip,
                          .first_layer = target->first_layer + first_layer,
                          .layer_count = layers};
    const VkImageUsageFlags usage = texel_format(format)->is_depth ? VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT
                                                                   : VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT;
    const vk_context *vk = target->resource->device->state;
    info.imageView = vk_texture_view(job, &view, vk_format(job, vk, vk_kept_format(vk, format)), usage);
    return info;
}

static VkRenderingFragmentShadingRateAttachmentInfoKHR rate_attachment(const vk_batch *batch, const device_draw *draw)
{
    const vk_context *vk = batch->vk;
    const VkPhysicalDeviceFragmentShadingRatePropertiesKHR *limits = &vk->properties.shading_rate;
    const VkExtent2D least = limits->minFragmentShadingRateAttachmentTexelSize,
                     most = limits->maxFragmentShadingRateAttachmentTexelSize;
    rf_resource *image = draw->desc.shading_rate_image;
    VK_NEED(batch->job, vk, vk->has.shading_rate, attachmentFragmentShadingRate);
    vk_need(batch->job, vk,
            RF_MAX(least.width, least.height) <= RF_SHADING_RATE_TILE &&
                RF_MIN(most.width, most.height) >= RF_SHADING_RATE_TILE,
            "shading-rate images with tiles of 16x16");
    vk_need(batch->job, vk,
            image->desc.width * RF_SHADING_RATE_TILE >= draw->width &&
                image->desc.height * RF_SHADING_RATE_TILE >= draw->height,
            "shading-rate images that are smaller than the target");
    const rf_view view = {.resource = image, .kind = RF_KIND_2D, .format = RF_FORMAT_R8_UINT, .layer_count = 1};
    return (VkRenderingFragmentShadingRateAttachmentInfoKHR){
        VK_TYPE(RENDERING_FRAGMENT_SHADING_RATE_ATTACHMENT_INFO_KHR),
        .imageView = vk_texture_view(batch->job, &view, VK_FORMAT_R8_UINT,
                                     VK_IMAGE_USAGE_FRAGMENT_SHADING_RATE_ATTACHMENT_BIT_KHR),
        .imageLayout = VK_IMAGE_LAYOUT_GENERAL,
        .shadingRateAttachmentTexelSize = {RF_SHADING_RATE_TILE, RF_SHADING_RATE_TILE},
    };
}

/* Shaders that choose a layer add the view instance's themselves; for the others, it is the only one. */
static void begin_rendering(const vk_batch *batch, const raster_state *state, const device_draw *draw)
{
    const rf_graphics_desc *desc = &state->desc;
    const bool is_layered = state->outputs.layer.given;
    const uint32_t first = is_layered || draw->view.layer >= draw->layers ? 0 : draw->view.layer;
    const uint32_t layers = is_layered ? draw->layers : 1;
    VK_LIMIT(batch->job, batch->vk, draw->width, batch->vk->limits, maxFramebufferWidth);
    VK_LIMIT(batch->job, batch->vk, draw->height, batch->vk->limits, maxFramebufferHeight);
    VkRenderingAttachmentInfo targets[RF_MAX_TARGETS];
    for (uint32_t i = 0; i < RF_MAX_TARGETS; i++)
        targets[i] = attachment(batch->job, &draw->targets[i], desc->target_formats[i], first, layers);
    const VkRenderingAttachmentInfo stencil = attachment(batch->job, &draw->depth, desc->depth_format, first, layers);
    VkRenderingAttachmentInfo depth = stencil;
    if (!desc->depth_compare || desc->depth_read_only)
        depth.storeOp = VK_ATTACHMENT_STORE_OP_NONE; /* a shader may be reading it */
    VkRenderingInfo info = {
        VK_TYPE(RENDERING_INFO),
        .renderArea = {.extent = {draw->width, draw->height}},
        .layerCount = layers,
        .colorAttachmentCount = vk_target_count(desc),
        .pColorAttachments = targets,
        .pDepthAttachment = &depth,
        .pStencilAttachment = texel_format(desc->depth_format)->stencil_bits ? &stencil : NULL,
    };
    VkRenderingFragmentShadingRateAttachmentInfoKHR rates;
    if (draw->desc.shading_rate_image && draw->desc.rate_combiners[1]) {
        rates = rate_attachment(batch, draw);
        info.pNext = &rates;
    }
    batch->vk->CmdBeginRendering(batch->commands, &info);
}

/* ---- What a draw sets ---- */

static VkRect2D rect_of(rf_rect r)
{
    return (VkRect2D){{r.left, r.top}, {(uint32_t)(r.right - r.left), (uint32_t)(r.bottom - r.top)}};
}

static VkViewport viewport_of(const vk_batch *batch, const rf_viewport *v)
{
    const VkPhysicalDeviceLimits *limits = batch->vk->limits;
    const bool fits =
        v->width <= (float)limits->maxViewportDimensions[0] && v->height <= (float)limits->maxViewportDimensions[1];
    const bool within = RF_MIN(v->x, v->y) >= limits->viewportBoundsRange[0] &&
                        RF_MAX(v->x + v->width, v->y + v->height) <= limits->viewportBoundsRange[1];
    vk_need(batch->job, batch->vk, fits, "the maxViewportDimensions for this viewport");
    vk_need(batch->job, batch->vk, within, "the viewportBoundsRange for this viewport");
    return (VkViewport){v->x, v->y + v->height, v->width, -v->height, v->min_depth, v->max_depth};
}

/* As with layers, a shader that chooses no viewport has only the view instance's. */
static void set_viewports(const vk_batch *batch, const raster_state *state, const device_draw *draw,
                          bool covers_nothing)
{
    const uint32_t first = state->outputs.viewport.given ? 0 : draw->view.viewport;
    const uint32_t count = state->outputs.viewport.given ? RF_MAX_VIEWPORTS : 1;
    VkViewport viewports[RF_MAX_VIEWPORTS];
    VkRect2D scissors[RF_MAX_VIEWPORTS];
    for (uint32_t i = 0; i < count; i++) {
        scissors[i] = covers_nothing ? (VkRect2D){0} : rect_of(draw->scissors[first + i]);
        /* Vulkan has no empty viewport. */
        viewports[i] = scissors[i].extent.width ? viewport_of(batch, &draw->viewports[first + i])
                                                : (VkViewport){.width = 1, .height = 1};
    }
    batch->vk->CmdSetViewportWithCount(batch->commands, count, viewports);
    batch->vk->CmdSetScissorWithCount(batch->commands, count, scissors);
}

static void set_shading_rate(const vk_batch *batch, const rf_draw_desc *d)
{
    const vk_context *vk = batch->vk;
    if (d->shading_rate)
        VK_NEED(batch->job, vk, vk->has.shading_rate, pipelineFragmentShadingRate);
    if (!vk->has.shading_rate.pipelineFragmentShadingRate)
        return;
    VkFragmentShadingRateCombinerOpKHR combiners[2];
    for (int i = 0; i < 2; i++) {
        combiners[i] = (VkFragmentShadingRateCombinerOpKHR)d->rate_combiners[i]; /* numbered alike */
        if (d->rate_combiners[i] > RF_COMBINE_OVERRIDE)
            VK_NEED(batch->job, vk, vk->properties.shading_rate, fragmentShadingRateNonTrivialCombinerOps);
        if (d->rate_combiners[i] == RF_COMBINE_SUM)
            VK_NEED(batch->job, vk, vk->properties.shading_rate, fragmentShadingRateStrictMultiplyCombiner);
    }
    if (combiners[0])
        VK_NEED(batch->job, vk, vk->has.shading_rate, primitiveFragmentShadingRate);
    if (combiners[1])
        VK_NEED(batch->job, vk, vk->has.shading_rate, attachmentFragmentShadingRate);
    const VkExtent2D size = {1u << d->shading_rate / 4, 1u << d->shading_rate % 4};
    vk->CmdSetFragmentShadingRateKHR(batch->commands, &size, combiners);
}

static void set_values(const vk_batch *batch, const raster_state *state, const rf_draw_desc *d)
{
    const vk_context *vk = batch->vk;
    const float *bounds = state->desc.depth_bounds_test ? d->depth_bounds : (const float[]){0, 1};
    vk->CmdSetBlendConstants(batch->commands, d->blend_constant);
    vk->CmdSetDepthBounds(batch->commands, bounds[0], bounds[1]);
    vk->CmdSetStencilReference(batch->commands, VK_STENCIL_FACE_FRONT_BIT, d->stencil_reference_front);
    vk->CmdSetStencilReference(batch->commands, VK_STENCIL_FACE_BACK_BIT, d->stencil_reference_back);
    set_shading_rate(batch, d);
}

/* ---- Draws ---- */

/* A slice that skips instances starts further into their buffers. */
static void draw_vertices(const vk_batch *batch, const raster_state *state, const rf_draw_desc *d, uint32_t skipped)
{
    const vk_context *vk = batch->vk;
    for (uint32_t i = 0; i < state->desc.vertex_layout_count; i++) {
        const rf_resource *buffer = d->vertex_buffers[i];
        VkDeviceSize offset = d->vertex_offsets[i];
        if (state->layouts[i].per_instance)
            offset += (uint64_t)(skipped / state->desc.step_rates[i]) * state->layouts[i].stride;
        if (!buffer || offset >= buffer->desc.size) {
            buffer = NULL;
            offset = 0;
        }
        vk->CmdBindVertexBuffers(batch->commands, i, 1, &(VkBuffer){vk_buffer_of(buffer)}, &offset);
    }
    if (!d->index_buffer) {
        vk->CmdDraw(batch->commands, d->vertex_count, d->instance_count, d->first_vertex, d->first_instance);
        return;
    }
    vk->CmdBindIndexBuffer(batch->commands, vk_buffer_of(d->index_buffer), d->index_offset,
                           d->index_format == RF_FORMAT_R16_UINT ? VK_INDEX_TYPE_UINT16 : VK_INDEX_TYPE_UINT32);
    vk->CmdDrawIndexed(batch->commands, d->vertex_count, d->instance_count, d->first_vertex, d->base_vertex,
                       d->first_instance);
}

typedef struct drawing {
    const vk_variant *variant;
    const raster_state *state;
    const device_draw *draw;
    vk_capture *capture;
} drawing;

/* For a driver that takes only `most` patches at a time. */
static void draw_patches(const vk_batch *batch, const vk_work *work, const rf_draw_desc *whole, uint32_t most)
{
    const drawing *d = work->context;
    const uint32_t points = d->state->patch_control_points, patches = whole->vertex_count / points;
    vk_need(batch->job, batch->vk, !whole->index_buffer || d->state->desc.strip_cut == RF_CUT_NEVER,
            rf_sprintf(batch->job, "a strip_cut with more than %u such patches", most));
    vk_parameters parameters = work->parameters;
    rf_draw_desc part = *whole;
    part.instance_count = 1;
    for (uint32_t i = 0; i < whole->instance_count; i++, parameters.first_instance++) {
        for (uint64_t first = 0; first < patches; first += most) {
            parameters.first_patch = (uint32_t)first;
            parameters.first_vertex = whole->index_buffer ? 0 : parameters.first_patch * points;
            part.first_vertex = whole->first_vertex + parameters.first_patch * points;
            part.vertex_count = RF_MIN(most, patches - parameters.first_patch) * points;
            batch->vk->CmdPushConstants(batch->commands, d->variant->layout, VK_SHADER_STAGE_ALL, 0, sizeof parameters,
                                        &parameters);
            draw_vertices(batch, d->state, &part, parameters.first_instance);
        }
    }
}

/* The items of a draw are its instances. One of meshes has a single item. */
static void record(const vk_batch *batch, const vk_work *work, const uint32_t first[3], const uint32_t count[3])
{
    enum { LARGEST_PRIMITIVE = 32 }; /* a patch */
    const drawing *d = work->context;
    const bool captures = d->state->streams_out && count[0];
    const uint32_t most_patches = vk_most_patches(batch->vk, d->state);
    rf_draw_desc desc = d->draw->desc;
    desc.instance_count = count[0];
    if (!count[0]) {
        desc.instance_count = desc.groups[0] = desc.groups[1] = desc.groups[2] = 1;
        desc.vertex_count = RF_MIN(desc.vertex_count, (uint32_t)LARGEST_PRIMITIVE);
    }
    if (captures)
        vk_prepare_capture(batch, d->capture);
    begin_rendering(batch, d->state, d->draw);
    set_viewports(batch, d->state, d->draw, !count[0]);
    if (d->state->rasterizes)
        set_values(batch, d->state, &desc);
    if (captures)
        vk_begin_capture(batch, d->capture);
    if (d->state->mesh)
        batch->vk->CmdDrawMeshTasksEXT(batch->commands, desc.groups[0], desc.groups[1], desc.groups[2]);
    else if (most_patches && desc.vertex_count / d->state->patch_control_points > most_patches)
        draw_patches(batch, work, &desc, most_patches);
    else
        draw_vertices(batch, d->state, &desc, first[0]);
    if (captures)
        vk_end_capture(batch, d->capture);
    batch->vk->CmdEndRendering(batch->commands);
}

static void collect(const vk_batch *batch, const vk_work *work)
{
    const drawing *d = work->context;
    if (d->capture->counts)
        vk_collect_capture(batch, d->capture);
}

/* A number of instances after which every buffer starts an element: a common multiple of the step rates. */
static uint32_t step_period(const raster_state *state)
{
    uint64_t period = 1;
    for (uint32_t i = 0; i < state->desc.vertex_layout_count; i++) {
        const uint32_t rate = state->desc.step_rates[i];
        if (rate != RF_STEP_NEVER && period % rate)
            period = RF_MIN(period * rate, UINT32_MAX);
    }
    return (uint32_t)period;
}

static void draw(rf_job *job, void *created, device_draw *d)
{
    enum { INSTANCE_THREADS = 256 }; /* what it costs to start an instance, as so many vertices */
    vk_program *program = created;
    const raster_state *state = program->raster;
    const device_watch watch = device_watch_start(program->device, d->desc.timeout_ms);
    vk_check_coarse_pixels(job, program, &d->desc);
    const vk_variant *variant = vk_find_variant(job, program, d->ranges, d->desc.timeout_ms);
    vk_work work = {
        .ranges = d->ranges,
        .watch = watch,
        .parameters = {.size = {state->mesh ? 1 : d->desc.instance_count, 1, 1},
                       .layers = d->layers,
                       .view_id = d->view_id,
                       .view = d->view},
        .item_threads = (uint64_t)d->desc.vertex_count + INSTANCE_THREADS,
        .granule = step_period(state),
        .record = record,
        .collect = collect,
        .context = &(drawing){variant, state, d, &(vk_capture){state, d}},
    };
    vk_run(job, variant, &work);
    d->elapsed_ms = work.elapsed_ms;
}

/* ---- Clears ---- */

/* Colours go through a view of integers, so that the driver rounds nothing. */
static VkClearAttachment clear_value(const device_clear *c, const rf_format_info *format)
{
    VkClearAttachment value = {.aspectMask = vk_aspects(format->format)};
    uint32_t words[4];
    rf_texel_read(format, c->texel, words);
    if (!format->is_depth) {
        memcpy(value.clearValue.color.uint32, words, sizeof words);
        return value;
    }
    memcpy(&value.clearValue.depthStencil.depth, words, sizeof *words);
    value.clearValue.depthStencil.stencil = format->stencil_bits ? c->texel[format->bits[0] / 8] : 0;
    if (c->keep_depth)
        value.aspectMask = VK_IMAGE_ASPECT_STENCIL_BIT;
    if (c->keep_stencil)
        value.aspectMask = VK_IMAGE_ASPECT_DEPTH_BIT;
    return value;
}

static bool clear(rf_job *job, const device_clear *c)
{
    const rf_resource *texture = c->target.resource;
    vk_context *vk = texture->device->state;
    const VkImageUsageFlags attachable =
        VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT;
    const rf_format_info *format = texel_format(texture->desc.format);
    if (!(((const vk_resource *)texture->state)->usage & attachable) || format->bytes == 12 ||
        !(vk->queue_properties.queueFlags & VK_QUEUE_GRAPHICS_BIT))
        return false;
    if (!format->is_depth)
        format = texel_format(vk_integer_format(format->format));
    const VkRenderingAttachmentInfo target = attachment(job, &c->target, format->format, 0, c->layers);
    const VkRenderingInfo info = {
        VK_TYPE(RENDERING_INFO),
        .renderArea = rect_of(c->rect),
        .layerCount = c->layers,
        .colorAttachmentCount = !format->is_depth,
        .pColorAttachments = &target,
        .pDepthAttachment = format->is_depth ? &target : NULL,
        .pStencilAttachment = format->stencil_bits ? &target : NULL,
    };
    VkClearAttachment value = clear_value(c, format);
    /* What is drawn there will not be rounded either, and the two must compare equal. */
    if (vk_kept_format(vk, format->format) != format->format)
        value.clearValue.depthStencil.depth = c->depth;
    vk_batch batch = vk_begin(job, vk);
    vk->CmdBeginRendering(batch.commands, &info);
    vk->CmdClearAttachments(batch.commands, 1, &value, 1, &(VkClearRect){info.renderArea, 0, c->layers});
    vk->CmdEndRendering(batch.commands);
    vk_finish(&batch);
    return true;
}

const device_raster_ops vk_raster_ops = {vk_create_raster_program, draw, clear};
