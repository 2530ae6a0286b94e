/* The value of each ALU op, from the last column of its table. Floats are computed as doubles and rounded once, which
 * is exact for the basic operations on f16 and f32. */
#include "ir/evaluate.h"

static uint32_t flushed(uint32_t bits, bool flush)
{
    return flush && !(bits & 0x7f800000) ? bits & 0x80000000 : bits;
}

static inline double to_real(uint64_t bits, rf_type type, bool flush)
{
    return type == RF_F32   ? rf_bits_float(flushed((uint32_t)bits, flush))
           : type == RF_F64 ? rf_bits_double(bits)
                            : rf_half_to_float((uint16_t)bits);
}

static inline uint64_t from_real(double x, rf_type type, bool flush)
{
    return type == RF_F32   ? flushed(rf_float_bits((float)x), flush)
           : type == RF_F64 ? rf_double_bits(x)
                            : rf_double_to_half(x, false);
}

/* Inlined where src_type is a constant, so that each case keeps only the operand forms that its value names. */
static inline __attribute__((always_inline)) void evaluate(rf_op op, rf_type type, rf_type src_type,
                                                           const uint64_t *const src[3], bool flush, uint64_t *out,
                                                           unsigned count)
{
    const unsigned n = ir_bits(src_type), m = ir_bits(type);
    const uint64_t *const first = src[0], *const second = src[1], *const third = src[2];
    /* clang-format off */
#define INT(value) ((uint64_t)(value) & rf_low_bits(m))
#define REAL(value) from_real(value, type, flush)
#define RF_ALU(name, form, operands, results, flags, value) \
    case RF_OP_##name: \
        for (unsigned i = 0; i < count; i++) { \
            const uint64_t a = first[i], b = second[i], c = third[i]; \
            __attribute__((unused)) const int64_t sa = rf_sign_extend(a, n), sb = rf_sign_extend(b, n); \
            __attribute__((unused)) const double x = to_real(a, src_type, flush), y = to_real(b, src_type, flush), \
                                                 z = to_real(c, src_type, flush); \
            out[i] = value; \
        } \
        break;
    /* clang-format on */
    switch (op) {
#include <refract/ir/alu.def>
    default: break;
    }
}

void ir_evaluate_lanes(rf_op op, rf_type type, rf_type src_type, const uint64_t *const src[3], bool flush,
                       uint64_t *out, unsigned count)
{
    if (src_type == RF_I32)
        evaluate(op, type, RF_I32, src, flush, out, count);
    else if (src_type == RF_F32)
        evaluate(op, type, RF_F32, src, flush, out, count);
    else
        evaluate(op, type, src_type, src, flush, out, count);
}

uint64_t ir_evaluate(rf_op op, rf_type type, rf_type src_type, const uint64_t src[3], bool flush)
{
    uint64_t result = 0;
    ir_evaluate_lanes(op, type, src_type, (const uint64_t *const[]){src, src + 1, src + 2}, flush, &result, 1);
    return result;
}

uint64_t ir_identity(rf_op op, rf_type type)
{
    uint64_t ones = rf_low_bits(ir_bits(type));
    switch (op) {
    case RF_OP_imul: return 1;
    case RF_OP_iand:
    case RF_OP_umin: return ones;
    case RF_OP_imin: return ones >> 1;
    case RF_OP_imax: return (ones >> 1) + 1;
    case RF_OP_fmul: return from_real(1, type, false);
    case RF_OP_fmin: return from_real(INFINITY, type, false);
    case RF_OP_fmax: return from_real(-INFINITY, type, false);
    default: return 0;
    }
}

double ir_float_value(rf_type type, uint64_t bits, bool flush)
{
    return rf_bits_double(ir_evaluate(RF_OP_f2f, RF_F64, type, (const uint64_t[3]){bits}, flush));
}
