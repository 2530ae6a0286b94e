/* load_input in the stages that see a whole primitive. */
#ifndef RF_PASSES_STAGES_GEOMETRY_INPUTS_H
#define RF_PASSES_STAGES_GEOMETRY_INPUTS_H

#include "passes/stages/geometry/geometry.h"

/* A lane's primitive: links->count records, of which number i is at `first + i * stride` unless there are indices. */
typedef struct wrap_primitive {
    const wrap_links *links;
    rf_val records, first;
    rf_val indices; /* if set, `first` is the offset of the primitive's own among them */
    rf_val id;
} wrap_primitive;

/* Primitive `number` of the stage_primitives with which the call's block starts. */
wrap_primitive wrap_find_primitive(const wrapper *w, const wrap_links *links, rf_val number);

rf_val wrap_load_input(const wrapper *w, const wrap_primitive *from, const ir_inst *in, const rf_val *src);

#endif
