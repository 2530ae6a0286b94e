/* DXGI's formats as Vulkan's. */
#include "devices/raster.h"
#include "devices/vulkan/resources/resources.h"

#include <string.h>

#define A8_UNORM ((VkFormat)1000470001) /* of VK_KHR_maintenance5 */

#define SAME(name) [RF_FORMAT_##name] = VK_FORMAT_##name
#define AS(name, theirs) [RF_FORMAT_##name] = VK_FORMAT_##theirs
#define WIDE(channels) SAME(channels##_UINT), SAME(channels##_SINT), AS(channels##_FLOAT, channels##_SFLOAT)
#define NORMS(channels) SAME(channels##_UNORM), SAME(channels##_SNORM)
#define BYTES(channels) NORMS(channels), SAME(channels##_UINT), SAME(channels##_SINT)
#define COLOURS(name, theirs, suffix) \
    AS(name##_UNORM, theirs##_UNORM##suffix), AS(name##_UNORM_SRGB, theirs##_SRGB##suffix)

/* DXGI names channels from the lowest bit, and Vulkan's packed formats from the highest. */
static const VkFormat formats[] = {
    WIDE(R32),
    WIDE(R32G32),
    WIDE(R32G32B32),
    WIDE(R32G32B32A32),
    WIDE(R16),
    WIDE(R16G16),
    WIDE(R16G16B16A16),
    NORMS(R16),
    NORMS(R16G16),
    NORMS(R16G16B16A16),
    BYTES(R8),
    BYTES(R8G8),
    BYTES(R8G8B8A8),
    AS(R8G8B8A8_UNORM_SRGB, R8G8B8A8_SRGB),
    COLOURS(B8G8R8A8, B8G8R8A8, ),
    COLOURS(B8G8R8X8, B8G8R8A8, ),
    AS(R10G10B10A2_UNORM, A2B10G10R10_UNORM_PACK32),
    AS(R10G10B10A2_UINT, A2B10G10R10_UINT_PACK32),
    AS(R11G11B10_FLOAT, B10G11R11_UFLOAT_PACK32),
    AS(R9G9B9E5_SHAREDEXP, E5B9G9R9_UFLOAT_PACK32),
    AS(B5G6R5_UNORM, R5G6B5_UNORM_PACK16),
    AS(B5G5R5A1_UNORM, A1R5G5B5_UNORM_PACK16),
    AS(B4G4R4A4_UNORM, A4R4G4B4_UNORM_PACK16),
    [RF_FORMAT_A8_UNORM] = A8_UNORM,
    SAME(D16_UNORM),
    SAME(D24_UNORM_S8_UINT),
    AS(D32_FLOAT, D32_SFLOAT),
    AS(D32_FLOAT_S8X24_UINT, D32_SFLOAT_S8_UINT),
    COLOURS(BC1, BC1_RGBA, _BLOCK),
    COLOURS(BC2, BC2, _BLOCK),
    COLOURS(BC3, BC3, _BLOCK),
    COLOURS(BC7, BC7, _BLOCK),
    AS(BC4_UNORM, BC4_UNORM_BLOCK),
    AS(BC4_SNORM, BC4_SNORM_BLOCK),
    AS(BC5_UNORM, BC5_UNORM_BLOCK),
    AS(BC5_SNORM, BC5_SNORM_BLOCK),
    AS(BC6H_UF16, BC6H_UFLOAT_BLOCK),
    AS(BC6H_SF16, BC6H_SFLOAT_BLOCK),
};

VkFormat vk_format(rf_job *job, const vk_context *vk, rf_format format)
{
    VkFormat theirs = (size_t)format < RF_COUNT(formats) ? formats[format] : VK_FORMAT_UNDEFINED;
    if (!theirs || (theirs == A8_UNORM && !vk->has.maintenance5.on))
        vk_need(job, vk, false, rf_sprintf(job, "the format %s", rf_format_describe(format)->name));
    return theirs;
}

VkFormatFeatureFlags2 vk_format_features(const vk_context *vk, VkFormat format, bool in_buffer)
{
    VkFormatProperties3 features = {VK_TYPE(FORMAT_PROPERTIES_3)};
    vk->GetPhysicalDeviceFormatProperties2(vk->physical, format,
                                           &(VkFormatProperties2){VK_TYPE(FORMAT_PROPERTIES_2), &features});
    return in_buffer ? features.bufferFeatures : features.optimalTilingFeatures;
}

static bool has_images(const vk_context *vk, rf_format format)
{
    return vk_format_features(vk, formats[format], false) & VK_FORMAT_FEATURE_2_SAMPLED_IMAGE_BIT;
}

/* The three formats of 96 bits are views of each other, so one decides for all. */
rf_format vk_kept_format(const vk_context *vk, rf_format format)
{
    static const struct {
        rf_format own, wider, decides;
    } rows[] = {
        {RF_FORMAT_D24_UNORM_S8_UINT, RF_FORMAT_D32_FLOAT_S8X24_UINT, RF_FORMAT_D24_UNORM_S8_UINT},
        {RF_FORMAT_R32G32B32_FLOAT, RF_FORMAT_R32G32B32A32_FLOAT, RF_FORMAT_R32G32B32_FLOAT},
        {RF_FORMAT_R32G32B32_UINT, RF_FORMAT_R32G32B32A32_UINT, RF_FORMAT_R32G32B32_FLOAT},
        {RF_FORMAT_R32G32B32_SINT, RF_FORMAT_R32G32B32A32_SINT, RF_FORMAT_R32G32B32_FLOAT},
    };
    for (size_t i = 0; i < RF_COUNT(rows); i++)
        if (rows[i].own == format && !has_images(vk, rows[i].decides))
            return rows[i].wider;
    return format;
}

bool vk_has_padding(const vk_context *vk, rf_format format)
{
    const rf_format_info *info = texel_format(format);
    return format && !info->is_depth && (strchr(info->channels, 'X') || vk_kept_format(vk, format) != format);
}

VkImageAspectFlags vk_aspects(rf_format format)
{
    if (!texel_format(format)->is_depth)
        return VK_IMAGE_ASPECT_COLOR_BIT;
    return VK_IMAGE_ASPECT_DEPTH_BIT | (texel_format(format)->stencil_bits ? VK_IMAGE_ASPECT_STENCIL_BIT : 0);
}

rf_format vk_integer_format(rf_format format)
{
    static const rf_format integers[] = {
        [1] = RF_FORMAT_R8_UINT,     [2] = RF_FORMAT_R16_UINT,        [4] = RF_FORMAT_R32_UINT,
        [8] = RF_FORMAT_R32G32_UINT, [12] = RF_FORMAT_R32G32B32_UINT, [16] = RF_FORMAT_R32G32B32A32_UINT};
    return integers[texel_format(format)->bytes];
}

rf_format vk_colour_format(rf_format format)
{
    return format == RF_FORMAT_D32_FLOAT   ? RF_FORMAT_R32_FLOAT
           : format == RF_FORMAT_D16_UNORM ? RF_FORMAT_R16_UNORM
                                           : format;
}

/* A depth image has views of its own format alone, and no other image has a view of a depth format. */
rf_format vk_view_format(rf_format own, rf_format wanted)
{
    if (vk_colour_format(own) == vk_colour_format(wanted) ||
        (texel_format(own)->stencil_bits && wanted == VK_STENCIL_VIEW))
        return own;
    return texel_format(own)->is_depth || texel_format(vk_colour_format(wanted))->is_depth ? RF_FORMAT_NONE
                                                                                           : vk_colour_format(wanted);
}
