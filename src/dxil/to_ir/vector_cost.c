/* Which vectors are split into scalars. Scalars run fastest, but a back end's time grows faster than its input, so a
 * module gets only as many as BUDGET pays for. */
#include "dxil/to_ir/vectors.h"

#include <string.h>

/* In plain instructions. At the budget, LLVM takes about two seconds for any target. */
enum { COSTLY = 16, BUDGET = 8192 };

enum { ALWAYS_SHORT = 4, LARGEST_MATRIX = 16, MOST_SHORT = 32 };

bool lower_is_costly(const dxil_module *module, const dxil_inst *in)
{
    if (in->code == DXIL_INST_BINARY) {
        const bool is_float = ir_is_float(module->types[module->types[in->type].element].scalar);
        return in->sub == DXIL_UDIV || in->sub == DXIL_UREM || in->sub == DXIL_SREM ||
               (in->sub == DXIL_SDIV && !is_float);
    }
    if (in->code != DXIL_INST_OP)
        return false;
    const bool is_transcendental = (in->sub >= DXIL_OP_Cos && in->sub <= DXIL_OP_Exp) || in->sub == DXIL_OP_Log;
    return is_transcendental || dxil_ops[in->sub].flags & DXIL_OP_WAVE;
}

/* For each element. What only names scalars anew is free. */
static uint32_t cost_of(const dxil_module *module, const dxil_inst *in)
{
    if (in->code == DXIL_INST_SHUFFLE || in->code == DXIL_INST_INSERT_ELEMENT)
        return 0;
    return lower_is_costly(module, in) ? COSTLY : 1;
}

static bool may_be_long(const dxil_type *type)
{
    if (type->kind == DXIL_TYPE_VECTOR)
        return type->count > ALWAYS_SHORT;
    return !type->scalar && (type->kind == DXIL_TYPE_STRUCT || type->kind == DXIL_TYPE_ARRAY);
}

/* A long value is passed by reference, so libraries that call each other must agree on what is long. */
static bool shares_a_choice(const dxil_module *module, const dxil_function *function)
{
    if (function->internal || !strncmp(function->name, "dx.op.", strlen("dx.op.")))
        return false;
    const dxil_type *type = &module->types[function->type];
    bool found = may_be_long(&module->types[type->element]);
    for (uint32_t i = 0; i < type->count; i++)
        found |= may_be_long(&module->types[type->members[i]]);
    return found;
}

/* The matrices in a node's records are read and written as scalars. */
static uint32_t least_choice(const dxil_module *module)
{
    for (uint32_t f = 0; f < module->function_count; f++)
        if (shares_a_choice(module, &module->functions[f]))
            return MOST_SHORT;
    for (uint32_t i = 0; i < module->entry_count; i++)
        if (module->entries[i].info.node)
            return LARGEST_MATRIX;
    return ALWAYS_SHORT;
}

uint32_t lower_choose_most_short(const dxil_module *module)
{
    if (module->longest_vector <= ALWAYS_SHORT)
        return MOST_SHORT;
    uint64_t by_length[MOST_SHORT + 1] = {0};
    for (const dxil_function *f = module->functions; f < module->functions + module->function_count; f++) {
        for (uint32_t i = 0; i < f->inst_count; i++) {
            const dxil_type *type = &module->types[f->insts[i].type];
            if (type->kind == DXIL_TYPE_VECTOR && type->count <= MOST_SHORT)
                by_length[type->count] += (uint64_t)type->count * cost_of(module, &f->insts[i]);
        }
    }
    uint32_t choice = ALWAYS_SHORT;
    uint64_t cost = 0;
    for (uint32_t length = ALWAYS_SHORT + 1; length <= MOST_SHORT && (cost += by_length[length]) <= BUDGET; length++)
        if (length == 2 * choice)
            choice = length;
    return RF_MAX(choice, least_choice(module));
}
