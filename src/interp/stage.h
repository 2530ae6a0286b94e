/* What a stage adds to the interpreter: which threads there are and what they are called, how a wave starts, and the
 * ops that not every shader has. A stage embeds this as its first member. It does not change during a run, so several
 * machines may use it; what does change goes in the machine's stage_state. */
#ifndef RF_INTERP_STAGE_H
#define RF_INTERP_STAGE_H

#include "interp/machine.h"

/* A thread as people know it: by its SV_DispatchThreadID, its ray's index and so on. */
typedef struct interp_thread {
    uint32_t id[3], group[3];
} interp_thread;

struct interp_stage {
    uint64_t groups; /* 0 in a draw, which makes them as it goes, and needs each one's results at once */
    uint32_t group_threads;

    /* Gives a new machine's stage_state. It may be NULL. */
    void *(*create_state)(machine *m);

    /* With the wave's lanes active. It either starts a shader, which then takes turns with those of the group's other
     * waves, or runs shaders to their ends. */
    void (*start_wave)(machine *m);

    /* For each instruction that is not interp_is_common, such as a system value, trace_ray or load_input. */
    interp_handler *run_op;

    /* `position` is wave * width + lane. */
    interp_thread (*name_thread)(const interp_stage *stage, uint64_t group_index, uint32_t position);
};

/* ---- What a stage may ask of the interpreter ---- */

/* Whether the interpreter runs it without the stage's help. */
bool interp_is_common(const ir_inst *in);

/* The stage must have refused the instructions that it lacks. Several threads may run the result at once. */
const interp_program *interp_prepare(rf_job *job, const ir_module *module);

/* Makes an entry point the running code of the active lanes, with private variables of its own. */
void interp_start_shader(machine *m, uint32_t entry);

/* Runs an entry point to its end in some lanes, while all else waits. Its parameters refer to `params`. It must have no
 * barrier of the group. */
void interp_run_shader(machine *m, uint32_t entry, lane_mask lanes, const interp_object *const params[2]);

/* For an op in an entry point's own function: these lanes leave the shader, as by a return. */
void interp_end_lanes(machine *m, lane_mask lanes);

/* Lets a time-out or a cancellation end an op that takes long. */
void interp_poll(machine *m);

#endif
