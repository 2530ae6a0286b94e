/* Images as the driver's mipmapped arrays, and texture and surface objects on them. */
#include "devices/cuda/driver.h"
#include "texel/format.h"

#include <string.h>

/* ---- Images ---- */

/* The hardware normalises integers, unless it is told not to. */
static int array_format(const rf_format_info *info)
{
    const bool wide = info->bits[0] > 8;
    if (info->encoding == RF_ENCODING_FLOAT)
        return info->bits[0] == 32 ? CU_FORMAT_FLOAT : CU_FORMAT_HALF;
    return (info->encoding == RF_ENCODING_SNORM ? CU_FORMAT_INT8 : CU_FORMAT_UINT8) + wide;
}

static cu_array_desc describe_array(const rf_view_descriptor *view)
{
    const rf_kind kind = (rf_kind)view->kind;
    const rf_format_info *info = rf_format_describe((rf_format)view->format);
    const rf_kind_info *shape = rf_kind_describe(kind);
    const unsigned flags = (shape->is_array ? CU_ARRAY_LAYERED : 0) | (shape->is_cube ? CU_ARRAY_CUBEMAP : 0);
    return (cu_array_desc){
        .width = view->width,
        .height = shape->dimensions > 1 ? view->height : 0,
        .depth = flags                ? view->layers
                 : kind == RF_KIND_3D ? view->depth
                                      : 0,
        .format = array_format(info),
        .channels = (unsigned)strlen(info->channels),
        .flags = flags,
    };
}

/* Gathers and surfaces each need a flag, with limits of its own. Samples need neither. */
static void create_image(rf_job *job, gpu_device *gpu, gpu_image_copy *image)
{
    (void)job;
    static const unsigned choices[] = {CU_ARRAY_SURFACE | CU_ARRAY_GATHER, CU_ARRAY_SURFACE, CU_ARRAY_GATHER, 0};
    const cuda_driver *d = gpu->state;
    const rf_kind kind = (rf_kind)image->whole.kind;
    const unsigned wanted =
        (rf_kind_describe(kind)->is_cube ? 0 : CU_ARRAY_SURFACE) | (kind == RF_KIND_2D ? CU_ARRAY_GATHER : 0);
    for (const unsigned *flags = choices; flags < choices + RF_COUNT(choices); flags++) {
        cu_array_desc desc = describe_array(&image->whole);
        desc.flags |= *flags;
        cu_handle handle;
        if (*flags & ~wanted || CUDA_TRY(d, MipmappedArrayCreate, &handle, &desc, image->whole.mips))
            continue;
        image->handle = handle;
        image->uses = 1u << PTX_FILTERS | (*flags & CU_ARRAY_GATHER ? 1u << PTX_GATHERS : 0) |
                      (*flags & CU_ARRAY_SURFACE ? 1u << PTX_SURFACE : 0);
        return;
    }
}

static void destroy_image(gpu_device *gpu, gpu_image_copy *image)
{
    const cuda_driver *d = gpu->state;
    cuda_destroy_objects(gpu, image);
    CUDA_TRY(d, MipmappedArrayDestroy, image->handle);
}

static void copy_mip(rf_job *job, gpu_device *gpu, const gpu_image_copy *image, uint32_t mip, bool to_image)
{
    const cuda_driver *d = gpu->state;
    const rf_view_descriptor *view = &image->whole;
    cu_copy copy = {
        .row_bytes = texel_mip_extent(view->width, mip) * (size_t)rf_format_describe((rf_format)view->format)->bytes,
        .height = texel_mip_extent(view->height, mip),
        .depth = texel_mip_extent(view->depth, mip),
    };
    cu_copy_side *linear = to_image ? &copy.from : &copy.to, *array = to_image ? &copy.to : &copy.from;
    *linear = (cu_copy_side){.memory = CU_MEMORY_DEVICE, .pitch = copy.row_bytes, .height = copy.height};
    array->memory = CU_MEMORY_ARRAY;
    CUDA(job, d, MipmappedArrayGetLevel, &array->array, image->handle, mip);
    for (array->z = 0; array->z < view->layers; array->z++) {
        linear->address = view->address + array->z * view->layer_bytes + view->mip_offset[mip];
        CUDA(job, d, Memcpy3D, &copy);
    }
    if (!to_image)
        CUDA(job, d, StreamSynchronize, NULL);
}

/* ---- Objects ---- */

static cu_texture_desc describe_sampling(const rf_view_descriptor *view, const cuda_object_desc *desc)
{
    static const int modes[] = {
        [RF_ADDRESS_WRAP] = 0, [RF_ADDRESS_CLAMP] = 1, [RF_ADDRESS_MIRROR] = 2, [RF_ADDRESS_BORDER] = 3};
    const rf_format_info *info = rf_format_describe((rf_format)view->format);
    const rf_kind_info *shape = rf_kind_describe((rf_kind)view->kind);
    const bool filters = desc->use == PTX_FILTERS;
    cu_texture_desc out = {
        .filter = CU_FILTER_LINEAR,
        .flags = CU_TEXTURE_NORMALIZED_COORDINATES | CU_TEXTURE_EXACT_TRILINEAR |
                 (shape->is_cube ? CU_TEXTURE_SEAMLESS : 0) |
                 (info->encoding == RF_ENCODING_SRGB ? CU_TEXTURE_SRGB : 0),
        .max_anisotropy = 1,
        .mip_filter = filters ? CU_FILTER_LINEAR : 0,
        .max_level = filters ? (float)(view->mips - 1) : 0,
    };
    for (unsigned i = 0; i < 3; i++)
        out.address[i] = modes[shape->is_cube || i >= shape->dimensions ? RF_ADDRESS_CLAMP : desc->address[i]];
    rf_texel_border(info, desc->border, out.border);
    return out;
}

/* The hardware's sampler holds a second border colour for sRGB textures (Mesa's NVK sets it), and CUDA does not say
 * that it sets that one. */
static bool needs_srgb_border(const rf_view_descriptor *view, const cuda_object_desc *desc)
{
    bool has_border = false, has_colour = false;
    for (unsigned i = 0; i < 3; i++) {
        has_border |= desc->address[i] == RF_ADDRESS_BORDER;
        has_colour |= desc->border[i] > 0;
    }
    return has_border && has_colour && rf_format_describe((rf_format)view->format)->encoding == RF_ENCODING_SRGB;
}

static uint64_t create_object(rf_job *job, gpu_device *gpu, const gpu_image_copy *image, const cuda_object_desc *desc)
{
    if (needs_srgb_border(&image->whole, desc))
        return 0;
    const cuda_driver *d = gpu->state;
    cu_resource_desc resource = {CU_RESOURCE_MIPMAPPED_ARRAY, image->handle};
    if (desc->use != PTX_FILTERS) {
        resource.type = CU_RESOURCE_ARRAY;
        CUDA(job, d, MipmappedArrayGetLevel, &resource.image, image->handle, desc->mip);
    }
    uint64_t object;
    if (desc->use == PTX_SURFACE)
        return CUDA_TRY(d, SurfObjectCreate, &object, &resource) ? 0 : object;
    const cu_texture_desc sampling = describe_sampling(&image->whole, desc);
    return CUDA_TRY(d, TexObjectCreate, &object, &resource, &sampling, NULL) ? 0 : object;
}

static void destroy_object(gpu_device *gpu, uint64_t object, ptx_object_use use)
{
    const cuda_driver *d = gpu->state;
    if (use == PTX_SURFACE)
        CUDA_TRY(d, SurfObjectDestroy, object);
    else
        CUDA_TRY(d, TexObjectDestroy, object);
}

const cuda_textures cuda_driver_textures = {
    {cuda_prefer_images, create_image, copy_mip, destroy_image}, create_object, destroy_object};
