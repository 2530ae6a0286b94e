/* Computes with vectors element by element, so that one rule serves scalars, short vectors and long ones. */
#include "dxil/to_ir/vectors.h"

#include "ir/emit.h"

#include <string.h>

enum { MOST_OPERANDS = 7 }; /* of an elementwise op: WaveMultiPrefixOp's */

/* ---- Walks ---- */

static void open_loop(rf_builder *b, lower_walk *walk)
{
    rf_val initial[1 + RF_COUNT(walk->carried)] = {rf_u32(b, 0)};
    memcpy(initial + 1, walk->carried, sizeof walk->carried);
    walk->block = rf_block(b);
    walk->loop = rf_loop(b, initial, 1 + walk->carried_count);
    for (uint32_t k = 0; k < walk->carried_count; k++)
        walk->carried[k] = walk->loop + 1 + k;
}

static void close_loop(rf_builder *b, lower_walk *walk)
{
    rf_val next[1 + RF_COUNT(walk->carried)] = {INT_OP(b, iadd, walk->loop, walk->length)};
    memcpy(next + 1, walk->carried, sizeof walk->carried);
    rf_if(b, INT_OP(b, ult, next[0], walk->done));
    rf_continue(b, walk->loop, next, 1 + walk->carried_count);
    rf_end(b, NULL);
    rf_break(b, walk->block, next + 1, walk->carried_count);
    rf_end(b, NULL);
    rf_end(b, walk->carried);
    walk->loop = RF_NONE;
}

/* The loop takes all the whole runs, and what is left follows it. */
bool lower_next_run(lowering *l, lower_walk *walk)
{
    if (walk->loop)
        close_loop(l->b, walk);
    const uint32_t run = walk->singly ? 1 : LOWER_RUN;
    walk->length = RF_MIN(walk->count - walk->done, run);
    if (walk->count > l->most_short && !walk->done) {
        open_loop(l->b, walk);
        walk->at = walk->loop;
        walk->done = walk->count - walk->count % run;
    } else {
        walk->at = rf_u32(l->b, walk->done);
        walk->done += walk->length;
    }
    return walk->length;
}

bool lower_next_element(lowering *l, lower_walk *walk)
{
    if (++walk->done_in_run >= walk->length) {
        walk->done_in_run = 0;
        return lower_next_run(l, walk);
    }
    walk->at = walk->loop ? INT_OP(l->b, iadd, walk->loop, walk->done_in_run) : INT_OP(l->b, iadd, walk->at, 1);
    return true;
}

/* ---- Elements ---- */

static const dxil_type *type_of(const lowering *l, uint32_t value)
{
    return dxil_type_of(l->module, l->function, value);
}

static rf_type element_type(const lowering *l, const dxil_type *type)
{
    return type->kind == DXIL_TYPE_VECTOR ? l->module->types[type->element].scalar : type->scalar;
}

rf_val lower_element(lowering *l, uint32_t value, rf_val at)
{
    const dxil_type *type = type_of(l, value);
    if (type->kind != DXIL_TYPE_VECTOR)
        return lower_value(l, value);
    return type->count > l->most_short ? lower_long_element(l, value, at) : lower_short_element(l, value, at);
}

lower_output lower_start_output(lowering *l, uint32_t value, uint32_t type)
{
    return lower_is_long(l, type) ? (lower_output){lower_new_long(l, value, type)} : (lower_output){0};
}

void lower_put(lowering *l, lower_output *output, rf_type scalar, rf_val at, rf_val element)
{
    if (!output->place.origin) {
        RF_PUSH(l->job, &output->scalars, element);
        return;
    }
    const rf_val stored = lower_to_stored(l, scalar, element, false);
    const rf_val offset = scaled_sum(l->b, at, ir_bytes(l->stored[scalar]), output->place.val);
    rf_store(l->b, lower_reference(l, output->place), offset, &stored, 1, RF_WITH(.access = output->access));
}

/* ---- Instructions ---- */

bool lower_is_elementwise(const lowering *l, const dxil_inst *in)
{
    if (l->module->types[in->type].kind != DXIL_TYPE_VECTOR)
        return false;
    return in->code == DXIL_INST_OP || in->code == DXIL_INST_BINARY || in->code == DXIL_INST_CAST ||
           in->code == DXIL_INST_COMPARE || in->code == DXIL_INST_SELECT || in->code == DXIL_INST_SHUFFLE ||
           in->code == DXIL_INST_INSERT_ELEMENT;
}

/* The op's rule finds an element in the place of each vector. */
static rf_val op_on_elements(lowering *l, const dxil_inst *in, const rf_val *x)
{
    lowered kept[MOST_OPERANDS];
    for (uint32_t i = 0; i < in->count; i++)
        kept[i] = l->values[in->args[i]];
    for (uint32_t i = 0; i < in->count; i++)
        l->values[in->args[i]].val = x[i];
    const rf_val result = lower_by_rule(l, in);
    for (uint32_t i = 0; i < in->count; i++)
        l->values[in->args[i]] = kept[i];
    return result;
}

static rf_val shuffled_element(lowering *l, const dxil_inst *in, rf_val at)
{
    rf_builder *b = l->b;
    const uint32_t count = type_of(l, in->args[0])->count;
    const rf_val position = lower_element(l, in->args[2], at);
    uint64_t known;
    if (lower_is_constant(l, position, &known))
        return lower_element(l, in->args[known >= count], rf_u32(b, (uint32_t)known % count));
    const rf_val within = INT_OP(b, urem, position, count), first = lower_element(l, in->args[0], within);
    if (lower_source(l, in->args[1])->kind == DXIL_VALUE_UNDEF)
        return first;
    const rf_val second = lower_element(l, in->args[1], within);
    return rf_select(b, INT_OP(b, ult, position, count), first, second);
}

static rf_val inserted_element(lowering *l, const dxil_inst *in, rf_val at)
{
    const rf_val old = lower_element(l, in->args[0], at), inserted = lower_arg(l, in, 1);
    return rf_select(l->b, rf_ieq(l->b, at, lower_index(l, in->args[2])), inserted, old);
}

static rf_val computed_element(lowering *l, const dxil_inst *in, rf_val at)
{
    const dxil_type *first = type_of(l, in->args[0]), *result = &l->module->types[in->type];
    if (in->code == DXIL_INST_CAST && (first->kind != DXIL_TYPE_VECTOR || first->count != result->count))
        LOWER_FAIL(l, UNSUPPORTED, "a bitcast changes the number of a vector's elements");
    rf_val x[MOST_OPERANDS] = {0};
    for (uint32_t i = 0; i < in->count; i++)
        x[i] = lower_element(l, in->args[i], at);

    const bool was_precise = rf_set_precise(l->b, l->precise = in->flags & DXIL_PRECISE);
    const rf_type to = element_type(l, result);
    rf_val element =
        in->code == DXIL_INST_OP ? op_on_elements(l, in, x) : lower_scalar_inst(l, in, element_type(l, first), to, x);
    if (to == RF_F16)
        element = lower_relax(l, to, element);
    rf_set_precise(l->b, l->precise = was_precise);
    return element;
}

rf_val lower_element_of_inst(lowering *l, const dxil_inst *in, rf_val at)
{
    switch (in->code) {
    case DXIL_INST_SHUFFLE: return shuffled_element(l, in, at);
    case DXIL_INST_INSERT_ELEMENT: return inserted_element(l, in, at);
    default: return computed_element(l, in, at);
    }
}

rf_val lower_elementwise(lowering *l, const dxil_inst *in)
{
    const dxil_type *type = &l->module->types[in->type];
    lower_output output = lower_start_output(l, in->result, in->type);
    lower_walk walk = {type->count, .singly = output.place.origin && lower_computes_costly(l, in)};
    while (lower_next_element(l, &walk))
        lower_put(l, &output, element_type(l, type), walk.at, lower_element_of_inst(l, in, walk.at));
    return output.place.origin ? RF_NONE : lower_assemble(l, in->type, output.scalars.at).val;
}

/* The lanes that match in every element. */
static rf_val match_vectors(lowering *l, const dxil_inst *in)
{
    const rf_val all = rf_u32(l->b, UINT32_MAX);
    lower_walk walk = {type_of(l, in->args[0])->count, 4, {all, all, all, all}, .singly = true};
    while (lower_next_element(l, &walk)) {
        const rf_val mask = rf_wave_match(l->b, lower_element(l, in->args[0], walk.at), NULL);
        for (uint32_t k = 0; k < walk.carried_count; k++)
            walk.carried[k] = rf_iand(l->b, walk.carried[k], mask + k);
    }
    return lower_struct(l, in, walk.carried, walk.carried_count);
}

rf_val lower_vector_op(lowering *l, const dxil_inst *in)
{
    if (in->sub == DXIL_OP_WaveMatch)
        return match_vectors(l, in);
    return lower_is_elementwise(l, in) ? lower_elementwise(l, in) : lower_by_rule(l, in);
}
