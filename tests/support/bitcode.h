/* Writes DXIL that DXC never would: a shader model 6.8 container with one function, "main", built instruction by
 * instruction and checked for nothing. It has native 16-bit types, raw buffers u0 and u1, and constant buffer b0.
 * Blocks are numbered from 0 in the order of their terminators. */
#ifndef TEST_BITCODE_H
#define TEST_BITCODE_H

#include "dxil/module.h"

typedef struct bitcode bitcode;
typedef uint32_t bc_value;

/* A compute shader with groups of `threads` x 1 x 1; or with 0, a geometry shader that has no properties. */
bitcode *bc_create(rf_job *job, uint32_t threads);

/* Writes the container and loads it. The job owns the shader. */
rf_shader *bc_load_shader(bitcode *m);
rf_status bc_try_to_load(bitcode *m, rf_shader **shader, rf_error *error); /* the caller owns it */

bc_value bc_constant(bitcode *m, rf_type type, uint64_t bits);
bc_value bc_i32(bitcode *m, uint32_t bits);

/* A type is an rf_type, or what this gives for an integer of any width. */
uint32_t bc_integer_type(bitcode *m, unsigned width);
bc_value bc_integer(bitcode *m, unsigned width, uint64_t low, uint64_t high);
bc_value bc_undef(bitcode *m, uint32_t type);
bc_value bc_vector(bitcode *m, const bc_value *elements, uint32_t count); /* of constants */

/* These make a constant expression in place of an instruction while this is on. */
void bc_make_constants(bitcode *m, bool on);
bc_value bc_binary(bitcode *m, dxil_binary op, bc_value x, bc_value y);
bc_value bc_compare(bitcode *m, unsigned predicate, bc_value x, bc_value y);
bc_value bc_cast(bitcode *m, dxil_cast op, bc_value x, uint32_t to);
bc_value bc_select(bitcode *m, bc_value condition, bc_value x, bc_value y);

/* Always constant expressions. */
bc_value bc_extract_element(bitcode *m, bc_value vector, bc_value position);
bc_value bc_insert_element(bitcode *m, bc_value vector, bc_value element, bc_value position);
bc_value bc_shuffle(bitcode *m, bc_value first, bc_value second, bc_value positions);

bc_value bc_extract(bitcode *m, bc_value aggregate, uint32_t member);

/* A dx.op call, with as many arguments as its row of ops.def has. */
#define BC_OP(m, name, overload, ...) bc_op(m, DXIL_OP_##name, overload, (const bc_value[16]){__VA_ARGS__})
bc_value bc_op(bitcode *m, dxil_op op, rf_type overload, const bc_value *args);

/* A word of raw buffer `reg`. */
bc_value bc_read(bitcode *m, uint32_t reg, bc_value offset);
void bc_write(bitcode *m, uint32_t reg, bc_value offset, bc_value x);

/* A local array of i32, and a pointer to an element of one. */
bc_value bc_array(bitcode *m, uint32_t count);
bc_value bc_element(bitcode *m, bc_value array, bc_value index);
bc_value bc_load(bitcode *m, bc_value pointer);
void bc_store(bitcode *m, bc_value pointer, bc_value x);

/* Stands for a value that is made later. */
bc_value bc_forward(bitcode *m);
void bc_resolve(bitcode *m, bc_value forward, bc_value to);

bc_value bc_phi(bitcode *m, uint32_t type, const bc_value *values, const uint32_t *blocks, uint32_t count);
void bc_jump(bitcode *m, uint32_t block);
void bc_branch(bitcode *m, bc_value condition, uint32_t if_true, uint32_t if_false);
void bc_switch(bitcode *m, bc_value selector, const uint32_t *blocks,
               uint32_t count); /* case i > 0, or else blocks[0] */
void bc_switch_on(bitcode *m, bc_value selector, const bc_value *cases, const uint32_t *blocks, uint32_t count);
void bc_return(bitcode *m);

#endif
