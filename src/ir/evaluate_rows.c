/* The ALU ops on a wave, from the same table as evaluate.c, in the processor's vectors where that gives the same bits.
 */
#include "ir/evaluate.h"

#ifdef __x86_64__
#include <immintrin.h>

/* `kept` has the bits that are left of a denormal. */
static inline float word_to_real(uint32_t bits, uint32_t kept)
{
    return rf_bits_float(bits & (kept | -(uint32_t)((bits & 0x7f800000) != 0)));
}

static inline uint32_t real_to_word(float x, uint32_t kept, uint32_t *largest)
{
    const uint32_t bits = rf_float_bits(x);
    *largest = RF_MAX(*largest, bits & INT32_MAX);
    return rf_float_bits(word_to_real(bits, kept));
}

/* The table for operands of 32 bits and results of no more, in loops that the C compiler can vectorise. Returns
 * false if it has made a NaN: which one that is would depend on the order that the compiler gives each loop's operands.
 */
static __attribute__((target("avx2,fma"))) bool evaluate_words(rf_op op, rf_type type, const uint64_t *restrict first,
                                                               const uint64_t *restrict second,
                                                               const uint64_t *restrict third, bool flush,
                                                               uint64_t *restrict out, unsigned count)
{
    const unsigned n = 32, m = 32;
    const uint32_t mask = (uint32_t)rf_low_bits(ir_bits(type)), kept = flush ? 0x80000000 : UINT32_MAX;
    uint32_t largest = 0;
    /* clang-format off */
#define INT(value) ((uint32_t)(value) & mask)
#define REAL(value) real_to_word((float)(value), kept, &largest)
#define RF_ALU(name, form, operands, results, flags, value) \
    case RF_OP_##name: \
        for (unsigned i = 0; i < count; i++) { \
            const uint64_t a = (uint32_t)first[i], b = (uint32_t)second[i], c = (uint32_t)third[i]; \
            __attribute__((unused)) const int64_t sa = (int32_t)a, sb = (int32_t)b; \
            __attribute__((unused)) const double x = word_to_real((uint32_t)a, kept), \
                                                 y = word_to_real((uint32_t)b, kept), \
                                                 z = word_to_real((uint32_t)c, kept); \
            out[i] = value; \
        } \
        break;
    /* clang-format on */
    switch (op) {
#include <refract/ir/alu.def>
    default: break;
    }
    return largest <= 0x7f800000;
}

static __attribute__((target("f16c"))) void widen_halves(const uint64_t *halves, uint64_t *floats, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        floats[i] = rf_float_bits(_cvtsh_ss((uint16_t)halves[i]));
}

static __attribute__((target("f16c"))) void round_to_halves(uint64_t *values, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        const __m128 real = _mm_set_ss(rf_bits_float((uint32_t)values[i]));
        values[i] = (uint16_t)_mm_cvtsi128_si32(_mm_cvtps_ph(real, _MM_FROUND_TO_NEAREST_INT));
    }
}

/* A float has more than twice a half's digits, so a basic operation that is rounded first to the one and then to the
 * other is rounded rightly (Figueroa, "When is double rounding innocuous?", 1995). */
static bool goes_through_floats(rf_op op, rf_type type, rf_type src_type)
{
    const bool is_basic = ir_ops[op].operands[0] == 'F' && !(ir_ops[op].flags & (IR_APPROX | IR_MOVES));
    if (!is_basic || op == RF_OP_ffma || src_type == RF_F64)
        return false;
    return type == RF_F16 || type == RF_BOOL || ir_bits(type) == 32;
}

static bool evaluate_halves(rf_op op, rf_type type, rf_type src_type, const uint64_t *const src[3], uint64_t *out,
                            unsigned count)
{
    uint64_t floats[2][RF_MAX_WAVE_SIZE];
    const uint64_t *first = src[0], *second = src[0];
    if (src_type == RF_F16) {
        widen_halves(src[0], floats[0], count);
        first = second = floats[0];
    }
    if (ir_ops[op].operands[1]) {
        widen_halves(src[1], floats[1], count);
        second = floats[1];
    }
    /* Flushing changes nothing: no half is a denormal float, and those all round to zero. */
    if (!evaluate_words(op, type == RF_F16 ? RF_F32 : type, first, second, second, false, out, count))
        return false;
    if (type == RF_F16)
        round_to_halves(out, count);
    return true;
}

/* Returns false if it has not been able to. */
static bool evaluate_in_vectors(rf_op op, rf_type type, rf_type src_type, const uint64_t *const src[3], bool flush,
                                uint64_t *out, unsigned count)
{
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) /* all that have these have F16C too */
        return false;
    const bool has_words = ir_bits(src_type) == 32 && (ir_bits(type) == 32 || type == RF_BOOL);
    if (has_words || (src_type == RF_BOOL && ir_ops[op].flags & IR_BITWISE))
        return evaluate_words(op, type, src[0], src[1], src[2], flush, out, count);
    return goes_through_floats(op, type, src_type) && evaluate_halves(op, type, src_type, src, out, count);
}
#endif

void ir_evaluate_rows(rf_op op, rf_type type, rf_type src_type, const uint64_t *const src[3], bool flush, uint64_t *out,
                      unsigned count)
{
#ifdef __x86_64__
    if (evaluate_in_vectors(op, type, src_type, src, flush, out, count))
        return;
#endif
    ir_evaluate_lanes(op, type, src_type, src, flush, out, count);
}
