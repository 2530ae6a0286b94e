/* Sampling through CUDA's texture objects. An object is a view and a sampler in one, so a view's descriptor points to a
 * table of objects, and a sampler's descriptor gives the place in it. Where the table holds 0, or there is none, the
 * generated sampler runs. docs/targets/cuda.md has the rules. */
#ifndef RF_TARGETS_PTX_TEXTURES_H
#define RF_TARGETS_PTX_TEXTURES_H

#include "targets/gpu/gpu.h"

/* Items of the descriptors' `hardware`. */
enum { PTX_VIEW_OBJECTS, PTX_VIEW_CHANNELS };
enum { PTX_SAMPLER_SLOT };

/* Whether an object gives Direct3D's result for the op, the format and the sampler. With binding facts that say it
 * always does, the code has no other way, and the device must supply the objects. */
bool ptx_object_serves_op(const ir_module *module, const ir_function *fn, const ir_inst *in);
bool ptx_object_serves_format(rf_format format);
bool ptx_object_serves_sampler(const rf_sampler_descriptor *sampler);

/* Makes object_sample ops of those, and of the samples of cuda_object bindings. */
void ptx_lower_textures(ir_module *module, const binding_facts *facts);

void ptx_emit_sample(const gpu_kernel *k, const ir_inst *in, const LLVMValueRef *src, LLVMValueRef out[4]);

#endif
