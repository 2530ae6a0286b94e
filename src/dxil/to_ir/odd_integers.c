/* Integers of odd widths. One of up to 64 bits is computed in its scalar, and masked again after each step. A wide one
 * is computed in two words in the same way. DXIL gives no result for a shift by the width or more. */
#include "base/number.h"
#include "dxil/to_ir/lowering.h"
#include "ir/emit.h"

#include <math.h>

static rf_val keep_low_bits(rf_builder *b, rf_val x, unsigned bits)
{
    return INT_OP(b, iand, x, rf_low_bits(bits));
}

static rf_val extend_sign(rf_builder *b, rf_val x, unsigned bits)
{
    const unsigned spare = ir_bits(rf_type_of(b, x)) - bits;
    if (!spare)
        return x;
    rf_val count = imm_like(b, x, spare);
    return rf_ishr(b, rf_ishl(b, x, count), count);
}

/* ---- Arithmetic in 128 bits ---- */

typedef struct wide {
    rf_val low, high;
} wide;

static rf_val word(rf_builder *b, uint64_t bits)
{
    return rf_imm(b, RF_I64, bits);
}

static wide wide_constant(rf_builder *b, uint64_t low, uint64_t high)
{
    rf_val first = word(b, low);
    return (wide){first, word(b, high)};
}

static wide wide_select(rf_builder *b, rf_val condition, wide x, wide y)
{
    rf_val low = rf_select(b, condition, x.low, y.low);
    return (wide){low, rf_select(b, condition, x.high, y.high)};
}

static rf_val wide_compare(rf_builder *b, dxil_predicate predicate, wide x, wide y)
{
    const dxil_predicate without_sign =
        predicate >= DXIL_ICMP_SGT ? predicate - DXIL_ICMP_SGT + DXIL_ICMP_UGT : predicate;
    rf_val by_low = lower_integer_compare(b, without_sign, x.low, y.low);
    rf_val by_high = lower_integer_compare(b, predicate, x.high, y.high);
    return rf_select(b, rf_ieq(b, x.high, y.high), by_low, by_high);
}

static wide wide_add(rf_builder *b, wide x, wide y)
{
    rf_val low = rf_iadd(b, x.low, y.low), carry = rf_u2u(b, RF_I64, rf_ult(b, low, x.low));
    return (wide){low, rf_iadd(b, rf_iadd(b, x.high, y.high), carry)};
}

static wide wide_subtract(rf_builder *b, wide x, wide y)
{
    rf_val low = rf_isub(b, x.low, y.low), borrow = rf_u2u(b, RF_I64, rf_ult(b, x.low, y.low));
    return (wide){low, rf_isub(b, rf_isub(b, x.high, y.high), borrow)};
}

static wide negate_if(rf_builder *b, rf_val condition, wide x)
{
    return wide_select(b, condition, wide_subtract(b, wide_constant(b, 0, 0), x), x);
}

static rf_val is_negative(rf_builder *b, wide x)
{
    return rf_ilt(b, x.high, word(b, 0));
}

/* The upper word of a product, by long multiplication of 32-bit digits. No partial sum overflows. */
static rf_val multiply_high(rf_builder *b, rf_val x, rf_val y)
{
    rf_val digit = word(b, 32);
    rf_val x0 = keep_low_bits(b, x, 32), x1 = rf_ushr(b, x, digit);
    rf_val y0 = keep_low_bits(b, y, 32), y1 = rf_ushr(b, y, digit);
    rf_val carry = rf_ushr(b, rf_imul(b, x0, y0), digit);
    rf_val first = int_mad(b, x1, y0, carry), kept = keep_low_bits(b, first, 32);
    rf_val second = int_mad(b, x0, y1, kept), top = rf_imul(b, x1, y1);
    top = rf_iadd(b, top, rf_ushr(b, first, digit));
    return rf_iadd(b, top, rf_ushr(b, second, digit));
}

static wide wide_multiply(rf_builder *b, wide x, wide y)
{
    rf_val low = rf_imul(b, x.low, y.low), high = multiply_high(b, x.low, y.low);
    high = rf_iadd(b, high, rf_imul(b, x.low, y.high));
    return (wide){low, rf_iadd(b, high, rf_imul(b, x.high, y.low))};
}

/* The IR takes a count modulo 64, so the bits that cross go by 1 and then by ~count: 64 - count in all. */
static wide wide_shift(rf_builder *b, dxil_binary which, wide x, rf_val count)
{
    rf_val zero = word(b, 0), one = word(b, 1), rest = rf_inot(b, count);
    rf_val by_a_word = rf_ine(b, rf_iand(b, count, word(b, 64)), zero);
    if (which == DXIL_SHL) {
        rf_val low = rf_ishl(b, x.low, count), crossing = rf_ushr(b, rf_ushr(b, x.low, one), rest);
        rf_val high = rf_ior(b, rf_ishl(b, x.high, count), crossing);
        return wide_select(b, by_a_word, (wide){zero, low}, (wide){low, high});
    }
    rf_val high = lower_integer_binary(b, which, x.high, count), crossing = rf_ishl(b, rf_ishl(b, x.high, one), rest);
    rf_val low = rf_ior(b, rf_ushr(b, x.low, count), crossing);
    rf_val fill = which == DXIL_ASHR ? rf_ishr(b, x.high, word(b, 63)) : zero;
    return wide_select(b, by_a_word, (wide){high, fill}, (wide){low, high});
}

/* Restoring division: the dividend's bits leave at its top for the remainder, and the quotient's enter at its bottom.
 */
static wide divide_unsigned(rf_builder *b, wide x, wide y, bool wants_remainder)
{
    rf_val zero = word(b, 0), one = word(b, 1), answer[2];
    rf_val state[] = {x.low, x.high, zero, zero, rf_u32(b, DXIL_MAX_INTEGER)};
    const rf_label done = rf_block(b), loop = rf_loop(b, state, RF_COUNT(state));
    wide quotient = {loop, loop + 1}, rest = {loop + 2, loop + 3};
    rf_val overflows = is_negative(b, rest), next_bit = rf_u2u(b, RF_I64, is_negative(b, quotient));
    rest = wide_shift(b, DXIL_SHL, rest, one);
    rest.low = rf_ior(b, rest.low, next_bit);
    rf_val fits = rf_ior(b, overflows, wide_compare(b, DXIL_ICMP_UGE, rest, y));
    rest = wide_select(b, fits, wide_subtract(b, rest, y), rest);
    quotient = wide_shift(b, DXIL_SHL, quotient, one);
    quotient.low = rf_ior(b, quotient.low, rf_u2u(b, RF_I64, fits));
    rf_val left = rf_isub(b, loop + 4, rf_u32(b, 1));
    const rf_val next[] = {quotient.low, quotient.high, rest.low, rest.high, left};
    rf_if(b, rf_ine(b, left, rf_u32(b, 0)));
    rf_continue(b, loop, next, RF_COUNT(next));
    rf_end(b, NULL);
    rf_break(b, done, wants_remainder ? next + 2 : next, 2);
    rf_end(b, NULL);
    rf_end(b, answer);
    return (wide){answer[0], answer[1]};
}

static wide wide_divide(rf_builder *b, dxil_binary which, wide x, wide y)
{
    const bool wants_remainder = which == DXIL_UREM || which == DXIL_SREM;
    rf_val by_zero = wide_compare(b, DXIL_ICMP_EQ, y, wide_constant(b, 0, 0));
    rf_val negative = rf_imm(b, RF_BOOL, false);
    if (which == DXIL_SDIV || which == DXIL_SREM) {
        rf_val x_negative = is_negative(b, x), y_negative = is_negative(b, y);
        negative = wants_remainder ? x_negative : rf_ixor(b, x_negative, y_negative);
        x = negate_if(b, x_negative, x);
        y = negate_if(b, y_negative, y);
    }
    const wide result = negate_if(b, negative, divide_unsigned(b, x, y, wants_remainder));
    return wide_select(b, by_zero, wide_constant(b, UINT64_MAX, UINT64_MAX), result);
}

static wide wide_binary(rf_builder *b, dxil_binary which, wide x, wide y)
{
    switch (which) {
    case DXIL_ADD: return wide_add(b, x, y);
    case DXIL_SUB: return wide_subtract(b, x, y);
    case DXIL_MUL: return wide_multiply(b, x, y);
    case DXIL_SHL:
    case DXIL_LSHR:
    case DXIL_ASHR: return wide_shift(b, which, x, y.low);
    case DXIL_AND:
    case DXIL_OR:
    case DXIL_XOR: {
        rf_val low = lower_integer_binary(b, which, x.low, y.low);
        return (wide){low, lower_integer_binary(b, which, x.high, y.high)};
    }
    default: return wide_divide(b, which, x, y);
    }
}

/* ---- Between floats and 128 bits. The float is an f32 or an f64. ---- */

/* The top 64 bits are converted, with the lowest set if any below it is, so that there is one rounding. */
static rf_val wide_to_float(rf_builder *b, rf_type type, wide x, bool is_signed)
{
    rf_val negative = is_signed ? is_negative(b, x) : rf_imm(b, RF_BOOL, false);
    x = negate_if(b, negative, x);
    rf_val excess = rf_u2u(b, RF_I64, rf_iadd(b, rf_find_msb(b, x.high), rf_u32(b, 1)));
    const wide top = wide_shift(b, DXIL_LSHR, x, excess);
    rf_val inexact = wide_compare(b, DXIL_ICMP_NE, wide_shift(b, DXIL_SHL, top, excess), x);
    rf_val size = rf_u2f(b, type, rf_ior(b, top.low, rf_u2u(b, RF_I64, inexact)));
    rf_val raise = rf_ishl(b, excess, word(b, type == RF_F32 ? 23 : 52)); /* added to the exponent */
    raise = rf_u2u(b, ir_int_type(type), raise);
    size = rf_bitcast(b, type, rf_iadd(b, rf_bitcast(b, ir_int_type(type), size), raise));
    return rf_select(b, negative, rf_fneg(b, size), size);
}

/* Saturates to `bits` bits. Each step is exact. */
static wide float_to_wide(rf_builder *b, rf_val x, unsigned bits, bool is_signed)
{
    const rf_type type = rf_type_of(b, x);
    const unsigned magnitude = bits - is_signed;
    rf_val zero = rf_imm_float(b, type, 0);
    rf_val negative = is_signed ? rf_flt(b, x, zero) : rf_imm(b, RF_BOOL, false);
    rf_val size = rf_fmax(b, is_signed ? rf_fabs(b, x) : x, zero);
    rf_val upper = rf_ftrunc(b, rf_fmul(b, size, rf_imm_float(b, type, 0x1p-64)));
    rf_val lower = rf_fsub(b, size, rf_fmul(b, upper, rf_imm_float(b, type, 0x1p64)));
    rf_val low = rf_f2u(b, RF_I64, lower);
    const wide exact = {low, rf_f2u(b, RF_I64, upper)};

    wide limit = wide_constant(b, UINT64_MAX, magnitude > 64 ? rf_low_bits(magnitude - 64) : 0);
    rf_val one_more = rf_u2u(b, RF_I64, negative);
    limit = wide_add(b, limit, (wide){one_more, word(b, 0)});
    rf_val too_large = rf_fle(b, rf_imm_float(b, type, ldexp(1, (int)magnitude)), size);
    return negate_if(b, negative, wide_select(b, too_large, limit, exact));
}

/* ---- DXIL's values ---- */

static const dxil_type *type_of(const lowering *l, uint32_t value)
{
    return dxil_type_of(l->module, l->function, value);
}

/* An integer of up to 64 bits, extended to all of its scalar. */
static rf_val narrow_value(lowering *l, uint32_t value, bool is_signed)
{
    rf_val x = lower_value(l, value);
    return is_signed ? extend_sign(l->b, x, type_of(l, value)->bits) : x;
}

/* Any integer, extended to 128 bits. */
static wide wide_value(lowering *l, uint32_t value, bool is_signed)
{
    rf_builder *b = l->b;
    const dxil_type *type = type_of(l, value);
    if (dxil_is_wide(type)) {
        const uint32_t at = lower_value(l, value);
        const wide x = {l->leaves.at[at], l->leaves.at[at + 1]};
        return (wide){x.low, is_signed ? extend_sign(b, x.high, type->bits - 64) : x.high};
    }
    rf_val low = (is_signed ? rf_i2i : rf_u2u)(b, RF_I64, narrow_value(l, value, is_signed));
    return (wide){low, is_signed ? rf_ishr(b, low, word(b, 63)) : word(b, 0)};
}

/* The low bits of x as the instruction's result, which is any integer up to 64 bits. */
static rf_val narrow_result(lowering *l, const dxil_inst *in, rf_val x)
{
    const dxil_type *type = &l->module->types[in->type];
    if (type->scalar != RF_BOOL)
        return keep_low_bits(l->b, rf_u2u(l->b, type->scalar, x), type->bits);
    rf_val bit = keep_low_bits(l->b, x, 1);
    return rf_ine(l->b, bit, imm_like(l->b, x, 0));
}

static rf_val wide_result(lowering *l, const dxil_inst *in, wide x)
{
    const rf_val words[] = {x.low, keep_low_bits(l->b, x.high, l->module->types[in->type].bits - 64)};
    return lower_assemble(l, in->type, words).val;
}

/* ---- Instructions ---- */

static rf_val binary_or_compare(lowering *l, const dxil_inst *in)
{
    const bool compares = in->code == DXIL_INST_COMPARE;
    const bool is_signed =
        compares ? in->sub >= DXIL_ICMP_SGT : in->sub == DXIL_SDIV || in->sub == DXIL_SREM || in->sub == DXIL_ASHR;
    const bool second_is_signed = is_signed && in->sub != DXIL_ASHR;
    if (dxil_is_wide(type_of(l, in->args[0]))) {
        const wide x = wide_value(l, in->args[0], is_signed), y = wide_value(l, in->args[1], second_is_signed);
        return compares ? wide_compare(l->b, in->sub, x, y) : wide_result(l, in, wide_binary(l->b, in->sub, x, y));
    }
    rf_val x = narrow_value(l, in->args[0], is_signed), y = narrow_value(l, in->args[1], second_is_signed);
    if (compares)
        return lower_integer_compare(l->b, in->sub, x, y);
    return narrow_result(l, in, lower_integer_binary(l->b, in->sub, x, y));
}

static rf_val resize(lowering *l, const dxil_inst *in, bool is_signed)
{
    const dxil_type *to = &l->module->types[in->type];
    if (dxil_is_wide(to))
        return wide_result(l, in, wide_value(l, in->args[0], is_signed));
    if (dxil_is_wide(type_of(l, in->args[0])))
        return narrow_result(l, in, wide_value(l, in->args[0], false).low);
    rf_val x = narrow_value(l, in->args[0], is_signed);
    if (in->sub != DXIL_TRUNC)
        x = (is_signed ? rf_i2i : rf_u2u)(l->b, to->scalar, x);
    return narrow_result(l, in, x);
}

static rf_val to_float(lowering *l, const dxil_inst *in, bool is_signed)
{
    const rf_type to = l->computed[l->module->types[in->type].scalar];
    if (!dxil_is_wide(type_of(l, in->args[0])))
        return (is_signed ? rf_i2f : rf_u2f)(l->b, to, narrow_value(l, in->args[0], is_signed));
    const wide x = wide_value(l, in->args[0], is_signed);
    return rf_f2f(l->b, to, wide_to_float(l->b, RF_MAX(to, RF_F32), x, is_signed));
}

static rf_val from_float(lowering *l, const dxil_inst *in, bool is_signed)
{
    rf_builder *b = l->b;
    const dxil_type *to = &l->module->types[in->type];
    rf_val x = lower_arg(l, in, 0);
    if (dxil_is_wide(to)) {
        x = rf_f2f(b, RF_MAX(rf_type_of(b, x), RF_F32), x);
        return wide_result(l, in, float_to_wide(b, x, to->bits, is_signed));
    }
    const uint64_t most = rf_low_bits(to->bits - is_signed);
    x = (is_signed ? rf_f2i : rf_f2u)(b, to->scalar, x);
    if (!is_signed)
        return INT_OP(b, umin, x, most);
    x = INT_OP(b, imin, x, most);
    return narrow_result(l, in, INT_OP(b, imax, x, ~most));
}

bool lower_is_odd_inst(const lowering *l, const dxil_inst *in)
{
    return in->code != DXIL_INST_SELECT &&
           (dxil_is_odd(&l->module->types[in->type]) || dxil_is_odd(type_of(l, in->args[0])));
}

rf_val lower_odd_inst(lowering *l, const dxil_inst *in)
{
    if (in->code != DXIL_INST_CAST)
        return binary_or_compare(l, in);
    switch (in->sub) {
    case DXIL_TRUNC:
    case DXIL_ZEXT:
    case DXIL_SEXT: return resize(l, in, in->sub == DXIL_SEXT);
    case DXIL_UITOFP:
    case DXIL_SITOFP: return to_float(l, in, in->sub == DXIL_SITOFP);
    case DXIL_FPTOUI:
    case DXIL_FPTOSI: return from_float(l, in, in->sub == DXIL_FPTOSI);
    default:
        LOWER_FAIL(l, UNSUPPORTED, "it turns %s into %s",
                   dxil_type_name(l->job, l->module, lower_source(l, in->args[0])->type),
                   dxil_type_name(l->job, l->module, in->type));
    }
}

rf_val lower_index(lowering *l, uint32_t value)
{
    const dxil_type *type = type_of(l, value);
    if (type->bits == 32)
        return lower_value(l, value);
    return rf_i2i(l->b, RF_I32, dxil_is_wide(type) ? wide_value(l, value, false).low : narrow_value(l, value, true));
}

rf_val lower_wide_selector(lowering *l, const dxil_inst *in)
{
    rf_builder *b = l->b;
    const wide x = wide_value(l, in->args[0], false);
    rf_val number = rf_u32(b, 0);
    for (uint32_t i = 1; i < in->count / 2; i++) {
        rf_val matches = wide_compare(b, DXIL_ICMP_EQ, x, wide_value(l, in->args[2 * i], false));
        number = rf_select(b, matches, rf_u32(b, i), number);
    }
    return number;
}
