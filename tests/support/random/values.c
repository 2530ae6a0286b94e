/* The values of random programs: arithmetic, wave ops, and accesses to memory. */
#include "support/random/generator.h"

/* ---- Values ---- */

void random_offer(generator *g, rf_val val, bool uniform)
{
    if (g->value_count < MOST_VALUES)
        g->values[g->value_count++] = (value){val, uniform};
}

/* Favours the latest values. The first is uniform. */
value random_value(generator *g, bool uniform)
{
    uint32_t at = g->value_count - 1 - below(g, one_in(g, 2) ? RF_MIN(g->value_count, 5) : g->value_count);
    while (uniform && !g->values[at].uniform)
        at--;
    return g->values[at];
}

rf_val random_pick(generator *g)
{
    return random_value(g, false).val;
}

rf_val random_condition(generator *g, bool uniform)
{
    static const rf_op compares[] = {RF_OP_ult, RF_OP_ile, RF_OP_ieq, RF_OP_ine};
    rf_val x = random_value(g, uniform).val;
    if (!uniform && one_in(g, 6))
        return with(g, RF_OP_ult, g->local_index, below(g, g->group_threads + 1));
    x = with(g, RF_OP_urem, x, 3 + below(g, 5));
    rf_op op = CHOOSE(g, compares);
    return with(g, op, x, 1 + below(g, 2));
}

/* At a fixed offset the digest becomes a value, which every loop must carry. */
static rf_val digest_offset(generator *g)
{
    return g->digest_in_memory ? with(g, RF_OP_iand, g->local_index, 4) : rf_u32(g->b, 0);
}

void random_observe(generator *g, rf_val x)
{
    rf_val ref = variable(g, g->digest);
    rf_val offset = digest_offset(g);
    rf_val digest = rf_load(g->b, ref, offset, RF_WITH(.type = RF_I32));
    digest = binary(g, RF_OP_iadd, with(g, RF_OP_imul, digest, 0x01000193), x);
    rf_store(g->b, ref, offset, &digest, 1, NULL);
}

void random_offer_observed(generator *g, rf_val x)
{
    random_offer(g, x, false);
    random_observe(g, x);
}

static void arithmetic(generator *g)
{
    static const rf_op ops[] = {RF_OP_iadd, RF_OP_iadd, RF_OP_isub, RF_OP_imul, RF_OP_ixor, RF_OP_iand, RF_OP_ior,
                                RF_OP_ishl, RF_OP_ushr, RF_OP_ishr, RF_OP_umin, RF_OP_imax, RF_OP_udiv, RF_OP_irem};
    static const rf_op float_ops[] = {RF_OP_fadd, RF_OP_fsub, RF_OP_fmul, RF_OP_fmin, RF_OP_fmax};
    static const rf_type types[] = {RF_I32, RF_I32, RF_I32, RF_I32, RF_I32, RF_I16, RF_I64, RF_F32, RF_BOOL};
    bool uniform = one_in(g, 3);
    value x = random_value(g, uniform), y = random_value(g, uniform);
    if (one_in(g, 3))
        y = (value){rf_u32(g->b, below(g, 9)), true};
    rf_type type = CHOOSE(g, types);
    rf_val result;
    if (type == RF_BOOL) {
        result = rf_select(g->b, random_condition(g, x.uniform && y.uniform), x.val, y.val);
    } else if (type == RF_F32) { /* small whole numbers, so that nothing rounds */
        rf_val p = rf_u2f(g->b, type, with(g, RF_OP_iand, x.val, 1023));
        rf_val q = rf_u2f(g->b, type, with(g, RF_OP_iand, y.val, 1023));
        result = rf_f2i(g->b, RF_I32, binary(g, CHOOSE(g, float_ops), p, q));
    } else {
        rf_val p = rf_i2i(g->b, type, x.val), q = rf_u2u(g->b, type, y.val);
        result = rf_i2i(g->b, RF_I32, binary(g, CHOOSE(g, ops), p, q));
    }
    random_offer(g, result, x.uniform && y.uniform);
}

static void wave_op(generator *g)
{
    static const rf_op combiners[] = {RF_OP_iadd, RF_OP_imul, RF_OP_imin, RF_OP_umax, RF_OP_iand, RF_OP_ixor};
    rf_builder *b = g->b;
    if (!(g->features & (g->converged ? RANDOM_WAVES : RANDOM_DIVERGENT_WAVES)))
        return;
    bool any_lane = g->features & RANDOM_INACTIVE_LANES;
    bool quads = any_lane || (g->converged && g->group_threads % 4 == 0);
    rf_val x = random_pick(g), vote = random_condition(g, false), result;
    const rf_attrs *combining = RF_WITH(.op = CHOOSE(g, combiners));
    switch (below(g, any_lane ? 15 : quads ? 14 : 12)) {
    case 0: result = rf_wave_is_first(b, NULL); break;
    case 1: result = one_in(g, 2) ? rf_wave_any(b, vote, NULL) : rf_wave_all(b, vote, NULL); break;
    case 2: result = rf_wave_all_equal(b, x, NULL); break;
    case 3: result = rf_wave_ballot(b, vote, NULL), result += result ? below(g, 4) : 0; break;
    case 4: result = rf_wave_count(b, vote, NULL); break;
    case 5: result = rf_wave_prefix_count(b, vote, NULL); break;
    case 6: result = rf_wave_read_first(b, x, NULL); break;
    case 7: result = rf_wave_reduce(b, x, combining); break;
    case 8: result = rf_wave_reduce(b, x, RF_WITH(.op = combining->op, .cluster = 2u << below(g, 2))); break;
    case 9: result = rf_wave_prefix(b, x, combining); break;
    case 10: {
        rf_val same = rf_wave_match(b, with(g, RF_OP_iand, random_pick(g), 3), NULL);
        result = rf_wave_multi_prefix(b, x, same, same + 1, same + 2, same + 3, RF_WITH(.op = RF_OP_iadd));
        break;
    }
    case 11: result = rf_wave_read_lane(b, x, rf_wave_read_first(b, system_value(g, RF_SV_lane, 0), NULL), NULL); break;
    case 12: result = rf_quad_swap(b, x, RF_WITH(.axis = below(g, 3))); break;
    case 13: result = rf_quad_read(b, x, random_pick(g), NULL); break;
    default: {
        rf_val lane = random_pick(g);
        result = rf_wave_read_lane(b, x, with(g, RF_OP_urem, lane, 2u << below(g, 8)), NULL);
    }
    }
    random_offer_observed(g, rf_u2u(b, RF_I32, result));
}

/* ---- Memory ---- */

rf_val random_address(generator *g, uint32_t words, uint32_t count)
{
    bool anywhere = g->features & RANDOM_OUT_OF_BOUNDS && one_in(g, 2);
    rf_val index = random_value(g, !one_in(g, 3)).val;
    if (one_in(g, 2)) {
        static const uint32_t strides[] = {1, 1, 1, 2, 3, 4, UINT32_MAX};
        rf_val thread = one_in(g, 2) ? g->local_index : system_value(g, RF_SV_thread_id, 0);
        rf_val base = with(g, RF_OP_isub, with(g, RF_OP_urem, index, words), 4);
        index = binary(g, RF_OP_iadd, base, with(g, RF_OP_imul, thread, CHOOSE(g, strides)));
    } else if (anywhere && !one_in(g, 4)) {
        index = with(g, RF_OP_urem, index, words + words / 2);
    }
    return with(g, RF_OP_imul, anywhere ? index : with(g, RF_OP_urem, index, words - count + 1), 4);
}

static rf_val own_address(generator *g, rf_val word)
{
    rf_val scaled = g->interleaved ? with(g, RF_OP_imul, word, g->threads) : with(g, RF_OP_imul, g->thread, OWN_WORDS);
    return with(g, RF_OP_imul, binary(g, RF_OP_iadd, scaled, g->interleaved ? g->thread : word), 4);
}

static void read_memory(generator *g)
{
    uint32_t count = one_in(g, 3) ? 2 + below(g, 3) : 1, where = below(g, g->cooperates ? 5 : 4);
    const rf_attrs *attrs = RF_WITH(.type = RF_I32, .count = count);
    rf_val first;
    if (where < 2) {
        rf_val offset = random_address(g, INPUT_WORDS, count);
        first = rf_buf_load(g->b, resource(g, INPUT), RF_NONE, offset, attrs);
    } else {
        rf_val ref = where == 2 ? g->array : variable(g, where == 4 ? g->shared : g->table);
        uint32_t words = where == 2 ? LOCAL_WORDS : where == 4 ? g->group_threads + 4 : TABLE_WORDS;
        first = rf_load(g->b, ref, random_address(g, words, count), attrs);
    }
    random_offer_observed(g, first);
    random_offer_observed(g, first + count - 1);
}

static void write_local(generator *g)
{
    rf_val values[3];
    uint32_t count = 1 + below(g, 3), skipped = count == 3 ? 2 * below(g, 2) : 0;
    for (uint32_t k = 0; k < count; k++)
        values[k] = random_pick(g);
    rf_store(g->b, g->array, random_address(g, LOCAL_WORDS, count), values, count, RF_WITH(.skip_mask = skipped));
}

/* Word 0 is kept for the digest. The last thread's last word is outside the buffer. */
static void use_own_word(generator *g)
{
    uint32_t words = g->features & RANDOM_OUT_OF_BOUNDS ? OWN_WORDS - 1 : OWN_WORDS - 2;
    rf_val word = with(g, RF_OP_iadd, with(g, RF_OP_urem, random_value(g, one_in(g, 2)).val, words), 1);
    rf_val offset = own_address(g, word), handle = resource(g, OWN), x = random_pick(g);
    uint32_t op = below(g, 4 * (RF_ATOMIC_COMPARE_EXCHANGE + 1));
    if (op <= RF_ATOMIC_COMPARE_EXCHANGE) {
        rf_val expected = op == RF_ATOMIC_COMPARE_EXCHANGE ? rf_u32(g->b, 0) : RF_NONE;
        random_offer_observed(g, rf_buf_atomic(g->b, handle, RF_NONE, offset, x, expected, RF_WITH(.atomic = op)));
    } else if (op % 3) {
        rf_buf_store(g->b, handle, RF_NONE, offset, &x, 1, NULL);
    } else {
        random_offer_observed(g, rf_buf_load(g->b, handle, RF_NONE, offset, RF_WITH(.type = RF_I32)));
    }
}

/* Each op has its own eight words. */
static void add_to_totals(generator *g)
{
    uint32_t op = below(g, RF_ATOMIC_UMAX + 1);
    rf_val word = with(g, RF_OP_iadd, with(g, RF_OP_iand, random_value(g, one_in(g, 2)).val, 7), 8 * op);
    rf_val offset = with(g, RF_OP_imul, word, 4), x = random_pick(g);
    rf_buf_atomic(g->b, resource(g, TOTALS), RF_NONE, offset, x, RF_NONE, RF_WITH(.atomic = op));
}

static void read_other_width(generator *g)
{
    const rf_type type = one_in(g, 2) ? RF_I16 : RF_I64;
    rf_val offset = random_address(g, INPUT_WORDS, 2);
    offset = type == RF_I16 ? with(g, RF_OP_ushr, offset, 1) : with(g, RF_OP_iand, offset, ~7u);
    rf_val x = rf_buf_load(g->b, resource(g, INPUT), RF_NONE, offset, RF_WITH(.type = type));
    x = binary(g, RF_OP_ixor, x, rf_ushr(g->b, x, rf_imm(g->b, type, type == RF_I16 ? 3 : 29)));
    random_offer_observed(g, rf_u2u(g->b, RF_I32, x));
}

/* The last sixteen words of the totals are eight 64-bit sums. */
static void add_to_wide_totals(generator *g)
{
    rf_val slot = with(g, RF_OP_iand, random_value(g, one_in(g, 2)).val, 7);
    rf_val offset = with(g, RF_OP_iadd, with(g, RF_OP_imul, slot, 8), 4 * (TOTAL_WORDS - 16));
    rf_val x = rf_i2i(g->b, RF_I64, random_pick(g));
    rf_buf_atomic(g->b, resource(g, TOTALS), RF_NONE, offset, x, RF_NONE, RF_WITH(.atomic = RF_ATOMIC_ADD));
}

/* The thread's id or any value, moved a little, and then wrapped, clamped or left to fall outside. */
static rf_val coordinate(generator *g, uint32_t axis, uint32_t size)
{
    rf_val x = one_in(g, 3) ? with(g, RF_OP_iand, random_pick(g), 63) : system_value(g, RF_SV_thread_id, axis);
    x = with(g, RF_OP_isub, x, below(g, 4));
    if (g->features & RANDOM_OUT_OF_BOUNDS && one_in(g, 3))
        return x;
    return one_in(g, 2) ? with(g, RF_OP_urem, x, size) : with(g, RF_OP_imin, with(g, RF_OP_imax, x, 0), size - 1);
}

static void read_picture(generator *g)
{
    rf_tex_args args = {.texture = resource(g, PICTURE), .level = rf_u32(g->b, 0)};
    args.coord[0] = coordinate(g, 0, PICTURE_WIDTH);
    args.coord[1] = coordinate(g, 1, PICTURE_HEIGHT);
    rf_val texel = rf_tex_load(g->b, &args, RF_WITH(.type = RF_I32));
    random_offer_observed(g, texel + below(g, 4));
}

/* The canvas has the dispatch's slices one below the other. */
static void use_own_texel(generator *g)
{
    rf_tex_args args = {.texture = resource(g, CANVAS)};
    rf_val above = with(g, RF_OP_imul, system_value(g, RF_SV_thread_id, 2), g->size[1] * g->groups[1]);
    args.coord[0] = system_value(g, RF_SV_thread_id, 0);
    args.coord[1] = binary(g, RF_OP_iadd, above, system_value(g, RF_SV_thread_id, 1));
    args.value[0] = random_pick(g);
    if (one_in(g, 3)) {
        const rf_attrs *attrs = RF_WITH(.atomic = below(g, RF_ATOMIC_UMAX + 1));
        random_offer_observed(g, rf_tex_atomic(g->b, &args, attrs));
        return;
    }
    args.value[1] = args.value[2] = args.value[3] = args.value[0];
    rf_tex_store(g->b, &args, NULL);
}

void random_operation(generator *g)
{
    static void (*const kinds[])(generator *) = {
        arithmetic,   arithmetic,    arithmetic,   arithmetic,    wave_op,          wave_op,
        wave_op,      read_memory,   read_memory,  read_memory,   write_local,      use_own_word,
        use_own_word, add_to_totals, read_picture, use_own_texel, read_other_width, add_to_wide_totals};
    CHOOSE(g, kinds)(g);
}

void random_store_digest(generator *g)
{
    rf_val ref = variable(g, g->digest);
    rf_val digest = rf_load(g->b, ref, digest_offset(g), RF_WITH(.type = RF_I32));
    rf_val offset = own_address(g, rf_u32(g->b, 0));
    rf_buf_store(g->b, resource(g, OWN), RF_NONE, offset, &digest, 1, NULL);
}
