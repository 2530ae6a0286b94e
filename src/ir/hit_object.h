/* What those who make and read an rf_hit_object share. */
#ifndef RF_IR_HIT_OBJECT_H
#define RF_IR_HIT_OBJECT_H

#include "ir/builder.h"

#define HIT_AT(field) ((uint32_t)offsetof(rf_hit_object, field))

enum {
    HIT_WORDS = sizeof(rf_hit_object) / 4,
    HIT_TRACE_OBJECT = 15,  /* the operand of hit_trace */
    HIT_MISS_MASK = 0xffff, /* the bits of an index that count */
    HIT_GROUP_MASK = 0xfffffff,
};

/* The offset of a system value with IR_SV_OF_TRACE. */
uint32_t ir_hit_offset(rf_sysval_id what, uint32_t component);

/* Whether the op has a hit object, and whether its operand `k` is that. */
bool ir_has_hit_object(const ir_inst *in);
bool ir_is_hit_operand(const ir_inst *in, uint32_t k);

/* Writes a committed hit to the variable `hit`, but for its record and for the kind and attributes of a procedural one.
 * `query` is the two operands that name it. */
void ir_store_committed_hit(rf_builder *b, rf_val hit, const rf_val query[2]);

/* Writes a miss of a ray, which is eight values, or with NULL a NOP. */
void ir_store_no_hit(rf_builder *b, rf_val hit, rf_val flags, rf_val miss, const rf_val *ray);

#endif
