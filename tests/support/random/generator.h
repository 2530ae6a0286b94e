/* What the parts of the generator of random programs share. Three rules keep results independent of scheduling: a
 * thread stores only to its own words and texel; atomics that share a word commute and their results go unused; and
 * groupshared memory is written only between two barriers, where no other thread reads that word. */
#ifndef TEST_RANDOM_GENERATOR_H
#define TEST_RANDOM_GENERATOR_H

#include "support/random/program.h"

enum { INPUT, OWN, TOTALS, FLAGS, BUFFERS, CANVAS = BUFFERS, PICTURE, RESOURCES };
enum { INPUT_WORDS = 1024, OWN_WORDS = 8, TOTAL_WORDS = 80, LOCAL_WORDS = 8, TABLE_WORDS = 16 };
enum { PICTURE_WIDTH = 37, PICTURE_HEIGHT = 11 };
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
    uint32_t size[3], groups[3], group_threads, threads;
    uint32_t bindings[RESOURCES], shared, digest, table, helpers[HELPERS], helper_count;
    bool interleaved; /* a thread's own words are `threads` apart, not adjacent */
    bool digest_in_memory;
    bool cooperates; /* it has barriers and groupshared memory */

    /* Of the function being built. */
    rf_val group, thread, local_index, array;
    uint32_t result_count;
    value values[MOST_VALUES];
    uint32_t value_count;
    exit_target exits[2 * MOST_DEPTH];
    uint32_t exit_count, first_exit; /* those below first_exit have barriers, and divergent lanes may not take them */
    bool converged, may_return;
    int budget;
} generator;

static inline uint32_t below(generator *g, uint32_t n)
{
    return (uint32_t)(test_random(&g->state) % n);
}

static inline bool one_in(generator *g, uint32_t n)
{
    return below(g, n) == 0;
}

#define CHOOSE(g, array) ((array)[below(g, RF_COUNT(array))])

static inline rf_val binary(generator *g, rf_op op, rf_val x, rf_val y)
{
    return rf_build(g->b, op, (rf_val[]){x, y}, 2, NULL, 0, NULL);
}

static inline rf_val with(generator *g, rf_op op, rf_val x, uint32_t constant)
{
    return binary(g, op, x, rf_u32(g->b, constant));
}

static inline rf_val system_value(generator *g, rf_sysval_id which, uint32_t component)
{
    return rf_sysval(g->b, RF_WITH(.sysval = which, .component = component));
}

static inline rf_val variable(generator *g, uint32_t index)
{
    return rf_variable(g->b, RF_WITH(.index = index));
}

static inline rf_val resource(generator *g, int which)
{
    return rf_handle(g->b, rf_u32(g->b, 0), RF_WITH(.index = g->bindings[which]));
}

/* ---- random/values.c ---- */

void random_offer(generator *g, rf_val val, bool uniform);
void random_offer_observed(generator *g, rf_val x);
value random_value(generator *g, bool uniform);
rf_val random_pick(generator *g);
rf_val random_condition(generator *g, bool uniform);

/* Makes the value count toward the thread's result. */
void random_observe(generator *g, rf_val x);
void random_store_digest(generator *g);

/* The byte offset of `count` words in an array of `words`: uniform, affine in the thread, or scattered. */
rf_val random_address(generator *g, uint32_t words, uint32_t count);

/* Arithmetic, a wave op or an access to memory that no other thread writes meanwhile. */
void random_operation(generator *g);

/* ---- random/flow.c ---- */

void random_statements(generator *g, unsigned depth);

/* ---- random/groups.c ---- */

void random_barrier(generator *g);

/* Work that the threads of a group do together. None of them may be missing. */
void random_teamwork(generator *g, unsigned depth);

/* The first thread of each group waits for the group before. */
void random_wait(generator *g);

#endif
