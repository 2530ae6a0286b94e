/* A DXIL container, read into flat arrays. Everything lives in the job's arena; nothing points into the file's bytes.
 *
 * What dxil_read guarantees, whatever the input:
 * - Every type, value, block, function and global number is in range, and no string is NULL.
 * - A type refers only to earlier types. Types nest at most DXIL_MAX_DEPTH deep, so code may recurse over them (but
 *   should skip what has size 0, of which there can be exponentially much).
 * - Integers have 1 to DXIL_MAX_INTEGER bits, and vectors 1 to DXIL_MAX_VECTOR scalars. No vector holds an odd integer,
 *   and no dx.op takes or gives one.
 * - Constants refer only to constants, globals and functions, in no cycle but to any depth. An aggregate has the
 *   elements that its type asks for, an initialiser has its global's type, and an expression is well typed.
 * - A function is a declaration or has blocks. A block has its phis first, and ends in its only terminator.
 * - Instructions are well typed by LLVM's rules: operands agree, conditions are i1, casts fit their types, loads and
 *   stores fit their pointers, struct and extractvalue indices are constants in range, switch cases are constants,
 *   calls and returns fit their functions' types. Only a work graph's handle may be passed as another struct.
 * - A dx.op call has an opcode of ops.def, and the argument count, argument types and result shape of that row. Its
 *   overload is a scalar, unless the row takes vectors or a user's type.
 * - Calls of llvm.dbg.*, llvm.lifetime.* and llvm.donothing are dropped, or kept aside as notes.
 * - An entry point's function has a body; signature elements have 1 to 4 columns and 1 to 32 rows, and those with a
 *   register lie inside the 32 x 4; compute, mesh and amplification shaders have 1 to 1024 threads in a group.
 *
 * What it leaves to its users: that a definition dominates its uses (an operand may be a later value, in any
 * instruction), that a phi names its block's predecessors, that the flow is reducible and calls do not recurse, that
 * arguments are constant and in range where an op needs that, and that an op suits the stage, model and overload. */
#ifndef RF_DXIL_MODULE_H
#define RF_DXIL_MODULE_H

#include "base/array.h"
#include "dxil/graph_node.h"
#include "dxil/ops.h"
#include "ir/source.h"

#include <refract/shader.h>

#define DXIL_NONE UINT32_MAX
#define DXIL_MAX_DEPTH 64
#define DXIL_MAX_INTEGER 128
#define DXIL_MAX_VECTOR 1024
#define DXIL_LATEST_MODEL 9
#define DXIL_UNLINKED_MODEL 15 /* the minor number of lib_6_x */

/* ---- Types ---- */

typedef enum dxil_type_kind {
    DXIL_TYPE_VOID,
    DXIL_TYPE_INT,
    DXIL_TYPE_FLOAT,
    DXIL_TYPE_POINTER,
    DXIL_TYPE_VECTOR,
    DXIL_TYPE_ARRAY,
    DXIL_TYPE_STRUCT,
    DXIL_TYPE_FUNCTION,
    DXIL_TYPE_LABEL,
    DXIL_TYPE_METADATA,
} dxil_type_kind;

enum { DXIL_SPACE_PRIVATE, DXIL_SPACE_DEVICE, DXIL_SPACE_CBUFFER, DXIL_SPACE_GROUPSHARED };

/* An integer is odd unless it has 1, 8, 16, 32 or 64 bits. DXC makes those for the closed forms of loops, and for the
 * selectors of switches. Up to 64 bits, its `scalar` is the i32 or i64 that holds it. Above, it is wide, and has none.
 */
typedef struct dxil_type {
    uint8_t kind;     /* dxil_type_kind */
    uint8_t scalar;   /* rf_type: of an integer or float; RF_HANDLE for %dx.types.Handle; otherwise RF_VOID */
    uint8_t bits;     /* of an integer or float */
    uint8_t depth;    /* 0 if it refers to no other type */
    uint32_t element; /* of a pointer, vector or array; a function's result */
    uint32_t count;   /* of elements, members or parameters */
    uint32_t space;   /* of a pointer */
    /* The natural layout, in bytes: i1 takes 4, a pointer 8, and a vector is aligned as its element. The size is a
     * multiple of the alignment, or UINT32_MAX when it does not fit. */
    uint32_t size, align;
    const uint32_t *members; /* the types of a struct's members or a function's parameters */
    const uint32_t *offsets; /* of a struct's members */
    const char *name;        /* of a struct, such as "dx.types.Handle"; otherwise "" */
} dxil_type;

static inline bool dxil_is_odd(const dxil_type *type)
{
    const unsigned bits = type->bits;
    return bits > 1 && (bits < 8 || bits > 64 || bits & (bits - 1));
}

static inline bool dxil_is_wide(const dxil_type *type)
{
    return type->bits > 64;
}

/* Whether it is the handle of a work graph's node or record. */
bool dxil_is_node_handle(const dxil_type *type);

bool dxil_is_hit_object(const dxil_type *type);

/* ---- Instructions ---- */

/* The comments give `args`. They are value numbers, unless they are called blocks or indices. */
typedef enum dxil_code {
    DXIL_INST_OP,              /* a dx.op call: the arguments after the opcode; sub is a dxil_op */
    DXIL_INST_CALL,            /* the arguments */
    DXIL_INST_BINARY,          /* a, b; sub is a dxil_binary */
    DXIL_INST_CAST,            /* value; sub is a dxil_cast */
    DXIL_INST_COMPARE,         /* a, b; sub is a dxil_predicate */
    DXIL_INST_SELECT,          /* condition, if true, if false */
    DXIL_INST_PHI,             /* value, block, value, block, ... */
    DXIL_INST_EXTRACT_VALUE,   /* aggregate, one or more plain indices */
    DXIL_INST_INSERT_VALUE,    /* aggregate, value, one or more plain indices */
    DXIL_INST_EXTRACT_ELEMENT, /* vector, position */
    DXIL_INST_INSERT_ELEMENT,  /* vector, value, position */
    DXIL_INST_SHUFFLE,         /* vector, vector, constant vector of positions */
    DXIL_INST_ALLOCA,          /* none: the result points to one object of its pointee type */
    DXIL_INST_GEP,             /* pointer, then integers */
    DXIL_INST_LOAD,            /* pointer */
    DXIL_INST_STORE,           /* pointer, value */
    DXIL_INST_ATOMIC,          /* pointer, integer; sub is a dxil_atomic */
    DXIL_INST_CMPXCHG,         /* pointer, expected, replacement; the result is {old, i1} */
    DXIL_INST_FENCE,           /* none */
    /* Terminators. */
    DXIL_INST_JUMP,   /* block */
    DXIL_INST_BRANCH, /* condition, block if true, block if false */
    DXIL_INST_SWITCH, /* value, default block, then constant, block, constant, block, ... */
    DXIL_INST_RETURN, /* none, or the value */
    DXIL_INST_UNREACHABLE,
} dxil_code;

/* The next four are numbered as in the bitcode. On floats, ADD, SUB, MUL, SDIV and SREM are fadd to frem. */
typedef enum dxil_binary {
    DXIL_ADD,
    DXIL_SUB,
    DXIL_MUL,
    DXIL_UDIV,
    DXIL_SDIV,
    DXIL_UREM,
    DXIL_SREM,
    DXIL_SHL,
    DXIL_LSHR,
    DXIL_ASHR,
    DXIL_AND,
    DXIL_OR,
    DXIL_XOR,
} dxil_binary;

typedef enum dxil_cast {
    DXIL_TRUNC,
    DXIL_ZEXT,
    DXIL_SEXT,
    DXIL_FPTOUI,
    DXIL_FPTOSI,
    DXIL_UITOFP,
    DXIL_SITOFP,
    DXIL_FPTRUNC,
    DXIL_FPEXT,
    DXIL_PTRTOINT,
    DXIL_INTTOPTR,
    DXIL_BITCAST,
    DXIL_ADDRSPACECAST,
} dxil_cast;

/* A float predicate, 0 to 15, is the set of outcomes for which it holds. */
typedef enum dxil_predicate {
    DXIL_FCMP_EQUAL = 1,
    DXIL_FCMP_GREATER = 2,
    DXIL_FCMP_LESS = 4,
    DXIL_FCMP_UNORDERED = 8,
    DXIL_ICMP_EQ = 32,
    DXIL_ICMP_NE,
    DXIL_ICMP_UGT,
    DXIL_ICMP_UGE,
    DXIL_ICMP_ULT,
    DXIL_ICMP_ULE,
    DXIL_ICMP_SGT,
    DXIL_ICMP_SGE,
    DXIL_ICMP_SLT,
    DXIL_ICMP_SLE,
} dxil_predicate;

typedef enum dxil_atomic {
    DXIL_ATOMIC_XCHG,
    DXIL_ATOMIC_ADD,
    DXIL_ATOMIC_SUB,
    DXIL_ATOMIC_AND,
    DXIL_ATOMIC_NAND,
    DXIL_ATOMIC_OR,
    DXIL_ATOMIC_XOR,
    DXIL_ATOMIC_MAX,
    DXIL_ATOMIC_MIN,
    DXIL_ATOMIC_UMAX,
    DXIL_ATOMIC_UMIN,
} dxil_atomic;

enum {
    DXIL_PRECISE = 1,     /* a call with !dx.precise; a float BINARY or COMPARE without `fast` */
    DXIL_NON_UNIFORM = 2, /* has !dx.nonuniform: in a library, the GEP into an array of resources */
    DXIL_IN_BOUNDS = 4,
    DXIL_VOLATILE = 8,
    DXIL_NO_UNSIGNED_WRAP = 16,
    DXIL_NO_SIGNED_WRAP = 32,
    DXIL_EXACT = 64,
    DXIL_FROM_UNDEF = 128, /* a constant expression with an undef operand, or with one that has this flag */
};

typedef struct dxil_inst {
    uint8_t code;     /* dxil_code */
    uint8_t flags;    /* DXIL_PRECISE, ... */
    uint8_t overload; /* rf_type: what 'o' stands for in an OP's row, or its element; or RF_VOID */
    uint16_t sub;
    uint32_t type;   /* of the result, which may be the void type */
    uint32_t result; /* its value number, or DXIL_NONE */
    union {
        uint32_t callee; /* of an OP or CALL: an index into the module's functions */
        uint32_t align;  /* of an ALLOCA, LOAD or STORE, in bytes; 0 if unstated */
    };
    uint32_t count;
    const uint32_t *args;
} dxil_inst;

/* ---- Values. The module's come first; each function numbers its own from module->value_count on. ---- */

typedef enum dxil_value_kind {
    DXIL_VALUE_INST,     /* index: into the function's insts */
    DXIL_VALUE_ARGUMENT, /* index: the parameter's position */
    /* Constants. */
    DXIL_VALUE_GLOBAL,   /* index: into globals; its type is a pointer */
    DXIL_VALUE_FUNCTION, /* index: into functions */
    DXIL_VALUE_UNDEF,
    DXIL_VALUE_SCALAR,    /* bits: an integer, zero-extended, or a float's pattern; zero too comes as this */
    DXIL_VALUE_ZERO,      /* of an aggregate, vector or pointer type */
    DXIL_VALUE_AGGREGATE, /* elements: a value number for each element or member */
    DXIL_VALUE_DATA, /* data: the bits of each element of an array or vector of scalars, or a wide integer's two words
                      */
    DXIL_VALUE_EXPRESSION, /* expression: a BINARY, CAST, COMPARE, SELECT, GEP or vector instruction */
} dxil_value_kind;

typedef struct dxil_value {
    uint32_t type;
    uint8_t kind;   /* dxil_value_kind */
    uint8_t scalar; /* as in its type */
    union {
        uint32_t index;
        uint64_t bits;
        const uint32_t *elements;
        const uint64_t *data;
        const dxil_inst *expression;
    };
} dxil_value;

/* ---- Globals and functions ---- */

typedef struct dxil_global {
    const char *name;
    uint32_t value;       /* its own value number */
    uint32_t type;        /* of the variable, not of the pointer to it */
    uint32_t space;       /* DXIL_SPACE_... */
    uint32_t initializer; /* a value number, or DXIL_NONE */
    uint32_t align;
    uint32_t resource; /* an index into resources if a library names one by this global, or DXIL_NONE */
    bool constant, internal;
    source_note note; /* with DXIL_READ_VARIABLES, what it holds of a variable of the source, if any */
} dxil_global;

typedef struct dxil_block {
    uint32_t first, count; /* of the function's insts */
} dxil_block;

/* Line 0 means unknown. An inlined instruction has the place where it was written, not that of the call. */
typedef struct dxil_location {
    uint32_t file; /* an index into files */
    uint32_t line, column;
    uint32_t call; /* tells the inlined calls of a function apart; 0 outside any */
} dxil_location;

/* A call of llvm.dbg.value or llvm.dbg.declare. Its value need not dominate it. */
typedef struct dxil_note {
    const source_variable *variable;
    const source_place *place; /* may be NULL */
    source_part *part;         /* its size is 0 if it is the whole */
    uint32_t value;            /* or DXIL_NONE */
    bool declares;
} dxil_note;

typedef struct dxil_debug {
    const source_place *place; /* may be NULL */
    uint32_t first_note;       /* those from here to the next instruction's first come just before this one */
} dxil_debug;

typedef enum dxil_denorm { DXIL_DENORM_ANY, DXIL_DENORM_PRESERVE, DXIL_DENORM_FLUSH } dxil_denorm;

typedef struct dxil_function {
    const char *name;       /* as linked: "\01?shade@@YAMM@Z" */
    const char *plain_name; /* as in HLSL: "shade" */
    uint32_t type;          /* a DXIL_TYPE_FUNCTION */
    bool internal;
    bool waves_include_helpers;
    uint8_t denorm;                                /* dxil_denorm, for 32-bit floats */
    uint32_t value_count, inst_count, block_count; /* all 0 for a declaration */
    const dxil_value *values;                      /* arguments, constants, results */
    const dxil_inst *insts;
    const dxil_block *blocks;       /* the first is the entry */
    const dxil_location *locations; /* one for each instruction, or NULL */
    const dxil_debug *debug;        /* with DXIL_READ_VARIABLES, one for each instruction and one more; else NULL */
    const dxil_note *notes;
} dxil_function;

/* ---- What the metadata and the other parts say ---- */

typedef enum dxil_sign { DXIL_NOT_16_BIT, DXIL_SIGNED_16, DXIL_UNSIGNED_16 } dxil_sign;

typedef struct dxil_resource {
    rf_binding_info info;
    uint32_t id;             /* the range id, which counts within the class */
    uint32_t global;         /* in a library, an index into globals; otherwise DXIL_NONE */
    uint32_t component_type; /* DXIL's number, from which info has its type */
    /* For each word of a structured buffer's element, its dxil_sign. NULL unless the shader stores a minimum-precision
     * integer with no sign, and the container tells the element's type. */
    const uint8_t *signs;
} dxil_resource;

/* Some of an entry point's shader flags. */
#define DXIL_FLAG_EARLY_DEPTH_STENCIL UINT64_C(0x8)
#define DXIL_FLAG_NATIVE_16_BIT UINT64_C(0x800000)
#define DXIL_FLAG_RESOURCE_HEAP UINT64_C(0x40000000)
#define DXIL_FLAG_SAMPLER_HEAP UINT64_C(0x80000000)

/* An element as ops name it. In an array of structs its rows' semantic indices have gaps, and then it has one
 * rf_element_info for each run of them. */
typedef struct dxil_element {
    uint32_t first, end; /* of those, in the entry's signature */
    uint32_t rows, columns;
} dxil_element;

typedef struct dxil_signature {
    uint32_t count;
    const dxil_element *by_id;
} dxil_signature;

typedef struct dxil_entry {
    rf_entry_info info;
    dxil_signature signatures[3];
    uint32_t function;       /* an index into functions */
    uint32_t patch_function; /* a hull shader's; otherwise DXIL_NONE */
    uint64_t flags;
    dxil_node_region region; /* of a node */
} dxil_entry;

typedef struct dxil_file {
    const char *name;
    const char *text; /* the embedded source, or NULL */
} dxil_file;

typedef struct dxil_module {
    rf_shader_info info; /* its entries and bindings point into the arrays below; its name is the job's file */
    uint64_t flags;      /* the shader flags of all entry points, and a library's own */
    bool native_16_bit;  /* otherwise half and i16 are minimum-precision types, and take 4 bytes in buffers */
    bool has_odd_integers;
    uint32_t longest_vector; /* 0 if no type is a vector */
    uint32_t type_count, value_count, global_count, function_count;
    uint32_t resource_count, entry_count, file_count;
    const dxil_type *types;
    const dxil_value *values;
    const dxil_global *globals;
    const dxil_function *functions;
    const dxil_resource *resources; /* SRVs, UAVs, CBVs, samplers */
    uint32_t class_start[5];        /* the resources of a class are those from class_start[class] to the next */
    const dxil_entry *entries;
    const dxil_file *files;
    uint32_t variable_count; /* the source's globals, with DXIL_READ_VARIABLES */
    const source_variable *const *variables;
} dxil_module;

static inline const dxil_value *dxil_value_at(const dxil_module *module, const dxil_function *function, uint32_t value)
{
    return value < module->value_count ? &module->values[value] : &function->values[value - module->value_count];
}

static inline const dxil_type *dxil_type_of(const dxil_module *module, const dxil_function *function, uint32_t value)
{
    return &module->types[dxil_value_at(module, function, value)->type];
}

/* The vector that is the overload of a dx.op call, or NULL. */
static inline const dxil_type *dxil_vector_overload(const dxil_module *module, const dxil_function *function,
                                                    const dxil_inst *in)
{
    if (!module->longest_vector || !(dxil_ops[in->sub].flags & DXIL_OP_VECTORS))
        return NULL;
    const dxil_type *type =
        in->sub == DXIL_OP_RawBufferVectorLoad
            ? &module->types[module->types[in->type].members[0]]
            : dxil_type_of(module, function, in->args[in->sub == DXIL_OP_RawBufferVectorStore ? 3 : 0]);
    return type->kind == DXIL_TYPE_VECTOR ? type : NULL;
}

/* The constants that an expression or an aggregate is made of; other values have none. */
static inline const uint32_t *dxil_parts_of(const dxil_module *module, const dxil_value *value, uint32_t *count)
{
    if (value->kind == DXIL_VALUE_EXPRESSION) {
        *count = value->expression->count;
        return value->expression->args;
    }
    *count = value->kind == DXIL_VALUE_AGGREGATE ? module->types[value->type].count : 0;
    return *count ? value->elements : NULL;
}

/* Word 0 or 1 of an integer constant that is neither undef nor an expression. */
static inline uint64_t dxil_integer_word(const dxil_value *value, unsigned word)
{
    if (value->kind == DXIL_VALUE_DATA)
        return value->data[word];
    return word ? 0 : value->bits;
}

/* How many of the first arguments are values, leaving out a switch's cases. Not for a phi. */
static inline uint32_t dxil_value_operands(const dxil_inst *in)
{
    switch (in->code) {
    case DXIL_INST_JUMP: return 0;
    case DXIL_INST_EXTRACT_VALUE:
    case DXIL_INST_BRANCH:
    case DXIL_INST_SWITCH: return 1;
    case DXIL_INST_INSERT_VALUE: return 2;
    default: return in->count;
    }
}

static inline uint32_t dxil_successor_count(const dxil_inst *terminator)
{
    switch (terminator->code) {
    case DXIL_INST_JUMP: return 1;
    case DXIL_INST_BRANCH: return 2;
    case DXIL_INST_SWITCH: return terminator->count / 2;
    default: return 0;
    }
}

/* A switch's default comes first. */
static inline uint32_t dxil_successor(const dxil_inst *terminator, uint32_t i)
{
    if (terminator->code == DXIL_INST_SWITCH)
        return terminator->args[2 * i + 1];
    return terminator->args[terminator->code == DXIL_INST_BRANCH ? i + 1 : i];
}

/* Sets the type, is_signed and is_normalized from DXIL's number for a component type, as in annotateHandle. */
void dxil_set_component_type(rf_binding_info *info, uint32_t component_type);

/* ---- Reading ---- */

/* The work that translation can do without. */
enum {
    DXIL_READ_DIGEST = 1,     /* sets info.digest_mismatch */
    DXIL_READ_REFLECTION = 2, /* constant buffers' members, and resource names if only the STAT part has them */
    DXIL_READ_LINES = 4,      /* locations and files; the program then comes from the ILDB part, if there is one */
    DXIL_READ_ALL = 7,
    DXIL_READ_PORTABLY = 8,   /* without the instructions that only some processors have; the result is the same */
    DXIL_READ_VARIABLES = 16, /* with DXIL_READ_LINES, all that a debugger needs */
};

dxil_module *dxil_read(rf_job *job, const void *data, size_t size, unsigned flags);

/* A serialised root signature, bare or as the RTS0 part of a container. */
const rf_root_signature *dxil_read_root_signature(rf_job *job, const void *data, size_t size);

/* Fails at the first break of DXIL's rules. */
void dxil_validate(rf_job *job, const dxil_module *module);

void dxil_disassemble(rf_job *job, const dxil_module *module, rf_text *text);

/* ---- Errors ---- */

typedef struct dxil_place {
    rf_job *job;
    const dxil_module *module;
    const dxil_function *function; /* may be NULL */
    const dxil_inst *inst;         /* one of the function's insts, or NULL */
} dxil_place;

/* "blur.dxil: function main, instruction 41 (CreateHandle) at blur.hlsl:7:12: cause" */
_Noreturn void dxil_fail(const dxil_place *place, rf_status status, const char *format, ...) RF_PRINTF(3, 4);

/* "CreateHandle", "fadd", "getelementptr" */
const char *dxil_inst_name(const dxil_module *module, const dxil_inst *inst);

/* As LLVM writes it, for messages. */
const char *dxil_type_name(rf_job *job, const dxil_module *module, uint32_t type);

/* Appends the sigil and the name, in quotes if LLVM would use them. */
void dxil_append_name(rf_job *job, rf_text *text, char sigil, const char *name);

#endif
