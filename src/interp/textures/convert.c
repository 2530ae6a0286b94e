/* The `convert` op. A long double holds every operand exactly, so each result is rounded once. */
#include "interp/machine.h"

#include "base/number.h"

#include <float.h>
#include <math.h>

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold a 64-bit integer");

static long double round_whole(long double x, rf_rounding rounding)
{
    switch (rounding) {
    case RF_ROUND_ZERO: return truncl(x);
    case RF_ROUND_UP: return ceill(x);
    case RF_ROUND_DOWN: return floorl(x);
    default: return rintl(x);
    }
}

/* The nearest value of a float type in the given direction. */
static long double round_float(long double x, rf_type type, rf_rounding rounding)
{
    static const struct {
        int digits, least_exponent;
        double largest;
    } formats[] = {
        {11, -14, 65504}, {FLT_MANT_DIG, FLT_MIN_EXP - 1, FLT_MAX}, {DBL_MANT_DIG, DBL_MIN_EXP - 1, DBL_MAX}};
    if (x == 0 || !isfinite(x))
        return x;
    int unit = RF_MAX(ilogbl(x), formats[type - RF_F16].least_exponent) - (formats[type - RF_F16].digits - 1);
    long double rounded = ldexpl(round_whole(ldexpl(x, -unit), rounding), unit);
    long double largest = formats[type - RF_F16].largest;
    if (fabsl(rounded) <= largest)
        return rounded;
    bool outward = rounding == RF_ROUND_NEAREST_EVEN || rounding == (x > 0 ? RF_ROUND_UP : RF_ROUND_DOWN);
    return copysignl(outward ? INFINITY : largest, x);
}

static uint64_t convert(uint64_t bits, rf_type from, rf_type to, rf_rounding rounding, uint32_t flags, bool flush)
{
    long double x = bits;
    if (ir_is_float(from))
        x = ir_float_value(from, bits, flush);
    else if (flags & RF_FROM_SIGNED)
        x = rf_sign_extend(bits, ir_bits(from));

    if (ir_is_float(to)) {
        if (flags & RF_SATURATE)
            x = x > 1 ? 1 : x > 0 ? x : 0;
        uint64_t exact = rf_double_bits((double)round_float(x, to, rounding));
        return ir_evaluate(RF_OP_f2f, to, RF_F64, (uint64_t[3]){exact}, flush);
    }
    uint64_t ones = rf_low_bits(ir_bits(to));
    if (ir_is_float(from) || flags & RF_SATURATE) {
        long double most = flags & RF_TO_SIGNED ? ones >> 1 : ones, least = flags & RF_TO_SIGNED ? -most - 1 : 0;
        x = isnan(x) ? 0 : fminl(fmaxl(round_whole(x, rounding), least), most);
    }
    return (x < 0 ? (uint64_t)(int64_t)x : (uint64_t)x) & ones;
}

void interp_convert(machine *m, const ir_inst *in)
{
    const uint64_t *row = interp_row(m, in->src[0]);
    uint64_t *out = interp_result(m, 0);
    FOR_LANES (m, lane)
        out[lane] = convert(row[lane], interp_type(m, in->src[0]), (rf_type)in->type,
                            (rf_rounding)IR_ATTR(in, rounding), IR_ATTR(in, convert), m->flush);
}
