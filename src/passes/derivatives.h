/* Derivatives in quads that control flow splits, for the targets, where only active lanes can be read. */
#ifndef RF_PASSES_DERIVATIVES_H
#define RF_PASSES_DERIVATIVES_H

#include "passes/passes.h"

typedef enum hoist_target {
    /* Any read is harmless in a lane that would not have made it. Sets the module's free_gradients. */
    HOIST_FOR_LINEAR_MEMORY,
    /* A wild descriptor or address may fault, and only a sample without a bias takes gradients. */
    HOIST_FOR_VULKAN,
} hoist_target;

/* Gives derivatives the meaning of ir/quads.h: moves each out of the scopes that may split its quad, with the
 * repeatable ops that it needs, and turns the samples that took them into ones with gradients. It comes before
 * pass_lower_resources. */
void pass_hoist_derivatives(ir_module *module, hoist_target target);
bool pass_would_hoist(rf_job *job, const ir_module *module, hoist_target target);

/* Gives a texture op the gradients that it would take itself. Those that it has stay. */
void pass_take_gradients(rf_builder *b, rf_tex_args *args);
/* Replaces the bias, if there is one, by a factor on the gradients. */
void pass_scale_gradients_by_bias(rf_builder *b, rf_tex_args *args);

#endif
