/* Textures: images that allow every use and view that the driver can give their format, and copies between them and
 * the API's tightly packed bytes. */
#include "devices/raster.h"
#include "devices/vulkan/resources/resources.h"

#include <string.h>

/* ---- Images and views ---- */

static VkImageCreateInfo describe_image(rf_job *job, const vk_context *vk, const rf_resource_desc *desc)
{
    unsigned dimensions = rf_kind_describe(desc->kind)->dimensions;
    VkImageCreateInfo info = {
        VK_TYPE(IMAGE_CREATE_INFO),
        .imageType = (VkImageType)(VK_IMAGE_TYPE_1D + dimensions - 1),
        .format = vk_format(job, vk, desc->format),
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
        (desc->samples == 1 || vk->has.core.features.shaderStorageImageMultisample) && is_possible(vk, &wider))
        *info = wider;
}

static VkImageSubresourceRange whole_image(const rf_resource_desc *desc)
{
    return (VkImageSubresourceRange){vk_aspects(desc->format), 0, desc->mips, 0, desc->layers};
}

static void copy_planes(rf_job *job, rf_resource *resource, const vk_buffer *staging, bool to_texture);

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
    if (texel_format(desc->format)->is_compressed) {
        vk_buffer zeros = vk_new_buffer(job, vk, desc->size, VK_ON_HOST);
        memset(zeros.mapped, 0, zeros.size);
        copy_planes(job, resource, &zeros, true);
    }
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
    vk_scratch(job, initialise, resource);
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
    VkImageViewUsageCreateInfo only = {VK_TYPE(IMAGE_VIEW_USAGE_CREATE_INFO), .usage = usage};
    VkImageViewCreateInfo info = {
        VK_TYPE(IMAGE_VIEW_CREATE_INFO),
        .pNext = &only,
        .image = ((const vk_resource *)view->resource->state)->image,
        .viewType = types[view->kind],
        .format = format,
        .subresourceRange = {sampled ? aspects & ~VK_IMAGE_ASPECT_STENCIL_BIT : aspects, view->first_mip,
                             sampled ? view->mip_count : 1, view->first_layer, view->layer_count},
    };
    if (sampled && !strcmp(rf_format_describe(view->format)->channels, "BGRX"))
        info.components.a = VK_COMPONENT_SWIZZLE_ONE;
    return vk_create_ImageView(job, view->resource->device->state, &info);
}

/* ---- Contents ---- */

/* In a staging buffer each mip of each layer starts at a multiple of 4 bytes, as copies of depth and stencil must.
 * Where depth and stencil share a texel, the buffer holds all the depths as words, and then all the stencils. */
typedef struct piece {
    uint32_t layer, mip;
    uint64_t offset, size; /* in the API's bytes */
    uint64_t staged;       /* the offset of its colours or depths */
} piece;

static bool has_stencil(const rf_resource_desc *desc)
{
    return texel_format(desc->format)->stencil_bits != 0;
}

/* Steps from a zeroed piece through all of them. At the end, `staged` is the size of the colours or depths. */
static bool next_piece(const rf_resource_desc *desc, piece *p)
{
    if (p->size) {
        p->offset += p->size;
        p->staged += rf_align_up(has_stencil(desc) ? texel_mip_bytes(desc, RF_FORMAT_R32_UINT, p->mip) : p->size, 4);
        p->mip = (p->mip + 1) % desc->mips;
        p->layer += !p->mip;
    }
    p->size = texel_mip_bytes(desc, desc->format, p->mip);
    return p->layer < desc->layers;
}

static uint64_t plane_size(const rf_resource_desc *desc)
{
    piece p = {0};
    while (next_piece(desc, &p))
        continue;
    return p.staged;
}

static void copy_planes(rf_job *job, rf_resource *resource, const vk_buffer *staging, bool to_texture)
{
    const rf_resource_desc *desc = &resource->desc;
    RF_ARRAY(VkBufferImageCopy) copies = {0};
    for (piece p = {0}; next_piece(desc, &p);) {
        VkBufferImageCopy copy = {
            .bufferOffset = p.staged,
            .imageSubresource = {vk_aspects(desc->format) & ~VK_IMAGE_ASPECT_STENCIL_BIT, p.mip, p.layer, 1},
            .imageExtent = {texel_mip_extent(desc->width, p.mip), texel_mip_extent(desc->height, p.mip),
                            texel_mip_extent(desc->depth, p.mip)},
        };
        RF_PUSH(job, &copies, copy);
        copy.bufferOffset += staging->size / 2;
        copy.imageSubresource.aspectMask = VK_IMAGE_ASPECT_STENCIL_BIT;
        if (has_stencil(desc))
            RF_PUSH(job, &copies, copy);
    }
    VkImage image = ((const vk_resource *)resource->state)->image;
    vk_batch batch = vk_begin(job, resource->device->state);
    if (to_texture)
        batch.vk->CmdCopyBufferToImage(batch.commands, staging->handle, image, VK_IMAGE_LAYOUT_GENERAL, copies.count,
                                       copies.at);
    else
        batch.vk->CmdCopyImageToBuffer(batch.commands, image, VK_IMAGE_LAYOUT_GENERAL, staging->handle, copies.count,
                                       copies.at);
    vk_finish(&batch);
}

static void move(uint8_t *ours, uint8_t *staged, uint64_t size, bool to_staging)
{
    memcpy(to_staging ? staged : ours, to_staging ? ours : staged, size);
}

/* Between the API's bytes, which are only read with `to_staging`, and the staging buffer. */
static void rearrange(const rf_resource_desc *desc, uint8_t *bytes, const vk_buffer *staging, bool to_staging)
{
    const rf_format_info *format = rf_format_describe(desc->format);
    for (piece p = {0}; next_piece(desc, &p);) {
        uint8_t *ours = bytes + p.offset, *staged = staging->mapped + p.staged;
        if (!has_stencil(desc)) {
            move(ours, staged, p.size, to_staging);
            continue;
        }
        for (uint64_t i = 0, depth_bytes = format->bits[0] / 8; i < p.size / format->bytes; i++) {
            uint8_t *texel = ours + i * format->bytes;
            if (!to_staging)
                memset(texel, 0, format->bytes);
            move(texel, staged + 4 * i, depth_bytes, to_staging);
            move(texel + depth_bytes, staged + staging->size / 2 + i, 1, to_staging);
        }
    }
}

/* Shaders cannot write depth, and nothing copies samples, so all that a multisampled depth texture can take is a clear.
 */
static void clear_depth(rf_job *job, rf_resource *resource, const uint8_t *bytes)
{
    const rf_resource_desc *desc = &resource->desc;
    const rf_format_info *format = rf_format_describe(desc->format);
    if (memcmp(bytes, bytes + format->bytes, desc->size - format->bytes))
        rf_fail(job, RF_ERR_UNSUPPORTED, "vulkan: a multisampled depth texture can only be filled with one value");
    float rgba[4];
    rf_format_decode(desc->format, 1, 1, bytes, rgba, NULL);
    VkClearDepthStencilValue value = {rgba[0], has_stencil(desc) ? bytes[format->bits[0] / 8] : 0};
    VkImageSubresourceRange all = whole_image(desc);
    vk_batch batch = vk_begin(job, resource->device->state);
    batch.vk->CmdClearDepthStencilImage(batch.commands, ((const vk_resource *)resource->state)->image,
                                        VK_IMAGE_LAYOUT_GENERAL, &value, 1, &all);
    vk_finish(&batch);
}

static void copy_whole(rf_job *job, rf_resource *resource, uint8_t *bytes, bool to_texture)
{
    const rf_resource_desc *desc = &resource->desc;
    if (to_texture && desc->samples > 1 && texel_format(desc->format)->is_depth) {
        clear_depth(job, resource, bytes);
        return;
    }
    uint64_t size = plane_size(desc) * (has_stencil(desc) ? 2 : 1);
    vk_buffer staging = vk_new_buffer(job, resource->device->state, size, VK_ON_HOST);
    if (to_texture && has_stencil(desc))
        memset(staging.mapped, 0, size);
    if (to_texture)
        rearrange(desc, bytes, &staging, true);
    (desc->samples > 1 ? vk_copy_samples : copy_planes)(job, resource, &staging, to_texture);
    if (!to_texture)
        rearrange(desc, bytes, &staging, false);
}

typedef struct transfer {
    rf_resource *resource;
    uint64_t offset, size;
    uint8_t *data;
    bool to_texture;
} transfer;

/* A part of a texture goes by way of a copy of the whole. */
static void copy_part(rf_job *job, void *arg)
{
    const transfer *t = arg;
    if (t->size == t->resource->desc.size) {
        copy_whole(job, t->resource, t->data, t->to_texture);
        return;
    }
    uint8_t *whole = rf_alloc(job, t->resource->desc.size);
    copy_whole(job, t->resource, whole, false);
    move(t->data, whole + t->offset, t->size, t->to_texture);
    if (t->to_texture)
        copy_whole(job, t->resource, whole, true);
}

void vk_texture_write(rf_job *job, rf_resource *resource, uint64_t offset, const void *data, size_t size)
{
    vk_scratch(job, copy_part, &(transfer){resource, offset, size, (uint8_t *)data, true});
}

void vk_texture_read(rf_job *job, rf_resource *resource, uint64_t offset, void *data, size_t size)
{
    vk_scratch(job, copy_part, &(transfer){resource, offset, size, data, false});
}
