/* IEEE binary16 conversions, in integer arithmetic so that no floating-point mode affects them. */
#include "base/number.h"

float rf_half_to_float(uint16_t half)
{
    uint32_t sign = (uint32_t)(half & 0x8000) << 16, exponent = half >> 10 & 31, fraction = half & 0x3ff;
    if (exponent == 0)
        return rf_bits_float(sign | rf_float_bits((float)fraction * 0x1p-24f));
    if (exponent == 31)
        return rf_bits_float(sign | 0x7f800000 | fraction << 13 | (fraction ? 0x400000 : 0));
    return rf_bits_float(sign | (exponent + 127 - 15) << 23 | fraction << 13);
}

uint16_t rf_double_to_half(double x, bool toward_zero)
{
    uint64_t bits = rf_double_bits(x), fraction = bits & rf_low_bits(52);
    unsigned sign = (unsigned)(bits >> 48) & 0x8000;
    int exponent = (int)(bits >> 52 & 0x7ff) - 1023;
    if (exponent == 1024)
        return (uint16_t)(sign | 0x7c00 | (fraction ? 0x200 | fraction >> 42 : 0));
    if (exponent > 15)
        return (uint16_t)(sign | (toward_zero ? 0x7bff : 0x7c00));
    if (exponent < -25)
        return (uint16_t)sign;
    bool denormal = exponent < -14;
    unsigned dropped = denormal ? (unsigned)(28 - exponent) : 42;
    uint64_t significand = fraction | (uint64_t)1 << 52;
    uint64_t kept = significand >> dropped, rest = significand & rf_low_bits(dropped);
    if (!toward_zero && rest + (kept & 1) > (uint64_t)1 << (dropped - 1))
        kept++;
    /* The implicit bit, and a carry out of rounding, both add to the exponent field. */
    return (uint16_t)(sign | (kept + (denormal ? 0 : (unsigned)(exponent + 14) << 10)));
}
