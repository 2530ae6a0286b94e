/* Converts a number only where that keeps its value, or rounds it to the nearest float. */
#include "kit/numbers.h"
#include "base/array.h"
#include "base/number.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const struct {
    uint32_t size;
    const char *names[2]; /* by is_signed */
} types[] = {
    [RF_VOID] = {1, {"another type", "another type"}},
    [RF_BOOL] = {4, {"bool", "bool"}},
    [RF_I8] = {1, {"uint8", "int8"}},
    [RF_I16] = {2, {"uint16", "int16"}},
    [RF_I32] = {4, {"uint32", "int32"}},
    [RF_I64] = {8, {"uint64", "int64"}},
    [RF_F16] = {2, {"float16", "float16"}},
    [RF_F32] = {4, {"float32", "float32"}},
    [RF_F64] = {8, {"float64", "float64"}},
};

static rf_type scalar_or_void(rf_type type)
{
    return (unsigned)type < RF_COUNT(types) ? type : RF_VOID;
}

uint32_t kit_type_size(rf_type type)
{
    return types[scalar_or_void(type)].size;
}

const char *kit_type_name(rf_type type, bool is_signed)
{
    return types[scalar_or_void(type)].names[is_signed];
}

bool kit_is_float(rf_type type)
{
    return type == RF_F16 || type == RF_F32 || type == RF_F64;
}

typedef struct number {
    uint64_t bits;      /* as it was given */
    double real;        /* rounded, if it is a large integer */
    uint64_t magnitude; /* if it is whole */
    bool is_float, is_whole;
} number;

static number from_float(uint64_t bits, rf_type type)
{
    number n = {.bits = bits, .real = rf_bits_double(bits), .is_float = true};
    if (type == RF_F16)
        n.real = rf_half_to_float((uint16_t)bits);
    else if (type == RF_F32)
        n.real = rf_bits_float((uint32_t)bits);
    /* From 2^53 on, a double may be what is left of another integer, as after RF_NUMBERS. */
    n.is_whole = fabs(n.real) < 0x1p53 && n.real == trunc(n.real);
    n.magnitude = n.is_whole ? (uint64_t)fabs(n.real) : 0;
    return n;
}

static number number_at(const rf_numbers *numbers, size_t index)
{
    uint32_t size = numbers->type == RF_BOOL ? sizeof(bool) : kit_type_size(numbers->type);
    uint64_t bits = 0;
    memcpy(&bits, (const char *)numbers->data + index * size, size);
    if (kit_is_float(numbers->type))
        return from_float(bits, numbers->type);
    int64_t extended = rf_sign_extend(bits, 8 * size);
    if (numbers->is_signed && extended < 0)
        return (number){.bits = bits, .real = (double)extended, .magnitude = -(uint64_t)extended, .is_whole = true};
    return (number){.bits = bits, .real = (double)bits, .magnitude = bits, .is_whole = true};
}

static const char *number_text(rf_job *job, number n)
{
    if (n.is_float)
        return rf_sprintf(job, "%.16g", n.real);
    return rf_sprintf(job, "%s%" PRIu64, n.real < 0 ? "-" : "", n.magnitude);
}

static const char *target_text(rf_job *job, const kit_target *target)
{
    if (target->is_bit_field)
        return rf_sprintf(job, "%s field of %u bits", target->is_signed ? "a signed" : "an unsigned", target->bits);
    return kit_type_name(target->type, target->is_signed);
}

static _Noreturn void fail_range(rf_job *job, number n, const kit_target *target)
{
    rf_fail(job, RF_ERR_ARGUMENT, "%s does not fit %.200s, which is %s", number_text(job, n), target->name,
            target_text(job, target));
}

static uint64_t to_integer(rf_job *job, number n, const kit_target *target)
{
    if (!n.is_whole)
        rf_fail(job, RF_ERR_ARGUMENT, "%.200s is %s, and cannot hold %s%s", target->name, target_text(job, target),
                number_text(job, n), n.real == trunc(n.real) ? ", which is too large a float to be exact" : "");
    if (target->type == RF_BOOL)
        return n.magnitude != 0;
    uint64_t most = rf_low_bits(target->bits) >> target->is_signed;
    uint64_t most_negative = target->is_signed ? most + 1 : 0;
    bool is_negative = n.real < 0;
    if (n.magnitude > (is_negative ? most_negative : most))
        fail_range(job, n, target);
    return is_negative ? -n.magnitude : n.magnitude;
}

static uint64_t to_float(rf_job *job, number n, const kit_target *target)
{
    uint64_t bits = rf_double_bits(n.real);
    if (target->type == RF_F16)
        bits = rf_double_to_half(n.real, false);
    else if (target->type == RF_F32 && n.is_float)
        bits = rf_float_bits((float)n.real);
    else if (target->type == RF_F32) /* by way of the double, it would round twice */
        bits = rf_float_bits(n.real < 0 ? -(float)n.magnitude : (float)n.magnitude);
    if (isfinite(n.real) && isinf(from_float(bits, target->type).real))
        fail_range(job, n, target);
    return bits;
}

uint64_t kit_convert(rf_job *job, const rf_numbers *numbers, size_t index, const kit_target *target)
{
    number n = number_at(numbers, index);
    if (!kit_is_float(target->type))
        return to_integer(job, n, target);
    return numbers->type == target->type ? n.bits : to_float(job, n, target); /* a NaN keeps its payload */
}
