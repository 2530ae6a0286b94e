/* Call stacks, scopes, variables and expressions. */
#include "dap/server.h"

#include <string.h>

/* A client that does not ask for a range gets no more than this many. */
enum { MOST_VARIABLES = 10000 };

/* ---- Handles ---- */

json_int_t add_handle(server *s, handle added)
{
    *APPEND(s->stop_task, s->handles) = added;
    return (json_int_t)s->retired_handles + (json_int_t)s->handles.count;
}

static handle *handle_field(const request *r, const char *name)
{
    const server *s = r->server;
    const json_int_t id = json_integer_value(required_field(r, r->arguments, name, JSON_INTEGER));
    const size_t index = (size_t)id - s->retired_handles - 1;
    if (index >= s->handles.count || !s->handles.items[index].frame)
        fail(r->task, RF_ERR_ARGUMENT, "the %s %lld is not of this stop", name, id);
    return &s->handles.items[index];
}

/* Without a frameId, it is the innermost of the thread that has stopped. */
static const rf_debug_frame *frame_field(const request *r)
{
    if (optional_field(r, r->arguments, "frameId", JSON_INTEGER))
        return handle_field(r, "frameId")->frame;
    const rf_debug_frame *frame = rf_debugger_frame(r->server->debugger, r->server->stop->thread, 0);
    if (!frame)
        fail(r->task, RF_ERR_ARGUMENT, "the thread is at no line of the source");
    return frame;
}

static handle variables_field(const request *r)
{
    handle *h = handle_field(r, "variablesReference");
    if (!h->value)
        must(r->task, rf_debugger_scope(r->server->debugger, h->frame, h->scope, &h->value, task_error(r->task)));
    return *h;
}

static uint32_t count_field(const request *r, const char *name, uint32_t fallback)
{
    const json_t *given = optional_field(r, r->arguments, name, JSON_INTEGER);
    return given && number_in(r, given, name) ? number_in(r, given, name) : fallback;
}

/* ---- Frames ---- */

json_t *on_stack_trace(request *r)
{
    server *s = r->server;
    const uint32_t thread = thread_field(r), first = count_field(r, "startFrame", 0);
    const uint32_t levels = count_field(r, "levels", UINT32_MAX);
    json_t *frames = json_array();
    uint32_t count = 0;
    for (const rf_debug_frame *frame; (frame = rf_debugger_frame(s->debugger, thread, count)); count++) {
        if (count < first || count - first >= levels)
            continue;
        const json_int_t column = frame->column ? frame->column : 1;
        json_array_append_new(frames,
                              json_pack("{sI so so sI sI}", "id", add_handle(s, (handle){frame}), "name",
                                        wire_text(frame->function), "source", describe_source(s, frame->source), "line",
                                        (json_int_t)frame->line + s->line_shift, "column", column + s->column_shift));
    }
    return json_pack("{so sI}", "stackFrames", frames, "totalFrames", (json_int_t)count);
}

json_t *on_scopes(request *r)
{
    static const char *const names[] = {[RF_DEBUG_LOCALS] = "Locals",
                                        [RF_DEBUG_GLOBALS] = "Globals",
                                        [RF_DEBUG_RESOURCES] = "Resources",
                                        [RF_DEBUG_WAVE] = "Wave"};
    const rf_debug_frame *frame = handle_field(r, "frameId")->frame;
    json_t *scopes = json_array();
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const json_int_t id = add_handle(r->server, (handle){frame, .scope = (rf_debug_scope)i, .expression = ""});
        json_array_append_new(scopes, json_pack("{ss sI sb}", "name", names[i], "variablesReference", id, "expensive",
                                                i >= RF_DEBUG_RESOURCES));
    }
    return json_pack("{so}", "scopes", scopes);
}

/* ---- Values ---- */

static json_t *describe_value(server *s, handle h, const char *text_key)
{
    const rf_debug_value *value = h.value;
    json_t *described = json_pack("{so so sI}", text_key, wire_text(value->text), "type", wire_text(value->type),
                                  "variablesReference", value->count ? add_handle(s, h) : 0);
    if (value->count)
        json_object_set_new(described, value->is_indexed ? "indexedVariables" : "namedVariables",
                            json_integer(value->count < INT32_MAX ? value->count : INT32_MAX));
    return described;
}

/* The parts that have spaces in their names are lanes. */
static const char *expression_of_part(task *t, const handle *whole, const char *name)
{
    if (!whole->expression || (*name != '[' && strchr(name, ' ')))
        return NULL;
    if (!*whole->expression)
        return whole->scope == RF_DEBUG_WAVE ? text_of(t, "lanes(%s)", name) : name;
    return text_of(t, "%s%s%s", whole->expression, *name == '[' ? "" : ".", name);
}

json_t *on_variables(request *r)
{
    server *s = r->server;
    const handle whole = variables_field(r);
    const char *filter = json_string_value(optional_field(r, r->arguments, "filter", JSON_STRING));
    const bool is_wanted = !filter || !strcmp(filter, whole.value->is_indexed ? "indexed" : "named");
    const uint32_t first = count_field(r, "start", 0), count = count_field(r, "count", MOST_VARIABLES);
    json_t *variables = json_array();
    own_json_t(r->task, variables);
    for (uint32_t i = first; is_wanted && i < whole.value->count && i - first < count; i++) {
        handle part = {whole.frame};
        must(r->task, rf_debugger_part(s->debugger, whole.value, i, &part.value, task_error(r->task)));
        part.expression = expression_of_part(s->stop_task, &whole, part.value->name);
        json_t *described = describe_value(s, part, "value");
        json_object_set_new(described, "name", wire_text(part.value->name));
        if (part.expression)
            json_object_set_new(described, "evaluateName", wire_text(part.expression));
        json_array_append_new(variables, described);
    }
    return json_pack("{sO}", "variables", variables);
}

json_t *on_evaluate(request *r)
{
    server *s = r->server;
    const char *expression = json_string_value(required_field(r, r->arguments, "expression", JSON_STRING));
    handle h = {frame_field(r), .expression = text_of(s->stop_task, "%s", expression)};
    must(r->task, rf_debugger_evaluate(s->debugger, h.frame, expression, &h.value, task_error(r->task)));
    return describe_value(s, h, "result");
}

const rf_debug_value *value_named(const request *r, const char *name)
{
    rf_debugger *debugger = r->server->debugger;
    const rf_debug_value *value;
    handle whole = {.expression = ""};
    if (count_field(r, "variablesReference", 0))
        whole = variables_field(r);
    else
        whole.frame = frame_field(r);
    for (uint32_t i = 0; whole.value && !whole.value->is_indexed && i < whole.value->count; i++)
        if (rf_debugger_part(debugger, whole.value, i, &value, NULL) == RF_OK && !strcmp(value->name, name))
            return value;
    const char *expression = whole.value ? expression_of_part(r->task, &whole, name) : name;
    rf_debugger_evaluate(debugger, whole.frame, expression ? expression : name, &value, task_error(r->task));
    return value;
}
