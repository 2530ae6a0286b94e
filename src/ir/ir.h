/* The IR as passes and targets see it. refract/ir.h and its tables define the ops.
 *
 * A function is one array of instructions in program order, and a value is the index of its instruction; index 0 is a
 * nop, so that RF_NONE is no value. An op with n results is followed by n - 1 `result` instructions.
 *
 * Scopes are bracketed: block ... end, loop ... end, if ... [else ...] end, switch case ... case ... end.
 * - A block's results are those of its `end`; a loop's parameters are the results of the `loop` itself.
 * - The `index` attribute of a break or continue is the position of its block or loop.
 * - Code after an op that ENDS, or after a scope that nothing leaves by its end, does not exist: the next instruction
 *   is the enclosing else, case or end. Such an `end` has IR_UNREACHED.
 * - A function's last instruction is a return unless that would be unreachable. Nops and constants may be anywhere.
 * - A switch ends with its default case.
 * - A constant is visible everywhere after it, even where its scope was not entered: targets make it at its use.
 *
 * Only the builder makes instructions, and it checks them, so whatever is in a module is valid. */
#ifndef RF_IR_IR_H
#define RF_IR_IR_H

#include "base/array.h"
#include "ir/source.h"

#include <refract/ir.h>
#include <stddef.h>

enum {
    IR_LOWERED_BASE = RF_PRIVATE_OP_BASE,
#define RF_INTRINSIC(name, ...) RF_OP_##name,
#include "ir/lowered.def"
    IR_OP_COUNT
};

#define RF_INTRINSIC(name, form, operands, ...) RF_BUILDER(name, form, operands)
#include "ir/lowered.def"

enum {
#define RF_ATTR(name, ...) IR_ATTR_##name,
#include <refract/ir/attrs.def>
    IR_ATTR_COUNT
};

/* ---- The tables ---- */

/* The rows of the tables are append-only, so a range of op numbers is no family: ask these flags. */
enum {
    /* Effects and properties. */
    IR_PURE = 1 << 0,
    IR_READS = 1 << 1,
    IR_WRITES = 1 << 2,
    IR_CONVERGENT = 1 << 3, /* depends on which lanes are active */
    IR_QUAD = 1 << 4,       /* needs the whole quad */
    IR_UNIFORM = 1 << 5,    /* the same in all active lanes */
    IR_FLOW = 1 << 6,
    IR_ENDS = 1 << 7,    /* what follows is unreachable */
    IR_LOWERED = 1 << 8, /* of lowered.def */

    /* ALU ops. */
    IR_ALU = 1 << 9,
    IR_COMMUTES = 1 << 10,
    IR_APPROX = 1 << 11,
    IR_MOVES = 1 << 12,
    IR_CONVERTS = 1 << 13, /* of form TO */
    IR_DIVIDES = 1 << 14,  /* takes a processor's divider, as a square root does */
    IR_BITWISE = 1 << 15,  /* each bit of the result depends on that bit of the operands alone */
    IR_COMPARES = 1 << 16,

    /* What the first operand is. */
    IR_VARIABLE = 1 << 17, /* a variable that holds memory */
    IR_BUFFER = 1 << 18,   /* a raw, structured or constant buffer */
    IR_TEXTURE = 1 << 19,  /* the start of an rf_tex_args */
    IR_QUERY = 1 << 20,    /* a ray query */

    /* Accesses: see ir_get_access. */
    IR_LOAD = 1 << 21,
    IR_STORE = 1 << 22,
    IR_ATOMIC = 1 << 23,
    IR_ACCESS = IR_LOAD | IR_STORE | IR_ATOMIC,

    IR_LANES = 1 << 24,   /* does nothing but exchange values among the lanes of a wave or a quad */
    IR_WAVE = 1 << 25,    /* such an op on the whole wave */
    IR_INVOKES = 1 << 26, /* hands a reference to another shader of a ray tracing pipeline */
};

typedef struct ir_op_info {
    const char *name; /* NULL in the gaps between the tables */
    const char *operands, *results;
    const char *operand_names; /* "(handle, element, offset)" */
    uint32_t attrs;            /* 1 << IR_ATTR_name for each that it has */
    uint32_t flags;
    uint16_t attr_count;
    uint16_t binary_types; /* of an ALU op on two operands of its own type: 1 << each that it may be */
} ir_op_info;

#define IR_TYPES(first, last) ((2u << (last)) - (1u << (first)))

typedef struct ir_attr_info {
    const char *name, *values;
} ir_attr_info;

/* See sysvals.def. */
enum { IR_SV_COMPUTE = 1, IR_SV_OF_GROUP = 2, IR_SV_OF_WAVE = 4, IR_SV_OF_TRACE = 8 };

typedef struct ir_sysval_info {
    const char *name;
    rf_type type;
    uint32_t components;
    uint32_t flags;
} ir_sysval_info;

enum { IR_TEX_OPERANDS = sizeof(rf_tex_args) / sizeof(rf_val) };

extern const ir_op_info ir_ops[IR_OP_COUNT];
extern const ir_attr_info ir_attrs[IR_ATTR_COUNT];
extern const ir_sysval_info ir_sysvals[RF_SYSVAL_COUNT];
extern const char *const ir_tex_operand_names[IR_TEX_OPERANDS];

static inline bool ir_is_alu(unsigned op)
{
    return ir_ops[op].flags & IR_ALU;
}

/* It takes any number. */
static inline bool ir_is_public_op(unsigned op)
{
    return op < IR_OP_COUNT && ir_ops[op].name && !(ir_ops[op].flags & IR_LOWERED);
}

static inline bool ir_is_int(rf_type type)
{
    return type >= RF_I8 && type <= RF_I64;
}

static inline bool ir_is_float(rf_type type)
{
    return type >= RF_F16 && type <= RF_F64;
}

/* The width of a scalar; 1 for a bool, which no memory holds. */
static inline unsigned ir_bits(rf_type type)
{
    static const uint8_t bits[RF_REF + 1] = {0, 1, 8, 16, 32, 64, 16, 32, 64};
    return bits[type];
}

static inline unsigned ir_bytes(rf_type type)
{
    return ir_bits(type) / 8;
}

/* The integer type as wide as a scalar of 8 bits or more. */
static inline rf_type ir_int_type(rf_type type)
{
    return ir_is_float(type) ? (rf_type)(type - RF_F16 + RF_I16) : type;
}

/* ---- Stages and registers ---- */

static inline bool ir_is_wave_size(uint32_t size)
{
    return size >= RF_MIN_WAVE_SIZE && size <= RF_MAX_WAVE_SIZE && !(size & (size - 1));
}

/* What a target can run: the powers of two from `least` to `most`. */
typedef struct wave_sizes {
    uint32_t least, most;
    uint32_t usual; /* unless the shader or the caller asks for another */
} wave_sizes;

/* Of what makes waves in software. */
#define ALL_WAVE_SIZES ((wave_sizes){RF_MIN_WAVE_SIZE, RF_MAX_WAVE_SIZE, 32})

/* The wave sizes that an entry point allows. */
static inline uint32_t ir_least_wave_size(const rf_entry_info *entry)
{
    return entry->wave_min ? entry->wave_min : RF_MIN_WAVE_SIZE;
}

static inline uint32_t ir_most_wave_size(const rf_entry_info *entry)
{
    return entry->wave_min ? RF_MAX(entry->wave_max, entry->wave_min) : RF_MAX_WAVE_SIZE;
}

static inline uint32_t ir_group_threads(const rf_entry_info *entry)
{
    return entry->group_size[0] * entry->group_size[1] * entry->group_size[2];
}

static inline char ir_register_letter(rf_class reg_class)
{
    return "tubs"[reg_class];
}

/* ---- Code ---- */

enum { IR_PRECISE = 1, IR_UNREACHED = 2 };

typedef struct ir_inst {
    uint16_t op;
    uint8_t type;  /* of its first result, or RF_VOID */
    uint8_t flags; /* IR_PRECISE, IR_UNREACHED */
    uint32_t n_src;
    union {
        const rf_val *src; /* the operands, then the attributes that the op has, in table order */
        uint64_t bits;     /* of a constant, zero-extended */
    };
} ir_inst;

static inline uint32_t ir_attr(const ir_inst *in, unsigned attr)
{
    uint32_t has = ir_ops[in->op].attrs, at = in->n_src;
    if (!(has >> attr & 1))
        return 0;
    for (has &= (1u << attr) - 1; has; has &= has - 1)
        at++;
    return in->src[at];
}

/* An attribute, or 0 if the op lacks it. The builder has replaced a count or an alignment of 0 by what it means, and
 * added the access flags that a binding implies. */
#define IR_ATTR(in, name) ir_attr(in, IR_ATTR_##name)

rf_attrs ir_get_attrs(const ir_inst *in);

/* Whether the op has any of these flags. */
static inline bool ir_is(const ir_inst *in, uint32_t flags)
{
    return ir_ops[in->op].flags & flags;
}

/* Whether it is a `sysval` op, of a value with any of these IR_SV_ flags. */
static inline bool ir_is_sysval(const ir_inst *in, uint32_t flags)
{
    return in->op == RF_OP_sysval && ir_sysvals[IR_ATTR(in, sysval)].flags & flags;
}

static inline bool ir_observes_wave_size(const ir_inst *in)
{
    return ir_is(in, IR_WAVE) || ir_is_sysval(in, IR_SV_OF_WAVE);
}

/* A barrier at which the group does not wait. It still orders the accesses of the threads of one wave. */
static inline bool ir_is_fence(const ir_inst *in)
{
    return in->op == RF_OP_barrier && IR_ATTR(in, exec_scope) < RF_SCOPE_GROUP;
}

static inline bool ir_is_branch(const ir_inst *in)
{
    return in->op == RF_OP_if || in->op == RF_OP_switch;
}

static inline bool ir_opens_scope(const ir_inst *in)
{
    return in->op == RF_OP_block || in->op == RF_OP_loop || ir_is_branch(in);
}

static inline bool ir_starts_arm(const ir_inst *in)
{
    return in->op == RF_OP_else || in->op == RF_OP_case;
}

/* The operands of a texture op, from in->src or from a rewrite's src. */
static inline rf_tex_args ir_get_tex_args(const rf_val *src)
{
    rf_tex_args args;
    __builtin_memcpy(&args, src, sizeof args);
    return args;
}

/* The operands of write_feedback. With a level, the gradients are RF_NONE. */
typedef struct ir_feedback {
    rf_val map, texture, sampler;
    rf_val coord[2], layer, min_lod;
    rf_val lod; /* the level, or with gradients a bias */
    rf_val ddx[2], ddy[2];
} ir_feedback;

enum { IR_FEEDBACK_WITH_LEVEL = 8, IR_FEEDBACK_WITH_GRADIENTS = 12 }; /* operands */

static inline ir_feedback ir_get_feedback(const rf_val *src, uint32_t count)
{
    ir_feedback op = {0};
    __builtin_memcpy(&op, src, count * sizeof *src);
    return op;
}

typedef struct ir_location {
    uint32_t file; /* in module->files */
    uint32_t line, column;
    uint32_t call; /* the same for places in one call that the shader's compiler inlined; 0 outside any */
} ir_location;

typedef struct ir_function {
    rf_function_desc desc;
    bool keep_call;   /* the inliner leaves calls of it alone */
    uint8_t nesting;  /* the most calls of it that can be open at once; 0 if that is not known */
    uint32_t n_insts; /* 0 for an import */
    ir_inst *insts;
    uint32_t *locations; /* NULL, or for each instruction 0 or 1 + an index into module->locations */
} ir_function;

/* A ray tracing entry point's function takes its payload, then its attributes, as RF_REF parameters. */
typedef struct ir_entry {
    rf_entry_info info;
    uint32_t function;
    uint32_t patch_function; /* of a hull shader */
    bool quad_2d;            /* four consecutive lanes are a 2x2 block of local ids; see ir_local_id */
    bool helpers_in_waves;
} ir_entry;

typedef struct ir_table {
    uint32_t count;
    const uint32_t *functions;
} ir_table;

typedef struct ir_module {
    rf_job *job; /* where passes allocate, and how they fail */
    RF_ARRAY(ir_function) functions;
    RF_ARRAY(ir_entry) entries;
    RF_ARRAY(rf_binding_info) bindings;
    RF_ARRAY(rf_variable_desc) variables;
    RF_ARRAY(ir_table) tables;
    RF_ARRAY(ir_location) locations;
    RF_ARRAY(ir_file) files;
    RF_ARRAY(source_note) notes;               /* for a debugger, as are the globals */
    RF_ARRAY(const source_variable *) globals; /* resources included */
    bool marks_unknown_ids; /* the inliner leaves an unknown_id where a call_table finds no function */
    bool free_gradients;    /* a biased sample may have gradients, and tex_lod all that a sample's level depends on */
} ir_module;

ir_module *ir_module_create(rf_job *job);

/* A module that passes may change without touching the original, whose code and names it still points to. */
ir_module *ir_module_copy(rf_job *job, const ir_module *module);

/* A name without DXC's mangling: "\01?shade@@YAMM@Z" is "shade". Any other name is returned as it is. */
const char *ir_plain_name(rf_job *job, const char *name);

/* Fails with RF_ERR_UNSUPPORTED if a binding is for CUDA's texture objects. */
void ir_refuse_cuda_objects(rf_job *job, const ir_module *module);

/* The mode of the entry points that allow any: they keep denormals if another entry point must. */
rf_denormals ir_common_denormals(const ir_module *module);

bool ir_same_signature(const rf_function_desc *x, const rf_function_desc *y);

/* How many results instruction `at` has. */
static inline uint32_t ir_result_count(const ir_function *fn, uint32_t at)
{
    uint32_t n = fn->insts[at].type != RF_VOID;
    while (n && at + n < fn->n_insts && fn->insts[at + n].op == RF_OP_result)
        n++;
    return n;
}

static inline bool ir_get_constant(const ir_function *fn, rf_val value, uint64_t *bits)
{
    bool constant = fn->insts[value].op == RF_OP_constant;
    if (constant)
        *bits = fn->insts[value].bits;
    return constant;
}

/* How many low bits of an i32 are 0, as far as a look at the few ops before it shows. */
unsigned ir_low_zeros(const ir_function *fn, rf_val value);

/* The binding that gives a handle its type. */
static inline const rf_binding_info *ir_binding_of(const ir_module *module, const ir_function *fn, rf_val handle)
{
    return &module->bindings.at[IR_ATTR(&fn->insts[handle], index)];
}

/* The size of a payload, of attributes or of an argument that an op in an entry point's function refers to. */
uint32_t ir_reference_size(const ir_module *module, const ir_entry *entry, rf_val reference);

/* The operands of an op that is an IR_ACCESS, by name. Those that it lacks are RF_NONE. */
typedef struct ir_access {
    rf_val base;          /* a reference, a handle or an address */
    rf_val element;       /* of a structured buffer */
    rf_val offset;        /* in bytes; a texel's place is in ir_get_tex_args */
    rf_val enable;        /* of a global_ op */
    rf_val expected;      /* of compare_exchange */
    const rf_val *values; /* what a store writes, or an atomic's operand; they follow all that says where */
    uint32_t count;       /* of components */
    rf_type type;         /* of each */
} ir_access;

/* `src` is in->src, or what a rewrite has made of it. */
static inline ir_access ir_get_access(const ir_function *fn, const ir_inst *in, const rf_val *src)
{
    ir_access access = {.base = src[0], .count = 1, .type = (rf_type)in->type};
    uint32_t first_value = 3;
    if (ir_is(in, IR_TEXTURE)) {
        first_value = offsetof(rf_tex_args, value) / sizeof(rf_val);
    } else if (ir_is(in, IR_BUFFER)) {
        access.element = src[1];
        access.offset = src[2];
    } else if (ir_is(in, IR_VARIABLE)) {
        access.offset = src[1];
        first_value = 2;
    } else {
        access.offset = src[1];
        access.enable = src[2];
    }
    access.values = src + first_value;
    if (ir_is(in, IR_ATOMIC)) {
        access.expected = access.values[1];
    } else if (ir_is(in, IR_STORE)) {
        access.count = in->n_src - first_value;
        access.type = (rf_type)fn->insts[in->src[first_value]].type;
    } else {
        access.count = ir_is(in, IR_TEXTURE) ? 4 : IR_ATTR(in, count);
    }
    return access;
}

/* For each block, loop, if and switch, the position of its end; for each else, case and end, that of its opener. */
uint32_t *ir_match_scopes(rf_job *job, const ir_function *fn);

/* Whether the instruction takes derivatives or reads its quad. */
bool ir_needs_quad(const ir_inst *in);

/* The local id of the thread in lane `position % wave size` of wave `position / wave size` of its group. */
void ir_local_id(const ir_entry *entry, uint32_t position, uint32_t id[3]);

/* The definition of the ALU ops, for the folder and the interpreter. `type` is the result's; `src_type` is the last
 * operand's. With `flush`, f32 denormals are flushed. The floating-point mode must be the default, as under rf_try. */
uint64_t ir_evaluate(rf_op op, rf_type type, rf_type src_type, const uint64_t src[3], bool flush);

/* The value of a float of any width. */
double ir_float_value(rf_type type, uint64_t bits, bool flush);

/* ir_evaluate for `count` lanes, with an array for each operand. */
void ir_evaluate_lanes(rf_op op, rf_type type, rf_type src_type, const uint64_t *const src[3], bool flush,
                       uint64_t *out, unsigned count);

/* The value that a wave_reduce or wave_prefix op gives for no lanes. */
uint64_t ir_identity(rf_op op, rf_type type);

#endif
