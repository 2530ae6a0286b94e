/* The ALU ops on the lanes of a wave, and the functions that their table names. ir.h has the forms for one value. */
#ifndef RF_IR_EVALUATE_H
#define RF_IR_EVALUATE_H

#include "base/number.h"
#include "ir/ir.h"

#include <float.h>
#include <math.h>

/* Gives the same bits as ir_evaluate_lanes, in less time, for up to RF_MAX_WAVE_SIZE lanes. `out` may not overlap an
 * operand. */
void ir_evaluate_rows(rf_op op, rf_type type, rf_type src_type, const uint64_t *const src[3], bool flush, uint64_t *out,
                      unsigned count);

static inline uint64_t reverse_bits(uint64_t x)
{
    x = (x & 0x5555555555555555u) << 1 | (x >> 1 & 0x5555555555555555u);
    x = (x & 0x3333333333333333u) << 2 | (x >> 2 & 0x3333333333333333u);
    x = (x & 0x0f0f0f0f0f0f0f0fu) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0fu);
    return __builtin_bswap64(x);
}

static inline double power_of_two(unsigned exponent)
{
    return rf_bits_double((uint64_t)(exponent + DBL_MAX_EXP - 1) << (DBL_MANT_DIG - 1));
}

static inline uint64_t saturate_unsigned(double x, unsigned width)
{
    return !(x > 0) ? 0 : x >= power_of_two(width) ? UINT64_MAX : (uint64_t)x;
}

static inline int64_t saturate_signed(double x, unsigned width)
{
    int64_t most = (int64_t)rf_low_bits(width - 1);
    double limit = power_of_two(width - 1);
    return isnan(x) ? 0 : x >= limit ? most : x <= -limit ? -most - 1 : (int64_t)x;
}

#endif
