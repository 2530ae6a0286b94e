/* Where long vectors are kept, and the structs and arrays that hold them. Each is in a local variable, except that
 * - one scalar repeated stays that scalar, and another constant is a constant variable;
 * - arithmetic with one use, in its own basic block, is deferred: its user's loop computes it, and nothing stores it.
 *   What is costly waits only for more arithmetic, whose loop is then not unrolled.
 *
 * So that a thread's memory does not grow with the length of its code, a value that is used only in its own basic block
 * hands its variable on after its last use. Any later value but a phi may take it: in SSA form, that value is not alive
 * in code that was written before its definition. */
#include "dxil/to_ir/vectors.h"
#include "ir/emit.h"

enum { MAX_DEFERRED_DEPTH = 32 };

typedef enum form { UNDEFINED, HELD, SPLAT, DEFERRED } form;

typedef struct long_value {
    form form;
    lowered place;  /* if it is held */
    rf_val scalar;  /* of a splat */
    uint32_t uses;  /* that are still to come */
    uint32_t depth; /* of a deferred one's tree */
    uint64_t shape; /* of its variable, if it has one that it may change or hand on; otherwise 0 */
    bool travels;   /* it is used in another basic block, or by a phi */
    bool fuses;     /* its last user is arithmetic that is long too */
    bool costly;    /* of a deferred one's tree */
} long_value;

typedef struct lower_longs {
    rf_map index_of; /* a value to 1 + its position in `values` */
    RF_ARRAY(long_value *) values;
    rf_map first_free, next_free;     /* a shape, and a variable, to 1 + a free variable of that shape */
    RF_ARRAY(long_value) temporaries; /* of the instruction or the edge in hand */
} lower_longs;

static uint32_t type_of(const lowering *l, uint32_t value)
{
    return lower_source(l, value)->type;
}

static bool is_long(lowering *l, uint32_t value)
{
    return lower_is_long(l, type_of(l, value));
}

static const dxil_inst *maker_of(const lowering *l, uint32_t value)
{
    return &l->function->insts[lower_source(l, value)->index];
}

static long_value *state_of(lowering *l, uint32_t value)
{
    uint32_t *index = rf_map_slot(l->job, &l->longs->index_of, value);
    if (!*index)
        *index = 1 + RF_PUSH(l->job, &l->longs->values, RF_NEW(l->job, long_value, 1));
    return l->longs->values.at[*index - 1];
}

static bool is_long_arithmetic(lowering *l, const dxil_inst *in)
{
    return lower_is_elementwise(l, in) && lower_is_long(l, in->type) && in->code != DXIL_INST_SHUFFLE &&
           in->code != DXIL_INST_INSERT_ELEMENT;
}

static void count_uses(lowering *l, const dxil_block *block, uint32_t at)
{
    const dxil_inst *in = &l->function->insts[at];
    const bool is_phi = in->code == DXIL_INST_PHI;
    for (uint32_t i = 0; i < (is_phi ? in->count : dxil_value_operands(in)); i += 1 + is_phi) {
        const dxil_value *source = lower_source(l, in->args[i]);
        if (source->kind != DXIL_VALUE_INST || !lower_is_long(l, source->type))
            continue;
        long_value *operand = state_of(l, in->args[i]);
        operand->uses++;
        operand->fuses = is_long_arithmetic(l, in);
        operand->travels |= is_phi || source->index < block->first || source->index >= at;
    }
}

void lower_survey_longs(lowering *l)
{
    const dxil_function *function = l->function;
    l->longs = RF_NEW(l->job, lower_longs, 1);
    for (const dxil_block *block = function->blocks; block < function->blocks + function->block_count; block++)
        for (uint32_t i = 0; i < block->count; i++)
            count_uses(l, block, block->first + i);
}

/* ---- Variables ---- */

static lowered take_variable(lowering *l, long_value *v, uint32_t type)
{
    const lower_layout *layout = lower_layout_of(l, type);
    v->form = HELD;
    v->shape = (uint64_t)layout->size << 32 | layout->align;
    uint32_t *first = rf_map_slot(l->job, &l->longs->first_free, v->shape);
    if (!*first)
        return v->place = start_of(l, lower_add_variable(l, NULL, RF_SPACE_LOCAL, layout->size));
    v->place = start_of(l, *first - 1);
    *first = rf_map_get(&l->longs->next_free, v->place.index);
    return v->place;
}

static void free_variable(lowering *l, long_value *v)
{
    if (!v->shape)
        return;
    uint32_t *first = rf_map_slot(l->job, &l->longs->first_free, v->shape);
    *rf_map_slot(l->job, &l->longs->next_free, v->place.index) = *first;
    *first = v->place.index + 1;
    v->shape = 0;
}

lowered lower_new_long(lowering *l, uint32_t value, uint32_t type)
{
    return take_variable(l, state_of(l, value), type);
}

void lower_long_parameter(lowering *l, uint32_t value, lowered pointer)
{
    *state_of(l, value) = (long_value){HELD, pointer};
}

static lowered temporary_copy(lowering *l, uint32_t value)
{
    long_value copy = {0};
    lower_store_long(l, take_variable(l, &copy, type_of(l, value)), value, 0);
    RF_PUSH(l->job, &l->longs->temporaries, copy);
    return copy.place;
}

static void free_temporaries(lowering *l)
{
    while (l->longs->temporaries.count)
        free_variable(l, &l->longs->temporaries.at[--l->longs->temporaries.count]);
}

static void finish_uses(lowering *l, const dxil_inst *in)
{
    for (uint32_t i = 0; i < dxil_value_operands(in); i++) {
        if (lower_source(l, in->args[i])->kind != DXIL_VALUE_INST || !is_long(l, in->args[i]))
            continue;
        long_value *operand = state_of(l, in->args[i]);
        if (operand->form == DEFERRED)
            finish_uses(l, maker_of(l, in->args[i]));
        else if (!--operand->uses && !operand->travels)
            free_variable(l, operand);
    }
}

/* Moves the operand's variable to the result, if this is the operand's last use. */
static bool inherit(long_value *result, long_value *operand)
{
    if (!operand->shape || operand->travels || operand->uses != 1)
        return false;
    result->form = HELD;
    result->place = operand->place;
    result->shape = operand->shape;
    operand->shape = 0;
    return true;
}

/* ---- Reading values ---- */

/* The scalar that a constant vector repeats, or RF_NONE. As in a short vector, undef is zero. */
static rf_val repeated_constant(lowering *l, const dxil_value *source)
{
    const dxil_type *type = &l->module->types[source->type];
    if (type->kind != DXIL_TYPE_VECTOR || source->kind == DXIL_VALUE_EXPRESSION)
        return RF_NONE;
    uint64_t first = 0;
    for (uint32_t i = 0; source->kind > DXIL_VALUE_ZERO && i < type->count; i++) {
        const dxil_value *element = source->kind == DXIL_VALUE_AGGREGATE ? lower_source(l, source->elements[i]) : NULL;
        if (element && element->kind == DXIL_VALUE_EXPRESSION)
            return RF_NONE;
        const uint64_t bits = element ? element->bits : source->data[i];
        if (i && bits != first)
            return RF_NONE;
        first = bits;
    }
    const rf_type scalar = l->module->types[type->element].scalar;
    return rf_imm(l->b, l->computed[scalar], lower_constant_bits(l, scalar, first));
}

static long_value *defined(lowering *l, uint32_t value)
{
    long_value *v = state_of(l, value);
    const dxil_value *source = lower_source(l, value);
    if (v->form)
        return v;
    if (source->kind <= DXIL_VALUE_ARGUMENT)
        LOWER_FAIL(l, MALFORMED, "it uses a value whose definition does not dominate it");
    v->scalar = repeated_constant(l, source);
    v->form = v->scalar ? SPLAT : HELD;
    if (!v->scalar)
        v->place = lower_constant_in_memory(l, value);
    return v;
}

static rf_val load_element(lowering *l, lowered vector, uint32_t type, rf_val at, uint32_t access)
{
    const uint32_t element = l->module->types[type].element;
    vector.val = scaled_sum(l->b, at, lower_layout_of(l, element)->size, vector.val);
    return lower_load(l, vector, element, access).val;
}

rf_val lower_long_element(lowering *l, uint32_t value, rf_val at)
{
    const long_value *v = defined(l, value);
    switch (v->form) {
    case SPLAT: return v->scalar;
    case DEFERRED: return lower_element_of_inst(l, maker_of(l, value), at);
    default: return load_element(l, v->place, type_of(l, value), at, 0);
    }
}

rf_val *lower_splat_of(lowering *l, uint32_t value)
{
    long_value *v = state_of(l, value);
    return v->form == SPLAT ? &v->scalar : NULL;
}

lowered lower_long_place(lowering *l, uint32_t value)
{
    const long_value *v = defined(l, value);
    return v->form == HELD ? v->place : temporary_copy(l, value);
}

void lower_store_long(lowering *l, lowered pointer, uint32_t value, uint32_t access)
{
    const dxil_value *source = lower_source(l, value);
    const dxil_type *type = &l->module->types[source->type];
    if (type->kind != DXIL_TYPE_VECTOR) {
        const bool is_zero = source->kind == DXIL_VALUE_ZERO || source->kind == DXIL_VALUE_UNDEF;
        lower_copy(l, pointer, is_zero ? NULL : &defined(l, value)->place, source->type);
        return;
    }
    lower_reference(l, pointer); /* fails unless it is to a variable */
    lower_output output = {pointer, access};
    for (lower_walk walk = {type->count}; lower_next_element(l, &walk);)
        lower_put(l, &output, l->module->types[type->element].scalar, walk.at, lower_long_element(l, value, walk.at));
}

/* ---- Phis ---- */

static lowered place_of_phi(lowering *l, const dxil_inst *phi)
{
    long_value *v = state_of(l, phi->result);
    if (!v->form)
        v->place = start_of(l, lower_add_variable(l, NULL, RF_SPACE_LOCAL, lower_layout_of(l, phi->type)->size));
    v->form = HELD;
    return v->place;
}

/* The phis change at once, so an input that lies in the variable of an earlier one is first put aside. */
void lower_long_phis(lowering *l, const dxil_inst *phis, const uint32_t *inputs, uint32_t count)
{
    rf_map written = {0};
    lowered *aside = RF_NEW(l->job, lowered, count);
    for (uint32_t k = 0; k < count; k++) {
        if (!lower_is_long(l, phis[k].type) || inputs[k] == phis[k].result)
            continue;
        const lowered from = defined(l, inputs[k])->place;
        if (from.origin == FROM_VARIABLE && rf_map_get(&written, from.index))
            aside[k] = temporary_copy(l, inputs[k]);
        *rf_map_slot(l->job, &written, place_of_phi(l, &phis[k]).index) = true;
    }
    for (uint32_t k = 0; k < count; k++) {
        if (aside[k].origin)
            lower_copy(l, place_of_phi(l, &phis[k]), &aside[k], phis[k].type);
        else if (lower_is_long(l, phis[k].type) && inputs[k] != phis[k].result)
            lower_store_long(l, place_of_phi(l, &phis[k]), inputs[k], 0);
    }
    free_temporaries(l);
}

/* ---- Instructions ---- */

bool lower_has_long_part(lowering *l, const dxil_inst *in)
{
    if (in->code == DXIL_INST_LOAD && lower_whole(l, in->args[0]).origin == FROM_RESOURCES)
        return false; /* the type only describes the resource */
    bool found = lower_is_long(l, in->type);
    for (uint32_t i = 0; i < dxil_value_operands(in); i++)
        found |= is_long(l, in->args[i]);
    return found;
}

bool lower_computes_costly(lowering *l, const dxil_inst *in)
{
    bool costly = lower_is_costly(l->module, in);
    for (uint32_t i = 0; i < in->count; i++)
        costly |= is_long(l, in->args[i]) && defined(l, in->args[i])->costly;
    return costly;
}

/* What depends on other lanes keeps its place. An insertelement waits only as the first half of a splat. */
static bool defer(lowering *l, const dxil_inst *in)
{
    if (!lower_is_elementwise(l, in) || !lower_is_long(l, in->type))
        return false;
    if (in->code == DXIL_INST_OP && dxil_ops[in->sub].flags & (DXIL_OP_WAVE | DXIL_OP_GRADIENT))
        return false;
    if (in->code == DXIL_INST_INSERT_ELEMENT && lower_source(l, in->args[0])->kind != DXIL_VALUE_UNDEF)
        return false;
    long_value *v = state_of(l, in->result);
    uint32_t depth = 0;
    for (uint32_t i = 0; i < in->count; i++)
        if (is_long(l, in->args[i]))
            depth = RF_MAX(depth, defined(l, in->args[i])->depth);
    const bool costly = lower_computes_costly(l, in);
    if (v->uses != 1 || v->travels || depth == MAX_DEFERRED_DEPTH || (costly && !v->fuses))
        return false;
    v->costly = costly;
    v->form = DEFERRED;
    v->depth = depth + 1;
    return true;
}

static bool is_splat(lowering *l, const dxil_inst *in)
{
    return in->code == DXIL_INST_SHUFFLE && lower_is_long(l, in->type) && defined(l, in->args[2])->form == SPLAT;
}

/* The result starts as the first operand. A chain of insertions so changes one variable, and copies nothing. */
static lowered start_as_operand(lowering *l, const dxil_inst *in)
{
    long_value *v = state_of(l, in->result);
    if (!inherit(v, defined(l, in->args[0])))
        lower_store_long(l, take_variable(l, v, in->type), in->args[0], 0);
    return v->place;
}

static void store_any(lowering *l, lowered pointer, uint32_t value)
{
    (is_long(l, value) ? lower_store_long : lower_store)(l, pointer, value, 0);
}

static void insert_element(lowering *l, const dxil_inst *in)
{
    lower_output output = {start_as_operand(l, in)};
    const rf_val at = lower_index(l, in->args[2]);
    lower_put(l, &output, lower_source(l, in->args[1])->scalar, at, lower_arg(l, in, 1));
}

/* Moves the pointer to the member that the indices from args[first] on name. */
static lowered to_member(lowering *l, lowered pointer, const dxil_inst *in, uint32_t first)
{
    uint32_t index = type_of(l, in->args[0]), offset = 0;
    for (uint32_t i = first; i < in->count; i++) {
        const dxil_type *type = &l->module->types[index];
        const uint32_t *offsets = lower_layout_of(l, index)->offsets;
        if (type->scalar)
            LOWER_FAIL(l, MALFORMED, "it takes a handle apart");
        index = offsets ? type->members[in->args[i]] : type->element;
        offset += offsets ? offsets[in->args[i]] : in->args[i] * lower_layout_of(l, index)->size;
    }
    pointer.val = INT_OP(l->b, iadd, pointer.val, offset);
    return pointer;
}

/* A long member stays where it is. Unless it inherits the variable, that is then neither changed nor handed on. */
static rf_val extract_value(lowering *l, const dxil_inst *in)
{
    long_value *whole = defined(l, in->args[0]);
    const lowered member = to_member(l, whole->place, in, 1);
    if (!lower_is_long(l, in->type))
        return lower_define(l, in, lower_load(l, member, in->type, 0));
    long_value *v = state_of(l, in->result);
    if (!lower_is_constant(l, member.val, &(uint64_t){0})) { /* an offset that is computed cannot leave its scope */
        lower_copy(l, take_variable(l, v, in->type), &member, in->type);
        return RF_NONE;
    }
    inherit(v, whole);
    whole->shape = 0;
    v->form = HELD;
    v->place = member;
    return RF_NONE;
}

static void load(lowering *l, const dxil_inst *in, uint32_t access)
{
    const dxil_type *type = &l->module->types[in->type];
    const lowered pointer = lower_whole(l, in->args[0]);
    lower_output output = lower_start_output(l, in->result, in->type);
    if (type->kind != DXIL_TYPE_VECTOR) {
        lower_copy(l, output.place, &pointer, in->type);
        return;
    }
    const rf_type scalar = l->module->types[type->element].scalar;
    for (lower_walk walk = {type->count}; lower_next_element(l, &walk);)
        lower_put(l, &output, scalar, walk.at, load_element(l, pointer, in->type, walk.at, access));
}

static void select_aggregate(lowering *l, const dxil_inst *in)
{
    const lowered place = lower_new_long(l, in->result, in->type);
    rf_if(l->b, lower_arg(l, in, 0));
    lower_store_long(l, place, in->args[1], 0);
    rf_else(l->b);
    lower_store_long(l, place, in->args[2], 0);
    rf_end(l->b, NULL);
}

static rf_val lower_now(lowering *l, const dxil_inst *in)
{
    const uint32_t access = in->flags & DXIL_VOLATILE ? RF_ACCESS_VOLATILE : 0;
    switch (in->code) {
    case DXIL_INST_OP:
    case DXIL_INST_CALL: return lower_inst(l, in);
    case DXIL_INST_EXTRACT_ELEMENT: return lower_long_element(l, in->args[0], lower_index(l, in->args[1]));
    case DXIL_INST_EXTRACT_VALUE: return extract_value(l, in);
    case DXIL_INST_INSERT_ELEMENT: insert_element(l, in); break;
    case DXIL_INST_INSERT_VALUE: store_any(l, to_member(l, start_as_operand(l, in), in, 2), in->args[1]); break;
    case DXIL_INST_LOAD: load(l, in, access); break;
    case DXIL_INST_STORE:
        if (lower_source(l, in->args[1])->kind != DXIL_VALUE_UNDEF)
            lower_store_long(l, lower_whole(l, in->args[0]), in->args[1], access);
        break;
    default:
        if (lower_is_elementwise(l, in))
            return lower_elementwise(l, in);
        if (in->code != DXIL_INST_SELECT)
            LOWER_FAIL(l, UNSUPPORTED, "a bitcast changes the number of a vector's elements");
        select_aggregate(l, in);
    }
    return RF_NONE;
}

rf_val lower_long_inst(lowering *l, const dxil_inst *in)
{
    rf_val result = RF_NONE;
    if (is_splat(l, in)) {
        long_value *v = state_of(l, in->result);
        v->scalar = lower_element_of_inst(l, in, rf_u32(l->b, 0));
        v->form = SPLAT;
    } else if (defer(l, in)) {
        return RF_NONE;
    } else {
        result = lower_now(l, in);
    }
    finish_uses(l, in);
    free_temporaries(l);
    return result;
}
