/* The pass for the local root signatures of ray tracing shaders. */
#ifndef RF_PASSES_RAY_LOCALS_H
#define RF_PASSES_RAY_LOCALS_H

#include "abi/rays.h"
#include "passes/passes.h"

typedef RF_ARRAY(rf_static_sampler) ray_samplers;

/* Rewrites a function that calls nothing, so that it finds what the signature binds through its shader record. The
 * static samplers that it uses get registers of their own, and are appended to `samplers`. Returns the bytes of
 * arguments that the signature takes. */
uint32_t pass_lower_local_root(ir_module *module, uint32_t function, const rf_root_signature *signature,
                               ray_samplers *samplers);

#endif
