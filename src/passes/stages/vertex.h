/* A vertex shader, with the fetch of its attributes, as a kernel that takes a stage_vertex_call. */
#ifndef RF_PASSES_STAGES_VERTEX_H
#define RF_PASSES_STAGES_VERTEX_H

#include "passes/stages/wrap.h"

/* What feeds one row of an input element. */
typedef struct vertex_fetch {
    uint32_t element, row;
    rf_format format;
    uint32_t buffer, offset, stride;
    uint32_t step_rate; /* 0 if it goes by vertex */
} vertex_fetch;

/* After pass_select_entry. A group is one wave of `width` vertices. */
void pass_wrap_vertex(ir_module *module, const vertex_fetch *fetches, uint32_t fetch_count, uint32_t width);

#endif
