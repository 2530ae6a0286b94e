/* The reference interpreter: the definition of every op. It runs shaders a wave at a time, over the host memory that an
 * argument block describes. */
#ifndef RF_INTERP_INTERP_H
#define RF_INTERP_INTERP_H

#include "abi/descriptor.h"
#include "ir/ir.h"

typedef struct interp_program interp_program;
typedef struct interp_stage interp_stage;       /* see stage.h */
typedef struct interp_observer interp_observer; /* see observer.h */

/* For the module's first entry point. Refuses the ops that only another stage has. */
const interp_program *interp_prepare_compute(rf_job *job, const ir_module *module);
const interp_stage *interp_compute_stage(rf_job *job, const interp_program *program, const uint32_t grid[3]);

typedef struct interp_launch {
    const interp_stage *stage; /* of the kind that the program was prepared for */
    uint32_t wave_size;
    bool rounds_relaxed; /* `relax` rounds a float to a half */
    rf_arguments *arguments;
    void (*poll)(rf_job *job, void *context); /* called every few thousand instructions; it may fail the job */
    void *context;
    uint32_t threads; /* the most that may run groups, and so call `poll`; 0 or 1 for the calling thread alone */
    const interp_observer *observers; /* a list; may be NULL */
    const char *name;                 /* of the shader, if it is not the job's file */
} interp_launch;

/* A machine has the registers and variables of one group. It lasts as long as the job, as must the launch. */
struct machine *interp_create_machine(rf_job *job, const interp_program *program, const interp_launch *launch);

/* Returns false if an observer has stopped the machine, which can then run no more. */
bool interp_run_group(struct machine *m, uint64_t group_index);

/* Runs the stage's groups in ascending order on a new machine, which it frees. If nobody observes them, other threads
 * may run some ahead of their turn, which changes no result: see ahead/journal.h. */
void interp_run(rf_job *job, const interp_program *program, const interp_launch *launch);

#endif
