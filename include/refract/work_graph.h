/* Work graphs: nodes that send each other records. docs/using/work-graphs.md is the guide. */
#ifndef REFRACT_WORK_GRAPH_H
#define REFRACT_WORK_GRAPH_H

#include "device.h"

typedef struct rf_graph rf_graph;

typedef struct rf_graph_desc {
    uint32_t struct_size;
    uint32_t library_count;
    const rf_shader *const *libraries; /* DXIL; they must outlive the graph */
    const char *entry;                 /* the function of the node that takes the caller's records */
    uint32_t wave_size;                /* as in rf_pipeline_desc */
} rf_graph_desc;

/* The graph is the entry, and all the libraries' nodes that its records can reach. Threads may share it. */
RF_API rf_status rf_graph_create(rf_device *device, const rf_graph_desc *desc, rf_graph **graph, rf_error *error);
RF_API void rf_graph_destroy(rf_graph *graph);

/* Of the entry's input, in bytes; 0 for empty records. */
RF_API uint32_t rf_graph_record_size(const rf_graph *graph);

typedef struct rf_graph_dispatch_desc {
    uint32_t struct_size;
    uint32_t record_count;
    const void *records; /* in the host's memory, one after another; NULL for empty ones */
    const rf_bindings *bindings;
    uint32_t timeout_ms; /* for the whole graph; otherwise these two are as in rf_dispatch_desc */
    double *elapsed_ms;
} rf_graph_dispatch_desc;

/* Runs until no record is left. A node that goes past one of its declared maximums is RF_ERR_SHADER. */
RF_API rf_status rf_dispatch_graph(rf_graph *graph, const rf_graph_dispatch_desc *desc, rf_error *error);

#endif
