/* LLVM 22's C API, loaded at its first use so that programs which do not need it neither pay for it nor depend on it.
 * After llvm_load, LLVMBuildAdd is llvm.BuildAdd. */
#ifndef RF_TARGETS_LLVM_API_H
#define RF_TARGETS_LLVM_API_H

#include "base/job.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/DebugInfo.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>

typedef struct llvm_api {
#define LLVM_FUNCTION(name) __typeof__(LLVM##name) *name;
#include "targets/llvm/functions.def"
} llvm_api;

/* Written once for the process, as LLVM's own registry of targets is, and constant afterwards. */
extern llvm_api llvm;

/* Fails with RF_ERR_UNSUPPORTED if LLVM 22 is not installed. */
void llvm_load(rf_job *job);

#endif
