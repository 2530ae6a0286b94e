/* Images as the driver's mipmapped arrays, and texture objects on them. */
#include "devices/cuda/driver.h"
#include "texel/format.h"

#include <math.h>
#include <string.h>

static const cuda_driver *driver_of(const cuda_common *cuda)
{
    return (const cuda_driver *)(const void *)cuda;
}

/* The hardware normalises integers, unless it is told not to. */
static int array_format(const rf_format_info *info)
{
    const bool wide = info->bits[0] > 8;
    if (info->encoding == RF_ENCODING_FLOAT)
        return info->bits[0] == 32 ? CU_FORMAT_FLOAT : CU_FORMAT_HALF;
    return (info->encoding == RF_ENCODING_SNORM ? CU_FORMAT_INT8 : CU_FORMAT_UINT8) + wide;
}

static void *create_image(rf_job *job, const cuda_common *cuda, const rf_view_descriptor *view)
{
    const rf_kind kind = (rf_kind)view->kind;
    const rf_format_info *info = rf_format_describe((rf_format)view->format);
    const rf_kind_info *shape = rf_kind_describe(kind);
    const unsigned flags = (shape->is_array ? CU_ARRAY_LAYERED : 0) | (shape->is_cube ? CU_ARRAY_CUBEMAP : 0);
    const cu_array_desc desc = {
        .width = view->width,
        .height = shape->dimensions > 1 ? view->height : 0,
        .depth = flags                ? view->layers
                 : kind == RF_KIND_3D ? view->depth
                                      : 0,
        .format = array_format(info),
        .channels = (unsigned)strlen(info->channels),
        .flags = flags,
    };
    cu_handle image;
    CUDA(job, driver_of(cuda), MipmappedArrayCreate, &image, &desc, view->mips);
    return image;
}

static void destroy_image(const cuda_common *cuda, void *image)
{
    CUDA_TRY(driver_of(cuda), MipmappedArrayDestroy, image);
}

static void fill_image(rf_job *job, const cuda_common *cuda, void *image, const rf_view_descriptor *view)
{
    const cuda_driver *d = driver_of(cuda);
    const size_t texel_bytes = rf_format_describe((rf_format)view->format)->bytes;
    for (uint32_t mip = 0; mip < view->mips; mip++) {
        cu_copy copy = {.from.memory = CU_MEMORY_DEVICE, .to.memory = CU_MEMORY_ARRAY};
        copy.from.pitch = copy.row_bytes = texel_mip_extent(view->width, mip) * texel_bytes;
        copy.from.height = copy.height = texel_mip_extent(view->height, mip);
        copy.depth = texel_mip_extent(view->depth, mip);
        CUDA(job, d, MipmappedArrayGetLevel, &copy.to.array, image, mip);
        for (copy.to.z = 0; copy.to.z < view->layers; copy.to.z++) {
            copy.from.address = view->address + copy.to.z * view->layer_bytes + view->mip_offset[mip];
            CUDA(job, d, Memcpy3D, &copy);
        }
    }
}

static uint64_t create_object(rf_job *job, const cuda_common *cuda, void *image, const rf_view_descriptor *view,
                              const rf_sampler_descriptor *sampler)
{
    static const int modes[] = {
        [RF_ADDRESS_WRAP] = 0, [RF_ADDRESS_CLAMP] = 1, [RF_ADDRESS_MIRROR] = 2, [RF_ADDRESS_BORDER] = 3};
    const rf_format_info *info = rf_format_describe((rf_format)view->format);
    const bool cube = rf_kind_describe((rf_kind)view->kind)->is_cube;
    const float last = (float)(view->mips - 1);
    cu_texture_desc desc = {
        .filter = sampler->min_filter == RF_FILTER_LINEAR,
        .flags = CU_TEXTURE_NORMALIZED_COORDINATES | CU_TEXTURE_EXACT_TRILINEAR | (cube ? CU_TEXTURE_SEAMLESS : 0) |
                 (info->encoding == RF_ENCODING_SRGB ? CU_TEXTURE_SRGB : 0),
        .max_anisotropy = 1,
        .mip_filter = sampler->mip_filter == RF_FILTER_LINEAR,
        .min_level = fminf(fmaxf(sampler->min_lod, 0), last),
        .max_level = fminf(fmaxf(sampler->max_lod, 0), last),
    };
    for (unsigned i = 0; i < 3; i++)
        desc.address[i] = modes[cube ? RF_ADDRESS_CLAMP : sampler->address[i]];
    rf_texel_border(info, sampler->border, desc.border);
    const cu_resource_desc resource = {CU_RESOURCE_MIPMAPPED_ARRAY, image};
    uint64_t object;
    CUDA(job, driver_of(cuda), TexObjectCreate, &object, &resource, &desc, NULL);
    return object;
}

static void destroy_object(const cuda_common *cuda, uint64_t object)
{
    CUDA_TRY(driver_of(cuda), TexObjectDestroy, object);
}

const cuda_textures cuda_driver_textures = {create_image, fill_image, destroy_image, create_object, destroy_object};
