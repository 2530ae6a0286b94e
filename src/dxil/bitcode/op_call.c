/* Checks the type of a dx.op function against a row of ops.def, whose opening comment explains the letters. */
#include "dxil/bitcode/reader.h"

#include <inttypes.h>
#include <string.h>

typedef struct matcher {
    const dxil_reader *r;
    const dxil_op_info *op;
    rf_type overload; /* set by the first 'o' */
    uint32_t length;  /* of that, if it is a vector */
} matcher;

static bool matches_other(matcher *m, char letter, const dxil_type *type);

/* Most operands are an i32 or a float. */
static inline bool matches(matcher *m, char letter, uint32_t number)
{
    const dxil_type *type = &m->r->types.at[number];
    if ((letter | 0x20) == 'i' || (letter | 0x20) == 'f')
        return type->bits == 32 && type->scalar == ((letter | 0x20) == 'i' ? RF_I32 : RF_F32);
    return matches_other(m, letter, type);
}

static bool has_members(matcher *m, const dxil_type *type, const char *letters)
{
    if (type->kind != DXIL_TYPE_STRUCT || type->count != strlen(letters))
        return false;
    for (uint32_t i = 0; i < type->count; i++)
        if (!matches(m, letters[i], type->members[i]))
            return false;
    return true;
}

/* Sixteen bytes, in which a minimum-precision value takes four. */
static bool is_constant_row(matcher *m, const dxil_type *type)
{
    static const char lanes[] = "oooooooo";
    if (type->count < 1 || type->count > 8 || !has_members(m, type, lanes + 8 - type->count))
        return false;
    unsigned bits = m->r->types.at[type->members[0]].bits;
    return bits * type->count == 128 || (bits == 16 && type->count == 4);
}

static bool is_overload(matcher *m, const dxil_type *type)
{
    const uint32_t length = type->kind == DXIL_TYPE_VECTOR && m->op->flags & DXIL_OP_VECTORS ? type->count : 0;
    const dxil_type *scalar = length ? &m->r->types.at[type->element] : type;
    if (!m->overload && scalar->bits) {
        m->overload = scalar->scalar;
        m->length = length;
    }
    return scalar->bits && scalar->scalar == m->overload && length == m->length;
}

static bool matches_other(matcher *m, char letter, const dxil_type *type)
{
    if (dxil_is_odd(type))
        return false;
    switch (letter | 0x20) {
    case 'o': return is_overload(m, type);
    case 'e': return m->length && type->bits && type->scalar == m->overload;
    case 'j': return dxil_is_hit_object(type);
    case '3': return has_members(m, type, "oi") || (has_members(m, type, "ooooi") && !m->length);
    case 'v': return type->kind == DXIL_TYPE_VOID;
    case 'r': return type->scalar == RF_HANDLE;
    case 'u': return type->kind == DXIL_TYPE_POINTER;
    case 'n':
    case 'x': return type->kind == DXIL_TYPE_STRUCT;
    case 'k': return has_members(m, type, "iiib");
    case 'q':
    case '2': return has_members(m, type, "ii");
    case '4': return has_members(m, type, "iiii");
    case '5': return has_members(m, type, "ooooi");
    case 'w': return has_members(m, type, "oooo");
    case 'y': return has_members(m, type, "ff");
    case '+': return has_members(m, type, "ip");
    case 'c': return is_constant_row(m, type);
    default: return type->bits && dxil_type_letter(type->scalar) == (letter | 0x20);
    }
}

static bool matches_result(matcher *m, uint32_t number)
{
    const dxil_type *type = &m->r->types.at[number];
    if (!m->length || !strchr("pi", m->op->result))
        return matches(m, m->op->result, number);
    return type->kind == DXIL_TYPE_VECTOR && type->count == m->length && matches(m, m->op->result, type->element);
}

static const dxil_op_info *row_of(const dxil_reader *r, uint64_t opcode)
{
    enum { PREVIEW_SHIFT = 31 };
    if (opcode < DXIL_OP_COUNT && dxil_ops[opcode].name)
        return &dxil_ops[opcode];
    if (opcode >> PREVIEW_SHIFT || r->module->info.model_minor == DXIL_UNLINKED_MODEL)
        dxil_refuse(r, RF_ERR_UNSUPPORTED, "%s (opcode %#" PRIx64 ") needs a shader model after 6.%d", r->subject,
                    opcode, DXIL_LATEST_MODEL);
    dxil_reject(r, "%s is called with opcode %" PRIu64 ", which DXIL does not have", r->subject, opcode);
}

rf_type dxil_check_op(const dxil_reader *r, uint64_t opcode, const dxil_type *function)
{
    matcher m = {r, row_of(r, opcode)};
    size_t count = strlen(m.op->operands);
    if (function->count != count + 1)
        dxil_reject(r, "%s has %u operands; expected %zu", m.op->name, function->count - 1, count);
    for (uint32_t i = 0; i < count; i++) {
        if (matches(&m, m.op->operands[i], function->members[i + 1]))
            continue;
        int length;
        const char *name = dxil_operand_name(m.op, i, &length);
        dxil_reject(r, "operand %.*s of %s cannot have type %s", length, name, m.op->name,
                    dxil_type_name(r->job, r->module, function->members[i + 1]));
    }
    if (!matches_result(&m, function->element))
        dxil_reject(r, "%s cannot return %s", m.op->name, dxil_type_name(r->job, r->module, function->element));
    return m.overload;
}
