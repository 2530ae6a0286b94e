/* A work graph: a compute pipeline for each node, and where each output leads. */
#ifndef RF_RUNTIME_GRAPHS_GRAPH_H
#define RF_RUNTIME_GRAPHS_GRAPH_H

#include "runtime/pipeline.h"

#include <refract/work_graph.h>

enum { GRAPH_MAX_GROUPS = (1 << 24) - 1 }; /* of one record's grid */

typedef struct graph_node {
    const rf_shader *library;
    const char *name; /* of its function */
    const rf_node_info *info;
    dxil_node_region region;
    rf_pipeline *pipeline; /* NULL if the entry does not reach it */
    rf_words plan;         /* the start of its NODE_PLAN, in which a target is 1 + a position in the graph's nodes */
    rf_words sharers;      /* the nodes that get its records too */
    uint32_t depth;        /* of the longest chain from it, with recursion; 0 until all of that is connected */
} graph_node;

struct rf_graph {
    rf_job job;
    rf_device *device;
    uint32_t wave_size;
    RF_ARRAY(graph_node) nodes;
    graph_node *entry;
};

static inline node_targets *graph_targets(const graph_node *node, uint32_t output)
{
    return (node_targets *)(node->plan.at + sizeof(node_plan) / sizeof(uint32_t)) + output;
}

#endif
