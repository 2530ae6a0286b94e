/* Vectors of any length, element by element. A short one is its scalars in `leaves`. A long one, or a struct or array
 * that holds one, has nothing in `values`: see long_values.c. */
#ifndef RF_DXIL_TO_IR_VECTORS_H
#define RF_DXIL_TO_IR_VECTORS_H

#include "dxil/to_ir/lowering.h"

/* The most elements in one access of a buffer, and in one iteration of a loop. */
#define LOWER_RUN 4

static inline bool lower_is_long(lowering *l, uint32_t type)
{
    return l->has_long_vectors && lower_layout_of(l, type)->is_long;
}

/* ---- to_ir/vector_cost.c ---- */

/* Whether targets need dozens of instructions for each element of this instruction's result. */
bool lower_is_costly(const dxil_module *module, const dxil_inst *in);

uint32_t lower_choose_most_short(const dxil_module *module);

/* ---- to_ir/vectors.c ---- */

/* A walk over a vector's elements, which opens and closes a loop if the vector is long. The caller sets the first four
 * members, and keeps in `carried` whatever must outlive a step. */
typedef struct lower_walk {
    uint32_t count, carried_count;
    rf_val carried[4];
    bool singly;     /* a run is one element */
    rf_val at;       /* the position of the element in hand, or of the run's first */
    uint32_t length; /* of the run */
    uint32_t done, done_in_run;
    rf_label block, loop;
} lower_walk;

bool lower_next_run(lowering *l, lower_walk *walk);
bool lower_next_element(lowering *l, lower_walk *walk);

/* The element at an i32 position. A scalar stands for all. */
rf_val lower_element(lowering *l, uint32_t value, rf_val at);

/* Where a result's elements go, in order: to `place` if it is long, or else to `scalars`. */
typedef struct lower_output {
    lowered place;
    uint32_t access;
    rf_words scalars;
} lower_output;

lower_output lower_start_output(lowering *l, uint32_t value, uint32_t type);
void lower_put(lowering *l, lower_output *output, rf_type scalar, rf_val at, rf_val element);

/* Whether each element of its result can be computed alone, as lower_element_of_inst does. */
bool lower_is_elementwise(const lowering *l, const dxil_inst *in);
rf_val lower_element_of_inst(lowering *l, const dxil_inst *in, rf_val at);

/* All of those elements. Returns what becomes the result's `val`, as the next does. */
rf_val lower_elementwise(lowering *l, const dxil_inst *in);

/* A dx.op whose overload is a vector. */
rf_val lower_vector_op(lowering *l, const dxil_inst *in);

/* ---- to_ir/long_values.c ---- */

void lower_survey_longs(lowering *l);

/* Whether its result or an operand is long, so that lower_long_inst must lower it. */
bool lower_has_long_part(lowering *l, const dxil_inst *in);
rf_val lower_long_inst(lowering *l, const dxil_inst *in);

/* Whether the instruction is costly, or an operand that waits for it to compute it. */
bool lower_computes_costly(lowering *l, const dxil_inst *in);

rf_val lower_long_element(lowering *l, uint32_t value, rf_val at);

/* Gives the value a variable for an object of this type, and points to it. */
lowered lower_new_long(lowering *l, uint32_t value, uint32_t type);
void lower_long_parameter(lowering *l, uint32_t value, lowered pointer);

/* A pointer to the value, for the instruction in hand to read. */
lowered lower_long_place(lowering *l, uint32_t value);
void lower_store_long(lowering *l, lowered pointer, uint32_t value, uint32_t access);

/* On an edge, gives those of the phis that are long their inputs. */
void lower_long_phis(lowering *l, const dxil_inst *phis, const uint32_t *inputs, uint32_t count);

/* The scalar of a value that is one scalar repeated, which must be passed out of loops; otherwise NULL. */
rf_val *lower_splat_of(lowering *l, uint32_t value);

#endif
