/* What a shader's bindings find in the registers, the heaps and the root arguments of a run. */
#include "runtime/bindings.h"
#include "spec/root.h"

/* One binding, whose slots are being gathered. */
typedef struct resolver {
    rf_job *job;
    const rf_bindings *bindings;
    const rf_binding_info *binding;
    bool *reads_views; /* whether the heap of views has been told of this run */
    RF_ARRAY(device_slot) slots;
} resolver;

static void set_slot(resolver *r, uint32_t element, device_slot slot)
{
    if (element >= RF_MAX_DESCRIPTORS)
        rf_fail(r->job, RF_ERR_LIMIT, "element %u of '%s' is bound; the limit is %d descriptors in an array", element,
                r->binding->name, RF_MAX_DESCRIPTORS);
    while (r->slots.count <= element)
        RF_PUSH(r->job, &r->slots, (device_slot){0});
    r->slots.at[element] = slot;
}

static const rf_heap *heap_of(const resolver *r)
{
    const bool samplers = r->binding->reg_class == RF_CLASS_SAMPLER;
    const rf_heap *shared = r->bindings->shared_heaps[samplers];
    const rf_heap *heap = shared ? shared : r->bindings->own_heaps[samplers];
    if (heap && !samplers && !*r->reads_views) {
        heap_begin_run(r->job, heap);
        *r->reads_views = true;
    }
    return heap;
}

/* ---- Through a root signature ---- */

/* The elements of the binding that lie in a run of a signature's registers. */
typedef struct overlap {
    uint32_t element, count;
    uint32_t into_run; /* how far the first of them is */
} overlap;

static overlap overlap_with(const rf_binding_info *binding, const rf_root_range *run)
{
    const uint32_t first = RF_MAX(binding->reg, run->reg);
    const uint64_t end = RF_MIN((uint64_t)binding->reg + binding->count, (uint64_t)run->reg + run->count);
    if (run->reg_class != binding->reg_class || run->space != binding->space || end <= first)
        return (overlap){0};
    return (overlap){.element = first - binding->reg, .count = (uint32_t)(end - first), .into_run = first - run->reg};
}

static void add_static_samplers(resolver *r, root_walk walk)
{
    while (root_next(&walk)) {
        const overlap part = overlap_with(r->binding, &walk.registers);
        if (!part.count || !walk.first.static_sampler)
            continue;
        rf_sampler *sampler = RF_NEW(r->job, rf_sampler, 1);
        *sampler = sampler_complete(r->job, walk.first.static_sampler->sampler);
        set_slot(r, part.element, (device_slot){.sampler = sampler});
    }
}

/* NULL if it has not been given. That is refused only at a single register, as an unbound one is. */
static const root_argument *argument_for(const resolver *r, const rf_root_parameter *parameter)
{
    const rf_binding_info *binding = r->binding;
    const uint32_t number = (uint32_t)(parameter - r->bindings->signature->parameters);
    const root_argument *argument = &r->bindings->arguments.at[number];
    if (!argument->given && binding->count == 1)
        rf_fail(r->job, RF_ERR_ARGUMENT, "root parameter %u has no argument, but the shader uses its %c%u, space %u",
                number, ir_register_letter(binding->reg_class), binding->reg, binding->space);
    return argument->given ? argument : NULL;
}

/* A null descriptor must follow a range, so only one that ends with the heap stays there. Others are copied out. */
static device_range resolve_in_root(resolver *r, root_walk walk)
{
    const bool in_root = root_holds_directly(walk.signature, walk.stage, r->binding);
    if (r->binding->reg_class == RF_CLASS_SAMPLER)
        add_static_samplers(r, walk);
    while (root_next(&walk)) {
        const overlap part = overlap_with(r->binding, &walk.registers);
        const rf_root_parameter *parameter = walk.first.parameter;
        const root_argument *argument = part.count && parameter ? argument_for(r, parameter) : NULL;
        if (!argument)
            continue;
        if (parameter->kind != RF_ROOT_TABLE) {
            set_slot(r, part.element, content_as_slot(&argument->content));
            continue;
        }
        const device_range rest = heap_range(heap_of(r), argument->table + walk.first.offset + part.into_run);
        if (!part.element && r->binding->count == RF_UNBOUNDED && walk.registers.count == RF_UNBOUNDED)
            return rest;
        for (uint32_t i = 0; i < RF_MIN(part.count, rest.count); i++)
            set_slot(r, part.element + i, rest.slots[i]);
    }
    return (device_range){r->slots.count, r->slots.at, .in_root = in_root};
}

static bool has_any_of(root_walk walk, const rf_binding_info *binding)
{
    while (root_next(&walk))
        if (overlap_with(binding, &walk.registers).count)
            return true;
    return false;
}

/* ---- By register ---- */

/* Looks up each register or looks through what is bound, whichever are fewer. */
static void add_bound(resolver *r)
{
    const rf_binding_info *binding = r->binding;
    const rf_map *index = &r->bindings->index[binding->reg_class];
    const place *places = r->bindings->places[binding->reg_class].at;
    const uint32_t bound = r->bindings->places[binding->reg_class].count;
    for (uint32_t i = 0; i < RF_MIN(binding->count, bound); i++) {
        const uint64_t key = place_key(binding->space, binding->reg + i);
        const uint32_t position = binding->count < bound ? rf_map_get(index, key) : i + 1;
        const place *p = position ? &places[position - 1] : NULL;
        if (p && p->space == binding->space && p->reg >= binding->reg && p->reg - binding->reg < binding->count)
            set_slot(r, p->reg - binding->reg, content_as_slot(&p->content));
    }
}

/* `own` walks the shader's own signature. */
static device_range resolve_registers(resolver *r, root_walk own)
{
    add_bound(r);
    if (r->binding->reg_class == RF_CLASS_SAMPLER)
        add_static_samplers(r, own);
    /* In Direct3D a root descriptor is only an address, which is neither raw nor structured. */
    const bool in_root = root_holds_directly(own.signature, own.stage, r->binding);
    if (in_root && r->slots.count)
        r->slots.at[0].strict = false;
    return (device_range){r->slots.count, r->slots.at, .in_root = in_root};
}

/* ---- A module ---- */

static device_range resolve(resolver *r, const rf_root_signature *own, rf_stage stage)
{
    const rf_binding_info *binding = r->binding;
    if (binding->in_heap)
        return heap_range(heap_of(r), 0);
    if (binding->reg == UINT32_MAX)
        rf_fail(r->job, RF_ERR_ARGUMENT, "'%.100s' has no register(), so nothing can be bound to it", binding->name);
    const root_walk given = {r->bindings->signature, stage};
    const device_range range =
        has_any_of(given, binding) ? resolve_in_root(r, given) : resolve_registers(r, (root_walk){own, stage});
    if (binding->count == 1 && !(range.count && device_slot_held(range.slots).bound))
        rf_fail(r->job, RF_ERR_ARGUMENT,
                "nothing is bound to %c%u, space %u, which the shader uses as the %s%s%.100s%s",
                ir_register_letter(binding->reg_class), binding->reg, binding->space, rf_kind_name(binding->kind),
                *binding->name ? " '" : "", binding->name, *binding->name ? "'" : "");
    return range;
}

device_range *bindings_resolve(rf_job *job, const rf_device *device, const rf_bindings *bindings,
                               const ir_module *module, const rf_root_signature *root, const bool *used)
{
    static const rf_bindings none;
    device_refuse_orphan(job, device);
    if (bindings && bindings->device != device)
        rf_fail(job, RF_ERR_ARGUMENT, "the bindings belong to another device");
    device_range *ranges = RF_NEW(job, device_range, module->bindings.count);
    const rf_stage stage = module->entries.at[0].info.stage;
    bool reads_views = false;
    for (uint32_t i = 0; i < module->bindings.count; i++) {
        resolver r = {job, bindings ? bindings : &none, &module->bindings.at[i], &reads_views};
        if (used[i])
            ranges[i] = resolve(&r, root, stage);
    }
    return ranges;
}
