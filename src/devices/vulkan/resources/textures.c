/* Textures: images that allow every use and view that the driver can give their format. */
#include "devices/raster.h"
#include "devices/vulkan/resources/resources.h"

static VkImageCreateInfo describe_image(rf_job *job, const vk_context *vk, const rf_resource_desc *desc)
{
    unsigned dimensions = rf_kind_describe(desc->kind)->dimensions;
    VkImageCreateInfo info = {
        VK_TYPE(IMAGE_CREATE_INFO),
        .imageType = (VkImageType)(VK_IMAGE_TYPE_1D + dimensions - 1),
        .format = vk_format(job, vk, vk_kept_format(vk, desc->format)),
        .extent = {desc->width, desc->height, desc->depth},
        .mipLevels = desc->mips,
        .arrayLayers = desc->layers,
        .samples = (VkSampleCountFlagBits)desc->samples,
        .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT | VK_IMAGE_USAGE_SAMPLED_BIT,
    };
    if (!texel_format(desc->format)->is_depth)
        info.flags = VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT;
    if (dimensions == 2 && desc->width == desc->height && desc->layers >= 6 && desc->samples == 1)
        info.flags |= VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT;
    VkFormatFeatureFlags2 features = vk_format_features(vk, info.format, false);
    if (dimensions == 2 && features & VK_FORMAT_FEATURE_2_COLOR_ATTACHMENT_BIT)
        info.usage |= VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT;
    if (dimensions == 2 && features & VK_FORMAT_FEATURE_2_DEPTH_STENCIL_ATTACHMENT_BIT)
        info.usage |= VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT;
    if (desc->kind == RF_KIND_2D && desc->format == RF_FORMAT_R8_UINT &&
        vk->has.shading_rate.attachmentFragmentShadingRate)
        info.usage |= VK_IMAGE_USAGE_FRAGMENT_SHADING_RATE_ATTACHMENT_BIT_KHR;
    return info;
}

static bool is_possible(const vk_context *vk, const VkImageCreateInfo *info)
{
    VkImageFormatProperties most;
    return !vk->GetPhysicalDeviceImageFormatProperties(vk->physical, info->format, info->imageType, info->tiling,
                                                       info->usage, info->flags, &most) &&
           info->extent.width <= most.maxExtent.width && info->extent.height <= most.maxExtent.height &&
           info->extent.depth <= most.maxExtent.depth && info->mipLevels <= most.maxMipLevels &&
           info->arrayLayers <= most.maxArrayLayers && info->samples & most.sampleCounts;
}

/* A format that shaders cannot write, such as sRGB, may still have views that they can. */
static void add_storage(const vk_context *vk, const rf_resource_desc *desc, VkImageCreateInfo *info)
{
    VkImageCreateInfo wider = *info;
    wider.usage |= VK_IMAGE_USAGE_STORAGE_BIT;
    wider.flags |= VK_IMAGE_CREATE_EXTENDED_USAGE_BIT;
    if (!texel_format(desc->format)->is_depth && !texel_format(desc->format)->is_compressed &&
        vk_kept_format(vk, desc->format) == desc->format &&
        (desc->samples == 1 || vk->has.core.features.shaderStorageImageMultisample) && is_possible(vk, &wider))
        *info = wider;
}

static VkImageSubresourceRange whole_image(const rf_resource_desc *desc)
{
    return (VkImageSubresourceRange){vk_aspects(desc->format), 0, desc->mips, 0, desc->layers};
}

static void initialise(rf_job *job, void *arg)
{
    rf_resource *resource = arg;
    const rf_resource_desc *desc = &resource->desc;
    vk_context *vk = resource->device->state;
    VkImageMemoryBarrier layout = {
        VK_TYPE(IMAGE_MEMORY_BARRIER),
        .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
        .newLayout = VK_IMAGE_LAYOUT_GENERAL,
        .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .image = ((const vk_resource *)resource->state)->image,
        .subresourceRange = whole_image(desc),
    };
    vk_batch batch = vk_begin(job, vk);
    vk->CmdPipelineBarrier(batch.commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0,
                           NULL, 0, NULL, 1, &layout);
    if (texel_format(desc->format)->is_depth)
        vk->CmdClearDepthStencilImage(batch.commands, layout.image, layout.newLayout, &(VkClearDepthStencilValue){0}, 1,
                                      &layout.subresourceRange);
    else if (!texel_format(desc->format)->is_compressed)
        vk->CmdClearColorImage(batch.commands, layout.image, layout.newLayout, &(VkClearColorValue){0}, 1,
                               &layout.subresourceRange);
    vk_finish(&batch);
    if (texel_format(desc->format)->is_compressed)
        vk_texture_write(job, resource, 0, rf_zalloc(job, desc->size, 1), desc->size);
}

void vk_texture_create(rf_job *job, rf_resource *resource)
{
    vk_context *vk = resource->device->state;
    const rf_resource_desc *desc = &resource->desc;
    VkImageCreateInfo info = describe_image(job, vk, desc);
    if (!is_possible(vk, &info) || (rf_kind_describe(desc->kind)->is_multisampled && desc->samples == 1))
        vk_need(job, vk, false,
                rf_sprintf(job, "a %s of %s with %ux%ux%u texels, %u layers and %u samples", rf_kind_name(desc->kind),
                           rf_format_describe(desc->format)->name, desc->width, desc->height, desc->depth, desc->layers,
                           desc->samples));
    add_storage(vk, desc, &info);

    vk_resource *r = resource->state = RF_NEW(job, vk_resource, 1);
    r->usage = info.usage;
    r->image = vk_create_Image(job, vk, &info);
    VkMemoryRequirements needs;
    vk->GetImageMemoryRequirements(vk->device, r->image, &needs);
    VkDeviceMemory memory = vk_allocate(job, vk, &needs, VK_ON_DEVICE, NULL);
    vk_check(job, vk, vk->BindImageMemory(vk->device, r->image, memory, 0), "binding an image's memory");
    rf_run_apart(job, initialise, resource);
}

VkImageView vk_texture_view(rf_job *job, const rf_view *view, VkFormat format, VkImageUsageFlags usage)
{
    static const VkImageViewType types[] = {
        [RF_KIND_1D] = VK_IMAGE_VIEW_TYPE_1D,     [RF_KIND_1D_ARRAY] = VK_IMAGE_VIEW_TYPE_1D_ARRAY,
        [RF_KIND_2D] = VK_IMAGE_VIEW_TYPE_2D,     [RF_KIND_2D_ARRAY] = VK_IMAGE_VIEW_TYPE_2D_ARRAY,
        [RF_KIND_2D_MS] = VK_IMAGE_VIEW_TYPE_2D,  [RF_KIND_2D_MS_ARRAY] = VK_IMAGE_VIEW_TYPE_2D_ARRAY,
        [RF_KIND_CUBE] = VK_IMAGE_VIEW_TYPE_CUBE, [RF_KIND_CUBE_ARRAY] = VK_IMAGE_VIEW_TYPE_CUBE_ARRAY,
        [RF_KIND_3D] = VK_IMAGE_VIEW_TYPE_3D,
    };
    bool sampled = usage == VK_IMAGE_USAGE_SAMPLED_BIT;
    VkImageAspectFlags aspects = vk_aspects(view->resource->desc.format);
    if (sampled && aspects & VK_IMAGE_ASPECT_STENCIL_BIT)
        aspects = view->format == VK_STENCIL_VIEW ? VK_IMAGE_ASPECT_STENCIL_BIT : VK_IMAGE_ASPECT_DEPTH_BIT;
    VkImageViewUsageCreateInfo only = {VK_TYPE(IMAGE_VIEW_USAGE_CREATE_INFO), .usage = usage};
    VkImageViewCreateInfo info = {
        VK_TYPE(IMAGE_VIEW_CREATE_INFO),
        .pNext = &only,
        .image = ((const vk_resource *)view->resource->state)->image,
        .viewType = types[view->kind],
        .format = format,
        .subresourceRange = {aspects, view->first_mip, sampled ? view->mip_count : 1, view->first_layer,
                             view->layer_count},
    };
    if (sampled && vk_has_padding(view->resource->device->state, view->format))
        info.components.a = VK_COMPONENT_SWIZZLE_ONE;
    return vk_create_ImageView(job, view->resource->device->state, &info);
}
