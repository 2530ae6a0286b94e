/* Sampling through CUDA's texture objects. An object is a view and a sampler in one, so a view's descriptor points to a
 * table of objects, and a sampler's descriptor gives the place in it. Where the table holds 0, or there is none, the
 * generated sampler runs. The code chooses mips, layers and a gather's texels itself, as the other devices do, so an
 * object has only address modes and a border to decide. */
#ifndef RF_TARGETS_PTX_TEXTURES_H
#define RF_TARGETS_PTX_TEXTURES_H

#include "targets/gpu/gpu.h"
#include "targets/ptx/coverage.h"

/* Items of a view's `hardware`. The second has the number of channels in its low half, and in its high half, as a
 * float, which mip of the objects is the view's first. */
enum { PTX_VIEW_OBJECTS, PTX_VIEW_SHAPE };

/* Makes object_ ops of what ptx_objects_cover says, and of the samples of cuda_object bindings. */
void ptx_lower_textures(ir_module *module, const binding_facts *facts);

/* Returns false unless it is an object_ or a surface_ op. */
bool ptx_emit_object_op(const gpu_kernel *k, const ir_function *fn, const ir_inst *in, const LLVMValueRef *src,
                        LLVMValueRef *out);

#endif
