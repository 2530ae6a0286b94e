/* What the lower_*.c files share. The builder checks types and visibility, so they check only what it cannot see.
 *
 * Without native 16-bit types, a half is computed as f32 and an i16 in 16 bits, and each takes four bytes.
 * Each such half that is made or computed with, and each i16 that may overflow, goes through a `relax`.
 * An odd integer is zero-extended to its `scalar`, or if it is wide to two i64 leaves, the low one first. */
#ifndef RF_DXIL_TO_IR_LOWERING_H
#define RF_DXIL_TO_IR_LOWERING_H

#include "base/map.h"
#include "dxil/to_ir/lower.h"
#include "ir/builder.h"

/* The most scalars in a vector, struct or array that is used as one value. */
#define LOWER_MAX_LEAVES 1024

/* The part of a pointer or a handle that is known at compile time. The rest is one scalar, which can cross scopes. */
typedef enum lower_origin {
    FROM_NOTHING,
    /* Pointers. */
    FROM_VARIABLE,  /* a byte offset into IR variable `index` */
    FROM_PARAMETER, /* a byte offset into reference parameter `index` */
    FROM_RESOURCES, /* an element of binding `index`, which a library names by a global */
    FROM_BREAK,     /* the global that DXC loads to keep a block inside its loop */
    FROM_RECORD,    /* a byte offset into node_buffer `index` */
    /* The handles of work graphs; see ops/nodes.c. */
    FROM_NODE_OUTPUT,  /* output `index` */
    FROM_NODE_RECORDS, /* of output `index` - 1, or with 0 of the input */
    /* Handles. */
    FROM_BINDING, /* an element of binding `index` */
    FROM_HEAP,    /* a slot, not yet annotated; `index` is 1 for the sampler heap */
    FROM_BITS,    /* 64 bits; `index` is 1 + the binding that gives its type, or 0 */
} lower_origin;

/* What a DXIL value has become. Of a vector, struct or array, `val` is the position of its scalars in `leaves`. */
typedef struct lowered {
    rf_val val;
    uint32_t index;
    uint32_t origin; /* lower_origin */
    uint32_t access; /* of a handle: RF_ACCESS_NONUNIFORM, RF_ACCESS_COHERENT */
} lowered;

typedef struct lower_leaf {
    rf_type type; /* as in DXIL; RF_HANDLE for a handle, which is kept as its bits */
    uint32_t offset;
} lower_leaf;

/* How a type lies in a variable, and as a list of scalars. Sizes and counts saturate at UINT32_MAX. */
typedef struct lower_layout {
    uint32_t size, align, leaf_count;
    bool is_long;                     /* it is a long vector, or holds one */
    uint32_t *offsets, *first_leaves; /* of a struct's members */
    const lower_leaf *leaves;         /* made by lower_leaves_of_type */
} lower_layout;

typedef struct lower_callee {
    uint32_t index;          /* 1 + the IR function, once it is declared */
    const dxil_entry *entry; /* that it is the main or the patch function of */
    bool uses_quads, calls;
} lower_callee;

typedef struct lowering {
    dxil_place place;
    rf_job *job;
    rf_builder *b;
    const dxil_module *module;
    ir_module *ir;
    bool locations, precise;
    bool has_min_floats, has_long_vectors;
    uint32_t most_short; /* a vector of more elements is kept in a variable, and not split into scalars */
    bool initializing;   /* an expression in a global's initialiser is being folded */
    bool folding;        /* the parts of a constant are being made */
    rf_type computed[RF_REF + 1], stored[RF_REF + 1]; /* for each of DXIL's scalar types */
    lower_layout *layouts;
    lower_callee *callees;
    rf_words pending;      /* declared functions, in the order of their lowering */
    uint32_t *variable_of; /* by global: 1 + the IR variable */
    uint32_t *masks_of;    /* by resource: 1 + the IR variable that holds a mask for each of its `signs` */
    uint64_t initial_bytes;
    rf_map range_ids[4], ranges[4];       /* by class: an id, or a space and first register, to 1 + the binding */
    rf_map views;                         /* an annotation to 1 + the binding */
    uint32_t shared_queries;              /* 1 + the variable for the ray queries that calls may pass around */
    uint32_t node_bindings[NODE_BUFFERS]; /* 1 + the binding */

    /* Of the function in hand. */
    const dxil_function *function;
    lower_callee *self;
    lowered *values;
    uint8_t *extracted;      /* by value: a bit for each member of a struct that is used */
    rf_words made_constants; /* the module's values that `values` holds */
    rf_words leaves;
    rf_words unfolded; /* scratch: constants that wait for their parts */
    struct {
        lowered from;
        rf_val made;
    } recent[16];                   /* IR handles and references, by a hash of what they were made from */
    struct lower_longs *longs;      /* NULL unless the module has long vectors */
    rf_map temporaries;             /* the index of a TempReg op to 1 + its variable */
    uint32_t queries, mesh_payload; /* 1 + a variable */
    rf_map noted;                   /* a part of a variable, to 1 + the value of its latest note */
    const source_place *noted_place;
    bool noted_in_block; /* that place is of the basic block in hand */
    uint32_t prologue;   /* the instructions that have no line for a debugger */
} lowering;

#define LOWER_FAIL(l, status, ...) dxil_fail(&(l)->place, RF_ERR_##status, __VA_ARGS__)

/* How one dx.op is lowered. The function returns what becomes the result's `val`. */
typedef struct lower_rule {
    rf_val (*lower)(lowering *l, const dxil_inst *in, const struct lower_rule *rule);
    uint16_t what, how; /* for the function to interpret */
} lower_rule;

#define LOWER_OP(name)                                                           \
    static rf_val name(lowering *l, __attribute__((unused)) const dxil_inst *in, \
                       __attribute__((unused)) const lower_rule *rule)

/* Each op has a rule in one of these. */
extern const lower_rule lower_maths_rules[DXIL_OP_COUNT], lower_memory_rules[DXIL_OP_COUNT],
    lower_buffer_rules[DXIL_OP_COUNT], lower_texture_rules[DXIL_OP_COUNT], lower_wave_rules[DXIL_OP_COUNT],
    lower_stage_rules[DXIL_OP_COUNT], lower_hit_rules[DXIL_OP_COUNT];

/* ---- to_ir/values.c ---- */

const lower_layout *lower_layout_of(lowering *l, uint32_t index);
const lower_leaf *lower_leaves_of_type(lowering *l, uint32_t index);

rf_val lower_constant(lowering *l, uint32_t value);

/* The scalars of a constant expression that is no pointer, as IR constants. */
rf_words lower_folded(lowering *l, uint32_t value);

/* The bits of a scalar constant, in the type that it is computed in. */
uint64_t lower_constant_bits(const lowering *l, rf_type scalar, uint64_t bits);

static inline const dxil_value *lower_source(const lowering *l, uint32_t value)
{
    return dxil_value_at(l->module, l->function, value);
}

static inline rf_val lower_value(lowering *l, uint32_t value)
{
    return l->values[value].val ? l->values[value].val : lower_constant(l, value);
}

static inline lowered lower_whole(lowering *l, uint32_t value)
{
    rf_val val = lower_value(l, value);
    lowered whole = l->values[value];
    whole.val = val;
    return whole;
}

static inline rf_val lower_define(lowering *l, const dxil_inst *in, lowered whole)
{
    l->values[in->result] = whole;
    return whole.val;
}

static inline rf_val lower_arg(lowering *l, const dxil_inst *in, uint32_t i)
{
    return lower_value(l, in->args[i]);
}

/* RF_NONE where the argument is undef. */
static inline rf_val lower_optional(lowering *l, const dxil_inst *in, uint32_t i)
{
    return lower_source(l, in->args[i])->kind == DXIL_VALUE_UNDEF ? RF_NONE : lower_arg(l, in, i);
}

static inline bool lower_is_constant(const lowering *l, rf_val val, uint64_t *bits)
{
    return ir_get_constant(ir_builder_function(l->b), val, bits);
}

/* An argument that must be a constant below `limit`. */
uint32_t lower_immediate(lowering *l, const dxil_inst *in, uint32_t i, uint64_t limit);

/* Whether the value's `val` is a position in `leaves`. */
static inline bool lower_has_leaves(const lowering *l, uint32_t value)
{
    const dxil_value *source = lower_source(l, value);
    return !source->scalar && !l->values[value].origin && l->module->types[source->type].kind != DXIL_TYPE_POINTER;
}

/* Appends the scalars of a value that is no pointer to `list`. */
void lower_flatten(lowering *l, uint32_t value, rf_words *list);

/* The reverse: a value of this type, from its scalars. */
lowered lower_assemble(lowering *l, uint32_t type, const rf_val *scalars);

/* The struct that an op returns, from its first `count` members. Those that follow are not used, or are a status. */
rf_val lower_struct(lowering *l, const dxil_inst *in, const rf_val *members, uint32_t count);

/* The same, from consecutive results, each converted from the type that it is stored as. */
rf_val lower_results(lowering *l, const dxil_inst *in, rf_val first, uint32_t count);

/* The IR handle or reference that was last made from `from`, if it is still visible; or else where to put a new one. */
rf_val *lower_recent(lowering *l, lowered from);

/* What is known of a handle once it has become bits. */
static inline lowered lower_as_bits(lowered handle)
{
    uint32_t index = handle.origin == FROM_BITS ? handle.index : handle.origin == FROM_BINDING ? handle.index + 1 : 0;
    return (lowered){.index = index, .origin = FROM_BITS};
}

/* Joins what is known of two pointers or handles that meet in a phi or a select. Returns the scalar for `from`. */
rf_val lower_join(lowering *l, lowered *into, lowered from);

rf_val lower_aggregate_inst(lowering *l, const dxil_inst *in);

/* The element at an i32 position of a vector that is split into scalars. */
rf_val lower_short_element(lowering *l, uint32_t value, rf_val position);

/* Between the type that a scalar is computed in and the type that it is stored as. */
rf_val lower_from_stored(lowering *l, rf_type scalar, rf_val val);
rf_val lower_to_stored(lowering *l, rf_type scalar, rf_val val, bool is_signed);

/* Marks a scalar of DXIL's type `scalar` if that has minimum precision. */
static inline rf_val lower_relax(lowering *l, rf_type scalar, rf_val val)
{
    return l->stored[scalar] == scalar || ir_bits(scalar) != 16 ? val : rf_relax(l->b, val);
}

/* ---- ops/maths.c ---- */

rf_val lower_arithmetic_inst(lowering *l, const dxil_inst *in);

/* The same on scalars of the IR. `from` is the type of the first operand. */
rf_val lower_scalar_inst(lowering *l, const dxil_inst *in, rf_type from, rf_type to, const rf_val *x);
rf_val lower_integer_binary(rf_builder *b, dxil_binary which, rf_val x, rf_val y);
rf_val lower_integer_compare(rf_builder *b, dxil_predicate predicate, rf_val x, rf_val y);

/* ---- to_ir/odd_integers.c ---- */

/* A binary operator, comparison or cast whose operand or result is an odd integer. */
bool lower_is_odd_inst(const lowering *l, const dxil_inst *in);
rf_val lower_odd_inst(lowering *l, const dxil_inst *in);

/* Any integer, sign-extended or truncated to an i32. */
rf_val lower_index(lowering *l, uint32_t value);

/* Of a switch on a wide integer: the number of the case that matches, from 1 on, or else 0. */
rf_val lower_wide_selector(lowering *l, const dxil_inst *in);

/* ---- to_ir/memory.c ---- */

lowered lower_global(lowering *l, uint32_t index);
lowered lower_address(lowering *l, const dxil_inst *in); /* a GEP, or a cast of a pointer */
rf_val lower_memory_inst(lowering *l, const dxil_inst *in);
uint32_t lower_add_variable(lowering *l, const char *name, rf_space space, uint32_t size);
rf_val lower_reference(lowering *l, lowered pointer);

/* A pointer to a new constant variable that holds this constant. */
lowered lower_constant_in_memory(lowering *l, uint32_t value);

/* Of values that are not long. */
lowered lower_load(lowering *l, lowered pointer, uint32_t type, uint32_t access);
void lower_store(lowering *l, lowered pointer, uint32_t value, uint32_t access);

/* Copies an object of this type, or with no source clears it. */
void lower_copy(lowering *l, lowered to, const lowered *from, uint32_t type);

/* The pointer as one into a variable: resources are first copied into one, as bits. */
lowered lower_in_variable(lowering *l, uint32_t value);

/* What the pointer points to as a whole variable: its own, or else a copy, which lower_copy_back writes back. */
lowered lower_as_whole_variable(lowering *l, uint32_t value, bool may_be_shared);
void lower_copy_back(lowering *l, uint32_t value, lowered whole);

/* ---- ops/buffers.c ---- */

void lower_add_bindings(lowering *l);
rf_val lower_handle_bits(lowering *l, lowered handle);

typedef struct lower_resource {
    rf_val handle;
    rf_binding_info *binding; /* until the next is added */
    uint32_t access;
} lower_resource;

lower_resource lower_resource_arg(lowering *l, const dxil_inst *in, uint32_t i);

/* RF_ACCESS_SPARSE if the status word of the op's result is used. */
uint32_t lower_sparse(const lowering *l, const dxil_inst *in);

/* The result of a load or a sample: `count` values from `first` on, then whether they are mapped, if that is used. */
rf_val lower_loaded(lowering *l, const dxil_inst *in, rf_val first, uint32_t count);

/* ---- ops/textures.c: the buffer ops on typed buffers and textures ---- */

rf_val lower_typed_load(lowering *l, const dxil_inst *in, const lower_resource *resource);
void lower_typed_store(lowering *l, const dxil_inst *in, const lower_resource *resource, uint32_t first_value);
rf_val lower_typed_atomic(lowering *l, const dxil_inst *in, const lower_resource *resource, uint32_t first_coord,
                          const rf_val value[2], rf_atomic_op op);

/* ---- ops/nodes.c ---- */

extern const lower_rule lower_node_rules[DXIL_OP_COUNT];

/* A node as the compute shader that it becomes, and what that does first. */
rf_entry_info lower_node_entry(lowering *l, const dxil_entry *source);
void lower_node_prologue(lowering *l);

rf_val lower_node_position(lowering *l, const dxil_inst *in); /* ThreadId or GroupId */
rf_val lower_record_access(lowering *l, const dxil_inst *in); /* a load or a store */
rf_val lower_record_atomic(lowering *l, lowered pointer, rf_val value, rf_val expected, rf_atomic_op op);

/* ---- ops/queries.c and ops/stages.c ---- */

/* Fails if the function in hand uses a ray query that nothing has allocated. */
void lower_check_queries(lowering *l);

/* The two operands with which every IR op on the query in the first argument starts. */
void lower_name_query(lowering *l, const dxil_inst *in, rf_val query[2]);

/* ---- ops/waves.c ---- */

/* A rule. what: the IR op that does the same. how: the number of its results, if they are a struct. */
rf_val lower_direct(lowering *l, const dxil_inst *in, const lower_rule *rule);

/* ---- to_ir/notes.c. They do nothing unless the module was read with DXIL_READ_VARIABLES. ---- */

void lower_notes(lowering *l, const dxil_inst *in); /* those that come just before it */
void lower_note_arm(lowering *l, const dxil_inst *branch, uint32_t arm);
void lower_note_memory(lowering *l, source_note note, lowered pointer);

/* ---- to_ir/flow.c and lower.c ---- */

void lower_body(lowering *l);

/* Returns what becomes the result's `val`. */
rf_val lower_inst(lowering *l, const dxil_inst *in);

/* By the op's rule alone, which takes a vector overload for a scalar unless the op is one for vectors. */
rf_val lower_by_rule(lowering *l, const dxil_inst *in);

/* Lowers the instructions from `first` to just before `end`, and makes `end` the place. */
void lower_insts(lowering *l, const dxil_inst *first, const dxil_inst *end);

/* A pointer to the first byte of a variable. */
static inline lowered start_of(lowering *l, uint32_t variable)
{
    return (lowered){rf_u32(l->b, 0), variable, FROM_VARIABLE};
}

#endif
