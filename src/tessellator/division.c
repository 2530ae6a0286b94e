#include "tessellator/division.h"

#include <math.h>

uint32_t tess_round_factor(float factor, rf_partitioning partitioning)
{
    bool odd = partitioning == RF_PARTITIONING_FRACTIONAL_ODD;
    bool even = partitioning == RF_PARTITIONING_FRACTIONAL_EVEN;
    float least = even ? 2 : 1;
    float most = odd ? TESS_MAX_FACTOR - 1 : TESS_MAX_FACTOR;
    float clamped = factor > least ? fminf(factor, most) : least;
    /* To the tessellator, pow2 is integer (11.7.7.1). */
    return (uint32_t)lrintf((odd || even ? clamped : ceilf(clamped)) * TESS_ONE);
}

static uint32_t step_of(uint32_t segments)
{
    return (TESS_ONE + segments / 2) / segments;
}

/* The point that becomes two when a half gains a segment. Each doubling splits every other point, from the end in. */
static uint32_t splitting_point(uint32_t half_segments)
{
    if (!half_segments)
        return 0;
    uint32_t doubled_at = 1u << (31 - __builtin_clz(half_segments));
    return 2 * (half_segments - doubled_at) + 1;
}

/* A fractional factor blends the uniform divisions of its parity that lie below and above it. */
void tess_divide(uint32_t factor, rf_partitioning partitioning, tess_division *out)
{
    uint32_t odd = partitioning == RF_PARTITIONING_FRACTIONAL_ODD;
    if (!odd && partitioning != RF_PARTITIONING_FRACTIONAL_EVEN)
        odd = factor / TESS_ONE % 2;

    /* The segments on each side of the middle, which is itself a segment when their number is odd. */
    uint32_t half = (factor + 1) / 2 - odd * TESS_HALF;
    uint32_t weight = half % TESS_ONE;
    uint32_t below = half / TESS_ONE;
    uint32_t above = below + (weight != 0);
    uint32_t coarse_step = step_of(2 * below + odd);
    uint32_t fine_step = step_of(2 * above + odd);
    uint32_t split = splitting_point(below);

    out->segments = 2 * above + odd;
    for (uint32_t i = 0; i <= above; i++) {
        uint32_t coarse = (weight && i > split ? i - 1 : i) * coarse_step;
        uint32_t place = (coarse * (TESS_ONE - weight) + i * fine_step * weight + TESS_HALF) / TESS_ONE;
        out->at[i] = place;
        out->at[out->segments - i] = TESS_ONE - place;
    }
    if (!odd)
        out->at[above] = TESS_HALF;
}
