/* The geometry of cube maps, as IR. Faces are numbered +X, -X, +Y, -Y, +Z, -Z. */
#ifndef RF_PASSES_LINEAR_TEXTURES_CUBES_H
#define RF_PASSES_LINEAR_TEXTURES_CUBES_H

#include "ir/builder.h"

/* The face that a direction points at, and the place on it, from 0 to 1. */
rf_val cube_project(rf_builder *b, const rf_val direction[3], rf_val place[2]);

/* How far that place moves, to first order, when the direction changes by `change`. */
void cube_project_change(rf_builder *b, const rf_val direction[3], const rf_val change[3], rf_val moved[2]);

/* Moves a texel that is one step over one edge of its face onto the neighbouring face. */
void cube_cross_edge(rf_builder *b, rf_val size, rf_val *face, rf_val texel[2]);

#endif
