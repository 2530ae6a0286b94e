/* The emitter of the GPU targets: a compute entry point as scalar LLVM code, one thread to a lane of the hardware.
 * A target gives its entry ABI and its intrinsics. docs/targets/abi.md describes the kernel's two parameters. */
#ifndef RF_TARGETS_GPU_GPU_H
#define RF_TARGETS_GPU_GPU_H

#include "abi/kernel_image.h"
#include "passes/linear/linear.h"
#include "targets/llvm/unit.h"

typedef struct gpu_target gpu_target;

/* A kernel, and what a target's hooks may look at while it is built. */
typedef struct gpu_kernel {
    llvm_unit *u;
    const gpu_target *target;
    const ir_module *module;
    const char *name;
    LLVMValueRef function;
    uint32_t threads;     /* in a group, which is launched with one dimension */
    uint32_t direct_size; /* of the second parameter: an rf_view_descriptor's room for each direct binding */
    uint32_t frame_size;  /* the most bytes of variables that one call has */
    bool flush;           /* f32 denormals */
    bool flush_by_mode;   /* and it is the processor that does it: a model must set the host's mode */
    bool recursive;
} gpu_kernel;

/* An offset past the end of every view. */
enum { GPU_NOWHERE = 0x7fff0000 };
_Static_assert(GPU_NOWHERE >= RF_MAX_VIEW_BYTES, "an access in a view must not be dropped");

/* Up to 16 bytes of device memory. From GPU_NOWHERE on, a load gives zeros and a store does nothing. */
typedef struct gpu_range {
    LLVMValueRef base, offset; /* an i64 that is the same in all lanes, and an i32 */
    uint32_t bytes;
    bool constant_words; /* nothing writes them, and the base and the offset are multiples of 4 */
} gpu_range;

/* A mask is an integer with a bit for each lane. The hooks that take one are reached by exactly the lanes in it, but
 * for those that have left the kernel. */
struct gpu_target {
    const char *triple, *cpu, *features;
    bool restructures; /* LLVM turns its branches back into nested scopes, to keep a mask of lanes */
    uint32_t wave_size;
    uint32_t shared_limit, local_limit; /* in bytes, for a group and for a thread */
    uint32_t array_registers;           /* how many may hold a thread's small arrays; with 0, LLVM places them all */
    const char *unroll_limit;           /* the loop metadata that bounds the size of an unrolled loop, or NULL */
    unsigned global_space, shared_space, local_space, parameter_space; /* LLVM's address spaces */
    const char *scopes[RF_SCOPE_DEVICE + 1];                           /* LLVM's names for each rf_scope */
    const char *atomic_mark;                                           /* metadata for each atomicrmw, or NULL */
    pass_op_set native;                                                /* the maths that is not to be expanded */
    const void *chip;                                                  /* the target's own */

    /* Sets the calling convention and the attributes. The second parameter points to bytes that are passed by value. */
    void (*declare_kernel)(const gpu_kernel *k);
    LLVMValueRef (*thread_index)(const gpu_kernel *k);
    LLVMValueRef (*group_id)(const gpu_kernel *k, unsigned axis);

    /* Each waits for the others, and orders memory among them. */
    void (*group_barrier)(const gpu_kernel *k);
    void (*wave_barrier)(const gpu_kernel *k, LLVMValueRef mask);

    /* The lanes of the mask in which `x` is true; and the i32 `x` of a lane that is in the mask. */
    LLVMValueRef (*ballot)(const gpu_kernel *k, LLVMValueRef mask, LLVMValueRef x);
    LLVMValueRef (*shuffle)(const gpu_kernel *k, LLVMValueRef mask, LLVMValueRef x, LLVMValueRef lane);

    /* NULL unless the hardware can check an access without a branch. */
    LLVMValueRef (*load)(const gpu_kernel *k, const gpu_range *range, LLVMTypeRef type);
    void (*store)(const gpu_kernel *k, const gpu_range *range, LLVMValueRef value);

    /* Ends the thread from inside a piece, so that no barrier waits for it to return. NULL if none would. */
    void (*end_thread)(const gpu_kernel *k);

    /* Keeps LLVM's schedulers and its vectoriser from looking across this place. It may be NULL. */
    void (*divide_block)(const gpu_kernel *k);

    /* Sees each ALU op and intrinsic first, and returns false to leave it to the emitter. It must take the native ops
     * and those that the target kept from pass_lower_resources; a handle is its descriptor's address, an i64.
     * An operand that is RF_NONE is NULL, and so is `mask` unless this is a wave op. */
    bool (*instruction)(const gpu_kernel *k, const ir_function *fn, const ir_inst *in, const LLVMValueRef *src,
                        LLVMValueRef mask, LLVMValueRef *out);
};

typedef struct gpu_options {
    /* These three are pass_target's. */
    const binding_facts *facts;
    void (*lower_textures)(ir_module *module, const binding_facts *facts);
    const pass_texture_hardware *hardware;
    bool for_model; /* the code will run on the host, which cannot always flush denormals by itself */
} gpu_options;

/* Lowers, in place, a module that has been through pass_select_entry, and gives its optimised LLVM module. */
gpu_kernel *gpu_compile(ir_module *module, const gpu_target *target, const gpu_options *options);

/* For declare_kernel: gives the second parameter its alignment and a type attribute, "byval" or "byref". */
void gpu_pass_direct(const gpu_kernel *k, const char *attribute);

/* Lines of comment for the top of an assembly file: the kernel's name, its group size and its bindings in order. */
rf_text gpu_describe(const gpu_kernel *k, const char *comment);

/* The kernel with the code that was emitted for it. `call_stack` counts only if it is recursive. */
kernel_image gpu_image(const gpu_kernel *k, rf_text code, uint32_t call_stack);

#endif
