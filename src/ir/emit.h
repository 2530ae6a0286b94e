/* Shorthand for all code that emits IR. Besides being short, it keeps two emitting calls out of one argument list,
 * where C would not fix their order. A constant takes the type of the other operand. */
#ifndef RF_IR_EMIT_H
#define RF_IR_EMIT_H

#include "ir/builder.h"

/* INT_OP(b, iand, x, 255) is rf_iand of x and that constant. */
#define INT_OP(b, op, x, constant) with_int(b, RF_OP_##op, x, (uint64_t)(constant))
#define FLOAT_OP(b, op, x, constant) with_float(b, RF_OP_##op, x, constant)

/* The same with the constant first. */
#define INT_ROP(b, op, constant, x) after_int(b, RF_OP_##op, (uint64_t)(constant), x)
#define FLOAT_ROP(b, op, constant, x) after_float(b, RF_OP_##op, constant, x)

static inline rf_val build_binary(rf_builder *b, rf_op op, rf_val x, rf_val y)
{
    return rf_build(b, op, (const rf_val[]){x, y}, 2, NULL, 0, NULL);
}

static inline rf_val imm_like(rf_builder *b, rf_val like, uint64_t bits)
{
    return rf_imm(b, rf_type_of(b, like), bits);
}

static inline rf_val with_int(rf_builder *b, rf_op op, rf_val x, uint64_t constant)
{
    return build_binary(b, op, x, imm_like(b, x, constant));
}

static inline rf_val after_int(rf_builder *b, rf_op op, uint64_t constant, rf_val x)
{
    return build_binary(b, op, imm_like(b, x, constant), x);
}

static inline rf_val with_float(rf_builder *b, rf_op op, rf_val x, double constant)
{
    return build_binary(b, op, x, rf_imm_float(b, rf_type_of(b, x), constant));
}

static inline rf_val after_float(rf_builder *b, rf_op op, double constant, rf_val x)
{
    return build_binary(b, op, rf_imm_float(b, rf_type_of(b, x), constant), x);
}

static inline rf_val imm_bool(rf_builder *b, bool value)
{
    return rf_imm(b, RF_BOOL, value);
}

/* Whether the value is known to have these bits. */
static inline bool known_to_be(const rf_builder *b, rf_val value, uint64_t bits)
{
    uint64_t actual;
    return ir_get_constant(ir_builder_function(b), value, &actual) && actual == bits;
}

static inline rf_val bits_of(rf_builder *b, rf_val x)
{
    return rf_bitcast(b, ir_int_type(rf_type_of(b, x)), x);
}

static inline rf_val as_f32(rf_builder *b, rf_val bits)
{
    return rf_bitcast(b, RF_F32, bits);
}

static inline rf_val zero_unless(rf_builder *b, rf_val condition, rf_val x)
{
    return rf_select(b, condition, x, imm_like(b, x, 0));
}

static inline rf_val and_not(rf_builder *b, rf_val x, rf_val y)
{
    return rf_iand(b, x, rf_inot(b, y));
}

/* x * y + z, of integers. */
static inline rf_val int_mad(rf_builder *b, rf_val x, rf_val y, rf_val z)
{
    return rf_iadd(b, rf_imul(b, x, y), z);
}

/* The same with a constant factor. */
static inline rf_val scaled_sum(rf_builder *b, rf_val x, uint64_t factor, rf_val z)
{
    return int_mad(b, x, imm_like(b, x, factor), z);
}

/* word >> shift & mask */
static inline rf_val bits_at(rf_builder *b, rf_val word, uint32_t shift, uint64_t mask)
{
    return INT_OP(b, iand, INT_OP(b, ushr, word, shift), mask);
}

/* The i32 `bits` where the condition holds, else 0. */
static inline rf_val bits_if(rf_builder *b, rf_val condition, uint32_t bits)
{
    return zero_unless(b, condition, rf_u32(b, bits));
}

static inline rf_val clamp_int(rf_builder *b, rf_val x, rf_val low, rf_val high)
{
    return rf_imin(b, rf_imax(b, x, low), high);
}

#endif
