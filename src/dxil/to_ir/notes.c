/* The notes for a debugger: where each line starts, and what the llvm.dbg calls say of variables. */
#include "dxil/to_ir/lowering.h"

static void emit(lowering *l, source_note note, const rf_val *operands, uint32_t count)
{
    rf_note(l->b, operands, count, RF_WITH(.index = RF_PUSH(l->job, &l->ir->notes, note)));
}

static const source_part *part_at(lowering *l, uint64_t offset, uint64_t size)
{
    return rf_memdup(l->job, &(source_part){.offset = offset, .size = size}, sizeof(source_part));
}

/* ---- Variables ---- */

void lower_note_memory(lowering *l, source_note note, lowered pointer)
{
    if (!note.variable || (pointer.origin != FROM_VARIABLE && pointer.origin != FROM_PARAMETER))
        return;
    if (!note.part->size)
        note.part = part_at(l, 0, note.variable->type->size);
    emit(l, note, (rf_val[]){lower_reference(l, pointer), pointer.val}, 2);
}

/* A note may name a value that is defined later, or inside a loop that has ended. */
static bool is_at_hand(lowering *l, uint32_t value)
{
    const dxil_value_kind kind = lower_source(l, value)->kind;
    if (kind > DXIL_VALUE_ARGUMENT)
        return kind > DXIL_VALUE_UNDEF && kind != DXIL_VALUE_EXPRESSION;
    const rf_val val = l->values[value].val;
    if (!val || !lower_has_leaves(l, value))
        return val && ir_is_visible(l->b, val);
    for (uint32_t i = 0; i < lower_layout_of(l, lower_source(l, value)->type)->leaf_count; i++)
        if (!ir_is_visible(l->b, l->leaves.at[val + i]))
            return false;
    return true;
}

/* Where DXC has lost track of which part a value is, it calls it the whole, which is then of another size. */
static bool fills_part(lowering *l, const dxil_note *given)
{
    const dxil_type *type = dxil_type_of(l->module, l->function, given->value);
    const bool is_number = (type->scalar && type->scalar != RF_HANDLE) || type->kind == DXIL_TYPE_VECTOR;
    const uint64_t size = 8 * (uint64_t)lower_layout_of(l, lower_source(l, given->value)->type)->size;
    return is_number && (given->part->size || size == given->variable->type->size);
}

static void note_value(lowering *l, const dxil_note *given)
{
    source_note note = {.kind = NOTE_LOST, .place = given->place, .variable = given->variable};
    const uint64_t offset = given->part->offset;
    const uint64_t key = rf_hash_step(rf_hash_step((uintptr_t)note.variable, (uintptr_t)note.place->call), offset);
    uint32_t *latest = rf_map_slot(l->job, &l->noted, key);
    const bool is_usable = given->value != DXIL_NONE && fills_part(l, given);
    const bool is_repeated = is_usable && *latest == given->value + 1;
    *latest = given->value + 1;
    if (!is_usable || !is_at_hand(l, given->value)) {
        note.part = part_at(l, offset, given->part->size ? given->part->size : note.variable->type->size);
        if (!is_repeated)
            emit(l, note, NULL, 0);
        return;
    }
    rf_words scalars = {0};
    lower_flatten(l, given->value, &scalars);
    const lower_leaf *leaves = lower_leaves_of_type(l, lower_source(l, given->value)->type);
    note.kind = NOTE_VALUE;
    for (uint32_t i = 0; i < scalars.count; i++) {
        note.part = part_at(l, offset + 8 * (uint64_t)leaves[i].offset, 1);
        emit(l, note, &scalars.at[i], 1);
    }
}

static void note_variable(lowering *l, const dxil_note *given)
{
    if (!given->place)
        return;
    const bool is_pointer =
        given->value != DXIL_NONE && dxil_type_of(l->module, l->function, given->value)->kind == DXIL_TYPE_POINTER;
    if (!is_pointer && !given->declares) {
        note_value(l, given);
        return;
    }
    const source_note note = {NOTE_MEMORY, given->place, given->variable, given->part};
    if (is_pointer && lower_source(l, given->value)->kind <= DXIL_VALUE_ARGUMENT && is_at_hand(l, given->value))
        lower_note_memory(l, note, l->values[given->value]);
}

/* ---- Lines ---- */

/* DXC moves these to the function's start, with the line of their first use. */
static bool is_hoisted(const lowering *l, const dxil_inst *in)
{
    return in->code == DXIL_INST_ALLOCA || l->module->types[in->type].scalar == RF_HANDLE;
}

static bool reads_input(const lowering *l, const dxil_inst *in)
{
    for (uint32_t i = 0; in->code == DXIL_INST_OP && i < in->count; i++)
        if (lower_source(l, in->args[i])->kind <= DXIL_VALUE_ARGUMENT)
            return false;
    return in->code == DXIL_INST_OP || in->code == DXIL_INST_CAST || in->code == DXIL_INST_COMPARE;
}

/* Likewise the reads of an entry point's parameters. No line starts until those have their values. */
static uint32_t prologue_length(const lowering *l)
{
    const dxil_function *function = l->function;
    uint32_t length = 0;
    for (uint32_t i = 0;; i++) {
        for (uint32_t k = function->debug[i].first_note; k < function->debug[i + 1].first_note; k++)
            if (function->notes[k].variable->parameter && function->notes[k].place && !function->notes[k].place->call)
                length = i;
        if (!is_hoisted(l, &function->insts[i]) && !reads_input(l, &function->insts[i]))
            return length;
    }
}

static bool is_called_from(const source_place *inner, const source_place *place)
{
    while (inner->call && inner->call->depth > place->depth)
        inner = inner->call;
    const source_place *call = inner->call;
    return call && call->call == place->call && call->line == place->line && call->column == place->column;
}

/* The jump to a loop's test has the test's line, which is to start once. The jump out of an unrolled loop has no place,
 * so the inliner gives it that of the call, though the function goes on. */
static bool jumps_to_own_line(const lowering *l, const dxil_inst *in, const source_place *place)
{
    enum { FARTHEST = 256 };
    if (in->code != DXIL_INST_JUMP)
        return false;
    const dxil_block *target = &l->function->blocks[in->args[0]];
    for (uint32_t i = target->first; i < target->first + RF_MIN(target->count, (uint32_t)FARTHEST); i++) {
        const dxil_inst *other = &l->function->insts[i];
        const source_place *next = l->function->debug[i].place;
        if (next && other->code != DXIL_INST_PHI && !is_hoisted(l, other))
            return other != in &&
                   ((next->line == place->line && next->call == place->call) || is_called_from(next, place));
    }
    return false;
}

static bool is_inside(const source_place *place, const source_place *call)
{
    while (place && place->depth > call->depth)
        place = place->call;
    return place && (place == call || (place->call == call->call && place->line == call->line));
}

/* A call may have no instruction of its own, and still its line comes before those of the function. */
static void note_call(lowering *l, const source_place *call)
{
    if (!call || is_inside(l->noted_place, call))
        return;
    note_call(l, call->call);
    emit(l, (source_note){NOTE_LINE, call}, NULL, 0);
}

static void note_line(lowering *l, const dxil_inst *in, const source_place *place)
{
    const source_place *last = l->noted_place;
    const bool leaves = in->code == DXIL_INST_RETURN;
    if (!place || !place->line || is_hoisted(l, in) || jumps_to_own_line(l, in, place))
        return;
    const bool is_same = last && last->line == place->line && last->scope == place->scope && last->call == place->call;
    if (is_same && l->noted_in_block && !leaves)
        return;
    note_call(l, place->call);
    emit(l, (source_note){leaves ? NOTE_LEAVE : NOTE_LINE, place}, NULL, 0);
    l->noted_place = place;
    l->noted_in_block = true;
}

void lower_notes(lowering *l, const dxil_inst *in)
{
    if (!l->function->debug)
        return;
    const dxil_debug *debug = &l->function->debug[in - l->function->insts];
    for (uint32_t i = debug->first_note; i < debug[1].first_note; i++)
        note_variable(l, &l->function->notes[i]);
    if (in == l->function->insts)
        l->prologue = prologue_length(l);
    if (in >= l->function->insts + l->prologue)
        note_line(l, in, debug->place);
    l->noted_in_block &= in->code < DXIL_INST_JUMP;
}

/* A branch inside printf or assert has the place of their call, which is then not its location. */
void lower_note_arm(lowering *l, const dxil_inst *branch, uint32_t arm)
{
    const dxil_function *function = l->function;
    const source_place *place = function->debug ? function->debug[branch - function->insts].place : NULL;
    const dxil_location *at = function->locations ? &function->locations[branch - function->insts] : NULL;
    if (place && at && place->line && place->line == at->line && place->column == at->column)
        emit(l, (source_note){.kind = NOTE_ARM, .place = place, .arm = arm}, NULL, 0);
}
