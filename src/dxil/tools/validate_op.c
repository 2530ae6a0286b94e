/* The rules for dx.op calls. The reader has matched their types; what is left is where they are used, and on what. */
#include "dxil/tools/validate.h"
#include "spec/stages.h"

#include <inttypes.h>
#include <string.h>

enum { GROUP_STAGES = STAGES_WITH_GROUPS | STAGE(NODE) };

static const dxil_value *argument(const dxil_place *at, uint32_t i)
{
    return dxil_value_at(at->module, at->function, at->inst->args[i]);
}

static const char *operand_name(const dxil_place *at, uint32_t i)
{
    int length;
    const char *name = dxil_operand_name(&dxil_ops[at->inst->sub], i, &length);
    return rf_strndup(at->job, name, (size_t)length);
}

static uint64_t constant_below(const dxil_place *at, uint32_t i, uint64_t limit)
{
    const dxil_value *value = argument(at, i);
    if (value->kind != DXIL_VALUE_SCALAR)
        DXIL_INVALID(at, "operand %s must be a constant", operand_name(at, i));
    if (value->bits >= limit)
        DXIL_INVALID(at, "operand %s is %" PRIu64 ", but must be below %" PRIu64, operand_name(at, i), value->bits,
                     limit);
    return value->bits;
}

static void need_stages(const dxil_place *at, const dxil_callers *callers, uint32_t allowed, const char *what)
{
    uint32_t wrong = callers->stages & ~allowed;
    if (wrong == STAGE(LIBRARY))
        DXIL_INVALID(at, "%s is not allowed in a function that no entry point calls", what);
    if (wrong)
        DXIL_INVALID(at, "%s is not allowed in the %s stage", what, rf_stage_name((rf_stage)__builtin_ctz(wrong)));
}

static bool skip_prefix(const char **text, const char *prefix)
{
    bool found = !strncmp(*text, prefix, strlen(prefix));
    *text += found ? strlen(prefix) : 0;
    return found;
}

static void check_callee(const dxil_place *at, const dxil_op_info *op)
{
    rf_type overload = at->inst->overload;
    const char *suffix = overload == RF_BOOL ? "i1" : rf_type_name(overload);
    if (overload && !strchr(op->overloads, dxil_type_letter(overload)))
        DXIL_INVALID(at, "it has no overload for %s", suffix);
    const dxil_type *vector = dxil_vector_overload(at->module, at->function, at->inst);
    if (vector) {
        dxil_need_model(at, 9, "an operation on vectors");
        suffix = rf_sprintf(at->job, "v%u%s", vector->count, suffix);
    }
    const char *name = at->module->functions[at->inst->callee].name, *rest = name;
    bool fits = skip_prefix(&rest, "dx.op.") && skip_prefix(&rest, op->family) && (!*rest || *rest++ == '.');
    if (!fits || (overload && !skip_prefix(&rest, suffix)))
        DXIL_INVALID(at, "it is called through %s; expected dx.op.%s%s%s", name, op->family, overload ? "." : "",
                     overload ? suffix : "");
}

/* Operands that choose among a few things. */
static void check_selectors(const dxil_place *at)
{
    static const struct {
        uint8_t operand, limit;
    } selectors[DXIL_OP_COUNT][2] = {
        [DXIL_OP_ThreadId] = {{0, 3}},
        [DXIL_OP_GroupId] = {{0, 3}},
        [DXIL_OP_ThreadIdInGroup] = {{0, 3}},
        [DXIL_OP_DomainLocation] = {{0, 3}},
        [DXIL_OP_EmitStream] = {{0, 4}},
        [DXIL_OP_CutStream] = {{0, 4}},
        [DXIL_OP_EmitThenCutStream] = {{0, 4}},
        [DXIL_OP_TextureGather] = {{8, 4}},
        [DXIL_OP_TextureGatherCmp] = {{8, 4}},
        [DXIL_OP_TextureStore] = {{8, 16}},
        [DXIL_OP_TextureStoreSample] = {{8, 16}},
        [DXIL_OP_BufferStore] = {{7, 16}},
        [DXIL_OP_RawBufferLoad] = {{3, 16}},
        [DXIL_OP_RawBufferStore] = {{7, 16}},
        [DXIL_OP_AtomicBinOp] = {{1, 9}},
        [DXIL_OP_Barrier] = {{0, 16}},
        [DXIL_OP_BarrierByMemoryType] = {{0, 16}, {1, 16}},
        [DXIL_OP_BarrierByMemoryHandle] = {{1, 16}},
        [DXIL_OP_WaveActiveOp] = {{1, 4}, {2, 2}},
        [DXIL_OP_WaveActiveBit] = {{1, 3}},
        [DXIL_OP_WavePrefixOp] = {{1, 2}, {2, 2}},
        [DXIL_OP_WaveMultiPrefixOp] = {{5, 5}, {6, 2}},
        [DXIL_OP_QuadOp] = {{1, 3}},
        [DXIL_OP_QuadVote] = {{1, 2}},
        [DXIL_OP_Unpack4x8] = {{0, 2}},
        [DXIL_OP_Pack4x8] = {{0, 3}},
        [DXIL_OP_AllocateRayQuery2] = {{1, 2}},
        [DXIL_OP_HitObject_WorldRayOrigin... DXIL_OP_HitObject_ObjectRayDirection] = {{1, 3}},
        [DXIL_OP_HitObject_ObjectToWorld3x4... DXIL_OP_HitObject_WorldToObject3x4] = {{1, 3}, {2, 4}},
    };
    const char *letters = dxil_ops[at->inst->sub].operands;
    for (uint32_t i = 0; letters[i]; i++)
        if (letters[i] <= 'Z' && argument(at, i)->kind < DXIL_VALUE_GLOBAL)
            DXIL_INVALID(at, "operand %s must be a constant", operand_name(at, i));
    for (int k = 0; k < 2 && selectors[at->inst->sub][k].limit; k++)
        constant_below(at, selectors[at->inst->sub][k].operand, selectors[at->inst->sub][k].limit);
}

/* The op's first three operands are an element's id, a row and a column. */
static void check_element(const dxil_place *at, const dxil_entry *entry, rf_signature signature)
{
    if (!entry)
        return;
    const dxil_signature *declared = &entry->signatures[signature];
    const dxil_element *element = &declared->by_id[constant_below(at, 0, declared->count)];
    if (argument(at, 1)->kind == DXIL_VALUE_SCALAR)
        constant_below(at, 1, element->rows);
    if (argument(at, 2)->kind == DXIL_VALUE_SCALAR)
        constant_below(at, 2, element->columns);
}

/* ---- Resources ---- */

static const rf_binding_info *find_range(const dxil_module *m, uint64_t reg_class, uint64_t id)
{
    if (reg_class > RF_CLASS_SAMPLER || id >= m->class_start[reg_class + 1] - m->class_start[reg_class])
        return NULL;
    return &m->resources[m->class_start[reg_class] + id].info;
}

static void check_create_handle(const dxil_place *at)
{
    const dxil_module *m = at->module;
    if (m->info.stage == RF_STAGE_LIBRARY || m->info.model_minor >= 6)
        DXIL_INVALID(at, "it is not allowed in a library, nor from shader model 6.6 on");
    uint64_t reg_class = constant_below(at, 0, RF_CLASS_SAMPLER + 1), id = constant_below(at, 1, UINT32_MAX);
    if (!find_range(m, reg_class, id))
        DXIL_INVALID(at, "resource range %" PRIu64 " is used, but the shader declares %u", id,
                     m->class_start[reg_class + 1] - m->class_start[reg_class]);
}

typedef struct resource_type {
    uint32_t kind; /* RF_KIND_NONE where the handle's instruction does not tell */
    bool writable;
} resource_type;

static resource_type type_of_handle(const dxil_place *at, uint32_t operand)
{
    enum { KIND_MASK = 0xff, IS_UAV = 1 << 12 };
    const dxil_value *handle = argument(at, operand);
    if (handle->kind != DXIL_VALUE_INST)
        return (resource_type){RF_KIND_NONE};
    const dxil_place maker = {at->job, at->module, at->function, &at->function->insts[handle->index]};
    unsigned op = maker.inst->code == DXIL_INST_OP ? maker.inst->sub : DXIL_OP_COUNT;
    if (op == DXIL_OP_CreateHandle) {
        check_create_handle(&maker);
        const rf_binding_info *range = find_range(at->module, argument(&maker, 0)->bits, argument(&maker, 1)->bits);
        return (resource_type){range->kind, range->reg_class == RF_CLASS_UAV};
    }
    if (op == DXIL_OP_AnnotateHandle && argument(&maker, 1)->kind == DXIL_VALUE_AGGREGATE) {
        const dxil_value *word = dxil_value_at(at->module, at->function, argument(&maker, 1)->elements[0]);
        if (word->kind == DXIL_VALUE_SCALAR)
            return (resource_type){word->bits & KIND_MASK, word->bits & IS_UAV};
    }
    return (resource_type){RF_KIND_NONE};
}

#define KIND(name) (1u << RF_KIND_##name)

/* A set of kinds has a bit for each one that it names, and these for whole families. */
enum {
    TEXTURES = 1 << 24,
    MULTISAMPLED = 1 << 25,
    SAMPLED = 1 << 26,
    GATHERED = 1 << 27,
    BUFFERS = 1 << 28, /* but not a constant buffer */
    FEEDBACK = 1 << 29,
    WRITTEN = 1 << 30,
    UNTYPED = KIND(RAW_BUFFER) | KIND(STRUCTURED_BUFFER),
};

static uint32_t sets_with(rf_kind kind)
{
    const rf_kind_info *info = rf_kind_describe(kind);
    uint32_t sets = 1u << kind;
    if (info->is_texture)
        sets |= TEXTURES | (info->is_multisampled ? MULTISAMPLED : SAMPLED);
    if (sets & SAMPLED && info->dimensions == 2)
        sets |= GATHERED;
    if (info->is_buffer && kind != RF_KIND_CONSTANT_BUFFER)
        sets |= BUFFERS;
    if (info->is_feedback)
        sets |= FEEDBACK;
    return sets;
}

/* The kinds that each of an op's first operands may have, if it is a handle; 0 allows any. */
static const uint32_t handle_kinds[DXIL_OP_COUNT][3] = {
    [DXIL_OP_CBufferLoad] = {KIND(CONSTANT_BUFFER) | KIND(TEXTURE_BUFFER)},
    [DXIL_OP_CBufferLoadLegacy] = {KIND(CONSTANT_BUFFER) | KIND(TEXTURE_BUFFER)},
    [DXIL_OP_Sample... DXIL_OP_SampleCmpLevelZero] = {SAMPLED, KIND(SAMPLER)},
    [DXIL_OP_SampleCmpLevel] = {SAMPLED, KIND(SAMPLER)},
    [DXIL_OP_SampleCmpGrad... DXIL_OP_SampleCmpBias] = {SAMPLED, KIND(SAMPLER)},
    [DXIL_OP_CalculateLOD] = {SAMPLED, KIND(SAMPLER)},
    [DXIL_OP_TextureGather... DXIL_OP_TextureGatherCmp] = {GATHERED, KIND(SAMPLER)},
    [DXIL_OP_TextureGatherRaw] = {GATHERED, KIND(SAMPLER)},
    [DXIL_OP_TextureLoad] = {TEXTURES},
    [DXIL_OP_TextureStore] = {TEXTURES | WRITTEN},
    [DXIL_OP_TextureStoreSample] = {MULTISAMPLED | WRITTEN},
    [DXIL_OP_Texture2DMSGetSamplePosition] = {MULTISAMPLED},
    [DXIL_OP_BufferLoad] = {BUFFERS},
    [DXIL_OP_BufferStore] = {BUFFERS | WRITTEN},
    [DXIL_OP_RawBufferLoad] = {UNTYPED},
    [DXIL_OP_RawBufferStore] = {UNTYPED | WRITTEN},
    [DXIL_OP_RawBufferVectorLoad] = {UNTYPED},
    [DXIL_OP_RawBufferVectorStore] = {UNTYPED | WRITTEN},
    [DXIL_OP_BufferUpdateCounter] = {KIND(STRUCTURED_BUFFER) | WRITTEN},
    [DXIL_OP_AtomicBinOp... DXIL_OP_AtomicCompareExchange] = {BUFFERS | TEXTURES | WRITTEN},
    [DXIL_OP_WriteSamplerFeedback... DXIL_OP_WriteSamplerFeedbackGrad] = {FEEDBACK, SAMPLED, KIND(SAMPLER)},
    [DXIL_OP_TraceRay] = {KIND(ACCELERATION_STRUCTURE)},
    [DXIL_OP_HitObject_TraceRay] = {KIND(ACCELERATION_STRUCTURE)},
    [DXIL_OP_RayQuery_TraceRayInline] = {0, KIND(ACCELERATION_STRUCTURE)},
};

static void check_handles(const dxil_place *at)
{
    for (uint32_t i = 0; i < RF_COUNT(handle_kinds[0]); i++) {
        uint32_t allowed = handle_kinds[at->inst->sub][i];
        resource_type type = allowed ? type_of_handle(at, i) : (resource_type){RF_KIND_NONE};
        if (type.kind == RF_KIND_NONE)
            continue;
        const char *kind = rf_kind_name((rf_kind)type.kind);
        if (!kind || !(allowed & sets_with((rf_kind)type.kind)))
            DXIL_INVALID(at, "operand %s cannot be a %s", operand_name(at, i),
                         kind ? kind : "resource of unknown kind");
        if (allowed & WRITTEN && !type.writable)
            DXIL_INVALID(at, "it writes to a %s that is not a UAV", kind);
    }
}

static void check_barrier(const dxil_place *at, const dxil_callers *callers)
{
    enum { SYNC = 1, DEVICE_FENCE = 2, GROUP_FENCE = 4, SHARED_FENCE = 8 };
    uint64_t mode = argument(at, 0)->bits;
    if (!(mode & ~(uint64_t)SYNC))
        DXIL_INVALID(at, "it has no memory fence");
    if (mode != DEVICE_FENCE)
        need_stages(at, callers, GROUP_STAGES | STAGE(LIBRARY), "a barrier for the group");
}

static void check_special(const dxil_place *at, const dxil_callers *callers)
{
    switch (at->inst->sub) {
    case DXIL_OP_LoadInput:
    case DXIL_OP_EvalSnapped:
    case DXIL_OP_EvalSampleIndex:
    case DXIL_OP_EvalCentroid:
    case DXIL_OP_AttributeAtVertex: check_element(at, callers->entry, RF_SIGNATURE_INPUT); break;
    case DXIL_OP_StoreOutput:
    case DXIL_OP_StoreVertexOutput: check_element(at, callers->entry, RF_SIGNATURE_OUTPUT); break;
    case DXIL_OP_LoadPatchConstant:
    case DXIL_OP_StorePatchConstant:
    case DXIL_OP_StorePrimitiveOutput: check_element(at, callers->entry, RF_SIGNATURE_PATCH); break;
    case DXIL_OP_LoadOutputControlPoint:
        check_element(at, callers->entry, callers->stages & STAGE(HULL) ? RF_SIGNATURE_OUTPUT : RF_SIGNATURE_INPUT);
        break;
    case DXIL_OP_CreateHandle: check_create_handle(at); break;
    case DXIL_OP_CreateHandleForLib:
        if (at->module->info.stage != RF_STAGE_LIBRARY)
            DXIL_INVALID(at, "it is allowed only in a library");
        break;
    case DXIL_OP_Barrier: check_barrier(at, callers); break;
    case DXIL_OP_AtomicBinOp:
    case DXIL_OP_AtomicCompareExchange:
        if (at->inst->overload == RF_I64)
            dxil_need_model(at, 6, "a 64-bit atomic");
        break;
    default: break;
    }
}

void dxil_validate_op(const dxil_place *at, const dxil_callers *callers)
{
    const dxil_op_info *op = &dxil_ops[at->inst->sub];
    check_callee(at, op);
    dxil_need_model(at, op->model, "it");
    need_stages(at, callers, op->stages, "it");
    if (op->flags & DXIL_OP_GRADIENT && callers->stages & GROUP_STAGES)
        dxil_need_model(at, 6, "a derivative outside a pixel shader");
    check_selectors(at);
    check_handles(at);
    check_special(at, callers);
}
