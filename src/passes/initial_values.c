/* The initial values of shared and private variables become stores at the start of the entry point. */
#include "passes/passes.h"

/* Copies a variable's initial bytes from a constant twin: every `step`th item of this type, from item `first` on. */
static void initialise(rf_builder *b, uint32_t index, rf_variable_desc variable, rf_type type, rf_val first,
                       uint32_t step)
{
    variable.space = RF_SPACE_CONSTANT;
    rf_val from = rf_variable(b, RF_WITH(.index = rf_add_variable(b, &variable)));
    rf_val to = rf_variable(b, RF_WITH(.index = index));
    rf_val start = rf_imul(b, first, rf_u32(b, ir_bytes(type)));
    rf_label offset = rf_loop(b, &start, 1);
    rf_if(b, rf_ult(b, offset, rf_u32(b, variable.size)));
    rf_store(b, to, offset, (rf_val[]){rf_load(b, from, offset, RF_WITH(.type = type))}, 1, NULL);
    rf_val next = rf_iadd(b, offset, rf_u32(b, step * ir_bytes(type)));
    rf_continue(b, offset, &next, 1);
    rf_end(b, NULL);
    rf_end(b, NULL);
}

/* For each variable, the narrowest type that it is accessed as, or RF_VOID. Its initial value is copied as that type,
 * since SPIR-V has no 64-bit atomics on a variable that is also accessed by the word. */
static rf_type *narrowest_accesses(ir_module *module)
{
    rf_type *types = RF_NEW(module->job, rf_type, module->variables.count);
    for (const ir_function *fn = module->functions.at; fn < module->functions.at + module->functions.count; fn++) {
        for (const ir_inst *in = fn->insts; in < fn->insts + fn->n_insts; in++) {
            if (!ir_is(in, IR_VARIABLE) || fn->insts[in->src[0]].op != RF_OP_variable)
                continue;
            rf_type *known = &types[IR_ATTR(&fn->insts[in->src[0]], index)];
            const rf_type type = ir_int_type(ir_get_access(fn, in, in->src).type);
            *known = *known ? RF_MIN(*known, type) : type;
        }
    }
    return types;
}

static bool is_initialised_shared(const rf_variable_desc *variable)
{
    return variable->space == RF_SPACE_SHARED && variable->initial;
}

void pass_initialise_shared(ir_module *module)
{
    const ir_entry *entry = module->entries.at;
    const uint32_t count = module->variables.count, threads = ir_group_threads(&entry->info);
    uint32_t first = 0;
    while (first < count && !is_initialised_shared(&module->variables.at[first]))
        first++;
    if (first == count)
        return;
    if (!threads)
        rf_fail(module->job, RF_ERR_MALFORMED, "entry point %s has no groups, but uses groupshared variable '%s'",
                entry->info.name, module->variables.at[first].name);

    const rf_type *types = narrowest_accesses(module);
    const ir_function old = module->functions.at[entry->function];
    rf_builder *b = ir_builder_create(module);
    rf_begin_function(b, entry->function);
    rf_val thread = rf_sysval(b, RF_WITH(.sysval = RF_SV_local_index));
    for (uint32_t i = first; i < count; i++) {
        if (!is_initialised_shared(&module->variables.at[i]))
            continue;
        initialise(b, i, module->variables.at[i], types[i] ? types[i] : RF_I32, thread, threads);
        module->variables.at[i].initial = NULL;
    }
    rf_barrier(b, RF_WITH(.exec_scope = RF_SCOPE_GROUP, .memory_scope = RF_SCOPE_GROUP, .memory = RF_MEMORY_SHARED));
    ir_replay(b, &old, NULL, NULL);
    rf_end_function(b);
    ir_sweep(module, &module->functions.at[entry->function]);
}

static void initialise_private(rf_builder *b, uint32_t index, rf_variable_desc variable)
{
    initialise(b, index, variable, variable.size % 4 ? RF_I8 : RF_I32, rf_u32(b, 0), 1);
}

void pass_restart_variables(rf_builder *b, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        const rf_variable_desc variable = ir_builder_module(b)->variables.at[i];
        if (variable.space == RF_SPACE_PRIVATE && variable.initial)
            initialise_private(b, i, variable);
        else if (variable.space == RF_SPACE_PRIVATE || variable.space == RF_SPACE_LOCAL)
            pass_clear_variable(b, i);
    }
}

void pass_initialise_private(ir_module *module)
{
    const uint32_t entry = module->entries.at[0].function;
    const ir_function old = module->functions.at[entry];
    rf_builder *b = NULL;
    for (uint32_t i = 0, count = module->variables.count; i < count; i++) {
        const rf_variable_desc variable = module->variables.at[i];
        if (variable.space != RF_SPACE_PRIVATE || !variable.initial)
            continue;
        if (!b)
            rf_begin_function(b = ir_builder_create(module), entry);
        initialise_private(b, i, variable);
        module->variables.at[i].initial = NULL;
    }
    if (b) {
        ir_replay(b, &old, NULL, NULL);
        rf_end_function(b);
    }
}
