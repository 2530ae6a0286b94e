/* Function bodies, decoded and type-checked in one pass. An operand that is defined later is noted with the type that
 * its use implies, and checked when the function ends. */
#include "dxil/bitcode/debug_info.h"

#include <inttypes.h>
#include <string.h>

enum {
    DECLARE_BLOCKS = 1,
    INST_BINARY,
    INST_CAST,
    INST_EXTRACT_ELEMENT = 6,
    INST_INSERT_ELEMENT,
    INST_SHUFFLE,
    INST_OLD_COMPARE,
    INST_RETURN,
    INST_BRANCH,
    INST_SWITCH,
    INST_UNREACHABLE = 15,
    INST_PHI,
    INST_ALLOCA = 19,
    INST_LOAD,
    INST_EXTRACT_VALUE = 26,
    INST_INSERT_VALUE,
    INST_COMPARE,
    INST_SELECT,
    LOCATION_AGAIN = 33,
    INST_CALL,
    LOCATION,
    INST_FENCE,
    INST_ATOMIC = 38,
    INST_ATOMIC_LOAD = 41,
    INST_GEP = 43,
    INST_STORE,
    INST_ATOMIC_STORE,
    INST_CMPXCHG,
};

typedef enum callee_role { CALLEE_FUNCTION, CALLEE_OP, CALLEE_DROPPED } callee_role;

typedef struct callee {
    callee_role role;
    uint32_t checked_opcode; /* the latest that its type was found to suit, or DXIL_NONE */
    rf_type overload;
    uint32_t opcode_value; /* the constant that gave that opcode, and in which function */
    const dxil_function *opcode_user;
} callee;

typedef struct forward_use {
    uint32_t value, type, inst;
} forward_use;

typedef struct body {
    dxil_reader *r;
    callee *callees;
    uint32_t void_type, bool_type;
    RF_ARRAY(forward_use) forward;
    rf_words dropped; /* the positions in the bitcode of the instructions left out */

    dxil_function *function;
    RF_ARRAY(dxil_inst) insts;
    RF_ARRAY(dxil_location) locations;
    dxil_location location;
    bool latest_dropped;
    dxil_body_notes notes; /* with DXIL_READ_VARIABLES */
    dxil_block *blocks;
    uint32_t block; /* the one being filled */

    dxil_inst *inst;
    uint32_t *arg;                /* where its next one goes */
    const uint64_t *field, *last; /* the next one of the record, and its end */
    rf_words value_types;         /* of all the values so far */
} body;

/* ---- Operands. Each of these appends to the instruction's args. ---- */

static inline const dxil_type *type_at(const body *b, uint32_t type)
{
    return &b->r->types.at[type];
}

static inline uint64_t next_field(body *b)
{
    if (b->field >= b->last)
        dxil_field(b->r, b->r->stream.count); /* fails */
    return *b->field++;
}

static inline void go_to_field(body *b, uint32_t i)
{
    b->field = b->r->stream.fields + i;
}

/* Passes over the next field, and gives its position. */
static inline uint32_t take_position(body *b)
{
    return (uint32_t)(b->field++ - b->r->stream.fields);
}

static inline uint64_t optional_field(body *b)
{
    return b->field < b->last ? next_field(b) : 0;
}

static inline void add_arg(body *b, uint32_t arg)
{
    *b->arg++ = arg;
}

static __attribute__((noinline)) void check_later(body *b, uint32_t value, uint32_t type)
{
    dxil_reader *r = b->r;
    if (value < b->value_types.count)
        dxil_reject_mismatch(r, "an operand", b->value_types.at[value], type);
    RF_PUSH(r->job, &b->forward, (forward_use){value, type, r->inst});
}

static inline void add_value(body *b, uint32_t value, uint32_t type)
{
    if (value >= b->value_types.count || b->value_types.at[value] != type)
        check_later(b, value, type);
    add_arg(b, value);
}

static inline uint32_t relative_field(body *b)
{
    return b->value_types.count - (uint32_t)next_field(b);
}

static inline void operand_of_type(body *b, uint32_t type)
{
    add_value(b, relative_field(b), type);
}

static uint32_t type_of_later_value(body *b, uint32_t value)
{
    uint32_t type = dxil_type_field(b->r, take_position(b));
    check_later(b, value, type);
    return type;
}

/* An operand that is followed by its type if it is defined later. Gives the type. */
static inline __attribute__((always_inline)) uint32_t typed_operand(body *b)
{
    uint32_t value = relative_field(b);
    add_arg(b, value);
    return value < b->value_types.count ? b->value_types.at[value] : type_of_later_value(b, value);
}

static inline uint32_t operand_of_kind(body *b, dxil_type_kind kind, const char *expected)
{
    uint32_t type = typed_operand(b);
    if (type_at(b, type)->kind != kind)
        dxil_reject_type(b->r, "an operand", type, expected);
    return type;
}

/* Gives the type pointed to. */
static uint32_t pointer_operand(body *b)
{
    uint32_t pointer = operand_of_kind(b, DXIL_TYPE_POINTER, "a pointer"), type = type_at(b, pointer)->element;
    if (!dxil_is_data_type(type_at(b, type)))
        dxil_reject_type(b->r, "an operand", pointer, "a pointer to data");
    return type;
}

static void expect_type(const body *b, const char *what, uint32_t found, uint32_t expected)
{
    if (found != expected)
        dxil_reject_mismatch(b->r, what, found, expected);
}

static void block_operand(body *b)
{
    uint64_t block = next_field(b);
    if (block >= b->function->block_count)
        dxil_reject(b->r, "block %" PRIu64 " is named, but the function has %u", block, b->function->block_count);
    add_arg(b, (uint32_t)block);
}

static const dxil_value *known_constant(const body *b, uint64_t value, const char *what)
{
    const dxil_value *known = value < dxil_values_so_far(b->r) ? dxil_known_value(b->r, (uint32_t)value) : NULL;
    if (!known || known->kind < DXIL_VALUE_UNDEF || known->kind == DXIL_VALUE_EXPRESSION)
        dxil_reject(b->r, "%s is not a constant", what);
    return known;
}

static uint64_t known_integer(const body *b, uint64_t value, const char *what)
{
    const dxil_value *known = known_constant(b, value, what);
    if (known->kind != DXIL_VALUE_SCALAR || type_at(b, known->type)->kind != DXIL_TYPE_INT)
        dxil_reject(b->r, "%s is not a constant integer", what);
    return known->bits;
}

/* ---- Instructions. Each sets the code and gives the result's type. ---- */

static uint32_t read_binary(body *b)
{
    uint32_t type = typed_operand(b);
    operand_of_type(b, type);
    uint64_t op = next_field(b);
    b->inst->code = DXIL_INST_BINARY;
    b->inst->sub = (uint16_t)op;
    b->inst->flags = dxil_check_binary(b->r, op, type, optional_field(b));
    return type;
}

static uint32_t read_cast(body *b)
{
    uint32_t from = typed_operand(b), to = dxil_type_field(b->r, take_position(b));
    uint64_t cast = next_field(b);
    dxil_check_cast(b->r, cast, from, to);
    b->inst->code = DXIL_INST_CAST;
    b->inst->sub = (uint16_t)cast;
    return to;
}

static uint32_t condition_type(body *b, uint32_t type)
{
    return type_at(b, type)->kind == DXIL_TYPE_VECTOR ? dxil_condition_type(b->r, type) : b->bool_type;
}

static uint32_t read_compare(body *b)
{
    uint32_t type = typed_operand(b);
    operand_of_type(b, type);
    uint64_t predicate = next_field(b);
    dxil_check_compare(b->r, predicate, type);
    b->inst->code = DXIL_INST_COMPARE;
    b->inst->sub = (uint16_t)predicate;
    b->inst->flags = predicate >= DXIL_ICMP_EQ || optional_field(b) & 1 ? 0 : DXIL_PRECISE;
    return condition_type(b, type);
}

static uint32_t read_select(body *b)
{
    b->inst->code = DXIL_INST_SELECT;
    b->arg++; /* the condition comes last in the record */
    uint32_t type = typed_operand(b);
    operand_of_type(b, type);
    b->arg -= 3;
    uint32_t condition = typed_operand(b);
    b->arg += 2;
    if (condition != b->bool_type)
        expect_type(b, "the condition", condition, condition_type(b, type));
    return type;
}

static uint32_t read_phi(body *b)
{
    dxil_reader *r = b->r;
    uint32_t type = dxil_type_field(r, take_position(b));
    if (!dxil_is_data_type(type_at(b, type)))
        dxil_reject_type(r, "a phi", type, "data");
    if (r->inst > b->blocks[b->block].first && b->inst[-1].code != DXIL_INST_PHI)
        dxil_reject(r, "a phi comes after another kind of instruction");
    while (b->field < b->last) {
        add_value(b, dxil_values_so_far(r) - (uint32_t)dxil_signed_field(r, take_position(b)), type);
        block_operand(b);
    }
    b->inst->code = DXIL_INST_PHI;
    return type;
}

static uint32_t member_path(body *b, uint32_t type)
{
    do {
        uint64_t index = next_field(b);
        type = dxil_member_type(b->r, type, index);
        add_arg(b, (uint32_t)index);
    } while (b->field < b->last);
    return type;
}

static uint32_t read_insert_value(body *b)
{
    uint32_t aggregate = typed_operand(b);
    uint32_t value = typed_operand(b);
    expect_type(b, "the inserted value", value, member_path(b, aggregate));
    b->inst->code = DXIL_INST_INSERT_VALUE;
    return aggregate;
}

static uint32_t read_element_access(body *b, bool inserts)
{
    uint32_t vector = operand_of_kind(b, DXIL_TYPE_VECTOR, "a vector"), element = type_at(b, vector)->element;
    if (inserts)
        operand_of_type(b, element);
    operand_of_kind(b, DXIL_TYPE_INT, "an integer");
    b->inst->code = inserts ? DXIL_INST_INSERT_ELEMENT : DXIL_INST_EXTRACT_ELEMENT;
    return inserts ? vector : element;
}

static uint32_t read_shuffle(body *b)
{
    uint32_t vector = operand_of_kind(b, DXIL_TYPE_VECTOR, "a vector");
    operand_of_type(b, vector);
    uint32_t value = relative_field(b), mask = known_constant(b, value, "the mask")->type;
    add_arg(b, value);
    b->inst->code = DXIL_INST_SHUFFLE;
    return dxil_shuffle_type(b->r, vector, mask);
}

static uint32_t read_alloca(body *b)
{
    enum { EXPLICIT_TYPE = 64 };
    dxil_reader *r = b->r;
    uint32_t type = dxil_type_field(r, 0);
    if (!(dxil_field(r, 3) & EXPLICIT_TYPE) && type_at(b, type)->kind == DXIL_TYPE_POINTER)
        type = type_at(b, type)->element;
    if (!dxil_is_data_type(type_at(b, type)))
        dxil_reject_type(r, "a local variable", type, "data");
    if (known_integer(b, dxil_field(r, 2), "the count of alloca") != 1)
        dxil_reject(r, "the count of alloca is not 1");
    b->inst->code = DXIL_INST_ALLOCA;
    b->inst->align = dxil_align_field(r, 3);
    return dxil_pointer_type(r, type, DXIL_SPACE_PRIVATE);
}

static uint32_t read_gep(body *b)
{
    b->inst->code = DXIL_INST_GEP;
    b->inst->flags = next_field(b) ? DXIL_IN_BOUNDS : 0;
    b->field++; /* the pointee, which the pointer's type repeats */
    uint32_t pointer = typed_operand(b);
    while (b->field < b->last)
        operand_of_kind(b, DXIL_TYPE_INT, "an integer");
    return dxil_gep_type(b->r, pointer, b->inst->args + 1, (uint32_t)(b->arg - b->inst->args) - 1);
}

static void read_access_flags(body *b)
{
    b->inst->align = dxil_align_field(b->r, take_position(b));
    b->inst->flags = next_field(b) ? DXIL_VOLATILE : 0;
}

static uint32_t read_load(body *b)
{
    uint32_t type = pointer_operand(b), trailing = b->r->stream.code == INST_LOAD ? 2 : 4;
    if (b->field + trailing < b->last)
        expect_type(b, "the loaded value", dxil_type_field(b->r, take_position(b)), type);
    read_access_flags(b);
    b->inst->code = DXIL_INST_LOAD;
    return type;
}

static uint32_t read_store(body *b)
{
    uint32_t type = pointer_operand(b);
    expect_type(b, "the stored value", typed_operand(b), type);
    read_access_flags(b);
    b->inst->code = DXIL_INST_STORE;
    return b->void_type;
}

static uint32_t read_atomic(body *b, bool compares)
{
    uint32_t type = pointer_operand(b);
    if (type_at(b, type)->kind != DXIL_TYPE_INT)
        dxil_reject_type(b->r, "the target of an atomic", type, "an integer");
    if (compares) {
        expect_type(b, "the compared value", typed_operand(b), type);
        operand_of_type(b, type);
        b->inst->code = DXIL_INST_CMPXCHG;
        return dxil_pair_type(b->r, type, b->bool_type);
    }
    operand_of_type(b, type);
    uint64_t op = next_field(b);
    if (op > DXIL_ATOMIC_UMIN)
        dxil_reject(b->r, "there is no atomic operation %" PRIu64, op);
    b->inst->code = DXIL_INST_ATOMIC;
    b->inst->sub = (uint16_t)op;
    return type;
}

static void read_opcode(body *b, callee *target, const dxil_type *signature)
{
    dxil_reader *r = b->r;
    uint32_t value = relative_field(b);
    b->inst->code = DXIL_INST_OP;
    if (value == target->opcode_value && b->function == target->opcode_user) {
        b->inst->sub = (uint16_t)target->checked_opcode;
        b->inst->overload = (uint8_t)target->overload;
        return;
    }
    uint64_t opcode = known_integer(b, value, "the opcode of a dx.op call");
    const uint32_t type = dxil_known_value(r, value)->type;
    if (!signature->count || signature->members[0] != type || type_at(b, type)->bits != 32)
        dxil_reject(r, "the opcode of a dx.op call is not an i32");
    if (opcode != target->checked_opcode || opcode == DXIL_NONE) {
        r->subject = r->functions.at[b->inst->callee].name;
        target->overload = dxil_check_op(r, opcode, signature);
        target->checked_opcode = (uint32_t)opcode;
    }
    target->opcode_value = value;
    target->opcode_user = b->function;
    b->inst->sub = (uint16_t)opcode;
    b->inst->overload = (uint8_t)target->overload;
}

/* Where a work graph's record comes back from a function of an unlinked library, DXC passes it on as a handle. */
static __attribute__((noinline)) void check_argument(body *b, uint32_t value, uint32_t type)
{
    const bool is_struct =
        value < b->value_types.count && type_at(b, b->value_types.at[value])->kind == DXIL_TYPE_STRUCT;
    if (!is_struct || !dxil_is_node_handle(type_at(b, type)))
        check_later(b, value, type);
}

/* Gives DXIL_NONE for a call that is left out. */
static uint32_t read_call(body *b)
{
    enum { EXPLICIT_TYPE = 1 << 15 };
    dxil_reader *r = b->r;
    go_to_field(b, dxil_field(r, 1) & EXPLICIT_TYPE ? 3 : 2);
    uint32_t value = relative_field(b);
    if (value >= r->values.count || r->values.at[value].kind != DXIL_VALUE_FUNCTION)
        dxil_reject(r, "the target of a call is not a function");
    b->inst->code = DXIL_INST_CALL;
    b->inst->callee = r->values.at[value].index;
    callee *target = &b->callees[b->inst->callee];
    const dxil_type *signature = type_at(b, r->functions.at[b->inst->callee].type);
    if (target->role == CALLEE_DROPPED) {
        if (r->flags & DXIL_READ_VARIABLES)
            dxil_note_call(r, &b->notes, r->functions.at[b->inst->callee].name, b->field, r->inst + b->dropped.count);
        return DXIL_NONE;
    }
    if (b->last - b->field != signature->count)
        dxil_reject(r, "a call has %td arguments; expected %u", b->last - b->field, signature->count);
    if (target->role == CALLEE_OP)
        read_opcode(b, target, signature);
    const uint32_t known = b->value_types.count, *types = b->value_types.at;
    const uint32_t *expected = signature->members + (target->role == CALLEE_OP);
    uint32_t *arg = b->arg;
    for (const uint64_t *field = b->field, *last = b->last; field < last; field++, expected++) {
        value = *arg++ = known - (uint32_t)*field;
        if (value >= known || types[value] != *expected)
            check_argument(b, value, *expected);
    }
    b->arg = arg;
    return signature->element;
}

static void read_branch(body *b)
{
    b->inst->code = DXIL_INST_JUMP;
    if (b->r->stream.count > 1) {
        b->inst->code = DXIL_INST_BRANCH;
        go_to_field(b, 2);
        operand_of_type(b, b->bool_type);
        go_to_field(b, 0);
        block_operand(b);
    }
    block_operand(b);
}

static void read_switch(body *b)
{
    uint32_t type = dxil_type_field(b->r, take_position(b));
    if (type_at(b, type)->kind != DXIL_TYPE_INT)
        dxil_reject_type(b->r, "the selector of a switch", type, "an integer");
    operand_of_type(b, type);
    block_operand(b);
    while (b->field < b->last) {
        uint64_t value = next_field(b);
        if (known_constant(b, value, "a case of a switch")->kind == DXIL_VALUE_UNDEF)
            dxil_reject(b->r, "a case of a switch is not a constant integer");
        add_value(b, (uint32_t)value, type);
        block_operand(b);
    }
    b->inst->code = DXIL_INST_SWITCH;
}

static void read_return(body *b)
{
    uint32_t type = b->r->stream.count ? typed_operand(b) : b->void_type;
    expect_type(b, "the returned value", type, type_at(b, b->function->type)->element);
    b->inst->code = DXIL_INST_RETURN;
}

static uint32_t decode(body *b)
{
    switch (b->r->stream.code) {
    case INST_CALL: return read_call(b);
    case INST_BINARY: return read_binary(b);
    case INST_CAST: return read_cast(b);
    case INST_OLD_COMPARE:
    case INST_COMPARE: return read_compare(b);
    case INST_SELECT: return read_select(b);
    case INST_PHI: return read_phi(b);
    case INST_EXTRACT_VALUE: b->inst->code = DXIL_INST_EXTRACT_VALUE; return member_path(b, typed_operand(b));
    case INST_INSERT_VALUE: return read_insert_value(b);
    case INST_EXTRACT_ELEMENT: return read_element_access(b, false);
    case INST_INSERT_ELEMENT: return read_element_access(b, true);
    case INST_SHUFFLE: return read_shuffle(b);
    case INST_ALLOCA: return read_alloca(b);
    case INST_GEP: return read_gep(b);
    case INST_LOAD:
    case INST_ATOMIC_LOAD: return read_load(b);
    case INST_STORE:
    case INST_ATOMIC_STORE: return read_store(b);
    case INST_ATOMIC: return read_atomic(b, false);
    case INST_CMPXCHG: return read_atomic(b, true);
    case INST_FENCE: b->inst->code = DXIL_INST_FENCE; break;
    case INST_BRANCH: read_branch(b); break;
    case INST_SWITCH: read_switch(b); break;
    case INST_RETURN: read_return(b); break;
    case INST_UNREACHABLE: b->inst->code = DXIL_INST_UNREACHABLE; break;
    default: dxil_reject(b->r, "instruction record %u is not part of DXIL", b->r->stream.code);
    }
    return b->void_type;
}

static void read_instruction(body *b)
{
    dxil_reader *r = b->r;
    uint32_t index = r->inst = b->insts.count;
    if (b->block >= b->function->block_count)
        dxil_reject(r, "the function goes on after the %u blocks that it declares", b->function->block_count);
    RF_RESERVE(r->job, &b->insts, 1);
    b->arg = rf_alloc(r->job, (r->stream.count + (size_t)1) * sizeof *b->arg); /* each takes a field or more */
    b->field = r->stream.fields;
    b->last = b->field + r->stream.count;
    dxil_inst *inst = b->inst = &b->insts.at[index];
    *inst = (dxil_inst){.result = DXIL_NONE, .args = b->arg};
    inst->type = decode(b);
    inst->count = (uint32_t)(b->arg - inst->args);
    b->latest_dropped = inst->type == DXIL_NONE;
    if (b->latest_dropped) {
        RF_PUSH(r->job, &b->dropped, index + b->dropped.count);
        return;
    }
    b->insts.count++;
    const dxil_type *type = type_at(b, inst->type);
    if (type->kind != DXIL_TYPE_VOID) {
        if (!dxil_is_data_type(type))
            dxil_reject_type(r, "the result", inst->type, "data");
        inst->result = RF_PUSH(r->job, &b->value_types, inst->type);
        RF_PUSH(r->job, &r->locals, (dxil_value){inst->type, DXIL_VALUE_INST, type->scalar, .index = index});
    } else if (inst->code >= DXIL_INST_JUMP) {
        b->blocks[b->block].count = b->insts.count - b->blocks[b->block].first;
        b->blocks[++b->block].first = b->insts.count;
    }
}

/* ---- The rest of a body ---- */

static void declare_blocks(body *b, const dxil_span *span)
{
    uint64_t count = dxil_field(b->r, 0);
    if (b->blocks || !count || count > (span->end - span->start) / span->width)
        dxil_reject(b->r, "the function cannot have %" PRIu64 " blocks", count);
    b->blocks = RF_NEW(b->r->job, dxil_block, count + 1);
    b->function->block_count = (uint32_t)count;
}

static void pad_locations(body *b, uint32_t count)
{
    while (b->locations.count < count)
        RF_PUSH(b->r->job, &b->locations, (dxil_location){0});
}

/* A location follows the instruction that it is for. */
static void read_location(body *b)
{
    dxil_reader *r = b->r;
    if (!(r->flags & DXIL_READ_LINES))
        return;
    if (r->flags & DXIL_READ_VARIABLES)
        dxil_note_location(r, &b->notes, r->stream.code == LOCATION, b->insts.count + b->dropped.count,
                           b->latest_dropped);
    if (r->stream.code == LOCATION) {
        uint32_t file = dxil_scope_file(r, dxil_field(r, 2));
        b->location = (dxil_location){0};
        if (file != DXIL_NONE)
            b->location = (dxil_location){file, (uint32_t)dxil_field(r, 0), (uint32_t)dxil_field(r, 1),
                                          (uint32_t)dxil_field(r, 3)};
    }
    if (b->latest_dropped || !b->insts.count || !b->location.line)
        return;
    pad_locations(b, b->insts.count);
    RF_LAST(&b->locations) = b->location;
}

/* The instruction at a position in the bitcode, or NULL if it was left out. */
static dxil_inst *inst_at(const body *b, uint64_t position)
{
    uint32_t before = 0;
    for (uint32_t end = b->dropped.count; before < end;) {
        uint32_t middle = before + (end - before) / 2;
        if (b->dropped.at[middle] == position)
            return NULL;
        if (b->dropped.at[middle] < position)
            before = middle + 1;
        else
            end = middle;
    }
    if (position - before >= b->insts.count)
        dxil_reject(b->r, "metadata is attached to instruction %" PRIu64 ", which does not exist", position);
    return &b->insts.at[position - before];
}

/* A record is an instruction and pairs of a kind and a node; one without the instruction is about the function. */
static void read_attachments(body *b, dxil_span *block)
{
    dxil_reader *r = b->r;
    dxil_stream *s = &r->stream;
    while (dxil_next_record(s, block)) {
        if (r->layout_kind)
            dxil_note_attachments(r, &b->notes);
        dxil_inst *inst = s->count % 2 ? inst_at(b, s->fields[0]) : NULL;
        for (uint32_t i = 1; inst && i < s->count; i += 2) {
            if (s->fields[i] + 1 == r->precise_kind)
                inst->flags |= DXIL_PRECISE;
            else if (s->fields[i] + 1 == r->non_uniform_kind)
                inst->flags |= DXIL_NON_UNIFORM;
        }
    }
}

static void note_new_values(body *b)
{
    const dxil_reader *r = b->r;
    rf_words *types = &b->value_types;
    const uint32_t shared = r->values.count, count = dxil_values_so_far(r);
    RF_RESERVE(r->job, types, shared + r->locals.cap - types->count);
    for (uint32_t i = types->count; i < shared; i++)
        types->at[i] = r->values.at[i].type;
    for (uint32_t i = RF_MAX(types->count, shared); i < count; i++)
        types->at[i] = r->locals.at[i - shared].type;
    types->count = count;
}

static void read_inner_block(body *b, dxil_span *block)
{
    dxil_reader *r = b->r;
    if (block->id == DXIL_BLOCK_ATTACHMENTS)
        dxil_read_kinds(r);
    dxil_enter(&r->stream, block);
    if (block->id == DXIL_BLOCK_CONSTANTS)
        dxil_read_constants(r, block, &r->locals);
    else if (block->id == DXIL_BLOCK_ATTACHMENTS && (r->precise_kind || r->non_uniform_kind || r->layout_kind))
        read_attachments(b, block);
    else if (block->id == DXIL_BLOCK_METADATA && r->flags & DXIL_READ_VARIABLES)
        dxil_note_local_values(r, &b->notes, block);
    r->stream.position = block->end;
    note_new_values(b);
}

static void start_body(body *b, dxil_function *function, const dxil_span *span)
{
    enum { TYPICAL_INSTRUCTION_BITS = 28, MAX_PARAMETERS = 1024 };
    dxil_reader *r = b->r;
    *b = (body){r, b->callees, b->void_type, b->bool_type, .function = function, .value_types = b->value_types};
    b->value_types.count = RF_MIN(b->value_types.count, r->values.count);
    r->function = function;
    r->inst = 0;
    r->locals = (dxil_values){0};
    const dxil_type *signature = type_at(b, function->type);
    if (signature->count > MAX_PARAMETERS)
        dxil_refuse(r, RF_ERR_LIMIT, "the function has %u parameters; the limit is %d", signature->count,
                    MAX_PARAMETERS);
    size_t expected = (span->end - span->start) / TYPICAL_INSTRUCTION_BITS;
    RF_RESERVE(r->job, &b->insts, expected);
    RF_RESERVE(r->job, &r->locals, expected + signature->count);
    for (uint32_t i = 0; i < signature->count; i++) {
        uint32_t type = signature->members[i];
        if (!dxil_is_data_type(type_at(b, type)))
            dxil_reject_type(r, "a parameter", type, "data");
        RF_PUSH(r->job, &r->locals, (dxil_value){type, DXIL_VALUE_ARGUMENT, type_at(b, type)->scalar, .index = i});
    }
    note_new_values(b);
}

static void finish_body(body *b)
{
    dxil_reader *r = b->r;
    dxil_function *function = b->function;
    if (!b->block || b->block != function->block_count)
        dxil_reject(r, "the function ends after %u of its %u blocks", b->block, function->block_count);
    for (uint32_t i = 0; i < b->forward.count; i++) {
        const forward_use *use = &b->forward.at[i];
        r->inst = use->inst;
        if (use->value >= dxil_values_so_far(r))
            dxil_reject(r, "value %u is used, but there are %u", use->value, dxil_values_so_far(r));
        expect_type(b, "an operand", dxil_known_value(r, use->value)->type, use->type);
    }
    if (b->locations.count)
        pad_locations(b, b->insts.count);
    function->values = r->locals.at;
    function->value_count = r->locals.count;
    function->insts = b->insts.at;
    function->inst_count = b->insts.count;
    function->blocks = b->blocks;
    function->locations = b->locations.at;
    if (r->flags & DXIL_READ_VARIABLES)
        dxil_finish_notes(r, &b->notes, function);
}

static void read_body(body *b, dxil_span *span)
{
    dxil_stream *s = &b->r->stream;
    dxil_span inner;
    dxil_enter(s, span);
    for (dxil_item item; (item = dxil_next(s, span, &inner)) != DXIL_ITEM_END;) {
        if (item == DXIL_ITEM_BLOCK)
            read_inner_block(b, &inner);
        else if (s->code == DECLARE_BLOCKS)
            declare_blocks(b, span);
        else if (s->code == LOCATION || s->code == LOCATION_AGAIN)
            read_location(b);
        else
            read_instruction(b);
    }
}

static callee_role classify(const dxil_reader *r, const dxil_function *function)
{
    const char *name = function->name;
    if (dxil_starts_with(name, "dx.op."))
        return CALLEE_OP;
    bool is_hint = dxil_starts_with(name, "llvm.dbg.") || dxil_starts_with(name, "llvm.lifetime.") ||
                   dxil_starts_with(name, "llvm.donothing");
    bool is_void = r->types.at[r->types.at[function->type].element].kind == DXIL_TYPE_VOID;
    return is_hint && is_void ? CALLEE_DROPPED : CALLEE_FUNCTION;
}

void dxil_read_bodies(dxil_reader *r)
{
    if (r->bodies.count != r->defined.count)
        dxil_reject(r, "the module defines %u functions, but has %u bodies", r->defined.count, r->bodies.count);
    body b = {.r = r, .callees = rf_alloc(r->job, r->functions.count * sizeof(callee))};
    b.void_type = dxil_void_type(r);
    b.bool_type = dxil_integer_type(r, 1);
    for (uint32_t i = 0; i < r->functions.count; i++)
        b.callees[i] = (callee){classify(r, &r->functions.at[i]), DXIL_NONE};
    for (uint32_t i = 0; i < r->bodies.count; i++) {
        start_body(&b, &r->functions.at[r->defined.at[i]], &r->bodies.at[i]);
        read_body(&b, &r->bodies.at[i]);
        finish_body(&b);
    }
    r->function = NULL;
    r->subject = NULL;
    r->locals = (dxil_values){0};
}
