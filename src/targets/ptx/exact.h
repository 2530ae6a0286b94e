/* The ALU ops that LLVM would compile to PTX which loses bits. */
#ifndef RF_TARGETS_PTX_EXACT_H
#define RF_TARGETS_PTX_EXACT_H

#include "targets/gpu/gpu.h"

/* Gives NULL for an op that is safe to leave to LLVM. The result holds inline PTX, which a model cannot run. */
LLVMValueRef ptx_emit_exact(const gpu_kernel *k, const ir_function *fn, const ir_inst *in, const LLVMValueRef *src);

#endif
