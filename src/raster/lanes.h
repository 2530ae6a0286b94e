/* Vectors of four words, which every processor has: a quad's pixels, a position, or a row of a record. */
#ifndef RF_RASTER_LANES_H
#define RF_RASTER_LANES_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define ALWAYS_INLINE static inline __attribute__((always_inline))

typedef int32_t int4 __attribute__((vector_size(16)));
typedef float float4 __attribute__((vector_size(16)));

typedef uint32_t uint4 __attribute__((vector_size(16)));
typedef int16_t short8 __attribute__((vector_size(16)));
typedef double double2 __attribute__((vector_size(16)));

static inline int4 int4_load(const void *from)
{
    int4 x;
    memcpy(&x, from, sizeof x);
    return x;
}

static inline void int4_store(void *to, int4 x)
{
    memcpy(to, &x, sizeof x);
}

static inline int4 int4_of(int32_t x)
{
    return (int4){x, x, x, x};
}

static inline float4 float4_of(float x)
{
    return (float4){x, x, x, x};
}

/* Lanes of x followed by y. */
#ifdef __clang__
#define SHUFFLE(x, y, ...) __builtin_shufflevector(x, y, __VA_ARGS__)
#else
#define SHUFFLE(x, y, ...) __builtin_shuffle(x, y, (int4){__VA_ARGS__})
#endif

#define SPREAD(x, lane) SHUFFLE(x, x, lane, lane, lane, lane)

/* A bit for each lane that is negative. */
static inline uint32_t int4_signs(int4 x)
{
#ifdef __SSE2__
    return (uint32_t)_mm_movemask_ps((__m128)x);
#else
    return (uint32_t)((x[0] < 0) | (x[1] < 0) << 1 | (x[2] < 0) << 2 | (x[3] < 0) << 3);
#endif
}

/* Each lane as two signed halves: the sum of their products. */
static inline int4 int4_dot(int4 x, int4 y)
{
#ifdef __SSE2__
    return (int4)_mm_madd_epi16((__m128i)x, (__m128i)y);
#else
    const short8 a = (short8)x, b = (short8)y;
    int4 sums;
    for (int i = 0; i < 4; i++)
        sums[i] = a[2 * i] * b[2 * i] + a[2 * i + 1] * b[2 * i + 1];
    return sums;
#endif
}

/* The lanes of x and then y, which must fit. */
static inline short8 int4_narrow(int4 x, int4 y)
{
#ifdef __SSE2__
    return (short8)_mm_packs_epi32((__m128i)x, (__m128i)y);
#else
    short8 halves;
    for (int i = 0; i < 8; i++)
        halves[i] = (int16_t)(i < 4 ? x[i] : y[i - 4]);
    return halves;
#endif
}

static inline float4 float4_from(int4 x)
{
    return __builtin_convertvector(x, float4);
}

static inline int4 float4_truncate(float4 x)
{
    return __builtin_convertvector(x, int4);
}

/* Of the first two lanes. */
static inline double2 float4_widen(float4 x)
{
#ifdef __SSE2__
    return _mm_cvtps_pd(x);
#else
    return (double2){x[0], x[1]};
#endif
}

static inline float4 float4_narrow(double2 x)
{
#ifdef __SSE2__
    return _mm_cvtpd_ps(x);
#else
    return (float4){(float)x[0], (float)x[1], 0, 0};
#endif
}

/* These two give y where either is NaN. */
static inline float4 float4_max(float4 x, float4 y)
{
#ifdef __SSE2__
    return _mm_max_ps(x, y);
#else
    return (float4)(((x > y) & (int4)x) | (~(x > y) & (int4)y));
#endif
}

static inline float4 float4_min(float4 x, float4 y)
{
#ifdef __SSE2__
    return _mm_min_ps(x, y);
#else
    return -float4_max(-x, -y);
#endif
}

/* To nearest even. The lanes must be in range. */
static inline int4 float4_round(float4 x)
{
#ifdef __SSE2__
    return (int4)_mm_cvtps_epi32(x);
#else
    return (int4){(int32_t)lrintf(x[0]), (int32_t)lrintf(x[1]), (int32_t)lrintf(x[2]), (int32_t)lrintf(x[3])};
#endif
}

#endif
