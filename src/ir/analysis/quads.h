/* What a derivative reads in a quad that control flow has split.
 *
 * A lane that skips a branch still holds what it computed before. Direct3D promises that of inputs and constants (11.3
 * functional spec, 16.8.2), and DXC relies on it for all values: it sinks a sample into the branch that uses it, and
 * keeps only the coordinates outside, or in loops and nested branches only what they are computed from. So a lane gives
 * a derivative its operand if it has computed that operand, or could by repeatable ops on what it has, and by reads
 * that it could have made before the quad split. Otherwise it gives zero. The interpreter does this as it runs;
 * passes/derivatives.h does it for the targets. */
#ifndef RF_IR_ANALYSIS_QUADS_H
#define RF_IR_ANALYSIS_QUADS_H

#include "ir/ir.h"

/* The operands of which an instruction takes derivatives. */
typedef struct ir_differenced {
    const rf_val *at;
    uint32_t count;
} ir_differenced;

ir_differenced ir_get_differenced(const ir_inst *in);
bool ir_takes_derivatives(const ir_inst *in);
bool ir_has_derivatives(const ir_function *fn);

/* Whether it has no effect, and gives a lane the same results for the same operands wherever it runs. */
bool ir_is_repeatable(const ir_inst *in);

/* Whether it would be repeatable if the shader wrote nothing. DXC sinks such a read too, but never past a write of any
 * kind or into a loop. */
bool ir_reads_mutable(const ir_inst *in);

/* For each value, whether the lanes of a quad are sure to agree on it. What passes through a scope is not followed. */
const bool *ir_find_quad_uniform(rf_job *job, const ir_function *fn);

/* A split is a scope that may cost a quad some lanes, inside it or, if they jump out, after it. A value's place is the
 * position of the first split in force before which it could be computed, or 0 if there is none. */
typedef struct ir_places {
    uint32_t own;
    uint32_t differenced[3]; /* of those operands, among the splits in force at this instruction */
} ir_places;

/* For each instruction. `pinned` is NULL, or marks further instructions that cannot move. */
const ir_places *ir_find_places(rf_job *job, const ir_function *fn, const bool *pinned);

#endif
