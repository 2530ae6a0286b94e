/* What the parts of the GPU emitter share. */
#ifndef RF_TARGETS_GPU_EMIT_H
#define RF_TARGETS_GPU_EMIT_H

#include "targets/gpu/gpu.h"
#include "targets/gpu/pieces.h"

/* What every function but the kernel takes before its own parameters. */
enum { GPU_ARGUMENTS, GPU_PRIVATES, GPU_MASK, GPU_DEPTH, GPU_SHELF, GPU_HIDDEN_PARAMS };

enum { GPU_WIDEST_ACCESS = 16 }; /* in bytes */

typedef struct gpu_variable {
    LLVMValueRef pointer; /* of a thread's own variable, in the function `owner` */
    LLVMValueRef owner;
    LLVMTypeRef vector; /* if it is kept in registers: its words */
    bool used;
    bool has_other_than_words;
    bool in_privates; /* a private variable that called functions use lies in one block, at `offset` */
    uint32_t offset;
} gpu_variable;

/* A value that was made again. */
typedef struct gpu_copy {
    LLVMValueRef value;
    LLVMBasicBlockRef block;
} gpu_copy;

typedef struct gpu_emitter {
    gpu_kernel *k;
    llvm_unit *u;
    rf_job *job;
    LLVMTypeRef mask_type, global_pointer, local_pointer;
    LLVMValueRef *functions;
    gpu_variable *variables;
    uint32_t privates_size, piece_count;
    ir_usage usage; /* of the lowered module */

    /* The function in hand. */
    const ir_function *fn;
    const bool *ranged; /* from gpu_find_ranged */
    gpu_pieces *pieces; /* NULL unless it is cut */
    gpu_copy *copies;   /* by value, if it is cut: the latest */
    uint32_t remaking;  /* how many values are being made again */
    bool is_kernel;     /* or a piece of it */
    LLVMValueRef function, hidden[GPU_HIDDEN_PARAMS];
    LLVMValueRef *values;
    LLVMValueRef mask;     /* a local that holds the active lanes wherever gpu_needs_mask is true */
    uint32_t accesses;     /* of memory, since a loop began or the block was divided */
    LLVMValueRef position; /* of the thread in its group */
} gpu_emitter;

/* A handle is its descriptor's address. */
static inline LLVMTypeRef gpu_type_of(const gpu_emitter *e, rf_val value)
{
    const rf_type type = (rf_type)e->fn->insts[value].type;
    return e->u->types[type == RF_HANDLE ? RF_I64 : type];
}

static inline bool gpu_callees_need_mask(const gpu_emitter *e)
{
    return e->usage.lanes_in_callees.exchanges || e->usage.lanes_in_callees.fences;
}

static inline LLVMValueRef gpu_mask(const gpu_emitter *e)
{
    return llvm_read(e->u, e->mask_type, e->mask, 4);
}

/* ---- gpu.c ---- */

/* Any instruction that is not control flow. */
void gpu_emit_instruction(gpu_emitter *e, uint32_t at);
LLVMTypeRef gpu_result_type(const gpu_emitter *e, const rf_function_desc *desc);

/* A function that takes the hidden parameters and then these, and a call of one, which counts towards
 * GPU_MAX_CALL_DEPTH if it is `deeper`. */
LLVMValueRef gpu_add_callee(const gpu_emitter *e, const char *name, LLVMTypeRef result, const LLVMTypeRef *params,
                            uint32_t count);
LLVMValueRef gpu_call(const gpu_emitter *e, LLVMValueRef callee, const LLVMValueRef *args, uint32_t count, bool deeper);

/* Before each access that has no branch of its own. */
void gpu_count_access(gpu_emitter *e);

/* Makes it the function in hand. */
void gpu_enter_function(gpu_emitter *e, LLVMValueRef function);

/* ---- gpu/flow.c ---- */

void gpu_emit_body(gpu_emitter *e);

/* ---- gpu/variables.c ---- */

/* Places the variables, once; and makes and zeroes those of the function in hand. */
void gpu_plan_variables(gpu_emitter *e);
void gpu_enter_variables(gpu_emitter *e);

/* NULL for RF_NONE. It may emit code, as gpu/pieces.h says. */
LLVMValueRef gpu_value(gpu_emitter *e, rf_val value);

/* Once the value has been made: stores it, if it belongs on the shelf. */
void gpu_shelve(gpu_emitter *e, rf_val value);

/* Stores the operands of a jump or a loop as the values from `first` on; see gpu_delivered. */
void gpu_deliver(gpu_emitter *e, const ir_inst *in, rf_val first);

/* ---- gpu/memory.c ---- */

/* By position: whether it is an access that the target's `load` or `store` will take. */
const bool *gpu_find_ranged(const gpu_kernel *k, const ir_function *fn);

/* Whether it accesses an array of the thread's own that is not in registers. */
bool gpu_indexes_memory(const gpu_emitter *e, const ir_inst *in);

void gpu_emit_load(gpu_emitter *e, const ir_inst *in, LLVMValueRef *out);
void gpu_emit_store(gpu_emitter *e, const ir_inst *in);
LLVMValueRef gpu_emit_atomic(gpu_emitter *e, const ir_inst *in);
void gpu_emit_barrier(gpu_emitter *e, const ir_inst *in);

/* ---- gpu/waves.c ---- */

bool gpu_needs_mask(const gpu_emitter *e, const ir_inst *in);
LLVMValueRef gpu_lane(const gpu_emitter *e);

/* The lanes that the thread's wave starts with. */
LLVMValueRef gpu_launch_mask(const gpu_emitter *e);

void gpu_emit_wave_op(gpu_emitter *e, const ir_inst *in, const LLVMValueRef *src, LLVMValueRef *out);

#endif
