/* The register ranges that dx.resources declares. */
#include "dxil/bitcode/reader.h"

/* The fields that all classes share; those that follow differ. */
enum { FIELD_ID, FIELD_SYMBOL, FIELD_NAME, FIELD_SPACE, FIELD_REGISTER, FIELD_COUNT, FIELD_OWN };
enum { TAG_ELEMENT_TYPE, TAG_STRIDE, TAG_FEEDBACK, TAG_WIDE_ATOMICS, TAG_REORDER_COHERENT };

void dxil_set_component_type(rf_binding_info *info, uint32_t component_type)
{
    static const struct {
        uint8_t type;
        bool is_signed, is_normalized;
    } types[] = {
        {RF_VOID},
        {RF_BOOL},
        {RF_I16, true},
        {RF_I16},
        {RF_I32, true},
        {RF_I32},
        {RF_I64, true},
        {RF_I64},
        {RF_F16},
        {RF_F32},
        {RF_F64},
        {RF_F16, true, true},
        {RF_F16, false, true},
        {RF_F32, true, true},
        {RF_F32, false, true},
        {RF_F64, true, true},
        {RF_F64, false, true},
        {RF_I32}, /* four packed signed bytes */
        {RF_I32}, /* four packed unsigned bytes */
    };
    uint32_t row = component_type < RF_COUNT(types) ? component_type : 0;
    info->type = types[row].type;
    info->is_signed = types[row].is_signed;
    info->is_normalized = types[row].is_normalized;
}

/* The symbol is a pointer to the HLSL type: a library's global, perhaps through a cast, or else undef. */
static uint32_t read_symbol(dxil_reader *r, const dxil_node *node, dxil_resource *resource)
{
    resource->global = DXIL_NONE;
    if (dxil_item_at(r, node, FIELD_SYMBOL)->kind == DXIL_NODE_NULL)
        return DXIL_NONE;
    const dxil_value *symbol = dxil_constant_at(r, node, FIELD_SYMBOL);
    uint32_t type = symbol->type;
    while (r->types.at[type].kind == DXIL_TYPE_POINTER || r->types.at[type].kind == DXIL_TYPE_ARRAY)
        type = r->types.at[type].element;
    for (int depth = 0; symbol->kind == DXIL_VALUE_EXPRESSION && depth < DXIL_MAX_DEPTH; depth++)
        symbol = &r->values.at[symbol->expression->args[0]];
    if (symbol->kind == DXIL_VALUE_GLOBAL)
        resource->global = symbol->index;
    return type;
}

/* A typed resource's HLSL type has the element as its first member. */
static void read_channels(const dxil_reader *r, uint32_t hlsl_type, rf_binding_info *info)
{
    const dxil_type *type = hlsl_type == DXIL_NONE ? NULL : &r->types.at[hlsl_type];
    if (!type || type->kind != DXIL_TYPE_STRUCT || !type->count)
        return;
    const dxil_type *element = &r->types.at[type->members[0]], *scalar = element;
    while (scalar->kind >= DXIL_TYPE_VECTOR && scalar->count)
        scalar = &r->types.at[scalar->kind == DXIL_TYPE_STRUCT ? scalar->members[0] : scalar->element];
    if (scalar->bits)
        info->channels = RF_MIN(element->size / scalar->size, 4);
    info->is_wide = scalar->bits == 64;
}

static void read_view(const dxil_reader *r, const dxil_node *node, dxil_resource *resource, uint32_t hlsl_type)
{
    rf_binding_info *info = &resource->info;
    bool writable = info->reg_class == RF_CLASS_UAV;
    uint32_t kind = dxil_number_at(r, node, FIELD_OWN);
    const rf_kind_info *known = rf_kind_describe((rf_kind)kind);
    if (!known || kind == RF_KIND_NONE || kind == RF_KIND_CONSTANT_BUFFER || kind == RF_KIND_SAMPLER)
        dxil_reject(r, "%s %u has kind %u, which is no texture or buffer", writable ? "UAV" : "SRV", resource->id,
                    kind);
    info->kind = (rf_kind)kind;
    if (writable) {
        info->coherent = dxil_number_at(r, node, FIELD_OWN + 1);
        info->has_counter = dxil_number_at(r, node, FIELD_OWN + 2);
        info->rasterizer_ordered = dxil_number_at(r, node, FIELD_OWN + 3);
    } else {
        const uint32_t samples = dxil_number_at(r, node, FIELD_OWN + 1);
        info->samples = samples > INT32_MAX ? 0 : samples; /* HLSL takes a negative count, as it does none */
    }
    const dxil_node *tags = dxil_list_at(r, node, FIELD_OWN + (writable ? 4 : 2));
    info->reorder_coherent = writable && dxil_tagged_number(r, tags, TAG_REORDER_COHERENT);
    if (known->is_feedback) {
        info->feeds_back_regions = dxil_tagged_number(r, tags, TAG_FEEDBACK);
    } else if (kind == RF_KIND_STRUCTURED_BUFFER) {
        info->stride = dxil_tagged_number(r, tags, TAG_STRIDE);
    } else if (known->is_typed || kind == RF_KIND_TEXTURE_BUFFER) {
        resource->component_type = dxil_tagged_number(r, tags, TAG_ELEMENT_TYPE);
        dxil_set_component_type(info, resource->component_type);
        info->channels = 4;
        if (kind != RF_KIND_TEXTURE_BUFFER)
            read_channels(r, hlsl_type, info);
    }
}

/* Gives its HLSL type. */
static uint32_t read_resource(dxil_reader *r, const dxil_node *node, rf_class reg_class, dxil_resource *resource)
{
    enum { COMPARISON_SAMPLER = 1 };
    rf_binding_info *info = &resource->info;
    *info = (rf_binding_info){
        .struct_size = sizeof *info,
        .name = dxil_text_at(r, node, FIELD_NAME),
        .reg_class = reg_class,
        .space = dxil_number_at(r, node, FIELD_SPACE),
        .reg = dxil_number_at(r, node, FIELD_REGISTER),
        .count = dxil_number_at(r, node, FIELD_COUNT),
    };
    resource->id = dxil_number_at(r, node, FIELD_ID);
    if (!info->count) /* as Clang writes an unbounded range */
        info->count = RF_UNBOUNDED;
    uint32_t hlsl_type = read_symbol(r, node, resource);
    if (reg_class == RF_CLASS_CBV) {
        info->kind = RF_KIND_CONSTANT_BUFFER;
        info->stride = dxil_number_at(r, node, FIELD_OWN);
    } else if (reg_class == RF_CLASS_SAMPLER) {
        info->kind = RF_KIND_SAMPLER;
        info->comparison = dxil_number_at(r, node, FIELD_OWN) == COMPARISON_SAMPLER;
    } else {
        read_view(r, node, resource, hlsl_type);
    }
    return hlsl_type;
}

dxil_resource *dxil_read_resources(dxil_reader *r)
{
    dxil_module *m = r->module;
    r->subject = "dx.resources";
    const dxil_node *classes = dxil_list_at(r, &r->named[DXIL_NAMED_RESOURCES], 0);
    for (uint32_t c = 0; c <= RF_CLASS_SAMPLER; c++)
        m->class_start[c + 1] = m->class_start[c] + dxil_list_at(r, classes, c)->count;
    uint32_t count = m->class_start[RF_CLASS_SAMPLER + 1];
    dxil_resource *resources = RF_NEW(r->job, dxil_resource, count);
    const rf_binding_info **bindings = RF_NEW(r->job, const rf_binding_info *, count);
    uint32_t *types = RF_NEW(r->job, uint32_t, count);
    for (uint32_t c = 0; c <= RF_CLASS_SAMPLER; c++) {
        const dxil_node *list = dxil_list_at(r, classes, c);
        for (uint32_t i = 0, at = m->class_start[c]; i < list->count; i++, at++) {
            types[at] = read_resource(r, dxil_list_at(r, list, i), (rf_class)c, &resources[at]);
            bindings[at] = &resources[at].info;
            if (resources[at].global != DXIL_NONE)
                r->globals.at[resources[at].global].resource = at;
        }
    }
    r->resource_types = types;
    m->resources = resources;
    m->resource_count = m->info.binding_count = count;
    m->info.bindings = bindings;
    r->subject = NULL;
    return resources;
}
