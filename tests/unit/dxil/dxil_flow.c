/* The structurizer, on flow graphs that no HLSL gives. All devices share it, so the expected results come from a direct
 * walk of each graph. */
#include "support/bitcode.h"
#include "support/compute.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_NODES = 48, MAX_EDGES = 5, THREADS = 40, FUEL = 60, CELLS = 3, WORDS = THREADS * 2 };

/* A node computes `mixed` from three phis, from the `mixed` of a dominator, and perhaps from a local array. It then
 * takes the edge that `mixed` picks while fuel lasts, and after that edge 0, which always leads forward. */
typedef struct node {
    uint32_t edge_count, to[MAX_EDGES];
    uint32_t carried; /* the dominator whose value it sends to its successors' third phi */
    uint32_t used;    /* the dominator whose value it uses */
    uint32_t key;
    bool empty; /* it has phis and a jump, or a bare return */
    bool stores, uses_cell, votes;
    uint64_t dominators;
    uint32_t block;
} node;

typedef struct graph {
    uint32_t count;
    node nodes[MAX_NODES];
} graph;

static uint32_t below(uint64_t *seed, uint32_t limit)
{
    return (uint32_t)(test_random(seed) % limit);
}

static void add_edge(graph *g, uint32_t from, uint32_t to)
{
    g->nodes[from].to[g->nodes[from].edge_count++] = to;
}

static bool has_edge(const node *from, uint32_t to)
{
    for (uint32_t e = 0; e < from->edge_count; e++)
        if (from->to[e] == to)
            return true;
    return false;
}

static uint32_t random_dominator(uint64_t *seed, const graph *g, uint32_t n, uint32_t range)
{
    uint32_t d = n - below(seed, RF_MIN(n, range) + 1);
    while (!(g->nodes[n].dominators >> d & 1))
        d--;
    return d;
}

static void add_forward_edges(uint64_t *seed, graph *g, uint32_t range)
{
    for (uint32_t n = 1; n < g->count; n++) {
        uint32_t from = n - 1 - (below(seed, 2) ? below(seed, RF_MIN(n, range)) : 0);
        add_edge(g, g->nodes[from].edge_count < 3 ? from : n - 1, n);
    }
    for (uint32_t n = 0; n + 1 < g->count; n++) {
        uint32_t reach = below(seed, 4) ? range : MAX_NODES;
        if (below(seed, 8) < (g->nodes[n].edge_count ? 3 : 7))
            add_edge(g, n, n + 1 + below(seed, RF_MIN(g->count - n - 1, reach)));
    }
    for (uint32_t n = 0; n < g->count; n++) {
        uint64_t common = n ? UINT64_MAX : 0;
        for (uint32_t from = 0; from < n; from++)
            common &= has_edge(&g->nodes[from], n) ? g->nodes[from].dominators : UINT64_MAX;
        g->nodes[n].dominators = common | UINT64_C(1) << n;
    }
}

/* Every reducible graph is an acyclic one with further edges from nodes to their dominators. */
static void generate(uint64_t *seed, graph *g)
{
    *g = (graph){3 + below(seed, MAX_NODES - 2)};
    const uint32_t range = 2 + below(seed, 6), loopiness = 2 + below(seed, 5);
    add_forward_edges(seed, g, range);
    for (uint32_t n = 0; n < g->count; n++) {
        node *x = &g->nodes[n];
        uint32_t header = random_dominator(seed, g, n, 2 * range);
        if (x->edge_count && header && !below(seed, loopiness))
            add_edge(g, n, header);
        x->used = n ? random_dominator(seed, g, n, 3 * range) : 0;
        x->carried = random_dominator(seed, g, n, 3 * range);
        x->key = (uint32_t)test_random(seed) | 1;
        x->empty = n && x->edge_count <= 1 && !below(seed, 3);
        x->stores = !x->edge_count || !below(seed, 3);
        x->uses_cell = !below(seed, 4);
        x->votes = !below(seed, 4);
        /* Blocks come in any order, but for the entry. */
        uint32_t other = n ? 1 + below(seed, n) : 0;
        x->block = g->nodes[other].block;
        g->nodes[other].block = n;
    }
}

static void walk(const graph *g, uint32_t thread, uint32_t out[2])
{
    uint32_t mixed[MAX_NODES], cells[CELLS] = {0}, state = thread, steps = 0, carried = 0;
    for (uint32_t n = 0;;) {
        const node *x = &g->nodes[n];
        if (!x->empty) {
            state = (state + carried + (x->used == n ? 0 : mixed[x->used])) * x->key;
            state ^= state >> 15;
            if (x->uses_cell)
                state = cells[n % CELLS] += state;
            if (x->stores)
                out[n % 2] = state;
            steps++;
        }
        mixed[n] = state;
        carried = mixed[x->carried];
        if (!x->edge_count)
            return;
        n = x->to[steps < FUEL ? state % x->edge_count : 0];
    }
}

/* What a node's block leaves for others. */
enum { MIXED, STEPS, CARRIED, PHIS };

typedef struct writing {
    bitcode *m;
    const graph *g;
    bc_value outputs[MAX_NODES][PHIS];
    bc_value cells, offset;
} writing;

static void write_phis(writing *w, uint32_t n, bc_value phis[PHIS])
{
    for (int k = 0; k < PHIS; k++) {
        bc_value values[MAX_NODES * MAX_EDGES];
        uint32_t blocks[MAX_NODES * MAX_EDGES], count = 0;
        for (const node *from = w->g->nodes; from < w->g->nodes + w->g->count; from++)
            for (uint32_t e = 0; e < from->edge_count; e++)
                if (from->to[e] == n) {
                    values[count] = k == CARRIED ? w->outputs[from->carried][MIXED] : w->outputs[from - w->g->nodes][k];
                    blocks[count++] = from->block;
                }
        phis[k] = bc_phi(w->m, RF_I32, values, blocks, count);
    }
}

static void write_work(writing *w, uint32_t n, bc_value phis[PHIS])
{
    bitcode *m = w->m;
    const node *x = &w->g->nodes[n];
    bc_value state = bc_binary(m, DXIL_ADD, phis[MIXED], phis[CARRIED]), one = bc_i32(m, 1);
    if (x->used != n)
        state = bc_binary(m, DXIL_ADD, state, w->outputs[x->used][MIXED]);
    state = bc_binary(m, DXIL_MUL, state, bc_i32(m, x->key));
    state = bc_binary(m, DXIL_XOR, state, bc_binary(m, DXIL_LSHR, state, bc_i32(m, 15)));
    if (x->uses_cell) {
        bc_value cell = bc_element(m, w->cells, bc_i32(m, n % CELLS));
        state = bc_binary(m, DXIL_ADD, state, bc_load(m, cell));
        bc_store(m, cell, state);
    }
    if (x->stores)
        bc_write(m, 0, bc_binary(m, DXIL_ADD, w->offset, bc_i32(m, n % 2 * 4)), state);
    /* It is true whichever lanes take part, but it can move the block into a loop. */
    if (x->votes)
        one = bc_cast(m, DXIL_ZEXT, BC_OP(m, WaveAllTrue, RF_VOID, bc_constant(m, RF_BOOL, 1)), RF_I32);
    phis[MIXED] = state;
    phis[STEPS] = bc_binary(m, DXIL_ADD, phis[STEPS], one);
}

static void write_terminator(writing *w, const node *x, const bc_value phis[PHIS])
{
    bitcode *m = w->m;
    uint32_t blocks[MAX_EDGES];
    for (uint32_t e = 0; e < x->edge_count; e++)
        blocks[e] = w->g->nodes[x->to[e]].block;
    if (x->edge_count < 2) {
        x->edge_count ? bc_jump(m, blocks[0]) : bc_return(m);
        return;
    }
    bc_value zero = bc_i32(m, 0), has_fuel = bc_compare(m, DXIL_ICMP_ULT, phis[STEPS], bc_i32(m, FUEL));
    bc_value choice = bc_select(m, has_fuel, bc_binary(m, DXIL_UREM, phis[MIXED], bc_i32(m, x->edge_count)), zero);
    if (x->edge_count > 2 || x->key % 16 == 1)
        bc_switch(m, choice, blocks, x->edge_count);
    else if (x->key & 2)
        bc_branch(m, bc_compare(m, DXIL_ICMP_EQ, choice, zero), blocks[0], blocks[1]);
    else
        bc_branch(m, bc_compare(m, DXIL_ICMP_NE, choice, zero), blocks[1], blocks[0]);
}

static rf_shader *write_graph(rf_job *job, const graph *g)
{
    writing w = {bc_create(job, THREADS), g};
    bitcode *m = w.m;
    for (uint32_t n = 0; n < g->count; n++)
        for (int k = MIXED; k <= STEPS; k++)
            w.outputs[n][k] = bc_forward(m);
    bc_value zero = bc_i32(m, 0), phis[PHIS] = {BC_OP(m, ThreadId, RF_I32, zero), zero, zero};
    w.offset = bc_binary(m, DXIL_MUL, phis[MIXED], bc_i32(m, 8));
    w.cells = bc_array(m, CELLS);
    for (uint32_t i = 0; i < CELLS; i++)
        bc_store(m, bc_element(m, w.cells, bc_i32(m, i)), zero);
    for (uint32_t block = 0; block < g->count; block++) {
        uint32_t n = 0;
        while (g->nodes[n].block != block)
            n++;
        const node *x = &g->nodes[n];
        if (n && (x->edge_count || !x->empty))
            write_phis(&w, n, phis);
        if (!x->empty)
            write_work(&w, n, phis);
        for (int k = MIXED; k <= STEPS; k++)
            bc_resolve(m, w.outputs[n][k], phis[k]);
        write_terminator(&w, x, phis);
    }
    return bc_load_shader(m);
}

/* The devices that compile take one graph in `stride`. */
static void check_graph(rf_job *job, void *arg)
{
    const uint64_t number = *(const uint64_t *)arg, stride = 25;
    uint64_t seed = number;
    graph g;
    generate(&seed, &g);
    uint32_t want[WORDS] = {0};
    for (uint32_t thread = 0; thread < THREADS; thread++)
        walk(&g, thread, &want[2 * thread]);
    const rf_shader *shader = write_graph(job, &g);
    for (const test_target *t = test_devices(); t->device && (t == test_devices() || number % stride == 0); t++) {
        uint32_t got[WORDS] = {0};
        test_target named = *t;
        snprintf(named.name, sizeof named.name, "graph %u on %.24s", (unsigned)number, t->name);
        if (test_run(&named, shader, 1, &(test_buffer){got, sizeof got}, 1))
            CHECK_WORDS(&named, got, want, WORDS);
    }
}

/* REFRACT_GRAPHS sets the number of graphs. */
TEST(random_reducible_graphs_run_as_a_direct_walk_does)
{
    const char *wanted = getenv("REFRACT_GRAPHS");
    rf_error error;
    for (uint64_t number = 0; number < (wanted ? strtoull(wanted, NULL, 10) : 1000); number++)
        CHECK_OK(rf_run_job(NULL, &error, check_graph, &number), error);
}

/* ---- What is refused ---- */

static bc_value is_odd(bitcode *m)
{
    return bc_cast(m, DXIL_TRUNC, BC_OP(m, ThreadId, RF_I32, bc_i32(m, 0)), RF_BOOL);
}

typedef struct compilation {
    const rf_shader *shader;
    rf_status status;
    rf_error error;
} compilation;

static void *compile(void *arg)
{
    compilation *c = arg;
    rf_blob *code = NULL;
    c->status =
        rf_compile(c->shader, RF_DESC(rf_compile_desc, .target = RF_TARGET_IR, .entry = "main"), &code, &c->error);
    rf_blob_destroy(code);
    return NULL;
}

static void check_compiles_on_a_small_stack(bitcode *m, rf_status want, const char *text)
{
    compilation c = {bc_load_shader(m)};
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    assert_int_equal(pthread_create(&thread, &attributes, compile, &c), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    CHECK_FAILS(c.status, c.error, want, text);
}

JOB_TEST(a_loop_with_two_entries_is_an_error)
{
    bitcode *m = bc_create(job, 1);
    bc_branch(m, is_odd(m), 1, 2);
    bc_jump(m, 2);
    bc_branch(m, is_odd(m), 1, 3);
    bc_return(m);
    check_compiles_on_a_small_stack(m, RF_ERR_MALFORMED, "irreducible");
}

JOB_TEST(a_use_that_its_definition_does_not_dominate_is_an_error)
{
    bitcode *m = bc_create(job, 1);
    bc_value later = bc_forward(m);
    bc_write(m, 0, later, later);
    bc_resolve(m, later, bc_read(m, 0, bc_i32(m, 0)));
    bc_return(m);
    check_compiles_on_a_small_stack(m, RF_ERR_MALFORMED, "does not dominate");
}

JOB_TEST(a_phi_that_misses_a_predecessor_is_an_error)
{
    bitcode *m = bc_create(job, 1);
    bc_value zero = bc_i32(m, 0);
    bc_branch(m, is_odd(m), 1, 2);
    bc_jump(m, 2);
    bc_write(m, 0, zero, bc_phi(m, RF_I32, (bc_value[]){zero, zero}, (uint32_t[]){1, 1}, 2));
    bc_return(m);
    check_compiles_on_a_small_stack(m, RF_ERR_MALFORMED, "predecessors");
}

/* Block i opens level i, and block 2 * depth - i closes it. */
static bitcode *nest(rf_job *job, uint32_t depth, bool loops)
{
    bitcode *m = bc_create(job, 1);
    bc_jump(m, 1);
    for (uint32_t block = 1; block <= 2 * depth; block++) {
        bc_value zero = bc_i32(m, 0), word = bc_read(m, 0, zero);
        bc_write(m, 1, zero, word);
        if (loops == (block > depth))
            bc_branch(m, bc_cast(m, DXIL_TRUNC, word, RF_BOOL), block + 1, 2 * depth + 1 - block);
        else
            bc_jump(m, block + 1);
    }
    bc_return(m);
    return m;
}

JOB_TEST(deep_nests_need_no_stack)
{
    check_compiles_on_a_small_stack(nest(job, 5000, false), RF_OK, NULL);
    check_compiles_on_a_small_stack(nest(job, 1024, true), RF_OK, NULL);
    check_compiles_on_a_small_stack(nest(job, 1025, true), RF_ERR_LIMIT, "loops nest more than 1024 deep");
}
