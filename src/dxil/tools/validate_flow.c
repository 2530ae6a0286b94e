/* Checks that definitions dominate their uses. The structurizer gives the dominators, and fails by itself on
 * irreducible flow and incomplete phis. */
#include "dxil/to_ir/structurize.h"
#include "dxil/tools/validate.h"

/* A node's subtree of the dominator tree, as a range of preorder numbers. */
typedef struct subtree {
    uint32_t first, size, used;
} subtree;

typedef struct checker {
    dxil_place at;
    const subtree *subtrees;
    uint32_t *defined_in; /* by instruction: 1 + its node, once the walk has passed it */
} checker;

static const subtree *number_subtrees(rf_job *job, const flow_graph *graph)
{
    subtree *subtrees = RF_NEW(job, subtree, graph->count);
    for (uint32_t n = graph->count; --n;)
        subtrees[graph->nodes[n].dominator].size += ++subtrees[n].size;
    subtrees[0].size++;
    for (uint32_t n = 1; n < graph->count; n++) {
        subtree *parent = &subtrees[graph->nodes[n].dominator];
        subtrees[n].first = parent->first + 1 + parent->used;
        parent->used += subtrees[n].size;
    }
    return subtrees;
}

static void check_use(const checker *c, uint32_t number, uint32_t node)
{
    const dxil_value *value = dxil_value_at(c->at.module, c->at.function, number);
    if (value->kind != DXIL_VALUE_INST)
        return;
    uint32_t home = c->defined_in[value->index];
    if (!home || c->subtrees[node].first - c->subtrees[home - 1].first >= c->subtrees[home - 1].size)
        DXIL_INVALID(&c->at, "%%%u is not defined on every path to this use", value->index);
}

void dxil_validate_flow(rf_job *job, const dxil_module *module, const dxil_function *function)
{
    const flow_graph graph = dxil_structurize(job, module, function);
    checker c = {{job, module, function}, number_subtrees(job, &graph), RF_NEW(job, uint32_t, function->inst_count)};
    if (graph.nodes[0].first_in != DXIL_NONE)
        DXIL_INVALID(&c.at, "a branch leads to its first block");
    for (uint32_t n = 0; n < graph.count; n++) {
        const flow_node *node = &graph.nodes[n];
        for (const dxil_inst *inst = node->insts; inst <= node->terminator; inst++) {
            c.at.inst = inst;
            for (uint32_t i = 0; inst->code != DXIL_INST_PHI && i < dxil_value_operands(inst); i++)
                check_use(&c, inst->args[i], n);
            c.defined_in[inst - function->insts] = n + 1;
        }
        /* A phi uses its input at the end of the block that it comes from. */
        for (uint32_t e = node->first_edge; e < node->first_edge + node->edge_count; e++) {
            const flow_node *target = &graph.nodes[graph.edges[e].to];
            for (uint32_t k = 0; k < target->phi_count; k++) {
                c.at.inst = &target->insts[k];
                check_use(&c, graph.edges[e].inputs[k], n);
            }
        }
    }
}
