/* The stack of a recursive kernel. Only the driver's compiler knows its frames, and does not add them up. */
#ifndef RF_TARGETS_PTX_STACK_H
#define RF_TARGETS_PTX_STACK_H

#include "base/job.h"

/* A line at the top of the PTX, for the function of an index whose `nesting` is known. */
#define PTX_NESTING_LINE "// function_%u has at most %u calls open at once\n"

/* Bytes that hold what the compiler's verbose log says of the PTX. */
size_t ptx_log_size(const char *ptx);

/* The bytes that a thread needs by that log; 0 if the log does not give the frames. */
uint64_t ptx_stack_from_log(rf_job *job, const char *ptx, const char *log);

/* The same by the cubin that NVIDIA's linker made of the PTX, aligned to 8 bytes. */
uint64_t ptx_stack_from_cubin(rf_job *job, const char *ptx, const char *cubin);

#endif
