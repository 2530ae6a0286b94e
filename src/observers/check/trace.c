/* Tells the caller what one thread does: its source lines, its branches and barriers, and what it loads and stores. */
#include "observers/check/checker.h"

#include <stdio.h>
#include <string.h>

void trace_group(machine *m)
{
    checker *c = m->checker;
    c->traced_thread = UINT32_MAX;
    for (uint32_t thread = c->first_thread; thread < c->first_thread + m->group_threads; thread++) {
        uint32_t id[3], group[3];
        thread_position(m, thread, id, group);
        if (!memcmp(id, c->log->desc.trace_thread, sizeof id))
            c->traced_thread = thread;
    }
}

/* Whether the traced thread is running, and if so in which lane. */
static bool traced_lane(const machine *m, unsigned *lane)
{
    *lane = m->checker->traced_thread - thread_of(m, 0);
    return *lane < m->width && has_lane(m->active, *lane);
}

static void emit(machine *m, const char *event)
{
    checker *c = m->checker;
    const rf_site **site = &c->sites[current_site(m)];
    if (!*site)
        *site = describe_site(m, m->job, current_site(m));
    c->log->desc.trace(c->log->desc.context, *site, event);
}

static RF_PRINTF(2, 3) void emit_event(machine *m, const char *format, ...)
{
    char event[512];
    va_list args;
    va_start(args, format);
    vsnprintf(event, sizeof event, format, args);
    va_end(args);
    emit(m, event);
}

void trace_before(machine *m, const ir_inst *in)
{
    checker *c = m->checker;
    unsigned lane;
    bool branches = ir_is_branch(in);
    if (!traced_lane(m, &lane) || (ir_ops[in->op].flags & IR_FLOW && !branches))
        return;
    const ir_location *at = location_of(m->program, current_site(m));
    if (at && (at->file != c->traced_file || at->line != c->traced_line)) {
        c->traced_file = at->file;
        c->traced_line = at->line;
        emit(m, NULL);
    }
    if (branches && (!at || in->op == RF_OP_switch)) /* the compiler may have negated the source's condition */
        emit_event(m, "branch on %s", show_value(interp_type(m, in->src[0]), interp_row(m, in->src[0])[lane]).text);
    else if (in->op == RF_OP_barrier)
        emit(m, IR_ATTR(in, exec_scope) >= RF_SCOPE_GROUP ? "barrier" : "fence");
}

/* The results of what check_access does not see. */
void trace_after(machine *m, const ir_inst *in)
{
    unsigned lane;
    bool sampled = interp_handlers[in->op] == interp_tex_filter;
    if (!traced_lane(m, &lane) || !(sampled || in->op == RF_OP_buf_counter || ir_ops[in->op].flags & IR_CONVERGENT))
        return;
    char values[400] = "";
    for (uint32_t k = 0, at = 0; k < RF_MIN(m->frame->code->steps[m->frame->pc].results, 4u); k++)
        at += (uint32_t)snprintf(values + at, sizeof values - at, "%s%s", k ? ", " : "",
                                 show_value((rf_type)in->type, interp_result(m, k)[lane]).text);
    bool named = in->n_src && interp_type(m, in->src[0]) == RF_HANDLE;
    emit_event(m, "%s %s%s= %s", ir_ops[in->op].name, named ? name_binding(m, in->src[0], lane).resource : "",
               named ? " " : "", values);
}

static value_text show_bytes(const machine *m, const ir_inst *in, const interp_access *access, const void *bytes)
{
    uint64_t bits = 0;
    if (is_texel_op(in) && in->op != RF_OP_tex_atomic)
        return show_texel((rf_format)access->view->format, bytes);
    memcpy(&bits, bytes, access->size);
    return show_value(access_type(m, in), bits);
}

void trace_access(machine *m, const ir_inst *in, const interp_access *access)
{
    bool unused = !access->written && !is_texel_op(in) && !result_is_used(m, access->component);
    if (thread_of(m, access->lane) != m->checker->traced_thread || unused || interp_type(m, in->src[0]) == RF_I64)
        return;
    spot_name name = name_access(m, in, access);
    const char *verb = !access->written ? "load" : in->type == RF_VOID ? "store" : "atomic";
    if (!access->address)
        emit_event(m, "%s %s%s: %s", verb, name.resource, name.element,
                   access->miss == MISS_DESCRIPTOR ? "no descriptor"
                   : access->miss == MISS_UNMAPPED ? "not mapped"
                                                   : "out of bounds");
    else if (access->written && in->type != RF_VOID)
        emit_event(m, "%s %s%s = %s, was %s", verb, name.resource, name.element,
                   show_bytes(m, in, access, access->written).text, show_bytes(m, in, access, access->address).text);
    else
        emit_event(m, "%s %s%s = %s", verb, name.resource, name.element,
                   show_bytes(m, in, access, access->written ? access->written : access->address).text);
}
