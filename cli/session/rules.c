/* Evaluates the Results of a pipeline file. */
#include "session/session.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MISMATCHES_SHOWN = 8 };

/* The numbers of a buffer, as a rule sees them. */
typedef struct values {
    const scalar_format *format;
    const uint8_t *data;
    size_t count;
    size_t texel_width; /* the numbers in each texel */
} values;

const char *element_place(task *t, const buffer *b, size_t index, size_t count, size_t texel_width)
{
    size_t each = count / b->array_size, within = index % each, texel = within / texel_width;
    const char *part = b->array_size > 1 ? text_of(t, " of %s[%zu]", b->name, index / each) : "";
    const rf_format_info *info = rf_format_describe(b->texel);
    size_t width = b->extent.width, height = b->extent.height ? b->extent.height : 1;
    if (!width || texel >= width * height || b->extent.samples > 1 || !info || info->is_compressed)
        return text_of(t, "%zu%s", within, part);
    return text_of(t, "%zu%s (x %zu, y %zu, channel %zu)", within, part, texel % width, texel / width,
                   within % texel_width);
}

const char *scalar_explain(task *t, const scalar_format *format, uint64_t bits)
{
    if (!scalar_is_float(format))
        return text_of(t, "%s", scalar_print(format, bits, 0).text);
    int digits = format->size == 8 ? DBL_DECIMAL_DIG : format->size == 4 ? FLT_DECIMAL_DIG : 5;
    return text_of(t, "%.*g (0x%0*" PRIx64 ")", digits, scalar_value(format, bits), (int)format->size * 2, bits);
}

static bool within_ulps(const rule *r, const scalar_format *format, uint64_t actual, uint64_t expected)
{
    uint64_t mask = UINT64_MAX >> (64 - 8 * format->size);
    if (format->size == 2) { /* offloader puts halves in order first, with -0 one step below +0 */
        actual ^= actual & 0x8000 ? mask : 0x8000;
        expected ^= expected & 0x8000 ? mask : 0x8000;
    }
    return ((actual - expected) & mask) <= r->ulps || ((expected - actual) & mask) <= r->ulps;
}

static bool close_enough(const rule *r, const scalar_format *format, uint64_t actual_bits, uint64_t expected_bits)
{
    if (actual_bits == expected_bits || r->kind == RULE_EXACT)
        return actual_bits == expected_bits;
    double actual = scalar_value(format, actual_bits), expected = scalar_value(format, expected_bits);
    bool wide = format->size == 8;
    if (actual == expected || isnan(actual) || isnan(expected))
        return !isnan(actual) == !isnan(expected);
    if (format->size > 2 && r->denormals == DENORM_ANY && fabs(expected) < (wide ? DBL_MIN : FLT_MIN) && actual == 0 &&
        !signbit(actual) == !signbit(expected))
        return true;
    double gap = wide ? fabs(actual - expected) : fabsf((float)actual - (float)expected);
    if (r->kind == RULE_EPSILON)
        return gap < (wide ? r->epsilon : (float)r->epsilon);
    double near_zero = wide ? r->zero_tolerance : (float)r->zero_tolerance;
    if (near_zero > 0 && (fabs(actual) <= near_zero || fabs(expected) <= near_zero))
        return gap <= near_zero;
    return within_ulps(r, format, actual_bits, expected_bits);
}

/* Both sides are read in the format of the actual buffer. With a tolerance, texels are taken as a shader reads them. */
static values values_of(const session *s, const rule *r, const buffer *b)
{
    task *t = s->task;
    const scalar_format *format = r->actual->scalar;
    const uint8_t *data = s->contents[b->index].data;
    size_t size = b->size * b->array_size;
    if (r->kind == RULE_EXACT || scalar_is_float(format)) {
        if (b->size % format->size)
            format = scalar_format_find("Hex8");
        return (values){format, data, size / format->size, (r->actual->element_size - 1) / format->size + 1};
    }
    size_t texel_size = rf_format_describe(b->texel)->bytes, count = size / texel_size;
    float *rgba = NEW(t, float, count * 4);
    for (size_t i = 0; i < count; i++)
        must(t, rf_format_decode(b->texel, 1, 1, data + i * texel_size, rgba + i * 4, task_error(t)));
    return (values){scalar_format_find("Float32"), (const uint8_t *)rgba, count * 4, 4};
}

static run_failure *add_failure(task *t, run_failures *list, const rule *r, size_t count, const char *cause)
{
    run_failure *failure = APPEND(t, *list);
    *failure = (run_failure){.kind = FAILED_RESULT,
                             .rule = r,
                             .place = *r->at,
                             .message = text_of(t, "result '%s' failed: %s", r->label, cause),
                             .count = count};
    return failure;
}

static void check_elements(const session *s, const rule *r, run_failures *list)
{
    task *t = s->task;
    const buffer *a = r->actual, *e = r->expected;
    if (a->size != e->size || a->array_size != e->array_size) {
        add_failure(t, list, r, 1,
                    text_of(t, "'%s' has %u x %zu bytes, but '%s' has %u x %zu", a->name, a->array_size, a->size,
                            e->name, e->array_size, e->size));
        return;
    }
    if (!memcmp(s->contents[a->index].data, s->contents[e->index].data, a->size * a->array_size))
        return;
    values actual = values_of(s, r, a), expected = values_of(s, r, e);
    const scalar_format *format = actual.format;
    size_t wrong = 0, first[MISMATCHES_SHOWN];
    for (size_t i = 0; i < actual.count; i++) {
        if (close_enough(r, format, scalar_at(format, actual.data, i), scalar_at(format, expected.data, i)))
            continue;
        if (wrong < MISMATCHES_SHOWN)
            first[wrong] = i;
        wrong++;
    }
    if (!wrong)
        return;
    run_failure *failure = add_failure(
        t, list, r, wrong,
        text_of(t, "%zu of the %zu elements of '%s' differ from '%s'", wrong, actual.count, a->name, e->name));
    for (size_t i = 0; i < wrong && i < MISMATCHES_SHOWN; i++)
        *APPEND(t, failure->details) = text_of(t, "Mismatch at element %s: expected=%s, actual=%s",
                                               element_place(t, a, first[i], actual.count, actual.texel_width),
                                               scalar_explain(t, format, scalar_at(format, expected.data, first[i])),
                                               scalar_explain(t, format, scalar_at(format, actual.data, first[i])));
    if (wrong > MISMATCHES_SHOWN)
        *APPEND(t, failure->details) = text_of(t, "and %zu more", wrong - MISMATCHES_SHOWN);
}

static void check_counters(const session *s, const rule *r, run_failures *list)
{
    const uint32_t *actual = s->contents[r->actual->index].counters;
    for (uint32_t part = 0; part < r->actual->array_size; part++) {
        if (actual[part] == r->counters[part])
            continue;
        const char *which = r->actual->array_size > 1 ? text_of(s->task, "[%u]", part) : "";
        add_failure(s->task, list, r, 1,
                    text_of(s->task, "the counter of '%s%s': expected=%u, actual=%u", r->actual->name, which,
                            r->counters[part], actual[part]));
        return;
    }
}

run_failures rules_evaluate(const session *s)
{
    run_failures list = {0};
    FOR_EACH (r, s->file->rules) {
        if (r->expected)
            check_elements(s, r, &list);
        if (r->counters)
            check_counters(s, r, &list);
    }
    return list;
}
