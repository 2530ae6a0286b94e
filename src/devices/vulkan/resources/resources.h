/* Buffers, textures and their formats on Vulkan. */
#ifndef RF_DEVICES_VULKAN_RESOURCES_RESOURCES_H
#define RF_DEVICES_VULKAN_RESOURCES_RESOURCES_H

#include "bvh/layout.h"
#include "devices/vulkan/context.h"

/* The driver checks reads of constants in blocks of this many bytes: a row, or four on Intel. */
static inline uint64_t vk_constant_block(const vk_context *vk)
{
    return RF_MAX(vk->properties.robustness.robustUniformBufferAccessSizeAlignment, UINT64_C(16));
}

/* The state of an rf_resource. */
typedef struct vk_resource {
    vk_buffer buffer; /* padded with zeros to a whole vk_constant_block */
    VkImage image;
    VkImageUsageFlags usage;
    VkAccelerationStructureKHR scene;
    uint32_t last_geometry, last_hit_offset; /* the highest that a ray can find in the scene */
    rf_words opacities;                      /* of a bottom level; see opacities.h */
    bool has_micromaps;                      /* likewise */
    const bvh_record *bottom;                /* of a bottom level, on a driver without ray queries */
    vk_buffer table; /* of a scene: on such a driver, all of it as in bvh/layout.h; or else its opacities, if it has
                        micromaps */
} vk_resource;

/* ---- formats.c ---- */

/* Fails if the driver lacks the format altogether. */
VkFormat vk_format(rf_job *job, const vk_context *vk, rf_format format);

/* The format in which an image of `format` is kept: itself, or a wider one where the driver lacks D24 or 96 bits. */
rf_format vk_kept_format(const vk_context *vk, rf_format format);

/* Whether the image has an alpha channel that the format has not, which must count as 1. */
bool vk_has_padding(const vk_context *vk, rf_format format);

/* What the driver can do with a format in images or, with `in_buffer`, in buffers. */
VkFormatFeatureFlags2 vk_format_features(const vk_context *vk, VkFormat format, bool in_buffer);

VkImageAspectFlags vk_aspects(rf_format format);

/* The UINT format whose texels are as large. */
rf_format vk_integer_format(rf_format format);

/* The format with the same texels that is not a depth format, or else `format`. */
rf_format vk_colour_format(rf_format format);

/* The format as which Vulkan must view a texture of format `own` to read it as `wanted`, or RF_FORMAT_NONE.
 * VK_STENCIL_VIEW reads the stencil of a depth texture, and is only for the device's own use. */
#define VK_STENCIL_VIEW RF_FORMAT_R8_UINT
rf_format vk_view_format(rf_format own, rf_format wanted);

/* ---- buffers.c, textures.c and contents.c: device_ops for each ---- */

void vk_buffer_create(rf_job *job, rf_resource *resource);
void vk_buffer_write(rf_job *job, rf_resource *resource, uint64_t offset, const void *data, size_t size);
void vk_buffer_read(rf_job *job, rf_resource *resource, uint64_t offset, void *data, size_t size);

void vk_texture_create(rf_job *job, rf_resource *resource);
void vk_texture_write(rf_job *job, rf_resource *resource, uint64_t offset, const void *data, size_t size);
void vk_texture_read(rf_job *job, rf_resource *resource, uint64_t offset, void *data, size_t size);

/* An image view for one usage, which the job owns. */
VkImageView vk_texture_view(rf_job *job, const rf_view *view, VkFormat format, VkImageUsageFlags usage);

/* ---- own_scenes.c ---- */

/* Adds our own form to an acceleration structure that has its state. `items` are its geometries or instances. */
void vk_build_own_level(rf_job *job, rf_resource *resource, const void *items, uint32_t count);

/* ---- samples.c ---- */

/* Copies all of a multisampled texture to or from a buffer that has its samples in the API's order, as `format`.
 * For any depth texture that is D32_FLOAT_S8X24_UINT. */
void vk_copy_samples(rf_job *job, rf_resource *texture, rf_format format, const vk_buffer *bytes, bool to_texture);

#endif
