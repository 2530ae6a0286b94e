/* What the metadata says of a work graph's node, and where its kernel keeps its records. */
#ifndef RF_DXIL_GRAPH_NODE_H
#define RF_DXIL_GRAPH_NODE_H

#include "ir/node_kernel.h"

typedef enum dxil_launch { DXIL_BROADCASTING = 1, DXIL_COALESCING, DXIL_THREAD_LAUNCH } dxil_launch;

typedef struct dxil_node_id {
    const char *name; /* "" for none */
    uint32_t index;
} dxil_node_id;

/* The input, or an output. */
typedef struct dxil_port {
    uint32_t record_size; /* 0 for empty records */
    uint32_t max_records; /* of an output, those of its budget */
    bool writable, coherent;
    uint32_t grid_offset, grid_bytes, grid_axes; /* SV_DispatchGrid: where, and its numbers' size and count, or 0 */

    /* Of an output: */
    dxil_node_id target;
    uint32_t array_size; /* 1 unless it is an array; may be RF_UNBOUNDED */
    bool sparse;
    uint32_t budget;            /* the output whose MaxRecords, count and slots it uses: often itself */
    uint32_t offset, slot_size; /* of those in a region; the slots start 8 bytes after the count */
} dxil_port;

typedef struct dxil_graph_node {
    dxil_launch launch;
    dxil_node_id id, shares;
    uint32_t grid[3]; /* fixed, or the most that a record may ask for */
    bool grid_in_record;
    uint32_t max_recursion;
    dxil_port input; /* of empty records if the shader declares none */
    uint32_t output_count;
    const dxil_port *outputs;
    uint32_t region_size;
} dxil_graph_node;

#endif
