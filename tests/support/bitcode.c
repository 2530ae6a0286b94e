/* The test writer of DXIL. It keeps records whose fields may name values, numbers the values at the end, and writes
 * everything without abbreviations. */
#include "support/bitcode.h"

#include "base/map.h"
#include "base/number.h"
#include "support/objects.h"

#include <string.h>

enum { BLOCK_MODULE = 8, BLOCK_CONSTANTS = 11, BLOCK_FUNCTION, BLOCK_SYMBOLS = 14, BLOCK_METADATA, BLOCK_TYPES = 17 };
enum { TYPE_VOID = 2, TYPE_FLOAT, TYPE_DOUBLE, TYPE_INTEGER = 7, TYPE_POINTER, TYPE_HALF = 10, TYPE_ARRAY };
enum { TYPE_VECTOR = 12 };
enum { TYPE_STRUCT = 18, TYPE_NAME, TYPE_NAMED_STRUCT, TYPE_FUNCTION };
enum { INST_BLOCKS = 1, INST_BINARY, INST_CAST, INST_RETURN = 10, INST_BRANCH, INST_SWITCH, INST_PHI = 16 };
enum { INST_ALLOCA = 19, INST_LOAD, INST_EXTRACT = 26, INST_COMPARE = 28, INST_SELECT, INST_CALL = 34 };
enum { INST_GEP = 43, INST_STORE };
enum { CONSTANT_UNDEF = 3, CONSTANT_INTEGER, CONSTANT_WIDE, CONSTANT_FLOAT, CONSTANT_AGGREGATE, CONSTANT_BINARY = 10 };
enum { CONSTANT_CAST = 11, CONSTANT_SELECT = 13, CONSTANT_EXTRACT, CONSTANT_INSERT, CONSTANT_SHUFFLE };
enum { CONSTANT_COMPARE = 17, CONSTANT_RESIZING_SHUFFLE = 19 };

/* A field is a plain number, unless it has one of these above a bc_value. */
#define RELATIVE (UINT64_C(1) << 32)
#define TYPED (UINT64_C(2) << 32) /* relative, and followed by its type if it is not yet defined */
#define SIGNED (UINT64_C(3) << 32)
#define ABSOLUTE (UINT64_C(4) << 32)

typedef struct record {
    uint32_t code, count;
    const uint64_t *fields;
} record;

typedef struct value {
    enum { FUNCTION, CONSTANT, RESULT, FORWARD } kind;
    uint32_t type, number;
    bc_value stands_for; /* of a forward value */
    record constant;
    const char *name;
} value;

typedef struct instruction {
    record record;
    bc_value result; /* or 0, which is main itself */
} instruction;

typedef RF_ARRAY(uint64_t) field_list;

struct bitcode {
    rf_job *job;
    uint32_t threads, blocks, handle_type;
    RF_ARRAY(record) types, metadata;
    RF_ARRAY(value) values;
    RF_ARRAY(instruction) insts;
    rf_map constants[RF_F64 + 1], declarations;
    uint32_t nodes;
    bool makes_constants;
    rf_words out;
    uint64_t bit;
};

#define FIELDS(...) (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t)

static record make_record(bitcode *m, uint32_t code, const uint64_t *fields, size_t count)
{
    return (record){code, (uint32_t)count, rf_memdup(m->job, fields, count * sizeof *fields)};
}

/* ---- Types and constants ---- */

static uint32_t type_of(bitcode *m, uint32_t code, const uint64_t *fields, size_t count)
{
    for (uint32_t i = 0; i < m->types.count; i++) {
        const record *known = &m->types.at[i];
        if (known->code == code && known->count == count &&
            (!count || !memcmp(known->fields, fields, count * sizeof *fields)))
            return i;
    }
    return RF_PUSH(m->job, &m->types, make_record(m, code, fields, count));
}

static const uint8_t widths[RF_F64 + 1] = {0, 1, 8, 16, 32, 64};

/* The scalar types come first, so that an rf_type is its own number. */
bitcode *bc_create(rf_job *job, uint32_t threads)
{
    static const uint8_t codes[RF_F64 + 1] = {TYPE_VOID, [RF_F16] = TYPE_HALF, TYPE_FLOAT, TYPE_DOUBLE};
    bitcode *m = RF_NEW(job, bitcode, 1);
    *m = (bitcode){job, threads};
    for (rf_type type = RF_VOID; type <= RF_F64; type++)
        type_of(m, widths[type] ? TYPE_INTEGER : codes[type], (uint64_t[]){widths[type]}, widths[type] != 0);
    uint32_t bytes = type_of(m, TYPE_POINTER, FIELDS(RF_I8, 0));
    m->handle_type = type_of(m, TYPE_NAMED_STRUCT, FIELDS(0, bytes));
    RF_PUSH(job, &m->values, (value){FUNCTION, type_of(m, TYPE_FUNCTION, FIELDS(0, RF_VOID)), .name = "main"});
    return m;
}

static uint64_t sign_in_low_bit(int64_t x)
{
    return x < 0 ? (0 - (uint64_t)x) << 1 | 1 : (uint64_t)x << 1;
}

static bc_value add_constant(bitcode *m, uint32_t type, uint32_t code, const uint64_t *fields, size_t count)
{
    return RF_PUSH(m->job, &m->values, (value){CONSTANT, type, .constant = make_record(m, code, fields, count)});
}

uint32_t bc_integer_type(bitcode *m, unsigned width)
{
    return type_of(m, TYPE_INTEGER, FIELDS(width));
}

bc_value bc_integer(bitcode *m, unsigned width, uint64_t low, uint64_t high)
{
    const uint32_t type = bc_integer_type(m, width);
    if (width <= 64)
        return add_constant(m, type, CONSTANT_INTEGER, FIELDS(sign_in_low_bit(rf_sign_extend(low, width))));
    const uint64_t words[] = {sign_in_low_bit((int64_t)low), sign_in_low_bit((int64_t)high)};
    return add_constant(m, type, CONSTANT_WIDE, words, high ? 2 : 1);
}

bc_value bc_constant(bitcode *m, rf_type type, uint64_t bits)
{
    uint32_t *known = rf_map_slot(m->job, &m->constants[type], bits);
    if (!*known)
        *known = widths[type] ? bc_integer(m, widths[type], bits, 0) : add_constant(m, type, CONSTANT_FLOAT, &bits, 1);
    return *known;
}

bc_value bc_undef(bitcode *m, uint32_t type)
{
    return add_constant(m, type, CONSTANT_UNDEF, NULL, 0);
}

static uint32_t type_of_value(const bitcode *m, bc_value x)
{
    return m->values.at[x].type;
}

bc_value bc_vector(bitcode *m, const bc_value *elements, uint32_t count)
{
    uint64_t *fields = RF_NEW(m->job, uint64_t, count);
    for (uint32_t i = 0; i < count; i++)
        fields[i] = ABSOLUTE | elements[i];
    const uint32_t type = type_of(m, TYPE_VECTOR, FIELDS(count, type_of_value(m, elements[0])));
    return add_constant(m, type, CONSTANT_AGGREGATE, fields, count);
}

bc_value bc_extract_element(bitcode *m, bc_value vector, bc_value position)
{
    const uint32_t type = type_of_value(m, vector), element = (uint32_t)m->types.at[type].fields[1];
    return add_constant(m, element, CONSTANT_EXTRACT, FIELDS(type, ABSOLUTE | vector, RF_I32, ABSOLUTE | position));
}

bc_value bc_insert_element(bitcode *m, bc_value vector, bc_value element, bc_value position)
{
    return add_constant(m, type_of_value(m, vector), CONSTANT_INSERT,
                        FIELDS(ABSOLUTE | vector, ABSOLUTE | element, RF_I32, ABSOLUTE | position));
}

bc_value bc_shuffle(bitcode *m, bc_value first, bc_value second, bc_value positions)
{
    const uint32_t from = type_of_value(m, first);
    const uint64_t count = m->types.at[type_of_value(m, positions)].fields[0], element = m->types.at[from].fields[1];
    const uint32_t to = type_of(m, TYPE_VECTOR, FIELDS(count, element));
    const uint64_t fields[] = {from, ABSOLUTE | first, ABSOLUTE | second, ABSOLUTE | positions};
    if (to == from)
        return add_constant(m, to, CONSTANT_SHUFFLE, fields + 1, 3);
    return add_constant(m, to, CONSTANT_RESIZING_SHUFFLE, fields, 4);
}

void bc_make_constants(bitcode *m, bool on)
{
    m->makes_constants = on;
}

bc_value bc_i32(bitcode *m, uint32_t bits)
{
    return bc_constant(m, RF_I32, bits);
}

bc_value bc_forward(bitcode *m)
{
    return RF_PUSH(m->job, &m->values, (value){FORWARD, RF_I32});
}

void bc_resolve(bitcode *m, bc_value forward, bc_value to)
{
    m->values.at[forward].stands_for = to;
}

/* ---- Instructions ---- */

static bc_value emit(bitcode *m, uint32_t type, uint32_t code, const uint64_t *fields, size_t count)
{
    bc_value result = type == RF_VOID ? 0 : RF_PUSH(m->job, &m->values, (value){RESULT, type});
    RF_PUSH(m->job, &m->insts, (instruction){make_record(m, code, fields, count), result});
    m->blocks += code >= INST_RETURN && code <= INST_SWITCH;
    return result;
}

bc_value bc_binary(bitcode *m, dxil_binary op, bc_value x, bc_value y)
{
    if (m->makes_constants)
        return add_constant(m, type_of_value(m, x), CONSTANT_BINARY, FIELDS(op, ABSOLUTE | x, ABSOLUTE | y));
    return emit(m, m->values.at[x].type, INST_BINARY, FIELDS(TYPED | x, RELATIVE | y, op));
}

bc_value bc_compare(bitcode *m, unsigned predicate, bc_value x, bc_value y)
{
    if (m->makes_constants)
        return add_constant(m, RF_BOOL, CONSTANT_COMPARE,
                            FIELDS(type_of_value(m, x), ABSOLUTE | x, ABSOLUTE | y, predicate));
    return emit(m, RF_BOOL, INST_COMPARE, FIELDS(TYPED | x, RELATIVE | y, predicate));
}

bc_value bc_cast(bitcode *m, dxil_cast op, bc_value x, uint32_t to)
{
    if (m->makes_constants)
        return add_constant(m, to, CONSTANT_CAST, FIELDS(op, type_of_value(m, x), ABSOLUTE | x));
    return emit(m, to, INST_CAST, FIELDS(TYPED | x, to, op));
}

bc_value bc_select(bitcode *m, bc_value condition, bc_value x, bc_value y)
{
    if (m->makes_constants)
        return add_constant(m, type_of_value(m, x), CONSTANT_SELECT,
                            FIELDS(ABSOLUTE | condition, ABSOLUTE | x, ABSOLUTE | y));
    return emit(m, m->values.at[x].type, INST_SELECT, FIELDS(TYPED | x, RELATIVE | y, TYPED | condition));
}

bc_value bc_extract(bitcode *m, bc_value aggregate, uint32_t member)
{
    uint32_t type = (uint32_t)m->types.at[m->values.at[aggregate].type].fields[1 + member];
    return emit(m, type, INST_EXTRACT, FIELDS(TYPED | aggregate, member));
}

static uint32_t result_type(bitcode *m, char letter, rf_type o)
{
    static const char scalars[] = "vpbsilhfd";
    switch (letter) {
    case 'o': return o;
    case 'r': return m->handle_type;
    case '5': return type_of(m, TYPE_STRUCT, FIELDS(0, o, o, o, o, RF_I32));
    case '2': return type_of(m, TYPE_STRUCT, FIELDS(0, RF_I32, RF_I32));
    case '+': return type_of(m, TYPE_STRUCT, FIELDS(0, RF_I32, RF_BOOL));
    default: return (uint32_t)(strchr(scalars, letter) - scalars);
    }
}

bc_value bc_op(bitcode *m, dxil_op op, rf_type overload, const bc_value *args)
{
    enum { EXPLICIT_TYPE = 1 << 15, BEFORE_ARGUMENTS = 5 };
    static const char *const suffixes[] = {"", ".i1", ".i8", ".i16", ".i32", ".i64", ".f16", ".f32", ".f64"};
    const size_t count = strlen(dxil_ops[op].operands);
    const uint32_t result = result_type(m, dxil_ops[op].result, overload);
    uint64_t signature[24] = {0, result, RF_I32}, call[24] = {0, EXPLICIT_TYPE, 0, 0, RELATIVE | bc_i32(m, op)};
    for (size_t i = 0; i < count; i++) {
        signature[3 + i] = m->values.at[args[i]].type;
        call[BEFORE_ARGUMENTS + i] = RELATIVE | args[i];
    }
    const char *name = rf_sprintf(m->job, "dx.op.%s%s", dxil_ops[op].family, suffixes[overload]);
    const uint32_t type = type_of(m, TYPE_FUNCTION, signature, 3 + count);
    uint32_t *callee = rf_map_slot(m->job, &m->declarations, rf_hash_bytes(0, name, strlen(name)));
    if (!*callee)
        *callee = RF_PUSH(m->job, &m->values, (value){FUNCTION, type, .name = name});
    call[2] = type;
    call[3] = RELATIVE | *callee;
    return emit(m, result, INST_CALL, call, BEFORE_ARGUMENTS + count);
}

static bc_value raw_buffer(bitcode *m, uint32_t reg)
{
    bc_value uav = bc_constant(m, RF_I8, RF_CLASS_UAV), index = bc_i32(m, reg);
    return BC_OP(m, CreateHandle, RF_VOID, uav, index, index, bc_constant(m, RF_BOOL, 0));
}

bc_value bc_read(bitcode *m, uint32_t reg, bc_value offset)
{
    return bc_extract(m, BC_OP(m, BufferLoad, RF_I32, raw_buffer(m, reg), offset, offset), 0);
}

void bc_write(bitcode *m, uint32_t reg, bc_value offset, bc_value x)
{
    bc_value buffer = raw_buffer(m, reg);
    BC_OP(m, BufferStore, RF_I32, buffer, offset, offset, x, x, x, x, bc_constant(m, RF_I8, 1));
}

bc_value bc_array(bitcode *m, uint32_t count)
{
    enum { EXPLICIT_TYPE = 1 << 6 };
    uint32_t array = type_of(m, TYPE_ARRAY, FIELDS(count, RF_I32)),
             pointer = type_of(m, TYPE_POINTER, FIELDS(array, 0));
    return emit(m, pointer, INST_ALLOCA, FIELDS(array, RF_I32, ABSOLUTE | bc_i32(m, 1), EXPLICIT_TYPE));
}

bc_value bc_element(bitcode *m, bc_value array, bc_value index)
{
    uint64_t pointee = m->types.at[m->values.at[array].type].fields[0];
    uint32_t pointer = type_of(m, TYPE_POINTER, FIELDS(RF_I32, 0));
    return emit(m, pointer, INST_GEP, FIELDS(1, pointee, TYPED | array, TYPED | bc_i32(m, 0), TYPED | index));
}

bc_value bc_load(bitcode *m, bc_value pointer)
{
    return emit(m, RF_I32, INST_LOAD, FIELDS(TYPED | pointer, RF_I32, 0, 0));
}

void bc_store(bitcode *m, bc_value pointer, bc_value x)
{
    emit(m, RF_VOID, INST_STORE, FIELDS(TYPED | pointer, TYPED | x, 0, 0));
}

bc_value bc_phi(bitcode *m, uint32_t type, const bc_value *values, const uint32_t *blocks, uint32_t count)
{
    field_list fields = {0};
    RF_PUSH(m->job, &fields, type);
    for (uint32_t i = 0; i < count; i++) {
        RF_PUSH(m->job, &fields, SIGNED | values[i]);
        RF_PUSH(m->job, &fields, blocks[i]);
    }
    return emit(m, type, INST_PHI, fields.at, fields.count);
}

void bc_jump(bitcode *m, uint32_t block)
{
    emit(m, RF_VOID, INST_BRANCH, FIELDS(block));
}

void bc_branch(bitcode *m, bc_value condition, uint32_t if_true, uint32_t if_false)
{
    emit(m, RF_VOID, INST_BRANCH, FIELDS(if_true, if_false, RELATIVE | condition));
}

void bc_switch_on(bitcode *m, bc_value selector, const bc_value *cases, const uint32_t *blocks, uint32_t count)
{
    field_list fields = {0};
    RF_PUSH(m->job, &fields, type_of_value(m, selector));
    for (uint32_t i = 0; i < count; i++) {
        RF_PUSH(m->job, &fields, i ? ABSOLUTE | cases[i] : RELATIVE | selector);
        RF_PUSH(m->job, &fields, blocks[i]);
    }
    emit(m, RF_VOID, INST_SWITCH, fields.at, fields.count);
}

void bc_switch(bitcode *m, bc_value selector, const uint32_t *blocks, uint32_t count)
{
    bc_value *cases = RF_NEW(m->job, bc_value, count);
    for (uint32_t i = 1; i < count; i++)
        cases[i] = bc_i32(m, i);
    bc_switch_on(m, selector, cases, blocks, count);
}

void bc_return(bitcode *m)
{
    emit(m, RF_VOID, INST_RETURN, NULL, 0);
}

/* ---- Metadata. A node is named by its number plus one, and 0 is null. ---- */

enum { MD_STRING = 1, MD_VALUE, MD_LIST, MD_NAME, MD_NAMED = 10 };

static record text_record(bitcode *m, uint32_t code, const uint64_t *first, const char *text)
{
    field_list fields = {0};
    if (first)
        RF_PUSH(m->job, &fields, *first);
    for (; *text; text++)
        RF_PUSH(m->job, &fields, (uint64_t)*text);
    return (record){code, fields.count, fields.at};
}

static uint64_t md(bitcode *m, record node)
{
    RF_PUSH(m->job, &m->metadata, node);
    return ++m->nodes;
}

#define LIST(...) md(m, make_record(m, MD_LIST, FIELDS(__VA_ARGS__)))
#define TEXT(text) md(m, text_record(m, MD_STRING, NULL, text))
#define VALUE(type, id) md(m, make_record(m, MD_VALUE, FIELDS(type, ABSOLUTE | (id))))

static void name_node(bitcode *m, const char *name, uint64_t node)
{
    RF_PUSH(m->job, &m->metadata, text_record(m, MD_NAME, NULL, name));
    RF_PUSH(m->job, &m->metadata, make_record(m, MD_NAMED, FIELDS(node - 1)));
}

static void describe(bitcode *m)
{
    enum { TAG_FLAGS = 0, TAG_THREADS = 4, CONSTANT_BYTES = 64 };
    uint64_t n[CONSTANT_BYTES + 1];
    for (uint32_t i = 0; i < RF_COUNT(n); i++)
        n[i] = VALUE(RF_I32, bc_i32(m, i));
    const uint64_t empty = TEXT("");
    uint64_t uavs[2];
    for (uint32_t i = 0; i < 2; i++)
        uavs[i] = LIST(n[i], 0, empty, n[0], n[i], n[1], n[RF_KIND_RAW_BUFFER], n[0], n[0], n[0], 0);
    const uint64_t constants = LIST(n[0], 0, empty, n[0], n[0], n[1], n[CONSTANT_BYTES], 0);
    const uint64_t all_uavs = LIST(uavs[0], uavs[1]), all_constants = LIST(constants);
    const uint64_t resources = LIST(0, all_uavs, all_constants, 0);
    const uint64_t flags = VALUE(RF_I64, bc_constant(m, RF_I64, DXIL_FLAG_NATIVE_16_BIT));
    const uint64_t threads = VALUE(RF_I32, bc_i32(m, m->threads)), group = LIST(threads, n[1], n[1]);
    const uint64_t properties = m->threads ? LIST(n[TAG_FLAGS], flags, n[TAG_THREADS], group) : 0;
    const uint32_t pointer = type_of(m, TYPE_POINTER, FIELDS(m->values.at[0].type, 0));
    const uint64_t function = VALUE(pointer, 0), name = TEXT("main"), profile = TEXT(m->threads ? "cs" : "gs");
    name_node(m, "dx.shaderModel", LIST(profile, n[6], n[8]));
    name_node(m, "dx.resources", resources);
    name_node(m, "dx.entryPoints", LIST(function, name, 0, resources, properties));
}

/* ---- The bitstream ---- */

enum { END_BLOCK, ENTER_BLOCK, UNABBREVIATED = 3, ID_BITS = 2 };

static void put_bits(bitcode *m, uint64_t bits, unsigned width)
{
    for (unsigned i = 0; i < width; i++, m->bit++) {
        if (m->bit % 32 == 0)
            RF_PUSH(m->job, &m->out, 0);
        RF_LAST(&m->out) |= (uint32_t)(bits >> i & 1) << m->bit % 32;
    }
}

static void put_vbr(bitcode *m, uint64_t bits, unsigned width)
{
    const uint64_t more = UINT64_C(1) << (width - 1);
    for (; bits >= more; bits >>= width - 1)
        put_bits(m, bits | more, width);
    put_bits(m, bits, width);
}

static uint32_t enter_block(bitcode *m, uint32_t id)
{
    put_bits(m, ENTER_BLOCK, ID_BITS);
    put_vbr(m, id, 8);
    put_vbr(m, ID_BITS, 4);
    put_bits(m, 0, -m->bit % 32);
    put_bits(m, 0, 32);
    return m->out.count;
}

static void end_block(bitcode *m, uint32_t start)
{
    put_bits(m, END_BLOCK, ID_BITS);
    put_bits(m, 0, -m->bit % 32);
    m->out.at[start - 1] = m->out.count - start;
}

static void put_plain(bitcode *m, uint32_t code, const uint64_t *fields, size_t count)
{
    put_bits(m, UNABBREVIATED, ID_BITS);
    put_vbr(m, code, 6);
    put_vbr(m, count, 6);
    for (size_t i = 0; i < count; i++)
        put_vbr(m, fields[i], 6);
}

/* `next` is the number that a result would get. */
static void put_record(bitcode *m, record r, uint32_t next)
{
    field_list fields = {0};
    for (uint32_t i = 0; i < r.count; i++) {
        const uint64_t form = r.fields[i] & ~(uint64_t)UINT32_MAX;
        const value *v = &m->values.at[form ? (uint32_t)r.fields[i] : 0];
        while (v->kind == FORWARD)
            v = &m->values.at[v->stands_for];
        RF_PUSH(m->job, &fields,
                !form              ? r.fields[i]
                : form == ABSOLUTE ? v->number
                : form == SIGNED   ? sign_in_low_bit((int64_t)next - v->number)
                                   : next - v->number);
        if (form == TYPED && v->number >= next)
            RF_PUSH(m->job, &fields, v->type);
    }
    put_plain(m, r.code, fields.at, fields.count);
}

static void put_types(bitcode *m)
{
    enum { TYPE_COUNT = 1 };
    const uint32_t block = enter_block(m, BLOCK_TYPES);
    put_plain(m, TYPE_COUNT, FIELDS(m->types.count));
    for (uint32_t i = 0; i < m->types.count; i++) {
        if (i == m->handle_type)
            put_record(m, text_record(m, TYPE_NAME, NULL, "dx.types.Handle"), 0);
        put_record(m, m->types.at[i], 0);
    }
    end_block(m, block);
}

/* Numbers all values, and returns the number of the first result. */
static uint32_t put_values(bitcode *m)
{
    enum { MODULE_FUNCTION = 8, SET_TYPE = 1 };
    value *const first = m->values.at, *const end = first + m->values.count;
    uint32_t count = 0;
    for (value *v = first; v < end; v++)
        if (v->kind == FUNCTION) {
            v->number = count++;
            put_plain(m, MODULE_FUNCTION, FIELDS(v->type, 0, v != first, 0, 0, 0, 0, 0));
        }
    for (value *v = first; v < end; v++)
        if (v->kind == CONSTANT)
            v->number = count++;
    const uint32_t block = enter_block(m, BLOCK_CONSTANTS);
    for (value *v = first; v < end; v++)
        if (v->kind == CONSTANT) {
            const record r = v->constant;
            put_plain(m, SET_TYPE, FIELDS(v->type));
            if (r.code <= CONSTANT_FLOAT)
                put_plain(m, r.code, r.fields, r.count);
            else
                put_record(m, r, 0);
        }
    end_block(m, block);
    uint32_t next = count;
    for (value *v = first; v < end; v++)
        if (v->kind == RESULT)
            v->number = next++;
    return count;
}

static void put_module(bitcode *m)
{
    enum { VERSION = 1, SYMBOL = 1 };
    const uint32_t module = enter_block(m, BLOCK_MODULE);
    put_plain(m, VERSION, FIELDS(1));
    put_types(m);
    uint32_t next = put_values(m), block = enter_block(m, BLOCK_METADATA);
    for (uint32_t i = 0; i < m->metadata.count; i++)
        put_record(m, m->metadata.at[i], 0);
    end_block(m, block);

    block = enter_block(m, BLOCK_SYMBOLS);
    for (const value *v = m->values.at; v < m->values.at + m->values.count; v++)
        if (v->kind == FUNCTION)
            put_record(m, text_record(m, SYMBOL, &(uint64_t){v->number}, v->name), 0);
    end_block(m, block);

    block = enter_block(m, BLOCK_FUNCTION);
    put_plain(m, INST_BLOCKS, FIELDS(m->blocks));
    for (uint32_t i = 0; i < m->insts.count; i++) {
        put_record(m, m->insts.at[i].record, next);
        next += m->insts.at[i].result != 0;
    }
    end_block(m, block);
    end_block(m, module);
}

static const void *write_container(bitcode *m, size_t *size)
{
    enum { SIZE = 6, PART_COUNT, PART_OFFSET, PART_TAG, PART_SIZE, MODEL, WORDS, TAG, VERSION, OFFSET, BYTES, HEADER };
    describe(m);
    for (int i = 0; i < HEADER; i++)
        put_bits(m, 0, 32);
    put_bits(m, 0xdec04342, 32);
    put_module(m);

    uint32_t *words = m->out.at, count = m->out.count;
    memcpy(words, "DXBC", 4);
    memcpy(&words[PART_TAG], "DXIL", 4);
    words[SIZE - 1] = words[PART_COUNT] = 1;
    words[SIZE] = 4 * count;
    words[PART_OFFSET] = 4 * PART_TAG;
    words[PART_SIZE] = 4 * (count - MODEL);
    words[MODEL] = (m->threads ? RF_STAGE_COMPUTE : RF_STAGE_GEOMETRY) << 16 | 0x68;
    words[WORDS] = count - MODEL;
    words[TAG] = words[PART_TAG];
    words[VERSION] = 0x108;
    words[OFFSET] = 4 * (HEADER - TAG);
    words[BYTES] = 4 * (count - HEADER);
    *size = words[SIZE];
    return words;
}

rf_status bc_try_to_load(bitcode *m, rf_shader **shader, rf_error *error)
{
    size_t size;
    const void *bytes = write_container(m, &size);
    return rf_shader_load(bytes, size, "written.dxil", shader, error);
}

rf_shader *bc_load_shader(bitcode *m)
{
    rf_shader *shader;
    rf_error error;
    CHECK_OK(bc_try_to_load(m, &shader, &error), error);
    return test_own_shader(m->job, shader);
}
