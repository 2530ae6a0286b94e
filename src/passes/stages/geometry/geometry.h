/* The stages that make geometry, as kernels that take the calls of abi/geometry.h. Each pass follows pass_select_entry.
 * Whatever a shader names that is out of range reads as zero, and is not written. */
#ifndef RF_PASSES_STAGES_GEOMETRY_GEOMETRY_H
#define RF_PASSES_STAGES_GEOMETRY_GEOMETRY_H

#include "abi/geometry.h"
#include "passes/stages/wrap.h"

/* Where the inputs of one signature lie in the records of the stage before. */
typedef struct wrap_links {
    const uint32_t *const *offsets; /* [element][row], in bytes; STAGE_ABSENT if that stage does not give it */
    uint32_t count, stride;         /* of the records of one primitive, and the bytes from each to the next */
} wrap_links;

void pass_wrap_hull(ir_module *module, const wrap_links *inputs, uint32_t width);
void pass_wrap_domain(ir_module *module, const wrap_links *points, const wrap_links *constants, uint32_t width);

/* `stride` is that of the records that it writes. */
void pass_wrap_geometry(ir_module *module, const wrap_links *inputs, uint32_t stride, uint32_t width);

/* For an amplification or a mesh shader. Returns how many bytes of the payload it may touch. */
uint32_t pass_wrap_mesh(ir_module *module);

#endif
