/* A block of constants. They may refer to later ones, so their operands are checked when the block ends. */
#include "base/number.h"
#include "dxil/bitcode/reader.h"

enum {
    SET_TYPE = 1,
    CONSTANT_NULL,
    CONSTANT_UNDEF,
    CONSTANT_INTEGER,
    CONSTANT_WIDE_INTEGER,
    CONSTANT_FLOAT,
    CONSTANT_AGGREGATE,
    CONSTANT_STRING,
    CONSTANT_C_STRING,
    CONSTANT_BINARY,
    CONSTANT_CAST,
    CONSTANT_GEP,
    CONSTANT_SELECT,
    CONSTANT_EXTRACT_ELEMENT,
    CONSTANT_INSERT_ELEMENT,
    CONSTANT_SHUFFLE,
    CONSTANT_COMPARE,
    CONSTANT_RESIZING_SHUFFLE = 19,
    CONSTANT_IN_BOUNDS_GEP,
    CONSTANT_DATA = 22,
};

static uint32_t value_field(const dxil_reader *r, uint32_t i)
{
    return (uint32_t)RF_MIN(dxil_field(r, i), UINT32_MAX);
}

static void expect_elements(const dxil_reader *r, uint32_t type, uint32_t count)
{
    const dxil_type *t = &r->types.at[type];
    if (t->kind < DXIL_TYPE_VECTOR || t->count != count)
        dxil_reject(r, "a constant of type %s has %u elements", dxil_type_name(r->job, r->module, type), count);
}

static const uint32_t *read_elements(const dxil_reader *r, uint32_t type)
{
    expect_elements(r, type, r->stream.count);
    uint32_t *elements = rf_alloc(r->job, r->stream.count * sizeof *elements);
    for (uint32_t i = 0; i < r->stream.count; i++)
        elements[i] = value_field(r, i);
    return elements;
}

static const uint64_t *read_data(const dxil_reader *r, uint32_t type)
{
    const dxil_stream *s = &r->stream;
    const dxil_type *t = &r->types.at[type];
    expect_elements(r, type, s->count + (s->code == CONSTANT_C_STRING));
    unsigned bits = t->kind == DXIL_TYPE_STRUCT ? 0 : r->types.at[t->element].bits;
    if (!bits || bits > 64)
        dxil_reject_type(r, "a data constant", type, "an array or vector of scalars");
    uint64_t *data = rf_alloc(r->job, t->count * sizeof *data);
    for (uint32_t i = 0; i < t->count; i++)
        data[i] = i < s->count ? s->fields[i] & rf_low_bits(bits) : 0;
    return data;
}

static const uint64_t *read_wide_integer(const dxil_reader *r, uint32_t type)
{
    const dxil_type *t = &r->types.at[type];
    if (!dxil_is_wide(t))
        dxil_reject_type(r, "a wide constant", type, "an integer of more than 64 bits");
    uint64_t *words = RF_NEW(r->job, uint64_t, 2);
    for (uint32_t i = 0; r->stream.code == CONSTANT_WIDE_INTEGER && i < RF_MIN(r->stream.count, 2u); i++)
        words[i] = dxil_signed_field(r, i);
    words[1] &= rf_low_bits(t->bits - 64);
    return words;
}

/* A letter for each field: a value, its type, which the value repeats, or the instruction's `sub`. */
static const struct expression_form {
    uint8_t code; /* dxil_code */
    const char *fields;
} forms[] = {
    [CONSTANT_BINARY] = {DXIL_INST_BINARY, "svv"},
    [CONSTANT_CAST] = {DXIL_INST_CAST, "stv"},
    [CONSTANT_SELECT] = {DXIL_INST_SELECT, "vvv"},
    [CONSTANT_EXTRACT_ELEMENT] = {DXIL_INST_EXTRACT_ELEMENT, "tvtv"},
    [CONSTANT_INSERT_ELEMENT] = {DXIL_INST_INSERT_ELEMENT, "vvtv"},
    [CONSTANT_SHUFFLE] = {DXIL_INST_SHUFFLE, "vvv"},
    [CONSTANT_COMPARE] = {DXIL_INST_COMPARE, "tvvs"},
    [CONSTANT_RESIZING_SHUFFLE] = {DXIL_INST_SHUFFLE, "tvvv"},
};

static dxil_inst read_operation(const dxil_reader *r, uint32_t type)
{
    enum { MOST_OPERANDS = 3, FLAGS_FIELD = 3 };
    const dxil_stream *s = &r->stream;
    if (s->code >= RF_COUNT(forms) || !forms[s->code].fields)
        dxil_reject(r, "constant record %u is not part of DXIL", s->code);
    const struct expression_form *form = &forms[s->code];
    uint32_t *args = RF_NEW(r->job, uint32_t, MOST_OPERANDS);
    dxil_inst inst = {.code = form->code, .args = args};
    for (uint32_t i = 0; form->fields[i]; i++) {
        if (form->fields[i] == 'v')
            args[inst.count++] = value_field(r, i);
        else if (form->fields[i] == 's')
            inst.sub = (uint16_t)RF_MIN(dxil_field(r, i), UINT16_MAX);
    }
    if (inst.code == DXIL_INST_BINARY)
        inst.flags = dxil_check_binary(r, inst.sub, type, s->count > FLAGS_FIELD ? s->fields[FLAGS_FIELD] : 0);
    if (inst.code == DXIL_INST_COMPARE && inst.sub < DXIL_ICMP_EQ)
        inst.flags = DXIL_PRECISE;
    return inst;
}

/* Operands come as pairs of a type and a value, perhaps after the pointee's type. */
static dxil_inst read_gep(const dxil_reader *r)
{
    const dxil_stream *s = &r->stream;
    const uint32_t count = RF_MAX(s->count / 2, 1), first = s->count % 2;
    uint32_t *args = RF_NEW(r->job, uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        args[i] = value_field(r, first + 2 * i + 1);
    const uint8_t flags = s->code == CONSTANT_IN_BOUNDS_GEP ? DXIL_IN_BOUNDS : 0;
    return (dxil_inst){.code = DXIL_INST_GEP, .flags = flags, .count = count, .args = args};
}

static const dxil_inst *read_expression(const dxil_reader *r, uint32_t type)
{
    const bool is_gep = r->stream.code == CONSTANT_GEP || r->stream.code == CONSTANT_IN_BOUNDS_GEP;
    dxil_inst inst = is_gep ? read_gep(r) : read_operation(r, type);
    inst.type = type;
    inst.result = dxil_values_so_far(r);
    return rf_memdup(r->job, &inst, sizeof inst);
}

static dxil_value read_constant(const dxil_reader *r, uint32_t type)
{
    const dxil_type *t = &r->types.at[type];
    uint32_t code = r->stream.code;
    if (code == CONSTANT_WIDE_INTEGER || (code == CONSTANT_NULL && dxil_is_wide(t)))
        return (dxil_value){type, DXIL_VALUE_DATA, .data = read_wide_integer(r, type)};
    switch (code) {
    case CONSTANT_NULL: return (dxil_value){type, t->bits ? DXIL_VALUE_SCALAR : DXIL_VALUE_ZERO, t->scalar, .bits = 0};
    case CONSTANT_UNDEF: return (dxil_value){type, DXIL_VALUE_UNDEF, t->scalar, .bits = 0};
    case CONSTANT_INTEGER:
    case CONSTANT_FLOAT: {
        bool integer = code == CONSTANT_INTEGER;
        if (t->kind != (integer ? DXIL_TYPE_INT : DXIL_TYPE_FLOAT) || dxil_is_wide(t))
            dxil_reject_type(r, "a constant", type, integer ? "an integer of up to 64 bits" : "a float");
        uint64_t bits = integer ? dxil_signed_field(r, 0) : dxil_field(r, 0);
        return (dxil_value){type, DXIL_VALUE_SCALAR, t->scalar, .bits = bits & rf_low_bits(t->bits)};
    }
    case CONSTANT_AGGREGATE:
        return (dxil_value){type, DXIL_VALUE_AGGREGATE, t->scalar, .elements = read_elements(r, type)};
    case CONSTANT_STRING:
    case CONSTANT_C_STRING:
    case CONSTANT_DATA: return (dxil_value){type, DXIL_VALUE_DATA, .data = read_data(r, type)};
    default: return (dxil_value){type, DXIL_VALUE_EXPRESSION, t->scalar, .expression = read_expression(r, type)};
    }
}

/* ---- Checks ---- */

static const dxil_value *operand(const dxil_reader *r, uint32_t value)
{
    if (value >= dxil_values_so_far(r) || dxil_known_value(r, value)->kind < DXIL_VALUE_GLOBAL)
        dxil_reject(r, "a constant refers to value %u, which is not a constant", value);
    return dxil_known_value(r, value);
}

static void check_aggregate(const dxil_reader *r, const dxil_value *value)
{
    const dxil_type *type = &r->types.at[value->type];
    for (uint32_t i = 0; i < type->count; i++) {
        uint32_t found = operand(r, value->elements[i])->type;
        uint32_t expected = type->kind == DXIL_TYPE_STRUCT ? type->members[i] : type->element;
        if (found != expected)
            dxil_reject_mismatch(r, "an element of a constant", found, expected);
    }
}

static void expect_operand(const dxil_reader *r, const dxil_inst *inst, uint32_t i, uint32_t type)
{
    const uint32_t found = operand(r, inst->args[i])->type;
    if (found != type)
        dxil_reject_mismatch(r, "an operand of a constant expression", found, type);
}

static void expect_kind(const dxil_reader *r, const dxil_inst *inst, uint32_t i, dxil_type_kind kind)
{
    const uint32_t found = operand(r, inst->args[i])->type;
    if (r->types.at[found].kind != kind)
        dxil_reject_type(r, "an operand of a constant expression", found,
                         kind == DXIL_TYPE_INT ? "an integer" : "a vector");
}

/* Checks the operands, and gives the type that they imply. */
static uint32_t expression_type(dxil_reader *r, const dxil_inst *inst)
{
    const uint32_t first = operand(r, inst->args[0])->type;
    switch (inst->code) {
    case DXIL_INST_BINARY: expect_operand(r, inst, 1, first); return first;
    case DXIL_INST_CAST: dxil_check_cast(r, inst->sub, first, inst->type); return inst->type;
    case DXIL_INST_COMPARE:
        expect_operand(r, inst, 1, first);
        dxil_check_compare(r, inst->sub, first);
        return dxil_condition_type(r, first);
    case DXIL_INST_SELECT:
        if (r->types.at[first].scalar != RF_BOOL)
            expect_operand(r, inst, 0, dxil_condition_type(r, inst->type));
        expect_operand(r, inst, 1, inst->type);
        expect_operand(r, inst, 2, inst->type);
        return inst->type;
    case DXIL_INST_EXTRACT_ELEMENT:
        expect_kind(r, inst, 0, DXIL_TYPE_VECTOR);
        expect_kind(r, inst, 1, DXIL_TYPE_INT);
        return r->types.at[first].element;
    case DXIL_INST_INSERT_ELEMENT:
        expect_kind(r, inst, 0, DXIL_TYPE_VECTOR);
        expect_operand(r, inst, 1, r->types.at[first].element);
        expect_kind(r, inst, 2, DXIL_TYPE_INT);
        return first;
    case DXIL_INST_SHUFFLE:
        expect_kind(r, inst, 0, DXIL_TYPE_VECTOR);
        expect_operand(r, inst, 1, first);
        return dxil_shuffle_type(r, first, operand(r, inst->args[2])->type);
    default:
        for (uint32_t i = 1; i < inst->count; i++)
            expect_kind(r, inst, i, DXIL_TYPE_INT);
        return dxil_gep_type(r, first, inst->args + 1, inst->count - 1);
    }
}

static void check_expression(dxil_reader *r, const dxil_inst *inst)
{
    const uint32_t type = expression_type(r, inst);
    if (type != inst->type)
        dxil_reject_mismatch(r, "a constant expression", inst->type, type);
}

static void mark_undefined(const dxil_reader *r, dxil_inst *inst)
{
    for (uint32_t i = 0; i < inst->count; i++) {
        const dxil_value *value = dxil_known_value(r, inst->args[i]);
        if (value->kind == DXIL_VALUE_UNDEF)
            inst->flags |= DXIL_FROM_UNDEF;
        else if (value->kind == DXIL_VALUE_EXPRESSION)
            inst->flags |= value->expression->flags & DXIL_FROM_UNDEF;
    }
}

/* Walks the constants from value `first` on, each after its parts, to rule out cycles and to pass DXIL_FROM_UNDEF up.
 * An unrolled loop can make an expression of any depth, so this does not recurse. */
static void walk_expressions(dxil_reader *r, uint32_t first)
{
    enum { UNSEEN, OPEN, DONE };
    const uint32_t end = dxil_values_so_far(r);
    uint8_t *states = RF_NEW(r->job, uint8_t, end - first);
    rf_words stack = {0};
    for (uint32_t value = first; value < end; value++)
        RF_PUSH(r->job, &stack, value);
    while (stack.count) {
        const uint32_t number = RF_LAST(&stack);
        const dxil_value *value = dxil_known_value(r, number);
        uint8_t *state = &states[number - first];
        if (*state != UNSEEN) {
            if (*state == OPEN && value->kind == DXIL_VALUE_EXPRESSION)
                mark_undefined(r, (dxil_inst *)value->expression);
            *state = DONE;
            stack.count--;
            continue;
        }
        *state = OPEN;
        uint32_t count;
        const uint32_t *parts = dxil_parts_of(r->module, value, &count);
        for (uint32_t i = 0; i < count; i++) {
            if (parts[i] < first)
                continue;
            if (states[parts[i] - first] == OPEN)
                dxil_reject(r, "constant %u is made of itself", parts[i]);
            RF_PUSH(r->job, &stack, parts[i]);
        }
    }
}

void dxil_read_constants(dxil_reader *r, dxil_span *block, dxil_values *values)
{
    uint32_t type = dxil_integer_type(r, 32), first = values->count;
    bool has_parts = false;
    while (dxil_next_record(&r->stream, block)) {
        if (r->stream.code == SET_TYPE) {
            type = dxil_type_field(r, 0);
            if (!dxil_is_data_type(&r->types.at[type]))
                dxil_reject_type(r, "a constant", type, "data");
            continue;
        }
        const dxil_value value = read_constant(r, type);
        has_parts |= value.kind == DXIL_VALUE_AGGREGATE || value.kind == DXIL_VALUE_EXPRESSION;
        RF_PUSH(r->job, values, value);
    }
    if (!has_parts)
        return;
    bool has_expressions = false;
    for (uint32_t i = first; i < values->count; i++) {
        if (values->at[i].kind == DXIL_VALUE_AGGREGATE) {
            check_aggregate(r, &values->at[i]);
        } else if (values->at[i].kind == DXIL_VALUE_EXPRESSION) {
            check_expression(r, values->at[i].expression);
            has_expressions = true;
        }
    }
    if (has_expressions)
        walk_expressions(r, dxil_values_so_far(r) - (values->count - first));
}
