/* The control flow of random programs: nested scopes with exits over many levels, and calls. */
#include "support/random/generator.h"

static void pick_many(generator *g, rf_val *values, uint32_t count)
{
    for (uint32_t k = 0; k < count; k++)
        values[k] = random_pick(g);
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
    random_statements(g, depth + 1);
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
    rf_if(g->b, random_condition(g, g->converged || one_in(g, 4)));
    arm(g, depth);
    if (one_in(g, 2)) {
        rf_else(g->b);
        arm(g, depth);
    }
    rf_end(g->b, NULL);
}

static void choice(generator *g, unsigned depth)
{
    rf_val selector = random_value(g, g->converged || one_in(g, 4)).val;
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
    exit_target again = {.limit = with(g, RF_OP_urem, random_value(g, uniform).val, 5)};
    again.count = below(g, MOST_CARRIED + 1);
    pick_many(g, initial + 1, again.count);
    uint32_t visible = g->value_count;
    again.label = rf_loop(g->b, initial, again.count + 1);
    again.next = with(g, RF_OP_iadd, again.label, 1);
    for (uint32_t k = 0; k <= again.count; k++)
        random_offer(g, again.label + k, k == 0 && uniform);
    g->exits[g->exit_count++] = again;
    random_statements(g, depth + 1);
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
        random_statements(g, depth + 1);
    take_exit(g, &out);
    g->exit_count--;
    g->value_count = visible;
    rf_val results[MOST_CARRIED] = {0};
    rf_end(g->b, results);
    for (uint32_t k = 0; k < out.count; k++)
        random_offer_observed(g, results[k] ? results[k] : random_pick(g));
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
    random_offer_observed(g, first);
    random_offer(g, first + 1, false);
}

/* Divisions by a 1 that the builder does not see and LLVM does, so that they are quick to compile. */
static void add_ballast(generator *g)
{
    enum { DIVISIONS = 80 };
    const rf_val one = with(g, RF_OP_iand, with(g, RF_OP_ior, g->thread, 1), 1);
    rf_val x = with(g, RF_OP_iadd, random_pick(g), below(g, 1000));
    for (uint32_t i = 0; i < DIVISIONS; i++)
        x = binary(g, RF_OP_udiv, x, one);
    random_observe(g, x);
}

void random_statements(generator *g, unsigned depth)
{
    for (uint32_t n = 1 + below(g, 4); g->budget > 0 && (n || !depth); n -= n > 0, g->budget--) {
        if (g->features & RANDOM_BALLAST)
            add_ballast(g);
        if (g->cooperates && g->converged && one_in(g, 3))
            random_teamwork(g, depth);
        else if (depth < MOST_DEPTH && one_in(g, 3))
            scope(g, depth);
        else if (one_in(g, 10))
            call_helper(g);
        else
            random_operation(g);
    }
    random_observe(g, random_pick(g));
}
