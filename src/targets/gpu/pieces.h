/* How a huge function is cut into pieces, each of which becomes an LLVM function of its own.
 *
 * LLVM's passes are quadratic, or worse, in a function's branches and in the length of its blocks, and the ones that
 * AMD's code generator cannot do without are among them. Bounding what it sees at once bounds them all. */
#ifndef RF_TARGETS_GPU_PIECES_H
#define RF_TARGETS_GPU_PIECES_H

#include "targets/gpu/gpu.h"

/* Whole statements that follow each other in one arm of a scope. It may hold other pieces. */
typedef struct gpu_piece {
    uint32_t begin, end;
    bool falls_through;
    const struct gpu_piece *inner; /* the next smaller that has the same `begin` */
} gpu_piece;

typedef struct gpu_pieces {
    rf_job *job;
    const ir_function *fn;
    const gpu_piece **starting; /* by position: the largest, or NULL */
    uint32_t *last_use;         /* by value */
    uint8_t *cost;              /* by value: the ops that make it from nothing, or 0 if that is not worth doing */
    uint32_t *shelved;          /* by value: 0, or where it ends on the shelf, which is memory of the thread's own */
    uint32_t shelf_size;
    rf_val *delivered; /* by the position of a block or a loop: 0, or its first result, if jumps put all on the shelf */
    bool *remade;      /* by value: it is made again at each use */
    uint32_t *seen, search; /* by value: the latest search that met it */
} gpu_pieces;

/* What crosses the border of a piece. */
typedef struct gpu_border {
    rf_words inputs, outputs; /* the values that are passed in and out */
    rf_words made_inside,
        made_outside;             /* the ops that are run again at its start, and after it, to save passing them */
    rf_words exits;               /* one jump for each destination outside it */
    uint32_t carried[RF_F64 + 1]; /* by type: the most values that one of those carries */
} gpu_border;

/* Turns each huge switch of a huge function into several statements, so that a cut can fall between them.
 * `ranged` says, by position, which checked accesses need no branch. */
void gpu_split_switches(const gpu_kernel *k, ir_module *module, uint32_t function, const bool *ranged);

/* NULL for a function that is compiled whole. */
gpu_pieces *gpu_cut_function(const gpu_kernel *k, const ir_function *fn, const bool *ranged);

gpu_border gpu_find_border(gpu_pieces *pieces, const gpu_piece *piece);

static inline rf_val gpu_delivered(const gpu_pieces *pieces, uint32_t opener)
{
    return pieces ? pieces->delivered[opener] : RF_NONE;
}

/* How many values a jump takes with it in registers. */
static inline uint32_t gpu_carried(const gpu_pieces *pieces, const ir_inst *jump)
{
    return gpu_delivered(pieces, IR_ATTR(jump, index)) ? 0 : jump->n_src;
}

/* Whether the value is made when its function starts, wherever the op stands. */
static inline bool gpu_is_given(const ir_inst *in)
{
    return in->op == RF_OP_param || in->op == RF_OP_variable_address;
}

static inline uint32_t gpu_shelved_bytes(const ir_inst *in)
{
    return in->type == RF_I64 || in->type == RF_F64 || in->type == RF_HANDLE ? 8 : 4;
}

#endif
