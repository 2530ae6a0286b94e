/* Finds the nested blocks and loops that express a function's reducible flow graph. A basic block is written
 * - after the outermost loop that holds its immediate dominator but not itself, if there is one: an exit follower;
 * - or else, with several forward predecessors, after a `block` around that dominator's branch: a merge follower;
 * - or else at its only edge.
 * docs/using/dxil.md says which exits stay inside their loops, for the sake of wave ops.
 *
 * The result is a tree of nodes, one for each reachable basic block. A node's code is
 *
 *     block ... block            one for each exit follower, the last outermost   \ if it heads
 *         loop                                                                    / a loop
 *             its instructions
 *             block ... block    one for each merge follower, the last outermost
 *                 its terminator
 *
 * and each follower's code comes right after the end of its block. */
#ifndef RF_DXIL_TO_IR_STRUCTURIZE_H
#define RF_DXIL_TO_IR_STRUCTURIZE_H

#include "dxil/module.h"

#define DXIL_MAX_LOOP_DEPTH 1024

/* What a forward edge to the node becomes. */
typedef enum flow_placement {
    FLOW_IN_PLACE, /* the node's code */
    FLOW_MERGE,    /* a break to the block around its parent's terminator */
    FLOW_EXIT,     /* a break to the block around its parent's loop */
    FLOW_RETURN,   /* a return, for the node does nothing else */
} flow_placement;

/* All the ways from one node to another. It is a back edge if `to` <= `from`. */
typedef struct flow_edge {
    uint32_t from, to;
    uint32_t next_in;       /* another edge with the same `to`, or DXIL_NONE */
    const uint32_t *inputs; /* the value for each phi of `to` */
} flow_edge;

typedef struct flow_node {
    const dxil_inst *insts, *terminator;
    uint32_t phi_count;
    uint32_t first_edge, edge_count; /* in the order of the terminator's successors */
    uint32_t first_in;
    uint32_t dominator; /* the immediate one; 0 for the entry */
    uint8_t placement;  /* flow_placement */
    bool is_header;
    uint32_t size;                    /* of its subtree, in nodes */
    uint32_t merge_count, exit_count; /* `followers` has the merges, then the exits, each in order */
    uint32_t *followers;
    rf_words escaping; /* of an exit follower: values from inside the loop that its subtree needs */
} flow_node;

typedef struct flow_graph {
    uint32_t count;
    flow_node *nodes; /* in reverse post-order */
    flow_edge *edges;
    uint32_t *node_of; /* by basic block; DXIL_NONE if it is unreachable */
} flow_graph;

flow_graph dxil_structurize(rf_job *job, const dxil_module *module, const dxil_function *function);

#endif
