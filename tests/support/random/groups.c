/* What threads of random programs do together, in the shapes that DXC gives engine code: a loop carries little more
 * than its counter, nothing need stand between its start and a barrier, and its test comes last. */
#include "support/random/generator.h"

void random_barrier(generator *g)
{
    rf_barrier(g->b, RF_WITH(.exec_scope = RF_SCOPE_GROUP, .memory_scope = RF_SCOPE_GROUP, .memory = RF_MEMORY_SHARED));
}

static rf_val load_slot(generator *g, rf_val slot)
{
    rf_val offset = with(g, RF_OP_imul, slot, 4);
    return rf_load(g->b, variable(g, g->shared), offset, RF_WITH(.type = RF_I32));
}

static void store_slot(generator *g, rf_val slot, rf_val x)
{
    rf_val offset = with(g, RF_OP_imul, slot, 4);
    rf_store(g->b, variable(g, g->shared), offset, &x, 1, NULL);
}

static void repeat_if(generator *g, rf_val more, rf_label loop, const rf_val *next, uint32_t count)
{
    rf_if(g->b, more);
    rf_continue(g->b, loop, next, count);
    rf_end(g->b, NULL);
    rf_end(g->b, NULL);
}

static void write_shared(generator *g)
{
    rf_val x = random_pick(g);
    random_barrier(g);
    rf_if(g->b, one_in(g, 2) ? random_condition(g, false) : rf_imm(g->b, RF_BOOL, 1));
    if (one_in(g, 3)) {
        rf_val offset = random_address(g, g->group_threads + 4, 1);
        rf_atomic(g->b, variable(g, g->shared), offset, x, RF_NONE, RF_WITH(.atomic = below(g, RF_ATOMIC_UMAX + 1)));
    } else {
        store_slot(g, with(g, RF_OP_iadd, g->local_index, below(g, 5)), x);
    }
    rf_end(g->b, NULL);
    random_barrier(g);
}

/* Every thread goes round equally often, even where the counter starts at its own index. */
static void tiles(generator *g, unsigned depth)
{
    const uint32_t visible = g->value_count, first_exit = g->first_exit, carried = 1 + one_in(g, 3);
    const uint32_t barriers = 1 + below(g, 7); /* a bit each for the start, the middle and the end */
    const bool uniform = one_in(g, 3);
    rf_val values[] = {uniform ? rf_u32(g->b, 0) : g->local_index, random_pick(g)};
    rf_label loop = rf_loop(g->b, values, carried);
    g->first_exit = g->exit_count;
    for (uint32_t k = 0; k < carried; k++)
        random_offer(g, loop + k, uniform && !k);
    for (uint32_t place = 0; place < 3; place++) {
        if (barriers >> place & 1)
            random_barrier(g);
        if (place == 0)
            random_observe(g, loop);
        if (place < 2 && one_in(g, 2))
            random_statements(g, depth + 1);
    }
    values[0] = with(g, RF_OP_iadd, loop, g->group_threads);
    values[1] = random_pick(g);
    repeat_if(g, with(g, RF_OP_ult, values[0], (2 + below(g, 2)) * g->group_threads), loop, values, carried);
    g->value_count = visible;
    g->first_exit = first_exit;
}

typedef enum pattern { SCAN, REDUCTION, BUTTERFLY, PATTERNS } pattern;

/* A step of Hillis and Steele's scan, of a tree reduction, or of a bitonic merge. */
static void combine_slots(generator *g, pattern which, rf_val distance)
{
    static const rf_op partners[] = {[SCAN] = RF_OP_isub, [REDUCTION] = RF_OP_iadd, [BUTTERFLY] = RF_OP_ixor};
    rf_val partner = binary(g, partners[which], g->local_index, distance);
    rf_val takes_part = with(g, RF_OP_ult, partner, g->group_threads);
    rf_val own = load_slot(g, g->local_index);
    rf_val other = load_slot(g, rf_select(g->b, takes_part, partner, g->local_index));
    rf_val result = binary(g, RF_OP_iadd, own, other);
    if (which == REDUCTION)
        takes_part = binary(g, RF_OP_iand, takes_part, binary(g, RF_OP_ult, g->local_index, distance));
    if (which == BUTTERFLY) {
        rf_val least = binary(g, RF_OP_umin, own, other), most = binary(g, RF_OP_umax, own, other);
        result = rf_select(g->b, binary(g, RF_OP_ult, g->local_index, partner), least, most);
    }
    random_barrier(g);
    rf_if(g->b, takes_part);
    store_slot(g, g->local_index, result);
    rf_end(g->b, NULL);
}

static void log_steps(generator *g)
{
    const pattern which = (pattern)below(g, PATTERNS);
    const bool opens_with_barrier = one_in(g, 2);
    uint32_t widest = 1;
    while (2 * widest < g->group_threads)
        widest *= 2;
    random_barrier(g);
    store_slot(g, g->local_index, random_pick(g));
    if (!opens_with_barrier)
        random_barrier(g);
    rf_label distance = rf_loop(g->b, (rf_val[]){rf_u32(g->b, which == SCAN ? 1 : widest)}, 1);
    if (opens_with_barrier)
        random_barrier(g);
    combine_slots(g, which, distance);
    if (!opens_with_barrier)
        random_barrier(g);
    rf_val next = with(g, which == SCAN ? RF_OP_ishl : RF_OP_ushr, distance, 1);
    repeat_if(g, with(g, RF_OP_ult, with(g, RF_OP_isub, next, 1), widest), distance, &next, 1);
    if (opens_with_barrier)
        random_barrier(g);
    random_offer_observed(g, load_slot(g, g->local_index));
}

/* Four neighbours are in one wave at every size, so a fence is enough between them. */
static void swap_across_fence(generator *g)
{
    random_barrier(g);
    store_slot(g, g->local_index, random_pick(g));
    rf_barrier(g->b, RF_WITH(.memory_scope = RF_SCOPE_GROUP, .memory = RF_MEMORY_SHARED));
    random_offer_observed(g, load_slot(g, with(g, RF_OP_ixor, g->local_index, 1 + below(g, 3))));
    random_barrier(g);
}

void random_teamwork(generator *g, unsigned depth)
{
    const uint32_t kind = below(g, 8);
    if (kind < 4 && depth < MOST_DEPTH)
        tiles(g, depth);
    else if (kind == 4)
        log_steps(g);
    else if (kind == 5)
        swap_across_fence(g);
    else
        write_shared(g);
}

/* A group's flag is the word after that of the group before, and the first word is set from the start. */
void random_wait(generator *g)
{
    rf_val flags = resource(g, FLAGS), zero = rf_u32(g->b, 0);
    rf_val before = with(g, RF_OP_imul, g->group, 4);
    rf_if(g->b, with(g, RF_OP_ieq, g->local_index, 0));
    rf_label done = rf_block(g->b), spin = rf_loop(g->b, NULL, 0);
    rf_val seen = rf_buf_atomic(g->b, flags, RF_NONE, before, zero, RF_NONE, RF_WITH(.atomic = RF_ATOMIC_OR));
    rf_if(g->b, with(g, RF_OP_ine, seen, 0));
    rf_break(g->b, done, &seen, 1);
    rf_end(g->b, NULL);
    rf_continue(g->b, spin, NULL, 0);
    rf_end(g->b, NULL);
    rf_end(g->b, &seen);
    rf_val sum = with(g, RF_OP_ior, binary(g, RF_OP_iadd, seen, random_pick(g)), 1);
    rf_buf_atomic(g->b, flags, RF_NONE, with(g, RF_OP_iadd, before, 4), sum, RF_NONE,
                  RF_WITH(.atomic = RF_ATOMIC_EXCHANGE));
    rf_end(g->b, NULL);
}
