/* A function of some HLSL, and the compute shader that calls it. */
#ifndef RF_KIT_HLSL_CALL_H
#define RF_KIT_HLSL_CALL_H

#include "kit/hlsl/tree.h"

#define HLSL_CALL_ENTRY "refract_call"

typedef struct hlsl_function {
    rf_hlsl_function info; /* each of its values is an hlsl_value */
    const char *callee;    /* with its template arguments; a method's is without its struct */
    bool is_method;        /* its object is the first parameter */
} hlsl_function;

/* The HLSL that follows the source. */
const char *hlsl_write_call(rf_job *job, const hlsl_function *function, uint32_t argument_count, uint32_t group_size);

#endif
