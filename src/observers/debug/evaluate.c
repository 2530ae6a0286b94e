/* Evaluates expressions in a frame, with HLSL's conversions and the IR's arithmetic. */
#include "observers/debug/value.h"

#include "base/number.h"

#include <string.h>

/* ---- Numbers ---- */

static number evaluate_number(rf_job *job, const debug_frame *frame, expression *e)
{
    if (e->kind == EXPRESSION_NUMBER)
        return e->number;
    const debug_value value = evaluate(job, frame, e);
    number x;
    if (value.origin == IS_ABSENT || value.type->kind != SOURCE_SCALAR)
        rf_fail(job, RF_ERR_ARGUMENT, "'%s' is not a scalar", e->text);
    if (!read_number(frame->run, &value, &x))
        rf_fail(job, RF_ERR_ARGUMENT, "'%s' has no value here", e->text);
    return x;
}

static bool is_true(number x)
{
    return ir_is_float(x.type) ? ir_float_value(x.type, x.bits, false) != 0 : x.bits != 0;
}

static number convert(number x, number like)
{
    const uint64_t extended = x.is_signed ? (uint64_t)rf_sign_extend(x.bits, ir_bits(x.type)) : x.bits;
    if (x.type == like.type)
        like.bits = x.bits;
    else if (ir_is_float(x.type))
        like.bits = ir_evaluate(RF_OP_f2f, like.type, x.type, (uint64_t[3]){x.bits}, false);
    else if (ir_is_float(like.type))
        like.bits = ir_evaluate(x.is_signed ? RF_OP_i2f : RF_OP_u2f, like.type, RF_I64, (uint64_t[3]){extended}, false);
    else
        like.bits = extended & rf_low_bits(ir_bits(like.type));
    return like;
}

static number promoted(number x)
{
    return x.type < RF_I32 ? convert(x, (number){.type = RF_I32, .is_signed = true}) : x;
}

static number common_type(number x, number y)
{
    if (x.is_literal != y.is_literal) {
        const rf_type other = x.is_literal ? y.type : x.type;
        return (number){.type = ir_is_float(other) ? other : RF_F32};
    }
    if (x.type == y.type)
        x.is_signed &= y.is_signed;
    return x.type >= y.type ? x : y;
}

/* Gives the type that both operands are converted to, and the op on that. */
static number plan_binary(const expression_operator *op, number x, number y, rf_op *chosen)
{
    const bool shifts = op->on_unsigned == RF_OP_ishl || op->on_unsigned == RF_OP_ushr;
    const number common = shifts && !ir_is_float(y.type) ? x : common_type(x, y);
    *chosen = ir_is_float(common.type) ? op->on_floats : common.is_signed ? op->on_signed : op->on_unsigned;
    return common;
}

static number evaluate_binary(rf_job *job, const debug_frame *frame, expression *e)
{
    const expression_operator *op = e->op;
    const number x = promoted(evaluate_number(job, frame, e->operands[0]));
    if (op->is_logical) {
        const bool is_decided = is_true(x) == (op->on_unsigned == RF_OP_ior);
        return (number){RF_BOOL, .bits = is_decided ? is_true(x) : evaluate_condition(job, frame, e->operands[1])};
    }
    const number y = promoted(evaluate_number(job, frame, e->operands[1]));
    rf_op chosen;
    number result = plan_binary(op, x, y, &chosen);
    if (chosen == RF_OP_nop)
        rf_fail(job, RF_ERR_ARGUMENT, "'%s' needs integers, in '%s'", op->text, e->text);
    const rf_type type = result.type;
    const uint64_t src[3] = {convert(op->swaps ? y : x, result).bits, convert(op->swaps ? x : y, result).bits};
    if (ir_ops[chosen].results[0] == 'b')
        result = (number){.type = RF_BOOL};
    result.bits = ir_evaluate(chosen, result.type, type, src, false);
    return result;
}

static number evaluate_unary(rf_job *job, const debug_frame *frame, expression *e)
{
    number x = promoted(evaluate_number(job, frame, e->operands[0]));
    if (*e->name == '!')
        return (number){RF_BOOL, .bits = !is_true(x)};
    if (*e->name == '~' && ir_is_float(x.type))
        rf_fail(job, RF_ERR_ARGUMENT, "'~' needs an integer, in '%s'", e->text);
    if (ir_is_float(x.type))
        x.bits ^= UINT64_C(1) << (ir_bits(x.type) - 1);
    else
        x.bits = (*e->name == '~' ? ~x.bits : -x.bits) & rf_low_bits(ir_bits(x.type));
    return x;
}

bool evaluate_condition(rf_job *job, const debug_frame *frame, expression *e)
{
    return is_true(evaluate_number(job, frame, e));
}

/* ---- Names and parts ---- */

static debug_value uint_value(uint32_t x)
{
    return number_value((number){.type = RF_I32, .bits = x});
}

static debug_value vector_value(rf_job *job, const debug_value *components, uint32_t count)
{
    static const char *const letters[] = {"x", "y", "z", "w"};
    named_values list = {0};
    for (uint32_t i = 0; i < count; i++)
        RF_PUSH(job, &list, (named_value){letters[i], components[i]});
    debug_value vector = list_value(list);
    const char *name = rf_sprintf(job, "%s%u", components->type->name, count);
    vector.type = rf_memdup(job, &(source_type){.kind = SOURCE_VECTOR, .name = name}, sizeof(source_type));
    return vector;
}

static const instance *variable_named(const debug_frame *frame, expression *e)
{
    const debug_run *run = frame->run;
    const debug_code *code = frame->activation->code;
    if (e->serial != run->serial || e->place != frame->place || e->code != code) {
        e->instance = find_instance(code, frame->place, e->name);
        e->serial = run->serial;
        e->place = frame->place;
        e->code = code;
    }
    return e->instance;
}

static debug_value evaluate_name(rf_job *job, const debug_frame *frame, expression *e)
{
    debug_run *run = frame->run;
    if (variable_named(frame, e))
        return variable_value(frame, e->instance);
    if (!strcmp(e->name, "$lane"))
        return uint_value(frame->lane);
    if (!strcmp(e->name, "$thread") || !strcmp(e->name, "$group")) {
        const interp_thread thread = debug_name_thread(run, frame->activation->wave * run->m->width + frame->lane);
        const uint32_t *id = e->name[1] == 't' ? thread.id : thread.group;
        return vector_value(job, (debug_value[]){uint_value(id[0]), uint_value(id[1]), uint_value(id[2])}, 3);
    }
    debug_value found;
    if (!find_resource(run, e->name, &found))
        rf_fail(job, RF_ERR_ARGUMENT, "there is no '%.100s' at line %u of %.100s, or the compiler has removed it",
                e->name, frame->place->line, frame->place->scope->function);
    return found;
}

static debug_value evaluate_member(rf_job *job, const debug_frame *frame, expression *e)
{
    const debug_value whole = evaluate(job, frame, e->operands[0]);
    debug_value found[4];
    if (find_member(frame->run, &whole, e->name, found))
        return found[0];
    const size_t count = strlen(e->name);
    bool is_swizzle = whole.type->kind == SOURCE_VECTOR && count <= RF_COUNT(found);
    for (size_t i = 0; is_swizzle && i < count; i++)
        is_swizzle = find_member(frame->run, &whole, (char[]){e->name[i], 0}, &found[i]);
    if (!is_swizzle)
        rf_fail(job, RF_ERR_ARGUMENT, "'%s' has no member '%.100s'", e->operands[0]->text, e->name);
    return vector_value(job, found, (uint32_t)count);
}

static uint32_t index_below(rf_job *job, const debug_frame *frame, expression *e, uint32_t axis, uint32_t limit)
{
    const number index = promoted(evaluate_number(job, frame, e->operands[axis + 1]));
    if (ir_is_float(index.type) || index.bits >= limit)
        rf_fail(job, RF_ERR_ARGUMENT, "in '%s', the index is %s, but must be an integer below %u", e->text,
                number_text(job, index), limit);
    return (uint32_t)index.bits;
}

static debug_value evaluate_index(rf_job *job, const debug_frame *frame, expression *e)
{
    const debug_value whole = evaluate(job, frame, e->operands[0]);
    uint32_t extents[3] = {whole.count}, index = 0;
    const unsigned axes = whole.origin == IN_TEXELS && whole.is_resource ? texel_extents(whole.view, extents) : 1;
    if (!whole.count || (whole.type->kind == SOURCE_STRUCT && whole.type->members->name[0] != '['))
        rf_fail(job, RF_ERR_ARGUMENT, "'%s' has no elements", e->operands[0]->text);
    if (axes != e->count - 1)
        rf_fail(job, RF_ERR_ARGUMENT, "'%s' takes %s", e->operands[0]->text,
                (const char *[]){"one index", "[uint2(x, y)]", "[uint3(x, y, z)]"}[axes - 1]);
    for (unsigned axis = axes; axis--;)
        index = index * extents[axis] + index_below(job, frame, e, axis, extents[axis]);
    return part_of(frame->run, &whole, index);
}

/* ---- A condition for a whole wave at once. This gives up on all but operators on numbers and on cells. ---- */

typedef struct row {
    number like;
    bool is_constant; /* then `like` is its value, and the lanes are not filled in */
    uint64_t lanes[RF_MAX_WAVE_SIZE];
} row;

static bool find_variable(const debug_frame *frame, expression *e, debug_value *found)
{
    if (e->kind == EXPRESSION_MEMBER)
        return find_variable(frame, e->operands[0], found) && find_member(frame->run, found, e->name, found);
    if (e->kind != EXPRESSION_NAME || !variable_named(frame, e))
        return false;
    *found = variable_value(frame, e->instance);
    return true;
}

static void convert_row(row *r, number like, unsigned width)
{
    const uint64_t constant = r->is_constant ? convert(r->like, like).bits : 0;
    for (unsigned lane = 0; r->is_constant && lane < width; lane++)
        r->lanes[lane] = constant;
    for (unsigned lane = 0; !r->is_constant && r->like.type != like.type && lane < width; lane++) {
        r->like.bits = r->lanes[lane];
        r->lanes[lane] = convert(r->like, like).bits;
    }
}

static bool evaluate_row(const debug_frame *frame, expression *e, lane_mask lanes, row *out)
{
    const unsigned width = frame->run->m->width;
    debug_value variable;
    out->like = e->number;
    out->is_constant = e->kind == EXPRESSION_NUMBER;
    if (e->kind != EXPRESSION_BINARY)
        return out->is_constant ||
               (find_variable(frame, e, &variable) && read_row(frame->run, &variable, lanes, &out->like, out->lanes));
    row other;
    if (!evaluate_row(frame, e->operands[0], lanes, out) || !evaluate_row(frame, e->operands[1], lanes, &other))
        return false;
    rf_op op = e->op->on_unsigned;
    const number common =
        e->op->is_logical ? out->like : plan_binary(e->op, promoted(out->like), promoted(other.like), &op);
    if (op == RF_OP_nop || (e->op->is_logical && (out->like.type != RF_BOOL || other.like.type != RF_BOOL)))
        return false;
    convert_row(out, common, width);
    convert_row(&other, common, width);
    const uint64_t *src[3] = {e->op->swaps ? other.lanes : out->lanes, e->op->swaps ? out->lanes : other.lanes,
                              out->lanes};
    out->like = ir_ops[op].results[0] == 'b' ? (number){.type = RF_BOOL} : common;
    out->is_constant = false;
    ir_evaluate_lanes(op, out->like.type, common.type, src, false, out->lanes, width);
    return true;
}

bool may_hold(const debug_frame *frame, expression *e, lane_mask lanes)
{
    row result;
    if (!evaluate_row(frame, e, lanes, &result) || result.is_constant)
        return true;
    uint64_t any = 0;
    for (unsigned lane = 0; lane < frame->run->m->width; lane++)
        any |= result.lanes[lane];
    if (!any)
        return false;
    FOR_MASK (lanes, lane)
        if (result.lanes[lane])
            return true;
    return false;
}

/* ---- Lanes ---- */

typedef struct attempt {
    debug_frame frame;
    expression *e;
    debug_value value;
} attempt;

static void evaluate_in_lane(rf_job *job, void *arg)
{
    attempt *a = arg;
    a->value = evaluate(job, &a->frame, a->e);
}

static bool has_lanes(const expression *e)
{
    bool found = e->kind == EXPRESSION_LANES;
    for (uint32_t i = 0; i < e->count; i++)
        found |= has_lanes(e->operands[i]);
    return found;
}

debug_value across_lanes(rf_job *job, const debug_frame *frame, expression *e, const instance *variable)
{
    const activation *a = frame->activation;
    const source_place *own = place_of_lane(frame->run, a, frame->lane);
    named_values list = {0};
    rf_error error;
    bool has_any = false;
    if (e && has_lanes(e))
        rf_fail(job, RF_ERR_ARGUMENT, "lanes() cannot be inside lanes()");
    for (unsigned lane = 0; lane < frame->run->m->width && a->entered >> lane; lane++) {
        attempt t = {*frame, e, absent_value("<unavailable>")};
        t.frame.lane = lane;
        if (!e)
            t.value = variable_value(&t.frame, variable);
        has_any |= !e || rf_try(job, &error, evaluate_in_lane, &t) == RF_OK;
        const bool is_here = place_of_lane(frame->run, a, lane) == own;
        RF_PUSH(job, &list, (named_value){rf_sprintf(job, "lane %u%s", lane, is_here ? "" : " (inactive)"), t.value});
    }
    if (!has_any && e)
        evaluate(job, frame, e); /* fails, with the reason */
    return list_value(list);
}

debug_value evaluate(rf_job *job, const debug_frame *frame, expression *e)
{
    switch (e->kind) {
    case EXPRESSION_NUMBER: return number_value(e->number);
    case EXPRESSION_NAME: return evaluate_name(job, frame, e);
    case EXPRESSION_MEMBER: return evaluate_member(job, frame, e);
    case EXPRESSION_INDEX: return evaluate_index(job, frame, e);
    case EXPRESSION_UNARY: return number_value(evaluate_unary(job, frame, e));
    case EXPRESSION_BINARY: return number_value(evaluate_binary(job, frame, e));
    default: return across_lanes(job, frame, e->operands[0], NULL);
    }
}
