/* Bit patterns of numbers, half precision, and the thread's floating-point mode. */
#ifndef RF_BASE_NUMBER_H
#define RF_BASE_NUMBER_H

#include <stdbool.h>
#include <stdint.h>

static inline uint32_t rf_float_bits(float x)
{
    return (union {
               float f;
               uint32_t u;
           }){.f = x}
        .u;
}

static inline float rf_bits_float(uint32_t bits)
{
    return (union {
               uint32_t u;
               float f;
           }){.u = bits}
        .f;
}

static inline uint64_t rf_double_bits(double x)
{
    return (union {
               double f;
               uint64_t u;
           }){.f = x}
        .u;
}

static inline double rf_bits_double(uint64_t bits)
{
    return (union {
               uint64_t u;
               double f;
           }){.u = bits}
        .f;
}

/* The low `width` bits set; width is 1 to 64. */
static inline uint64_t rf_low_bits(unsigned width)
{
    return UINT64_MAX >> (64 - width);
}

static inline int64_t rf_sign_extend(uint64_t bits, unsigned width)
{
    return (int64_t)(bits << (64 - width)) >> (64 - width);
}

__attribute__((const)) float rf_half_to_float(uint16_t half);

/* Rounds once: to nearest even, or toward zero, which never turns a finite number into infinity. */
uint16_t rf_double_to_half(double x, bool toward_zero);

#ifdef __x86_64__
#include <xmmintrin.h>

#define RF_HOST_CAN_FLUSH 1
typedef unsigned rf_float_mode;

/* Rounds to nearest with no traps, and flushes denormals if asked and RF_HOST_CAN_FLUSH. Returns the old mode. */
static inline rf_float_mode rf_float_mode_enter(bool flush)
{
    enum { ALL_MASKED = 0x1f80, FLUSH_INPUTS_AND_RESULTS = 0x8040 };
    rf_float_mode old = _mm_getcsr();
    _mm_setcsr(ALL_MASKED | (flush ? FLUSH_INPUTS_AND_RESULTS : 0));
    return old;
}

static inline void rf_float_mode_leave(rf_float_mode old)
{
    _mm_setcsr(old);
}
#else
#include <fenv.h>

#define RF_HOST_CAN_FLUSH 0
typedef fenv_t rf_float_mode;

static inline rf_float_mode rf_float_mode_enter(bool flush)
{
    (void)flush;
    rf_float_mode old;
    fegetenv(&old);
    fesetenv(FE_DFL_ENV);
    return old;
}

static inline void rf_float_mode_leave(rf_float_mode old)
{
    fesetenv(&old);
}
#endif

#endif
