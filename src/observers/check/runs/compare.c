/* How the results of two runs of a dispatch differ, and which word shows that best. */
#include "observers/check/checker.h"

#include "base/number.h"
#include "texel/format.h"

#include <math.h>
#include <string.h>

static void choose(difference *d, const observed_memory *memory, const uint8_t *first, uint64_t unit_offset)
{
    for (d->offset = unit_offset; first[d->offset] == memory->bytes[d->offset];)
        d->offset++;
    for (uint64_t i = 0; i < sizeof d->around; i++)
        d->around[i] = d->offset + i - 16 < memory->size ? memory->bytes[d->offset + i - 16] : 0;
}

/* ---- Wave sizes ---- */

/* Whether two runs' words are the same but for their order, as an append leaves them. */
static bool is_permutation(const uint8_t *x, const uint8_t *y, uint64_t size)
{
    uint64_t balance = 0;
    for (uint64_t at = 0; at < size; at += 4) {
        size_t bytes = (size_t)RF_MIN(size - at, 4);
        if (interp_read_bytes(x + at, (uint32_t)bytes) != interp_read_bytes(y + at, (uint32_t)bytes))
            balance += rf_hash_bytes(1, x + at, bytes) - rf_hash_bytes(1, y + at, bytes);
    }
    return balance == 0;
}

static bool is_close(double x, double y, double relative, double absolute)
{
    return x == y || (isfinite(x - y) && fabs(x - y) <= relative * fmax(fabs(x), fabs(y)) + absolute);
}

/* Whether adding floats in another order could explain the difference in one texel, or in one float of a buffer. */
static bool is_rounding(rf_type summed, const rf_format_info *format, const uint8_t *x, const uint8_t *y)
{
    double relative = summed == RF_F16 ? 0.02 : 0.002;
    if (format) {
        uint32_t words[2][4];
        rf_texel_read(format, x, words[0]);
        rf_texel_read(format, y, words[1]);
        bool close = !format->is_integer;
        for (int c = 0; c < 4; c++)
            close &= is_close(rf_bits_float(words[0][c]), rf_bits_float(words[1][c]), relative, 1.01 / 255);
        return close;
    }
    uint64_t bits[2] = {0};
    memcpy(&bits[0], x, ir_bytes(summed));
    memcpy(&bits[1], y, ir_bytes(summed));
    const double values[2] = {ir_float_value(summed, bits[0], true), ir_float_value(summed, bits[1], true)};
    /* Small integers look like denormals, which have been flushed. */
    return (values[0] != 0 || values[1] != 0) && is_close(values[0], values[1], relative, 1e-5);
}

difference compare_wave_sizes(const observed_memory *memory, const uint8_t *first, rf_type summed, bool any_order)
{
    const rf_format_info *format = rf_format_describe(memory->format);
    const uint8_t *x = first, *y = memory->bytes;
    uint32_t unit = format ? format->bytes : summed != RF_VOID ? ir_bytes(summed) : 4;
    difference d = {.only_rounding = true};
    if (!memcmp(x, y, (size_t)memory->size) || (any_order && is_permutation(x, y, memory->size)))
        return d;
    for (uint64_t at = 0; at < memory->size; at += unit) {
        size_t size = (size_t)RF_MIN(memory->size - at, unit);
        if (!memcmp(x + at, y + at, size))
            continue;
        bool rounding = summed != RF_VOID && size == unit && is_rounding(summed, format, x + at, y + at);
        if (!d.units++ || (d.only_rounding && !rounding))
            choose(&d, memory, first, at);
        d.only_rounding &= rounding;
    }
    return d;
}

/* ---- Precisions ---- */

/* Infinite where a number has become a NaN or an infinity. */
static double distance(uint32_t first, uint32_t second, bool are_floats)
{
    if (!are_floats)
        return fabs((double)(int32_t)(first - second));
    const double x = rf_bits_float(first), y = rf_bits_float(second);
    return !isfinite(x) ? 0 : !isfinite(y) ? INFINITY : fabs(x - y);
}

static double unit_distance(const rf_format_info *format, bool floats, const uint8_t *x, const uint8_t *y)
{
    uint32_t words[2][4] = {0};
    if (format) {
        rf_texel_read(format, x, words[0]);
        rf_texel_read(format, y, words[1]);
    } else {
        memcpy(words[0], x, sizeof(uint32_t));
        memcpy(words[1], y, sizeof(uint32_t));
    }
    double most = 0;
    for (int c = 0; c < 4; c++)
        most = fmax(most, distance(words[0][c], words[1][c], format ? !format->is_integer : floats));
    return most;
}

/* Nearly every result differs a little, so this chooses the one that differs most. */
difference compare_precisions(const observed_memory *memory, const uint8_t *first, const memory_effects *effects)
{
    const rf_format_info *format = rf_format_describe(memory->format ? memory->format : effects->format);
    const uint32_t unit = format ? format->bytes : 4;
    difference d = {0};
    double most = -1;
    for (uint64_t at = 0; at + unit <= memory->size; at += unit) {
        if (!memcmp(first + at, memory->bytes + at, unit))
            continue;
        const double apart = unit_distance(format, effects->floats, first + at, memory->bytes + at);
        d.units++;
        if (apart > most)
            choose(&d, memory, first, at);
        most = fmax(most, apart);
    }
    d.non_finite = isinf(most);
    return d;
}
