/* What a module uses, from one walk over all its code, dead or not. A pass that changes the module outdates it. */
#ifndef RF_IR_ANALYSIS_USAGE_H
#define RF_IR_ANALYSIS_USAGE_H

#include "ir/ir.h"

/* What is also known apart for the functions that the first entry point calls. */
typedef struct ir_lane_usage {
    bool exchanges; /* a wave or quad op: IR_LANES */
    bool fences;    /* see ir_is_fence */
} ir_lane_usage;

typedef struct ir_usage {
    const bool *bindings; /* for each, whether a handle is made of it */
    const bool *written;  /* for each, whether an op may write through it */

    bool flush; /* see ir_flushes_denormals */
    bool doubles;
    bool approximates_doubles;

    ir_lane_usage lanes;
    ir_lane_usage lanes_in_callees;
    bool observes_wave_size;
    bool needs_quads;
    bool takes_derivatives;

    bool barriers; /* fences included */
    bool yields;
    bool groupshared;        /* it declares some */
    bool coherent;           /* an access or a handle is */
    bool groups_communicate; /* by an atomic, or a coherent or volatile access, outside variables */

    bool loops;
    bool group_id_x;
} ir_usage;

/* The arrays belong to `job`. */
ir_usage ir_find_usage(rf_job *job, const ir_module *module);

/* Whether f32 denormals are flushed in all that the first entry point runs. Where it leaves the choice, they are. */
static inline bool ir_flushes_denormals(const ir_module *module)
{
    return module->functions.at[module->entries.at[0].function].desc.denormals != RF_DENORMALS_PRESERVE;
}

#endif
