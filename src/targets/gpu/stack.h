/* The stack that a thread of a recursive kernel needs, from the frames that its compiler made. */
#ifndef RF_TARGETS_GPU_STACK_H
#define RF_TARGETS_GPU_STACK_H

#include "base/array.h"

typedef struct gpu_frame {
    uint64_t bytes;
    uint32_t nesting; /* as in ir_function */
    bool is_piece;    /* of its one caller: see pieces.h */
} gpu_frame;

typedef struct gpu_edge {
    uint32_t caller, callee;
} gpu_edge;

typedef struct gpu_call_graph {
    RF_ARRAY(gpu_frame) frames;
    RF_ARRAY(gpu_edge) calls;
    uint32_t kernel;
} gpu_call_graph;

uint64_t gpu_measure_stack(rf_job *job, const gpu_call_graph *graph);

#endif
