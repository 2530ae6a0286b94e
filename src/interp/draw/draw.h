/* The definition of a draw: every stage in plain C, one primitive at a time, with the interpreter for the shaders.
 * Numbers such as (15.4) are sections of the D3D11.3 functional specification, and docs/using/rasterising.md has the
 * arithmetic that it leaves open. */
#ifndef RF_INTERP_DRAW_DRAW_H
#define RF_INTERP_DRAW_DRAW_H

#include "devices/raster.h"
#include "interp/interp.h"

typedef struct draw_program draw_program;

/* Refuses the ops that a shader's stage lacks. The state must outlive the result. */
const draw_program *draw_prepare(rf_job *job, const raster_state *state);

/* `index` is a position in the state's stages. */
const interp_program *draw_code(const draw_program *program, uint32_t index);

/* For one draw and its repeats. Only if it is `observed` does it keep the names of its threads. Its groups are made as
 * the draw goes, and are the same at every wave size. */
const interp_stage *draw_create_stage(rf_job *job, const draw_program *program, uint32_t index, bool observed);

/* With a launch for each stage. Returns false if an observer has stopped a machine, and so the draw. */
bool draw_run(rf_job *job, const draw_program *program, device_draw *draw, const interp_launch *launches);

#endif
