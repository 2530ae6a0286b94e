/* What the caller sees during a stop: threads, frames, scopes and values. All of it lives in the stop's job. */
#include "base/arguments.h"
#include "observers/debug/value.h"

#include <stdlib.h>
#include <string.h>

typedef struct frame_view {
    rf_debug_frame shown;
    debug_frame frame;
} frame_view;

typedef struct value_view {
    rf_debug_value shown;
    debug_value value;
} value_view;

/* ---- Threads and frames ---- */

typedef struct copy {
    const void *bytes;
    size_t size;
} copy;

static void make_copy(rf_job *job, void *arg)
{
    copy *c = arg;
    c->bytes = rf_memdup(job, c->bytes, c->size);
}

static const void *hand_out(debug_run *run, const void *bytes, size_t size)
{
    copy c = {bytes, size};
    return rf_try(&run->stop, &(rf_error){0}, make_copy, &c) == RF_OK ? c.bytes : NULL;
}

static debug_run *run_with_thread(const rf_debugger *debugger, uint32_t thread)
{
    debug_run *run = debugger ? debugger->stopped : NULL;
    return run && thread < run->m->group_threads ? run : NULL;
}

const rf_debug_thread *rf_debugger_thread(rf_debugger *debugger, uint32_t index)
{
    debug_run *run = run_with_thread(debugger, index);
    if (!run)
        return NULL;
    const interp_thread name = debug_name_thread(run, index);
    rf_debug_thread thread = {.wave = index / run->m->width, .lane = index % run->m->width};
    memcpy(thread.id, name.id, sizeof name.id);
    memcpy(thread.group, name.group, sizeof name.group);
    thread.has_ended = name.id[0] == UINT32_MAX || has_ended(run, index);
    thread.is_helper = has_lane(run->m->waves[thread.wave].helpers, thread.lane);
    return hand_out(run, &thread, sizeof thread);
}

const rf_debug_frame *rf_debugger_frame(rf_debugger *debugger, uint32_t thread, uint32_t index)
{
    debug_run *run = run_with_thread(debugger, thread);
    if (!run)
        return NULL;
    debug_frame frame = innermost_frame(run, thread);
    for (; frame.place && index; index--)
        frame = calling_frame(frame);
    const source_place *place = frame.place;
    if (!place)
        return NULL;
    const frame_view view = {{place->scope->function, source_of_place(debugger, place), place->line, place->column},
                             frame};
    return hand_out(run, &view, sizeof view);
}

/* ---- Values ---- */

typedef struct question {
    debug_run *run;
    const frame_view *frame;
    const value_view *whole;
    uint32_t index; /* of a part or a scope */
    const char *text;
    const rf_debug_value **answer;
} question;

static void answer(rf_job *job, const question *q, const char *name, debug_value value, bool has_text)
{
    const rf_debug_value shown = {.name = name,
                                  .type = value.type->name,
                                  .text = has_text ? value_text_of(job, q->run, &value) : "",
                                  .count = value.count,
                                  .is_indexed = value.type->kind == SOURCE_ARRAY};
    *q->answer = rf_memdup(job, &(value_view){shown, value}, sizeof(value_view));
}

/* Parameters come first. */
static int by_declaration(const void *a, const void *b)
{
    const source_variable *x = ((const named_value *)a)->value.instance->variable;
    const source_variable *y = ((const named_value *)b)->value.instance->variable;
    if (x->parameter != y->parameter)
        return x->parameter - 1 < y->parameter - 1 ? -1 : 1;
    return x->line != y->line ? (x->line < y->line ? -1 : 1) : strcmp(x->name, y->name);
}

static named_values list_variables(rf_job *job, const debug_frame *frame, bool globals)
{
    const debug_code *code = frame->activation->code;
    named_values list = {0};
    for (uint32_t i = 0; i < code->instances.count; i++) {
        const instance *candidate = &code->instances.at[i];
        const source_variable *variable = candidate->variable;
        if (globals != !variable->scope || variable->type->kind == SOURCE_OPAQUE ||
            !is_in_scope(candidate, frame->place))
            continue;
        if (globals || find_instance(code, frame->place, variable->name) == candidate) /* or an inner one hides it */
            RF_PUSH(job, &list, (named_value){variable->name, variable_value(frame, candidate)});
    }
    if (list.count)
        qsort(list.at, list.count, sizeof *list.at, by_declaration);
    return list;
}

static void find_scope(rf_job *job, void *arg)
{
    static const char *const names[] = {"Locals", "Globals", "Resources", "Wave"};
    const question *q = arg;
    const debug_frame *frame = &q->frame->frame;
    if (q->index >= RF_COUNT(names))
        rf_fail(job, RF_ERR_ARGUMENT, "there is no scope %u", q->index);
    const named_values list = q->index == RF_DEBUG_RESOURCES ? list_resources(job, q->run)
                                                             : list_variables(job, frame, q->index == RF_DEBUG_GLOBALS);
    for (uint32_t i = 0; q->index == RF_DEBUG_WAVE && i < list.count; i++)
        list.at[i].value = across_lanes(job, frame, NULL, list.at[i].value.instance);
    answer(job, q, names[q->index], list_value(list), false);
}

static void find_value(rf_job *job, void *arg)
{
    const question *q = arg;
    expression *e = parse_expression(job, q->text);
    answer(job, q, e->text, evaluate(job, &q->frame->frame, e), true);
}

static void find_part(rf_job *job, void *arg)
{
    const question *q = arg;
    const debug_value *whole = &q->whole->value;
    if (q->index >= whole->count)
        rf_fail(job, RF_ERR_ARGUMENT, "'%.100s' has %u parts, so no part %u", q->whole->shown.name, whole->count,
                q->index);
    answer(job, q, part_name(job, whole, q->index), part_of(q->run, whole, q->index), true);
}

static rf_status ask(rf_debugger *debugger, void (*body)(rf_job *job, void *arg), question q, rf_error *error)
{
    q.run = debugger->stopped;
    if (!q.run)
        return rf_set_error(error, RF_ERR_ARGUMENT, "the debugger is not at a stop");
    return rf_try(&q.run->stop, error, body, &q);
}

rf_status rf_debugger_scope(rf_debugger *debugger, const rf_debug_frame *frame, rf_debug_scope scope,
                            const rf_debug_value **value, rf_error *error)
{
    if (NO_RESULT(error, value) || MISSING(error, debugger) || MISSING(error, frame))
        return RF_ERR_ARGUMENT;
    return ask(debugger, find_scope, (question){.frame = (const void *)frame, .index = scope, .answer = value}, error);
}

rf_status rf_debugger_evaluate(rf_debugger *debugger, const rf_debug_frame *frame, const char *text,
                               const rf_debug_value **value, rf_error *error)
{
    if (NO_RESULT(error, value) || MISSING(error, debugger) || MISSING(error, frame) || MISSING(error, text))
        return RF_ERR_ARGUMENT;
    return ask(debugger, find_value, (question){.frame = (const void *)frame, .text = text, .answer = value}, error);
}

rf_status rf_debugger_part(rf_debugger *debugger, const rf_debug_value *whole, uint32_t index,
                           const rf_debug_value **value, rf_error *error)
{
    if (NO_RESULT(error, value) || MISSING(error, debugger) || MISSING(error, whole))
        return RF_ERR_ARGUMENT;
    return ask(debugger, find_part, (question){.whole = (const void *)whole, .index = index, .answer = value}, error);
}

/* ---- Watches ---- */

static void keep_watch(rf_job *job, void *arg)
{
    rf_debugger *d = (rf_debugger *)job;
    debug_watch *watch = arg;
    watch->spans.at = rf_memdup(job, watch->spans.at, watch->spans.count * sizeof *watch->spans.at);
    watch->id = ++d->last_id;
    RF_PUSH(job, &d->watches, *watch);
}

static void add_watch(rf_job *job, void *arg)
{
    const question *q = arg;
    debug_watch watch = {0};
    rf_error error;
    add_to_watch(job, q->run, &q->whole->value, &watch);
    rf_check(job, rf_try(&q->run->debugger->job, &error, keep_watch, &watch), &error);
}

rf_status rf_debugger_watch(rf_debugger *debugger, const rf_debug_value *value, uint32_t *id, rf_error *error)
{
    if (NO_RESULT(error, id) || MISSING(error, debugger) || MISSING(error, value))
        return RF_ERR_ARGUMENT;
    const rf_status status = ask(debugger, add_watch, (question){.whole = (const void *)value}, error);
    *id = status == RF_OK ? debugger->last_id : 0;
    return status;
}
