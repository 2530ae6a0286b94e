/* DXIL to IR: entry points, functions and calls, and the dispatch on instructions.
 *
 * A function's parameters and result are flattened into scalars, with a handle as its bits. A pointer becomes a
 * reference and a byte offset, except in an entry point, where it is a reference alone. A long value is passed
 * as a pointer, and a long result is written through one that follows the parameters. */
#include "dxil/to_ir/vectors.h"

#include <string.h>

/* ---- Functions and calls ---- */

typedef RF_ARRAY(rf_type) type_list;

static void flatten_type(lowering *l, uint32_t type, type_list *list)
{
    const lower_leaf *leaves = lower_leaves_of_type(l, type);
    for (uint32_t i = 0; i < lower_layout_of(l, type)->leaf_count; i++)
        RF_PUSH(l->job, list, l->computed[leaves[i].type]);
}

static bool is_by_reference(lowering *l, uint32_t type)
{
    return l->module->types[type].kind == DXIL_TYPE_POINTER || lower_is_long(l, type);
}

static bool is_exported(const lowering *l, uint32_t function)
{
    const dxil_function *source = &l->module->functions[function];
    return l->module->info.stage == RF_STAGE_LIBRARY && source->block_count && !source->internal &&
           !l->callees[function].entry;
}

static uint32_t declare_function(lowering *l, uint32_t function)
{
    lower_callee *callee = &l->callees[function];
    if (callee->index)
        return callee->index - 1;
    const dxil_function *source = &l->module->functions[function];
    const dxil_type *type = &l->module->types[source->type];
    type_list params = {0}, results = {0};
    for (uint32_t i = 0; i < type->count; i++) {
        if (!is_by_reference(l, type->members[i])) {
            flatten_type(l, type->members[i], &params);
            continue;
        }
        RF_PUSH(l->job, &params, RF_REF);
        if (!callee->entry)
            RF_PUSH(l->job, &params, RF_I32);
    }
    if (lower_is_long(l, type->element))
        RF_PUSH(l->job, &params, RF_REF);
    else
        flatten_type(l, type->element, &results);

    static const rf_denormals modes[] = {
        [DXIL_DENORM_ANY] = RF_DENORMALS_ANY,
        [DXIL_DENORM_PRESERVE] = RF_DENORMALS_PRESERVE,
        [DXIL_DENORM_FLUSH] = RF_DENORMALS_FLUSH,
    };
    uint32_t index = rf_add_function(
        l->b, RF_DESC(rf_function_desc, .name = callee->entry ? source->plain_name : source->name,
                      .param_count = params.count, .result_count = results.count, .params = params.at,
                      .results = results.at, .denormals = modes[source->denorm], .exported = is_exported(l, function)));
    callee->index = index + 1;
    if (source->block_count)
        RF_PUSH(l->job, &l->pending, function);
    return index;
}

static rf_val lower_call(lowering *l, const dxil_inst *in)
{
    const dxil_function *callee = &l->module->functions[in->callee];
    if (!callee->block_count && !strcmp(callee->name, "dx.break"))
        return rf_opaque_true(l->b, NULL);
    if (!strncmp(callee->name, "llvm.", strlen("llvm.")))
        LOWER_FAIL(l, UNSUPPORTED, "%s is not part of DXIL", callee->name);

    rf_words args = {0};
    for (uint32_t i = 0; i < in->count; i++) {
        const uint32_t type = lower_source(l, in->args[i])->type;
        if (!is_by_reference(l, type)) {
            lower_flatten(l, in->args[i], &args);
            continue;
        }
        lowered pointer = lower_is_long(l, type) ? lower_long_place(l, in->args[i]) : lower_in_variable(l, in->args[i]);
        RF_PUSH(l->job, &args, lower_reference(l, pointer));
        RF_PUSH(l->job, &args, pointer.val);
    }
    const bool gives_long = lower_is_long(l, in->type);
    if (gives_long)
        RF_PUSH(l->job, &args, lower_reference(l, lower_new_long(l, in->result, in->type)));
    uint32_t index = declare_function(l, in->callee), count = l->ir->functions.at[index].desc.result_count;
    rf_val first = rf_call(l->b, args.at, args.count, RF_WITH(.index = index));
    if (in->result == DXIL_NONE || gives_long)
        return RF_NONE;
    rf_val *results = RF_NEW(l->job, rf_val, count);
    for (uint32_t k = 0; k < count; k++)
        results[k] = first + k;
    return lower_define(l, in, lower_assemble(l, in->type, results));
}

static void define_parameters(lowering *l)
{
    const dxil_type *type = &l->module->types[l->function->type];
    uint32_t next = 0;
    for (uint32_t i = 0; i < type->count; i++) {
        lowered *value = &l->values[l->module->value_count + i];
        if (is_by_reference(l, type->members[i])) {
            lowered pointer = {.origin = FROM_PARAMETER, .index = next++};
            pointer.val = l->self->entry ? rf_u32(l->b, 0) : rf_param(l->b, RF_WITH(.index = next++));
            if (lower_is_long(l, type->members[i]))
                lower_long_parameter(l, l->module->value_count + i, pointer);
            else
                *value = pointer;
            continue;
        }
        rf_words scalars = {0};
        while (scalars.count < lower_layout_of(l, type->members[i])->leaf_count)
            RF_PUSH(l->job, &scalars, rf_param(l->b, RF_WITH(.index = next++)));
        *value = lower_assemble(l, type->members[i], scalars.at);
    }
}

/* ---- Instructions ---- */

static inline __attribute__((always_inline)) rf_val by_rule(lowering *l, const dxil_inst *in)
{
    static const lower_rule *const tables[] = {lower_maths_rules,   lower_buffer_rules, lower_stage_rules,
                                               lower_texture_rules, lower_wave_rules,   lower_memory_rules,
                                               lower_hit_rules,     lower_node_rules};
    const dxil_op_info *op = &dxil_ops[in->sub];
    l->self->uses_quads |= op->flags & DXIL_OP_GRADIENT;
    for (size_t i = 0; i < RF_COUNT(tables); i++) {
        const lower_rule *rule = &tables[i][in->sub];
        if (rule->lower)
            return rule->lower(l, in, rule);
    }
    LOWER_FAIL(l, UNSUPPORTED, "the op is not supported");
}

rf_val lower_by_rule(lowering *l, const dxil_inst *in)
{
    return by_rule(l, in);
}

static rf_val lower_op(lowering *l, const dxil_inst *in)
{
    return dxil_vector_overload(l->module, l->function, in) ? lower_vector_op(l, in) : by_rule(l, in);
}

/* The usual extractvalue: of what a dx.op returned, whose members are all plain scalars unless the first is a vector.
 */
static inline bool is_member_of_results(const lowering *l, const dxil_inst *in)
{
    const lowered *whole = &l->values[in->args[0]];
    const dxil_value *source = lower_source(l, in->args[0]);
    if (source->kind != DXIL_VALUE_INST || source->scalar || !whole->val || whole->origin)
        return false;
    const dxil_inst *maker = &l->function->insts[source->index];
    return maker->code == DXIL_INST_OP && maker->sub != DXIL_OP_RawBufferVectorLoad && in->count == 2 &&
           dxil_ops[maker->sub].result != 'j';
}

static inline __attribute__((always_inline)) rf_val dispatch(lowering *l, const dxil_inst *in)
{
    switch (in->code) {
    case DXIL_INST_OP: return lower_op(l, in);
    case DXIL_INST_CALL: return lower_call(l, in);
    case DXIL_INST_BINARY:
    case DXIL_INST_CAST:
    case DXIL_INST_COMPARE:
    case DXIL_INST_SELECT: return lower_arithmetic_inst(l, in);
    case DXIL_INST_EXTRACT_VALUE:
        if (is_member_of_results(l, in))
            return l->leaves.at[l->values[in->args[0]].val + in->args[1]];
        return lower_aggregate_inst(l, in);
    case DXIL_INST_INSERT_VALUE:
    case DXIL_INST_EXTRACT_ELEMENT:
    case DXIL_INST_INSERT_ELEMENT:
    case DXIL_INST_SHUFFLE: return lower_aggregate_inst(l, in);
    default: return lower_memory_inst(l, in);
    }
}

rf_val lower_inst(lowering *l, const dxil_inst *in)
{
    return dispatch(l, in);
}

static void set_location(lowering *l, const dxil_inst *in)
{
    const dxil_location *at = &l->function->locations[in - l->function->insts];
    const ir_location location = {at->file, at->line, at->column, at->call};
    if (at->line && (!l->ir->locations.count || memcmp(&RF_LAST(&l->ir->locations), &location, sizeof location) != 0))
        RF_PUSH(l->job, &l->ir->locations, location);
    ir_set_location(l->b, at->line ? l->ir->locations.count : 0);
}

/* Whatever gives a half, a load or a sample too, may round it. */
static rf_val relax_result(lowering *l, const dxil_inst *in, rf_val result)
{
    return l->module->types[in->type].scalar == RF_F16 ? rf_relax(l->b, result) : result;
}

void lower_insts(lowering *l, const dxil_inst *first, const dxil_inst *end)
{
    const bool located = l->locations && l->function->locations;
    const bool relaxes = l->has_min_floats, has_longs = l->has_long_vectors;
    for (const dxil_inst *in = first;; in++) {
        l->place.inst = in;
        if (located)
            set_location(l, in);
        if (l->precise != (in->flags & DXIL_PRECISE))
            rf_set_precise(l->b, l->precise = !l->precise);
        if (in == end)
            return;
        if (located)
            lower_notes(l, in);
        rf_val result = has_longs && lower_has_long_part(l, in) ? lower_long_inst(l, in) : dispatch(l, in);
        if (in->result != DXIL_NONE)
            l->values[in->result].val = relaxes ? relax_result(l, in, result) : result;
    }
}

/* Finds which members of each struct are used, so that a load can leave out the rest. */
static void survey_function(lowering *l)
{
    enum { ALL = 0xff };
    const dxil_function *function = l->function;
    bool has_queries = false;
    for (const dxil_inst *in = function->insts; in < function->insts + function->inst_count; in++) {
        if (in->code == DXIL_INST_OP) {
            has_queries |= dxil_ops[in->sub].flags & DXIL_OP_QUERY;
        } else if (in->code == DXIL_INST_EXTRACT_VALUE) {
            l->extracted[in->args[0]] |= (uint8_t)(1u << in->args[1] % 8);
        } else if (in->code == DXIL_INST_PHI) {
            for (uint32_t i = 0; i < in->count && !l->module->types[in->type].scalar; i += 2)
                l->extracted[in->args[i]] = ALL;
        } else if (in->code == DXIL_INST_INSERT_VALUE) {
            l->extracted[in->args[0]] = l->extracted[in->args[1]] = ALL;
        } else if (in->code == DXIL_INST_SELECT || in->code == DXIL_INST_STORE || in->code == DXIL_INST_CALL ||
                   in->code == DXIL_INST_RETURN) {
            l->self->calls |= in->code == DXIL_INST_CALL;
            for (uint32_t i = 0; i < in->count; i++)
                l->extracted[in->args[i]] = ALL;
        }
    }
    if (has_queries)
        lower_check_queries(l);
}

/* ---- A library's static initialisers ---- */

typedef struct initializers {
    rf_words functions;
    uint32_t done; /* a private variable: they have run in this thread */
} initializers;

static initializers find_initializers(lowering *l)
{
    const dxil_module *module = l->module;
    initializers found = {0};
    for (const dxil_global *global = module->globals; global < module->globals + module->global_count; global++) {
        if (global->initializer == DXIL_NONE || strcmp(global->name, "llvm.global_ctors") != 0)
            continue;
        const dxil_value *list = &module->values[global->initializer];
        for (uint32_t i = 0; list->kind == DXIL_VALUE_AGGREGATE && i < module->types[list->type].count; i++) {
            const dxil_value *item = &module->values[list->elements[i]];
            if (item->kind == DXIL_VALUE_AGGREGATE && module->types[item->type].count > 1 &&
                module->values[item->elements[1]].kind == DXIL_VALUE_FUNCTION)
                RF_PUSH(l->job, &found.functions, module->values[item->elements[1]].index);
        }
    }
    if (found.functions.count)
        found.done = rf_add_variable(l->b, RF_DESC(rf_variable_desc, .name = "initialized", .space = RF_SPACE_PRIVATE,
                                                   .size = sizeof(uint32_t), .initial = &(uint32_t){0}));
    return found;
}

/* DXC puts them into the library's own entry points. Another module's get them at their first call of an export. */
static void run_initializers(lowering *l, const initializers *init, bool is_entry)
{
    rf_builder *b = l->b;
    rf_val done = rf_variable(b, RF_WITH(.index = init->done)), zero = rf_u32(b, 0), one = rf_u32(b, 1);
    rf_val before = rf_load(b, done, zero, RF_WITH(.type = RF_I32));
    rf_store(b, done, zero, &one, 1, NULL);
    if (is_entry)
        return;
    rf_if(b, rf_ieq(b, before, zero));
    for (uint32_t i = 0; i < init->functions.count; i++)
        rf_call(b, NULL, 0, RF_WITH(.index = declare_function(l, init->functions.at[i])));
    rf_end(b, NULL);
}

/* ---- The module ---- */

static void lower_function(lowering *l, uint32_t function, const initializers *init)
{
    const dxil_function *source = l->function = l->place.function = &l->module->functions[function];
    l->place.inst = NULL;
    l->self = &l->callees[function];
    for (uint32_t i = 0; i < l->made_constants.count; i++)
        l->values[l->made_constants.at[i]] = (lowered){0};
    memset(l->values + l->module->value_count, 0, source->value_count * sizeof *l->values);
    memset(l->extracted + l->module->value_count, 0, source->value_count);
    l->made_constants.count = l->leaves.count = l->queries = l->mesh_payload = 0;
    l->temporaries = l->noted = (rf_map){0};
    l->noted_place = NULL;
    memset(l->recent, 0, sizeof l->recent);
    RF_PUSH(l->job, &l->leaves, RF_NONE); /* no position is 0 */

    survey_function(l);
    if (l->has_long_vectors)
        lower_survey_longs(l);
    rf_begin_function(l->b, l->self->index - 1);
    ir_reserve(l->b, source->inst_count + source->inst_count / 2 + 2 * source->block_count + 32);
    define_parameters(l);
    if (l->self->entry && l->self->entry->info.node)
        lower_node_prologue(l);
    if (init->functions.count && (l->self->entry || is_exported(l, function)))
        run_initializers(l, init, l->self->entry);
    lower_body(l);
    rf_end_function(l->b);
    l->place.function = NULL;
    l->place.inst = NULL;
}

static void add_entry(lowering *l, const dxil_entry *source)
{
    const rf_entry_info info = source->info.node ? lower_node_entry(l, source) : source->info;
    uint32_t index = rf_add_entry(l->b, declare_function(l, source->function), &info);
    ir_entry *entry = &l->ir->entries.at[index];
    entry->helpers_in_waves = l->module->functions[source->function].waves_include_helpers;
    if (source->patch_function != DXIL_NONE) {
        entry->patch_function = declare_function(l, source->patch_function);
        const rf_function_desc *patch = &l->ir->functions.at[entry->patch_function].desc;
        if (patch->param_count || patch->result_count || !l->module->functions[source->patch_function].block_count)
            LOWER_FAIL(l, MALFORMED, "the patch constant function must have a body, and no parameters or result");
    } else if (source->info.stage == RF_STAGE_HULL) {
        LOWER_FAIL(l, MALFORMED, "hull shader %s has no patch constant function", source->info.name);
    }
    for (int s = 0; s < 3 && !l->module->native_16_bit; s++) {
        rf_element_info *elements = (rf_element_info *)entry->info.elements[s]; /* the builder's copy */
        for (uint32_t i = 0; i < entry->info.element_count[s]; i++)
            if (ir_bits(elements[i].type) == 16)
                elements[i].type = l->stored[elements[i].type];
    }
}

/* From shader model 6.6, a group with an even width and height has its quads in 2x2 blocks. */
static void lay_out_quads(lowering *l, const dxil_entry *sources)
{
    bool callees_use_quads = false;
    for (uint32_t f = 0; f < l->module->function_count; f++)
        callees_use_quads |= l->callees[f].uses_quads && !l->callees[f].entry;
    for (uint32_t i = 0; i < l->ir->entries.count && l->module->info.model_minor >= 6; i++) {
        const lower_callee *own = &l->callees[sources[i].function];
        const uint32_t *size = sources[i].info.group_size;
        l->ir->entries.at[i].quad_2d =
            size[0] && size[0] % 2 == 0 && size[1] % 2 == 0 && (own->uses_quads || (own->calls && callees_use_quads));
    }
}

static const char *describe_place(void *arg)
{
    const lowering *l = arg;
    if (!l->place.function)
        return NULL;
    if (!l->place.inst)
        return rf_sprintf(l->job, "function %s", l->function->plain_name);
    return rf_sprintf(l->job, "function %s, instruction %td (%s)", l->function->plain_name,
                      l->place.inst - l->function->insts, dxil_inst_name(l->module, l->place.inst));
}

static void prepare(lowering *l)
{
    const dxil_module *module = l->module;
    for (rf_type type = RF_VOID; type <= RF_REF; type++)
        l->computed[type] = l->stored[type] = type;
    l->computed[RF_HANDLE] = l->stored[RF_HANDLE] = RF_I64;
    l->stored[RF_BOOL] = RF_I32;
    if (!module->native_16_bit) {
        l->computed[RF_F16] = l->stored[RF_F16] = RF_F32;
        l->stored[RF_I16] = RF_I32;
        for (uint32_t i = 0; i < module->type_count; i++)
            l->has_min_floats |= module->types[i].scalar == RF_F16;
    }
    l->most_short = lower_choose_most_short(module);
    l->has_long_vectors = module->longest_vector > l->most_short;
    size_t most_values = 0;
    for (uint32_t f = 0; f < module->function_count; f++)
        most_values = RF_MAX(most_values, module->functions[f].value_count);
    l->values = RF_NEW(l->job, lowered, module->value_count + most_values);
    l->extracted = RF_NEW(l->job, uint8_t, module->value_count + most_values);
    RF_RESERVE(l->job, &l->made_constants, RF_MIN(module->value_count, 64u));
    RF_RESERVE(l->job, &l->leaves, 128);
    l->layouts = RF_NEW(l->job, lower_layout, module->type_count);
    l->variable_of = RF_NEW(l->job, uint32_t, module->global_count);
    l->masks_of = RF_NEW(l->job, uint32_t, module->resource_count);
    l->callees = RF_NEW(l->job, lower_callee, module->function_count);
    for (const dxil_entry *entry = module->entries; entry < module->entries + module->entry_count; entry++) {
        l->callees[entry->function].entry = entry;
        if (entry->patch_function != DXIL_NONE)
            l->callees[entry->patch_function].entry = entry;
    }
    for (uint32_t i = 0; l->locations && i < module->file_count; i++)
        RF_PUSH(l->job, &l->ir->files, (ir_file){module->files[i].name, module->files[i].text});
    for (uint32_t i = 0; i < module->variable_count; i++)
        RF_PUSH(l->job, &l->ir->globals, module->variables[i]);
}

ir_module *dxil_lower(rf_job *job, const dxil_module *module, uint32_t entry, bool locations)
{
    lowering l = {.place = {job, module}, .job = job, .module = module, .locations = locations};
    l.ir = ir_module_create(job);
    l.b = ir_builder_create(l.ir);
    ir_set_place(l.b, describe_place, &l);
    prepare(&l);
    lower_add_bindings(&l);

    const bool all = entry == DXIL_ALL_ENTRIES;
    const dxil_entry *entries = all ? module->entries : &module->entries[entry];
    for (uint32_t i = 0; i < (all ? module->entry_count : 1); i++)
        add_entry(&l, &entries[i]);
    const uint32_t entry_functions = l.pending.count;
    for (uint32_t f = 0; all && f < module->function_count; f++)
        if (is_exported(&l, f))
            declare_function(&l, f);
    const initializers init = l.pending.count > entry_functions ? find_initializers(&l) : (initializers){0};
    for (uint32_t i = 0; i < l.pending.count; i++)
        lower_function(&l, l.pending.at[i], &init);
    lay_out_quads(&l, entries);
    return l.ir;
}
