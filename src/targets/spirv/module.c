/* The sections of a SPIR-V module, its capabilities, and the interning of its types and constants. */
#include "targets/spirv/writer.h"

#include "base/number.h"

#include <string.h>

enum {
    SPIRV_1_6 = 0x10600,
    MAX_INSTRUCTION_WORDS = 0xffff,
    MAX_ID_BOUND = 0x3fffff,
    MAX_TEXT_BYTES = 4096,
};

static const struct {
    const char *name, *vulkan_name;
    bool assumed;
} features[] = {
#define RF_SPIRV_FEATURE(name, assumed, vulkan_name) {#name, vulkan_name, assumed},
#include <refract/tables/spirv_features.def>
};

static const struct {
    uint32_t capability, feature;
    const char *extension;
} gated_capabilities[] = {
    {SpvCapabilityInt8, RF_SPIRV_int8},
    {SpvCapabilityInt16, RF_SPIRV_int16},
    {SpvCapabilityInt64, RF_SPIRV_int64},
    {SpvCapabilityFloat16, RF_SPIRV_float16},
    {SpvCapabilityFloat64, RF_SPIRV_float64},
    {SpvCapabilityStorageBuffer8BitAccess, RF_SPIRV_storage_8bit},
    {SpvCapabilityStorageBuffer16BitAccess, RF_SPIRV_storage_16bit},
    {SpvCapabilityInt64Atomics, RF_SPIRV_atomic_int64},
    {SpvCapabilityInt64ImageEXT, RF_SPIRV_image_int64, "SPV_EXT_shader_image_int64"},
    {SpvCapabilityPhysicalStorageBufferAddresses, RF_SPIRV_device_address},
    {SpvCapabilitySparseResidency, RF_SPIRV_sparse},
    {SpvCapabilityMinLod, RF_SPIRV_min_lod},
    {SpvCapabilityComputeDerivativeGroupLinearNV, RF_SPIRV_compute_derivatives, "SPV_KHR_compute_shader_derivatives"},
    {SpvCapabilityFragmentBarycentricKHR, RF_SPIRV_barycentrics, "SPV_KHR_fragment_shader_barycentric"},
    {SpvCapabilityFragmentShaderPixelInterlockEXT, RF_SPIRV_interlock, "SPV_EXT_fragment_shader_interlock"},
    {SpvCapabilityFragmentShaderSampleInterlockEXT, RF_SPIRV_interlock, "SPV_EXT_fragment_shader_interlock"},
    {SpvCapabilityStencilExportEXT, RF_SPIRV_stencil_export, "SPV_EXT_shader_stencil_export"},
    {SpvCapabilityFragmentShadingRateKHR, RF_SPIRV_shading_rate, "SPV_KHR_fragment_shading_rate"},
    {SpvCapabilityFragmentFullyCoveredEXT, RF_SPIRV_inner_coverage, "SPV_EXT_fragment_fully_covered"},
    {SpvCapabilityMeshShadingEXT, RF_SPIRV_mesh, "SPV_EXT_mesh_shader"},
    {SpvCapabilityRayQueryKHR, RF_SPIRV_ray_query, "SPV_KHR_ray_query"},
    {SpvCapabilityRayTracingKHR, RF_SPIRV_ray_tracing, "SPV_KHR_ray_tracing"},
    {SpvCapabilityShaderClockKHR, RF_SPIRV_clock, "SPV_KHR_shader_clock"},
    {SPIRV_CAPABILITY_QUAD_CONTROL, RF_SPIRV_quad_control, "SPV_KHR_quad_control"},
    {SPIRV_CAPABILITY_FMA, RF_SPIRV_fma, "SPV_KHR_fma"},
    {SPIRV_CAPABILITY_REORDER, RF_SPIRV_invocation_reorder, "SPV_EXT_shader_invocation_reorder"},
    {SpvCapabilityRayTracingOpacityMicromapEXT, RF_SPIRV_opacity_micromap, "SPV_EXT_opacity_micromap"},
};

const char *rf_spirv_feature_name(uint32_t feature)
{
    return feature < RF_COUNT(features) ? features[feature].name : NULL;
}

void spirv_refuse(spirv_writer *w, const char *format, ...)
{
    const char *place = rf_sprintf(w->job, "entry point %s, to SPIR-V", w->entry->info.name);
    va_list args;
    va_start(args, format);
    rf_vfail(w->job, RF_ERR_UNSUPPORTED, place, format, args);
}

bool spirv_use_feature(spirv_writer *w, rf_spirv_feature feature)
{
    uint64_t bit = w->features & (uint64_t)1 << feature;
    w->features_used |= bit;
    return bit != 0;
}

void spirv_need_feature(spirv_writer *w, rf_spirv_feature feature)
{
    if (!spirv_use_feature(w, feature))
        spirv_refuse(w, "needs the feature %s (%s), which the device lacks", features[feature].name,
                     features[feature].vulkan_name);
}

void spirv_extension(spirv_writer *w, const char *name)
{
    for (uint32_t i = 0; i < w->extensions.count; i++)
        if (!strcmp(w->extensions.at[i], name))
            return;
    RF_PUSH(w->job, &w->extensions, name);
}

static bool has_capability(const spirv_writer *w, uint32_t capability)
{
    for (uint32_t i = 0; i < w->capabilities.count; i++)
        if (w->capabilities.at[i] == capability)
            return true;
    return false;
}

void spirv_require(spirv_writer *w, uint32_t capability)
{
    if (capability < 64 ? w->low_capabilities >> capability & 1 : has_capability(w, capability))
        return;
    w->low_capabilities |= capability < 64 ? (uint64_t)1 << capability : 0;
    RF_PUSH(w->job, &w->capabilities, capability);
    for (size_t i = 0; i < RF_COUNT(gated_capabilities); i++) {
        if (gated_capabilities[i].capability != capability)
            continue;
        spirv_need_feature(w, (rf_spirv_feature)gated_capabilities[i].feature);
        if (gated_capabilities[i].extension)
            spirv_extension(w, gated_capabilities[i].extension);
    }
}

/* ---- Instructions ---- */

void spirv_make_room(spirv_writer *w, rf_words *section, size_t count)
{
    if (count >= MAX_INSTRUCTION_WORDS)
        rf_fail(w->job, RF_ERR_LIMIT,
                "a constant array, a switch or the list of resources needs %zu words, but a SPIR-V instruction has at "
                "most %d",
                count + 1, MAX_INSTRUCTION_WORDS);
    RF_RESERVE(w->job, section, count + 1);
}

void spirv_put_text(spirv_writer *w, rf_words *section, SpvOp op, const uint32_t *operands, size_t count,
                    const char *text)
{
    size_t length = strnlen(text, MAX_TEXT_BYTES);
    uint32_t *words = spirv_append(w, section, op, count + length / 4 + 1);
    for (size_t i = 0; i < count; i++)
        words[i] = operands[i];
    words[count + length / 4] = 0;
    memcpy(words + count, text, length);
}

/* ---- Types and constants ---- */

enum { KEY_ID, KEY_HASH, KEY_TAG, KEY_COUNT, KEY_OPERANDS };

static uint32_t *slot_after(const rf_words *set, uint32_t hash, uint32_t probes)
{
    return &set->at[(hash + probes) & (set->cap - 1)];
}

static void grow_interned(spirv_writer *w)
{
    const rf_words *keys = &w->interned_keys;
    w->interned.cap = RF_MAX(4 * w->interned.cap, 256u);
    w->interned.at = RF_NEW(w->job, uint32_t, w->interned.cap);
    for (uint32_t at = 0; at < keys->count; at += KEY_OPERANDS + keys->at[at + KEY_COUNT]) {
        uint32_t probes = 0;
        while (*slot_after(&w->interned, keys->at[at + KEY_HASH], probes))
            probes++;
        *slot_after(&w->interned, keys->at[at + KEY_HASH], probes) = at + 1;
    }
}

/* Where the id that belongs to (tag, operands) is, 0 at first. */
static inline SpvId *find_interned(spirv_writer *w, uint32_t tag, const uint32_t *operands, size_t count)
{
    if (2 * w->interned.count >= w->interned.cap)
        grow_interned(w);
    uint64_t wide = tag;
    for (size_t i = 0; i < count; i++)
        wide = rf_hash_step(wide, (uint64_t)operands[i] << 16);
    const uint32_t hash = (uint32_t)wide;
    rf_words *keys = &w->interned_keys;
    uint32_t *slot;
    for (uint32_t probes = 0; *(slot = slot_after(&w->interned, hash, probes)); probes++) {
        uint32_t *key = keys->at + *slot - 1;
        if (key[KEY_HASH] != hash || key[KEY_TAG] != tag || key[KEY_COUNT] != count)
            continue;
        size_t same = 0;
        while (same < count && key[KEY_OPERANDS + same] == operands[same])
            same++;
        if (same == count)
            return key;
    }
    RF_RESERVE(w->job, keys, KEY_OPERANDS + count);
    uint32_t *key = keys->at + keys->count;
    *slot = keys->count + 1;
    w->interned.count++;
    keys->count += KEY_OPERANDS + (uint32_t)count;
    key[KEY_ID] = 0;
    key[KEY_HASH] = hash;
    key[KEY_TAG] = tag;
    key[KEY_COUNT] = (uint32_t)count;
    for (size_t i = 0; i < count; i++)
        key[KEY_OPERANDS + i] = operands[i];
    return key;
}

static SpvId put_type(spirv_writer *w, SpvOp op, const uint32_t *operands, size_t count)
{
    uint32_t *words = spirv_append(w, &w->globals, op, count + 1);
    words[0] = w->next_id++;
    for (size_t i = 0; i < count; i++)
        words[i + 1] = operands[i];
    return words[0];
}

SpvId spirv_intern(spirv_writer *w, SpvOp op, const uint32_t *operands, size_t count)
{
    SpvId *id = find_interned(w, op, operands, count);
    if (!*id) {
        bool is_constant = op >= SpvOpConstantTrue && op <= SpvOpConstantNull;
        *id = is_constant ? spirv_put_result(w, &w->globals, op, operands, count) : put_type(w, op, operands, count);
    }
    return *id;
}

SpvId spirv_declare_type(spirv_writer *w, rf_type type, uint32_t count)
{
    static const uint8_t capabilities[RF_F64 + 1] = {
        [RF_I8] = SpvCapabilityInt8,     [RF_I16] = SpvCapabilityInt16,   [RF_I64] = SpvCapabilityInt64,
        [RF_F16] = SpvCapabilityFloat16, [RF_F64] = SpvCapabilityFloat64,
    };
    if (capabilities[type])
        spirv_require(w, capabilities[type]);
    SpvId id;
    if (count > 1)
        id = put_type(w, SpvOpTypeVector, SPV_LIST(spirv_type(w, type), count));
    else if (ir_is_float(type))
        id = put_type(w, SpvOpTypeFloat, SPV_LIST(ir_bits(type)));
    else if (ir_is_int(type))
        id = put_type(w, SpvOpTypeInt, SPV_LIST(ir_bits(type), 0));
    else
        id = put_type(w, type == RF_BOOL ? SpvOpTypeBool : SpvOpTypeVoid, NULL, 0);
    return w->types[type][count] = id;
}

SpvId spirv_signed_type(spirv_writer *w, rf_type type, uint32_t count)
{
    spirv_type(w, type); /* for its capability */
    SpvId scalar = SPV_TYPE(w, Int, ir_bits(type), 1);
    return count > 1 ? SPV_TYPE(w, Vector, scalar, count) : scalar;
}

SpvId spirv_array_type(spirv_writer *w, SpvId element, uint32_t length)
{
    if (length == RF_UNBOUNDED)
        return SPV_TYPE(w, RuntimeArray, element);
    return SPV_TYPE(w, Array, element, spirv_u32(w, RF_MAX(length, 1u)));
}

/* Vulkan forbids a stride on the arrays of other storage classes, so this one is a type apart. */
SpvId spirv_block_type(spirv_writer *w, SpvId element, uint32_t stride, uint32_t length)
{
    const uint32_t operands[] = {element, length == RF_UNBOUNDED ? 0 : spirv_u32(w, length)};
    SpvId *id = find_interned(w, SpvOpMax, operands, 2);
    if (!*id) {
        SpvId array =
            operands[1] ? put_type(w, SpvOpTypeArray, operands, 2) : put_type(w, SpvOpTypeRuntimeArray, operands, 1);
        *id = put_type(w, SpvOpTypeStruct, &array, 1);
        SPV_DECORATE(w, array, ArrayStride, stride);
        SPV_DECORATE(w, *id, Block);
        SPV_PUT(w, decorations, MemberDecorate, *id, 0, SpvDecorationOffset, 0);
    }
    return *id;
}

SpvId spirv_constant(spirv_writer *w, rf_type type, uint64_t bits)
{
    bits &= rf_low_bits(ir_bits(type));
    SpvId type_id = spirv_type(w, type);
    if (ir_bits(type) == 64)
        return SPV_CONSTANT(w, Constant, type_id, (uint32_t)bits, (uint32_t)(bits >> 32));
    if (type == RF_BOOL)
        return spirv_intern(w, bits ? SpvOpConstantTrue : SpvOpConstantFalse, &type_id, 1);
    bool small = type == RF_I32 && bits < RF_COUNT(w->small_constants);
    SpvId *id = small ? &w->small_constants[bits] : rf_map_slot(w->job, &w->constants, bits << 8 | type);
    if (!*id)
        *id = spirv_put_result(w, &w->globals, SpvOpConstant, SPV_LIST(type_id, (uint32_t)bits));
    return *id;
}

/* A function has each constant once, and a module may have one twice, so the usual ones need no lookup. */
SpvId spirv_new_constant(spirv_writer *w, const ir_inst *in)
{
    if (in->type == RF_F32 || (in->type == RF_I32 && in->bits >= RF_COUNT(w->small_constants)))
        return spirv_put_result(w, &w->globals, SpvOpConstant, SPV_LIST(w->types[in->type][1], (uint32_t)in->bits));
    return spirv_constant(w, (rf_type)in->type, in->bits);
}

SpvId spirv_float(spirv_writer *w, rf_type type, double value)
{
    if (type == RF_F16)
        return spirv_constant(w, type, rf_double_to_half(value, false));
    return spirv_constant(w, type, type == RF_F32 ? rf_float_bits((float)value) : rf_double_bits(value));
}

SpvId spirv_specialized(spirv_writer *w, uint32_t spec_id, uint32_t default_value)
{
    SpvId *id = spirv_single_id(w, SPIRV_SPECIALIZED, spec_id);
    if (!*id) {
        *id = w->next_id++;
        SPV_PUT(w, globals, SpecConstant, w->u32, *id, default_value);
        SPV_DECORATE(w, *id, SpecId, spec_id);
    }
    return *id;
}

SpvId spirv_declare_variable(spirv_writer *w, SpvStorageClass storage, SpvId type, SpvId initial, const char *name)
{
    bool local = storage == SpvStorageClassFunction;
    const uint32_t operands[] = {spirv_pointer_type(w, storage, type), storage, initial};
    SpvId id = spirv_put_result(w, local ? &w->locals : &w->globals, SpvOpVariable, operands, initial ? 3 : 2);
    if (!local)
        RF_PUSH(w->job, &w->interface, id);
    if (w->debug_info && name && *name)
        spirv_put_text(w, &w->names, SpvOpName, &id, 1, name);
    return id;
}

SpvId *spirv_single_id(spirv_writer *w, spirv_single what, uint64_t key)
{
    return rf_map_slot(w->job, &w->singles, key << 8 | what);
}

/* ---- Functions and the module ---- */

void spirv_begin_function(spirv_writer *w, SpvId id)
{
    SpvId none = spirv_type(w, RF_VOID);
    w->locals = w->code = (rf_words){0};
    RF_RESERVE(w->job, &w->locals, 64);
    SPV_PUT(w, locals, Function, none, id, SpvFunctionControlMaskNone, SPV_TYPE(w, Function, none));
    w->label = w->next_id++;
    SPV_PUT(w, locals, Label, w->label);
}

void spirv_end_function(spirv_writer *w)
{
    if (w->label)
        spirv_terminate(w, SpvOpReturn, NULL, 0);
    spirv_put(w, &w->code, SpvOpFunctionEnd, NULL, 0);
    RF_PUSH(w->job, &w->bodies, w->locals);
    RF_PUSH(w->job, &w->bodies, w->code);
}

void spirv_begin_module(spirv_writer *w)
{
    for (uint32_t i = 0; i < RF_COUNT(features); i++)
        w->features |= (uint64_t)features[i].assumed << i;
    w->features = (w->features | w->desc->has) & ~w->desc->lacks;

    /* Room for a usual shader, so that most sections never move. */
    RF_RESERVE(w->job, &w->globals, 768);
    RF_RESERVE(w->job, &w->interned_keys, 512);
    RF_RESERVE(w->job, &w->decorations, 192);
    RF_RESERVE(w->job, &w->interface, 32);
    RF_RESERVE(w->job, &w->modes, 32);
    RF_RESERVE(w->job, &w->capabilities, 32);

    w->next_id = 1;
    w->glsl = w->next_id++;
    w->main = w->next_id++;
    RF_PUSH(w->job, &w->capabilities, SpvCapabilityShader);
    w->low_capabilities = 1 << SpvCapabilityShader;
    RF_PUSH(w->job, &w->capabilities, SpvCapabilityVulkanMemoryModel);
    w->boolean = spirv_type(w, RF_BOOL);
    w->u32 = spirv_type(w, RF_I32);
    w->f32 = spirv_type(w, RF_F32);
}

static uint32_t *copy_section(uint32_t *to, const rf_words *section)
{
    if (section->count)
        memcpy(to, section->at, section->count * sizeof *to);
    return to + section->count;
}

static rf_words write_head(spirv_writer *w, SpvExecutionModel model)
{
    rf_words head = {0};
    RF_RESERVE(w->job, &head, 64 + w->interface.count);
    const uint32_t header[] = {SpvMagicNumber, SPIRV_1_6, 0, w->next_id, 0};
    memcpy(head.at, header, sizeof header);
    head.count = RF_COUNT(header);
    for (uint32_t i = 0; i < w->capabilities.count; i++)
        spirv_put(w, &head, SpvOpCapability, &w->capabilities.at[i], 1);
    for (uint32_t i = 0; i < w->extensions.count; i++)
        spirv_put_text(w, &head, SpvOpExtension, NULL, 0, w->extensions.at[i]);
    spirv_put_text(w, &head, SpvOpExtInstImport, &w->glsl, 1, "GLSL.std.450");
    bool addresses = has_capability(w, SpvCapabilityPhysicalStorageBufferAddresses);
    SpvAddressingModel addressing = addresses ? SpvAddressingModelPhysicalStorageBuffer64 : SpvAddressingModelLogical;
    spirv_put(w, &head, SpvOpMemoryModel, SPV_LIST(addressing, SpvMemoryModelVulkan));
    uint32_t *entry = spirv_append(w, &head, SpvOpEntryPoint, 4 + w->interface.count);
    entry[0] = model;
    entry[1] = w->main;
    memcpy(entry + 2, "main\0\0\0", 8);
    copy_section(entry + 4, &w->interface);
    return head;
}

size_t spirv_end_module(spirv_writer *w, SpvExecutionModel model)
{
    if (w->next_id > MAX_ID_BOUND)
        rf_fail(w->job, RF_ERR_LIMIT, "the SPIR-V would have %u ids, but at most %d are allowed", w->next_id,
                MAX_ID_BOUND);
    w->head = write_head(w, model);
    size_t count = (size_t)w->head.count + w->modes.count + w->strings.count + w->names.count + w->decorations.count +
                   w->globals.count;
    for (uint32_t i = 0; i < w->bodies.count; i++)
        count += w->bodies.at[i].count;
    return count;
}

void spirv_copy_module(const spirv_writer *w, uint32_t *words)
{
    const rf_words *sections[] = {&w->head, &w->modes, &w->strings, &w->names, &w->decorations, &w->globals};
    for (size_t i = 0; i < RF_COUNT(sections); i++)
        words = copy_section(words, sections[i]);
    for (uint32_t i = 0; i < w->bodies.count; i++)
        words = copy_section(words, &w->bodies.at[i]);
}
