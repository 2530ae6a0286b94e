/* Which texture ops NVIDIA's hardware does, for the compiler and for the device alike. It does one where it gives
 * Direct3D's result and saves work. docs/targets/cuda.md has the rules. */
#ifndef RF_TARGETS_PTX_COVERAGE_H
#define RF_TARGETS_PTX_COVERAGE_H

#include "abi/binding_facts.h"
#include "ir/ir.h"
#include "texel/format.h"

/* What a CUDA object is for. The first two are texture objects, and index a sampler's `hardware`. */
typedef enum ptx_object_use { PTX_FILTERS, PTX_GATHERS, PTX_SURFACE } ptx_object_use;

bool ptx_object_serves_format(ptx_object_use use, rf_format format);
bool ptx_object_serves_sampler(ptx_object_use use, const rf_sampler_descriptor *sampler);

/* With PTX_ALWAYS the code has no other way, and the device must supply the objects. */
typedef enum ptx_coverage { PTX_NEVER, PTX_SOMETIMES, PTX_ALWAYS } ptx_coverage;

/* How often a texture object does the instruction. `facts` has an item for each binding, or is NULL. */
ptx_coverage ptx_objects_cover(const ir_module *module, const ir_function *fn, const ir_inst *in,
                               const binding_facts *facts);

/* Whether a texture op has a texel offset that may not be 0. */
bool ptx_has_offset(const ir_function *fn, const ir_inst *in);

/* Whether a sampler's anisotropy would count in this op. */
bool ptx_heeds_anisotropy(const ir_module *module, const ir_function *fn, const ir_inst *in);

/* What the ops on one binding, of views or of samplers, can use. */
typedef struct ptx_binding_use {
    uint8_t objects; /* a bit for each ptx_object_use; a surface serves only where facts say `in_image` */
    bool needs_linear;
} ptx_binding_use;

ptx_binding_use *ptx_find_binding_uses(rf_job *job, const ir_module *module, const binding_facts *facts);

#endif
