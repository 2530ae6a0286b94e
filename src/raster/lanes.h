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

/* A bit for each lane that is negative. */
static inline uint32_t int4_signs(int4 x)
{
#ifdef __SSE2__
    return (uint32_t)_mm_movemask_ps((__m128)x);
#else
    return (uint32_t)((x[0] < 0) | (x[1] < 0) << 1 | (x[2] < 0) << 2 | (x[3] < 0) << 3);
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
