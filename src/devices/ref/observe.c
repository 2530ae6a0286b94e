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
    observer **link = &((ref_state *)device->state)->observers;
    while (*link && !(*link)->comes_last)
        link = &(*link)->next;
    added->next = *link;
    *link = added;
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

rf_debugger *ref_debugger(const rf_device *device)
{
    return device->ops == &ref_device ? ((const ref_state *)device->state)->debugger : NULL;
}

bool ref_wants_variables(const rf_device *device)
{
    const ref_state *state = device->ops == &ref_device ? device->state : NULL;
    return state && (state->debugger || state->counts_lines || (state->checker && state->traces));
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
    if (out.counter)
        all->list.at[out.counter - 1].has_counters = true;
    uint32_t *alignment = &all->list.at[out.memory - 1].texel_alignment;
    uint32_t sizes = *alignment | (uint32_t)view->offset | (view->format ? rf_format_describe(view->format)->bytes : 0);
    *alignment = sizes & -sizes;
    return out;
}

static observed_binding *describe_bindings(rf_job *job, memories *all, const device_shader *shader,
                                           const device_range *ranges)
{
    const ir_module *module = shader->module;
    observed_binding *bindings = RF_NEW(job, observed_binding, module->bindings.count);
    for (uint32_t i = 0; i < module->bindings.count; i++) {
        observed_slot *slots = RF_NEW(job, observed_slot, ranges[i].count);
        for (uint32_t k = 0; k < ranges[i].count; k++)
            slots[k] = describe_slot(job, all, &ranges[i].slots[k]);
        bindings[i] = (observed_binding){slots, ranges[i].in_root};
    }
    return bindings;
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

static void end_all(const observer *o, const interp_observer *watchers)
{
    for (const interp_observer *watcher = watchers; watcher; watcher = watcher->next, o = o->next)
        if (o->end)
            o->end(watcher->context);
}

/* Locks the device until the job ends, and gives its observers. */
static const observer *lock_observers(rf_job *job, rf_device *device)
{
    ref_state *state = device->state;
    device_lock(device, &state->lock);
    rf_defer(job, unlock, device);
    return state->observers;
}

static void repeat_dispatch(rf_job *job, const observed_dispatch *dispatch, const interp_launch *launch)
{
    interp_run(job, dispatch->program, launch);
}

void ref_run_observed(rf_job *job, rf_device *device, const device_shader *shader, const device_dispatch *dispatch,
                      const interp_program *program, uint64_t number, const interp_launch *launch)
{
    memories all = {0};
    observed_dispatch observed = {.program = program, .number = number, .launch = launch, .repeat = repeat_dispatch};
    observed.bindings = describe_bindings(job, &all, shader, dispatch->ranges);
    observed.memory_count = all.list.count;
    observed.memories = all.list.at;

    const observer *observers = lock_observers(job, device);
    interp_launch watched = *launch;
    watched.observers = begin_all(job, observers, &observed);
    interp_run(job, program, &watched);
    end_all(observers, watched.observers);
}

/* ---- A draw ---- */

typedef struct watched_draw {
    observed_draw observed; /* first, so that a stage's `draw` leads here */
    const ref_drawing *drawing;
    device_draw before; /* as it was before stream output moved on */
    observed_dispatch stages[RASTER_MOST_STAGES];
} watched_draw;

static void repeat_draw(rf_job *job, const observed_dispatch *stage, const interp_launch *launch)
{
    const watched_draw *w = (const watched_draw *)stage->draw;
    ref_drawing drawing = *w->drawing;
    device_draw draw = w->before;
    drawing.launches[stage - w->stages] = *launch;
    draw_run(job, drawing.program, &draw, drawing.launches);
}

static void mark_drawn(memories *all, uint32_t memory)
{
    if (memory)
        all->list.at[memory - 1].drawn = true;
}

static bool writes_stencil(const rf_stencil_face *face)
{
    return face->kept_bits != UINT8_MAX && (face->fail || face->depth_fail || face->pass);
}

static bool writes_target(const rf_graphics_desc *desc, uint32_t index)
{
    if (index < RF_MAX_TARGETS)
        return true;
    return (desc->depth_compare != RF_COMPARE_NONE && !desc->depth_read_only) || writes_stencil(&desc->stencil_front) ||
           writes_stencil(&desc->stencil_back);
}

static void describe_targets(rf_job *job, memories *all, watched_draw *w)
{
    const device_draw *draw = &w->before;
    for (uint32_t i = 0; i <= RF_MAX_TARGETS; i++) {
        const device_target *target = i < RF_MAX_TARGETS ? &draw->targets[i] : &draw->depth;
        if (!target->resource)
            continue;
        w->observed.targets[i] = (observed_target){
            .memory = memory_of(job, all, target->resource),
            .address = target->resource->address + target->offset,
            .layer_pitch = target->layer_pitch,
            .layers = draw->layers,
            .is_written = writes_target(&w->drawing->state->desc, i),
        };
        mark_drawn(all, w->observed.targets[i].memory);
    }
    for (uint32_t i = 0; i < RF_MAX_STREAMS; i++)
        mark_drawn(all, memory_of(job, all, draw->stream_targets[i].resource));
}

static void describe_stages(rf_job *job, memories *all, watched_draw *w)
{
    const raster_state *state = w->drawing->state;
    const device_range *ranges = w->before.ranges;
    for (uint32_t i = 0; i < state->stage_count; i++) {
        const device_shader *shader = &state->stages[i];
        const observed_binding *bindings = describe_bindings(job, all, shader, ranges);
        for (uint32_t k = 0; k < shader->module->bindings.count; k++)
            for (uint32_t slot = 0; shader->usage.written[k] && slot < ranges[k].count; slot++) {
                mark_drawn(all, bindings[k].slots[slot].memory);
                mark_drawn(all, bindings[k].slots[slot].counter);
            }
        w->stages[i] = (observed_dispatch){
            .program = draw_code(w->drawing->program, i),
            .number = w->drawing->number + i,
            .launch = &w->drawing->launches[i],
            .bindings = bindings,
            .draw = &w->observed,
            .repeat = repeat_draw,
        };
        ranges += shader->module->bindings.count;
    }
}

void ref_draw_observed(rf_job *job, rf_device *device, const ref_drawing *drawing, device_draw *draw)
{
    const uint32_t stages = drawing->state->stage_count;
    watched_draw w = {.observed.first_stage = drawing->state->stages[0].stage, .drawing = drawing, .before = *draw};
    memories all = {0};
    describe_stages(job, &all, &w);
    describe_targets(job, &all, &w);

    const observer *observers = lock_observers(job, device);
    ref_drawing watched = *drawing;
    for (uint32_t i = 0; i < stages; i++) {
        w.stages[i].memory_count = all.list.count;
        w.stages[i].memories = all.list.at;
        watched.launches[i].observers = begin_all(job, observers, &w.stages[i]);
    }
    if (!draw_run(job, watched.program, draw, watched.launches))
        return; /* a repeat would not stop where this run has */
    for (uint32_t i = 0; i < stages; i++)
        end_all(observers, watched.launches[i].observers);
}
