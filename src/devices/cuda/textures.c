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

typedef RF_ARRAY(rf_sampler_descriptor) sampler_list;

typedef struct binder {
    rf_job *job;
    gpu_device *gpu;
    cuda_common *cuda;
    const gpu_launch *launch;
    sampler_list samplers; /* slot 1 onwards */
    uint32_t heap_kinds;   /* bit k: a binding of rf_kind k that lies in the heap is sampled */
    RF_ARRAY(uint64_t) tables;
    RF_ARRAY(rf_view_descriptor *) served; /* in the order of their tables */

    /* The view in hand. */
    rf_resource *resource;
    const rf_view_descriptor *view;
    uint64_t *table;
} binder;

/* A gpu_heap's `textures`: what its `hardware` fields were set for. */
typedef struct heap_objects {
    sampler_list samplers;
    uint32_t kinds; /* binder.heap_kinds, or for a heap of samplers whether it is sampled with */

    /* Of a heap of views. */
    uint64_t copy_changes;
    bool has_callers;   /* a texture that the caller may write at any time */
    gpu_memory *tables; /* one for each slot */
} heap_objects;

static bool same_bytes(const void *x, const void *y, size_t size)
{
    return !size || !memcmp(x, y, size);
}

/* ---- Samplers ---- */

static void give_slot(binder *b, rf_sampler_descriptor *sampler, bool must)
{
    if (!ptx_object_serves_sampler(sampler))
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
static void give_slots(binder *b, rf_sampler_descriptor *samplers, uint32_t count)
{
    bool first = true;
    for (uint32_t i = 0; i < count; i++) {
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

static bool is_callers(const rf_resource *resource)
{
    return resource->desc.memory || atomic_load(&resource->exposed);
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
    const uint64_t version = gpu_version(b->resource);
    if (!im->filled || im->version != version || is_callers(b->resource))
        b->cuda->textures->fill_image(owner, b->cuda, im->handle, b->view);
    im->filled = true;
    im->version = version;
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
        if (!find_object(im, &b->samplers.at[i])) {
            destroy_objects(im);
            atomic_fetch_add(&b->resource->device->copy_changes, 1);
        }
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

/* Appends the view's table to the binder's, unless no objects serve it. `kinds` is as binder.heap_kinds. */
static bool serve_view(binder *b, rf_view_descriptor *view, const device_slot *slot, uint32_t kinds)
{
    if (!b->samplers.count || !(kinds >> view->kind & 1) || !ptx_object_serves_format((rf_format)view->format))
        return false;
    RF_RESERVE(b->job, &b->tables, 1 + (size_t)b->samplers.count);
    b->table = b->tables.at + b->tables.count;
    b->tables.count += 1 + b->samplers.count;
    b->resource = slot->view->resource;
    b->view = view;
    rf_error error;
    rf_check(b->job, rf_try(&b->resource->job, &error, fill_table, b), &error);
    view->hardware[PTX_VIEW_CHANNELS] = strlen(rf_format_describe((rf_format)view->format)->channels);
    return true;
}

static void serve_views(binder *b, uint32_t binding)
{
    rf_view_descriptor *views = b->launch->descriptors[binding];
    const device_range *range = &b->launch->dispatch->ranges[binding];
    const rf_kind kind = b->launch->kernel->shader.module->bindings.at[binding].kind;
    for (uint32_t i = 0; i < range->count; i++)
        if (serve_view(b, &views[i], &range->slots[i], 1u << kind))
            RF_PUSH(b->job, &b->served, &views[i]);
}

static void upload_tables(const binder *b)
{
    if (!b->tables.count)
        return;
    const size_t size = b->tables.count * sizeof(uint64_t);
    const uint64_t tables = gpu_memory_reserve(b->job, b->cuda->tables, size);
    b->gpu->driver->write(b->job, b->gpu, tables, b->tables.at, size);
    for (uint32_t i = 0; i < b->served.count; i++)
        b->served.at[i]->hardware[PTX_VIEW_OBJECTS] = tables + i * (size / b->served.count);
}

/* ---- Heaps. Their fields stay from one dispatch to the next, for as long as those sample alike. ---- */

typedef struct heap_request {
    gpu_heap *kept;
    uint32_t kinds;
    const sampler_list *samplers;
} heap_request;

/* Runs in the heap form's job. */
static void remember(rf_job *owner, void *arg)
{
    const heap_request *r = arg;
    heap_objects *objects = r->kept->textures;
    if (!objects) {
        gpu_memory *tables = gpu_memory_create(owner, r->kept->memory->gpu);
        objects = r->kept->textures = rf_memdup(owner, &(heap_objects){.tables = tables}, sizeof *objects);
    }
    objects->kinds = r->kinds;
    objects->samplers.count = 0;
    for (uint32_t i = 0; i < r->samplers->count; i++)
        RF_PUSH(owner, &objects->samplers, r->samplers->at[i]);
}

/* Notes what the fields are about to be set for. Until that is done, none of them counts as set. */
static heap_objects *start_over(const binder *b, gpu_heap *kept, uint32_t kinds)
{
    kept->bound = (heap_mark){0};
    heap_change_form(b->job, &kept->form, remember, &(heap_request){kept, kinds, &b->samplers});
    return kept->textures;
}

/* The heap's samplers take the first slots, so that those do not depend on what else is bound. */
static void give_heap_slots(binder *b, gpu_heap *kept, bool sampled)
{
    const heap_objects *objects = kept->textures;
    heap_changes changes = heap_changes_since(kept->heap, kept->bound);
    if (!heap_next_change(&changes) && objects->kinds == sampled) {
        for (uint32_t i = 0; i < objects->samplers.count; i++)
            RF_PUSH(b->job, &b->samplers, objects->samplers.at[i]);
        return;
    }
    kept->bound = (heap_mark){0};
    rf_sampler_descriptor *samplers = (void *)kept->descriptors;
    const uint32_t count = kept->heap->slots.count;
    for (uint32_t i = 0; i < count; i++)
        samplers[i].hardware[PTX_SAMPLER_SLOT] = 0;
    if (sampled)
        give_slots(b, samplers, count);
    start_over(b, kept, sampled);
    gpu_upload_slots(b->job, kept, 0, count);
    kept->bound = heap_now(kept->heap);
}

static bool serves_alike(const binder *b, const heap_objects *objects, uint64_t copy_changes)
{
    if (!objects || objects->kinds != b->heap_kinds)
        return false;
    const size_t size = b->samplers.count * sizeof *b->samplers.at;
    const bool same_samplers =
        objects->samplers.count == b->samplers.count && same_bytes(objects->samplers.at, b->samplers.at, size);
    return !b->heap_kinds || (same_samplers && objects->copy_changes == copy_changes && !objects->has_callers);
}

static void serve_slots(binder *b, const gpu_heap *kept, uint32_t first, uint32_t end)
{
    heap_objects *objects = kept->textures;
    rf_view_descriptor *views = (void *)kept->descriptors;
    const size_t table_size = (1 + (size_t)b->samplers.count) * sizeof(uint64_t);
    char *tables = rf_zalloc(b->job, end - first, table_size);
    for (uint32_t i = first; i < end; i++) {
        memset(views[i].hardware, 0, sizeof views[i].hardware);
        b->tables.count = 0;
        if (!serve_view(b, &views[i], &kept->heap->slots.at[i], b->heap_kinds))
            continue;
        memcpy(tables + (i - first) * table_size, b->table, table_size);
        views[i].hardware[PTX_VIEW_OBJECTS] = objects->tables->address + i * table_size;
        objects->has_callers |= is_callers(b->resource);
    }
    b->tables.count = 0;
    if (b->heap_kinds)
        b->gpu->driver->write(b->job, b->gpu, objects->tables->address + first * table_size, tables,
                              (end - first) * table_size);
    gpu_upload_slots(b->job, kept, first, end);
}

static void serve_heap(binder *b, gpu_heap *kept)
{
    const uint64_t copy_changes = atomic_load(&kept->heap->device->copy_changes);
    if (!kept->bound.epoch || !serves_alike(b, kept->textures, copy_changes)) {
        heap_objects *objects = start_over(b, kept, b->heap_kinds);
        objects->copy_changes = copy_changes;
        objects->has_callers = false;
        const uint64_t table_size = (1 + (uint64_t)b->samplers.count) * sizeof(uint64_t);
        if (b->heap_kinds)
            gpu_memory_reserve(b->job, objects->tables, kept->heap->room * table_size);
    }
    for (heap_changes changes = heap_changes_since(kept->heap, kept->bound); heap_next_change(&changes);)
        serve_slots(b, kept, changes.first, changes.end);
    kept->bound = heap_now(kept->heap);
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

static void bind_samplers(binder *b, const bool *sampled)
{
    const ir_module *module = b->launch->kernel->shader.module;
    const device_range *ranges = b->launch->dispatch->ranges;
    bool heap_is_sampled = false;
    for (uint32_t i = 0; i < module->bindings.count; i++)
        heap_is_sampled |= sampled[i] && module->bindings.at[i].reg_class == RF_CLASS_SAMPLER && ranges[i].heap;
    if (b->launch->heaps[true])
        give_heap_slots(b, b->launch->heaps[true], heap_is_sampled);
    for (uint32_t i = 0; i < module->bindings.count; i++)
        if (sampled[i] && module->bindings.at[i].reg_class == RF_CLASS_SAMPLER && !ranges[i].heap)
            give_slots(b, b->launch->descriptors[i], ranges[i].count);
}

static void bind_views(binder *b, const bool *sampled)
{
    const ir_module *module = b->launch->kernel->shader.module;
    const device_range *ranges = b->launch->dispatch->ranges;
    for (uint32_t i = 0; i < module->bindings.count; i++)
        if (sampled[i] && module->bindings.at[i].reg_class == RF_CLASS_SRV && ranges[i].heap && b->samplers.count)
            b->heap_kinds |= 1u << module->bindings.at[i].kind;
    if (b->launch->heaps[false])
        serve_heap(b, b->launch->heaps[false]);
    for (uint32_t i = 0; i < module->bindings.count; i++)
        if (sampled[i] && module->bindings.at[i].reg_class == RF_CLASS_SRV && !ranges[i].heap)
            serve_views(b, i);
    upload_tables(b);
}

void cuda_bind_textures(rf_job *job, gpu_device *gpu, const gpu_launch *launch, const rf_arguments *block)
{
    (void)block;
    const ir_module *module = launch->kernel->shader.module;
    const bool *sampled = sampled_bindings(job, module);
    /* Code that samples nothing reads no `hardware` field, so those of the heaps can stay as they are. */
    if (!memchr(sampled, true, module->bindings.count))
        return;
    binder b = {job, gpu, gpu->state, launch};
    bind_samplers(&b, sampled);
    bind_views(&b, sampled);
}
