/* The one rule for whether a descriptor suits the op that uses it, as Direct3D's debug layer has it. A dispatch refuses
 * what breaks the rule, and the checker reports it. */
#ifndef RF_IR_ANALYSIS_DESCRIPTOR_RULE_H
#define RF_IR_ANALYSIS_DESCRIPTOR_RULE_H

#include "ir/ir.h"

#include <refract/format.h>

/* What a register or a heap slot holds. Zero is nothing. */
typedef struct ir_held {
    bool bound;
    rf_kind kind; /* RF_KIND_NONE for the null descriptor */
    /* The view names its kind. One that does not serves any class, and as any buffer without a format. */
    bool strict;
    rf_class reg_class;
    rf_format format;
    uint32_t stride; /* 0: the shader's */
    rf_type scalar;  /* RF_VOID: likewise */
    uint32_t samples;
    bool has_counter, compares;
} ir_held;

typedef enum ir_texels { IR_ANY_TEXELS, IR_FLOAT_TEXELS, IR_INTEGER_TEXELS } ir_texels;
typedef enum ir_sampling { IR_ANY_SAMPLER, IR_PLAIN_SAMPLER, IR_COMPARISON_SAMPLER } ir_sampling;

/* What an op asks of a descriptor, beyond what its binding declares. It has no padding. */
typedef struct ir_need {
    uint8_t texels;       /* ir_texels */
    uint8_t sampling;     /* ir_sampling */
    uint8_t atomic_bytes; /* of an atomic on a texel, or 0 */
    uint8_t scalar;       /* the rf_type that it moves in a structured or constant buffer, or RF_VOID */
    bool counter;
    bool any_view; /* it takes the bits of a heap slot's handle, which whatever receives them views in its own way */
} ir_need;

/* `handle` is an operand of `in`. */
ir_need ir_need_of(const ir_module *module, const ir_function *fn, const ir_inst *in, rf_val handle);

typedef enum ir_misfit {
    IR_FITS, /* as the null descriptor always does */
    IR_MISFIT_UNBOUND,
    IR_MISFIT_KIND,
    IR_MISFIT_CLASS,
    IR_MISFIT_STRIDE,
    IR_MISFIT_SCALAR,
    IR_MISFIT_SAMPLES,
    IR_MISFIT_COUNTER,
    IR_MISFIT_ATOMIC,
    IR_MISFIT_FORMAT,
    IR_MISFIT_COMPARISON,
} ir_misfit;

/* All that the rule asks of a descriptor. It has no padding, so equal demands have equal bytes. */
typedef struct ir_demand {
    ir_need need;
    uint8_t kind, reg_class;
    uint32_t stride, samples;
} ir_demand;

ir_demand ir_demand_of(const rf_binding_info *binding, ir_need need);
ir_misfit ir_demand_misfit(const ir_demand *demand, const ir_held *held);

/* The two in one. */
ir_misfit ir_find_misfit(const rf_binding_info *binding, ir_need need, const ir_held *held);

/* The same in words that follow the descriptor's name, such as "has no counter"; "" if it fits. */
typedef struct ir_misfit_text {
    char text[160];
} ir_misfit_text;

ir_misfit_text ir_describe_misfit(const rf_binding_info *binding, ir_need need, const ir_held *held);

#endif
