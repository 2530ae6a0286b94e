/* Breakpoints on lines, on data, and on what goes wrong. A line's is kept as the client gave it, with an `id` that
 * stays, and with the debugger's own id as `placed` once a launch has found its code. */
#include "dap/server.h"

#include <stdlib.h>
#include <string.h>

static json_int_t integer_at(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

static json_t *refusal(const char *problem)
{
    return json_pack("{sb so}", "verified", false, "message", wire_text(problem));
}

/* ---- Lines ---- */

static json_t *place(task *t, const server *s, uint32_t source, json_t *breakpoint)
{
    uint32_t id, line = (uint32_t)(integer_at(breakpoint, "line") - s->line_shift);
    const char *condition = json_string_value(json_object_get(breakpoint, "condition"));
    json_object_del(breakpoint, "placed");
    if (!s->debugger)
        return refusal("no pipeline is launched yet");
    if (!s->sources.count)
        return refusal("the shaders have no debug info; launch their HLSL, or compile with -Zi -Qembed_debug -Od");
    if (source == UINT32_MAX)
        return refusal("the pipeline's shaders have no code from this file");
    if (rf_debugger_break(s->debugger, source, &line, condition, &id, task_error(t)) != RF_OK)
        return refusal(task_error(t)->message);
    json_object_set_new(breakpoint, "placed", json_integer(id));
    return json_pack("{sb sI}", "verified", true, "line", (json_int_t)line + s->line_shift);
}

/* Gives what became of each. */
static json_t *place_all(task *t, const server *s, const json_t *set)
{
    const uint32_t source = source_meant(t, s, json_object_get(set, "source"));
    const json_t *breakpoints = json_object_get(set, "breakpoints");
    json_t *results = json_array();
    for (size_t i = 0; i < json_array_size(breakpoints); i++) {
        json_t *breakpoint = json_array_get(breakpoints, i), *result = place(t, s, source, breakpoint);
        json_object_set(result, "id", json_object_get(breakpoint, "id"));
        json_array_append_new(results, result);
    }
    return results;
}

void place_breakpoints(task *t, server *s)
{
    const char *key;
    json_t *set;
    json_object_foreach(s->breakpoints, key, set)
    {
        json_t *results = place_all(t, s, set);
        for (size_t i = 0; i < json_array_size(results); i++)
            wire_event(s->wire, "breakpoint",
                       json_pack("{ss sO}", "reason", "changed", "breakpoint", json_array_get(results, i)));
        json_decref(results);
    }
}

json_int_t breakpoint_meant(const server *s, uint32_t id)
{
    const char *key;
    json_t *set;
    json_object_foreach(s->breakpoints, key, set)
    {
        const json_t *breakpoints = json_object_get(set, "breakpoints");
        for (size_t i = 0; i < json_array_size(breakpoints); i++)
            if (integer_at(json_array_get(breakpoints, i), "placed") == id)
                return integer_at(json_array_get(breakpoints, i), "id");
    }
    return 0;
}

/* Older clients give `lines` alone. */
static json_t *read_breakpoints(const request *r)
{
    const json_t *given = optional_field(r, r->arguments, "breakpoints", JSON_ARRAY);
    const json_t *list = given ? given : optional_field(r, r->arguments, "lines", JSON_ARRAY);
    json_t *breakpoints = json_array();
    own_json_t(r->task, breakpoints);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        const json_int_t line = number_in(r, given ? json_object_get(item, "line") : item, "line");
        json_t *condition = optional_field(r, item, "condition", JSON_STRING);
        json_array_append_new(breakpoints, json_pack("{sI sI sO*}", "id", ++r->server->last_breakpoint, "line", line,
                                                     "condition", condition));
    }
    return breakpoints;
}

json_t *on_set_breakpoints(request *r)
{
    server *s = r->server;
    json_t *source = required_field(r, r->arguments, "source", JSON_OBJECT), *breakpoints = read_breakpoints(r);
    const json_int_t reference = json_integer_value(optional_field(r, source, "sourceReference", JSON_INTEGER));
    const char *key = reference > 0 ? text_of(r->task, "%lld", reference)
                                    : json_string_value(required_field(r, source, "path", JSON_STRING));
    const json_t *old = json_object_get(json_object_get(s->breakpoints, key), "breakpoints");
    for (size_t i = 0; i < json_array_size(old); i++)
        rf_debugger_remove(s->debugger, (uint32_t)integer_at(json_array_get(old, i), "placed"));
    json_t *set = json_pack("{sO sO}", "source", source, "breakpoints", breakpoints);
    json_object_set_new(s->breakpoints, key, set);
    return json_pack("{so}", "breakpoints", place_all(r->task, s, set));
}

/* ---- Assertions and findings ---- */

json_t *on_set_exception_breakpoints(request *r)
{
    server *s = r->server;
    const json_t *filters = required_field(r, r->arguments, "filters", JSON_ARRAY);
    bool assertions = false, findings = false;
    for (size_t i = 0; i < json_array_size(filters); i++) {
        const char *name = json_string_value(json_array_get(filters, i));
        if (!name || (strcmp(name, "assertions") && strcmp(name, "findings")))
            fail(r->task, RF_ERR_ARGUMENT, "the filters are \"assertions\" and \"findings\"");
        *(strcmp(name, "findings") ? &assertions : &findings) = true;
    }
    if (findings && s->is_running && !s->checker)
        say(s, "refract: the checker starts with the run, so restart to stop at its findings\n");
    s->skips_assertions = !assertions;
    s->wants_findings = findings;
    rf_debugger_catch(s->debugger, RF_STOP_ASSERTION, assertions);
    rf_debugger_catch(s->debugger, RF_STOP_FINDING, findings);
    return NULL;
}

/* ---- Data. A dataId is the id of a handle, which can become a watch until the stop ends. ---- */

json_t *on_data_breakpoint_info(request *r)
{
    server *s = r->server;
    const char *name = json_string_value(required_field(r, r->arguments, "name", JSON_STRING));
    const rf_debug_value *value = value_named(r, name);
    uint32_t trial;
    if (!value || rf_debugger_watch(s->debugger, value, &trial, task_error(r->task)) != RF_OK)
        return json_pack("{sn so}", "dataId", "description", wire_text(task_error(r->task)->message));
    rf_debugger_remove(s->debugger, trial);
    return json_pack("{ss so s[s] sb}", "dataId", text_of(r->task, "%lld", add_handle(s, (handle){.value = value})),
                     "description", wire_text(value->name), "accessTypes", "write", "canPersist", false);
}

static json_t *watch(const request *r, const json_t *wanted, json_t *kept)
{
    server *s = r->server;
    const char *key = json_string_value(json_object_get(wanted, "dataId"));
    const char *access = json_string_value(json_object_get(wanted, "accessType"));
    uint32_t id = (uint32_t)(integer_at(s->watches, key) | integer_at(kept, key));
    const size_t index = strtoull(key, NULL, 10) - s->retired_handles - 1;
    if ((access && strcmp(access, "write")) || json_string_length(json_object_get(wanted, "condition")))
        return refusal("a data breakpoint stops at every change, and at nothing else");
    if (!id && (index >= s->handles.count || !s->handles.items[index].value))
        return refusal("the dataId is not of this stop");
    if (!id && rf_debugger_watch(s->debugger, s->handles.items[index].value, &id, task_error(r->task)) != RF_OK)
        return refusal(task_error(r->task)->message);
    json_object_del(s->watches, key);
    json_object_set_new(kept, key, json_integer(id));
    return json_pack("{sb}", "verified", true);
}

json_t *on_set_data_breakpoints(request *r)
{
    server *s = r->server;
    const json_t *list = required_field(r, r->arguments, "breakpoints", JSON_ARRAY);
    for (size_t i = 0; i < json_array_size(list); i++)
        required_field(r, json_array_get(list, i), "dataId", JSON_STRING);
    json_t *kept = json_object(), *results = json_array(), *id;
    for (size_t i = 0; i < json_array_size(list); i++)
        json_array_append_new(results, watch(r, json_array_get(list, i), kept));
    const char *key;
    json_object_foreach(s->watches, key, id) rf_debugger_remove(s->debugger, (uint32_t)json_integer_value(id));
    json_object_clear(s->watches);
    json_object_update_new(s->watches, kept);
    return json_pack("{so}", "breakpoints", results);
}
