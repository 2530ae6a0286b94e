/* Resources as values. A structured buffer's type comes from debug info, and a constant buffer's from reflection, which
 * alone knows its packing. */
#include "observers/debug/value.h"

#include "interp/textures/sampler.h"

#include <refract/kit.h>
#include <string.h>

enum { TEXEL_BITS = 128, MOST_PATH_DEPTH = 128 };

struct resource_types {
    const source_type *one, *array;
    bool is_implicit; /* a cbuffer, whose members are names of their own */
};

static const source_type *keep(rf_job *job, source_type type)
{
    return rf_memdup(job, &type, sizeof type);
}

static const source_type *sequence(rf_job *job, source_kind kind, const char *name, const source_type *element,
                                   uint32_t count, uint64_t stride)
{
    return keep(job, (source_type){.kind = kind, .name = name, .count = count, .stride = stride, .element = element});
}

static const source_type *vector_of(rf_job *job, const source_type *scalar, uint32_t count, uint64_t stride)
{
    return sequence(job, SOURCE_VECTOR, rf_sprintf(job, "%s%u", scalar->name, count), scalar, count, stride);
}

/* ---- Constant buffers ---- */

static const source_type *member_type(rf_job *job, const rf_member_info *member)
{
    const source_type *scalar = scalar_type(member->type, member->is_signed), *type = scalar;
    const uint64_t apart = rf_align_up((member->row_major ? member->columns : member->rows) * scalar->size, 128);
    if (member->rows > 1) {
        const source_type *row = vector_of(job, scalar, member->columns, member->row_major ? scalar->size : apart);
        const char *name = rf_sprintf(job, "%s%ux%u", scalar->name, member->rows, member->columns);
        type = sequence(job, SOURCE_MATRIX, name, row, member->rows, member->row_major ? apart : scalar->size);
    } else if (member->columns > 1) {
        type = vector_of(job, scalar, member->columns, scalar->size);
    }
    if (!member->elements)
        return type;
    const char *name = rf_sprintf(job, "%s[%u]", type->name, member->elements);
    return sequence(job, SOURCE_ARRAY, name, type, member->elements, 8 * (uint64_t)member->element_stride);
}

/* Reflection has flattened the structs, as in "light[1].colour". This nests the members again whose names agree up to
 * `skipped`. An array of structs becomes a struct whose members are called "[0]" and so on. */
static const source_type *nest(rf_job *job, const source_member *flat, uint32_t count, size_t skipped, unsigned depth)
{
    RF_ARRAY(source_member) members = {0};
    for (uint32_t i = 0, same; i < count; i += same) {
        const char *name = flat[i].name + skipped + (flat[i].name[skipped] == '.');
        const size_t length = *name && depth < MOST_PATH_DEPTH ? 1 + strcspn(name + 1, ".[") : strlen(name);
        const size_t end = (size_t)(name - flat[i].name) + length;
        source_member member = {rf_strndup(job, name, length), flat[i].type, flat[i].offset};
        for (same = 1; name[length] && i + same < count; same++)
            if (strncmp(flat[i].name, flat[i + same].name, end) != 0 || !strchr(".[", flat[i + same].name[end]))
                break;
        if (name[length])
            member = (source_member){.name = member.name, .type = nest(job, flat + i, same, end, depth + 1)};
        if (length)
            RF_PUSH(job, &members, member);
    }
    return keep(job,
                (source_type){.kind = SOURCE_STRUCT, .name = "struct", .count = members.count, .members = members.at});
}

static const source_type *constants_type(rf_job *job, const rf_binding_info *binding)
{
    RF_ARRAY(source_member) flat = {0};
    for (uint32_t i = 0, field = 0; i < binding->member_count; i++) {
        const rf_member_info *member = &binding->members[i];
        const uint64_t offset = 8 * (uint64_t)member->offset;
        const uint32_t first_field = field;
        for (; field < binding->bit_field_count && binding->bit_fields[field].offset == member->offset; field++) {
            const rf_bit_field_info *bits = &binding->bit_fields[field];
            source_type type = *scalar_type(member->type, bits->is_signed);
            type.field_bits = bits->bits;
            RF_PUSH(job, &flat, (source_member){bits->name, keep(job, type), offset + bits->first_bit});
        }
        if (field == first_field)
            RF_PUSH(job, &flat, (source_member){member->name, member_type(job, member), offset});
    }
    return nest(job, flat.at, flat.count, 0, 0);
}

/* ---- Types ---- */

/* Without the arrays around it. NULL if debug info does not have it. */
static const source_type *declared_type(const ir_module *module, const char *name)
{
    for (uint32_t i = 0; i < module->globals.count; i++) {
        const source_type *type = module->globals.at[i]->type;
        if (strcmp(module->globals.at[i]->name, name) != 0)
            continue;
        while (type->kind == SOURCE_ARRAY)
            type = type->element;
        return type;
    }
    return NULL;
}

static const source_type *element_type(rf_job *job, const rf_binding_info *binding, const source_type *declared)
{
    const source_type *word = scalar_type(RF_I32, false);
    if (rf_kind_describe(binding->kind)->is_typed) {
        const source_type *channel = scalar_type(ir_is_float(binding->type) ? RF_F32 : RF_I32, binding->is_signed);
        const source_type *texel = declared ? declared->element : NULL;
        const uint32_t channels = texel ? RF_MAX(texel->count, 1u) << binding->is_wide : binding->channels;
        return channels == 1 ? channel : vector_of(job, channel, channels - 1 < 4 ? channels : 4, 32);
    }
    if (binding->kind != RF_KIND_STRUCTURED_BUFFER)
        return word;
    if (declared && declared->element)
        return declared->element;
    return sequence(job, SOURCE_ARRAY, rf_sprintf(job, "uint[%u]", binding->stride / 4), word, binding->stride / 4, 32);
}

static struct resource_types make_types(rf_job *job, const ir_module *module, const rf_binding_info *binding)
{
    const source_type *declared = declared_type(module, binding->name);
    const rf_kind_info *kind = rf_kind_describe(binding->kind);
    source_type one = {.kind = SOURCE_OPAQUE};
    if (binding->member_count) {
        one = *constants_type(job, binding);
        if (declared && one.count == 1 && one.members->type->kind == SOURCE_STRUCT) /* a ConstantBuffer<T> */
            one = *one.members->type;
    } else if (kind->is_typed || kind->is_untyped) {
        one = (source_type){.kind = SOURCE_ARRAY, .element = element_type(job, binding, declared), .stride = 32};
        if (kind->is_typed)
            one.stride = TEXEL_BITS;
        else if (binding->kind == RF_KIND_STRUCTURED_BUFFER)
            one.stride = 8 * (uint64_t)RF_MAX(binding->stride, 1u);
    }
    one.name = declared ? declared->name : kind->name;
    const source_type array = {.kind = SOURCE_ARRAY, .name = rf_sprintf(job, "%s[]", one.name)};
    return (struct resource_types){keep(job, one), keep(job, array), binding->member_count && !declared};
}

static void make_all_types(rf_job *job, void *arg)
{
    debug_run *run = arg;
    const ir_module *module = run->m->module;
    struct resource_types *all = RF_NEW(job, struct resource_types, module->bindings.count);
    for (uint32_t i = 0; i < module->bindings.count; i++)
        all[i] = make_types(job, module, &module->bindings.at[i]);
    run->resources = all;
}

/* They outlast the stop, but a failure to make them belongs to it. */
static const struct resource_types *types_of(debug_run *run, uint32_t binding)
{
    rf_error error;
    if (!run->resources)
        rf_check(&run->stop, rf_try(run->job, &error, make_all_types, run), &error);
    return &run->resources[binding];
}

/* ---- Texels ---- */

unsigned texel_extents(const rf_view_descriptor *view, uint32_t extents[3])
{
    const rf_kind_info *kind = rf_kind_describe((rf_kind)view->kind);
    unsigned axes = kind->dimensions;
    mip_extents(view, 0, extents);
    if (kind->is_array || kind->is_cube)
        extents[axes++] = view->layers;
    return axes;
}

debug_span texel_span(const debug_value *value)
{
    const rf_view_descriptor *view = value->view;
    const rf_format_info *format = rf_format_describe((rf_format)view->format);
    uint64_t rest = value->offset / TEXEL_BITS;
    uint32_t extents[3], position[3];
    if (view->kind == RF_KIND_TYPED_BUFFER && (rest + 1) * format->bytes > view->mapped)
        return (debug_span){0};
    mip_extents(view, 0, extents);
    for (int axis = 0; axis < 3; axis++) {
        position[axis] = (uint32_t)(rest % extents[axis]);
        rest /= extents[axis];
    }
    return (debug_span){texel_address(view, format, (uint32_t)rest, 0, position, 0), format->bytes};
}

/* ---- Values ---- */

debug_value resource_value(debug_run *run, uint32_t binding, uint32_t element)
{
    const rf_binding_info *info = &run->m->module->bindings.at[binding];
    const rf_descriptor_range *range = &run->dispatch->launch->arguments->ranges[binding];
    const source_type *type = types_of(run, binding)->one;
    debug_value value = absent_value(rf_kind_name(info->kind));
    value.type = type;
    if (type->kind == SOURCE_OPAQUE)
        return value;
    const rf_view_descriptor *view = (const rf_view_descriptor *)(uintptr_t)range->address + element;
    if (element >= range->count || view->kind != descriptor_kind(info->kind))
        return absent_value("<not bound>");
    value = (debug_value){.origin = IN_BYTES, .type = type, .count = type->count, .view = view, .binding = binding};
    if (type->kind == SOURCE_STRUCT)
        return value;
    value.is_resource = true;
    value.count = (uint32_t)(8 * (uint64_t)view->size / type->stride);
    if (rf_kind_describe(info->kind)->is_typed) {
        uint32_t extents[3];
        texel_extents(view, extents);
        value.origin = IN_TEXELS;
        value.count = view->width ? extents[0] * extents[1] * extents[2] : 0;
    }
    return value;
}

static debug_value binding_value(debug_run *run, uint32_t binding)
{
    if (run->m->module->bindings.at[binding].count == 1)
        return resource_value(run, binding, 0);
    return (debug_value){.origin = IN_DESCRIPTORS,
                         .type = types_of(run, binding)->array,
                         .count = run->dispatch->launch->arguments->ranges[binding].count,
                         .is_resource = true,
                         .binding = binding};
}

static const char *binding_name(const rf_binding_info *binding)
{
    if (!binding->in_heap)
        return binding->name;
    return binding->reg_class == RF_CLASS_SAMPLER ? "SamplerDescriptorHeap" : "ResourceDescriptorHeap";
}

named_values list_resources(rf_job *job, debug_run *run)
{
    named_values list = {0};
    for (uint32_t i = 0; i < run->m->module->bindings.count; i++) {
        const rf_binding_info *binding = &run->m->module->bindings.at[i];
        const char *name = binding_name(binding);
        if (!*name)
            name =
                rf_sprintf(job, "%c%u.space%u", ir_register_letter(binding->reg_class), binding->reg, binding->space);
        if (!rf_binding_is_log(binding))
            RF_PUSH(job, &list, (named_value){name, binding_value(run, i)});
    }
    return list;
}

bool find_resource(debug_run *run, const char *name, debug_value *found)
{
    for (uint32_t i = 0; i < run->m->module->bindings.count; i++) {
        const debug_value value = binding_value(run, i);
        if (types_of(run, i)->is_implicit && find_member(run, &value, name, found))
            return true;
        *found = value;
        if (!strcmp(binding_name(&run->m->module->bindings.at[i]), name))
            return true;
    }
    return false;
}
