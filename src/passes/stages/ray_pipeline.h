/* A ray tracing pipeline as one compute shader. */
#ifndef RF_PASSES_STAGES_RAY_PIPELINE_H
#define RF_PASSES_STAGES_RAY_PIPELINE_H

#include "abi/rays.h"
#include "passes/passes.h"

/* Replaces the entries, whose functions call nothing, by that shader, as after pass_select_entry. The raw buffer is the
 * last binding. */
void pass_lower_ray_pipeline(ir_module *module, const ray_program *program);

#endif
