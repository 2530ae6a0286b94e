/* Where the kernel of a work graph's node keeps the records that one unit puts out. */
#ifndef RF_DXIL_GRAPH_NODE_H
#define RF_DXIL_GRAPH_NODE_H

#include "ir/node_kernel.h"

/* Of an output's budget, in a region. The slots start 8 bytes after the count. */
typedef struct dxil_node_slots {
    uint32_t offset, size;
} dxil_node_slots;

typedef struct dxil_node_region {
    uint32_t size;                /* 0 if the node is past the limits */
    const dxil_node_slots *slots; /* for each output */
} dxil_node_region;

#endif
