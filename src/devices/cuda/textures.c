/* Texture objects for a dispatch. A texture's linear memory is its one authoritative copy. Each view that is sampled
 * gets an image, which is a copy in the hardware's layout that is refreshed when the texture may have changed, and an
 * object for each sampler. Both last as long as the texture. */
#include "devices/cuda/cuda.h"

#include "targets/ptx/textures.h"

#include <string.h>

enum { MOST_SLOTS = 16, MOST_KEPT_OBJECTS = 64 };

typedef struct object {
    rf_sampler_descriptor sampler;
    uint64_t handle;
} object;

typedef struct image {
    struct image *next; /* of the same texture */
    const cuda_common *cuda;
    rf_view_descriptor view;
    void *handle;
    bool filled;
    uint64_t version; /* of the texture, when it was */
    RF_ARRAY(object) objects;
} image;

typedef struct binder {
    rf_job *job;
    cuda_common *cuda;
    const ir_module *module;
    const device_dispatch *dispatch;
    char *block;
    uint64_t base;
    RF_ARRAY(rf_sampler_descriptor) samplers; /* slot 1 onwards */
    RF_ARRAY(uint64_t) tables;
    RF_ARRAY(rf_view_descriptor *) served; /* in the order of their tables */

    /* The view in hand. */
    rf_resource *resource;
    const rf_view_descriptor *view;
    uint64_t *table;
} binder;

static void *descriptors_of(const binder *b, uint32_t binding)
{
    return b->block + (((const rf_arguments *)(void *)b->block)->ranges[binding].address - b->base);
}

static bool same_bytes(const void *x, const void *y, size_t size)
{
    return !memcmp(x, y, size);
}

/* ---- Samplers ---- */

static void give_slot(binder *b, rf_sampler_descriptor *sampler, bool must)
{
    if (sampler->hardware[PTX_SAMPLER_SLOT] || !ptx_object_serves_sampler(sampler))
        return;
    uint32_t i = 0;
    while (i < b->samplers.count && !same_bytes(&b->samplers.at[i], sampler, sizeof *sampler))
        i++;
    if (i == b->samplers.count && (must || i < MOST_SLOTS))
        RF_PUSH(b->job, &b->samplers, *sampler);
    if (i < b->samplers.count)
        sampler->hardware[PTX_SAMPLER_SLOT] = 1 + i;
}

/* Objects are the product of views and slots, so slots are few. A binding's first sampler always gets one, because
 * code that is specialised on it being the only one has no other way. */
static void give_slots(binder *b, uint32_t binding)
{
    rf_sampler_descriptor *samplers = descriptors_of(b, binding);
    bool first = true;
    for (uint32_t i = 0; i < b->dispatch->ranges[binding].count; i++) {
        give_slot(b, &samplers[i], first);
        first &= !samplers[i].present;
    }
}

/* ---- Images and their objects ---- */

static void destroy_objects(image *im)
{
    while (im->objects.count)
        im->cuda->textures->destroy_object(im->cuda, im->objects.at[--im->objects.count].handle);
}

static void destroy_image(void *arg)
{
    image *im = arg;
    destroy_objects(im);
    if (im->handle)
        im->cuda->textures->destroy_image(im->cuda, im->handle);
}

static image *find_image(rf_job *owner, const binder *b)
{
    gpu_resource *state = b->resource->state;
    image *im = state->images;
    while (im && !same_bytes(&im->view, b->view, sizeof im->view))
        im = im->next;
    if (!im) {
        im = RF_NEW(owner, image, 1);
        *im = (image){state->images, b->cuda, *b->view};
        rf_defer(owner, destroy_image, im);
        state->images = im;
    }
    if (!im->handle)
        im->handle = b->cuda->textures->create_image(owner, b->cuda, b->view);
    const bool callers = b->resource->desc.memory || atomic_load(&b->resource->exposed);
    if (!im->filled || im->version != state->version || callers)
        b->cuda->textures->fill_image(owner, b->cuda, im->handle, b->view);
    im->filled = true;
    im->version = state->version;
    return im;
}

static uint64_t find_object(const image *im, const rf_sampler_descriptor *sampler)
{
    for (uint32_t i = 0; i < im->objects.count; i++)
        if (same_bytes(&im->objects.at[i].sampler, sampler, sizeof *sampler))
            return im->objects.at[i].handle;
    return 0;
}

/* Runs in the texture's job. Old objects go only when one is missing, so never after this dispatch has taken them. */
static void fill_table(rf_job *owner, void *arg)
{
    const binder *b = arg;
    image *im = find_image(owner, b);
    for (uint32_t i = 0; i < b->samplers.count && im->objects.count > MOST_KEPT_OBJECTS; i++)
        if (!find_object(im, &b->samplers.at[i]))
            destroy_objects(im);
    b->table[0] = 0;
    for (uint32_t i = 0; i < b->samplers.count; i++) {
        const rf_sampler_descriptor *sampler = &b->samplers.at[i];
        uint64_t *handle = &b->table[1 + i];
        *handle = find_object(im, sampler);
        if (*handle)
            continue;
        RF_RESERVE(owner, &im->objects, 1);
        *handle = b->cuda->textures->create_object(owner, b->cuda, im->handle, b->view, sampler);
        RF_PUSH(owner, &im->objects, (object){*sampler, *handle});
    }
}

static void serve_views(binder *b, uint32_t binding)
{
    rf_view_descriptor *views = descriptors_of(b, binding);
    const device_range *range = &b->dispatch->ranges[binding];
    for (uint32_t i = 0; i < range->count; i++) {
        rf_view_descriptor *view = &views[i];
        if (view->kind != (uint32_t)b->module->bindings.at[binding].kind || view->hardware[PTX_VIEW_CHANNELS] ||
            !ptx_object_serves_format((rf_format)view->format))
            continue;
        RF_RESERVE(b->job, &b->tables, 1 + (size_t)b->samplers.count);
        b->table = b->tables.at + b->tables.count;
        b->tables.count += 1 + b->samplers.count;
        b->resource = range->slots[i].view->resource;
        b->view = view;
        rf_error error;
        rf_check(b->job, rf_try(&b->resource->job, &error, fill_table, b), &error);
        view->hardware[PTX_VIEW_CHANNELS] = strlen(rf_format_describe((rf_format)view->format)->channels);
        RF_PUSH(b->job, &b->served, view);
    }
}

/* ---- A dispatch ---- */

/* For each binding, whether an op that objects serve uses it. */
static bool *sampled_bindings(rf_job *job, const ir_module *module)
{
    bool *sampled = RF_NEW(job, bool, module->bindings.count);
    for (const ir_function *fn = module->functions.at; fn < module->functions.at + module->functions.count; fn++)
        for (const ir_inst *in = fn->insts; in < fn->insts + fn->n_insts; in++)
            if (in->op == RF_OP_tex_sample && ptx_object_serves_op(module, fn, in)) {
                const rf_tex_args args = ir_get_tex_args(in->src);
                sampled[IR_ATTR(&fn->insts[args.texture], index)] = true;
                sampled[IR_ATTR(&fn->insts[args.sampler], index)] = true;
            }
    return sampled;
}

void cuda_bind_textures(rf_job *job, gpu_device *gpu, const gpu_launch *launch, rf_arguments *block, uint64_t base)
{
    const ir_module *module = launch->kernel->shader.module;
    binder b = {job, gpu->state, module, launch->dispatch, (char *)block, base};
    const bool *sampled = sampled_bindings(job, module);
    for (uint32_t i = 0; i < module->bindings.count; i++)
        if (sampled[i] && module->bindings.at[i].reg_class == RF_CLASS_SAMPLER)
            give_slots(&b, i);
    for (uint32_t i = 0; i < module->bindings.count && b.samplers.count; i++)
        if (sampled[i] && module->bindings.at[i].reg_class == RF_CLASS_SRV)
            serve_views(&b, i);
    if (!b.tables.count)
        return;
    const size_t size = b.tables.count * sizeof(uint64_t);
    const uint64_t tables = gpu_memory_reserve(job, b.cuda->tables, size);
    gpu->driver->write(job, gpu, tables, b.tables.at, size);
    for (uint32_t i = 0; i < b.served.count; i++)
        b.served.at[i]->hardware[PTX_VIEW_OBJECTS] = tables + i * (size / b.served.count);
}
