/* Matches a draw's vertex buffers with its vertex shader. */
#ifndef CLI_MATCHING_VERTICES_H
#define CLI_MATCHING_VERTICES_H

#include "pipeline/pipeline.h"

/* Fills in the attributes and the layouts, and the count of a draw that takes all its vertices. */
void vertices_match(task *t, const draw *d, const rf_entry_info *vertex, rf_graphics_desc *state, rf_draw_desc *desc);

/* The shader's inputs in order, as 32-bit numbers without gaps. */
attribute_list vertex_inputs(task *t, const rf_entry_info *vertex);

/* The 32-bit format of an element's class. */
const scalar_format *element_format(const rf_element_info *e);

#endif
