/* HLSL's types, from the DWARF that debug info describes them in. Vectors and matrices come as classes. */
#include "dxil/bitcode/debug_info.h"

#include <inttypes.h>

enum { TAG_ARRAY = 1, TAG_ENUMERATION = 4, TAG_MEMBER = 13, TAG_TYPEDEF = 22, TAG_INHERITANCE = 28 };
enum { ENCODING_BOOLEAN = 2, ENCODING_FLOAT = 4, ENCODING_SIGNED, ENCODING_SIGNED_CHAR };

/* The fields of a derived or a composite type. */
enum { TAG = 1, NAME, FILE_NODE, LINE, BASE = 6, SIZE, OFFSET = 9, FLAGS, ELEMENTS, TEMPLATE_ARGUMENTS = 14 };
enum { STATIC_MEMBER = 1 << 12 };

#define MAX_SIZE (UINT64_C(1) << 40)

static const source_type unknown = {SOURCE_OPAQUE, "?"};

static const source_type *read_type(dxil_reader *r, uint64_t node, dxil_order order, unsigned depth);

static const source_type *keep(dxil_reader *r, source_type type)
{
    if (type.size > MAX_SIZE)
        dxil_reject(r, "type %.100s has %" PRIu64 " bits", type.name, type.size);
    return rf_memdup(r->job, &type, sizeof type);
}

static const dxil_node *list_in(const dxil_reader *r, const dxil_record *record, uint32_t field)
{
    const dxil_node *node = dxil_node_at(r, di_number(record, field));
    return node->kind == DXIL_NODE_LIST ? node : dxil_node_at(r, 0);
}

static const source_type *declared_type(dxil_reader *r, const dxil_declaration *declared, unsigned depth)
{
    const dxil_order stated = dxil_stated_order(r, declared, false);
    return read_type(r, declared->type, stated == DXIL_UNSTATED ? dxil_default_order(r, declared) : stated, depth);
}

static dxil_declaration declaration_of(const dxil_reader *r, const dxil_record *record)
{
    return (dxil_declaration){.name = di_text(r, record, NAME),
                              .file = di_number(record, FILE_NODE),
                              .line = di_number(record, LINE),
                              .type = di_number(record, BASE)};
}

/* A minimum-precision type has 16 bits, and is aligned to 32. */
static const source_type *read_scalar(dxil_reader *r, const dxil_record *record)
{
    const uint64_t bits = di_number(record, 3), align = di_number(record, 4), encoding = di_number(record, 5);
    if ((bits != 16 && bits != 32 && bits != 64) || align > 64)
        return &unknown;
    const char *name = di_text(r, record, NAME);
    const rf_type narrowest = encoding == ENCODING_FLOAT ? RF_F16 : RF_I16;
    return keep(r, (source_type){.kind = SOURCE_SCALAR,
                                 .name = strcmp(name, "unsigned int") ? name : "uint",
                                 .size = align > bits ? 32 : bits,
                                 .scalar = encoding == ENCODING_BOOLEAN ? RF_BOOL : (rf_type)(narrowest + bits / 32),
                                 .is_signed = encoding == ENCODING_SIGNED || encoding == ENCODING_SIGNED_CHAR});
}

static const source_type *read_derived(dxil_reader *r, const dxil_record *record, dxil_order order, unsigned depth)
{
    const dxil_declaration declared = declaration_of(r, record);
    if (di_number(record, TAG) != TAG_TYPEDEF)
        return read_type(r, declared.type, order, depth);
    const dxil_order stated = dxil_stated_order(r, &declared, true);
    source_type named = *read_type(r, declared.type, stated == DXIL_UNSTATED ? order : stated, depth);
    named.name = declared.name;
    return keep(r, named);
}

static source_type sequence(source_kind kind, const char *name, const source_type *element, uint32_t count)
{
    return (source_type){.kind = kind,
                         .name = name,
                         .size = count * element->size,
                         .count = count,
                         .stride = element->size,
                         .element = element};
}

static const source_type *read_array(dxil_reader *r, const dxil_record *record, dxil_order order, unsigned depth)
{
    const dxil_node *ranges = list_in(r, record, ELEMENTS);
    const source_type *type = read_type(r, di_number(record, BASE), order, depth + ranges->count);
    for (uint32_t i = ranges->count; i--;) {
        const uint64_t stated = di_number(dxil_record_at(r, ranges->items[i]), 1);
        const uint32_t count = stated <= MAX_SIZE / RF_MAX(type->size, 1u << 10) ? (uint32_t)stated : 0;
        const int stem = (int)RF_MIN(strcspn(type->name, "["), 200u);
        const char *name = rf_sprintf(r->job, "%.*s[%u]%.200s", stem, type->name, count, type->name + stem);
        type = keep(r, sequence(SOURCE_ARRAY, name, type, count));
    }
    return type;
}

/* The last member of a matrix is called _RC, after its rows and columns. */
static const source_type *read_numbers(dxil_reader *r, const dxil_record *record, dxil_order order, unsigned depth)
{
    const dxil_node *members = list_in(r, record, ELEMENTS);
    if (!members->count)
        return &unknown;
    const dxil_record *last = dxil_record_at(r, members->items[members->count - 1]);
    const source_type *scalar = read_type(r, di_number(last, BASE), DXIL_COLUMN_MAJOR, depth);
    const char *name = di_text(r, last, NAME);
    const bool is_matrix = strlen(name) == 3 && name[0] == '_' && strspn(name + 1, "1234") == 2;
    const uint32_t columns = is_matrix ? (uint32_t)(name[2] - '0') : members->count;
    if (scalar->kind != SOURCE_SCALAR)
        return &unknown;
    source_type row = sequence(SOURCE_VECTOR, rf_sprintf(r->job, "%.50s%u", scalar->name, columns), scalar, columns);
    if (!is_matrix)
        return keep(r, row);
    const uint32_t rows = (uint32_t)(name[1] - '0');
    if (order == DXIL_COLUMN_MAJOR)
        row.stride = rows * scalar->size;
    name = rf_sprintf(r->job, "%.50s%ux%u", scalar->name, rows, columns);
    source_type matrix = sequence(SOURCE_MATRIX, name, keep(r, row), rows);
    if (order == DXIL_COLUMN_MAJOR)
        matrix.stride = scalar->size;
    return keep(r, matrix);
}

static source_member read_member(dxil_reader *r, const dxil_record *record, unsigned depth)
{
    const dxil_declaration declared = declaration_of(r, record);
    const source_type *type = declared_type(r, &declared, depth);
    const uint64_t bits = di_number(record, SIZE);
    if (type->kind == SOURCE_SCALAR && bits && bits < ir_bits(type->scalar)) {
        source_type field = *type;
        field.field_bits = (uint32_t)bits;
        type = keep(r, field);
    }
    const bool is_base = di_number(record, TAG) == TAG_INHERITANCE;
    return (source_member){.name = is_base ? type->name : declared.name,
                           .type = type,
                           .offset = di_number(record, OFFSET) % MAX_SIZE,
                           .is_base = is_base};
}

/* One without members is a resource or the like, and its first template argument is what it holds. */
static const source_type *read_struct(dxil_reader *r, const dxil_record *record, dxil_order order, unsigned depth)
{
    const dxil_node *items = list_in(r, record, ELEMENTS), *arguments = list_in(r, record, TEMPLATE_ARGUMENTS);
    source_member *members = RF_NEW(r->job, source_member, items->count);
    source_type type = {SOURCE_STRUCT, di_text(r, record, NAME), di_number(record, SIZE), .members = members};
    for (uint32_t i = 0; i < items->count; i++) {
        const dxil_record *item = dxil_record_at(r, items->items[i]);
        const bool is_data = di_number(item, TAG) == TAG_MEMBER || di_number(item, TAG) == TAG_INHERITANCE;
        if (item->code == DI_DERIVED_TYPE && is_data && !(di_number(item, FLAGS) & STATIC_MEMBER))
            members[type.count++] = read_member(r, item, depth);
    }
    if (type.count)
        return keep(r, type);
    type.kind = SOURCE_OPAQUE;
    const dxil_record *first = dxil_record_at(r, arguments->count ? arguments->items[0] : 0);
    if (first->code == DI_TEMPLATE_TYPE)
        type.element = read_type(r, di_number(first, 2), order, depth);
    return keep(r, type);
}

static const source_type *read_composite(dxil_reader *r, const dxil_record *record, dxil_order order, unsigned depth)
{
    const char *name = di_text(r, record, NAME);
    if (di_number(record, TAG) == TAG_ARRAY)
        return read_array(r, record, order, depth);
    if (di_number(record, TAG) == TAG_ENUMERATION && di_number(record, BASE))
        return read_type(r, di_number(record, BASE), order, depth);
    if (di_number(record, TAG) == TAG_ENUMERATION)
        return keep(r, (source_type){SOURCE_SCALAR, name, 32, RF_I32, .is_signed = true});
    if (dxil_starts_with(name, "vector<") || dxil_starts_with(name, "matrix<"))
        return read_numbers(r, record, order, depth);
    return read_struct(r, record, order, depth);
}

static const source_type *read_type(dxil_reader *r, uint64_t node, dxil_order order, unsigned depth)
{
    dxil_record *record = dxil_record_at(r, node);
    if (++depth + record->height > DXIL_MAX_DEPTH)
        dxil_refuse(r, RF_ERR_LIMIT, "the types of the debug info nest more than %d deep", DXIL_MAX_DEPTH);
    if (record->code != DI_BASIC_TYPE && record->code != DI_DERIVED_TYPE && record->code != DI_COMPOSITE_TYPE)
        return &unknown;
    const unsigned deepest = r->deepest_type;
    r->deepest_type = depth + record->height;
    if (!record->made[order] && record->code == DI_BASIC_TYPE)
        record->made[order] = read_scalar(r, record);
    else if (!record->made[order])
        record->made[order] =
            (record->code == DI_DERIVED_TYPE ? read_derived : read_composite)(r, record, order, depth);
    record->height = r->deepest_type - depth;
    r->deepest_type = RF_MAX(r->deepest_type, deepest);
    return record->made[order];
}

const source_type *dxil_declared_type(dxil_reader *r, dxil_declaration declared)
{
    return declared_type(r, &declared, 0);
}
