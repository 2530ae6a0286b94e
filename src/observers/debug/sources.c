/* The files and lines that pipelines have code from, and the breakpoints on them. */
#include "base/arguments.h"
#include "observers/debug/value.h"

#include <string.h>

static uint64_t hash_name(const ir_file *file)
{
    return rf_hash_string(0, file->name);
}

uint32_t source_of_place(const rf_debugger *debugger, const source_place *place)
{
    return rf_map_get(&debugger->source_by_name, hash_name(place->scope->file)) - 1;
}

bool breaks_at(const rf_debugger *debugger, const debug_breakpoint *breakpoint, const source_place *place)
{
    return breakpoint->line == place->line && breakpoint->source == source_of_place(debugger, place);
}

static uint32_t add_source(rf_job *job, rf_debugger *d, const ir_file *file)
{
    uint32_t *index = rf_map_slot(job, &d->source_by_name, hash_name(file));
    if (!*index) {
        debug_source *added = RF_NEW(job, debug_source, 1);
        added->source = (rf_debug_source){rf_strdup(job, file->name), file->text ? rf_strdup(job, file->text) : NULL};
        *index = 1 + RF_PUSH(job, &d->sources, added);
    }
    return *index - 1;
}

static void add_line(rf_job *job, rf_debugger *d, const source_place *place)
{
    const uint32_t index = add_source(job, d, place->scope->file);
    if (!(*rf_map_slot(job, &d->known_lines, (uint64_t)index << 32 | place->line))++)
        RF_PUSH(job, &d->sources.at[index]->lines, (debug_line){place->line, place->scope->function_line});
    for (const source_place *call = place->call; call; call = call->call)
        add_source(job, d, call->scope->file);
}

static void add_lines(rf_job *job, void *arg)
{
    const ir_module *module = arg;
    for (const ir_function *fn = module->functions.at; fn < module->functions.at + module->functions.count; fn++) {
        for (uint32_t i = 0; i < fn->n_insts; i++) {
            const ir_inst *in = &fn->insts[i];
            const source_note *note = in->op == RF_OP_note ? &module->notes.at[IR_ATTR(in, index)] : NULL;
            if (note && !note->variable && note->kind != NOTE_ARM)
                add_line(job, (rf_debugger *)job, note->place);
        }
    }
}

void debug_add_module(rf_job *job, rf_debugger *debugger, const ir_module *module)
{
    rf_error error;
    rf_check(job, rf_try(&debugger->job, &error, add_lines, (void *)module), &error);
}

const rf_debug_source *rf_debugger_source(const rf_debugger *debugger, uint32_t index)
{
    return debugger && index < debugger->sources.count ? &debugger->sources.at[index]->source : NULL;
}

/* ---- Breakpoints ---- */

typedef struct addition {
    debug_breakpoint breakpoint;
    const char *condition;
} addition;

static void add_breakpoint(rf_job *job, void *arg)
{
    rf_debugger *d = (rf_debugger *)job;
    addition *a = arg;
    debug_breakpoint *breakpoint = &a->breakpoint;
    if (breakpoint->source >= d->sources.count)
        rf_fail(job, RF_ERR_ARGUMENT, "there is no source %u", breakpoint->source);
    const debug_source *source = d->sources.at[breakpoint->source];
    const debug_line *next = NULL;
    for (const debug_line *line = source->lines.at; line && line < source->lines.at + source->lines.count; line++)
        if (line->number >= breakpoint->line && (!next || line->number < next->number))
            next = line;
    if (!next || (next->number != breakpoint->line && next->function_line > breakpoint->line))
        rf_fail(job, RF_ERR_ARGUMENT, "line %u of %.200s is in no function that the shaders use", breakpoint->line,
                source->source.name);
    if (a->condition && a->condition[strspn(a->condition, " \t\r\n")])
        breakpoint->condition = parse_expression(job, a->condition);
    breakpoint->line = next->number;
    breakpoint->id = ++d->last_id;
    RF_PUSH(job, &d->breakpoints, *breakpoint);
    d->version++;
}

rf_status rf_debugger_break(rf_debugger *debugger, uint32_t source, uint32_t *line, const char *condition, uint32_t *id,
                            rf_error *error)
{
    if (NO_RESULT(error, id) || MISSING(error, debugger) || MISSING(error, line))
        return RF_ERR_ARGUMENT;
    addition a = {{.source = source, .line = *line}, condition};
    const rf_status status = rf_try(&debugger->job, error, add_breakpoint, &a);
    *id = a.breakpoint.id;
    *line = a.breakpoint.line;
    return status;
}

#define REMOVE_ID(array, unwanted)          \
    for (uint32_t i = (array).count; i--;)  \
        if ((array).at[i].id == (unwanted)) \
    (array).at[i] = (array).at[--(array).count]

void rf_debugger_remove(rf_debugger *debugger, uint32_t id)
{
    if (!debugger)
        return;
    REMOVE_ID(debugger->breakpoints, id);
    REMOVE_ID(debugger->watches, id);
    debugger->version++;
}

void rf_debugger_catch(rf_debugger *debugger, rf_stop_reason reason, bool stops)
{
    if (!debugger)
        return;
    if (reason == RF_STOP_ASSERTION)
        debugger->skips_assertions = !stops;
    else if (reason == RF_STOP_FINDING)
        debugger->skips_findings = !stops;
    debugger->version++;
}
