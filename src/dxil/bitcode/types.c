/* The type table, and the typing rules that instructions and constant expressions share. */
#include "dxil/bitcode/reader.h"

#include <inttypes.h>
#include <string.h>

enum {
    TYPE_COUNT = 1,
    TYPE_VOID,
    TYPE_FLOAT,
    TYPE_DOUBLE,
    TYPE_LABEL,
    TYPE_OPAQUE,
    TYPE_INTEGER,
    TYPE_POINTER,
    TYPE_HALF = 10,
    TYPE_ARRAY,
    TYPE_VECTOR,
    TYPE_METADATA = 16,
    TYPE_STRUCT = 18,
    TYPE_NAME,
    TYPE_NAMED_STRUCT,
    TYPE_FUNCTION,
};

enum { MAX_SPACE = 255 };

void dxil_reject_type(const dxil_reader *r, const char *what, uint32_t found, const char *expected)
{
    dxil_reject(r, "%s has type %s; expected %s", what, dxil_type_name(r->job, r->module, found), expected);
}

void dxil_reject_mismatch(const dxil_reader *r, const char *what, uint32_t found, uint32_t expected)
{
    dxil_reject_type(r, what, found, dxil_type_name(r->job, r->module, expected));
}

static uint32_t saturate(uint64_t size)
{
    return (uint32_t)RF_MIN(size, UINT32_MAX);
}

static inline const dxil_type *part_of(const dxil_reader *r, dxil_type *whole, uint32_t part)
{
    const dxil_type *type = &r->types.at[part];
    if (type->depth >= DXIL_MAX_DEPTH)
        dxil_refuse(r, RF_ERR_LIMIT, "types nest more than %d deep", DXIL_MAX_DEPTH);
    bool is_data = whole->kind != DXIL_TYPE_POINTER && whole->kind != DXIL_TYPE_FUNCTION;
    if (is_data && !dxil_is_data_type(type))
        dxil_reject_type(r, "a member or element", part, "data");
    whole->depth = RF_MAX(whole->depth, (uint8_t)(type->depth + 1));
    return type;
}

/* Alignments are powers of two, so this needs no division. */
static uint64_t aligned(uint64_t size, uint64_t align)
{
    return (size + align - 1) & ~(align - 1);
}

static void lay_out_struct(const dxil_reader *r, dxil_type *type)
{
    uint32_t *offsets = rf_alloc(r->job, type->count * sizeof *offsets);
    uint64_t size = 0;
    for (uint32_t i = 0; i < type->count; i++) {
        const dxil_type *member = part_of(r, type, type->members[i]);
        size = aligned(size, member->align);
        offsets[i] = saturate(size);
        size += member->size;
        type->align = RF_MAX(type->align, member->align);
    }
    type->size = saturate(aligned(size, type->align));
    type->offsets = offsets;
}

static void lay_out(dxil_reader *r, dxil_type *type)
{
    type->align = 1;
    switch (type->kind) {
    case DXIL_TYPE_INT:
    case DXIL_TYPE_FLOAT:
        type->align = type->bits > 32 ? 8 : type->bits == 8 || type->bits == 16 ? type->bits / 8 : 4;
        type->size = dxil_is_wide(type) ? 16 : type->align;
        break;
    case DXIL_TYPE_POINTER:
        part_of(r, type, type->element);
        type->size = type->align = 8;
        break;
    case DXIL_TYPE_VECTOR:
    case DXIL_TYPE_ARRAY: {
        const dxil_type *element = part_of(r, type, type->element);
        type->size = saturate((uint64_t)element->size * type->count);
        type->align = element->align;
        break;
    }
    case DXIL_TYPE_STRUCT: lay_out_struct(r, type); break;
    case DXIL_TYPE_FUNCTION:
        part_of(r, type, type->element);
        for (uint32_t i = 0; i < type->count; i++)
            part_of(r, type, type->members[i]);
        break;
    default: break;
    }
}

/* Instructions imply some types without naming them. Those have a key by which they are found; others have 0. */
static inline uint64_t key_of(const dxil_type *type)
{
    uint64_t kind = (uint64_t)(type->kind + 1) << 60;
    switch (type->kind) {
    case DXIL_TYPE_VOID: return kind;
    case DXIL_TYPE_INT: return kind | type->bits;
    case DXIL_TYPE_POINTER: return kind | (uint64_t)type->space << 32 | type->element;
    case DXIL_TYPE_VECTOR: return kind | (uint64_t)type->count << 32 | type->element;
    case DXIL_TYPE_STRUCT:
        return type->count == 2 && !*type->name ? kind | (uint64_t)type->members[0] << 30 | type->members[1] : 0;
    default: return 0;
    }
}

/* The next type, to be filled in and then added. It is made in place, since copying a new struct is slow. */
static dxil_type *next_type(dxil_reader *r)
{
    RF_RESERVE(r->job, &r->types, 1);
    r->module->types = r->types.at;
    return &r->types.at[r->types.count];
}

static uint32_t add_type(dxil_reader *r)
{
    dxil_type *type = &r->types.at[r->types.count];
    lay_out(r, type);
    r->module->type_count = ++r->types.count;
    uint64_t key = key_of(type);
    if (key)
        *rf_map_slot(r->job, &r->derived_types, key) = r->types.count;
    return r->types.count - 1;
}

static inline uint32_t derive(dxil_reader *r, dxil_type type)
{
    type.name = "";
    uint32_t known = rf_map_get(&r->derived_types, key_of(&type));
    if (known)
        return known - 1;
    *next_type(r) = type;
    return add_type(r);
}

uint32_t dxil_pointer_type(dxil_reader *r, uint32_t element, uint32_t space)
{
    if (space > MAX_SPACE)
        dxil_reject(r, "there is no address space %u", space);
    return derive(r, (dxil_type){DXIL_TYPE_POINTER, .element = element, .space = space});
}

uint32_t dxil_vector_type(dxil_reader *r, uint32_t element, uint32_t count)
{
    return derive(r, (dxil_type){DXIL_TYPE_VECTOR, .element = element, .count = count});
}

uint32_t dxil_void_type(dxil_reader *r)
{
    return derive(r, (dxil_type){DXIL_TYPE_VOID});
}

uint32_t dxil_pair_type(dxil_reader *r, uint32_t first, uint32_t second)
{
    const uint32_t members[] = {first, second};
    return derive(r, (dxil_type){DXIL_TYPE_STRUCT, .count = 2, .members = rf_memdup(r->job, members, sizeof members)});
}

static dxil_type integer_type(const dxil_reader *r, uint64_t bits)
{
    static const uint8_t scalars[] = {[1] = RF_BOOL, [8] = RF_I8, [16] = RF_I16, [32] = RF_I32, [64] = RF_I64};
    if (!bits)
        dxil_reject(r, "an integer type has no bits");
    if (bits > DXIL_MAX_INTEGER)
        dxil_refuse(r, RF_ERR_LIMIT, "an integer type has %" PRIu64 " bits; the limit is %d", bits, DXIL_MAX_INTEGER);
    dxil_type type = {DXIL_TYPE_INT, .bits = (uint8_t)bits};
    if (!dxil_is_odd(&type))
        type.scalar = scalars[bits];
    else if (!dxil_is_wide(&type))
        type.scalar = bits < 32 ? RF_I32 : RF_I64;
    r->module->has_odd_integers |= dxil_is_odd(&type);
    return type;
}

uint32_t dxil_integer_type(dxil_reader *r, unsigned bits)
{
    return derive(r, integer_type(r, bits));
}

static uint32_t bounded_field(const dxil_reader *r, uint32_t i, uint32_t most, const char *what)
{
    uint64_t field = dxil_field(r, i);
    if (field > most)
        dxil_reject(r, "%s is %" PRIu64 "; expected at most %u", what, field, most);
    return (uint32_t)field;
}

static void read_members(const dxil_reader *r, dxil_type *type, uint32_t first)
{
    dxil_field(r, first - 1);
    const uint32_t count = type->count = r->stream.count - first;
    uint32_t *members = rf_alloc(r->job, count * sizeof *members);
    const uint64_t *fields = r->stream.fields + first, known = r->types.count;
    for (uint32_t i = 0; i < count; i++)
        members[i] = fields[i] < known ? (uint32_t)fields[i] : dxil_type_field(r, first + i); /* which fails */
    type->members = members;
}

static dxil_type vector_type(dxil_reader *r)
{
    dxil_type type = {DXIL_TYPE_VECTOR, .element = dxil_type_field(r, 1)};
    type.count = bounded_field(r, 0, DXIL_MAX_VECTOR, "a vector's length");
    if (!type.count || !r->types.at[type.element].bits)
        dxil_reject(r, "a vector type is empty, or is not of integers or floats");
    if (dxil_is_odd(&r->types.at[type.element]))
        dxil_refuse(r, RF_ERR_UNSUPPORTED, "a vector has integers of %u bits", r->types.at[type.element].bits);
    r->module->longest_vector = RF_MAX(r->module->longest_vector, type.count);
    return type;
}

static void decode_type(dxil_reader *r, dxil_type *type)
{
    static const dxil_type starts[] = {
        [TYPE_VOID] = {DXIL_TYPE_VOID},
        [TYPE_HALF] = {DXIL_TYPE_FLOAT, RF_F16, 16},
        [TYPE_FLOAT] = {DXIL_TYPE_FLOAT, RF_F32, 32},
        [TYPE_DOUBLE] = {DXIL_TYPE_FLOAT, RF_F64, 64},
        [TYPE_LABEL] = {DXIL_TYPE_LABEL},
        [TYPE_METADATA] = {DXIL_TYPE_METADATA},
        [TYPE_OPAQUE] = {DXIL_TYPE_STRUCT},
        [TYPE_POINTER] = {DXIL_TYPE_POINTER},
        [TYPE_ARRAY] = {DXIL_TYPE_ARRAY},
        [TYPE_STRUCT] = {DXIL_TYPE_STRUCT},
        [TYPE_NAMED_STRUCT] = {DXIL_TYPE_STRUCT},
        [TYPE_FUNCTION] = {DXIL_TYPE_FUNCTION},
    };
    const uint32_t code = r->stream.code;
    *type = starts[code < RF_COUNT(starts) ? code : TYPE_VOID];
    switch (code) {
    case TYPE_INTEGER: *type = integer_type(r, dxil_field(r, 0)); break;
    case TYPE_VECTOR: *type = vector_type(r); break;
    case TYPE_POINTER:
        type->element = dxil_type_field(r, 0);
        type->space = bounded_field(r, 1, MAX_SPACE, "an address space");
        break;
    case TYPE_ARRAY:
        type->element = dxil_type_field(r, 1);
        type->count = bounded_field(r, 0, UINT32_MAX, "an array's length");
        break;
    case TYPE_STRUCT:
    case TYPE_NAMED_STRUCT: read_members(r, type, 1); break;
    case TYPE_FUNCTION:
        type->element = dxil_type_field(r, 1);
        read_members(r, type, 2);
        break;
    default:
        if (type->kind == DXIL_TYPE_VOID && code != TYPE_VOID)
            dxil_reject(r, "type record %u is not part of DXIL", code);
    }
}

void dxil_read_types(dxil_reader *r, dxil_span *block)
{
    const char *name = "";
    while (dxil_next_record(&r->stream, block)) {
        uint32_t code = r->stream.code;
        if (code == TYPE_COUNT) {
            RF_RESERVE(r->job, &r->types, RF_MIN(dxil_field(r, 0), (block->end - block->start) / 8) + 2);
        } else if (code == TYPE_NAME) {
            name = dxil_record_text(&r->stream, 0);
        } else {
            dxil_type *type = next_type(r);
            decode_type(r, type);
            type->name = code == TYPE_NAMED_STRUCT || code == TYPE_OPAQUE ? name : "";
            if (*type->name == 'd' && !strcmp(type->name, "dx.types.Handle"))
                type->scalar = RF_HANDLE;
            add_type(r);
            name = "";
        }
    }
}

bool dxil_is_node_handle(const dxil_type *type)
{
    return *type->name &&
           (!strcmp(type->name, "dx.types.NodeHandle") || !strcmp(type->name, "dx.types.NodeRecordHandle"));
}

bool dxil_is_hit_object(const dxil_type *type)
{
    return *type->name && !strcmp(type->name, "dx.types.HitObject");
}

uint32_t dxil_member_type(const dxil_reader *r, uint32_t aggregate, uint64_t index)
{
    const dxil_type *type = &r->types.at[aggregate];
    if (type->kind != DXIL_TYPE_STRUCT && type->kind != DXIL_TYPE_ARRAY)
        dxil_reject_type(r, "the indexed value", aggregate, "a struct or an array");
    if (index >= type->count)
        dxil_reject(r, "index %" PRIu64 " is outside %s", index, dxil_type_name(r->job, r->module, aggregate));
    return type->kind == DXIL_TYPE_STRUCT ? type->members[index] : type->element;
}

uint32_t dxil_gep_type(dxil_reader *r, uint32_t pointer, const uint32_t *indices, uint32_t count)
{
    const dxil_type *base = &r->types.at[pointer];
    if (base->kind != DXIL_TYPE_POINTER || !dxil_is_data_type(&r->types.at[base->element]))
        dxil_reject_type(r, "the base of getelementptr", pointer, "a pointer to data");
    uint32_t reached = base->element;
    for (uint32_t i = 1; i < count; i++) {
        const dxil_type *type = &r->types.at[reached];
        if (type->kind == DXIL_TYPE_ARRAY || type->kind == DXIL_TYPE_VECTOR) {
            reached = type->element;
            continue;
        }
        const dxil_value *index = indices[i] < dxil_values_so_far(r) ? dxil_known_value(r, indices[i]) : NULL;
        if (!index || index->kind != DXIL_VALUE_SCALAR)
            dxil_reject(r, "index %u of getelementptr is not into an array, so it must be a constant", i);
        reached = dxil_member_type(r, reached, index->bits);
    }
    return dxil_pointer_type(r, reached, base->space);
}

uint32_t dxil_condition_type(dxil_reader *r, uint32_t type)
{
    const uint32_t bit = dxil_integer_type(r, 1);
    const dxil_type *t = &r->types.at[type];
    return t->kind == DXIL_TYPE_VECTOR ? dxil_vector_type(r, bit, t->count) : bit;
}

uint8_t dxil_check_binary(const dxil_reader *r, uint64_t op, uint32_t type, uint64_t flags)
{
    enum { FLOAT_OPS = 1 << DXIL_ADD | 1 << DXIL_SUB | 1 << DXIL_MUL | 1 << DXIL_SDIV | 1 << DXIL_SREM };
    const dxil_type *lane = dxil_lane_type(r, type);
    const bool is_float = lane->kind == DXIL_TYPE_FLOAT;
    if (op > DXIL_XOR || !lane->bits || (is_float && !(FLOAT_OPS >> op & 1)))
        dxil_reject(r, "there is no binary operation %" PRIu64 " on %s", op, dxil_type_name(r->job, r->module, type));
    if (is_float)
        return flags & 1 ? 0 : DXIL_PRECISE;
    if (op <= DXIL_MUL || op == DXIL_SHL)
        return (uint8_t)((flags & 1 ? DXIL_NO_UNSIGNED_WRAP : 0) | (flags & 2 ? DXIL_NO_SIGNED_WRAP : 0));
    return flags & 1 ? DXIL_EXACT : 0;
}

void dxil_check_compare(const dxil_reader *r, uint64_t predicate, uint32_t type)
{
    const dxil_type_kind kind = dxil_lane_type(r, type)->kind;
    const bool is_integer = kind == DXIL_TYPE_INT || kind == DXIL_TYPE_POINTER;
    if (kind == DXIL_TYPE_FLOAT ? predicate > 15 : !is_integer || predicate < DXIL_ICMP_EQ || predicate > DXIL_ICMP_SLE)
        dxil_reject(r, "there is no comparison %" PRIu64 " of %s", predicate, dxil_type_name(r->job, r->module, type));
}

uint32_t dxil_shuffle_type(dxil_reader *r, uint32_t vector, uint32_t mask)
{
    if (r->types.at[mask].kind != DXIL_TYPE_VECTOR || dxil_lane_type(r, mask)->scalar != RF_I32)
        dxil_reject_type(r, "the mask", mask, "a vector of i32");
    return dxil_vector_type(r, r->types.at[vector].element, r->types.at[mask].count);
}

static uint32_t lane_count(const dxil_type *type)
{
    return type->kind == DXIL_TYPE_VECTOR ? type->count : 0;
}

static bool cast_fits(const dxil_reader *r, dxil_cast cast, uint32_t from_type, uint32_t to_type)
{
    enum { ANY, NARROWS, WIDENS };
    static const struct {
        uint8_t from, to, width;
    } rules[] = {
        [DXIL_TRUNC] = {DXIL_TYPE_INT, DXIL_TYPE_INT, NARROWS},
        [DXIL_ZEXT] = {DXIL_TYPE_INT, DXIL_TYPE_INT, WIDENS},
        [DXIL_SEXT] = {DXIL_TYPE_INT, DXIL_TYPE_INT, WIDENS},
        [DXIL_FPTOUI] = {DXIL_TYPE_FLOAT, DXIL_TYPE_INT, ANY},
        [DXIL_FPTOSI] = {DXIL_TYPE_FLOAT, DXIL_TYPE_INT, ANY},
        [DXIL_UITOFP] = {DXIL_TYPE_INT, DXIL_TYPE_FLOAT, ANY},
        [DXIL_SITOFP] = {DXIL_TYPE_INT, DXIL_TYPE_FLOAT, ANY},
        [DXIL_FPTRUNC] = {DXIL_TYPE_FLOAT, DXIL_TYPE_FLOAT, NARROWS},
        [DXIL_FPEXT] = {DXIL_TYPE_FLOAT, DXIL_TYPE_FLOAT, WIDENS},
        [DXIL_PTRTOINT] = {DXIL_TYPE_POINTER, DXIL_TYPE_INT, ANY},
        [DXIL_INTTOPTR] = {DXIL_TYPE_INT, DXIL_TYPE_POINTER, ANY},
        [DXIL_BITCAST] = {DXIL_TYPE_POINTER, DXIL_TYPE_POINTER, ANY},
        [DXIL_ADDRSPACECAST] = {DXIL_TYPE_POINTER, DXIL_TYPE_POINTER, ANY},
    };
    const dxil_type *from = dxil_lane_type(r, from_type), *to = dxil_lane_type(r, to_type);
    uint32_t from_lanes = lane_count(&r->types.at[from_type]), to_lanes = lane_count(&r->types.at[to_type]);
    if (cast == DXIL_BITCAST && from->bits)
        return from->bits * RF_MAX(from_lanes, 1) == to->bits * RF_MAX(to_lanes, 1);
    if (from_lanes != to_lanes || from->kind != rules[cast].from || to->kind != rules[cast].to)
        return false;
    if (cast == DXIL_BITCAST)
        return from->space == to->space;
    return rules[cast].width == ANY || (rules[cast].width == NARROWS ? to->bits < from->bits : to->bits > from->bits);
}

void dxil_check_cast(const dxil_reader *r, uint64_t cast, uint32_t from, uint32_t to)
{
    if (cast > DXIL_ADDRSPACECAST)
        dxil_reject(r, "there is no cast %" PRIu64, cast);
    if (!cast_fits(r, (dxil_cast)cast, from, to))
        dxil_reject(r, "%s cannot turn %s into %s",
                    dxil_inst_name(r->module, &(dxil_inst){DXIL_INST_CAST, .sub = (uint16_t)cast}),
                    dxil_type_name(r->job, r->module, from), dxil_type_name(r->job, r->module, to));
}
