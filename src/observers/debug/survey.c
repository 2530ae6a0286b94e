/* Reads a program's notes: which variables each function has, and a cell for each scalar of theirs that gets a value.
 */
#include "observers/debug/run.h"

#include <refract/kit.h>
#include <string.h>

typedef struct surveyor {
    rf_job *job;
    debug_code *code;
    rf_map instances;
    rf_map lines;     /* of the straight code so far, to 1 + the first column */
    uint32_t stretch; /* numbers those stretches */
} surveyor;

static uint32_t instance_for(surveyor *s, const source_note *note)
{
    const source_place *call = note->variable->scope ? note->place->call : NULL;
    const uint64_t key = rf_hash_step(rf_hash_step(0, (uintptr_t)note->variable), (uintptr_t)call);
    uint32_t *known = rf_map_slot(s->job, &s->instances, key);
    if (!*known)
        *known = 1 + RF_PUSH(s->job, &s->code->instances, (instance){.variable = note->variable, .call = call});
    return *known - 1;
}

static void survey_value(surveyor *s, site *at, rf_val value)
{
    debug_code *code = s->code;
    const uint64_t offset = at->note->part->offset;
    uint32_t *known = rf_map_slot(s->job, &code->cell_at, cell_key(at->instance, offset));
    if (!*known) {
        *known = 1 + RF_PUSH(s->job, &code->cells, (cell_info){offset, value});
        RF_PUSH(s->job, &code->instances.at[at->instance].cells, *known - 1);
    }
    at->cell = *known - 1;
    if (code->cells.at[at->cell].source != value)
        code->cells.at[at->cell].source = RF_NONE;
}

static void survey_memory(surveyor *s, site *at, const ir_inst *in)
{
    debug_code *code = s->code;
    const bool is_global = !at->note->place;
    uint64_t offset;
    if (!ir_get_constant(code->code->fn, in->src[1], &offset)) {
        at->note = NULL;
        return;
    }
    at->cell = RF_PUSH(s->job, &code->cells, (cell_info){0});
    const home added = {at->note->part, (uint32_t)offset, at->cell, is_global ? in->src[0] : RF_NONE};
    RF_PUSH(s->job, &code->instances.at[at->instance].homes, added);
}

/* The parts of a long statement, and those that an optimiser has interleaved, are one visit to their line. The same
 * column again is the next turn of an unrolled loop. */
static void survey_line(surveyor *s, site *at)
{
    const source_place *place = at->note->place;
    const uint64_t line = (uint64_t)s->stretch << 32 | place->line;
    uint32_t *first = rf_map_slot(s->job, &s->lines, rf_hash_step(rf_hash_step(0, line), (uintptr_t)place->call));
    at->repeats = *first && *first != place->column + 1;
    if (!*first)
        *first = place->column + 1;
}

static void survey_function(surveyor *s, const ir_module *module)
{
    const ir_function *fn = s->code->code->fn;
    s->code->sites = RF_NEW(s->job, site, fn->n_insts + 1);
    s->code->match = fn->n_insts ? ir_match_scopes(s->job, fn) : NULL;
    for (uint32_t i = 0; i < fn->n_insts; i++) {
        const ir_inst *in = &fn->insts[i];
        site *at = &s->code->sites[i];
        s->stretch += ir_is(in, IR_FLOW);
        if (in->op != RF_OP_note || module->notes.at[IR_ATTR(in, index)].kind == NOTE_ARM)
            continue;
        at->note = &module->notes.at[IR_ATTR(in, index)];
        if (!at->note->variable) {
            survey_line(s, at);
            continue;
        }
        at->instance = instance_for(s, at->note);
        if (at->note->kind == NOTE_VALUE)
            survey_value(s, at, in->src[0]);
        else if (at->note->kind == NOTE_MEMORY)
            survey_memory(s, at, in);
    }
}

debug_code *debug_survey(rf_job *job, const interp_program *program)
{
    debug_code *codes = RF_NEW(job, debug_code, program->module->functions.count);
    for (uint32_t i = 0; i < program->module->functions.count; i++) {
        codes[i].code = &program->codes[i];
        survey_function(&(surveyor){.job = job, .code = &codes[i]}, program->module);
    }
    return codes;
}

bool is_failed_assertion(const ir_module *module, const ir_function *fn, const ir_inst *in)
{
    enum { FAILURES_AT = 4 };
    uint64_t offset;
    return in->op == RF_OP_buf_atomic && rf_binding_is_log(ir_binding_of(module, fn, in->src[0])) &&
           ir_get_constant(fn, ir_get_access(fn, in, in->src).offset, &offset) && offset == FAILURES_AT;
}

/* ---- Names ---- */

/* How many scopes lie between a place and a variable's own. Globals come last. */
static uint32_t distance(const instance *candidate, const source_place *place)
{
    const source_variable *variable = candidate->variable;
    if (!variable->scope)
        return UINT32_MAX - 1;
    const bool is_declared = variable->scope->file != place->scope->file || variable->line <= place->line;
    if (candidate->call != place->call || !(is_declared || variable->parameter))
        return UINT32_MAX;
    uint32_t steps = 0;
    for (const source_scope *scope = place->scope; scope; scope = scope->outer, steps++)
        if (scope == variable->scope)
            return steps;
    return UINT32_MAX;
}

bool is_in_scope(const instance *candidate, const source_place *place)
{
    return distance(candidate, place) != UINT32_MAX;
}

const instance *find_instance(const debug_code *code, const source_place *place, const char *name)
{
    const instance *found = NULL;
    uint32_t nearest = UINT32_MAX;
    for (uint32_t i = 0; i < code->instances.count; i++) {
        const instance *candidate = &code->instances.at[i];
        const uint32_t steps = strcmp(candidate->variable->name, name) ? UINT32_MAX : distance(candidate, place);
        if (steps < nearest) {
            nearest = steps;
            found = candidate;
        }
    }
    return found;
}
