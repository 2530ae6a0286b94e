/* A block of constants. They may refer to later ones, so their operands are checked when the block ends. */
#include "base/number.h"
#include "dxil/reader.h"

enum {
    SET_TYPE = 1,
    CONSTANT_NULL,
    CONSTANT_UNDEF,
    CONSTANT_INTEGER,
    CONSTANT_FLOAT = 6,
    CONSTANT_AGGREGATE,
    CONSTANT_STRING,
    CONSTANT_C_STRING,
    CONSTANT_CAST = 11,
    CONSTANT_GEP,
    CONSTANT_IN_BOUNDS_GEP = 20,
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
    if (!bits)
        dxil_reject_type(r, "a data constant", type, "an array or vector of scalars");
    uint64_t *data = rf_alloc(r->job, t->count * sizeof *data);
    for (uint32_t i = 0; i < t->count; i++)
        data[i] = i < s->count ? s->fields[i] & rf_low_bits(bits) : 0;
    return data;
}

static const dxil_inst *read_expression(const dxil_reader *r, uint32_t type)
{
    const dxil_stream *s = &r->stream;
    dxil_inst inst = {.type = type, .result = dxil_values_so_far(r)};
    /* Operands come as pairs of a type and a value, after the cast or, perhaps, the GEP's pointee type. */
    uint32_t first = 1;
    if (s->code == CONSTANT_CAST) {
        inst.code = DXIL_INST_CAST;
        inst.sub = (uint16_t)RF_MIN(dxil_field(r, 0), UINT16_MAX);
        inst.count = 1;
    } else {
        inst.code = DXIL_INST_GEP;
        inst.flags = s->code == CONSTANT_IN_BOUNDS_GEP ? DXIL_IN_BOUNDS : 0;
        inst.count = RF_MAX(s->count / 2, 1);
        first = s->count % 2;
    }
    uint32_t *args = rf_alloc(r->job, inst.count * sizeof *args);
    for (uint32_t i = 0; i < inst.count; i++)
        args[i] = value_field(r, first + 2 * i + 1);
    inst.args = args;
    return rf_memdup(r->job, &inst, sizeof inst);
}

static dxil_value read_constant(const dxil_reader *r, uint32_t type)
{
    const dxil_type *t = &r->types.at[type];
    uint32_t code = r->stream.code;
    switch (code) {
    case CONSTANT_NULL: return (dxil_value){type, t->bits ? DXIL_VALUE_SCALAR : DXIL_VALUE_ZERO, t->scalar, .bits = 0};
    case CONSTANT_UNDEF: return (dxil_value){type, DXIL_VALUE_UNDEF, t->scalar, .bits = 0};
    case CONSTANT_INTEGER:
    case CONSTANT_FLOAT: {
        bool integer = code == CONSTANT_INTEGER;
        if (t->kind != (integer ? DXIL_TYPE_INT : DXIL_TYPE_FLOAT))
            dxil_reject_type(r, "a constant", type, integer ? "an integer" : "a float");
        uint64_t bits = integer ? dxil_signed_field(r, 0) : dxil_field(r, 0);
        return (dxil_value){type, DXIL_VALUE_SCALAR, t->scalar, .bits = bits & rf_low_bits(t->bits)};
    }
    case CONSTANT_AGGREGATE:
        return (dxil_value){type, DXIL_VALUE_AGGREGATE, t->scalar, .elements = read_elements(r, type)};
    case CONSTANT_STRING:
    case CONSTANT_C_STRING:
    case CONSTANT_DATA: return (dxil_value){type, DXIL_VALUE_DATA, .data = read_data(r, type)};
    case CONSTANT_CAST:
    case CONSTANT_GEP:
    case CONSTANT_IN_BOUNDS_GEP:
        return (dxil_value){type, DXIL_VALUE_EXPRESSION, t->scalar, .expression = read_expression(r, type)};
    default: dxil_reject(r, "constant record %u is not part of DXIL", code);
    }
}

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

/* An expression nests only through its first operand, and never through an aggregate, so one walk rules out cycles. */
static void check_expression(dxil_reader *r, const dxil_inst *inst)
{
    const dxil_value *base = operand(r, inst->args[0]), *inner = base;
    for (int depth = 1; inner->kind == DXIL_VALUE_EXPRESSION; inner = operand(r, inner->expression->args[0]))
        if (++depth > DXIL_MAX_DEPTH)
            dxil_refuse(r, RF_ERR_LIMIT, "constant expressions nest more than %d deep", DXIL_MAX_DEPTH);
    if (inner->kind == DXIL_VALUE_AGGREGATE)
        dxil_reject(r, "a constant expression has an aggregate as its operand");
    if (inst->code == DXIL_INST_CAST) {
        dxil_check_cast(r, inst->sub, base->type, inst->type);
        return;
    }
    for (uint32_t i = 1; i < inst->count; i++) {
        const dxil_value *index = operand(r, inst->args[i]);
        if (r->types.at[index->type].kind != DXIL_TYPE_INT || index->kind == DXIL_VALUE_EXPRESSION)
            dxil_reject(r, "an index of a constant getelementptr is not a plain integer");
    }
    uint32_t type = dxil_gep_type(r, base->type, inst->args + 1, inst->count - 1);
    if (type != inst->type)
        dxil_reject_mismatch(r, "a constant getelementptr", inst->type, type);
}

void dxil_read_constants(dxil_reader *r, dxil_span *block, dxil_values *values)
{
    uint32_t type = dxil_integer_type(r, 32), first = values->count;
    while (dxil_next_record(&r->stream, block)) {
        if (r->stream.code == SET_TYPE) {
            type = dxil_type_field(r, 0);
            if (!dxil_is_data_type(&r->types.at[type]))
                dxil_reject_type(r, "a constant", type, "data");
            continue;
        }
        RF_PUSH(r->job, values, read_constant(r, type));
    }
    for (uint32_t i = first; i < values->count; i++) {
        if (values->at[i].kind == DXIL_VALUE_AGGREGATE)
            check_aggregate(r, &values->at[i]);
        else if (values->at[i].kind == DXIL_VALUE_EXPRESSION)
            check_expression(r, values->at[i].expression);
    }
}
