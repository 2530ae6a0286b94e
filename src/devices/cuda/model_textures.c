/* The model's texture unit. An image is a copy of its view, and an object holds only the state that CUDA's does.
 * Filtering is the interpreter's, whose 8-bit weights are the hardware's too. */
#include "base/number.h"
#include "devices/cuda/cuda.h"
#include "interp/textures/sampler.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct object {
    rf_view_descriptor view;
    rf_sampler_descriptor sampler;
} object;

/* From the view's first texel to its last. */
static size_t span_of(const rf_view_descriptor *view)
{
    uint32_t last[3];
    mip_extents(view, view->mips - 1, last);
    return (size_t)(view->layers - 1) * view->layer_bytes + view->mip_offset[view->mips - 1] +
           (size_t)last[0] * last[1] * last[2] * rf_format_describe((rf_format)view->format)->bytes;
}

static void *create_image(rf_job *job, const cuda_common *cuda, const rf_view_descriptor *view)
{
    (void)cuda;
    return (void *)(uintptr_t)model_allocate(job, NULL, span_of(view));
}

static void fill_image(rf_job *job, const cuda_common *cuda, void *image, const rf_view_descriptor *view)
{
    (void)cuda;
    model_read(job, NULL, view->address, image, span_of(view));
}

static void destroy_image(const cuda_common *cuda, void *image)
{
    (void)cuda;
    free(image);
}

static uint64_t create_object(rf_job *job, const cuda_common *cuda, void *image, const rf_view_descriptor *view,
                              const rf_sampler_descriptor *sampler)
{
    (void)cuda;
    const uint64_t address = model_allocate(job, NULL, sizeof(object));
    object *o = (object *)(uintptr_t)address;
    *o = (object){*view, *sampler};
    o->view.address = (uintptr_t)image;
    o->sampler.mag_filter = sampler->min_filter;
    o->sampler.reduction = o->sampler.compare = o->sampler.max_anisotropy = 0;
    o->sampler.lod_bias = 0;
    return address;
}

static void destroy_object(const cuda_common *cuda, uint64_t handle)
{
    (void)cuda;
    model_release(NULL, handle);
}

const cuda_textures cuda_model_textures = {create_image, fill_image, destroy_image, create_object, destroy_object};

static float next_float(const uint64_t **operand)
{
    return rf_bits_float((uint32_t) * (*operand)++);
}

/* The operands are the object, an array's layer, the coordinates, and then a level or the gradients in x and in y. */
void cuda_model_tex(model_run *m, model_call *call)
{
    const rf_kind kind = (rf_kind)call->intrinsic->detail;
    const uint64_t *operand = call->in;
    const object *o = (const object *)(uintptr_t)*operand++;
    if (!o || o->view.kind != (uint32_t)kind) {
        model_fail(m, "%s has an object that is not a %s texture", call->name, rf_kind_name(kind));
        return;
    }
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
        call->out[i] = i < strlen(l.format->channels) ? words[i] : rf_float_bits(NAN); /* CUDA does not define them */
}
