/* The formats of the numbers in a pipeline file's buffers: reading, storing and printing them. */
#include "formats/scalars.h"
#include "common/spelling.h"

#include <ctype.h>
#include <fenv.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define TEXELS(bits, type)                                                           \
    RF_FORMAT_R##bits##_##type, RF_FORMAT_R##bits##G##bits##_##type, RF_FORMAT_NONE, \
        RF_FORMAT_R##bits##G##bits##B##bits##A##bits##_##type
#define TEXELS_32(type) \
    RF_FORMAT_R32_##type, RF_FORMAT_R32G32_##type, RF_FORMAT_R32G32B32_##type, RF_FORMAT_R32G32B32A32_##type
#define TEXELS_64(type) RF_FORMAT_R32G32_##type, RF_FORMAT_R32G32B32A32_##type

static const scalar_format scalar_formats[] = {
    {"Hex8", 1, NOTATION_HEX, {TEXELS(8, UINT)}},        {"Hex16", 2, NOTATION_HEX, {TEXELS(16, UINT)}},
    {"Hex32", 4, NOTATION_HEX, {TEXELS_32(UINT)}},       {"Hex64", 8, NOTATION_HEX, {TEXELS_64(UINT)}},
    {"UInt8", 1, NOTATION_UNSIGNED, {TEXELS(8, UINT)}},  {"UInt16", 2, NOTATION_UNSIGNED, {TEXELS(16, UINT)}},
    {"UInt32", 4, NOTATION_UNSIGNED, {TEXELS_32(UINT)}}, {"UInt64", 8, NOTATION_UNSIGNED, {TEXELS_64(UINT)}},
    {"Int8", 1, NOTATION_SIGNED, {TEXELS(8, SINT)}},     {"Int16", 2, NOTATION_SIGNED, {TEXELS(16, SINT)}},
    {"Int32", 4, NOTATION_SIGNED, {TEXELS_32(SINT)}},    {"Int64", 8, NOTATION_SIGNED, {TEXELS_64(SINT)}},
    {"Float16", 2, NOTATION_FLOAT, {TEXELS(16, FLOAT)}}, {"Float32", 4, NOTATION_FLOAT, {TEXELS_32(FLOAT)}},
    {"Float64", 8, NOTATION_FLOAT, {TEXELS_64(UINT)}},   {"Depth32", 4, NOTATION_FLOAT, {RF_FORMAT_D32_FLOAT}},
    {"Bool", 4, NOTATION_UNSIGNED, {TEXELS_32(UINT)}},
};

const scalar_format *scalar_format_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(scalar_formats); i++)
        if (!strcasecmp(name, scalar_formats[i].name))
            return &scalar_formats[i];
    return NULL;
}

const scalar_format *scalar_format_of(notation how, uint32_t size)
{
    for (size_t i = 0; i < COUNT_OF(scalar_formats); i++)
        if (scalar_formats[i].notation == how && scalar_formats[i].size == size)
            return &scalar_formats[i];
    return NULL;
}

const scalar_format *scalar_format_of_type(rf_type type, bool is_signed)
{
    uint32_t size = type == RF_I8 ? 1 : type == RF_I16 || type == RF_F16 ? 2 : type == RF_I64 || type == RF_F64 ? 8 : 4;
    if (type == RF_BOOL)
        return scalar_format_find("Bool");
    bool is_float = type == RF_F16 || type == RF_F32 || type == RF_F64;
    return scalar_format_of(is_float ? NOTATION_FLOAT : is_signed ? NOTATION_SIGNED : NOTATION_UNSIGNED, size);
}

static _Noreturn void fail_format(task *t, const node *name, const char *owner, bool scalars, bool texels)
{
    rf_spelling guess = {node_text(t, name)};
    for (size_t i = 0; scalars && i < COUNT_OF(scalar_formats); i++)
        rf_spelling_offer(&guess, scalar_formats[i].name);
    static const char *const texel_names[] = {
#define RF_FORMAT(format, ...) #format,
#include <refract/formats.def>
    };
    for (size_t i = 0; texels && i < COUNT_OF(texel_names); i++)
        rf_spelling_offer(&guess, texel_names[i]);
    fail_at(t, name, "unknown format '%s'%s%s", name->text, owner ? text_of(t, " for '%s'", owner) : "",
            spelling_hint(t, &guess));
}

const scalar_format *scalar_format_read(task *t, const node *name)
{
    const scalar_format *format = scalar_format_find(name->text);
    if (!format)
        fail_format(t, name, NULL, true, false);
    return format;
}

const rf_format_info *texel_format_read(task *t, const node *name, const char *owner)
{
    const rf_format_info *info = rf_format_find(name->text);
    if (!info)
        fail_format(t, name, owner, !scalar_format_find(name->text), true);
    return info;
}

static uint64_t sign_bit(const scalar_format *format)
{
    return UINT64_C(1) << (format->size * 8 - 1);
}

/* A NaN's payload lies below the top bit of its fraction, which says that it is quiet. */
static unsigned payload_bits(const scalar_format *format)
{
    return format->size == 2 ? 9 : format->size == 4 ? 22 : 51;
}

/* The distance between neighbouring small floats around a finite value. */
static double small_float_step(double value, int fraction_bits)
{
    enum { LOWEST_EXPONENT = -14 };
    return ldexp(1, (int)fmax(logb(value), LOWEST_EXPONENT) - fraction_bits);
}

double small_float_nearest(double value, int fraction_bits)
{
    if (!isfinite(value))
        return value;
    double step = small_float_step(value, fraction_bits);
    return nearbyint(value / step) * step;
}

static const char *without_sign(const char *text)
{
    return text + (*text == '-' || *text == '+');
}

static size_t significant_digits(const char *text)
{
    const char *first = text + strspn(text, "+-0.");
    size_t length = strspn(first, "0123456789.");
    return length - (memchr(first, '.', length) != NULL);
}

/* A number with more digits than a printed double may lie midway between two halves only once it is a double. This
 * takes it back to its own side. A shorter one stands for the double, as it does for NumPy. */
static double off_false_tie(const char *text, double value)
{
    if (!isfinite(value) || fabs(fmod(value / small_float_step(value, HALF_FRACTION_BITS), 1)) != 0.5)
        return value;
    if (significant_digits(text) <= DBL_DECIMAL_DIG)
        return value;
    fesetround(FE_DOWNWARD);
    double below = strtod(text, NULL);
    fesetround(FE_UPWARD);
    double above = strtod(text, NULL);
    fesetround(FE_TONEAREST);
    return below == value ? above : below;
}

static uint64_t read_half(task *t, const node *number)
{
    enum { LARGEST_HALF = 65504 };
    double value = small_float_nearest(off_false_tie(number->text, node_double(t, number)), HALF_FRACTION_BITS);
    float rgba[4] = {(float)(fabs(value) > LARGEST_HALF ? value * INFINITY : value)};
    uint16_t bits;
    must(t, rf_format_encode(RF_FORMAT_R16_FLOAT, 1, 1, rgba, &bits, task_error(t)));
    return bits;
}

/* "nan(0x12)" is a quiet NaN with that payload, and "snan(0x12)" a signalling one. */
static uint64_t read_nan(task *t, const scalar_format *format, const node *number)
{
    const char *digits = strchr(number->text, '(') + 1;
    node inside = *number;
    inside.text = text_of(t, "%.*s", (int)strlen(digits) - 1, digits);
    uint64_t payload = node_integer(t, &inside, payload_bits(format), false);
    uint64_t quiet = UINT64_C(1) << payload_bits(format), infinity = sign_bit(format) - 2 * quiet;
    bool signalling = tolower((unsigned char)*without_sign(number->text)) == 's';
    if (signalling && !payload)
        fail_at(t, number, "a signalling NaN needs a payload other than 0");
    return (*number->text == '-' ? sign_bit(format) : 0) | infinity | (signalling ? 0 : quiet) | payload;
}

static uint64_t read_float(task *t, const scalar_format *format, const node *number)
{
    const char *text = without_sign(number->text);
    if (format->size == 2 && !strncasecmp(text, "0x", 2) && !strpbrk(text, ".pP"))
        return node_integer(t, number, 16, false);
    if ((!strncasecmp(text, "nan(0x", 6) || !strncasecmp(text, "snan(0x", 7)) && text[strlen(text) - 1] == ')')
        return read_nan(t, format, number);
    uint64_t bits = 0;
    if (format->size == 2)
        bits = read_half(t, number);
    else if (format->size == 4)
        memcpy(&bits, &(float){node_float(t, number)}, sizeof(float));
    else
        memcpy(&bits, &(double){node_double(t, number)}, sizeof(double));
    if (isinf(scalar_value(format, bits)) && !strcasestr(text, "inf"))
        fail_at(t, number, "%.80s is outside the range of a %u-bit float; infinity is written inf", number->text,
                format->size * 8);
    return bits;
}

uint64_t scalar_read(task *t, const scalar_format *format, const node *number)
{
    if (scalar_is_float(format))
        return read_float(t, format, number);
    if (!strcmp(format->name, "Bool") && number->text[0] > '9')
        return node_bool(t, number);
    return node_integer(t, number, format->size * 8, format->notation == NOTATION_SIGNED);
}

uint64_t scalar_at(const scalar_format *format, const uint8_t *data, size_t index)
{
    uint32_t word;
    if (format->size == sizeof word) /* the usual size; a copy of any other is a call */
        return memcpy(&word, data + index * sizeof word, sizeof word), word;
    uint64_t bits = 0;
    memcpy(&bits, data + index * format->size, format->size);
    return bits;
}

bool scalar_is_float(const scalar_format *format)
{
    return format->notation == NOTATION_FLOAT;
}

static int64_t sign_extended(const scalar_format *format, uint64_t bits)
{
    return (int64_t)((bits ^ sign_bit(format)) - sign_bit(format));
}

double scalar_value(const scalar_format *format, uint64_t bits)
{
    union {
        uint64_t bits;
        double wide;
        float rgba[4];
    } as = {bits};
    if (!scalar_is_float(format))
        return format->notation == NOTATION_SIGNED ? (double)sign_extended(format, bits) : (double)bits;
    if (format->size == 2)
        rf_format_decode(RF_FORMAT_R16_FLOAT, 1, 1, &bits, as.rgba, NULL);
    return format->size == 8 ? as.wide : as.rgba[0];
}

scalar_text scalar_print(const scalar_format *format, uint64_t bits, int digits)
{
    scalar_text out;
    if (scalar_is_float(format) && format->size > 2) {
        double value = scalar_value(format, bits);
        snprintf(out.text, sizeof out.text, "%.*g", digits, isnan(value) ? NAN : value);
    } else if (format->notation == NOTATION_SIGNED) {
        snprintf(out.text, sizeof out.text, "%" PRId64, sign_extended(format, bits));
    } else {
        snprintf(out.text, sizeof out.text, format->notation == NOTATION_UNSIGNED ? "%" PRIu64 : "0x%" PRIX64, bits);
    }
    return out;
}

static scalar_text print_nan(const scalar_format *format, uint64_t bits)
{
    scalar_text out;
    uint64_t quiet = UINT64_C(1) << payload_bits(format), payload = bits & (quiet - 1);
    const char *sign = bits & sign_bit(format) ? "-" : "";
    if (payload)
        snprintf(out.text, sizeof out.text, "%s%snan(0x%" PRIX64 ")", sign, bits & quiet ? "" : "s", payload);
    else
        snprintf(out.text, sizeof out.text, "%snan", sign);
    return out;
}

/* A half gets the digits of the float that equals it. */
static scalar_text print_float(const scalar_format *format, uint64_t bits)
{
    double value = scalar_value(format, bits);
    if (isnan(value))
        return print_nan(format, bits);
    bool is_double = format->size == 8;
    scalar_text out;
    for (int digits = is_double ? DBL_DIG : FLT_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(out.text, sizeof out.text, "%.*g", digits, value);
        if ((is_double ? strtod(out.text, NULL) : strtof(out.text, NULL)) == value)
            break;
    }
    return out;
}

scalar_text scalar_print_exactly(const scalar_format *format, uint64_t bits)
{
    return scalar_is_float(format) && format->size > 2 ? print_float(format, bits) : scalar_print(format, bits, 0);
}

scalar_text scalar_print_decimal(const scalar_format *format, uint64_t bits)
{
    if (scalar_is_float(format))
        return print_float(format, bits);
    return scalar_print(format->notation == NOTATION_HEX ? scalar_format_find("UInt64") : format, bits, 0);
}
