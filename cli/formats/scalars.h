/* The formats of numbers: reading, storing and printing them, and rounding to the small float formats. */
#ifndef CLI_FORMATS_SCALARS_H
#define CLI_FORMATS_SCALARS_H

#include "yaml/schema.h"

enum { HALF_FRACTION_BITS = 10 };

typedef enum notation { NOTATION_HEX, NOTATION_UNSIGNED, NOTATION_SIGNED, NOTATION_FLOAT } notation;

/* How each number of a Data list is written and stored. A half is printed in hex, as its bits. */
typedef struct scalar_format {
    const char *name;
    uint32_t size;
    notation notation;
    rf_format texels[4]; /* by the count of channels; RF_FORMAT_NONE where there is none */
} scalar_format;

/* These give NULL where there is no such format. */
const scalar_format *scalar_format_find(const char *name);
const scalar_format *scalar_format_of(notation how, uint32_t size);
const scalar_format *scalar_format_of_type(rf_type type, bool is_signed);

const scalar_format *scalar_format_read(task *t, const node *name);

/* A DXGI format by its name, for the buffer called `owner`. */
const rf_format_info *texel_format_read(task *t, const node *name, const char *owner);

uint64_t scalar_read(task *t, const scalar_format *format, const node *number);
uint64_t scalar_at(const scalar_format *format, const uint8_t *data, size_t index);
bool scalar_is_float(const scalar_format *format);
double scalar_value(const scalar_format *format, uint64_t bits);

/* The number as a Data list has it, with floats to `digits` significant digits. */
typedef struct scalar_text {
    char text[32];
} scalar_text;
scalar_text scalar_print(const scalar_format *format, uint64_t bits, int digits);

/* As scalar_print, with all that scalar_read needs to give the same bits: enough digits, and a NaN's sign and payload.
 */
scalar_text scalar_print_exactly(const scalar_format *format, uint64_t bits);

/* The same for other programs: integers are decimal, and a half is a number. */
scalar_text scalar_print_decimal(const scalar_format *format, uint64_t bits);

/* The nearest float that has a half's exponents and this many bits of fraction. A shader's store would round toward
 * zero, and so does rf_format_encode. */
double small_float_nearest(double value, int fraction_bits);

#endif
