/* Texture and surface objects for a dispatch. They are made on the images of devices/gpu/images.h, and kept with them.
 */
#include "devices/cuda/cuda.h"

#include "base/number.h"
#include "targets/ptx/textures.h"

#include <string.h>

enum { MOST_SLOTS = 16, MOST_KEPT_OBJECTS = 64, WITH_SAMPLERS = 1 << PTX_FILTERS | 1 << PTX_GATHERS };

typedef struct object {
    cuda_object_desc desc;
    uint64_t handle;
} object;

typedef RF_ARRAY(object) object_list; /* an image's `objects` */
typedef RF_ARRAY(cuda_object_desc) slot_list;

/* A field of a descriptor, which is to hold the address of one of the dispatch's tables. */
typedef struct table_link {
    uint64_t *field;
    uint32_t start;
} table_link;

typedef struct binder {
    rf_job *job;
    gpu_device *gpu;
    cuda_common *cuda;
    const gpu_launch *launch;
    const ptx_binding_use *uses;
    slot_list slots;     /* from 1 onwards, with mips of 0 */
    uint32_t heap_kinds; /* bit k: a binding of rf_kind k that lies in the heap is sampled */
    RF_ARRAY(uint64_t) tables;
    RF_ARRAY(table_link) links;
} binder;

/* A gpu_heap's `textures`: what its `hardware` fields were set for. */
typedef struct heap_objects {
    slot_list slots;
    uint32_t kinds; /* binder.heap_kinds, or for a heap of samplers the uses of its bindings */

    /* Of a heap of views. */
    uint64_t copy_changes;
    bool has_callers;   /* a texture that the caller may write at any time */
    gpu_memory *tables; /* one for each slot */
} heap_objects;

static bool same_bytes(const void *x, const void *y, size_t size)
{
    return !size || !memcmp(x, y, size);
}

/* ---- The choice ---- */

static bool surfaces_save_copies(const device_range *range, bool writes)
{
    for (uint32_t i = 0; i < range->count; i++) {
        const rf_view *view = range->slots[i].view;
        if (view &&
            !(rf_kind_describe(view->kind)->is_texture && gpu_image_saves_copies(view, writes, 1 << PTX_SURFACE)))
            return false;
    }
    return true;
}

/* A load or a store is one instruction in linear memory too, so a surface is only worth the copies that it saves. */
void cuda_prefer_images(rf_job *job, const device_kernel *kernel, const device_dispatch *dispatch, binding_facts *facts)
{
    const ir_module *module = kernel->shader.module;
    const ptx_binding_use *uses = ptx_find_binding_uses(job, module, facts);
    for (uint32_t i = 0; i < module->bindings.count; i++) {
        const rf_class reg_class = module->bindings.at[i].reg_class;
        if (uses[i].objects >> PTX_SURFACE & 1 && !uses[i].needs_linear && !dispatch->ranges[i].heap)
            facts[i].in_image = surfaces_save_copies(&dispatch->ranges[i], reg_class == RF_CLASS_UAV);
    }
}

/* ---- Samplers ---- */

/* Returns the count if none is like it. */
static uint32_t find_slot(const binder *b, cuda_object_desc desc)
{
    desc.mip = 0;
    uint32_t i = 0;
    while (i < b->slots.count && !same_bytes(&b->slots.at[i], &desc, sizeof desc))
        i++;
    return i;
}

static void give_slot(binder *b, rf_sampler_descriptor *sampler, ptx_object_use use, bool must)
{
    if (!ptx_object_serves_sampler(use, sampler))
        return;
    cuda_object_desc desc = {use};
    memcpy(desc.address, sampler->address, sizeof desc.address);
    memcpy(desc.border, sampler->border, sizeof desc.border);
    const uint32_t i = find_slot(b, desc);
    if (i == b->slots.count && (must || i < MOST_SLOTS))
        RF_PUSH(b->job, &b->slots, desc);
    if (i < b->slots.count)
        sampler->hardware[use] = 1 + i;
}

/* Objects are the product of views and slots, so slots are few. A binding's first sampler always gets one, because
 * code that is specialised on it being the only one has no other way. */
static void give_slots(binder *b, rf_sampler_descriptor *samplers, uint32_t count, uint32_t uses)
{
    bool first = true;
    for (uint32_t i = 0; i < count; i++) {
        for (ptx_object_use use = PTX_FILTERS; use <= PTX_GATHERS; use++)
            if (uses >> use & 1)
                give_slot(b, &samplers[i], use, first);
        first &= !samplers[i].present;
    }
}

/* ---- Objects ---- */

static void destroy_object(gpu_device *gpu, object_list *objects, uint32_t index)
{
    const cuda_common *cuda = gpu->state;
    if (objects->at[index].handle)
        cuda->textures->destroy_object(gpu, objects->at[index].handle, (ptx_object_use)objects->at[index].desc.use);
    objects->at[index] = objects->at[--objects->count];
}

void cuda_destroy_objects(gpu_device *gpu, gpu_image_copy *image)
{
    object_list *objects = image->objects;
    while (objects && objects->count)
        destroy_object(gpu, objects, 0);
}

typedef struct object_request {
    const binder *b;
    gpu_image_copy *image;
    cuda_object_desc desc;
    uint64_t handle;
} object_request;

/* Keeps those that this dispatch could have taken. The heaps' tables may hold any. */
static void drop_idle_objects(const binder *b, object_list *objects)
{
    for (uint32_t i = objects->count; i--;)
        if (objects->at[i].desc.use != PTX_SURFACE && find_slot(b, objects->at[i].desc) == b->slots.count)
            destroy_object(b->gpu, objects, i);
    atomic_fetch_add(&b->launch->kernel->device->copy_changes, 1);
}

/* Runs in the texture's job. */
static void add_object(rf_job *owner, void *arg)
{
    object_request *r = arg;
    if (!r->image->objects)
        r->image->objects = RF_NEW(owner, object_list, 1);
    object_list *objects = r->image->objects;
    if (objects->count >= MOST_KEPT_OBJECTS)
        drop_idle_objects(r->b, objects);
    RF_RESERVE(owner, objects, 1);
    if (atomic_load(&r->image->uses) >> r->desc.use & 1)
        r->handle = r->b->cuda->textures->create_object(owner, r->b->gpu, r->image, &r->desc);
    RF_PUSH(owner, objects, (object){r->desc, r->handle});
    if (r->handle)
        return;
    if (r->desc.use == PTX_SURFACE)
        atomic_fetch_and(&r->image->uses, ~(1u << PTX_SURFACE));
    gpu_note_refusal(r->image);
}

/* 0 if the driver has refused it. */
static uint64_t find_object(const binder *b, gpu_image_copy *image, cuda_object_desc desc)
{
    const object_list *objects = image->objects;
    for (uint32_t i = 0; objects && i < objects->count; i++)
        if (same_bytes(&objects->at[i].desc, &desc, sizeof desc))
            return objects->at[i].handle;
    object_request r = {b, image, desc};
    rf_error error;
    rf_check(b->job, rf_try(&image->resource->job, &error, add_object, &r), &error);
    return r.handle;
}

/* ---- Views ---- */

static bool slot_serves(const cuda_object_desc *slot, const rf_view_descriptor *view)
{
    return (slot->use != PTX_GATHERS || view->kind == RF_KIND_2D) &&
           ptx_object_serves_format((ptx_object_use)slot->use, (rf_format)view->format);
}

/* Fills a table of zeros, which has an item for no slot and one for each. Returns whether any object serves. */
static bool fill_table(const binder *b, rf_view_descriptor *view, const rf_view *given, uint64_t *table)
{
    gpu_image_copy *image = NULL;
    for (uint32_t i = 0; i < b->slots.count; i++) {
        cuda_object_desc desc = b->slots.at[i];
        if (!slot_serves(&desc, view))
            continue;
        image = image ? image : gpu_use_image(b->job, given);
        if (!image)
            return false;
        desc.mip = desc.use == PTX_GATHERS ? given->first_mip : 0;
        table[1 + i] = find_object(b, image, desc);
    }
    if (image)
        view->hardware[PTX_VIEW_SHAPE] = (uint64_t)rf_float_bits((float)given->first_mip) << 32 |
                                         strlen(rf_format_describe((rf_format)view->format)->channels);
    return image != NULL;
}

/* Zeros, valid until the next is added. */
static uint64_t *add_table(binder *b, uint64_t *field, uint32_t count)
{
    RF_PUSH(b->job, &b->links, (table_link){field, b->tables.count});
    RF_RESERVE(b->job, &b->tables, count);
    b->tables.count += count;
    return memset(b->tables.at + b->tables.count - count, 0, count * sizeof(uint64_t));
}

static void give_surfaces(binder *b, rf_view_descriptor *view, const rf_view *given)
{
    gpu_image_copy *image = gpu_use_image(b->job, given);
    uint64_t *table = add_table(b, &view->address, view->mips);
    for (uint32_t i = 0; i < view->mips; i++)
        table[i] = find_object(b, image, (cuda_object_desc){PTX_SURFACE, given->first_mip + i});
}

static void serve_views(binder *b, uint32_t binding)
{
    const gpu_launch *launch = b->launch;
    rf_view_descriptor *views = launch->descriptors[binding];
    const device_range *range = &launch->dispatch->ranges[binding];
    const rf_kind kind = view_kind_for(launch->kernel->shader.module->bindings.at[binding].kind);
    const uint32_t uses = b->uses[binding].objects;
    for (uint32_t i = 0; i < range->count; i++) {
        const rf_view *given = range->slots[i].view;
        if (views[i].kind != (uint32_t)kind)
            continue;
        if (uses & WITH_SAMPLERS)
            fill_table(b, &views[i], given, add_table(b, &views[i].hardware[PTX_VIEW_OBJECTS], 1 + b->slots.count));
        if (launch->facts && launch->facts[binding].in_image)
            give_surfaces(b, &views[i], given);
    }
}

static void upload_tables(const binder *b)
{
    if (!b->tables.count)
        return;
    const size_t size = b->tables.count * sizeof(uint64_t);
    const uint64_t tables = gpu_memory_reserve(b->job, b->cuda->tables, size);
    b->gpu->driver->write(b->job, b->gpu, tables, b->tables.at, size);
    for (uint32_t i = 0; i < b->links.count; i++)
        *b->links.at[i].field = tables + b->links.at[i].start * sizeof(uint64_t);
}

/* ---- Heaps. Their fields stay from one dispatch to the next, for as long as those sample alike. ---- */

typedef struct heap_request {
    gpu_heap *kept;
    uint32_t kinds;
    const slot_list *slots;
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
    objects->slots.count = 0;
    for (uint32_t i = 0; i < r->slots->count; i++)
        RF_PUSH(owner, &objects->slots, r->slots->at[i]);
}

/* Notes what the fields are about to be set for. Until that is done, none of them counts as set. */
static heap_objects *start_over(const binder *b, gpu_heap *kept, uint32_t kinds)
{
    kept->bound = (heap_mark){0};
    heap_change_form(b->job, &kept->form, remember, &(heap_request){kept, kinds, &b->slots});
    return kept->textures;
}

/* The heap's samplers take the first slots, so that those do not depend on what else is bound. */
static void give_heap_slots(binder *b, gpu_heap *kept, uint32_t uses)
{
    const heap_objects *objects = kept->textures;
    heap_changes changes = heap_changes_since(kept->heap, kept->bound);
    if (!heap_next_change(&changes) && objects->kinds == uses) {
        for (uint32_t i = 0; i < objects->slots.count; i++)
            RF_PUSH(b->job, &b->slots, objects->slots.at[i]);
        return;
    }
    kept->bound = (heap_mark){0};
    rf_sampler_descriptor *samplers = (void *)kept->descriptors;
    const uint32_t count = kept->heap->slots.count;
    for (uint32_t i = 0; i < count; i++)
        memset(samplers[i].hardware, 0, sizeof samplers[i].hardware);
    give_slots(b, samplers, count, uses);
    start_over(b, kept, uses);
    gpu_upload_slots(b->job, kept, 0, count);
    kept->bound = heap_now(kept->heap);
}

static bool serves_alike(const binder *b, const heap_objects *objects, uint64_t copy_changes)
{
    if (!objects || objects->kinds != b->heap_kinds)
        return false;
    const size_t size = b->slots.count * sizeof *b->slots.at;
    const bool same_slots = objects->slots.count == b->slots.count && same_bytes(objects->slots.at, b->slots.at, size);
    return !b->heap_kinds || (same_slots && objects->copy_changes == copy_changes && !objects->has_callers);
}

static void serve_slots(binder *b, const gpu_heap *kept, uint32_t first, uint32_t end)
{
    heap_objects *objects = kept->textures;
    rf_view_descriptor *views = (void *)kept->descriptors;
    const size_t table_size = (1 + (size_t)b->slots.count) * sizeof(uint64_t);
    uint64_t *tables = rf_zalloc(b->job, end - first, table_size);
    for (uint32_t i = first; i < end; i++) {
        memset(views[i].hardware, 0, sizeof views[i].hardware);
        const rf_view *given = kept->heap->slots.at[i].view;
        uint64_t *table = tables + (i - first) * (1 + (size_t)b->slots.count);
        if (!(b->heap_kinds >> views[i].kind & 1) || !fill_table(b, &views[i], given, table))
            continue;
        views[i].hardware[PTX_VIEW_OBJECTS] = objects->tables->address + i * table_size;
        objects->has_callers |= gpu_is_callers(given->resource);
    }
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
        const uint64_t table_size = (1 + (uint64_t)b->slots.count) * sizeof(uint64_t);
        if (b->heap_kinds)
            gpu_memory_reserve(b->job, objects->tables, kept->heap->room * table_size);
    }
    for (heap_changes changes = heap_changes_since(kept->heap, kept->bound); heap_next_change(&changes);)
        serve_slots(b, kept, changes.first, changes.end);
    kept->bound = heap_now(kept->heap);
}

/* ---- A dispatch ---- */

static void bind_samplers(binder *b)
{
    const ir_module *module = b->launch->kernel->shader.module;
    const device_range *ranges = b->launch->dispatch->ranges;
    uint32_t heap_uses = 0;
    for (uint32_t i = 0; i < module->bindings.count; i++)
        if (module->bindings.at[i].reg_class == RF_CLASS_SAMPLER && ranges[i].heap)
            heap_uses |= b->uses[i].objects;
    if (b->launch->heaps[true])
        give_heap_slots(b, b->launch->heaps[true], heap_uses);
    for (uint32_t i = 0; i < module->bindings.count; i++)
        if (module->bindings.at[i].reg_class == RF_CLASS_SAMPLER && !ranges[i].heap)
            give_slots(b, b->launch->descriptors[i], ranges[i].count, b->uses[i].objects);
}

static void bind_views(binder *b)
{
    const ir_module *module = b->launch->kernel->shader.module;
    const device_range *ranges = b->launch->dispatch->ranges;
    for (uint32_t i = 0; i < module->bindings.count; i++)
        if (module->bindings.at[i].reg_class == RF_CLASS_SRV && ranges[i].heap && b->uses[i].objects & WITH_SAMPLERS)
            b->heap_kinds |= 1u << module->bindings.at[i].kind;
    if (b->launch->heaps[false])
        serve_heap(b, b->launch->heaps[false]);
    for (uint32_t i = 0; i < module->bindings.count; i++)
        if (module->bindings.at[i].reg_class != RF_CLASS_SAMPLER && !ranges[i].heap && b->uses[i].objects)
            serve_views(b, i);
    upload_tables(b);
}

void cuda_bind_textures(rf_job *job, gpu_device *gpu, const gpu_launch *launch)
{
    const ir_module *module = launch->kernel->shader.module;
    if (!gpu_binds_textures(module))
        return;
    binder b = {job, gpu, gpu->state, launch, ptx_find_binding_uses(job, module, launch->facts)};
    bool uses_objects = false, *spared = RF_NEW(job, bool, module->bindings.count);
    for (uint32_t i = 0; i < module->bindings.count; i++) {
        uses_objects |= b.uses[i].objects & WITH_SAMPLERS || (launch->facts && launch->facts[i].in_image);
        spared[i] = !b.uses[i].needs_linear && !(b.uses[i].objects >> PTX_SURFACE & 1);
    }
    gpu_use_linear(job, launch, spared);
    /* Other code reads no `hardware` field, so those of the heaps can stay as they are. */
    if (!uses_objects)
        return;
    bind_samplers(&b);
    bind_views(&b);
}
