/* Holds the types in an array to those that a shader declares. Bytes are raw, and nothing else is reinterpreted. */
#include "base/arguments.h"
#include "kit/names.h"
#include "kit/numbers.h"

#include <inttypes.h>

typedef struct comparison {
    rf_job *job;
    const rf_array_desc *given;
    rf_array_desc array;
    const rf_binding_info *declared;
    uint64_t end;     /* of the bytes that are compared */
    uint32_t *starts; /* by byte of an item: 1 + the index of the run that has a scalar starting there */
} comparison;

static const char *name_of(const rf_scalars_info *run)
{
    return run->name ? run->name : "";
}

static void find_starts(comparison *c)
{
    uint64_t size = RF_MIN(c->array.item_size, c->end);
    c->starts = RF_NEW(c->job, uint32_t, size);
    for (uint32_t i = 0; i < c->array.scalars_count; i++) {
        const rf_scalars_info *run = &c->array.scalars[i];
        uint64_t step = run->type == RF_BOOL ? sizeof(bool) : kit_type_size(run->type);
        uint64_t end = RF_MIN(run->offset + run->count * step, size);
        for (uint64_t at = run->offset; at < end; at += step)
            c->starts[at] = i + 1;
    }
}

static bool takes_either_sign(const rf_scalars_info *wanted)
{
    return !kit_is_float(wanted->type) && !wanted->is_signed && !wanted->is_unsigned;
}

static bool suits(const rf_scalars_info *found, const rf_scalars_info *wanted)
{
    if (found->type == RF_I8 && !found->is_signed)
        return true;
    if (found->type != wanted->type)
        return false;
    return kit_is_float(wanted->type) || takes_either_sign(wanted) || found->is_signed == wanted->is_signed;
}

static const char *described(rf_job *job, const rf_scalars_info *run, bool either_sign)
{
    rf_text text = {0};
    rf_appendf(job, &text, "%s", kit_type_name(run->type, run->is_signed));
    if (either_sign)
        rf_appendf(job, &text, " or %s", kit_type_name(run->type, true));
    if (*name_of(run))
        rf_appendf(job, &text, " ('%.200s')", run->name);
    return text.at;
}

static _Noreturn void fail_type(const comparison *c, const rf_scalars_info *wanted, uint64_t offset,
                                const rf_scalars_info *found)
{
    const char *reads = described(c->job, wanted, takes_either_sign(wanted));
    const rf_scalars_info *first = c->array.scalars;
    if (c->array.scalars_count == 1 && !*name_of(first))
        rf_fail(c->job, RF_ERR_ARGUMENT, "the array is %.100s, but the shader reads %s",
                c->array.type_name ? c->array.type_name : kit_type_name(first->type, first->is_signed), reads);
    rf_fail(c->job, RF_ERR_ARGUMENT, "at byte %" PRIu64 " the shader reads %s, but the array has %s", offset, reads,
            found ? described(c->job, found, false) : "no field that starts there");
}

static void compare_scalar(const comparison *c, const rf_scalars_info *wanted, uint64_t offset)
{
    if (offset >= c->end)
        return;
    uint32_t start = c->starts[offset % c->array.item_size];
    const rf_scalars_info *found = start ? &c->array.scalars[start - 1] : NULL;
    if (!found || !suits(found, wanted))
        fail_type(c, wanted, offset, found);
}

static uint64_t least_common_multiple(uint32_t a, uint32_t b)
{
    uint32_t divisor = a;
    for (uint32_t rest = b; rest;) {
        uint32_t next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    return (uint64_t)a / divisor * b;
}

/* Once an item and an element end together, the rest only repeats. */
static void compare_elements(comparison *c)
{
    const rf_binding_info *declared = c->declared;
    c->end = RF_MIN(c->array.size, least_common_multiple(c->array.item_size, declared->stride));
    find_starts(c);
    for (uint64_t element = 0; element < c->end; element += declared->stride) {
        for (uint32_t i = 0; i < declared->scalars_count; i++) {
            const rf_scalars_info *run = &declared->scalars[i];
            uint64_t step = kit_type_size(run->type);
            uint64_t end = RF_MIN(element + run->offset + run->count * step, c->end);
            for (uint64_t at = element + run->offset; at < end; at += step)
                compare_scalar(c, run, at);
        }
    }
}

static void compare_member(const comparison *c, const rf_member_info *m)
{
    rf_scalars_info wanted = {.name = m->name, .type = RF_I32}; /* a bool is that, of either sign */
    if (m->type != RF_BOOL)
        wanted = (rf_scalars_info){m->name, .type = m->type, .is_signed = m->is_signed, .is_unsigned = !m->is_signed};
    uint32_t elements = m->element_stride ? RF_MAX(m->elements, 1u) : 1;
    for (uint32_t element = 0; element < elements && rf_member_offset(m, element, 0, 0) < c->end; element++)
        for (uint32_t row = 0; row < m->rows; row++)
            for (uint32_t column = 0; column < m->columns; column++)
                compare_scalar(c, &wanted, rf_member_offset(m, element, row, column));
}

static void compare_members(comparison *c)
{
    c->end = RF_MIN(c->array.size, c->declared->stride);
    find_starts(c);
    for (uint32_t i = 0; i < c->declared->member_count; i++)
        compare_member(c, &c->declared->members[i]);
}

/* Two fields of one type that have changed places differ in nothing but their names. */
static void compare_names(const comparison *c)
{
    const rf_binding_info *declared = c->declared;
    kit_index offsets = {0};
    for (uint32_t i = 0; i < declared->scalars_count; i++)
        kit_index_add(c->job, &offsets, kit_whole_name(declared->scalars[i].name), declared->scalars[i].offset);
    for (uint32_t i = 0; i < declared->member_count; i++)
        kit_index_add(c->job, &offsets, kit_whole_name(declared->members[i].name), declared->members[i].offset);
    for (uint32_t i = 0; i < c->array.scalars_count; i++) {
        const rf_scalars_info *run = &c->array.scalars[i];
        const uint32_t *offset = *name_of(run) ? kit_index_find(&offsets, kit_whole_name(run->name)) : NULL;
        if (offset && *offset != run->offset)
            rf_fail(c->job, RF_ERR_ARGUMENT, "the array has '%.200s' at byte %u, but the shader at byte %u", run->name,
                    run->offset, *offset);
    }
}

static bool is_raw(const rf_array_desc *array)
{
    for (uint32_t i = 0; i < array->scalars_count; i++)
        if (array->scalars[i].type != RF_I8 || array->scalars[i].is_signed)
            return false;
    return true;
}

static void compare(rf_job *job, void *arg)
{
    comparison *c = arg;
    c->job = job;
    RF_READ_DESC(job, rf_array_desc, &c->array, c->given);
    if (!c->array.item_size || !c->array.scalars || !c->array.scalars_count)
        rf_fail(job, RF_ERR_ARGUMENT, "an array needs the size and the scalars of an item");
    const rf_binding_info *declared = c->declared;
    if (!declared->stride || is_raw(&c->array))
        return;
    bool has_elements = declared->kind == RF_KIND_STRUCTURED_BUFFER;
    if (has_elements)
        compare_elements(c);
    else
        compare_members(c);
    if (c->array.item_size == (has_elements ? declared->stride : c->array.size))
        compare_names(c);
}

rf_status rf_array_check(const rf_array_desc *array, const rf_binding_info *declared, rf_error *error)
{
    if (MISSING(error, array) || MISSING(error, declared))
        return RF_ERR_ARGUMENT;
    return rf_run_job(NULL, error, compare, &(comparison){.given = array, .declared = declared});
}
