/* How one factor divides the line from 0 to 1 (11.7.3 to 11.7.5). Numbers are 16.16 fixed point. */
#ifndef RF_TESSELLATOR_DIVISION_H
#define RF_TESSELLATOR_DIVISION_H

#include "tessellator/tessellator.h"

enum { TESS_ONE = 1 << 16, TESS_HALF = TESS_ONE / 2 };

typedef struct tess_division {
    uint32_t segments;
    uint32_t at[TESS_MAX_FACTOR + 1]; /* from 0 to TESS_ONE; at[segments - i] is TESS_ONE - at[i] */
} tess_division;

/* Clamps a factor to the partitioning's range, a NaN to its minimum, and rounds it (11.7.11). */
uint32_t tess_round_factor(float factor, rf_partitioning partitioning);

void tess_divide(uint32_t factor, rf_partitioning partitioning, tess_division *out);

/* Half of a line has TESS_SLOTS places for segments, counted from its end. As the factor grows they fill in the order
 * of the marks on a ruler, the coarsest first. This is a place's turn: it is filled in a half of more segments. */
enum { TESS_SLOTS = TESS_MAX_FACTOR / 2 };

static inline uint32_t tess_slot_turn(uint32_t slot)
{
    return slot ? (TESS_SLOTS + slot) >> (__builtin_ctz(slot) + 1) : 0;
}

#endif
