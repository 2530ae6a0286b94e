/* The signs of the minimum-precision integers in structured buffers. Each takes a word, and before shader model 6.2 DXC
 * stores it as an i16, which has no sign. The element's annotations give it, or for a plain element its type's name. */
#include "dxil/bitcode/reader.h"

#include <string.h>

enum { WORD = 4 };

typedef struct element {
    const dxil_reader *r;
    const dxil_annotations *annotations;
    uint8_t *signs;
    uint32_t stride, offset;
} element;

bool dxil_needs_signs(const dxil_module *module)
{
    for (uint32_t i = 0; i < module->function_count && !module->native_16_bit; i++) {
        const char *name = module->functions[i].name;
        if (!strcmp(name, "dx.op.bufferStore.i16") || !strcmp(name, "dx.op.rawBufferStore.i16"))
            return true;
    }
    return false;
}

static dxil_sign sign_of_field(const dxil_reader *r, const dxil_node *field)
{
    rf_binding_info component = {0};
    dxil_set_component_type(&component, dxil_tagged_number(r, field, DXIL_FIELD_COMPONENT_TYPE));
    if (component.type != RF_I16)
        return DXIL_NOT_16_BIT;
    return component.is_signed ? DXIL_SIGNED_16 : DXIL_UNSIGNED_16;
}

/* Of "class.RWStructuredBuffer<vector<min16uint, 2> >" and the like. */
static dxil_sign sign_in_name(const char *name)
{
    const char *argument = strchr(name, '<');
    if (argument && (dxil_starts_with(argument, "<vector<") || dxil_starts_with(argument, "<matrix<")))
        argument = strchr(argument + 1, '<');
    if (!argument || (!dxil_starts_with(argument, "<min16uint") && !dxil_starts_with(argument, "<min16int")))
        return DXIL_NOT_16_BIT;
    return dxil_starts_with(argument, "<min16int") ? DXIL_SIGNED_16 : DXIL_UNSIGNED_16;
}

/* Lays out a value of the type at the element's offset, and moves that past it. */
static void place(element *e, uint32_t number, dxil_sign sign)
{
    const dxil_type *type = &e->r->types.at[number];
    if (!type->size || e->offset > e->stride)
        return;
    const uint32_t align = RF_MAX(type->align, (uint32_t)WORD);
    e->offset = (uint32_t)rf_align_up(e->offset, align);
    if (type->kind < DXIL_TYPE_VECTOR) {
        if (e->offset < e->stride)
            e->signs[e->offset / WORD] = (uint8_t)sign;
        e->offset += align;
        return;
    }
    const bool is_struct = type->kind == DXIL_TYPE_STRUCT;
    const dxil_node *fields = is_struct ? dxil_annotation_of(e->r, e->annotations, number) : NULL;
    for (uint32_t i = 0; i < type->count && e->offset <= e->stride; i++) {
        const dxil_sign own = fields ? sign_of_field(e->r, dxil_list_at(e->r, fields, i + 1)) : DXIL_NOT_16_BIT;
        place(e, is_struct ? type->members[i] : type->element, own ? own : sign);
    }
    e->offset = (uint32_t)rf_align_up(e->offset, align);
}

void dxil_read_signs(dxil_reader *r, dxil_resource *resources)
{
    r->subject = "dx.typeAnnotations";
    const dxil_annotations annotations = dxil_find_annotations(r);
    for (uint32_t i = 0; i < r->module->resource_count; i++) {
        const rf_binding_info *info = &resources[i].info;
        const uint32_t type = r->resource_types[i];
        if (info->reg_class != RF_CLASS_UAV || !info->stride || info->stride > RF_MAX_STRUCTURE_BYTES ||
            info->stride % WORD || type == DXIL_NONE)
            continue;
        const dxil_sign named = sign_in_name(r->types.at[type].name);
        if (!named && !dxil_annotation_of(r, &annotations, type))
            continue;
        element e = {r, &annotations, RF_NEW(r->job, uint8_t, info->stride / WORD), info->stride};
        place(&e, type, named);
        if (e.offset == e.stride)
            resources[i].signs = e.signs;
    }
    r->subject = NULL;
}
