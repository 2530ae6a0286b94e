/* A ref device's observers. They are told what a dispatch has bound: the resources behind the descriptors, and how
 * those were named. */
#include "base/map.h"
#include "devices/linear.h"
#include "devices/ref/ref.h"

/* ---- The list ---- */

/* The link that leads to an observer, or the last one. */
static observer **find_link(rf_device *device, const observer *wanted)
{
    observer **link = &((ref_state *)device->state)->observers;
    while (*link && *link != wanted)
        link = &(*link)->next;
    return link;
}

void ref_attach(rf_device *device, observer *added)
{
    added->next = NULL;
    *find_link(device, NULL) = added;
}

void ref_detach(rf_device *device, const observer *removed)
{
    observer **link = find_link(device, removed);
    if (*link)
        *link = removed->next;
}

bool ref_has_checker(const rf_device *device)
{
    return device->ops == &ref_device && ((const ref_state *)device->state)->checker;
}

/* ---- What is bound ---- */

typedef struct memories {
    RF_ARRAY(observed_memory) list;
    rf_map index; /* a resource to 1 + its position */
} memories;

static uint32_t memory_of(rf_job *job, memories *all, const rf_resource *resource)
{
    if (!resource)
        return 0;
    uint32_t *number = rf_map_slot(job, &all->index, (uintptr_t)resource);
    if (!*number)
        *number = 1 + RF_PUSH(job, &all->list,
                              (observed_memory){resource->desc.name ? resource->desc.name : "",
                                                (uint8_t *)(uintptr_t)resource->address,
                                                linear_resource_size(&resource->desc),
                                                linear_format(resource->desc.format), 4});
    return *number;
}

static observed_slot describe_slot(rf_job *job, memories *all, const device_slot *slot)
{
    const rf_view *view = slot->view;
    if (!view)
        return (observed_slot){.held = device_slot_held(slot)};
    observed_slot out = {.held = device_slot_held(slot), .memory = memory_of(job, all, view->resource)};
    out.counter = memory_of(job, all, view->counter);
    uint32_t *alignment = &all->list.at[out.memory - 1].texel_alignment;
    uint32_t sizes = *alignment | (uint32_t)view->offset | (view->format ? rf_format_describe(view->format)->bytes : 0);
    *alignment = sizes & -sizes;
    return out;
}

static observed_dispatch describe_bindings(rf_job *job, const device_shader *shader, const device_dispatch *dispatch)
{
    const ir_module *module = shader->module;
    observed_binding *bindings = RF_NEW(job, observed_binding, module->bindings.count);
    memories all = {0};
    for (uint32_t i = 0; i < module->bindings.count; i++) {
        const device_range *range = &dispatch->ranges[i];
        observed_slot *slots = RF_NEW(job, observed_slot, range->count);
        for (uint32_t k = 0; k < range->count; k++)
            slots[k] = describe_slot(job, &all, &range->slots[k]);
        bindings[i] = (observed_binding){slots, range->in_root};
    }
    return (observed_dispatch){.memory_count = all.list.count, .memories = all.list.at, .bindings = bindings};
}

/* ---- A dispatch ---- */

static void unlock(void *object)
{
    rf_device *device = object;
    device_unlock(device, &((ref_state *)device->state)->lock);
}

/* Gives a list in the same order. */
static const interp_observer *begin_all(rf_job *job, const observer *first, const observed_dispatch *observed)
{
    const interp_observer *watchers = NULL, **link = &watchers;
    for (const observer *o = first; o; o = o->next) {
        interp_observer *watcher = RF_NEW(job, interp_observer, 1);
        *watcher = o->begin(job, o->context, observed);
        *link = watcher;
        link = &watcher->next;
    }
    return watchers;
}

void ref_run_observed(rf_job *job, rf_device *device, const device_shader *shader, const device_dispatch *dispatch,
                      const interp_program *program, const interp_launch *launch)
{
    ref_state *state = device->state;
    observed_dispatch observed = describe_bindings(job, shader, dispatch);
    observed.program = program;
    observed.launch = launch;
    device_lock(device, &state->lock);
    rf_defer(job, unlock, device);

    interp_launch watched = *launch;
    watched.observers = begin_all(job, state->observers, &observed);
    interp_run(job, program, &watched);
    const observer *o = state->observers;
    for (const interp_observer *watcher = watched.observers; watcher; watcher = watcher->next, o = o->next)
        if (o->end)
            o->end(watcher->context);
}
