/* Conversions with a rounding mode and saturation, from those that round to nearest or truncate. A directed rounding
 * finds a neighbour of the exact value, then steps by one in its bits where it is the wrong neighbour. */
#include "passes/convert.h"

#include "base/number.h"
#include "ir/emit.h"

static rf_val resize(rf_builder *b, rf_type type, rf_val x, bool is_signed)
{
    return is_signed ? rf_i2i(b, type, x) : rf_u2u(b, type, x);
}

static rf_val int_to_int(rf_builder *b, rf_type type, rf_val x, uint32_t flags)
{
    bool from_signed = flags & RF_FROM_SIGNED, to_signed = flags & RF_TO_SIGNED;
    if (flags & RF_SATURATE) {
        unsigned from_bits = ir_bits(rf_type_of(b, x)) - from_signed, to_bits = ir_bits(type) - to_signed;
        if (from_signed && (!to_signed || to_bits < from_bits))
            x = INT_OP(b, imax, x, to_signed ? ~rf_low_bits(to_bits) : 0);
        if (to_bits < from_bits)
            x = with_int(b, from_signed ? RF_OP_imin : RF_OP_umin, x, rf_low_bits(to_bits));
    }
    return resize(b, type, x, from_signed);
}

static rf_val float_to_int(rf_builder *b, rf_type type, rf_val x, rf_rounding rounding, bool is_signed)
{
    switch (rounding) {
    case RF_ROUND_NEAREST_EVEN: x = rf_fround(b, x); break;
    case RF_ROUND_UP: x = rf_fceil(b, x); break;
    case RF_ROUND_DOWN: x = rf_ffloor(b, x); break;
    default: break;
    }
    return is_signed ? rf_f2i(b, type, x) : rf_f2u(b, type, x);
}

/* Whether a directed rounding makes a number of this sign larger. */
static rf_val rounds_outward(rf_builder *b, rf_rounding rounding, rf_val negative)
{
    return rounding == RF_ROUND_ZERO ? imm_bool(b, false) : rounding == RF_ROUND_UP ? rf_inot(b, negative) : negative;
}

/* Where the condition holds, the next float away from zero (iadd) or toward it (isub). */
static rf_val step(rf_builder *b, rf_op op, rf_val x, rf_val condition)
{
    rf_val bits = bits_of(b, x);
    return rf_bitcast(b, rf_type_of(b, x), build_binary(b, op, bits, rf_u2u(b, rf_type_of(b, bits), condition)));
}

static rf_val float_to_float(rf_builder *b, rf_type type, rf_val x, rf_rounding rounding)
{
    rf_type from = rf_type_of(b, x);
    rf_val nearest = rf_f2f(b, type, x);
    if (rounding == RF_ROUND_NEAREST_EVEN || ir_bits(type) >= ir_bits(from))
        return nearest;
    rf_val exact = rf_fabs(b, x), got = rf_fabs(b, rf_f2f(b, from, nearest));
    rf_val outward = rounds_outward(b, rounding, FLOAT_OP(b, flt, x, 0));
    rf_val result = step(b, RF_OP_iadd, nearest, rf_iand(b, rf_flt(b, got, exact), outward));
    return step(b, RF_OP_isub, result, and_not(b, rf_flt(b, exact, got), outward));
}

static rf_val int_to_float(rf_builder *b, rf_type type, rf_val x, rf_rounding rounding, bool is_signed)
{
    enum { LARGEST_HALF = 65504 };
    unsigned precision = type == RF_F16 ? 11 : type == RF_F32 ? 24 : 53;
    if (rounding == RF_ROUND_NEAREST_EVEN || ir_bits(rf_type_of(b, x)) <= precision)
        return is_signed ? rf_i2f(b, type, x) : rf_u2f(b, type, x);
    rf_type wide = rf_type_of(b, x) == RF_I64 ? RF_I64 : RF_I32;
    x = resize(b, wide, x, is_signed);
    rf_val negative = is_signed ? INT_OP(b, ilt, x, 0) : imm_bool(b, false);
    rf_val size = rf_select(b, negative, INT_ROP(b, isub, 0, x), x);
    rf_val kept = type == RF_F16 ? INT_OP(b, umin, size, LARGEST_HALF) : size;
    rf_val dropped = INT_OP(b, imax, INT_OP(b, isub, rf_find_msb(b, kept), precision - 1), 0);
    kept = rf_iand(b, kept, INT_ROP(b, ishl, -1, resize(b, wide, dropped, false)));
    rf_val inexact = rf_ine(b, kept, size), result = rf_u2f(b, type, kept);
    result = step(b, RF_OP_iadd, result, rf_iand(b, inexact, rounds_outward(b, rounding, negative)));
    return rf_select(b, negative, rf_fneg(b, result), result);
}

rf_val pass_build_convert(rf_builder *b, const ir_inst *in, rf_val x)
{
    rf_type type = (rf_type)in->type;
    rf_rounding rounding = (rf_rounding)IR_ATTR(in, rounding);
    uint32_t flags = IR_ATTR(in, convert);
    if (rf_type_of(b, x) == RF_BOOL)
        x = resize(b, RF_I32, x, flags & RF_FROM_SIGNED);
    bool from_float = ir_is_float(rf_type_of(b, x));
    if (!ir_is_float(type))
        return from_float ? float_to_int(b, type, x, rounding, flags & RF_TO_SIGNED) : int_to_int(b, type, x, flags);
    x = from_float ? float_to_float(b, type, x, rounding) : int_to_float(b, type, x, rounding, flags & RF_FROM_SIGNED);
    return flags & RF_SATURATE ? rf_fsat(b, x) : x;
}
