/* DXIL's rules beyond those that reading needs: for the module, its call graph, and each instruction. */
#include "dxil/tools/validate.h"

#include "base/map.h"
#include "ir/ir.h"
#include "spec/stages.h"

#include <stdlib.h>

void dxil_need_model(const dxil_place *at, uint32_t minor, const char *what)
{
    if (at->module->info.model_minor < minor)
        DXIL_INVALID(at, "%s needs shader model 6.%u, but the shader has 6.%u", what, minor,
                     at->module->info.model_minor);
}

/* ---- The module ---- */

static void check_entry(const dxil_place *module, const dxil_entry *entry)
{
    const rf_entry_info *e = &entry->info;
    const dxil_module *m = module->module;
    const dxil_place at = {module->job, m, &m->functions[entry->function]};
    bool traces = stage_is_of_rays(e->stage);
    uint32_t model = rf_stage_describe(e->stage)->model_minor;
    dxil_need_model(&at, model, rf_sprintf(at.job, "the %s stage", rf_stage_name(e->stage)));
    if (m->info.stage != RF_STAGE_LIBRARY && e->stage != m->info.stage)
        DXIL_INVALID(&at, "its stage is %s, but the profile's is %s", rf_stage_name(e->stage),
                     rf_stage_name(m->info.stage));
    const dxil_type *type = &m->types[at.function->type];
    if (m->types[type->element].kind != DXIL_TYPE_VOID || (type->count && !traces))
        DXIL_INVALID(&at, "a %s entry point cannot have type %s", rf_stage_name(e->stage),
                     dxil_type_name(at.job, m, at.function->type));
    if (e->wave_min)
        dxil_need_model(&at, e->wave_min == e->wave_max ? 6 : 8,
                        e->wave_min == e->wave_max ? "[WaveSize]" : "a range of wave sizes");
    if (e->group_size[2] > RF_MAX_GROUP_DEPTH && e->stage == RF_STAGE_COMPUTE)
        DXIL_INVALID(&at, "a group is %u threads deep; the limit is %d", e->group_size[2], RF_MAX_GROUP_DEPTH);
}

static int by_register(const void *left, const void *right)
{
    const rf_binding_info *a = *(const rf_binding_info *const *)left, *b = *(const rf_binding_info *const *)right;
    const uint32_t keys[][2] = {{a->reg_class, b->reg_class}, {a->space, b->space}, {a->reg, b->reg}};
    for (size_t i = 0; i < RF_COUNT(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return (a > b) - (a < b);
}

static void check_resources(const dxil_place *at)
{
    const dxil_module *m = at->module;
    for (uint32_t i = 0; i < m->resource_count; i++) {
        const dxil_resource *r = &m->resources[i];
        if (r->id != i - m->class_start[r->info.reg_class])
            DXIL_INVALID(at, "resource %u of its class has the id %u", i - m->class_start[r->info.reg_class], r->id);
    }
    if (m->info.stage == RF_STAGE_LIBRARY) /* different entry points may use one register for different things */
        return;
    const rf_binding_info **sorted =
        rf_memdup(at->job, m->info.bindings, m->resource_count * sizeof(rf_binding_info *));
    qsort((void *)sorted, m->resource_count, sizeof(rf_binding_info *), by_register);
    for (uint32_t i = 1; i < m->resource_count; i++) {
        const rf_binding_info *a = sorted[i - 1], *b = sorted[i];
        if (a->reg_class == b->reg_class && a->space == b->space && b->reg - a->reg < a->count)
            DXIL_INVALID(at, "resources '%s' and '%s' both take register %c%u in space %u", a->name, b->name,
                         ir_register_letter(b->reg_class), b->reg, b->space);
    }
}

static void check_module(const dxil_place *at)
{
    const dxil_module *m = at->module;
    enum { MATRIX_ELEMENTS = 16 }; /* a library of any model may keep a matrix as one vector */
    uint32_t shared_limit = m->info.stage == RF_STAGE_MESH ? RF_MAX_MESH_SHARED_BYTES : RF_MAX_SHARED_BYTES;
    if (m->info.stage != RF_STAGE_LIBRARY && m->info.groupshared_size > shared_limit)
        DXIL_INVALID(at, "the shader has %u bytes of groupshared memory; the limit is %u", m->info.groupshared_size,
                     shared_limit);
    if (m->native_16_bit)
        dxil_need_model(at, 2, "a native 16-bit type");
    if (m->longest_vector > MATRIX_ELEMENTS)
        dxil_need_model(at, 9, "a long vector");
    for (uint32_t i = 0; i < m->entry_count; i++)
        check_entry(at, &m->entries[i]);
    check_resources(at);
}

/* ---- Instructions ---- */

static bool follows_end_of_shader(const dxil_place *at)
{
    if (at->inst == at->function->insts)
        return false;
    const dxil_inst *before = at->inst - 1;
    return before->code == DXIL_INST_OP && dxil_ops[before->sub].flags & DXIL_OP_NO_RETURN;
}

static bool is_allowed(const dxil_place *at)
{
    const rf_shader_info *info = &at->module->info;
    switch (at->inst->code) {
    case DXIL_INST_INSERT_VALUE:
    case DXIL_INST_FENCE: return false;
    case DXIL_INST_CAST: return at->inst->sub != DXIL_PTRTOINT && at->inst->sub != DXIL_INTTOPTR;
    case DXIL_INST_UNREACHABLE: return follows_end_of_shader(at);
    case DXIL_INST_EXTRACT_ELEMENT:
    case DXIL_INST_INSERT_ELEMENT:
    case DXIL_INST_SHUFFLE:
        return info->stage == RF_STAGE_LIBRARY || info->stage == RF_STAGE_MESH ||
               info->stage == RF_STAGE_AMPLIFICATION || info->model_minor > 8;
    default: return true;
    }
}

static void check_atomic(const dxil_place *at)
{
    enum { NODE_RECORD_SPACE = 6 };
    const dxil_type *pointer = dxil_type_of(at->module, at->function, at->inst->args[0]);
    unsigned bits = at->module->types[pointer->element].bits;
    if (pointer->space != DXIL_SPACE_GROUPSHARED && pointer->space != NODE_RECORD_SPACE)
        DXIL_INVALID(at, "its target is neither groupshared nor a node record");
    if (bits < 32)
        DXIL_INVALID(at, "an atomic has 32 or 64 bits, not %u", bits);
    if (bits == 64)
        dxil_need_model(at, 6, "a 64-bit atomic");
}

static void check_switch(const dxil_place *at)
{
    rf_map seen = {0};
    for (uint32_t i = 2; i < at->inst->count; i += 2) {
        const dxil_value *value = dxil_value_at(at->module, at->function, at->inst->args[i]);
        const uint64_t low = dxil_integer_word(value, 0), high = dxil_integer_word(value, 1);
        const uint64_t key = high ? rf_hash_bytes(0, value->data, 2 * sizeof high) : low;
        if ((*rf_map_slot(at->job, &seen, key))++)
            DXIL_INVALID(at, "case %llu comes twice", (unsigned long long)low);
    }
}

static void check_instruction(const dxil_place *at, const dxil_callers *callers)
{
    const dxil_module *m = at->module;
    if (!is_allowed(at) && m->info.model_minor != DXIL_UNLINKED_MODEL)
        DXIL_INVALID(at, "DXIL does not allow this instruction here");
    switch (at->inst->code) {
    case DXIL_INST_OP: dxil_validate_op(at, callers); break;
    case DXIL_INST_ATOMIC:
    case DXIL_INST_CMPXCHG: check_atomic(at); break;
    case DXIL_INST_SWITCH: check_switch(at); break;
    case DXIL_INST_CALL:
        if (!m->functions[at->inst->callee].block_count && m->info.stage != RF_STAGE_LIBRARY)
            DXIL_INVALID(at, "%s has no body, and the shader is no library", m->functions[at->inst->callee].plain_name);
        break;
    default: break;
    }
}

/* ---- The call graph ---- */

static dxil_callers *entry_callers(rf_job *job, const dxil_module *m)
{
    dxil_callers *callers = RF_NEW(job, dxil_callers, m->function_count);
    for (const dxil_entry *entry = m->entries; entry < m->entries + m->entry_count; entry++) {
        const uint32_t roots[] = {entry->function, entry->patch_function};
        for (size_t i = 0; i < RF_COUNT(roots) && roots[i] != DXIL_NONE; i++) {
            callers[roots[i]].stages |= 1u << entry->info.stage;
            callers[roots[i]].entry = entry;
        }
    }
    return callers;
}

static uint32_t *count_calls(rf_job *job, const dxil_module *m)
{
    uint32_t *calls = RF_NEW(job, uint32_t, m->function_count);
    for (const dxil_function *f = m->functions; f < m->functions + m->function_count; f++)
        for (uint32_t i = 0; i < f->inst_count; i++)
            if (f->insts[i].code == DXIL_INST_CALL)
                calls[f->insts[i].callee]++;
    return calls;
}

/* A function is checked after all that call it, when its stages are known. Any that never gets its turn is recursive.
 */
void dxil_validate(rf_job *job, const dxil_module *m)
{
    dxil_place at = {job, m};
    check_module(&at);
    dxil_callers *callers = entry_callers(job, m);
    uint32_t *unchecked_calls = count_calls(job, m);
    rf_words ready = {0};
    for (uint32_t f = 0; f < m->function_count; f++)
        if (!unchecked_calls[f])
            RF_PUSH(job, &ready, f);
    for (uint32_t next = 0; next < ready.count; next++) {
        dxil_callers own = callers[ready.at[next]];
        uint32_t reaching = own.stages;
        own.stages = reaching ? reaching : 1u << RF_STAGE_LIBRARY;
        at.function = &m->functions[ready.at[next]];
        for (uint32_t i = 0; i < at.function->inst_count; i++) {
            at.inst = &at.function->insts[i];
            check_instruction(&at, &own);
            if (at.inst->code != DXIL_INST_CALL)
                continue;
            callers[at.inst->callee].stages |= reaching;
            if (!--unchecked_calls[at.inst->callee])
                RF_PUSH(job, &ready, at.inst->callee);
        }
        if (at.function->block_count)
            dxil_validate_flow(job, m, at.function);
    }
    for (uint32_t f = 0; f < m->function_count; f++)
        if (unchecked_calls[f] && m->functions[f].block_count)
            DXIL_INVALID(&((dxil_place){job, m, &m->functions[f]}),
                         "it is called recursively, which DXIL does not allow");
}
