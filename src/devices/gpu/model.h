/* A model of a GPU: the optimised LLVM module that would go to the GPU's code generator is compiled for the host, and
 * each thread of a group is a fiber. The target's intrinsics become calls of C functions, which the vendor's model
 * lists. Threads run one at a time until they have to wait, so code that counts on lockstep goes wrong here. */
#ifndef RF_DEVICES_GPU_MODEL_H
#define RF_DEVICES_GPU_MODEL_H

#include "devices/gpu/gpu.h"
#include "targets/gpu/gpu.h"

enum { MODEL_MAX_WAVE = 64, MODEL_MAX_WORDS = 48 };

typedef struct model_run model_run;
typedef struct model_intrinsic model_intrinsic;

/* One call of an intrinsic. Operands and results are flattened, a scalar to a word, zero-extended from their bits. */
typedef struct model_call {
    const model_intrinsic *intrinsic;
    const char *name; /* in full, with its overloads */
    uint64_t in[MODEL_MAX_WORDS], out[MODEL_MAX_WORDS];
} model_call;

struct model_intrinsic {
    const char *name; /* it serves the first names that equal this, or go on after it with a dot; NULL ends a table */
    void (*run)(model_run *m, model_call *call);
    uint32_t detail; /* for `run` */
};

/* Takes over the kernel's module. `owner` keeps the result, which is the `code` for model_launch. */
void *model_load(rf_job *job, rf_job *owner, const gpu_kernel *kernel, const model_intrinsic *table);

/* ---- Rows of a gpu_driver. Device memory is host memory. ---- */

uint64_t model_allocate(rf_job *job, gpu_device *gpu, uint64_t size);
void model_release(gpu_device *gpu, uint64_t address);
void model_write(rf_job *job, gpu_device *gpu, uint64_t address, const void *data, size_t size);
void model_read(rf_job *job, gpu_device *gpu, uint64_t address, void *data, size_t size);
void model_launch(rf_job *job, gpu_device *gpu, const gpu_launch *launch);

/* ---- For intrinsics. These speak of the thread that made the call. ---- */

const rf_device *model_device(const model_run *m);
uint32_t model_thread_index(const model_run *m);
uint32_t model_group_id(const model_run *m, unsigned axis);

/* Ends the dispatch with RF_ERR_DEVICE. It never returns, but sanitizers must not take it for a longjmp. */
void model_fail(model_run *m, const char *format, ...) RF_PRINTF(2, 3);

/* Waits for every thread of the group that has not ended. */
void model_barrier(model_run *m);

/* Gives results to the calls of a meeting: one for each of `lanes`, by lane. */
typedef void model_resolver(model_run *m, uint64_t lanes, model_call *const *calls);

/* Waits until each lane of the mask has ended or is calling the same intrinsic with the same mask, and then resolves
 * their calls, once. A mask without the thread's own lane is an error, and so is a wait that can never end. */
void model_meet(model_run *m, model_call *call, uint64_t mask, model_resolver *resolve);

#define MODEL_FOR_LANES(lane, lanes) \
    for (uint64_t rest_ = (lanes), lane; rest_ && ((lane) = (uint64_t)__builtin_ctzll(rest_), true); rest_ &= rest_ - 1)

/* ---- Rows of a table of intrinsics ---- */

void model_give_thread_index(model_run *m, model_call *call);
void model_give_group_id(model_run *m, model_call *call); /* `detail` is the axis */
void model_group_barrier(model_run *m, model_call *call);

/* The first operand of these is the mask. */
void model_wave_barrier(model_run *m, model_call *call);
void model_ballot(model_run *m, model_call *call);

/* ---- Between model_load and model_launch ---- */

typedef struct model_program {
    void (*kernel)(uint64_t arguments, const void *direct);
    uint32_t threads, wave_size;
    size_t stack_size;
    bool flush;
    uint32_t misaligned; /* generated code sets it */
    model_run *run;      /* while it runs; groupshared memory is the program's own, so there is one run at a time */
} model_program;

/* What generated code calls for an intrinsic, and on each way round a loop. */
void model_invoke(const model_program *program, model_call *call);
void model_poll(const model_program *program);

#endif
