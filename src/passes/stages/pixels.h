/* A pixel shader that runs alone, over the whole of its targets. It sees one triangle, whose texture coordinates go
 * from (0, 0) at the targets' top left to (1, 1) at their bottom right: each float input that is no system value is
 * (u, v, 0, 1), and each integer one is 0. */
#ifndef RF_PASSES_STAGES_PIXELS_H
#define RF_PASSES_STAGES_PIXELS_H

#include "passes/passes.h"

#include <refract/graphics.h>

enum { PIXEL_TILE = 8 };

/* After pass_select_entry, turns a pixel entry into a compute entry with a group for each tile of PIXEL_TILE x
 * PIXEL_TILE pixels. Appends a binding, a writable 2D texture, for each target that has a format; there must be one. */
void pass_pixels_to_compute(ir_module *module, const rf_format formats[RF_MAX_TARGETS]);

/* For a rasterizer: the vertex shader that gives a pixel shader that triangle, clockwise, from three vertices. */
ir_module *pass_covering_triangle(rf_job *job, const rf_entry_info *pixel);

#endif
