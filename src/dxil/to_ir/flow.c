/* Writes a function's control flow from the structurizer's tree, with a stack of steps in place of recursion.
 * Phi inputs, and values that outlive their loop, become the arguments of breaks and continues. */
#include "dxil/to_ir/structurize.h"
#include "dxil/to_ir/vectors.h"

/* After this many ifs in the else arms of one another, the rest of the chain is written as a sequence. */
enum { MAX_CHAIN = 8 };

typedef enum step_kind { STEP_EDGE, STEP_FOLLOWER, STEP_ELSE, STEP_CASE, STEP_END } step_kind;

/* Where code is being written: `follower` is the merge follower that running off the enclosing ifs would reach. */
typedef struct surroundings {
    uint32_t follower, ifs;
} surroundings;

typedef struct step {
    step_kind kind;
    uint32_t index; /* an edge, a node, or the number of constants */
    union {
        surroundings around;
        const rf_val *constants;
    };
} step;

typedef struct labels {
    rf_label block, loop;
    uint32_t arm; /* scratch: its position among the edges of a switch */
} labels;

typedef struct writer {
    lowering *l;
    flow_graph graph;
    labels *labels;
    RF_ARRAY(step) steps;
    rf_words passed;
} writer;

static const surroundings nowhere = {DXIL_NONE, 0};

static void plan(writer *w, step next)
{
    RF_PUSH(w->l->job, &w->steps, next);
}

/* ---- Passing values ---- */

/* Adds `value` to what is passed, on its way to becoming `target`. */
static void pass(writer *w, uint32_t value, uint32_t target)
{
    lowering *l = w->l;
    rf_type scalar = lower_source(l, value)->scalar;
    if (scalar && scalar != RF_HANDLE) {
        RF_PUSH(l->job, &w->passed, lower_value(l, value));
        return;
    }
    if (lower_is_long(l, lower_source(l, value)->type)) {
        const rf_val *splat = lower_splat_of(l, target);
        if (splat)
            RF_PUSH(l->job, &w->passed, *splat);
        return;
    }
    lowered whole = lower_whole(l, value);
    /* Only a library that is still to be linked may choose between resources. */
    if (scalar && value != target && !l->values[target].origin && l->module->info.model_minor == DXIL_UNLINKED_MODEL)
        l->values[target] = lower_as_bits(whole);
    if (lower_has_leaves(l, value))
        lower_flatten(l, value, &w->passed);
    else if (l->values[target].val && lower_has_leaves(l, target))
        LOWER_FAIL(l, UNSUPPORTED, "a phi mixes a resource with other values");
    else
        RF_PUSH(l->job, &w->passed, lower_join(l, &l->values[target], whole));
}

/* Takes the value's scalars from position *at of what was passed. */
static void receive(writer *w, uint32_t value, uint32_t *at)
{
    lowering *l = w->l;
    if (lower_is_long(l, lower_source(l, value)->type)) {
        rf_val *splat = lower_splat_of(l, value);
        if (splat && *at < w->passed.count)
            *splat = w->passed.at[(*at)++];
        return;
    }
    bool has_leaves = lower_has_leaves(l, value);
    uint32_t type = lower_source(l, value)->type, count = has_leaves ? lower_layout_of(l, type)->leaf_count : 1;
    if (count > w->passed.count - *at)
        LOWER_FAIL(l, UNSUPPORTED, "a phi mixes a resource with other values");
    l->values[value].val = has_leaves ? lower_assemble(l, type, w->passed.at + *at).val : w->passed.at[*at];
    *at += count;
}

static uint32_t receive_phis(writer *w, const flow_node *node)
{
    uint32_t at = 0;
    for (uint32_t k = 0; k < node->phi_count; k++)
        receive(w, node->insts[k].result, &at);
    return at;
}

static void write_return(writer *w, const dxil_inst *in)
{
    lowering *l = w->l;
    const rf_function_desc *desc = &ir_builder_function(l->b)->desc;
    w->passed.count = 0;
    if (in && in->count && lower_is_long(l, lower_source(l, in->args[0])->type))
        lower_store_long(l, (lowered){rf_u32(l->b, 0), desc->param_count - 1, FROM_PARAMETER}, in->args[0], 0);
    else if (in && in->count)
        lower_flatten(l, in->args[0], &w->passed);
    while (w->passed.count < desc->result_count)
        RF_PUSH(l->job, &w->passed, rf_uninit(l->b, RF_WITH(.type = desc->results[w->passed.count])));
    rf_return(l->b, w->passed.at, w->passed.count);
}

/* ---- Terminators ---- */

static bool is_in_place(const writer *w, const flow_edge *edge)
{
    return edge->to > edge->from && w->graph.nodes[edge->to].placement == FLOW_IN_PLACE;
}

static uint32_t weight(const writer *w, uint32_t edge)
{
    return is_in_place(w, &w->graph.edges[edge]) ? w->graph.nodes[w->graph.edges[edge].to].size : 0;
}

/* Every arm ends in a jump, so the heavier one can follow the if in place of being its else. That bounds the depth, but
 * an if with an else is what targets like best where the arms meet right after it. */
static void write_branch(writer *w, const flow_node *node, surroundings around)
{
    rf_builder *b = w->l->b;
    rf_val condition = lower_arg(w->l, node->terminator, 0);
    uint32_t first = node->first_edge, second = first + 1;
    uint32_t light = weight(w, second) < weight(w, first) ? second : first, heavy = first + second - light;
    bool meets = weight(w, light) || w->graph.edges[light].to == around.follower;
    if (around.follower != DXIL_NONE && meets && around.ifs < MAX_CHAIN) {
        around.ifs++;
        rf_if(b, condition);
        plan(w, (step){STEP_END});
        plan(w, (step){STEP_EDGE, second, {around}});
        plan(w, (step){STEP_ELSE});
        plan(w, (step){STEP_EDGE, first, {around}});
        return;
    }
    if (!weight(w, heavy) && w->graph.edges[light].to <= w->graph.edges[light].from) { /* `continue` goes last */
        heavy = light;
        light = first + second - heavy;
    }
    rf_if(b, light == first ? condition : rf_inot(b, condition));
    plan(w, (step){STEP_EDGE, heavy, {around}});
    plan(w, (step){STEP_END});
    plan(w, (step){STEP_EDGE, light, {nowhere}});
}

/* One arm for each edge. The first edge is the default's, and its other cases are left out. */
static void write_switch(writer *w, const flow_node *node, surroundings around)
{
    lowering *l = w->l;
    const dxil_inst *in = node->terminator;
    const uint32_t cases = in->count / 2, arms = node->edge_count;
    uint32_t *starts = RF_NEW(l->job, uint32_t, arms + 1);
    rf_val *constants = RF_NEW(l->job, rf_val, cases);
    for (uint32_t arm = 0; arm < arms; arm++)
        w->labels[w->graph.edges[node->first_edge + arm].to].arm = arm;
    for (uint32_t i = 1; i < cases; i++)
        starts[w->labels[w->graph.node_of[dxil_successor(in, i)]].arm]++;
    for (uint32_t arm = 1; arm <= arms; arm++)
        starts[arm] += starts[arm - 1];

    const bool wide = dxil_is_wide(dxil_type_of(l->module, l->function, in->args[0]));
    rf_val selector = wide ? lower_wide_selector(l, in) : lower_arg(l, in, 0);
    const rf_type type = rf_type_of(l->b, selector) == RF_BOOL ? RF_I32 : rf_type_of(l->b, selector);
    for (uint32_t i = cases; --i;)
        constants[--starts[w->labels[w->graph.node_of[dxil_successor(in, i)]].arm]] =
            rf_imm(l->b, type, wide ? i : lower_source(l, in->args[2 * i])->bits);
    rf_switch(l->b, rf_u2u(l->b, type, selector));
    plan(w, (step){STEP_END});
    plan(w, (step){STEP_EDGE, node->first_edge, {around}});
    plan(w, (step){STEP_CASE});
    for (uint32_t arm = arms; --arm;) {
        plan(w, (step){STEP_EDGE, node->first_edge + arm, {around}});
        plan(w, (step){STEP_CASE, starts[arm + 1] - starts[arm], .constants = constants + starts[arm]});
    }
}

/* ---- Nodes and edges ---- */

/* Returns the surroundings inside the blocks. */
static surroundings open_blocks(writer *w, const uint32_t *followers, uint32_t count, surroundings around)
{
    while (count--) {
        w->labels[followers[count]].block = rf_block(w->l->b);
        plan(w, (step){STEP_FOLLOWER, followers[count], {around}});
        around = (surroundings){followers[count], 0};
    }
    return around;
}

static void open_loop(writer *w, uint32_t n)
{
    const flow_node *node = &w->graph.nodes[n];
    w->passed.count = 0;
    for (uint32_t k = 0; k < node->phi_count; k++)
        pass(w, node->insts[k].result, node->insts[k].result);
    rf_label loop = w->labels[n].loop = rf_loop(w->l->b, w->passed.at, w->passed.count);
    for (uint32_t k = 0; k < w->passed.count; k++)
        w->passed.at[k] = loop + k;
    receive_phis(w, node);
    plan(w, (step){STEP_END});
}

/* The node's phis have their values. */
static void write_node(writer *w, uint32_t n, surroundings around)
{
    const flow_node *node = &w->graph.nodes[n];
    if (node->is_header) {
        open_blocks(w, node->followers + node->merge_count, node->exit_count, around);
        open_loop(w, n);
        around = nowhere;
    }
    lower_insts(w->l, node->insts + node->phi_count, node->terminator);
    lower_notes(w->l, node->terminator);
    around = open_blocks(w, node->followers, node->merge_count, around);
    if (!node->edge_count)
        write_return(w, node->terminator);
    else if (node->edge_count == 1)
        plan(w, (step){STEP_EDGE, node->first_edge, {around}});
    else if (node->terminator->code == DXIL_INST_BRANCH)
        write_branch(w, node, around);
    else
        write_switch(w, node, around);
}

static void write_edge(writer *w, const flow_edge *edge, surroundings around)
{
    lowering *l = w->l;
    const flow_node *source = &w->graph.nodes[edge->from], *target = &w->graph.nodes[edge->to];
    lower_insts(l, source->terminator, source->terminator);
    if (source->edge_count > 1)
        lower_note_arm(l, source->terminator, (uint32_t)(edge - w->graph.edges) - source->first_edge);
    if (target->placement == FLOW_RETURN) {
        lower_notes(l, target->terminator);
        write_return(w, NULL);
        return;
    }
    if (l->has_long_vectors)
        lower_long_phis(l, target->insts, edge->inputs, target->phi_count);
    w->passed.count = 0;
    for (uint32_t k = 0; k < target->phi_count; k++)
        pass(w, edge->inputs[k], target->insts[k].result);
    if (edge->to <= edge->from) {
        rf_continue(l->b, w->labels[edge->to].loop, w->passed.at, w->passed.count);
    } else if (target->placement == FLOW_IN_PLACE) {
        receive_phis(w, target);
        write_node(w, edge->to, around);
    } else {
        for (uint32_t k = 0; k < target->escaping.count; k++)
            pass(w, target->escaping.at[k], target->escaping.at[k]);
        rf_break(l->b, w->labels[edge->to].block, w->passed.at, w->passed.count);
    }
}

static void write_follower(writer *w, uint32_t n, surroundings around)
{
    const flow_node *node = &w->graph.nodes[n];
    uint32_t count = ir_pending_results(w->l->b);
    w->passed.count = 0;
    RF_RESERVE(w->l->job, &w->passed, count);
    w->passed.count = count;
    rf_end(w->l->b, w->passed.at);
    uint32_t at = receive_phis(w, node);
    for (uint32_t k = 0; k < node->escaping.count; k++)
        receive(w, node->escaping.at[k], &at);
    write_node(w, n, around);
}

void lower_body(lowering *l)
{
    writer w = {.l = l, .graph = dxil_structurize(l->job, l->module, l->function)};
    w.labels = RF_NEW(l->job, labels, w.graph.count);
    RF_RESERVE(l->job, &w.passed, 16);
    write_node(&w, 0, nowhere);
    while (w.steps.count) {
        const step next = w.steps.at[--w.steps.count];
        switch (next.kind) {
        case STEP_EDGE: write_edge(&w, &w.graph.edges[next.index], next.around); break;
        case STEP_FOLLOWER: write_follower(&w, next.index, next.around); break;
        case STEP_ELSE: rf_else(l->b); break;
        case STEP_CASE: rf_case(l->b, next.constants, next.index); break;
        case STEP_END: rf_end(l->b, NULL); break;
        }
    }
}
