/* Derivatives in quads that control flow splits, for the targets, where only active lanes can be read. */
#ifndef RF_PASSES_DERIVATIVES_H
#define RF_PASSES_DERIVATIVES_H

#include "passes/passes.h"

/* Gives derivatives the meaning of ir/analysis/quads.h: moves each out of the scopes that may split its quad, with the
 * repeatable ops that it needs, and turns the samples that took them into ones with gradients. It comes before
 * pass_lower_resources, which makes any read harmless in a lane that did not ask for it. Sets free_gradients. */
void pass_hoist_derivatives(ir_module *module);

/* The same for Vulkan, where a wild descriptor may fault, and only a sample without a bias takes gradients. `unchecked`
 * says of each binding whether a read past its end may fault too. It is NULL if the caller will make both harmless. */
void pass_hoist_for_vulkan(ir_module *module, const bool *unchecked);
bool pass_would_hoist_for_vulkan(rf_job *job, const ir_module *module, const bool *unchecked);

/* Gives a texture op the gradients that it would take itself. Those that it has stay. */
void pass_take_gradients(rf_builder *b, rf_tex_args *args);
/* Replaces the bias, if there is one, by a factor on the gradients. */
void pass_scale_gradients_by_bias(rf_builder *b, rf_tex_args *args);

#endif
