/* The host's numbers, and their conversion to the types that a shader declares. */
#ifndef RF_KIT_NUMBERS_H
#define RF_KIT_NUMBERS_H

#include "base/job.h"

#include <refract/kit.h>

/* In a buffer, where a bool takes four bytes. */
uint32_t kit_type_size(rf_type type);
bool kit_is_float(rf_type type);

/* As NumPy has it: "uint32", "float16". */
const char *kit_type_name(rf_type type, bool is_signed);

/* What a number is converted for. */
typedef struct kit_target {
    const char *name;
    rf_type type;
    uint32_t bits;
    bool is_signed, is_bit_field;
} kit_target;

/* The bits of one of the numbers; those above the target's own are undefined. Fails if it does not fit. */
uint64_t kit_convert(rf_job *job, const rf_numbers *numbers, size_t index, const kit_target *target);

#endif
