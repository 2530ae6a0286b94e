/* Packs a constant buffer from values that are given by name, where reflection puts them. */
#include "base/arguments.h"
#include "base/number.h"
#include "base/object.h"
#include "kit/names.h"
#include "kit/numbers.h"

#include <inttypes.h>

enum { ROW_SIZE = 16 };

struct rf_constants {
    rf_job job;
    const rf_binding_info *declared;
    kit_index index; /* of its constants' numbers */
    bool *is_set;    /* by those */
    size_t size;
    uint8_t *bytes;
    uint8_t *taken;                /* the bits of `bytes` that have a value */
    RF_ARRAY(rf_constant) history; /* what has been set, under any declaration */
};

/* ---- Names ---- */

/* What follows the buffer's own name at the start of a member's, or NULL. */
static const char *after_buffer_name(const rf_binding_info *declared, const char *reflected)
{
    size_t length = strlen(declared->name);
    if (strncmp(reflected, declared->name, length))
        return NULL;
    return !reflected[length] || reflected[length] == '.' ? reflected + length : NULL;
}

static const char *without_buffer_name(const rf_binding_info *declared, const char *reflected)
{
    const char *rest = after_buffer_name(declared, reflected);
    return rest && *rest ? rest + 1 : reflected;
}

/* A ConstantBuffer<T> is reflected as one struct with the buffer's name. A struct's members are adjacent. */
static bool is_one_struct(const rf_binding_info *declared)
{
    uint32_t count = declared->member_count;
    return count && after_buffer_name(declared, declared->members[0].name) &&
           after_buffer_name(declared, declared->members[count - 1].name);
}

const char *rf_member_name(const rf_binding_info *declared, const char *reflected)
{
    return declared && reflected && is_one_struct(declared) ? without_buffer_name(declared, reflected) : reflected;
}

/* Of two constants with one name, as the integers that hold one struct's bit fields are, it means the first. */
kit_index kit_index_constants(rf_job *job, const rf_binding_info *declared)
{
    kit_index index = {0};
    uint32_t count = kit_constant_count(declared);
    RF_RESERVE(job, &index.entries, count);
    for (uint32_t i = 0; i < count; i++)
        kit_index_add(job, &index, kit_whole_name(rf_member_name(declared, kit_constant_name(declared, i))), i);

    /* The other spelling counts only where it is no constant's own. */
    bool is_shortened = is_one_struct(declared);
    for (uint32_t i = 0; i < count; i++) {
        const char *full = kit_constant_name(declared, i);
        const char *brief = without_buffer_name(declared, full);
        if (brief != full)
            kit_index_add(job, &index, kit_whole_name(is_shortened ? full : brief), i);
    }
    return index;
}

static rf_constant constant_at(const rf_binding_info *declared, uint32_t i)
{
    if (i < declared->member_count)
        return (rf_constant){.member = &declared->members[i]};
    return (rf_constant){.bit_field = &declared->bit_fields[i - declared->member_count]};
}

rf_constant rf_constants_find(const rf_constants *constants, const char *name)
{
    const uint32_t *found = constants && name ? kit_index_find(&constants->index, kit_whole_name(name)) : NULL;
    return found ? constant_at(constants->declared, *found) : (rf_constant){0};
}

static _Noreturn void fail_unknown(rf_job *job, const rf_binding_info *declared, const char *name)
{
    if (!kit_constant_count(declared))
        rf_fail(job, RF_ERR_ARGUMENT, "there is no member '%.200s': the shader's reflection was stripped", name);
    rf_spelling guess = {name};
    for (uint32_t i = 0; i < kit_constant_count(declared); i++)
        rf_spelling_offer(&guess, rf_member_name(declared, kit_constant_name(declared, i)));
    kit_hint hint = kit_hint_of(&guess);
    rf_fail(job, RF_ERR_ARGUMENT, "there is no member '%.200s'%s", name, hint.text);
}

/* ---- The buffer ---- */

static uint8_t *grown(rf_job *job, const uint8_t *old, size_t old_size, size_t size)
{
    uint8_t *larger = RF_NEW(job, uint8_t, size);
    return old_size ? memcpy(larger, old, old_size) : larger;
}

static uint64_t end_of(const rf_member_info *m)
{
    uint32_t last_element = RF_MAX(m->elements, 1u) - 1;
    return rf_member_offset(m, last_element, m->rows - 1, m->columns - 1) + kit_type_size(m->type);
}

/* DXIL gives no size for a tbuffer. */
static size_t size_of(const rf_binding_info *declared)
{
    uint64_t size = declared->stride;
    if (declared->kind == RF_KIND_TEXTURE_BUFFER)
        for (uint32_t i = 0; i < declared->member_count; i++)
            size = RF_MAX(size, end_of(&declared->members[i]));
    return rf_align_up(RF_MIN(size, (uint64_t)RF_MAX_CONSTANT_BYTES), ROW_SIZE);
}

typedef struct declaration {
    const rf_binding_info *declared;
    const kit_index *index;
} declaration;

static void declare(rf_job *job, void *arg)
{
    rf_constants *c = (rf_constants *)job;
    const declaration *d = arg;
    const rf_binding_info *declared = d->declared;
    if (declared->kind != RF_KIND_CONSTANT_BUFFER && declared->kind != RF_KIND_TEXTURE_BUFFER)
        rf_fail(job, RF_ERR_ARGUMENT, "only a constant buffer or a tbuffer has members");

    /* Names change last, so that a failure leaves the earlier declaration whole. */
    kit_index index = d->index ? *d->index : kit_index_constants(job, declared);
    bool *is_set = RF_NEW(job, bool, kit_constant_count(declared));
    size_t size = size_of(declared);
    if (size > c->size || !c->bytes) {
        c->bytes = grown(job, c->bytes, c->size, size);
        c->taken = grown(job, c->taken, c->size, size);
        c->size = size;
    }
    c->declared = declared;
    c->index = index;
    c->is_set = is_set;
}

rf_status kit_constants_declare(rf_constants **constants, const rf_binding_info *declared, const kit_index *index,
                                rf_error *error)
{
    declaration d = {declared, index};
    if (*constants)
        return rf_try(&(*constants)->job, error, declare, &d);
    rf_status status;
    *constants = object_create(sizeof **constants, declare, &d, &status, error);
    return status;
}

rf_status rf_constants_create(const rf_binding_info *declared, rf_constants **constants, rf_error *error)
{
    if (NO_RESULT(error, constants) || MISSING(error, declared))
        return RF_ERR_ARGUMENT;
    return kit_constants_declare(constants, declared, NULL, error);
}

rf_status rf_constants_redeclare(rf_constants *constants, const rf_binding_info *declared, rf_error *error)
{
    if (MISSING(error, constants) || MISSING(error, declared))
        return RF_ERR_ARGUMENT;
    return kit_constants_declare(&constants, declared, NULL, error);
}

void rf_constants_destroy(rf_constants *constants)
{
    object_destroy(constants);
}

const void *rf_constants_bytes(const rf_constants *constants, size_t *size)
{
    if (size)
        *size = constants ? constants->size : 0;
    return constants ? constants->bytes : NULL;
}

/* ---- Where numbers lie ---- */

/* Each row of a matrix, or each column if it is column-major, starts a 16-byte row of the buffer. */
uint64_t rf_member_offset(const rf_member_info *member, uint32_t element, uint32_t row, uint32_t column)
{
    if (!member)
        return 0;
    bool by_rows = member->row_major || member->rows == 1;
    uint64_t size = kit_type_size(member->type);
    uint64_t pitch = rf_align_up(size * (by_rows ? member->columns : member->rows), ROW_SIZE);
    uint64_t start = member->offset + (uint64_t)element * member->element_stride;
    return start + (by_rows ? row * pitch + column * size : column * pitch + row * size);
}

static uint64_t count_of(rf_constant constant)
{
    const rf_member_info *m = constant.member;
    return m ? (uint64_t)m->rows * m->columns * RF_MAX(m->elements, 1u) : 1;
}

static kit_target target_of(rf_constant constant)
{
    const rf_member_info *m = constant.member;
    const rf_bit_field_info *f = constant.bit_field;
    if (m)
        return (kit_target){m->name, m->type, .bits = 8 * kit_type_size(m->type), .is_signed = m->is_signed};
    return (kit_target){f->name, RF_I64, .bits = f->bits, .is_signed = f->is_signed, .is_bit_field = true};
}

/* The bits of one number, among the eight bytes at `offset`. */
typedef struct cell {
    uint64_t offset, mask;
    uint32_t shift;
} cell;

static cell cell_of(rf_constant constant, uint64_t index)
{
    const rf_member_info *m = constant.member;
    const rf_bit_field_info *f = constant.bit_field;
    if (!m)
        return (cell){.offset = f->offset, .mask = rf_low_bits(f->bits) << f->first_bit, .shift = f->first_bit};
    uint64_t rows_before = index / m->columns;
    uint32_t element = (uint32_t)(rows_before / m->rows);
    uint32_t row = (uint32_t)(rows_before % m->rows);
    uint32_t column = (uint32_t)(index % m->columns);
    return (cell){.offset = rf_member_offset(m, element, row, column), .mask = rf_low_bits(8 * kit_type_size(m->type))};
}

/* ---- Setting ---- */

/* The name of a constant that has set one of these bits of a byte. */
static const char *writer_of(const rf_constants *c, uint64_t byte, uint8_t bits)
{
    for (uint32_t i = 0; i < c->history.count; i++) {
        rf_constant earlier = c->history.at[i];
        for (uint64_t k = 0; k < count_of(earlier); k++) {
            cell at = cell_of(earlier, k);
            if (byte - at.offset < sizeof at.mask && at.mask >> 8 * (byte - at.offset) & bits)
                return target_of(earlier).name;
        }
    }
    return "";
}

/* Stages may declare the same bytes under different names, so two values may meet. */
static void check_cell(rf_constants *c, const char *name, cell at, uint64_t bits)
{
    for (uint64_t byte = at.offset, mask = at.mask; mask; byte++, mask >>= 8, bits >>= 8) {
        if (byte >= c->size)
            rf_fail(&c->job, RF_ERR_ARGUMENT,
                    "the shader's reflection puts member '%.200s' outside its constant buffer", name);
        uint8_t differing = (uint8_t)((c->bytes[byte] ^ bits) & mask & c->taken[byte]);
        if (differing)
            rf_fail(&c->job, RF_ERR_ARGUMENT,
                    "members '%.200s' and '%.200s' give different values to byte %" PRIu64 " of one buffer",
                    writer_of(c, byte, differing), name, byte);
    }
}

static void write_cell(rf_constants *c, cell at, uint64_t bits)
{
    for (uint64_t byte = at.offset, mask = at.mask; mask; byte++, mask >>= 8, bits >>= 8) {
        c->bytes[byte] = (uint8_t)((c->bytes[byte] & ~mask) | (bits & mask));
        c->taken[byte] |= (uint8_t)mask;
    }
}

/* All is checked before any of it is written. */
static void store(rf_constants *c, rf_constant constant, const rf_numbers *numbers)
{
    kit_target target = target_of(constant);
    if (numbers->count != count_of(constant))
        rf_fail(&c->job, RF_ERR_ARGUMENT, "member '%.200s' takes %" PRIu64 " values, not %zu", target.name,
                count_of(constant), numbers->count);
    for (size_t i = 0; i < numbers->count; i++) {
        cell at = cell_of(constant, i);
        check_cell(c, target.name, at, kit_convert(&c->job, numbers, i, &target) << at.shift);
    }
    RF_PUSH(&c->job, &c->history, constant);
    for (size_t i = 0; i < numbers->count; i++) {
        cell at = cell_of(constant, i);
        write_cell(c, at, kit_convert(&c->job, numbers, i, &target) << at.shift);
    }
}

typedef struct setting {
    const char *name;
    rf_numbers numbers;
} setting;

static void set(rf_job *job, void *arg)
{
    rf_constants *c = (rf_constants *)job;
    const setting *s = arg;
    const uint32_t *found = kit_index_find(&c->index, kit_whole_name(s->name));
    if (!found)
        fail_unknown(job, c->declared, s->name);
    if (c->is_set[*found])
        rf_fail(job, RF_ERR_ARGUMENT, "%.200s is given twice", kit_constant_name(c->declared, *found));
    if (s->numbers.count && (s->numbers.type < RF_BOOL || s->numbers.type > RF_F64))
        rf_fail(job, RF_ERR_ARGUMENT, "the numbers for %.200s need a type, from RF_BOOL to RF_F64", s->name);
    store(c, constant_at(c->declared, *found), &s->numbers);
    c->is_set[*found] = true;
}

rf_status rf_constants_set(rf_constants *constants, const char *name, rf_numbers numbers, rf_error *error)
{
    if (MISSING(error, constants) || MISSING(error, name) || (numbers.count && MISSING(error, numbers.data)))
        return RF_ERR_ARGUMENT;
    return rf_try(&constants->job, error, set, &(setting){name, numbers});
}
