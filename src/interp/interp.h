/* The reference interpreter: the definition of every op. It runs a module's first entry point on the calling thread, a
 * wave at a time and the groups in ascending order, over the host memory that an argument block describes. */
#ifndef RF_INTERP_INTERP_H
#define RF_INTERP_INTERP_H

#include "abi/descriptor.h"
#include "ir/ir.h"

typedef struct interp_program interp_program;

/* Refuses the ops that only another stage has. Several threads may run the result at once. */
const interp_program *interp_prepare(rf_job *job, const ir_module *module);

typedef struct interp_launch {
    uint32_t wave_size;
    rf_arguments *arguments;
    /* Called every few thousand instructions, with the number of groups that have finished. It may fail the job. */
    void (*poll)(rf_job *job, void *context, uint64_t groups_done);
    void *context;
    struct checker *checker; /* may be NULL; see check.h */
} interp_launch;

void interp_run(rf_job *job, const interp_program *program, const interp_launch *launch);

#endif
