/* Tells the checker what a dispatch has bound: the resources behind the descriptors, and how they were named. */
#include "devices/linear.h"
#include "devices/ref/ref.h"

#include <refract/root.h>

typedef struct memories {
    RF_ARRAY(check_memory) list;
    rf_map index; /* a resource to 1 + its position */
} memories;

static uint32_t memory_of(rf_job *job, memories *all, const rf_resource *resource)
{
    if (!resource)
        return 0;
    uint32_t *number = rf_map_slot(job, &all->index, (uintptr_t)resource);
    if (!*number)
        *number =
            1 + RF_PUSH(job, &all->list,
                        (check_memory){resource->desc.name ? resource->desc.name : "",
                                       (uint8_t *)(uintptr_t)resource->address, linear_resource_size(&resource->desc),
                                       linear_format(resource->desc.format), 4});
    return *number;
}

static check_slot describe_slot(rf_job *job, memories *all, const device_slot *slot)
{
    const rf_view *view = slot->view;
    if (!view)
        return (check_slot){.held = device_slot_held(slot)};
    check_slot out = {.held = device_slot_held(slot), .memory = memory_of(job, all, view->resource)};
    out.counter = memory_of(job, all, view->counter);
    uint32_t *alignment = &all->list.at[out.memory - 1].texel_alignment;
    uint32_t sizes = *alignment | (uint32_t)view->offset | (view->format ? rf_format_describe(view->format)->bytes : 0);
    *alignment = sizes & -sizes;
    return out;
}

static bool is_in_root(const device_shader *shader, const rf_binding_info *binding)
{
    const rf_root_location found =
        rf_root_locate(shader->root_signature, shader->stage, binding->reg_class, binding->space, binding->reg);
    return !binding->in_heap && found.parameter && found.parameter->kind != RF_ROOT_TABLE;
}

static void unlock(void *object)
{
    rf_checker *checker = object;
    device_unlock(checker->device, &checker->lock);
}

void ref_check(rf_job *job, const device_kernel *kernel, const device_dispatch *dispatch, const interp_launch *launch)
{
    const ir_module *module = kernel->shader.module;
    rf_checker *checker = kernel->device->state;
    check_binding *bindings = RF_NEW(job, check_binding, module->bindings.count);
    memories all = {0};
    for (uint32_t i = 0; i < module->bindings.count; i++) {
        const device_range *range = &dispatch->ranges[i];
        check_slot *slots = RF_NEW(job, check_slot, range->count);
        for (uint32_t k = 0; k < range->count; k++)
            slots[k] = describe_slot(job, &all, &range->slots[k]);
        bindings[i] = (check_binding){slots, is_in_root(&kernel->shader, &module->bindings.at[i])};
    }
    device_lock(kernel->device, &checker->lock);
    rf_defer(job, unlock, checker);
    check_dispatch(job, checker, kernel->state, launch,
                   &(check_inputs){all.list.count, all.list.at, bindings, dispatch->tile, dispatch->tiles});
}
