/* Which copies of a texture are current, and which of them a launch uses. */
#include "devices/gpu/images.h"

#include "ir/builder.h"

#define ALL_MIPS UINT32_MAX

static gpu_resource *state_of(const rf_resource *resource)
{
    return resource->state;
}

static uint32_t mips_of(const rf_view *view)
{
    return ((1u << view->mip_count) - 1) << view->first_mip;
}

bool gpu_is_callers(const rf_resource *resource)
{
    return resource->desc.memory || atomic_load(&resource->exposed);
}

/* Linear memory must always be current where we do not see each use of it. */
static bool is_pinned(const rf_resource *resource)
{
    return gpu_is_callers(resource) || atomic_load(&state_of(resource)->in_heap);
}

/* ---- Copies ---- */

static void copy_mip(rf_job *job, const gpu_image_copy *image, uint32_t mip, bool to_image)
{
    const rf_device *device = image->resource->device;
    gpu_device *gpu = device->state;
    if (!device->desc.compile_only)
        gpu->driver->images->copy(job, gpu, image, mip, to_image);
}

static void update_linear(rf_job *job, const rf_resource *resource, uint32_t mips)
{
    gpu_resource *state = state_of(resource);
    for (const gpu_image_copy *image = state->images; image; image = image->next)
        for (uint32_t due = mips & state->stale & image->current; due; due &= due - 1) {
            copy_mip(job, image, (uint32_t)__builtin_ctz(due), false);
            state->stale &= ~(due & -due);
        }
}

/* `written` is NULL for linear memory. */
static void note_write(const rf_resource *resource, const gpu_image_copy *written, uint32_t mips)
{
    gpu_resource *state = state_of(resource);
    for (gpu_image_copy *image = state->images; image; image = image->next)
        if (image != written)
            image->current &= ~mips;
    if (written) {
        state->stale |= mips;
        atomic_store(&state->was_stale, true);
    }
    if (state->images && state->in_heap)
        atomic_fetch_add(&resource->device->copy_changes, 1);
}

typedef struct claim {
    rf_resource *resource;
    bool writes;
} claim;

static void claim_locked(rf_job *job, void *arg)
{
    const claim *c = arg;
    update_linear(job, c->resource, ALL_MIPS);
    if (c->writes)
        note_write(c->resource, NULL, ALL_MIPS);
}

void gpu_claim_linear(rf_job *job, rf_resource *resource, bool writes)
{
    if (atomic_load(&state_of(resource)->images))
        gpu_run_locked(job, resource->device, claim_locked, &(claim){resource, writes});
}

void gpu_note_in_heap(rf_job *job, rf_resource *resource)
{
    update_linear(job, resource, ALL_MIPS);
    atomic_store(&state_of(resource)->in_heap, true);
}

/* ---- Images ---- */

static rf_view_descriptor describe_whole(const rf_view *view)
{
    rf_view whole = *view;
    whole.first_mip = 0;
    whole.mip_count = view->resource->desc.mips;
    return linear_describe_view(&whole);
}

static bool is_same_image(const rf_view_descriptor *x, const rf_view_descriptor *y)
{
    return x->address == y->address && x->layers == y->layers && x->kind == y->kind && x->format == y->format;
}

/* Images are only ever added, at the front, so this needs no lock. */
static gpu_image_copy *find_image(const rf_view *view)
{
    const rf_view_descriptor whole = describe_whole(view);
    gpu_image_copy *image = atomic_load(&state_of(view->resource)->images);
    while (image && !is_same_image(&image->whole, &whole))
        image = image->next;
    return image;
}

static void destroy_image(void *arg)
{
    gpu_image_copy *image = arg;
    gpu_device *gpu = image->resource->device->state;
    if (image->handle)
        gpu->driver->images->destroy(gpu, image);
}

void gpu_note_refusal(const gpu_image_copy *image)
{
    atomic_fetch_add(&image->resource->device->lost_images, 1);
}

/* Runs in the texture's job. An image that is refused stays in the list, so that it is asked for only once. */
static void add_image(rf_job *owner, void *arg)
{
    const rf_view *view = arg;
    gpu_device *gpu = view->resource->device->state;
    gpu_resource *state = state_of(view->resource);
    gpu_image_copy *image = RF_NEW(owner, gpu_image_copy, 1);
    *image = (gpu_image_copy){.next = state->images, .resource = view->resource, .whole = describe_whole(view)};
    rf_defer(owner, destroy_image, image);
    gpu->driver->images->create(owner, gpu, image);
    if (!image->handle)
        gpu_note_refusal(image);
    atomic_store(&state->images, image);
}

/* A launch with a UAV in a heap only counts that, so that its cost does not grow with the heap. */
static void note_unseen_writes(const rf_resource *resource)
{
    const gpu_device *gpu = resource->device->state;
    gpu_resource *state = state_of(resource);
    if (gpu_is_callers(resource) || (state->in_heap && state->heap_writes != gpu->heap_writes))
        for (gpu_image_copy *image = state->images; image; image = image->next)
            image->current &= state->stale;
    state->heap_writes = gpu->heap_writes;
}

gpu_image_copy *gpu_use_image(rf_job *job, const rf_view *view)
{
    rf_resource *resource = view->resource;
    rf_error error;
    if (!find_image(view))
        rf_check(job, rf_try(&resource->job, &error, add_image, (void *)view), &error);
    gpu_image_copy *image = find_image(view);
    if (!image->handle)
        return NULL;
    note_unseen_writes(resource);
    const uint32_t missing = mips_of(view) & ~image->current;
    update_linear(job, resource, missing);
    for (uint32_t due = missing; due; due &= due - 1)
        copy_mip(job, image, (uint32_t)__builtin_ctz(due), true);
    image->current |= missing;
    return image;
}

/* ---- The choice ---- */

/* Mips are tracked, and layers are not. */
static bool may_write_image(const rf_view *view)
{
    return view->layer_count == view->resource->desc.layers && !is_pinned(view->resource);
}

bool gpu_image_saves_copies(const rf_view *view, bool writes, unsigned use)
{
    const gpu_image_copy *image = may_write_image(view) ? find_image(view) : NULL;
    return image && atomic_load(&image->uses) & use && (writes || atomic_load(&state_of(view->resource)->was_stale));
}

static bool is_texture_binding(const rf_binding_info *binding)
{
    return rf_kind_describe(view_kind_for(binding->kind))->is_texture;
}

bool gpu_binds_textures(const ir_module *module)
{
    for (uint32_t i = 0; i < module->bindings.count; i++)
        if (is_texture_binding(&module->bindings.at[i]))
            return true;
    return false;
}

static const rf_view *texture_in(const device_slot *slot)
{
    return slot->view && rf_kind_describe(slot->view->kind)->is_texture ? slot->view : NULL;
}

/* By way of its bits, a handle can reach the textures of another binding. */
static bool makes_handle_from_bits(const ir_inst *in)
{
    return in->op == RF_OP_handle_from_bits;
}

/* Whether all the UAVs of each texture use one copy of it, which they may write. */
static bool writers_agree(rf_job *job, const ir_module *module, const device_range *ranges, const binding_facts *facts)
{
    RF_ARRAY(rf_view_descriptor) copies = {0}; /* zeros for linear memory */
    rf_map numbers = {0};                      /* of each texture: 1 + an index into those */
    for (uint32_t i = 0; i < module->bindings.count; i++) {
        if (module->bindings.at[i].reg_class != RF_CLASS_UAV || !is_texture_binding(&module->bindings.at[i]))
            continue;
        if (ranges[i].heap)
            return false;
        for (uint32_t k = 0; k < ranges[i].count; k++) {
            const rf_view *view = texture_in(&ranges[i].slots[k]);
            if (!view)
                continue;
            const rf_view_descriptor copy = facts[i].in_image ? describe_whole(view) : (rf_view_descriptor){0};
            uint32_t *number = rf_map_slot(job, &numbers, (uintptr_t)view->resource);
            if (!*number)
                *number = 1 + RF_PUSH(job, &copies, copy);
            if (!is_same_image(&copies.at[*number - 1], &copy) || (facts[i].in_image && !may_write_image(view)))
                return false;
        }
    }
    return true;
}

const binding_facts *gpu_choose_images(rf_job *job, const device_kernel *kernel, const device_dispatch *dispatch,
                                       binding_facts *plain)
{
    const gpu_device *gpu = kernel->device->state;
    const ir_module *module = kernel->shader.module;
    if (!gpu->driver->images || !gpu_binds_textures(module))
        return plain;
    const bool has_refused = atomic_load(&kernel->device->lost_images);
    for (uint32_t i = 0; i < module->bindings.count; i++)
        plain[i].may_lack_objects = has_refused && module->bindings.at[i].reg_class == RF_CLASS_SRV;
    if (ir_module_has(module, makes_handle_from_bits))
        return plain;
    binding_facts *facts = rf_memdup(job, plain, module->bindings.count * sizeof *plain);
    gpu->driver->images->prefer(job, kernel, dispatch, facts);
    if (!writers_agree(job, module, dispatch->ranges, facts))
        for (uint32_t i = 0; i < module->bindings.count; i++)
            facts[i].in_image &= module->bindings.at[i].reg_class != RF_CLASS_UAV;
    return facts;
}

/* ---- Launches ---- */

/* A walk over the textures that are bound outside heaps. */
typedef struct bound_texture {
    const gpu_launch *launch;
    uint32_t binding, next;
    const rf_view *view;
    bool is_uav, in_image;
} bound_texture;

static bool next_texture(bound_texture *t)
{
    const ir_module *module = t->launch->kernel->shader.module;
    for (; t->binding < module->bindings.count; t->binding++, t->next = 0) {
        const rf_binding_info *binding = &module->bindings.at[t->binding];
        const device_range *range = &t->launch->dispatch->ranges[t->binding];
        while (!range->heap && t->next < range->count) {
            t->view = texture_in(&range->slots[t->next++]);
            t->is_uav = binding->reg_class == RF_CLASS_UAV;
            t->in_image = t->launch->facts && t->launch->facts[t->binding].in_image;
            /* A view of another kind is as the null one, unless bits take it elsewhere. */
            if (t->view && (!t->in_image || t->view->kind == view_kind_for(binding->kind)))
                return true;
        }
    }
    return false;
}

void gpu_use_linear(rf_job *job, const gpu_launch *launch, const bool *spared)
{
    const bool has_bits = ir_module_has(launch->kernel->shader.module, makes_handle_from_bits);
    for (bound_texture t = {launch}; next_texture(&t);)
        if (!t.in_image && (has_bits || t.is_uav || !spared[t.binding]))
            update_linear(job, t.view->resource, mips_of(t.view));
}

void gpu_note_launch_writes(const gpu_launch *launch)
{
    rf_device *device = launch->kernel->device;
    const ir_module *module = launch->kernel->shader.module;
    bool writes_textures = false, writes_heap = false;
    for (uint32_t i = 0; i < module->bindings.count; i++) {
        const bool is_uav = module->bindings.at[i].reg_class == RF_CLASS_UAV;
        writes_textures |= is_uav && is_texture_binding(&module->bindings.at[i]);
        writes_heap |= is_uav && launch->dispatch->ranges[i].heap;
    }
    if (!writes_textures)
        return;
    if (writes_heap) {
        ((gpu_device *)device->state)->heap_writes++;
        atomic_fetch_add(&device->copy_changes, 1);
    }
    for (bound_texture t = {launch}; next_texture(&t);)
        if (t.is_uav)
            note_write(t.view->resource, t.in_image ? find_image(t.view) : NULL, mips_of(t.view));
}

/* A texture may have become pinned since the choice was made. */
void gpu_return_copies(rf_job *job, const gpu_launch *launch)
{
    for (bound_texture t = {launch}; next_texture(&t);)
        if (is_pinned(t.view->resource))
            update_linear(job, t.view->resource, ALL_MIPS);
}
