/* Numbers for files that must read back to the same bits, and rounding to the small float formats. */
#ifndef CLI_FORMATS_SCALARS_H
#define CLI_FORMATS_SCALARS_H

#include "pipeline/pipeline.h"

enum { HALF_FRACTION_BITS = 10 };

/* As scalar_print, with all that scalar_read needs to give the same bits: enough digits, and a NaN's sign and payload.
 */
scalar_text scalar_print_exactly(const scalar_format *format, uint64_t bits);

/* The same for other programs: integers are decimal, and a half is a number. */
scalar_text scalar_print_decimal(const scalar_format *format, uint64_t bits);

/* The nearest float that has a half's exponents and this many bits of fraction. A shader's store would round toward
 * zero, and so does rf_format_encode. */
double small_float_nearest(double value, int fraction_bits);

#endif
