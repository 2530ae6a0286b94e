/* The formats of the numbers in a pipeline file's buffers: reading, storing and printing them. */
#include "pipeline.h"
#include "spelling.h"

#include <inttypes.h>
#include <math.h>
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
    spelling guess = {node_text(t, name)};
    for (size_t i = 0; scalars && i < COUNT_OF(scalar_formats); i++)
        spelling_offer(&guess, scalar_formats[i].name);
    static const char *const texel_names[] = {
#define RF_FORMAT(format, ...) #format,
#include <refract/formats.def>
    };
    for (size_t i = 0; texels && i < COUNT_OF(texel_names); i++)
        spelling_offer(&guess, texel_names[i]);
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

uint64_t half_bits(task *t, float value)
{
    uint16_t bits;
    must(t, rf_format_encode(RF_FORMAT_R16_FLOAT, 1, 1, (float[4]){value}, &bits, task_error(t)));
    return bits;
}

uint64_t scalar_read(task *t, const scalar_format *format, const node *number)
{
    uint64_t bits = 0;
    if (format->notation == NOTATION_FLOAT && format->size == 4)
        memcpy(&bits, &(float){node_float(t, number)}, sizeof(float));
    else if (format->notation == NOTATION_FLOAT && format->size == 8)
        memcpy(&bits, &(double){node_double(t, number)}, sizeof(double));
    else if (format->notation == NOTATION_FLOAT && strchr(number->text, '.'))
        fail_at(t, number, "a 16-bit float is written as its bits: 0x%04" PRIX64 " for %s",
                half_bits(t, node_float(t, number)), number->text);
    else if (!strcmp(format->name, "Bool") && number->text[0] > '9')
        bits = node_bool(t, number);
    else
        bits = node_integer(t, number, format->size * 8, format->notation == NOTATION_SIGNED);
    return bits;
}

uint64_t scalar_at(const scalar_format *format, const uint8_t *data, size_t index)
{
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
    uint64_t sign = UINT64_C(1) << (format->size * 8 - 1);
    return (int64_t)((bits ^ sign) - sign);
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
