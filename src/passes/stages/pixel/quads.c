/* A wave's quads: where its lanes are, which samples they stand for, and their order where they overlap. */
#include "passes/stages/pixel/kernel.h"

enum { UNROLLED_SAMPLES = 4 };

static rf_val sample_bits(const pixel_kernel *k)
{
    return rf_u32(k->b, (uint32_t)__builtin_ctz(k->state->samples));
}

pixel_kernel pixel_begin(ir_module *module, const pixel_variant *variant)
{
    pixel_kernel kernel = {
        .w = wrap_begin(module, variant->width),
        .pipeline = variant->pipeline,
        .state = variant->pipeline->state,
        .plan = variant->plan,
        .width = variant->width,
        .coarse = variant->coarse,
    };
    pixel_kernel *k = &kernel;
    rf_builder *b = k->b = k->w.b;
    k->lane = rf_sysval(b, RF_WITH(.sysval = RF_SV_lane));
    k->corner = INT_OP(b, iand, k->lane, 3);
    k->primitives = PIXEL_CALL(k, primitives);
    k->tile = PIXEL_CALL(k, tile);

    rf_val quads = PIXEL_CALL(k, quads);
    rf_val first = INT_OP(b, imul, rf_sysval(b, RF_WITH(.sysval = RF_SV_group_id)), k->width * sizeof(uint32_t));
    rf_val quad = scaled_sum(b, INT_OP(b, ushr, k->lane, 2), sizeof(pixel_quad), first);
    k->item = scaled_sum(b, k->lane, sizeof(uint32_t), first);
    k->quad_row = wrap_load(b, RF_I32, quads, k->item);
    k->primitive = wrap_load(b, RF_I32, quads, INT_OP(b, iadd, quad, offsetof(pixel_quad, primitive)));
    k->place = wrap_load(b, RF_I32, quads, INT_OP(b, iadd, quad, offsetof(pixel_quad, place)));

    k->rate = k->coarse ? INT_OP(b, ushr, k->place, PIXEL_PLACE_RATE_SHIFT) : rf_u32(b, 0);
    k->log_size[0] = INT_OP(b, ushr, k->rate, 2);
    k->log_size[1] = INT_OP(b, iand, k->rate, 3);
    for (uint32_t axis = 0; axis < 2; axis++) {
        rf_val origin = pixel_spread(k, k->quad_row, axis ? offsetof(pixel_quad, y) : offsetof(pixel_quad, x));
        rf_val steps = rf_ishl(b, bits_at(b, k->lane, axis, 1), k->log_size[axis]);
        k->position[axis] = scaled_sum(b, steps, PIXEL_SUB, origin);
    }

    rf_val words = PIXEL_CALL(k, coverage);
    rf_val coverage = rf_global_load(b, words, k->item, imm_bool(b, true), RF_WITH(.type = RF_I32));
    k->live = INT_OP(b, iand, coverage, PIXEL_LIVE_BITS);
    k->rasterised = INT_OP(b, ushr, coverage, PIXEL_RASTERISED_SHIFT);
    return kernel;
}

/* ---- Records ---- */

rf_val pixel_row(const pixel_kernel *k, uint32_t offset)
{
    rf_val word = scaled_sum(k->b, k->corner, sizeof(uint32_t), k->primitive);
    return wrap_load(k->b, RF_I32, k->primitives, INT_OP(k->b, iadd, word, offset - offset % STAGE_ROW));
}

rf_val pixel_spread(const pixel_kernel *k, rf_val row, size_t offset)
{
    return rf_quad_read(k->b, row, rf_u32(k->b, (uint32_t)(offset % STAGE_ROW / sizeof(uint32_t))), NULL);
}

rf_val pixel_word(const pixel_kernel *k, size_t offset)
{
    return pixel_spread(k, pixel_row(k, (uint32_t)offset), offset);
}

/* ---- Samples ---- */

/* A position is four bits with a sign, so two words hold those of all the samples on one axis. */
void pixel_sample_offset(const pixel_kernel *k, rf_val sample, rf_val offset[2])
{
    rf_builder *b = k->b;
    for (uint32_t axis = 0; axis < 2; axis++) {
        uint32_t packed[2] = {0};
        for (uint32_t i = 0; i < k->state->samples; i++) {
            int32_t position[2];
            rf_sample_position(k->state->samples, i, position);
            packed[i / 8] |= ((uint32_t)position[axis] & 15) << (28 - i % 8 * 4);
        }
        rf_val is_low = INT_OP(b, ult, sample, 8);
        rf_val low = rf_u32(b, packed[0]);
        rf_val word = rf_select(b, is_low, low, rf_u32(b, packed[1]));
        word = zero_unless(b, INT_OP(b, ult, sample, k->state->samples), word);
        rf_val sixteenths = INT_OP(b, ishr, rf_ishl(b, word, INT_OP(b, imul, sample, 4)), 28);
        offset[axis] = k->state->samples > 1 ? INT_OP(b, imul, sixteenths, PIXEL_SUB / 16) : rf_u32(b, 0);
    }
}

/* The top left pixel of a coarse one has the highest bits. */
static void move_to_fine_pixel(const pixel_kernel *k, rf_val bit, pixel_spot *spot)
{
    rf_builder *b = k->b;
    rf_val pixels = INT_ROP(b, ishl, 1, rf_iadd(b, k->log_size[0], k->log_size[1]));
    rf_val index = rf_iadd(b, pixels, rf_inot(b, rf_ushr(b, bit, sample_bits(k))));
    rf_val within[2], in_tile[2];
    within[1] = rf_ushr(b, index, k->log_size[0]);
    within[0] = rf_isub(b, index, rf_ishl(b, within[1], k->log_size[0]));
    for (uint32_t axis = 0; axis < 2; axis++) {
        spot->position[axis] = scaled_sum(b, within[axis], PIXEL_SUB, spot->position[axis]);
        in_tile[axis] = bits_at(b, spot->position[axis], PIXEL_SUB_BITS, PIXEL_TILE_SIDE - 1);
    }
    rf_val column = INT_OP(b, ushr, in_tile[0], 1);
    spot->place = scaled_sum(b, INT_OP(b, ushr, in_tile[1], 1), PIXEL_QUADS_ACROSS, column);
    rf_val right = INT_OP(b, iand, in_tile[0], 1);
    spot->corner = scaled_sum(b, INT_OP(b, iand, in_tile[1], 1), 2, right);
}

pixel_spot pixel_find_spot(const pixel_kernel *k, rf_val bit, rf_val live)
{
    rf_builder *b = k->b;
    pixel_spot spot = {.position = {k->position[0], k->position[1]}, .place = k->place, .corner = k->corner};
    spot.sample = INT_OP(b, iand, bit, k->state->samples - 1);
    spot.is_live = INT_OP(b, ine, rf_iand(b, live, INT_ROP(b, ishl, 1, bit)), 0);
    if (k->coarse)
        move_to_fine_pixel(k, bit, &spot);
    rf_val offset[2];
    pixel_sample_offset(k, spot.sample, offset);
    for (uint32_t axis = 0; axis < 2; axis++)
        spot.position[axis] = rf_iadd(b, spot.position[axis], INT_OP(b, iadd, offset[axis], PIXEL_SUB / 2));
    return spot;
}

static uint32_t words_in(const pixel_region *region)
{
    return (region->texel_bytes + 3) / 4;
}

static rf_val word_offset(const pixel_kernel *k, const pixel_region *region, const pixel_spot *spot, uint32_t word)
{
    rf_builder *b = k->b;
    rf_val offset = INT_OP(b, imul, spot->place, region->quad_bytes);
    offset = scaled_sum(b, spot->corner, sizeof(uint32_t), offset);
    offset = scaled_sum(b, spot->sample, (uint64_t)words_in(region) * STAGE_ROW, offset);
    return INT_OP(b, iadd, offset, region->offset + word * STAGE_ROW);
}

void pixel_load(const pixel_kernel *k, uint32_t region, const pixel_spot *spot, rf_val raw[4])
{
    rf_builder *b = k->b;
    const pixel_region *from = &k->plan->regions[region];
    raw[0] = raw[1] = raw[2] = raw[3] = rf_u32(b, 0);
    for (uint32_t i = 0; i < words_in(from); i++) {
        rf_val offset = word_offset(k, from, spot, i);
        raw[i] = rf_global_load(b, k->tile, offset, imm_bool(b, true), RF_WITH(.type = RF_I32));
    }
}

void pixel_store(const pixel_kernel *k, uint32_t region, const pixel_spot *spot, rf_val enable, const rf_val raw[4])
{
    const pixel_region *to = &k->plan->regions[region];
    for (uint32_t i = 0; i < words_in(to); i++)
        rf_global_store(k->b, k->tile, word_offset(k, to, spot, i), enable, &raw[i], 1, NULL);
}

static rf_val step_on_bit(pixel_kernel *k, rf_val bit, rf_val live, pixel_sample_step *step, void *context)
{
    const pixel_spot spot = pixel_find_spot(k, bit, live);
    rf_val holds = step(k, &spot, context);
    return zero_unless(k->b, holds, INT_ROP(k->b, ishl, 1, bit));
}

rf_val pixel_each_sample(pixel_kernel *k, rf_val live, pixel_sample_step *step, void *context)
{
    rf_builder *b = k->b;
    if (k->sample)
        return step_on_bit(k, k->sample, live, step, context);
    rf_val bits = rf_u32(b, 0);
    if (!k->coarse && k->state->samples <= UNROLLED_SAMPLES) {
        for (uint32_t i = 0; i < k->state->samples; i++)
            bits = rf_ior(b, bits, step_on_bit(k, rf_u32(b, i), live, step, context));
        return bits;
    }
    rf_label done = rf_block(b);
    rf_label loop = rf_loop(b, (rf_val[]){bits, bits}, 2);
    bits = rf_ior(b, loop + 1, step_on_bit(k, loop, live, step, context));
    rf_val next = INT_OP(b, iadd, loop, 1);
    rf_if(b, rf_wave_any(b, INT_OP(b, ine, rf_ushr(b, live, next), 0), NULL));
    rf_continue(b, loop, (rf_val[]){next, bits}, 2);
    rf_end(b, NULL);
    rf_break(b, done, &bits, 1);
    rf_end(b, NULL);
    rf_end(b, &bits);
    return bits;
}

/* ---- Order ---- */

/* Coarse quads of two rates may overlap anywhere in the block of the largest. */
static rf_val coarse_quads_meet(const pixel_kernel *k, rf_val other_lane)
{
    enum { BLOCK = (PIXEL_TILE_QUADS - 1) & ~(3 * PIXEL_QUADS_ACROSS + 3) };
    rf_builder *b = k->b;
    rf_val block = INT_OP(b, iand, k->place, BLOCK);
    rf_val same_block = rf_ieq(b, block, rf_wave_read_lane(b, block, other_lane, NULL));
    return rf_iand(b, same_block, rf_ine(b, k->primitive, rf_wave_read_lane(b, k->primitive, other_lane, NULL)));
}

/* A key has a lane's place above its samples. */
static rf_val fine_lanes_meet(const pixel_kernel *k, rf_val key, rf_val other_lane)
{
    rf_builder *b = k->b;
    rf_val other = rf_wave_read_lane(b, key, other_lane, NULL);
    rf_val same_place = INT_OP(b, ule, rf_ixor(b, key, other), PIXEL_LIVE_BITS);
    return rf_iand(b, same_place, INT_OP(b, ine, INT_OP(b, iand, rf_iand(b, key, other), PIXEL_LIVE_BITS), 0));
}

static rf_val any_quads_meet(const pixel_kernel *k, rf_val live, bool whole_pixels)
{
    rf_builder *b = k->b;
    rf_val place = pixel_spread(k, k->quad_row, offsetof(pixel_quad, place));
    rf_val key = scaled_sum(b, place, PIXEL_LIVE_BITS + 1, whole_pixels ? INT_OP(b, umin, live, 1) : live);
    rf_val meets = imm_bool(b, false);
    for (uint32_t turn = 4; turn <= k->width / 2; turn += 4) {
        rf_val other_lane = INT_OP(b, iand, INT_OP(b, iadd, k->lane, turn), k->width - 1);
        meets = rf_ior(b, meets, k->coarse ? coarse_quads_meet(k, other_lane) : fine_lanes_meet(k, key, other_lane));
    }
    return rf_wave_any(b, meets, NULL);
}

static void break_with_turns(rf_builder *b, rf_label done, bool in_turn, rf_val turn)
{
    const rf_val results[] = {imm_bool(b, in_turn), turn};
    rf_break(b, done, results, 2);
}

/* Whether the quads take turns, and the lane's turn. They come in draw order, and those of one primitive never meet. */
static void find_turns(const pixel_kernel *k, rf_val live, bool whole_pixels, rf_val results[2])
{
    rf_builder *b = k->b;
    rf_val first = rf_wave_read_lane(b, k->primitive, rf_u32(b, 0), NULL);
    rf_val last = rf_wave_read_lane(b, k->primitive, rf_u32(b, k->width - 1), NULL);
    rf_label done = rf_block(b);
    rf_if(b, rf_ine(b, first, last));
    rf_if(b, any_quads_meet(k, live, whole_pixels));
    break_with_turns(b, done, true, INT_OP(b, ushr, k->lane, 2));
    rf_end(b, NULL);
    rf_end(b, NULL);
    break_with_turns(b, done, false, rf_u32(b, 0));
    rf_end(b, results);
}

rf_val pixel_in_order(pixel_kernel *k, rf_val live, bool whole_pixels, pixel_step *step, void *context)
{
    rf_builder *b = k->b;
    if (k->width == 4)
        return step(k, live, context);
    rf_val turns[2];
    find_turns(k, live, whole_pixels, turns);
    const rf_val in_turn = turns[0], quad = turns[1];
    rf_val joined = rf_u32(b, 0);
    rf_label done = rf_block(b);
    rf_label loop = rf_loop(b, (rf_val[]){joined, joined}, 2);
    joined = rf_ior(b, loop + 1, step(k, zero_unless(b, rf_ieq(b, quad, loop), live), context));
    rf_val next = INT_OP(b, iadd, loop, 1);
    rf_if(b, rf_iand(b, in_turn, INT_OP(b, ult, next, k->width / 4)));
    rf_continue(b, loop, (rf_val[]){next, joined}, 2);
    rf_end(b, NULL);
    rf_break(b, done, &joined, 1);
    rf_end(b, NULL);
    rf_end(b, &joined);
    return joined;
}
