/* Sampler feedback for every target. refract/spec.h has the layout of a map. */
#ifndef RF_PASSES_SAMPLING_FEEDBACK_H
#define RF_PASSES_SAMPLING_FEEDBACK_H

#include "ir/builder.h"

bool pass_has_feedback(const ir_module *module);

/* Turns each map into a texture of 64-bit texels, and each write_feedback into atomics on it. With `sees_samplers` the
 * target must then lower sampler_word. Without, the code asks the sampler what tex_lod can tell, and marks a box around
 * the sample. It comes before derivatives are hoisted. */
void pass_lower_feedback(ir_module *module, bool sees_samplers);

#endif
