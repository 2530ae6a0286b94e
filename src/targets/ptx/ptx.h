/* The PTX target: the GPU emitter with NVIDIA's entry ABI and intrinsics. */
#ifndef RF_TARGETS_PTX_PTX_H
#define RF_TARGETS_PTX_PTX_H

#include "targets/gpu/gpu.h"

enum { PTX_WAVE_SIZE = 32 };
#define PTX_WAVE_SIZES ((wave_sizes){PTX_WAVE_SIZE, PTX_WAVE_SIZE, PTX_WAVE_SIZE})

typedef struct ptx_arch {
    const char *name;
    uint32_t capability; /* 75 for 7.5 */
} ptx_arch;

/* NULL is the oldest, whose code runs on all the others. An unknown name is an error that lists the known ones. */
const ptx_arch *ptx_find_arch(rf_job *job, const char *name);

/* The newest that a GPU can run; NULL if it is too old. */
const ptx_arch *ptx_arch_for(uint32_t capability);

/* See gpu_compile. */
gpu_kernel *ptx_compile(ir_module *module, const ptx_arch *arch, const binding_facts *facts, bool for_model);

/* Compiles it to PTX, under a comment that says how to launch it. */
kernel_image ptx_make_image(ir_module *module, const ptx_arch *arch, const binding_facts *facts);

#endif
