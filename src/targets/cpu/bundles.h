/* Values that are best kept side by side, as they are in memory.
 *
 * Turning the float4s that a wave has loaded into a vector for each component takes eight shuffles, which is more than
 * most filters then do with them. Where all components go through the same ops, they form a bundle: one vector with the
 * four components of the first lane, then those of the next. Only what leaves the bundles is turned. */
#ifndef RF_TARGETS_CPU_BUNDLES_H
#define RF_TARGETS_CPU_BUNDLES_H

#include "targets/cpu/shape.h"

enum { CPU_BUNDLE = 4 };

/* Three words are awkward to load. The fourth of an aligned 16 bytes is in the same page, so it comes too. */
static inline uint32_t cpu_components_loaded(const ir_inst *load)
{
    const uint32_t count = IR_ATTR(load, count);
    return count + (count == CPU_BUNDLE - 1 && IR_ATTR(load, align) >= 4 * CPU_BUNDLE);
}

/* A value for each component, or RF_NONE where any will do. */
typedef struct cpu_tuple {
    rf_val at[CPU_BUNDLE];
} cpu_tuple;

/* Its members are neighbouring results of a load, like ALU ops in one stretch of straight code, or results or
 * parameters of one scope that does not park. It is made where the first of them stands, and its operands are there by
 * then. */
typedef struct cpu_bundle {
    cpu_tuple members;
    cpu_tuple operands[3]; /* of ALU ops */
    rf_val first;
} cpu_bundle;

typedef struct cpu_bundles {
    const cpu_bundle *all;
    const uint32_t *of; /* for each value, 0 or an index into `all` */
} cpu_bundles;

cpu_bundles cpu_find_bundles(rf_job *job, const ir_function *fn, const cpu_shapes *shapes);

/* NULL if the value is in none. */
static inline const cpu_bundle *cpu_bundle_of(const cpu_bundles *bundles, rf_val value)
{
    return bundles->of[value] ? &bundles->all[bundles->of[value]] : NULL;
}

/* The bundle that has these values in these places, or NULL. */
const cpu_bundle *cpu_bundle_with(const cpu_bundles *bundles, const cpu_tuple *tuple);

uint32_t cpu_component_in(const cpu_bundle *bundle, rf_val member);

/* The value that is in all places of the tuple, or RF_NONE. */
rf_val cpu_only_value(const cpu_tuple *tuple);

/* What a jump or a loop gives to a bundle of the scope whose values start at `first`. */
cpu_tuple cpu_passed_to(const cpu_bundle *bundle, const ir_inst *jump, rf_val first);

/* What a store writes, if that is four words that follow those of the lane before; else all RF_NONE. */
cpu_tuple cpu_stored_in_order(const ir_function *fn, const cpu_shapes *shapes, const ir_inst *in);

#endif
