/* The IR's variables and reference parameters, each declared as an array of the integers that suit its accesses. */
#include "targets/spirv/writer.h"

#include <string.h>

enum { DEFAULT_ATTRIBUTE_BYTES = 8 }; /* a triangle's barycentrics */

/* Drivers make a store for each unit of an initializer, and some take quadratic time over those. */
enum { MOST_INITIALIZED_BYTES = 512 };

spirv_variable *spirv_variable_of(spirv_writer *w, const ir_function *fn, rf_val ref)
{
    const ir_inst *in = &fn->insts[ref];
    uint32_t index = IR_ATTR(in, index);
    if (in->op == RF_OP_variable)
        return &w->variables[index];
    if (in->op != RF_OP_param || index >= RF_COUNT(w->parameters) || !stage_is_of_rays(w->stage))
        spirv_refuse(w, "a reference must be a variable, or a ray tracing shader's payload or attributes");
    return &w->parameters[index];
}

static uint32_t round_up_divide(uint32_t bytes, uint32_t unit)
{
    return bytes / unit + (bytes % unit != 0);
}

/* The widest atomic's size; or else the narrowest access's, so that no store has to merge, as long as the widest is
 * a vector of at most four. */
static rf_type choose_unit(const spirv_variable *variable)
{
    static const rf_type of_size[] = {[1] = RF_I8, [2] = RF_I16, [4] = RF_I32, [8] = RF_I64};
    if (variable->crosses_stages || !variable->sizes)
        return RF_I32;
    if (variable->atomic_sizes)
        return of_size[1u << (31 - __builtin_clz(variable->atomic_sizes))];
    unsigned size = variable->sizes & -(unsigned)variable->sizes;
    return of_size[size == 1 && variable->sizes & 8 ? 2 : size];
}

static SpvId initial_value(spirv_writer *w, const spirv_variable *variable, const rf_variable_desc *desc, SpvId type)
{
    if (!desc->initial)
        return SPV_CONSTANT(w, ConstantNull, type);
    uint32_t unit = ir_bytes(variable->unit);
    uint32_t *operands = rf_alloc(w->job, (variable->length + 1) * sizeof *operands);
    operands[0] = type;
    for (uint32_t i = 0; i < variable->length; i++) {
        uint64_t bits = 0;
        memcpy(&bits, (const char *)desc->initial + (size_t)i * unit, RF_MIN(unit, desc->size - i * unit));
        operands[1 + i] = spirv_constant(w, variable->unit, bits);
    }
    return spirv_intern(w, SpvOpConstantComposite, operands, variable->length + 1);
}

static bool is_cleared_by_loop(const spirv_variable *variable, const rf_variable_desc *desc)
{
    return (desc->space == RF_SPACE_LOCAL || desc->space == RF_SPACE_PRIVATE) && variable->sizes && !desc->initial &&
           desc->size > MOST_INITIALIZED_BYTES;
}

static void declare_variable(spirv_writer *w, spirv_variable *variable, const rf_variable_desc *desc)
{
    static const SpvStorageClass storages[] = {
        [RF_SPACE_LOCAL] = SpvStorageClassFunction,
        [RF_SPACE_PRIVATE] = SpvStorageClassPrivate,
        [RF_SPACE_SHARED] = SpvStorageClassWorkgroup,
        [RF_SPACE_CONSTANT] = SpvStorageClassPrivate,
        [RF_SPACE_RAY_QUERY] = SpvStorageClassFunction,
        [RF_SPACE_MESH_PAYLOAD] = SpvStorageClassTaskPayloadWorkgroupEXT,
    };
    variable->storage = storages[desc->space];
    if (desc->space == RF_SPACE_RAY_QUERY) {
        SpvId type = spirv_intern(w, SpvOpTypeRayQueryKHR, NULL, 0);
        variable->length = desc->size;
        variable->id = spirv_declare_variable(
            w, variable->storage, desc->size > 1 ? spirv_array_type(w, type, desc->size) : type, 0, desc->name);
        return;
    }
    if (desc->space == RF_SPACE_SHARED && !rf_stage_describe(w->stage)->has_groups)
        spirv_refuse(w, "a %s shader has no groupshared memory", rf_stage_name(w->stage));
    if (desc->space == RF_SPACE_SHARED && variable->is_task_payload)
        variable->storage = SpvStorageClassTaskPayloadWorkgroupEXT;
    variable->crosses_stages |= desc->space == RF_SPACE_MESH_PAYLOAD;
    variable->unit = choose_unit(variable);
    variable->length = round_up_divide(desc->size, ir_bytes(variable->unit));
    SpvId type = spirv_array_type(w, spirv_type(w, variable->unit), variable->length);
    bool own = variable->storage == SpvStorageClassFunction || variable->storage == SpvStorageClassPrivate;
    bool initialized = own && variable->length && !is_cleared_by_loop(variable, desc);
    SpvId initial = initialized ? initial_value(w, variable, desc, type) : 0;
    variable->id = spirv_declare_variable(w, variable->storage, type, initial, desc->name);
}

static void clear(spirv_writer *w, const spirv_variable *variable)
{
    SpvId counter = spirv_declare_variable(w, SpvStorageClassFunction, w->u32, spirv_u32(w, 0), "cleared");
    spirv_guard loop = spirv_begin_repeat(w);
    SpvId index = SPV_OP(w, Load, w->u32, counter);
    SpvId type = spirv_pointer_type(w, variable->storage, spirv_type(w, variable->unit));
    SPV_DO(w, Store, SPV_OP(w, AccessChain, type, variable->id, index), spirv_constant(w, variable->unit, 0));
    SpvId next = spirv_add(w, index, 1);
    SPV_DO(w, Store, counter, next);
    spirv_end_repeat(w, loop, SPV_OP(w, IEqual, w->boolean, next, spirv_u32(w, variable->length)));
}

void spirv_clear_large_variables(spirv_writer *w)
{
    for (uint32_t i = 0; i < w->module->variables.count; i++) {
        spirv_variable *variable = &w->variables[i];
        const rf_variable_desc *desc = &w->module->variables.at[i];
        if (!is_cleared_by_loop(variable, desc) || (variable->id && desc->space == RF_SPACE_PRIVATE))
            continue;
        variable->owner = w->fn;
        declare_variable(w, variable, desc);
        clear(w, variable);
    }
}

/* Vulkan wants two floats for a triangle, and one type in all shaders of a hit group, so there are only two types. */
spirv_attributes spirv_hit_attributes(spirv_writer *w, uint32_t words)
{
    enum { MOST_WORDS = RF_MAX_HIT_ATTRIBUTE_BYTES / 4 };
    if (words > MOST_WORDS)
        rf_fail(w->job, RF_ERR_LIMIT, "hit attributes have %u bytes, but at most %d are allowed", 4 * words,
                4 * MOST_WORDS);
    if (words > DEFAULT_ATTRIBUTE_BYTES / 4)
        return (spirv_attributes){spirv_stage_data(w, SpvStorageClassHitAttributeKHR, MOST_WORDS), RF_I32};
    SpvId *id = spirv_single_id(w, SPIRV_STAGE_DATA, SpvStorageClassHitAttributeKHR);
    if (!*id)
        *id =
            spirv_declare_variable(w, SpvStorageClassHitAttributeKHR, spirv_vector_type(w, RF_F32, 2), 0, "attributes");
    return (spirv_attributes){*id, RF_F32};
}

SpvId spirv_attribute_pointer(spirv_writer *w, spirv_attributes attributes, uint32_t word)
{
    SpvId type = spirv_pointer_type(w, SpvStorageClassHitAttributeKHR, spirv_type(w, attributes.unit));
    return SPV_OP(w, AccessChain, type, attributes.id, spirv_u32(w, word));
}

/* A hit shader reads a copy, which is an array of words like any other variable. */
static void copy_attributes(spirv_writer *w, spirv_variable *copy)
{
    const uint32_t size = w->entry->info.attribute_size;
    copy->storage = SpvStorageClassPrivate;
    copy->unit = RF_I32;
    copy->length = round_up_divide(size ? size : DEFAULT_ATTRIBUTE_BYTES, 4);
    const spirv_attributes attributes = spirv_hit_attributes(w, copy->length);
    copy->id =
        spirv_declare_variable(w, copy->storage, spirv_array_type(w, w->u32, copy->length), 0, "attribute_words");
    for (uint32_t i = 0; i < copy->length; i++) {
        SpvId word = SPV_OP(w, Load, spirv_type(w, attributes.unit), spirv_attribute_pointer(w, attributes, i));
        word = spirv_bitcast(w, word, attributes.unit, RF_I32);
        SPV_DO(w, Store, spirv_word_pointer(w, copy->storage, copy->id, i), word);
    }
}

static void declare_payload(spirv_writer *w, spirv_variable *payload)
{
    payload->storage =
        w->stage == RF_STAGE_CALLABLE ? SpvStorageClassIncomingCallableDataKHR : SpvStorageClassIncomingRayPayloadKHR;
    payload->unit = RF_I32;
    payload->length = round_up_divide(w->entry->info.payload_size, 4);
    payload->id = spirv_stage_data(w, payload->storage, payload->length);
}

void spirv_declare_parameters(spirv_writer *w)
{
    if (!stage_is_of_rays(w->stage) || w->fn != &w->module->functions.at[w->entry->function])
        return;
    if (w->fn->desc.param_count > 0) /* Vulkan wants it even if it is not used */
        declare_payload(w, &w->parameters[0]);
    if (w->parameters[1].sizes || w->parameters[1].crosses_stages)
        copy_attributes(w, &w->parameters[1]);
}

const spirv_variable *spirv_declare_ref(spirv_writer *w, rf_val ref)
{
    spirv_variable *variable = spirv_variable_of(w, w->fn, ref);
    if (variable->id && (variable->storage != SpvStorageClassFunction || variable->owner == w->fn))
        return variable;
    const ir_inst *in = &w->fn->insts[ref];
    variable->owner = w->fn;
    if (in->op != RF_OP_variable)
        spirv_refuse(w, "only a ray tracing shader's entry point can take a reference");
    declare_variable(w, variable, &w->module->variables.at[IR_ATTR(in, index)]);
    return variable;
}

SpvId spirv_stage_data(spirv_writer *w, SpvStorageClass storage, uint32_t words)
{
    SpvId *id = spirv_single_id(w, SPIRV_STAGE_DATA, (uint64_t)words << 16 | storage);
    if (!*id)
        *id = spirv_declare_variable(w, storage, spirv_array_type(w, w->u32, words), 0,
                                     storage == SpvStorageClassHitAttributeKHR ? "attributes" : "payload");
    return *id;
}

/* Where an offset is an index times a size and cannot wrap, the index is used, so that a driver sees its pattern. */
static spirv_address address_in_variable(spirv_writer *w, const ir_inst *in)
{
    const ir_access access = ir_get_access(w->fn, in, in->src);
    spirv_address at = spirv_address_of(w, access.offset, RF_MAX(IR_ATTR(in, align), 1u));
    const ir_inst *offset = &w->fn->insts[access.offset];
    uint64_t add = 0, scale;
    if (at.bound == UINT32_MAX)
        return at;
    if (offset->op == RF_OP_iadd && ir_get_constant(w->fn, offset->src[1], &add))
        offset = &w->fn->insts[offset->src[0]];
    if (offset->op != RF_OP_imul || !ir_get_constant(w->fn, offset->src[1], &scale))
        return at;
    return (spirv_address){spirv_value(w, offset->src[0]), (uint32_t)scale, (uint32_t)add, (uint32_t)(scale & -scale),
                           at.bound};
}

void spirv_emit_variable_access(spirv_writer *w, const ir_inst *in)
{
    const spirv_variable *variable = spirv_declare_ref(w, in->src[0]);
    if (variable == &w->parameters[1] && in->op != RF_OP_load)
        spirv_refuse(w, "Vulkan does not let a hit shader write its attributes");
    spirv_memory memory = {
        .unit = variable->unit,
        .storage = variable->storage,
        .chain = {variable->id},
        .depth = 1,
        .length = variable->length,
        .has_length = true,
        .access = IR_ATTR(in, access) & ~(uint32_t)RF_ACCESS_NONUNIFORM,
        .shared = variable->storage == SpvStorageClassWorkgroup ||
                  variable->storage == SpvStorageClassTaskPayloadWorkgroupEXT,
        .is_variable = true,
    };
    spirv_address at = address_in_variable(w, in);
    if (in->op == RF_OP_load)
        spirv_load(w, in, &memory, at);
    else if (in->op == RF_OP_store)
        spirv_store(w, in, &memory, at);
    else
        spirv_atomic(w, in, &memory, at);
}
