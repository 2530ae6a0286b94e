/* Values and their parts in words. */
#include "observers/debug/value.h"

#include "base/number.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_SUMMARY = 200, LONGEST_LIST = 2000 };

/* With the fewest digits that give the same bits again. */
static const char *float_text(rf_job *job, number x)
{
    const double value = ir_float_value(x.type, x.bits, false);
    char text[40];
    for (int digits = 1; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        const uint64_t again[3] = {rf_double_bits(strtod(text, NULL))};
        if ((x.type == RF_F64 ? again[0] : ir_evaluate(RF_OP_f2f, x.type, RF_F64, again, false)) == x.bits)
            break;
    }
    const double shown = strtod(text, NULL);
    const bool is_whole = shown > -1e15 && shown < 1e15 && shown == (double)(int64_t)shown;
    return is_whole ? rf_sprintf(job, "%.0f", shown) : rf_strdup(job, text);
}

const char *number_text(rf_job *job, number x)
{
    if (x.type == RF_BOOL)
        return x.bits ? "true" : "false";
    if (ir_is_float(x.type))
        return float_text(job, x);
    if (x.is_signed)
        return rf_sprintf(job, "%" PRId64, rf_sign_extend(x.bits, ir_bits(x.type)));
    return rf_sprintf(job, "%" PRIu64, x.bits);
}

const char *part_name(rf_job *job, const debug_value *whole, uint32_t index)
{
    if (whole->origin == IS_LIST)
        return whole->items[index].name;
    if (whole->type->kind == SOURCE_STRUCT)
        return whole->type->members[index].name;
    if (whole->type->kind == SOURCE_VECTOR && whole->count <= 4)
        return rf_strndup(job, &"xyzw"[index], 1);
    uint32_t size[3];
    const unsigned axes = whole->origin == IN_TEXELS && whole->is_resource ? texel_extents(whole->view, size) : 1;
    if (axes == 2)
        return rf_sprintf(job, "[uint2(%u, %u)]", index % size[0], index / size[0]);
    if (axes == 3)
        return rf_sprintf(job, "[uint3(%u, %u, %u)]", index % size[0], index / size[0] % size[1],
                          index / size[0] / size[1]);
    return rf_sprintf(job, "[%u]", index);
}

/* The part of a value that has the bit at an offset, or UINT32_MAX. The rows of a matrix may be interleaved. */
static uint32_t part_with(const debug_value *whole, uint64_t offset)
{
    const source_type *type = whole->type;
    if (type->kind != SOURCE_STRUCT)
        return type->count && type->stride ? (uint32_t)((offset - whole->offset) / type->stride % type->count)
                                           : UINT32_MAX;
    uint32_t index = UINT32_MAX;
    for (uint32_t i = 0; i < type->count && whole->offset + type->members[i].offset <= offset; i++)
        index = i;
    return index;
}

/* Goes down to the scalar at an offset, if there is one. */
static bool append_path(rf_job *job, debug_value *value, uint64_t offset, rf_text *text)
{
    while (value->type->kind != SOURCE_SCALAR) {
        const uint32_t index = part_with(value, offset);
        if (index == UINT32_MAX)
            return false;
        const char *name = part_name(job, value, index);
        rf_appendf(job, text, "%s%.100s", *name == '[' ? "" : ".", name);
        *value = part_of(NULL, value, index);
    }
    return value->offset == offset;
}

static void append_size(rf_job *job, const debug_value *resource, rf_text *text)
{
    uint32_t extents[3] = {resource->count};
    const unsigned axes = resource->origin == IN_TEXELS && resource->count ? texel_extents(resource->view, extents) : 1;
    for (unsigned axis = 0; axis < axes; axis++)
        rf_appendf(job, text, "%s%u", axis ? " x " : "", extents[axis]);
    rf_appendf(job, text, " %s%s", axes > 1 ? "texel" : "element", resource->count == 1 ? "" : "s");
}

static void append_value(rf_job *job, debug_run *run, const debug_value *value, rf_text *text, uint32_t limit)
{
    const source_kind kind = value->type->kind;
    number x;
    if (value->origin == IS_ABSENT) {
        rf_appendf(job, text, "%s", value->reason);
    } else if (value->is_resource) {
        append_size(job, value, text);
    } else if (kind == SOURCE_SCALAR) {
        rf_appendf(job, text, "%s", read_number(run, value, &x) ? number_text(job, x) : "<unavailable>");
    } else {
        const char *brackets = kind == SOURCE_VECTOR || kind == SOURCE_MATRIX ? "()" : "{}";
        uint32_t i = 0;
        rf_append(job, text, brackets, 1);
        for (; i < value->count && text->count < limit; i++) {
            const debug_value part = part_of(run, value, i);
            rf_appendf(job, text, "%s", i ? ", " : "");
            if (kind == SOURCE_STRUCT)
                rf_appendf(job, text, "%.100s = ", part_name(job, value, i));
            append_value(job, run, &part, text, limit);
        }
        rf_appendf(job, text, "%s%c", i == value->count ? "" : i ? ", ..." : "...", brackets[1]);
    }
}

const char *note_text(rf_job *job, const source_note *note, rf_type held_as, uint64_t bits)
{
    rf_text text = {0};
    debug_value value = variable_value(&(debug_frame){0}, &(instance){.variable = note->variable});
    rf_appendf(job, &text, "%.100s", note->variable->name);
    if (!append_path(job, &value, note->part->offset, &text))
        return NULL;
    rf_appendf(job, &text, " = %s", number_text(job, as_declared(&value, held_as, bits)));
    return text.at;
}

const char *value_text_of(rf_job *job, debug_run *run, const debug_value *value)
{
    rf_text text = {0};
    append_value(job, run, value, &text, value->origin == IS_LIST ? LONGEST_LIST : LONGEST_SUMMARY);
    return text.at;
}
