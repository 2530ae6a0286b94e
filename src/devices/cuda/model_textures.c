/* The model's texture unit. An image is a copy of its texels, and an object holds only the state that CUDA's does.
 * Filtering is the interpreter's, whose 8-bit weights are the hardware's too. */
#include "base/number.h"
#include "devices/cuda/cuda.h"
#include "interp/textures/sampler.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct object {
    ptx_object_use use;
    rf_view_descriptor view;
    rf_sampler_descriptor sampler;
} object;

/* ---- Images and objects ---- */

static void create_image(rf_job *job, gpu_device *gpu, gpu_image_copy *image)
{
    const rf_view_descriptor *view = &image->whole;
    image->handle = (void *)(uintptr_t)model_allocate(job, gpu, (uint64_t)view->layers * view->layer_bytes);
    image->uses = 1 << PTX_FILTERS | 1 << PTX_GATHERS | 1 << PTX_SURFACE;
}

static void copy_mip(rf_job *job, gpu_device *gpu, const gpu_image_copy *image, uint32_t mip, bool to_image)
{
    const rf_view_descriptor *view = &image->whole;
    const size_t size = (mip + 1 < view->mips ? view->mip_offset[mip + 1] : view->layer_bytes) - view->mip_offset[mip];
    for (size_t layer = 0; layer < view->layers; layer++) {
        const size_t offset = layer * view->layer_bytes + view->mip_offset[mip];
        if (to_image)
            model_read(job, gpu, view->address + offset, (char *)image->handle + offset, size);
        else
            model_write(job, gpu, view->address + offset, (char *)image->handle + offset, size);
    }
}

static void destroy_image(gpu_device *gpu, gpu_image_copy *image)
{
    cuda_destroy_objects(gpu, image);
    model_release(gpu, (uintptr_t)image->handle);
}

static uint64_t create_object(rf_job *job, gpu_device *gpu, const gpu_image_copy *image, const cuda_object_desc *desc)
{
    const uint64_t address = model_allocate(job, gpu, sizeof(object));
    object *o = (object *)(uintptr_t)address;
    *o = (object){(ptx_object_use)desc->use,
                  image->whole,
                  {1, RF_FILTER_LINEAR, RF_FILTER_LINEAR, RF_FILTER_LINEAR, .max_lod = INFINITY}};
    memcpy(o->sampler.address, desc->address, sizeof desc->address);
    memcpy(o->sampler.border, desc->border, sizeof desc->border);
    o->view.address = (uintptr_t)image->handle + image->whole.mip_offset[desc->mip];
    o->view.width = texel_mip_extent(o->view.width, desc->mip);
    o->view.height = texel_mip_extent(o->view.height, desc->mip);
    o->view.depth = texel_mip_extent(o->view.depth, desc->mip);
    if (desc->use != PTX_FILTERS)
        o->view.mips = 1;
    return address;
}

static void destroy_object(gpu_device *gpu, uint64_t handle, ptx_object_use use)
{
    (void)use;
    model_release(gpu, handle);
}

const cuda_textures cuda_model_textures = {
    {cuda_prefer_images, create_image, copy_mip, destroy_image}, create_object, destroy_object};

/* ---- Instructions. The operands start with the object, an array's layer and the coordinates. ---- */

/* NULL after a failure. */
static const object *object_of(model_run *m, const model_call *call, ptx_object_use use, rf_kind kind)
{
    const object *o = (const object *)(uintptr_t)call->in[0];
    if (o && o->use == use && o->view.kind == (uint32_t)kind)
        return o;
    model_fail(m, "%s has an object that is not one for it on a %s", call->name, rf_kind_name(kind));
    return NULL;
}

/* CUDA does not define a missing channel. */
static uint32_t if_present(const lookup *l, size_t channel, uint32_t word)
{
    return channel < strlen(l->format->channels) ? word : rf_float_bits(NAN);
}

static float next_float(const uint64_t **operand)
{
    return rf_bits_float((uint32_t) * (*operand)++);
}

/* A level follows, or the gradients in x and in y. */
void cuda_model_tex(model_run *m, model_call *call)
{
    const rf_kind kind = (rf_kind)call->intrinsic->detail;
    const uint64_t *operand = call->in + 1;
    const object *o = object_of(m, call, PTX_FILTERS, kind);
    if (!o)
        return;
    lookup l = {&o->view, &o->sampler, rf_format_describe((rf_format)o->view.format), .min_lod = -INFINITY};
    l.has_gradients = strstr(call->name, ".grad.") != NULL;
    const rf_kind_info *shape = rf_kind_describe(kind);
    if (shape->is_array)
        l.layer = (float)*operand++;
    const unsigned count = shape->is_cube ? 3 : shape->dimensions;
    for (unsigned i = 0; i < count; i++)
        l.coord[i] = next_float(&operand);
    for (unsigned i = 0; i < 2 * count && l.has_gradients; i++)
        l.gradients[i / count][i % count] = next_float(&operand);
    if (!l.has_gradients)
        l.level = next_float(&operand);
    uint32_t words[4];
    lookup_sample(&l, words);
    for (size_t i = 0; i < 4; i++)
        call->out[i] = if_present(&l, i, words[i]);
}

void cuda_model_gather(model_run *m, model_call *call)
{
    const uint64_t *operand = call->in + 1;
    const object *o = object_of(m, call, PTX_GATHERS, RF_KIND_2D);
    if (!o)
        return;
    lookup l = {&o->view, &o->sampler, rf_format_describe((rf_format)o->view.format)};
    for (unsigned i = 0; i < 2; i++)
        l.coord[i] = next_float(&operand);
    uint32_t words[4];
    lookup_gather(&l, call->intrinsic->detail, words);
    for (size_t i = 0; i < 4; i++)
        call->out[i] = if_present(&l, call->intrinsic->detail, words[i]);
}

/* What is stored follows. The name ends in the type, such as ".v2i32.zero". */
void cuda_model_surface(model_run *m, model_call *call)
{
    const rf_kind_info *shape = rf_kind_describe((rf_kind)call->intrinsic->detail);
    const uint64_t *operand = call->in + 1;
    const object *o = object_of(m, call, PTX_SURFACE, (rf_kind)call->intrinsic->detail);
    if (!o)
        return;
    const rf_format_info *format = rf_format_describe((rf_format)o->view.format);
    const char *type = call->name + strlen(call->intrinsic->name) + 1;
    const size_t count = *type == 'v' ? (size_t)(type[1] - '0') : 1,
                 unit = strtoul(strchr(type, 'i') + 1, NULL, 10) / 8;
    const uint32_t layer = shape->is_array ? (uint32_t)*operand++ : 0;
    uint32_t at[3] = {0};
    for (unsigned i = 0; i < shape->dimensions; i++)
        at[i] = (uint32_t)*operand++;
    if (count * unit != format->bytes || at[0] % format->bytes || layer >= o->view.layers) {
        model_fail(m, "%s at byte %u of layer %u does not fit its surface", call->name, at[0], layer);
        return;
    }
    at[0] /= format->bytes;
    memset(call->out, 0, count * sizeof *call->out);
    if (at[0] >= o->view.width || at[1] >= o->view.height || at[2] >= o->view.depth)
        return;
    uint8_t *texel = texel_address(&o->view, format, layer, 0, at, 0);
    for (size_t i = 0; i < count; i++) {
        if (strstr(call->name, ".sust."))
            memcpy(texel + i * unit, &operand[i], unit);
        else
            memcpy(&call->out[i], texel + i * unit, unit);
    }
}
