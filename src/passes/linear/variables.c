/* Variables as plain memory, with their initial values stored and their bounds checks written out. */
#include "passes/linear/variables.h"

typedef struct placement {
    uint32_t size;  /* for one thread */
    uint32_t grain; /* how many bytes of one thread are adjacent; 0 if it is not interleaved */
} placement;

typedef struct lowering {
    placement *variables;
    uint32_t lanes;
} lowering;

static bool is_access(const ir_inst *in)
{
    return in->op == RF_OP_load || in->op == RF_OP_store || in->op == RF_OP_atomic;
}

static rf_type component_type(const ir_function *fn, const ir_inst *in)
{
    return in->op == RF_OP_store ? fn->insts[in->src[2]].type : in->type;
}

static uint32_t variable_of(ir_module *module, const ir_function *fn, const ir_inst *access)
{
    const ir_inst *ref = &fn->insts[access->src[0]];
    if (ref->op != RF_OP_variable)
        rf_fail(module->job, RF_ERR_UNSUPPORTED, "function %s cannot be inlined, but takes a reference", fn->desc.name);
    return IR_ATTR(ref, index);
}

static rf_val interleave(rf_builder *b, const lowering *l, uint32_t grain, rf_val offset, uint32_t bytes)
{
    rf_val lane = rf_sysval(b, RF_WITH(.sysval = RF_SV_lane));
    rf_val within = rf_imul(b, lane, rf_u32(b, grain));
    if (bytes < grain) {
        within = rf_iadd(b, within, rf_iand(b, offset, rf_u32(b, grain - 1)));
        offset = rf_iand(b, offset, rf_u32(b, ~(grain - 1)));
    }
    return rf_iadd(b, rf_imul(b, offset, rf_u32(b, l->lanes)), within);
}

static bool lower(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    if (!is_access(in))
        return false;
    rf_builder *b = r->b;
    const lowering *l = r->context;
    const uint32_t index = variable_of(r->module, r->old, in), bytes = ir_bytes(component_type(r->old, in));
    const placement place = l->variables[index];
    rf_attrs attrs = ir_get_attrs(in);
    const uint32_t count = in->op == RF_OP_store ? in->n_src - 2 : RF_MAX(attrs.count, 1u), skipped = attrs.skip_mask;
    attrs.count = attrs.skip_mask = attrs.align = 0;
    rf_val base = rf_variable_address(b, RF_WITH(.index = index));
    rf_val first = rf_iand(b, src[1], rf_u32(b, ~(bytes - 1)));
    for (uint32_t k = 0; k < count; k++) {
        uint32_t end = (k + 1) * bytes;
        rf_val inside = rf_ult(b, first, rf_u32(b, place.size >= end ? place.size - end + 1 : 0));
        rf_val offset = rf_iadd(b, first, rf_u32(b, k * bytes));
        if (place.grain)
            offset = interleave(b, l, place.grain, offset, bytes);
        if (in->op == RF_OP_load)
            out[k] = rf_global_load(b, base, offset, inside, &attrs);
        else if (in->op == RF_OP_atomic)
            out[k] = rf_global_atomic(b, base, offset, inside, src[2], src[3], &attrs);
        else if (k >= 32 || !(skipped >> k & 1))
            rf_global_store(b, base, offset, inside, &src[2 + k], 1, &attrs);
    }
    return true;
}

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
            if (!is_access(in) || fn->insts[in->src[0]].op != RF_OP_variable)
                continue;
            rf_type *known = &types[variable_of(module, fn, in)];
            const rf_type type = ir_int_type(component_type(fn, in));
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

static void store_initial_values(ir_module *module)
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
        initialise(b, i, variable, variable.size % 4 ? RF_I8 : RF_I32, rf_u32(b, 0), 1);
        module->variables.at[i].initial = NULL;
    }
    if (b) {
        ir_replay(b, &old, NULL, NULL);
        rf_end_function(b);
    }
}

void pass_lower_variables(ir_module *module, uint32_t lanes)
{
    if (!ir_module_has(module, is_access))
        return;
    store_initial_values(module);
    lowering l = {RF_NEW(module->job, placement, module->variables.count), lanes};
    for (uint32_t f = 0; f < module->functions.count && lanes > 1; f++) {
        const ir_function *fn = &module->functions.at[f];
        for (const ir_inst *in = fn->insts; in < fn->insts + fn->n_insts; in++)
            if (is_access(in)) {
                placement *place = &l.variables[variable_of(module, fn, in)];
                place->grain = RF_MAX(place->grain, ir_bytes(component_type(fn, in)));
            }
    }
    for (uint32_t i = 0; i < module->variables.count; i++) {
        rf_variable_desc *variable = &module->variables.at[i];
        placement *place = &l.variables[i];
        place->size = variable->size;
        if (variable->space != RF_SPACE_LOCAL && variable->space != RF_SPACE_PRIVATE)
            place->grain = 0;
        if (place->grain)
            variable->size = (uint32_t)rf_align_up(variable->size, place->grain) * lanes;
    }
    ir_rewrite_module(module, lower, &l);
}
