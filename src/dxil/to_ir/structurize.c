/* The structurizer: Ramsey's translation of the dominator tree ("Beyond Relooper", ICFP 2022), with a rule for loop
 * exits. It duplicates no block and never recurses. Nodes are numbered in reverse post-order, so a dominator and a
 * loop's header have lower numbers than what they hold. */
#include "dxil/to_ir/structurize.h"

#include "base/map.h"

#include <string.h>

enum { HAS_WAVE_OP = 1, HAS_BARRIER = 2 };

/* What only the analysis needs to know of a node. Loops are named by their headers; DXIL_NONE is no loop. */
typedef struct facts {
    uint32_t idom, depth;
    uint32_t skip;          /* a further dominator: Myers's skew-binary pointers find any in logarithmic time */
    uint32_t forward_edges; /* into it */
    uint32_t loop;          /* the innermost natural loop that holds it, other than its own */
    uint32_t loop_depth;    /* counts its own */
    uint32_t set;           /* union-find, while loops are collected */
    uint32_t main_exit;     /* of a header */
    uint32_t reach;         /* the least depth of a dominator whose own edges its subtree's edges meet */
    uint32_t effects;       /* HAS_... in its subtree */
    uint32_t parent;
    uint32_t scope;              /* the innermost loop that its code is written in, other than its own */
    uint32_t position, loop_end; /* in the order of writing */
} facts;

typedef struct analysis {
    dxil_place place;
    rf_job *job;
    flow_graph graph;
    flow_node *nodes;
    flow_edge *edges;
    facts *facts;
    bool has_loops, effects_known;
    rf_words work;
    uint32_t *defined_in; /* by the function's value: 1 + the innermost loop that it is written in, or 0 */
    rf_map escapes;       /* the pairs of exit follower and value that are listed */
} analysis;

#define FOR_EDGES_IN(a, node, edge) \
    for (flow_edge *edge = edge_at(a, (a)->nodes[node].first_in); edge; edge = edge_at(a, edge->next_in))
#define FOR_EDGES_OUT(a, node, edge)                                 \
    for (flow_edge *edge = (a)->edges + (a)->nodes[node].first_edge; \
         edge < (a)->edges + (a)->nodes[node].first_edge + (a)->nodes[node].edge_count; edge++)

static flow_edge *edge_at(const analysis *a, uint32_t index)
{
    return index == DXIL_NONE ? NULL : &a->edges[index];
}

static const dxil_inst *terminator_of(const dxil_function *function, uint32_t block)
{
    return &function->insts[function->blocks[block].first + function->blocks[block].count - 1];
}

/* ---- The graph ---- */

/* Returns an upper bound on the number of edges. */
static size_t order_nodes(analysis *a)
{
    const dxil_function *function = a->place.function;
    uint32_t blocks = function->block_count, depth = 0, done = 0;
    uint32_t *node_of = a->graph.node_of = rf_alloc(a->job, sizeof(uint32_t) * 3 * blocks);
    uint32_t *stack = node_of + blocks, *post_order = stack + blocks;
    memset(node_of, 0xff, sizeof(uint32_t) * blocks);

    /* While a block is on the stack, node_of counts the successors that remain. The last goes first, which keeps the
     * order of the source. */
    size_t edges = node_of[0] = dxil_successor_count(terminator_of(function, 0));
    stack[depth++] = 0;
    while (depth) {
        uint32_t block = stack[depth - 1];
        if (!node_of[block]) {
            post_order[done++] = stack[--depth];
            continue;
        }
        uint32_t next = dxil_successor(terminator_of(function, block), --node_of[block]);
        if (node_of[next] == DXIL_NONE) {
            edges += node_of[next] = dxil_successor_count(terminator_of(function, next));
            stack[depth++] = next;
        }
    }

    a->graph.count = done;
    a->nodes = a->graph.nodes = RF_NEW(a->job, flow_node, done);
    for (uint32_t n = 0; n < done; n++) {
        uint32_t block = post_order[done - 1 - n];
        flow_node *node = &a->nodes[n];
        node_of[block] = n;
        node->insts = &function->insts[function->blocks[block].first];
        node->terminator = terminator_of(function, block);
        node->first_in = DXIL_NONE;
        node->size = 1;
        while (node->insts[node->phi_count].code == DXIL_INST_PHI)
            node->phi_count++;
    }
    return edges;
}

static void link_edges(analysis *a, size_t bound)
{
    a->edges = a->graph.edges = rf_alloc(a->job, sizeof(flow_edge) * bound);
    uint32_t count = 0;
    for (uint32_t n = 0; n < a->graph.count; n++) {
        flow_node *node = &a->nodes[n];
        node->first_edge = count;
        for (uint32_t i = 0, successors = dxil_successor_count(node->terminator); i < successors; i++) {
            uint32_t to = a->graph.node_of[dxil_successor(node->terminator, i)];
            flow_node *target = &a->nodes[to];
            if (target->first_in != DXIL_NONE && a->edges[target->first_in].from == n)
                continue;
            a->edges[count] = (flow_edge){n, to, target->first_in, NULL};
            target->first_in = count++;
            if (to > n)
                a->facts[to].forward_edges++;
            else
                target->is_header = a->has_loops = true;
        }
        node->edge_count = count - node->first_edge;
    }
}

/* Transposes the phis of a node into rows, one for each edge. `row_of` is scratch space, by node. */
static void sort_phi_inputs(analysis *a, uint32_t n, uint32_t *row_of)
{
    const flow_node *node = &a->nodes[n];
    size_t rows = 0, width = node->phi_count;
    FOR_EDGES_IN (a, n, edge)
        row_of[edge->from] = (uint32_t)++rows;
    for (a->place.inst = node->insts; a->place.inst < node->insts + width; a->place.inst++)
        if (a->place.inst->count / 2 < rows || n == 0)
            dxil_fail(&a->place, RF_ERR_MALFORMED, "the phi does not list its block's predecessors");
    a->place.inst = NULL;

    /* Row 0 takes the inputs from blocks that are unreachable, or are no predecessors. */
    uint32_t *table = rf_alloc(a->job, sizeof(uint32_t) * (rows + 1) * width);
    memset(table, 0xff, sizeof(uint32_t) * (rows + 1) * width);
    for (size_t k = 0; k < width; k++) {
        const dxil_inst *phi = &node->insts[k];
        for (uint32_t i = 0; i < phi->count; i += 2) {
            uint32_t from = a->graph.node_of[phi->args[i + 1]];
            table[(from == DXIL_NONE ? 0 : row_of[from]) * width + k] = phi->args[i];
        }
    }
    FOR_EDGES_IN (a, n, edge) {
        edge->inputs = table + row_of[edge->from] * width;
        row_of[edge->from] = 0;
        for (size_t k = 0; k < width; k++)
            if (edge->inputs[k] == DXIL_NONE) {
                a->place.inst = &node->insts[k];
                dxil_fail(&a->place, RF_ERR_MALFORMED, "the phi does not list its block's predecessors");
            }
    }
}

/* ---- Dominators and loops ---- */

static uint32_t dominator_at_depth(const facts *f, uint32_t n, uint32_t depth)
{
    while (f[n].depth > depth)
        n = f[f[n].skip].depth >= depth ? f[n].skip : f[n].idom;
    return n;
}

static uint32_t common_dominator(const facts *f, uint32_t x, uint32_t y)
{
    x = dominator_at_depth(f, x, f[y].depth);
    y = dominator_at_depth(f, y, f[x].depth);
    while (x != y) {
        bool far = f[x].skip != f[y].skip;
        x = far ? f[x].skip : f[x].idom;
        y = far ? f[y].skip : f[y].idom;
    }
    return x;
}

/* One pass over the forward edges is enough if the graph is reducible, which find_loops then checks. */
static void find_dominators(analysis *a)
{
    facts *f = a->facts;
    for (uint32_t n = 1; n < a->graph.count; n++) {
        uint32_t idom = DXIL_NONE;
        FOR_EDGES_IN (a, n, edge)
            if (edge->from < n)
                idom = idom == DXIL_NONE ? edge->from : common_dominator(f, idom, edge->from);
        uint32_t skip = f[idom].skip;
        f[n].idom = a->nodes[n].dominator = idom;
        f[n].depth = f[idom].depth + 1;
        f[n].skip = f[idom].depth - f[skip].depth == f[skip].depth - f[f[skip].skip].depth ? f[skip].skip : idom;
    }
}

static uint32_t find_set(facts *f, uint32_t n)
{
    while (f[n].set != n)
        n = f[n].set = f[f[n].set].set;
    return n;
}

/* Inner loops come first, and each then stands as one node for the loops around it. */
static void collect_loop(analysis *a, uint32_t header)
{
    facts *f = a->facts;
    FOR_EDGES_IN (a, header, edge) {
        if (edge->from < header)
            continue;
        if (dominator_at_depth(f, edge->from, f[header].depth) != header) {
            a->place.inst = a->nodes[edge->from].terminator;
            dxil_fail(&a->place, RF_ERR_MALFORMED, "the control flow is irreducible: this loop has several entries");
        }
        RF_PUSH(a->job, &a->work, edge->from);
    }
    while (a->work.count) {
        uint32_t n = find_set(f, a->work.at[--a->work.count]);
        if (n == header)
            continue;
        f[n].set = f[n].loop = header;
        FOR_EDGES_IN (a, n, edge)
            if (edge->from < n)
                RF_PUSH(a->job, &a->work, edge->from);
    }
}

static uint32_t innermost_loop(const analysis *a, uint32_t n)
{
    return a->nodes[n].is_header ? n : a->facts[n].loop;
}

static uint32_t first_exit_from(const analysis *a, uint32_t n, uint32_t header)
{
    FOR_EDGES_OUT (a, n, edge)
        if (edge->to != header &&
            a->facts[edge->to].loop_depth - a->nodes[edge->to].is_header < a->facts[header].loop_depth)
            return edge->to;
    return DXIL_NONE;
}

static void find_loops(analysis *a)
{
    facts *f = a->facts;
    for (uint32_t n = a->graph.count; n--;) {
        f[n].set = n;
        if (a->nodes[n].is_header)
            collect_loop(a, n);
    }
    for (uint32_t n = 0; n < a->graph.count; n++) {
        f[n].loop_depth = (f[n].loop == DXIL_NONE ? 0 : f[f[n].loop].loop_depth) + a->nodes[n].is_header;
        if (f[n].loop_depth > DXIL_MAX_LOOP_DEPTH)
            dxil_fail(&a->place, RF_ERR_LIMIT, "loops nest more than %d deep", DXIL_MAX_LOOP_DEPTH);
    }
    for (uint32_t n = 0; n < a->graph.count; n++) {
        if (!a->nodes[n].is_header)
            continue;
        f[n].main_exit = DXIL_NONE;
        FOR_EDGES_IN (a, n, edge)
            if (edge->from >= n && f[n].main_exit == DXIL_NONE)
                f[n].main_exit = first_exit_from(a, edge->from, n);
        if (f[n].main_exit == DXIL_NONE)
            f[n].main_exit = first_exit_from(a, n, n);
    }
}

/* ---- Placing the nodes ---- */

/* Unoptimised code has unused loads to hang its lines on. */
static bool only_returns(const analysis *a, const flow_node *node)
{
    const dxil_inst *in = node->insts;
    while (in->code == DXIL_INST_LOAD)
        in++;
    if (in->code == DXIL_INST_JUMP)
        return a->nodes[a->edges[node->first_edge].to].placement == FLOW_RETURN;
    return in->code == DXIL_INST_UNREACHABLE || (in->code == DXIL_INST_RETURN && !in->count);
}

static uint32_t effects_of(const dxil_inst *in)
{
    if (in->code != DXIL_INST_OP || in->sub == DXIL_OP_WaveGetLaneIndex || in->sub == DXIL_OP_WaveGetLaneCount)
        return 0;
    unsigned flags = dxil_ops[in->sub].flags;
    return (flags & DXIL_OP_WAVE ? HAS_WAVE_OP : 0) | (flags & DXIL_OP_BARRIER ? HAS_BARRIER : 0);
}

static uint32_t subtree_effects(analysis *a, uint32_t root)
{
    if (!a->effects_known)
        for (uint32_t n = a->graph.count; --n;) {
            for (const dxil_inst *in = a->nodes[n].insts; in < a->nodes[n].terminator; in++)
                a->facts[n].effects |= effects_of(in);
            a->facts[a->facts[n].idom].effects |= a->facts[n].effects;
        }
    a->effects_known = true;
    return a->facts[root].effects;
}

static void find_reaches(analysis *a)
{
    facts *f = a->facts;
    for (uint32_t n = 0; n < a->graph.count; n++)
        f[n].reach = f[n].depth;
    for (uint32_t n = a->graph.count; --n;) {
        FOR_EDGES_OUT (a, n, edge)
            if (a->nodes[edge->to].placement != FLOW_RETURN)
                f[n].reach = RF_MIN(f[n].reach, f[edge->to].depth - (edge->to > n));
        f[f[n].idom].reach = RF_MIN(f[f[n].idom].reach, f[n].reach);
    }
}

/* Whether lanes that pass this node meet others before they return. */
static bool rejoins(const analysis *a, uint32_t n)
{
    return a->facts[n].reach < a->facts[n].depth;
}

/* Whether `exit` starts a block that the source wrote before a `break`: its wave ops see only the lanes that leave in
 * the same iteration. */
static bool widens(analysis *a, uint32_t exit, uint32_t header)
{
    uint32_t main_exit = a->facts[header].main_exit;
    if (main_exit == DXIL_NONE || main_exit == exit || a->nodes[main_exit].placement == FLOW_RETURN)
        return false;
    if (!rejoins(a, exit) || (a->facts[main_exit].forward_edges == 1 && !rejoins(a, main_exit)))
        return false;
    if (subtree_effects(a, exit) != HAS_WAVE_OP)
        return false;
    FOR_EDGES_IN (a, exit, edge)
        if (edge->from < exit && innermost_loop(a, edge->from) != innermost_loop(a, a->facts[exit].idom))
            return false;
    return true;
}

/* An exit that only jumps on, to a node that it does not dominate, needs no block of its own. */
static bool is_trampoline(const analysis *a, uint32_t n)
{
    const flow_node *node = &a->nodes[n];
    return node->insts[node->phi_count].code == DXIL_INST_JUMP && a->facts[n].forward_edges == 1 && !node->is_header &&
           a->facts[a->edges[node->first_edge].to].idom != n;
}

/* The outermost loop that the node leaves and does not widen, or DXIL_NONE. */
static uint32_t loop_followed(analysis *a, uint32_t n)
{
    uint32_t followed = DXIL_NONE;
    if (is_trampoline(a, n))
        return followed;
    for (uint32_t loop = innermost_loop(a, a->facts[n].idom); loop != a->facts[n].loop; loop = a->facts[loop].loop) {
        if (!widens(a, n, loop))
            followed = loop;
    }
    return followed;
}

static void place_nodes(analysis *a)
{
    facts *f = a->facts;
    for (uint32_t n = 1; n < a->graph.count; n++) {
        flow_node *node = &a->nodes[n];
        f[n].parent = f[n].idom;
        if (node->placement == FLOW_RETURN)
            continue;
        uint32_t loop = a->has_loops ? loop_followed(a, n) : DXIL_NONE;
        if (loop != DXIL_NONE) {
            node->placement = FLOW_EXIT;
            f[n].parent = loop;
            a->nodes[loop].exit_count++;
        } else if (f[n].forward_edges > 1) {
            node->placement = FLOW_MERGE;
            a->nodes[f[n].idom].merge_count++;
        }
    }

    /* Each list is filled from its end. */
    uint32_t *lists = rf_alloc(a->job, sizeof(uint32_t) * a->graph.count);
    for (uint32_t n = 0; n < a->graph.count; n++)
        a->nodes[n].followers = lists += a->nodes[n].merge_count + a->nodes[n].exit_count;
    for (uint32_t n = a->graph.count; a->has_loops && --n;)
        if (a->nodes[n].placement == FLOW_EXIT)
            *--a->nodes[f[n].parent].followers = n;
    for (uint32_t n = a->graph.count; --n;) {
        if (a->nodes[n].placement == FLOW_MERGE)
            *--a->nodes[f[n].parent].followers = n;
        a->nodes[f[n].parent].size += a->nodes[n].size;
    }
}

/* ---- Values that outlive their loop ---- */

static uint32_t innermost_scope(const analysis *a, uint32_t n)
{
    return a->nodes[n].is_header ? n : a->facts[n].scope;
}

/* Numbers the tree in preorder, so that each loop and each subtree is an interval. */
static void number_positions(analysis *a)
{
    facts *f = a->facts;
    f[0].scope = DXIL_NONE;
    for (uint32_t n = 0; n < a->graph.count; n++) {
        const flow_node *node = &a->nodes[n];
        facts *parent = &f[f[n].parent];
        if (node->placement == FLOW_EXIT) {
            f[n].scope = parent->scope;
        } else if (n) {
            f[n].scope = innermost_scope(a, f[n].parent);
            f[n].position = parent->loop_end;
            parent->loop_end += node->size;
        }
        f[n].loop_end = f[n].position + 1;
        uint32_t end = f[n].position + node->size;
        for (uint32_t k = node->exit_count; k--;) {
            uint32_t follower = node->followers[node->merge_count + k];
            f[follower].position = end -= a->nodes[follower].size;
        }
    }
}

static bool written_in(const analysis *a, uint32_t n, uint32_t loop)
{
    return a->facts[n].position >= a->facts[loop].position && a->facts[n].position < a->facts[loop].loop_end;
}

/* The exit follower through which a value from inside `loop` gets to node n, or DXIL_NONE if it is out of reach. */
static uint32_t follower_towards(const analysis *a, uint32_t loop, uint32_t n)
{
    const facts *f = a->facts;
    while (f[loop].scope != DXIL_NONE && !written_in(a, n, f[loop].scope))
        loop = f[loop].scope;
    const uint32_t *exits = a->nodes[loop].followers + a->nodes[loop].merge_count;
    for (uint32_t low = 0, high = a->nodes[loop].exit_count; low < high;) {
        uint32_t middle = low + (high - low) / 2, exit = exits[middle];
        if (f[n].position < f[exit].position)
            high = middle;
        else if (f[n].position >= f[exit].position + a->nodes[exit].size)
            low = middle + 1;
        else
            return exit;
    }
    return DXIL_NONE;
}

static void carry_out(analysis *a, uint32_t value, uint32_t loop, uint32_t user)
{
    RF_PUSH(a->job, &a->work, user);
    while (a->work.count) {
        uint32_t n = a->work.at[--a->work.count];
        uint32_t exit = written_in(a, n, loop) ? DXIL_NONE : follower_towards(a, loop, n);
        if (exit == DXIL_NONE)
            continue;
        uint32_t *listed = rf_map_slot(a->job, &a->escapes, (uint64_t)exit << 32 | value);
        if (*listed)
            continue;
        *listed = 1;
        RF_PUSH(a->job, &a->nodes[exit].escaping, value);
        FOR_EDGES_IN (a, exit, edge)
            if (edge->from < exit)
                RF_PUSH(a->job, &a->work, edge->from);
    }
}

static inline __attribute__((always_inline)) void note_uses(analysis *a, const uint32_t *values, uint32_t count,
                                                            uint32_t user, uint32_t scope)
{
    uint32_t first = a->place.module->value_count;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t loop = values[i] < first ? 0 : a->defined_in[values[i] - first];
        if (loop && loop != scope && !written_in(a, user, loop - 1))
            carry_out(a, values[i], loop - 1, user);
    }
}

/* A use can only follow its definition in this order; the lowering reports any other. */
static void find_escapes(analysis *a)
{
    a->defined_in = RF_NEW(a->job, uint32_t, a->place.function->value_count);
    uint32_t n = 0;
    while (!a->nodes[n].is_header)
        n++;
    for (; n < a->graph.count; n++) {
        const flow_node *node = &a->nodes[n];
        if (node->placement == FLOW_RETURN)
            continue;
        uint32_t scope = innermost_scope(a, n) + 1;
        for (const dxil_inst *in = node->insts; in <= node->terminator; in++) {
            if (in->code != DXIL_INST_PHI)
                note_uses(a, in->args, dxil_value_operands(in), n, scope);
            if (in->result != DXIL_NONE)
                a->defined_in[in->result - a->place.module->value_count] = scope;
        }
        FOR_EDGES_OUT (a, n, edge)
            note_uses(a, edge->inputs, a->nodes[edge->to].phi_count, n, scope);
    }
}

flow_graph dxil_structurize(rf_job *job, const dxil_module *module, const dxil_function *function)
{
    analysis a = {.place = {job, module, function}, .job = job};
    size_t edges = order_nodes(&a);
    a.facts = RF_NEW(job, facts, a.graph.count);
    link_edges(&a, edges);
    uint32_t *scratch = RF_NEW(job, uint32_t, a.graph.count);
    for (uint32_t n = a.graph.count; n--;) {
        a.facts[n].loop = DXIL_NONE;
        if (a.nodes[n].phi_count)
            sort_phi_inputs(&a, n, scratch);
        if (n && only_returns(&a, &a.nodes[n]))
            a.nodes[n].placement = FLOW_RETURN;
    }
    find_dominators(&a);
    if (a.has_loops) {
        find_loops(&a);
        find_reaches(&a);
    }
    place_nodes(&a);
    if (a.has_loops) {
        number_positions(&a);
        find_escapes(&a);
    }
    return a.graph;
}
