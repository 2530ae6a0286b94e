/* The passes over whole modules: linking two, and cutting one down to an entry point. */
#include "base/map.h"
#include "passes/passes.h"

#include <string.h>

enum { FUNCTIONS, VARIABLES, BINDINGS, TABLES, NOTES, LIST_COUNT, NO_LIST = LIST_COUNT };

/* Which of the module's lists the op's `index` points into. */
static unsigned list_named_by(unsigned op)
{
    switch (op) {
    case RF_OP_call: return FUNCTIONS;
    case RF_OP_call_table: return TABLES;
    case RF_OP_variable: return VARIABLES;
    case RF_OP_note: return NOTES;
    case RF_OP_handle:
    case RF_OP_handle_from_bits: return BINDINGS;
    default: return NO_LIST;
    }
}

/* The words may be shared with another module. In each of those ops, `index` is the first attribute. */
static void set_index(rf_job *job, ir_inst *in, uint32_t index)
{
    if (IR_ATTR(in, index) == index)
        return;
    size_t count = in->n_src + (size_t)ir_ops[in->op].attr_count;
    rf_val *words = rf_memdup(job, in->src, count * sizeof *words);
    words[in->n_src] = index;
    in->src = words;
}

/* ---- Selecting an entry point ---- */

typedef struct selection {
    rf_job *job;
    uint32_t *position; /* by old index: 1 + the new one */
    rf_words kept;      /* the old indices */
} selection;

static uint32_t keep(selection *s, uint32_t old)
{
    if (!s->position[old])
        s->position[old] = 1 + RF_PUSH(s->job, &s->kept, old);
    return s->position[old] - 1;
}

static void keep_variables(ir_module *module)
{
    rf_job *job = module->job;
    selection variables = {job, RF_NEW(job, uint32_t, module->variables.count)};
    for (ir_function *fn = module->functions.at; fn < module->functions.at + module->functions.count; fn++)
        for (ir_inst *in = fn->insts; in < fn->insts + fn->n_insts; in++)
            if (in->op == RF_OP_variable)
                set_index(job, in, keep(&variables, IR_ATTR(in, index)));
    rf_variable_desc *kept = RF_NEW(job, rf_variable_desc, variables.kept.count);
    for (uint32_t i = 0; i < variables.kept.count; i++)
        kept[i] = module->variables.at[variables.kept.at[i]];
    module->variables.at = kept;
    module->variables.count = module->variables.cap = variables.kept.count;
}

void pass_select_entry(ir_module *module, uint32_t entry)
{
    rf_job *job = module->job;
    ir_entry *only = module->entries.at;
    *only = module->entries.at[entry];
    module->entries.count = 1;
    if (!module->functions.at[only->function].n_insts)
        rf_fail(job, RF_ERR_MALFORMED, "entry point %s has no body", only->info.name);

    selection functions = {job, RF_NEW(job, uint32_t, module->functions.count)};
    only->function = keep(&functions, only->function);
    only->patch_function = only->info.stage == RF_STAGE_HULL ? keep(&functions, only->patch_function) : 0;
    bool calls = false;
    for (uint32_t i = 0; i < functions.kept.count; i++) {
        const uint32_t function = functions.kept.at[i];
        const bool alone = module->functions.count == 1;
        pass_inline(module, function);
        const ir_function *fn = &module->functions.at[function];
        for (uint32_t at = 0; (!alone || fn->keep_call) && at < fn->n_insts; at++)
            if (fn->insts[at].op == RF_OP_call) {
                keep(&functions, IR_ATTR(&fn->insts[at], index));
                calls = true;
            }
    }

    /* Sweeping gives each function instructions of its own, to renumber. */
    ir_function *kept = RF_NEW(job, ir_function, functions.kept.count);
    for (uint32_t i = 0; i < functions.kept.count; i++) {
        pass_promote_variables(module, functions.kept.at[i], functions.kept.count == 1 && !calls);
        kept[i] = module->functions.at[functions.kept.at[i]];
        for (ir_inst *in = kept[i].insts; calls && in < kept[i].insts + kept[i].n_insts; in++)
            if (in->op == RF_OP_call)
                set_index(job, in, keep(&functions, IR_ATTR(in, index)));
    }
    module->functions.at = kept;
    module->functions.count = module->functions.cap = functions.kept.count;
    module->tables.count = 0;
    if (module->variables.count)
        keep_variables(module);
    pass_initialise_shared(module);
}

/* ---- Linking ---- */

#define APPEND_ALL(job, to, from)                        \
    for (uint32_t item = 0; item < (from).count; item++) \
    RF_PUSH(job, &(to), (from).at[item])

static void relocate(rf_job *job, ir_function *fn, const uint32_t first[LIST_COUNT], uint32_t first_location)
{
    fn->insts = rf_memdup(job, fn->insts, fn->n_insts * sizeof *fn->insts);
    for (ir_inst *in = fn->insts; in < fn->insts + fn->n_insts; in++)
        if (list_named_by(in->op) != NO_LIST)
            set_index(job, in, IR_ATTR(in, index) + first[list_named_by(in->op)]);
    if (!fn->locations)
        return;
    fn->locations = rf_memdup(job, fn->locations, fn->n_insts * sizeof *fn->locations);
    for (uint32_t i = 0; i < fn->n_insts; i++)
        fn->locations[i] += fn->locations[i] ? first_location : 0;
}

static void append_module(ir_module *module, const ir_module *other)
{
    rf_job *job = module->job;
    const uint32_t first[LIST_COUNT] = {[FUNCTIONS] = module->functions.count,
                                        [VARIABLES] = module->variables.count,
                                        [BINDINGS] = module->bindings.count,
                                        [TABLES] = module->tables.count,
                                        [NOTES] = module->notes.count};
    for (uint32_t i = 0; i < other->functions.count; i++) {
        RF_PUSH(job, &module->functions, other->functions.at[i]);
        relocate(job, &RF_LAST(&module->functions), first, module->locations.count);
    }
    for (uint32_t i = 0; i < other->entries.count; i++) {
        ir_entry entry = other->entries.at[i];
        entry.function += first[FUNCTIONS];
        entry.patch_function += entry.info.stage == RF_STAGE_HULL ? first[FUNCTIONS] : 0;
        RF_PUSH(job, &module->entries, entry);
    }
    for (uint32_t i = 0; i < other->tables.count; i++) {
        const ir_table *table = &other->tables.at[i];
        uint32_t *functions = RF_NEW(job, uint32_t, table->count);
        for (uint32_t k = 0; k < table->count; k++)
            functions[k] = table->functions[k] + first[FUNCTIONS];
        RF_PUSH(job, &module->tables, (ir_table){table->count, functions});
    }
    for (uint32_t i = 0; i < other->locations.count; i++) {
        RF_PUSH(job, &module->locations, other->locations.at[i]);
        RF_LAST(&module->locations).file += module->files.count;
    }
    APPEND_ALL(job, module->files, other->files);
    APPEND_ALL(job, module->notes, other->notes);
    APPEND_ALL(job, module->globals, other->globals);
    APPEND_ALL(job, module->variables, other->variables);
    APPEND_ALL(job, module->bindings, other->bindings);
}

#define AMBIGUOUS UINT32_MAX

static uint64_t hash_name(const char *name)
{
    return rf_hash_string(0, name);
}

/* A name that DXC mangled matches itself, or else the plain name of a function that was built or written as IR. */
static uint32_t find_export(rf_job *job, const rf_map *exact, const rf_map *plain, const char *name)
{
    const char *plain_name = ir_plain_name(job, name);
    uint32_t found = rf_map_get(exact, hash_name(name));
    if (!found)
        found = plain_name == name ? rf_map_get(plain, hash_name(name)) : rf_map_get(exact, hash_name(plain_name));
    if (found == AMBIGUOUS)
        rf_fail(job, RF_ERR_MALFORMED, "function %s is exported more than once", plain_name);
    return found;
}

static void resolve_imports(ir_module *module)
{
    rf_job *job = module->job;
    ir_function *functions = module->functions.at;
    rf_map exact = {0}, plain = {0};
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const char *name = functions[i].desc.name;
        if (!functions[i].desc.exported || !functions[i].n_insts)
            continue;
        uint32_t *slot = rf_map_slot(job, &exact, hash_name(name));
        *slot = *slot ? AMBIGUOUS : i + 1;
        slot = rf_map_slot(job, &plain, hash_name(ir_plain_name(job, name)));
        *slot = *slot ? AMBIGUOUS : i + 1;
    }
    for (ir_function *import = functions; import < functions + module->functions.count; import++) {
        uint32_t found = import->n_insts ? 0 : find_export(job, &exact, &plain, import->desc.name);
        if (!found)
            continue;
        if (!ir_same_signature(&import->desc, &functions[found - 1].desc))
            rf_fail(job, RF_ERR_MALFORMED,
                    "function %s is imported with other parameters or results than its export has",
                    ir_plain_name(job, import->desc.name));
        *import = functions[found - 1];
        import->desc.exported = false;
    }
}

void pass_link(ir_module *module, const ir_module *other)
{
    append_module(module, other);
    resolve_imports(module);
}
