/* Keeps the llvm.dbg calls of a body beside its instructions, whose numbers stay as they are without debug info. */
#include "dxil/bitcode/debug_info.h"

void dxil_note_local_values(dxil_reader *r, dxil_body_notes *body, dxil_span *block)
{
    while (dxil_next_record(&r->stream, block))
        RF_PUSH(r->job, &body->local_values, (uint32_t)dxil_field(r, 1));
}

/* The writer counts an argument back from the next value, even where it is metadata. */
static uint32_t node_of(const dxil_reader *r, uint64_t arg)
{
    return dxil_values_so_far(r) - (uint32_t)arg + 1;
}

static uint32_t value_of(const dxil_reader *r, const dxil_body_notes *body, uint32_t node)
{
    if (node - r->nodes.count < body->local_values.count)
        return body->local_values.at[node - r->nodes.count];
    const dxil_node *constant = dxil_node_at(r, node);
    return constant->kind == DXIL_NODE_VALUE ? constant->link : DXIL_NONE;
}

void dxil_note_call(dxil_reader *r, dxil_body_notes *body, const char *callee, const uint64_t *args, uint32_t position)
{
    const bool declares = !strcmp(callee, "llvm.dbg.declare");
    const ptrdiff_t count = r->stream.fields + r->stream.count - args;
    if (!declares && strcmp(callee, "llvm.dbg.value") != 0)
        return;
    if (count != (declares ? 3 : 4))
        dxil_reject(r, "a call of %s has %td arguments", callee, count);
    const source_variable *variable = dxil_read_local(r, node_of(r, args[count - 2]));
    if (!variable)
        return;
    const dxil_note note = {.variable = variable,
                            .part = dxil_read_part(r, node_of(r, args[count - 1])),
                            .value = value_of(r, body, node_of(r, args[0])),
                            .declares = declares};
    RF_PUSH(r->job, &body->notes, note);
    RF_PUSH(r->job, &body->before, r->inst);
    *rf_map_slot(r->job, &body->positions, position) = body->notes.count;
}

static void pad_insts(dxil_reader *r, dxil_body_notes *body, uint32_t count)
{
    while (body->insts.count < count)
        RF_PUSH(r->job, &body->insts, (dxil_debug){0});
}

void dxil_note_location(dxil_reader *r, dxil_body_notes *body, bool is_new, uint32_t next_position, bool is_of_call)
{
    if (is_new)
        body->place = dxil_read_place(r, dxil_field(r, 0), dxil_field(r, 1), dxil_field(r, 2), dxil_field(r, 3));
    const uint32_t note = rf_map_get(&body->positions, next_position - 1);
    if (note)
        body->notes.at[note - 1].place = body->place;
    if (is_of_call)
        return;
    pad_insts(r, body, r->inst + 1);
    body->insts.at[r->inst].place = body->place;
}

void dxil_note_attachments(dxil_reader *r, dxil_body_notes *body)
{
    const dxil_stream *s = &r->stream;
    const uint32_t note = s->count % 2 ? rf_map_get(&body->positions, s->fields[0]) : 0;
    for (uint32_t i = 1; note && i < s->count; i += 2)
        if (s->fields[i] + 1 == r->layout_kind)
            dxil_read_layout(r, s->fields[i + 1] + 1, body->notes.at[note - 1].part);
}

void dxil_finish_notes(dxil_reader *r, dxil_body_notes *body, dxil_function *function)
{
    pad_insts(r, body, function->inst_count + 1);
    for (uint32_t i = 0, note = 0; i <= function->inst_count; i++) {
        while (note < body->notes.count && body->before.at[note] < i)
            note++;
        body->insts.at[i].first_note = note;
    }
    for (uint32_t i = 0; i < body->notes.count; i++)
        if (body->notes.at[i].value >= dxil_values_so_far(r))
            body->notes.at[i].value = DXIL_NONE;
    function->debug = body->insts.at;
    function->notes = body->notes.at;
}
