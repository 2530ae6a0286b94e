/* What registers and heap slots hold, and how a module's bindings find it. */
#include "base/arguments.h"
#include "base/map.h"
#include "runtime/runtime.h"
#include "spec/root.h"

#include <string.h>

enum { CLASSES = RF_CLASS_SAMPLER + 1 };

typedef struct place {
    uint32_t space, reg;
    bool null, strict;
    rf_class reg_class;
    rf_resource *constants; /* owned */
    union {
        rf_view view;
        rf_sampler sampler;
    };
} place;

/* The resource heap counts as the space RF_HEAP of the t registers. */
struct rf_bindings {
    rf_job job;
    rf_device *device;
    RF_ARRAY(place) places[CLASSES];
    rf_map index[CLASSES]; /* space and register to 1 + a position in places */
};

static uint64_t key_of(uint32_t space, uint32_t reg)
{
    return (uint64_t)space << 32 | reg;
}

static rf_class class_in(uint32_t space, rf_class reg_class)
{
    return space == RF_HEAP && reg_class != RF_CLASS_SAMPLER ? RF_CLASS_SRV : reg_class;
}

static void create(rf_job *job, void *device)
{
    ((rf_bindings *)job)->device = device;
}

rf_status rf_bindings_create(rf_device *device, rf_bindings **bindings, rf_error *error)
{
    if (NO_RESULT(error, bindings) || MISSING(error, device))
        return RF_ERR_ARGUMENT;
    rf_status status;
    *bindings = object_create(sizeof **bindings, create, device, &status, error);
    return status;
}

void rf_bindings_destroy(rf_bindings *bindings)
{
    for (int c = 0; bindings && c < CLASSES; c++)
        for (uint32_t i = 0; i < bindings->places[c].count; i++)
            rf_resource_destroy(bindings->places[c].at[i].constants);
    object_destroy(bindings);
}

/* ---- Binding ---- */

typedef struct request {
    rf_class reg_class;
    bool is_sampler;
    place place;
    const void *desc;
} request;

static void bind(rf_job *job, void *arg)
{
    rf_bindings *bindings = (rf_bindings *)job;
    request *r = arg;
    place *p = &r->place;
    job->file = NULL;
    if (!r->is_sampler && (unsigned)r->reg_class >= RF_CLASS_SAMPLER)
        rf_fail(job, RF_ERR_ARGUMENT, "a view goes in a t, u or b register; rf_bind_sampler binds samplers");
    if (p->space == RF_HEAP && p->reg >= RF_MAX_DESCRIPTORS)
        rf_fail(job, RF_ERR_LIMIT, "heap slot %u is past the limit of %d descriptors", p->reg, RF_MAX_DESCRIPTORS);
    if (r->is_sampler) {
        p->sampler = sampler_complete(job, r->desc);
    } else {
        rf_view given;
        RF_READ_DESC(job, rf_view, &given, r->desc);
        p->view = view_complete(job, bindings->device, &given);
        p->strict = given.kind != RF_KIND_NONE;
    }
    p->reg_class = r->reg_class;
    p->null = r->is_sampler ? !r->desc : !p->view.resource;
    if (r->reg_class == RF_CLASS_UAV && texel_format(p->view.format)->is_compressed)
        rf_fail(job, RF_ERR_ARGUMENT, "%s: a shader cannot write the format %s", p->view.resource->job.file,
                rf_format_describe(p->view.format)->name);

    rf_class c = class_in(p->space, r->reg_class);
    RF_RESERVE(job, &bindings->places[c], 1);
    uint32_t *position = rf_map_slot(job, &bindings->index[c], key_of(p->space, p->reg));
    if (*position)
        rf_resource_destroy(bindings->places[c].at[*position - 1].constants);
    else
        *position = ++bindings->places[c].count;
    bindings->places[c].at[*position - 1] = *p;
}

rf_status rf_bind(rf_bindings *bindings, rf_class reg_class, uint32_t space, uint32_t reg, const rf_view *view,
                  rf_error *error)
{
    if (MISSING(error, bindings))
        return RF_ERR_ARGUMENT;
    return rf_try(&bindings->job, error, bind, &(request){reg_class, false, {space, reg}, view});
}

rf_status rf_bind_sampler(rf_bindings *bindings, uint32_t space, uint32_t reg, const rf_sampler *sampler,
                          rf_error *error)
{
    if (MISSING(error, bindings))
        return RF_ERR_ARGUMENT;
    return rf_try(&bindings->job, error, bind, &(request){RF_CLASS_SAMPLER, true, {space, reg}, sampler});
}

rf_status rf_bind_constants(rf_bindings *bindings, uint32_t space, uint32_t reg, const void *data, size_t size,
                            rf_error *error)
{
    if (MISSING(error, bindings))
        return RF_ERR_ARGUMENT;
    if (size > RF_MAX_CONSTANT_BYTES)
        return rf_set_error(error, RF_ERR_LIMIT, "b%u has %zu bytes of constants; the limit is %d", reg, size,
                            RF_MAX_CONSTANT_BYTES);
    request r = {RF_CLASS_CBV, false, {space, reg}};
    rf_resource_desc desc = {sizeof desc, .name = "constants", .size = rf_align_up(RF_MAX(size, 1), 16)};
    rf_status status = rf_resource_create(bindings->device, &desc, &r.place.constants, error);
    if (status == RF_OK)
        status = rf_resource_write(r.place.constants, 0, data, size, error);
    r.desc = RF_DESC(rf_view, .resource = r.place.constants, .kind = RF_KIND_CONSTANT_BUFFER);
    if (status == RF_OK)
        status = rf_try(&bindings->job, error, bind, &r);
    if (status != RF_OK)
        rf_resource_destroy(r.place.constants);
    return status;
}

/* ---- Resolving ---- */

typedef RF_ARRAY(device_slot) slot_array;

static void set_slot(rf_job *job, slot_array *slots, const rf_binding_info *binding, uint32_t element, device_slot slot)
{
    if (element >= RF_MAX_DESCRIPTORS)
        rf_fail(job, RF_ERR_LIMIT, "element %u of '%s' is bound; the limit is %d descriptors in an array", element,
                binding->name, RF_MAX_DESCRIPTORS);
    while (slots->count <= element)
        RF_PUSH(job, slots, (device_slot){0});
    slots->at[element] = slot;
}

static bool covers(const rf_binding_info *binding, uint32_t space, uint32_t reg)
{
    return space == (binding->in_heap ? RF_HEAP : binding->space) && reg >= binding->reg &&
           reg - binding->reg < binding->count;
}

/* Looks up each register or looks through what is bound, whichever are fewer. */
static void add_bound(rf_job *job, slot_array *slots, const rf_binding_info *binding, const rf_bindings *bindings)
{
    uint32_t space = binding->in_heap ? RF_HEAP : binding->space;
    rf_class c = class_in(space, binding->reg_class);
    uint32_t bound = bindings->places[c].count;
    for (uint32_t i = 0; i < RF_MIN(binding->count, bound); i++) {
        uint32_t position =
            binding->count < bound ? rf_map_get(&bindings->index[c], key_of(space, binding->reg + i)) : i + 1;
        const place *p = position ? &bindings->places[c].at[position - 1] : NULL;
        if (!p || !covers(binding, p->space, p->reg))
            continue;
        device_slot slot = {.null = p->null, .strict = p->strict, .reg_class = p->reg_class};
        if (!p->null && c == RF_CLASS_SAMPLER)
            slot.sampler = &p->sampler;
        else if (!p->null)
            slot.view = &p->view;
        set_slot(job, slots, binding, p->reg - binding->reg, slot);
    }
}

static void add_static_samplers(rf_job *job, slot_array *slots, const rf_binding_info *binding,
                                const rf_root_signature *root, rf_stage stage)
{
    root_walk walk = {root, stage};
    while (root_next(&walk)) {
        const rf_static_sampler *fixed = walk.first.static_sampler;
        if (!fixed || !covers(binding, fixed->space, fixed->reg))
            continue;
        rf_sampler *sampler = RF_NEW(job, rf_sampler, 1);
        *sampler = sampler_complete(job, fixed->sampler);
        set_slot(job, slots, binding, fixed->reg - binding->reg, (device_slot){.sampler = sampler});
    }
}

static device_range resolve(rf_job *job, const rf_binding_info *binding, const rf_bindings *bindings,
                            const rf_root_signature *root, rf_stage stage)
{
    if (!binding->in_heap && binding->reg == UINT32_MAX)
        rf_fail(job, RF_ERR_ARGUMENT, "'%.100s' has no register(), so nothing can be bound to it", binding->name);
    slot_array slots = {0};
    if (bindings)
        add_bound(job, &slots, binding, bindings);
    if (root && !binding->in_heap && binding->reg_class == RF_CLASS_SAMPLER)
        add_static_samplers(job, &slots, binding, root, stage);
    /* In Direct3D a root descriptor is only an address, which is neither raw nor structured. */
    if (slots.count && root_holds_directly(root, stage, binding))
        slots.at[0].strict = false;
    if (binding->count == 1 && !slots.count)
        rf_fail(job, RF_ERR_ARGUMENT, "nothing is bound to %c%u, space %u, which the shader uses as the %s%s%.100s%s",
                ir_register_letter(binding->reg_class), binding->reg, binding->space, rf_kind_name(binding->kind),
                *binding->name ? " '" : "", binding->name, *binding->name ? "'" : "");
    return (device_range){slots.count, slots.at};
}

device_range *bindings_resolve(rf_job *job, const rf_device *device, const rf_bindings *bindings,
                               const ir_module *module, const rf_root_signature *root, const bool *used)
{
    device_refuse_orphan(job, device);
    if (bindings && bindings->device != device)
        rf_fail(job, RF_ERR_ARGUMENT, "the bindings belong to another device");
    used = used ? used : ir_find_usage(job, module).bindings;
    device_range *ranges = RF_NEW(job, device_range, module->bindings.count);
    rf_stage stage = module->entries.at[0].info.stage;
    const device_range *heaps[2] = {NULL, NULL};
    for (uint32_t i = 0; i < module->bindings.count; i++) {
        const rf_binding_info *binding = &module->bindings.at[i];
        const device_range **heap = &heaps[binding->reg_class == RF_CLASS_SAMPLER];
        if (!used[i])
            continue;
        ranges[i] = binding->in_heap && *heap ? **heap : resolve(job, binding, bindings, root, stage);
        if (binding->in_heap)
            *heap = &ranges[i];
    }
    return ranges;
}
