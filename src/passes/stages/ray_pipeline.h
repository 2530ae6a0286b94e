/* A ray tracing pipeline as one compute shader. */
#ifndef RF_PASSES_STAGES_RAY_PIPELINE_H
#define RF_PASSES_STAGES_RAY_PIPELINE_H

#include "abi/rays.h"
#include "passes/passes.h"

/* Without recursion, every call has copies of the shaders of its own, down to the pipeline's depth. */
typedef enum ray_calls { RAY_CALLS_RECURSE, RAY_CALLS_EXPAND } ray_calls;

/* Replaces the entries, whose functions call nothing, by that shader, as after pass_select_entry. The raw buffer is the
 * last binding. */
void pass_lower_ray_pipeline(ir_module *module, const ray_program *program, ray_calls calls);

#endif
