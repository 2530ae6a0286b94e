/* Tells the caller what one thread does: its source lines, variables, branches, barriers, loads and stores. */
#include "observers/trace.h"

#include "ir/text/text.h"
#include "observers/debug/debug.h"
#include "observers/describe.h"

#include <stdio.h>
#include <string.h>

#define NO_THREAD UINT32_MAX

typedef struct tracer {
    const rf_checker_desc *desc;
    const observed_dispatch *dispatch;
    uint32_t position;   /* of the thread in the running group, or NO_THREAD */
    uint32_t file, line; /* that it was last seen at */
    const char **instructions;
    const rf_site **sites;     /* those that have been described */
    const source_place *place; /* of the latest line's note */
    rf_map told;               /* a scalar of a variable, to 1 + a position in `values` */
    RF_ARRAY(uint64_t) values;
    rf_job scratch;
} tracer;

static void find_thread(void *context, const machine *m)
{
    tracer *t = context;
    const interp_stage *stage = m->launch->stage;
    t->position = NO_THREAD;
    if (t->dispatch->draw)
        t->line = 0; /* a pixel is shaded anew for each primitive */
    if (t->dispatch->draw && observed_stage(t->dispatch) != t->desc->trace_stage)
        return;
    for (uint32_t position = 0; position < m->group_threads; position++) {
        const interp_wave *wave = &m->waves[position / m->width];
        if (!has_lane(wave->threads & ~wave->helpers, position % m->width))
            continue;
        const interp_thread thread = stage->name_thread(stage, m->group_index, position);
        if (!memcmp(thread.id, t->desc->trace_thread, sizeof thread.id))
            t->position = position;
    }
}

/* Whether the traced thread is running, and if so in which lane. */
static bool traced_lane(const tracer *t, const machine *m, unsigned *lane)
{
    *lane = t->position - m->wave->index * m->width;
    return *lane < m->width && has_lane(m->active, *lane);
}

static void emit(tracer *t, const machine *m, const char *event)
{
    if (!t->sites) {
        t->instructions = ir_print_instructions(m->job, m->module);
        t->sites = RF_NEW(m->job, const rf_site *, m->program->sites);
    }
    const rf_site **site = &t->sites[current_site(m)];
    if (!*site)
        *site = describe_site(m->job, m, t->instructions, current_site(m));
    t->desc->trace(t->desc->context, *site, event);
}

static RF_PRINTF(3, 4) void emit_event(tracer *t, const machine *m, const char *format, ...)
{
    char event[512];
    va_list args;
    va_start(args, format);
    vsnprintf(event, sizeof event, format, args);
    va_end(args);
    emit(t, m, event);
}

/* Tells of the running instruction's line if that is another than the last. Returns its place, or NULL. */
static const ir_location *follow_line(tracer *t, const machine *m)
{
    const ir_location *at = location_of(m->program, current_site(m));
    if (at && (at->file != t->file || at->line != t->line)) {
        t->file = at->file;
        t->line = at->line;
        emit(t, m, NULL);
    }
    return at;
}

/* The shaders that another invokes. */
static void trace_call(void *context, const machine *m, const interp_frame *callee)
{
    tracer *t = context;
    unsigned lane;
    if (!callee->entry || !callee->caller || !traced_lane(t, m, &lane))
        return;
    rf_map_clear(&t->told);
    follow_line(t, m);
    emit_event(t, m, "%s shader %.100s", rf_stage_name(callee->entry->info.stage), callee->entry->info.name);
}

static void trace_before(void *context, const machine *m, const ir_inst *in)
{
    tracer *t = context;
    unsigned lane;
    bool branches = ir_is_branch(in);
    if (!traced_lane(t, m, &lane) || (ir_ops[in->op].flags & IR_FLOW && !branches))
        return;
    const ir_location *at = follow_line(t, m);
    if (branches && (!at || in->op == RF_OP_switch)) /* the compiler may have negated the source's condition */
        emit_event(t, m, "branch on %s", show_value(interp_type(m, in->src[0]), interp_row(m, in->src[0])[lane]).text);
    else if (in->op == RF_OP_barrier)
        emit(t, m, IR_ATTR(in, exec_scope) >= RF_SCOPE_GROUP ? "barrier" : "fence");
    else if (in->op == RF_OP_demote)
        emit(t, m, "discard");
    else if (in->op == RF_OP_emit_vertex)
        emit(t, m, "append");
}

/* The results of what trace_access does not see. */
static void trace_after(void *context, const machine *m, const ir_inst *in)
{
    tracer *t = context;
    unsigned lane;
    bool sampled = interp_handlers[in->op] == interp_tex_filter;
    if (!traced_lane(t, m, &lane) || !(sampled || in->op == RF_OP_buf_counter || ir_ops[in->op].flags & IR_CONVERGENT))
        return;
    if (in->type == RF_VOID || in->op == RF_OP_interpolate)
        return;
    follow_line(t, m); /* a shader that it invoked has been elsewhere */
    char values[400] = "";
    for (uint32_t k = 0, at = 0; k < RF_MIN(m->frame->code->steps[m->frame->pc].results, 4u); k++)
        at += (uint32_t)snprintf(values + at, sizeof values - at, "%s%s", k ? ", " : "",
                                 show_value((rf_type)in->type, interp_result(m, k)[lane]).text);
    bool named = in->n_src && interp_type(m, in->src[0]) == RF_HANDLE;
    emit_event(t, m, "%s %s%s= %s", ir_ops[in->op].name,
               named ? name_binding(m, t->dispatch, in->src[0], lane).resource : "", named ? " " : "", values);
}

static value_text show_bytes(const machine *m, const ir_inst *in, const interp_access *access, const void *bytes)
{
    uint64_t bits = 0;
    if ((ir_is(in, IR_TEXTURE) && in->op != RF_OP_tex_atomic) || in->op == RF_OP_write_feedback)
        return show_texel((rf_format)access->view->format, bytes);
    memcpy(&bits, bytes, access->size);
    return show_value(interp_operands(m, in).type, bits);
}

static void trace_access(void *context, const machine *m, const ir_inst *in, const interp_access *access)
{
    tracer *t = context;
    unsigned lane;
    if (!traced_lane(t, m, &lane) || lane != access->lane)
        return;
    bool unused = !access->written && !ir_is(in, IR_TEXTURE) && !result_is_used(m, access->component);
    if (unused || interp_type(m, in->src[0]) == RF_I64)
        return;
    spot_name name = name_access(m, t->dispatch, in, access);
    const char *verb = !access->written ? "load" : in->type == RF_VOID ? "store" : "atomic";
    if (!access->address)
        emit_event(t, m, "%s %s%s: %s", verb, name.resource, name.element,
                   access->miss == MISS_DESCRIPTOR ? "no descriptor"
                   : access->miss == MISS_UNMAPPED ? "not mapped"
                                                   : "out of bounds");
    else if (access->written && in->type != RF_VOID)
        emit_event(t, m, "%s %s%s = %s, was %s", verb, name.resource, name.element,
                   show_bytes(m, in, access, access->written).text, show_bytes(m, in, access, access->address).text);
    else
        emit_event(t, m, "%s %s%s = %s", verb, name.resource, name.element,
                   show_bytes(m, in, access, access->written ? access->written : access->address).text);
}

static void trace_transfer(void *context, const machine *m, const ir_inst *in, const interp_transfer *transfer)
{
    tracer *t = context;
    unsigned lane;
    if (!traced_lane(t, m, &lane) || lane != transfer->lane)
        return;
    const bool stores = in->op == RF_OP_store_output;
    const rf_val value = stores ? in->src[2] : m->frame->pc;
    emit_event(t, m, "%s %s = %s%s", stores ? "output" : "input", interp_name_port(transfer->port).text,
               show_value(interp_type(m, value), interp_row(m, value)[lane]).text, transfer->is_unset ? ", unset" : "");
}

typedef struct assignment {
    tracer *t;
    const machine *m;
    const source_note *note;
    rf_val value;
    unsigned lane;
    const char *text;
} assignment;

/* The parameters of an inlined function get their values while the caller runs. */
static void describe_assignment(rf_job *job, void *arg)
{
    assignment *a = arg;
    const source_place *here = a->t->place;
    const source_scope *scope = a->note->variable->scope;
    a->text = note_text(job, a->note, interp_type(a->m, a->value), interp_row(a->m, a->value)[a->lane]);
    if (a->text && scope && a->note->place->call != (here ? here->call : NULL))
        a->text = rf_sprintf(job, "%s (in %.100s)", a->text, scope->function);
}

/* DXC names a variable's value again wherever paths meet. */
static bool is_news(tracer *t, const machine *m, const source_note *note, uint64_t bits)
{
    const uint64_t variable = rf_hash_step(0, (uintptr_t)note->variable);
    const uint64_t key = rf_hash_step(rf_hash_step(variable, (uintptr_t)note->place->call), note->part->offset);
    uint32_t *known = rf_map_slot(m->job, &t->told, key);
    if (!*known)
        *known = 1 + RF_PUSH(m->job, &t->values, ~bits);
    const bool is_same = t->values.at[*known - 1] == bits;
    t->values.at[*known - 1] = bits;
    return !is_same;
}

static void trace_note(void *context, const machine *m, const ir_inst *in)
{
    tracer *t = context;
    assignment a = {.t = t, .m = m, .note = &m->module->notes.at[IR_ATTR(in, index)]};
    if (a.note->kind == NOTE_ARM || !traced_lane(t, m, &a.lane))
        return;
    if (!a.note->variable) {
        t->place = a.note->place;
        follow_line(t, m);
    }
    if (a.note->kind != NOTE_VALUE || !is_news(t, m, a.note, interp_row(m, in->src[0])[a.lane]))
        return;
    rf_error error;
    a.value = in->src[0];
    rf_job_free(&t->scratch);
    rf_check(m->job, rf_try(&t->scratch, &error, describe_assignment, &a), &error);
    if (a.text)
        emit(t, m, a.text);
}

static void free_scratch(void *scratch)
{
    rf_job_free(scratch);
}

static interp_observer begin(rf_job *job, void *desc, const observed_dispatch *dispatch)
{
    tracer *t = RF_NEW(job, tracer, 1);
    *t = (tracer){.desc = desc, .dispatch = dispatch};
    rf_defer(job, free_scratch, &t->scratch);
    return (interp_observer){
        .context = t,
        .group_start = find_thread,
        .before = trace_before,
        .after = trace_after,
        .note = trace_note,
        .access = trace_access,
        .call = trace_call,
        .transfer = trace_transfer,
    };
}

observer trace_observer(rf_checker_desc *desc)
{
    return (observer){.context = desc, .begin = begin};
}
