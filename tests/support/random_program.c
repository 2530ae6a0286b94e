/* The generator of random programs. Three rules keep their results independent of scheduling: a thread stores only to
 * its own words; atomics that share a word commute and their results go unused; and groupshared memory is written only
 * between two barriers, with nothing else. */
#include "support/random_program.h"

#include "ir/builder.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { INPUT, OWN, TOTALS, BUFFERS };
enum { INPUT_WORDS = 1024, OWN_WORDS = 8, TOTAL_WORDS = 64, LOCAL_WORDS = 8, TABLE_WORDS = 16 };
enum { MOST_VALUES = 1024, MOST_DEPTH = 6, MOST_CARRIED = 3, HELPERS = 2 };

typedef struct value {
    rf_val val;
    bool uniform; /* in the whole group */
} value;

typedef struct exit_target {
    rf_label label;
    uint32_t count;
    rf_val next, limit; /* of a loop: its counter for the next iteration, which must stay below the limit */
} exit_target;

typedef struct generator {
    rf_builder *b;
    uint64_t state;
    unsigned features;
    uint32_t size[3], group_threads, threads;
    uint32_t bindings[BUFFERS], shared, digest, table, helpers[HELPERS], helper_count;
    bool interleaved; /* a thread's own words are `threads` apart, not adjacent */

    /* Of the function being built. */
    rf_val thread, local_index, array;
    uint32_t result_count;
    value values[MOST_VALUES];
    uint32_t value_count;
    exit_target exits[2 * MOST_DEPTH];
    uint32_t exit_count, first_exit; /* those below first_exit have barriers, and divergent lanes may not take them */
    bool converged, may_return;
    int budget;
} generator;

static uint32_t below(generator *g, uint32_t n)
{
    return (uint32_t)(test_random(&g->state) % n);
}

static bool one_in(generator *g, uint32_t n)
{
    return below(g, n) == 0;
}

#define CHOOSE(g, array) ((array)[below(g, RF_COUNT(array))])

static rf_val binary(generator *g, rf_op op, rf_val x, rf_val y)
{
    return rf_build(g->b, op, (rf_val[]){x, y}, 2, NULL, 0, NULL);
}

static rf_val with(generator *g, rf_op op, rf_val x, uint32_t constant)
{
    return binary(g, op, x, rf_u32(g->b, constant));
}

static rf_val system_value(generator *g, rf_sysval_id which, uint32_t component)
{
    return rf_sysval(g->b, RF_WITH(.sysval = which, .component = component));
}

static rf_val variable(generator *g, uint32_t index)
{
    return rf_variable(g->b, RF_WITH(.index = index));
}

static rf_val buffer(generator *g, int which)
{
    return rf_handle(g->b, rf_u32(g->b, 0), RF_WITH(.index = g->bindings[which]));
}

/* ---- Values ---- */

static void offer(generator *g, rf_val val, bool uniform)
{
    if (g->value_count < MOST_VALUES)
        g->values[g->value_count++] = (value){val, uniform};
}

/* Favours the latest values. The first is uniform. */
static value pick_value(generator *g, bool uniform)
{
    uint32_t at = g->value_count - 1 - below(g, one_in(g, 2) ? RF_MIN(g->value_count, 5) : g->value_count);
    while (uniform && !g->values[at].uniform)
        at--;
    return g->values[at];
}

static rf_val pick(generator *g)
{
    return pick_value(g, false).val;
}

static rf_val condition(generator *g, bool uniform)
{
    static const rf_op compares[] = {RF_OP_ult, RF_OP_ile, RF_OP_ieq, RF_OP_ine};
    rf_val x = pick_value(g, uniform).val;
    if (!uniform && one_in(g, 6))
        return with(g, RF_OP_ult, g->local_index, below(g, g->group_threads + 1));
    x = with(g, RF_OP_urem, x, 3 + below(g, 5));
    rf_op op = CHOOSE(g, compares);
    return with(g, op, x, 1 + below(g, 2));
}

/* Makes the value count toward the thread's result. */
static void observe(generator *g, rf_val x)
{
    rf_val ref = variable(g, g->digest), zero = rf_u32(g->b, 0);
    rf_val digest = rf_load(g->b, ref, zero, RF_WITH(.type = RF_I32));
    digest = binary(g, RF_OP_iadd, with(g, RF_OP_imul, digest, 0x01000193), x);
    rf_store(g->b, ref, zero, &digest, 1, NULL);
}

static void offer_observed(generator *g, rf_val x)
{
    offer(g, x, false);
    observe(g, x);
}

static void arithmetic(generator *g)
{
    static const rf_op ops[] = {RF_OP_iadd, RF_OP_iadd, RF_OP_isub, RF_OP_imul, RF_OP_ixor, RF_OP_iand, RF_OP_ior,
                                RF_OP_ishl, RF_OP_ushr, RF_OP_ishr, RF_OP_umin, RF_OP_imax, RF_OP_udiv, RF_OP_irem};
    static const rf_op float_ops[] = {RF_OP_fadd, RF_OP_fsub, RF_OP_fmul, RF_OP_fmin, RF_OP_fmax};
    static const rf_type types[] = {RF_I32, RF_I32, RF_I32, RF_I32, RF_I32, RF_I16, RF_I64, RF_F32, RF_BOOL};
    bool uniform = one_in(g, 3);
    value x = pick_value(g, uniform), y = pick_value(g, uniform);
    if (one_in(g, 3))
        y = (value){rf_u32(g->b, below(g, 9)), true};
    rf_type type = CHOOSE(g, types);
    rf_val result;
    if (type == RF_BOOL) {
        result = rf_select(g->b, condition(g, x.uniform && y.uniform), x.val, y.val);
    } else if (type == RF_F32) { /* small whole numbers, so that nothing rounds */
        rf_val p = rf_u2f(g->b, type, with(g, RF_OP_iand, x.val, 1023));
        rf_val q = rf_u2f(g->b, type, with(g, RF_OP_iand, y.val, 1023));
        result = rf_f2i(g->b, RF_I32, binary(g, CHOOSE(g, float_ops), p, q));
    } else {
        rf_val p = rf_i2i(g->b, type, x.val), q = rf_u2u(g->b, type, y.val);
        result = rf_i2i(g->b, RF_I32, binary(g, CHOOSE(g, ops), p, q));
    }
    offer(g, result, x.uniform && y.uniform);
}

static void wave_op(generator *g)
{
    static const rf_op combiners[] = {RF_OP_iadd, RF_OP_imul, RF_OP_imin, RF_OP_umax, RF_OP_iand, RF_OP_ixor};
    rf_builder *b = g->b;
    if (!(g->features & (g->converged ? RANDOM_WAVES : RANDOM_DIVERGENT_WAVES)))
        return;
    bool any_lane = g->features & RANDOM_INACTIVE_LANES;
    bool quads = any_lane || (g->converged && g->group_threads % 4 == 0);
    rf_val x = pick(g), vote = condition(g, false), result;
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
        rf_val same = rf_wave_match(b, with(g, RF_OP_iand, pick(g), 3), NULL);
        result = rf_wave_multi_prefix(b, x, same, same + 1, same + 2, same + 3, RF_WITH(.op = RF_OP_iadd));
        break;
    }
    case 11: result = rf_wave_read_lane(b, x, rf_wave_read_first(b, system_value(g, RF_SV_lane, 0), NULL), NULL); break;
    case 12: result = rf_quad_swap(b, x, RF_WITH(.axis = below(g, 3))); break;
    case 13: result = rf_quad_read(b, x, pick(g), NULL); break;
    default: {
        rf_val lane = pick(g);
        result = rf_wave_read_lane(b, x, with(g, RF_OP_urem, lane, 2u << below(g, 8)), NULL);
    }
    }
    offer_observed(g, rf_u2u(b, RF_I32, result));
}

/* ---- Memory ---- */

/* The byte offset of `count` words in an array of `words`: uniform, affine in the thread, or scattered. */
static rf_val address(generator *g, uint32_t words, uint32_t count)
{
    bool anywhere = g->features & RANDOM_OUT_OF_BOUNDS && one_in(g, 2);
    rf_val index = pick_value(g, !one_in(g, 3)).val;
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
    uint32_t count = one_in(g, 3) ? 2 + below(g, 3) : 1, where = below(g, 5);
    const rf_attrs *attrs = RF_WITH(.type = RF_I32, .count = count);
    rf_val first;
    if (where < 2) {
        rf_val offset = address(g, INPUT_WORDS, count);
        first = rf_buf_load(g->b, buffer(g, INPUT), RF_NONE, offset, attrs);
    } else {
        rf_val ref = where == 2 ? g->array : variable(g, where == 3 ? g->shared : g->table);
        uint32_t words = where == 2 ? LOCAL_WORDS : where == 3 ? g->group_threads + 4 : TABLE_WORDS;
        first = rf_load(g->b, ref, address(g, words, count), attrs);
    }
    offer_observed(g, first);
    offer_observed(g, first + count - 1);
}

static void write_local(generator *g)
{
    rf_val values[3];
    uint32_t count = 1 + below(g, 3), skipped = count == 3 ? 2 * below(g, 2) : 0;
    for (uint32_t k = 0; k < count; k++)
        values[k] = pick(g);
    rf_store(g->b, g->array, address(g, LOCAL_WORDS, count), values, count, RF_WITH(.skip_mask = skipped));
}

/* Word 0 is kept for the digest. The last thread's last word is outside the buffer. */
static void use_own_word(generator *g)
{
    uint32_t words = g->features & RANDOM_OUT_OF_BOUNDS ? OWN_WORDS - 1 : OWN_WORDS - 2;
    rf_val word = with(g, RF_OP_iadd, with(g, RF_OP_urem, pick_value(g, one_in(g, 2)).val, words), 1);
    rf_val offset = own_address(g, word), handle = buffer(g, OWN), x = pick(g);
    uint32_t op = below(g, 4 * (RF_ATOMIC_COMPARE_EXCHANGE + 1));
    if (op <= RF_ATOMIC_COMPARE_EXCHANGE) {
        rf_val expected = op == RF_ATOMIC_COMPARE_EXCHANGE ? rf_u32(g->b, 0) : RF_NONE;
        offer_observed(g, rf_buf_atomic(g->b, handle, RF_NONE, offset, x, expected, RF_WITH(.atomic = op)));
    } else if (op % 3) {
        rf_buf_store(g->b, handle, RF_NONE, offset, &x, 1, NULL);
    } else {
        offer_observed(g, rf_buf_load(g->b, handle, RF_NONE, offset, RF_WITH(.type = RF_I32)));
    }
}

/* Each op has its own eight words. */
static void add_to_totals(generator *g)
{
    uint32_t op = below(g, RF_ATOMIC_UMAX + 1);
    rf_val word = with(g, RF_OP_iadd, with(g, RF_OP_iand, pick_value(g, one_in(g, 2)).val, 7), 8 * op);
    rf_val offset = with(g, RF_OP_imul, word, 4), x = pick(g);
    rf_buf_atomic(g->b, buffer(g, TOTALS), RF_NONE, offset, x, RF_NONE, RF_WITH(.atomic = op));
}

static void barrier(generator *g)
{
    rf_barrier(g->b, RF_WITH(.exec_scope = RF_SCOPE_GROUP, .memory_scope = RF_SCOPE_GROUP, .memory = RF_MEMORY_SHARED));
}

static void write_shared(generator *g)
{
    if (!g->converged)
        return;
    rf_val ref = variable(g, g->shared), x = pick(g);
    barrier(g);
    rf_if(g->b, one_in(g, 2) ? condition(g, false) : rf_imm(g->b, RF_BOOL, 1));
    if (one_in(g, 3)) {
        rf_val offset = address(g, g->group_threads + 4, 1);
        rf_atomic(g->b, ref, offset, x, RF_NONE, RF_WITH(.atomic = below(g, RF_ATOMIC_UMAX + 1)));
    } else {
        rf_val slot = with(g, RF_OP_iadd, g->local_index, below(g, 5));
        rf_store(g->b, ref, with(g, RF_OP_imul, slot, 4), &x, 1, NULL);
    }
    rf_end(g->b, NULL);
    barrier(g);
}

/* ---- Control flow ---- */

static void statements(generator *g, unsigned depth);

static void pick_many(generator *g, rf_val *values, uint32_t count)
{
    for (uint32_t k = 0; k < count; k++)
        values[k] = pick(g);
}

static void take_exit(generator *g, const exit_target *target)
{
    rf_val values[MOST_CARRIED + 1] = {target->next};
    pick_many(g, values + 1, target->count);
    if (!target->limit) {
        rf_break(g->b, target->label, values + 1, target->count);
        return;
    }
    rf_if(g->b, binary(g, RF_OP_ult, target->next, target->limit));
    rf_continue(g->b, target->label, values, target->count + 1);
    rf_end(g->b, NULL);
}

static void arm(generator *g, unsigned depth)
{
    uint32_t visible = g->value_count, choices = g->exit_count - g->first_exit;
    statements(g, depth + 1);
    if (choices && one_in(g, 2)) {
        take_exit(g, &g->exits[g->first_exit + below(g, choices)]);
    } else if (g->may_return && one_in(g, 12)) {
        rf_val values[2];
        pick_many(g, values, g->result_count);
        rf_return(g->b, values, g->result_count);
    }
    g->value_count = visible;
}

static void branch(generator *g, unsigned depth)
{
    rf_if(g->b, condition(g, g->converged || one_in(g, 4)));
    arm(g, depth);
    if (one_in(g, 2)) {
        rf_else(g->b);
        arm(g, depth);
    }
    rf_end(g->b, NULL);
}

static void choice(generator *g, unsigned depth)
{
    rf_val selector = pick_value(g, g->converged || one_in(g, 4)).val;
    rf_switch(g->b, with(g, RF_OP_urem, selector, 7));
    for (uint32_t i = 1 + below(g, 3); i--;) {
        rf_val constants[2];
        constants[0] = rf_u32(g->b, i);
        constants[1] = rf_u32(g->b, i + 3);
        rf_case(g->b, constants, 1 + below(g, 2));
        arm(g, depth);
    }
    rf_case(g->b, NULL, 0);
    arm(g, depth);
    rf_end(g->b, NULL);
}

static void loop(generator *g, unsigned depth)
{
    bool uniform = g->converged || one_in(g, 3);
    rf_val initial[MOST_CARRIED + 1] = {rf_u32(g->b, 0)};
    exit_target again = {.limit = with(g, RF_OP_urem, pick_value(g, uniform).val, 5)};
    again.count = below(g, MOST_CARRIED + 1);
    pick_many(g, initial + 1, again.count);
    uint32_t visible = g->value_count;
    again.label = rf_loop(g->b, initial, again.count + 1);
    again.next = with(g, RF_OP_iadd, again.label, 1);
    for (uint32_t k = 0; k <= again.count; k++)
        offer(g, again.label + k, k == 0 && uniform);
    g->exits[g->exit_count++] = again;
    statements(g, depth + 1);
    take_exit(g, &again);
    take_exit(g, &g->exits[--g->exit_count - 1]);
    rf_end(g->b, NULL);
    g->value_count = visible;
}

static void block(generator *g, unsigned depth, bool holds_loop)
{
    uint32_t visible = g->value_count;
    exit_target out = {.count = below(g, MOST_CARRIED + 1)};
    out.label = rf_block(g->b);
    g->exits[g->exit_count++] = out;
    if (holds_loop)
        loop(g, depth);
    else
        statements(g, depth + 1);
    take_exit(g, &out);
    g->exit_count--;
    g->value_count = visible;
    rf_val results[MOST_CARRIED] = {0};
    rf_end(g->b, results);
    for (uint32_t k = 0; k < out.count; k++)
        offer_observed(g, results[k] ? results[k] : pick(g));
}

static void scope(generator *g, unsigned depth)
{
    const bool converged = g->converged, may_return = g->may_return;
    const uint32_t first_exit = g->first_exit;
    if (converged && !one_in(g, 3)) {
        g->converged = g->may_return = false;
        g->first_exit = g->exit_count;
    }
    uint32_t kind = below(g, 8);
    if (kind < 4)
        branch(g, depth);
    else if (kind == 4)
        choice(g, depth);
    else
        block(g, depth, kind > 5);
    g->converged = converged;
    g->may_return = may_return;
    g->first_exit = first_exit;
}

static void call_helper(generator *g)
{
    if (!g->helper_count)
        return;
    rf_val arguments[3] = {g->array};
    pick_many(g, arguments + 1, 2);
    rf_val first = rf_call(g->b, arguments, 3, RF_WITH(.index = g->helpers[below(g, g->helper_count)]));
    offer_observed(g, first);
    offer(g, first + 1, false);
}

static void statements(generator *g, unsigned depth)
{
    static void (*const simple[])(generator *) = {arithmetic,   arithmetic,   arithmetic,  wave_op,
                                                  wave_op,      read_memory,  read_memory, write_local,
                                                  use_own_word, write_shared, call_helper, add_to_totals};
    for (uint32_t n = 1 + below(g, 4); g->budget > 0 && (n || !depth); n -= n > 0, g->budget--)
        if (depth < MOST_DEPTH && one_in(g, 3))
            scope(g, depth);
        else
            CHOOSE(g, simple)(g);
    observe(g, pick(g));
}

/* ---- Functions ---- */

static void begin_body(generator *g, uint32_t function, uint32_t result_count)
{
    rf_begin_function(g->b, function);
    rf_val group = with(g, RF_OP_imul, system_value(g, RF_SV_group_id, 1), 3);
    group = binary(g, RF_OP_iadd, group, system_value(g, RF_SV_group_id, 0));
    g->local_index = system_value(g, RF_SV_local_index, 0);
    g->thread = binary(g, RF_OP_iadd, with(g, RF_OP_imul, group, g->group_threads), g->local_index);
    g->result_count = result_count;
    g->value_count = 0;
    offer(g, group, true);
    for (uint32_t axis = 0; axis < 2; axis++) {
        rf_val offset = with(g, RF_OP_imul, with(g, RF_OP_iadd, group, 8 * axis), 4);
        offer(g, rf_buf_load(g->b, buffer(g, INPUT), RF_NONE, offset, RF_WITH(.type = RF_I32)), true);
        offer(g, system_value(g, RF_SV_thread_id, axis), false);
        offer(g, system_value(g, RF_SV_local_id, axis), false);
    }
}

static void add_helper(generator *g)
{
    uint32_t function = rf_add_function(g->b, RF_DESC(rf_function_desc, .name = g->helper_count ? "outer" : "inner",
                                                      .param_count = 3, .params = (rf_type[]){RF_REF, RF_I32, RF_I32},
                                                      .result_count = 2, .results = (rf_type[]){RF_I32, RF_I32}));
    ir_builder_module(g->b)->functions.at[function].keep_call = one_in(g, 2) && g->features & RANDOM_KEPT_CALLS;
    begin_body(g, function, 2);
    g->array = rf_param(g->b, RF_WITH(.index = 0));
    for (uint32_t i = 1; i < 3; i++)
        offer(g, rf_param(g->b, RF_WITH(.index = i)), false);
    g->converged = false;
    g->may_return = true;
    g->budget = 8;
    statements(g, 0);
    rf_val results[2];
    pick_many(g, results, 2);
    rf_return(g->b, results, 2);
    rf_end_function(g->b);
    g->helpers[g->helper_count++] = function;
}

static void store_digest(generator *g)
{
    rf_val zero = rf_u32(g->b, 0), digest = rf_load(g->b, variable(g, g->digest), zero, RF_WITH(.type = RF_I32));
    rf_val offset = own_address(g, zero);
    rf_buf_store(g->b, buffer(g, OWN), RF_NONE, offset, &digest, 1, NULL);
}

/* The first part has barriers, and the second may return early. */
static void add_main(generator *g)
{
    uint32_t function = rf_add_function(g->b, RF_DESC(rf_function_desc, .name = "main"));
    uint32_t array = rf_add_variable(g->b, RF_DESC(rf_variable_desc, .name = "array", .size = 4 * LOCAL_WORDS));
    rf_add_entry(g->b, function,
                 RF_DESC(rf_entry_info, .name = "main", .stage = RF_STAGE_COMPUTE,
                         .group_size = {g->size[0], g->size[1], g->size[2]}));
    begin_body(g, function, 0);
    g->array = variable(g, array);
    for (uint32_t i = 0; i < LOCAL_WORDS; i++)
        rf_store(g->b, g->array, rf_u32(g->b, 4 * i), &g->values[i % g->value_count].val, 1, NULL);
    rf_val shared = variable(g, g->shared), own_slot = with(g, RF_OP_imul, g->local_index, 4);
    rf_store(g->b, shared, own_slot, &g->thread, 1, NULL);
    rf_store(g->b, shared, rf_u32(g->b, 4 * g->group_threads),
             (rf_val[]){g->values[0].val, g->values[1].val, g->values[0].val, g->values[1].val}, 4, NULL);
    barrier(g);
    for (int part = 0; part < 2; part++) {
        g->converged = part == 0;
        g->may_return = part == 1;
        g->budget = part == 0 ? 30 : 15;
        statements(g, 0);
        store_digest(g);
    }
    rf_end_function(g->b);
}

static void add_globals(generator *g)
{
    uint32_t table[TABLE_WORDS];
    for (uint32_t i = 0; i < TABLE_WORDS; i++)
        table[i] = (uint32_t)test_random(&g->state);
    for (uint32_t i = 0; i < BUFFERS; i++)
        g->bindings[i] = rf_add_binding(g->b, RF_DESC(rf_binding_info, .reg_class = RF_CLASS_UAV,
                                                      .kind = RF_KIND_RAW_BUFFER, .reg = i, .count = 1));
    g->shared = rf_add_variable(g->b, RF_DESC(rf_variable_desc, .name = "shared", .space = RF_SPACE_SHARED,
                                              .size = 4 * (g->group_threads + 4)));
    g->digest = rf_add_variable(
        g->b, RF_DESC(rf_variable_desc, .name = "digest", .space = RF_SPACE_PRIVATE, .size = 4, .initial = table));
    g->table = rf_add_variable(g->b, RF_DESC(rf_variable_desc, .name = "table", .space = RF_SPACE_CONSTANT,
                                             .size = sizeof table, .initial = table));
}

random_program random_program_create(uint64_t seed, unsigned features)
{
    static const uint32_t sizes[][3] = {{64, 1, 1}, {37, 1, 1}, {8, 8, 1}, {5, 3, 1},  {160, 1, 1},
                                        {16, 6, 1}, {1, 1, 1},  {3, 4, 3}, {32, 1, 1}, {12, 2, 1}};
    generator g = {.state = seed, .features = features};
    const uint32_t *size = CHOOSE(&g, sizes);
    random_program program = {.seed = seed, .groups = {3, 1 + below(&g, 2), 1}};
    for (int i = 0; i < 3; i++)
        g.size[i] = size[i];
    g.group_threads = size[0] * size[1] * size[2];
    g.threads = program.threads = g.group_threads * program.groups[0] * program.groups[1];
    g.interleaved = one_in(&g, 2);
    rf_error error;
    CHECK_OK(rf_builder_create("random", &g.b, &error), error);
    add_globals(&g);
    for (uint32_t n = below(&g, HELPERS + 1); n--;)
        add_helper(&g);
    add_main(&g);
    if (rf_builder_finish(g.b, &program.shader, &error))
        fail_msg("seed %" PRIu64 ": %s", seed, error.message);
    return program;
}

/* ---- Running ---- */

uint32_t *random_program_run(const random_program *program, const test_target *t, size_t *count)
{
    uint32_t input[INPUT_WORDS];
    uint64_t state = ~program->seed;
    size_t own_words = (size_t)program->threads * OWN_WORDS - 1;
    *count = own_words + TOTAL_WORDS;
    uint32_t *words = calloc(*count, sizeof *words);
    assert_non_null(words);
    for (size_t i = 0; i < INPUT_WORDS; i++)
        input[i] = (uint32_t)test_random(&state);
    for (size_t i = own_words; i < *count; i++)
        words[i] = (uint32_t)test_random(&state);
    const test_buffer buffers[BUFFERS] = {
        {input, sizeof input}, {words, 4 * own_words}, {words + own_words, sizeof *words * TOTAL_WORDS}};
    if (test_run_grid(t, program->shader, program->groups, buffers, BUFFERS))
        return words;
    free(words);
    return NULL;
}

void random_program_compare(const random_program *program, const test_target *t)
{
    rf_blob *text;
    if (getenv("REFRACT_TEST_DUMP") && rf_shader_disassemble(program->shader, &text, NULL) == RF_OK) {
        fputs(text->data, stdout);
        rf_blob_destroy(text);
    }
    size_t count;
    uint32_t *want = random_program_run(program, test_reference(t->wave_size), &count);
    uint32_t *got = random_program_run(program, t, &count);
    for (size_t i = 0; got && i < count; i++)
        if (got[i] != want[i])
            fail_msg("seed %" PRIu64 ", %s: word %zu of %zu is 0x%08x, but 0x%08x on ref", program->seed, t->name, i,
                     count, got[i], want[i]);
    free(want);
    free(got);
}
