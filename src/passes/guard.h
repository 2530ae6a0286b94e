/* Guards: code that notes when a thread uses an element of an array, or a heap slot, that does not suit it. Which
 * elements suit is decided on the host, and reaches the shader in a buffer, so guards work alike on every device. */
#ifndef RF_PASSES_GUARD_H
#define RF_PASSES_GUARD_H

#include "ir/analysis/descriptor_rule.h"

#define GUARD_NO_ELEMENT UINT32_MAX

/* What some ops ask of the elements of one binding. */
typedef struct guard_check {
    uint32_t binding;
    ir_need need;
    uint32_t buffer; /* which of the guards' buffers has its bits: its own if the binding is unbounded, or else 0 */
} guard_check;

/* An op that takes a handle, unless another has put the same handle to the same check on every way to it. To take a
 * handle's bits is to use it. An element past a binding's declared count is the null descriptor, and needs no guard. */
typedef struct guard_site {
    uint32_t function, at;
    uint32_t check;
    rf_val index;     /* the handle's element */
    uint32_t element; /* the value of that, or GUARD_NO_ELEMENT if it is no constant */
    bool has_end;     /* an element past the binding's count is null here */
    bool certain;     /* every thread comes here */
} guard_site;

typedef struct guard_survey {
    RF_ARRAY(guard_check) checks;
    RF_ARRAY(guard_site) sites; /* in program order */
    uint32_t last_buffer;
} guard_survey;

guard_survey guard_survey_module(rf_job *job, const ir_module *module);

/* Buffer 0 starts with one of these for each check. */
typedef struct guard_record {
    uint32_t found;         /* whether an element was used that does not suit, */
    uint32_t misused;       /* and the least such; at first UINT32_MAX */
    uint32_t first, length; /* a run of elements that suit, for which a guard looks no further */
    uint32_t count, bits;   /* the first of count + 1 bits: whether each element suits, and a 0 for the rest */
} guard_record;

/* Guards the sites of all bindings but single registers. Their buffers are a new last binding. */
void pass_guard_descriptors(ir_module *module, const guard_survey *survey);

#endif
