/* Generates the look-up of a hit in its triangle's opacity micromap. interp/rays/query.c defines the curve by
 * subdividing; here the bits of all levels are found at once. */
#include "passes/traversal/step.h"
#include "passes/traversal/traversal.h"

/* Moves bit k of a number of 16 bits to bit 2k. */
static rf_val spread(rf_builder *b, rf_val x)
{
    for (uint32_t shift = 8; shift; shift /= 2)
        x = INT_OP(b, iand, rf_ior(b, x, INT_OP(b, ishl, x, shift)), UINT32_MAX / ((1u << shift) + 1));
    return x;
}

/* A small triangle has three whole coordinates u, v and w, one bit of each for a level. At that level it lies in an odd
 * child where u and w agree, and in the last child where v then differs. Each last child mirrors the order of all below
 * it, so the digit's high bit needs the parity of those above. */
static rf_val place_on_curve(rf_builder *b, rf_val level, const rf_val barycentrics[2])
{
    const rf_val side = INT_ROP(b, ishl, 1, level), last = INT_OP(b, isub, side, 1), scale = rf_u2f(b, RF_F32, side);
    rf_val whole[2], rest[2];
    for (int k = 0; k < 2; k++) {
        rf_val scaled = rf_fmul(b, barycentrics[k], scale);
        whole[k] = rf_f2u(b, RF_I32, scaled);
        rest[k] = rf_fsub(b, scaled, rf_u2f(b, RF_F32, whole[k]));
    }
    const rf_val v = rf_umin(b, whole[1], last), room = rf_isub(b, last, v), u = rf_umin(b, whole[0], room);
    rf_val inverted = FLOAT_ROP(b, fle, 1, rf_fadd(b, rest[0], rest[1]));
    inverted = rf_iand(b, inverted, rf_ult(b, u, room));
    rf_val w = rf_isub(b, room, u);
    w = rf_isub(b, w, rf_u2u(b, RF_I32, inverted));

    const rf_val odd = and_not(b, last, rf_ixor(b, u, w)), in_last = rf_iand(b, odd, rf_ixor(b, u, v));
    rf_val mirrored = in_last;
    for (uint32_t shift = 1; shift < MICROMAP_MAX_LEVEL; shift *= 2)
        mirrored = rf_ixor(b, mirrored, INT_OP(b, ushr, mirrored, shift));
    const rf_val high = spread(b, rf_ior(b, in_last, and_not(b, rf_ixor(b, mirrored, u), odd)));
    return scaled_sum(b, high, 2, spread(b, odd));
}

rf_val micromap_find(rf_builder *b, rf_val level, rf_val bits, const rf_val barycentrics[2])
{
    return rf_imul(b, place_on_curve(b, level, barycentrics), bits);
}

/* A micromap may start at any byte, and no state crosses one. */
rf_val micromap_extract(rf_builder *b, rf_val word, rf_val at, rf_val first_bit, rf_val bits)
{
    const rf_val byte = INT_OP(b, iand, at, 3), shift = scaled_sum(b, byte, 8, INT_OP(b, iand, first_bit, 7));
    const rf_val mask = INT_OP(b, ior, bits, 1);
    return rf_iand(b, rf_ushr(b, word, shift), mask);
}

rf_val micromap_state(const step *s, const rf_val barycentrics[2])
{
    rf_builder *b = s->b;
    const rf_val tag = s->words + TAG, bits = bits_at(b, tag, BVH_BITS_SHIFT, 3);
    const rf_val first_bit = micromap_find(b, bits_at(b, tag, BVH_LEVEL_SHIFT, 15), bits, barycentrics);
    rf_val at = rf_iadd(b, s->record, word_at(s, offsetof(bvh_primitive, micromap)));
    at = rf_iadd(b, at, INT_OP(b, ushr, first_bit, 3));
    const rf_val scene = query_scene(s->q), aligned = INT_OP(b, iand, at, ~3u);
    const rf_val word =
        rf_global_load(b, scene, aligned, imm_bool(b, true), RF_WITH(.type = RF_I32, .access = RF_ACCESS_CAN_REORDER));
    return micromap_extract(b, word, at, first_bit, bits);
}
