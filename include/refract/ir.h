/* The IR builder: makes shaders from C, with no HLSL. docs/embedding/builder.md is the guide; ir/ lists the ops.
 *
 * Every value is a scalar. An op with several results returns the first, and result k is that value + k.
 * The builder folds constants and reuses equal pure values as it goes. After its first error, such as an operand of
 * the wrong type, every call returns RF_NONE, and rf_builder_finish reports the error. */
#ifndef REFRACT_IR_H
#define REFRACT_IR_H

#include "shader.h"

typedef struct rf_builder rf_builder;
typedef uint32_t rf_val;
typedef uint32_t rf_label; /* an open block or loop */
#define RF_NONE ((rf_val)0)

typedef enum rf_op {
    RF_OP_nop,
#define RF_ALU(name, ...) RF_OP_##name,
#include "ir/alu.def"
    RF_ALU_END,
    RF_INTRINSIC_BASE = 127,
#define RF_INTRINSIC(name, ...) RF_OP_##name,
#include "ir/intrinsics.def"
    RF_STAGE_OP_BASE = 255,
#define RF_INTRINSIC(name, ...) RF_OP_##name,
#include "ir/stages.def"
    RF_PRIVATE_OP_BASE = 383
} rf_op;

typedef enum rf_sysval_id {
#define RF_SYSVAL(name, ...) RF_SV_##name,
#include "ir/sysvals.def"
    RF_SYSVAL_COUNT
} rf_sysval_id;

/* ---- Attributes ---- */

typedef enum rf_access {
    RF_ACCESS_NONUNIFORM = 1,  /* of a handle: it may differ between lanes */
    RF_ACCESS_COHERENT = 2,    /* other groups may write it or wait for it; a coherent binding implies this */
    RF_ACCESS_VOLATILE = 4,    /* never merged, moved or dropped */
    RF_ACCESS_CAN_REORDER = 8, /* nothing writes it during the dispatch; a read-only binding implies this */
    RF_ACCESS_SPARSE = 16,
} rf_access;

typedef enum rf_atomic_op {
    RF_ATOMIC_ADD,
    RF_ATOMIC_AND,
    RF_ATOMIC_OR,
    RF_ATOMIC_XOR,
    RF_ATOMIC_IMIN,
    RF_ATOMIC_IMAX,
    RF_ATOMIC_UMIN,
    RF_ATOMIC_UMAX,
    RF_ATOMIC_EXCHANGE,
    RF_ATOMIC_COMPARE_EXCHANGE,
} rf_atomic_op;

typedef enum rf_scope { RF_SCOPE_NONE, RF_SCOPE_WAVE, RF_SCOPE_GROUP, RF_SCOPE_DEVICE } rf_scope;
typedef enum rf_memory { RF_MEMORY_SHARED = 1, RF_MEMORY_DEVICE = 2 } rf_memory;
typedef enum rf_semantics { RF_ACQUIRE = 1, RF_RELEASE = 2 } rf_semantics;
typedef enum rf_axis { RF_AXIS_X, RF_AXIS_Y, RF_AXIS_DIAGONAL } rf_axis;
typedef enum rf_rounding { RF_ROUND_NEAREST_EVEN, RF_ROUND_ZERO, RF_ROUND_UP, RF_ROUND_DOWN } rf_rounding;
typedef enum rf_convert_flags { RF_FROM_SIGNED = 1, RF_TO_SIGNED = 2, RF_SATURATE = 4 } rf_convert_flags;

/* NULL stands for all zeros. Setting an attribute that the op lacks is an error. */
typedef struct rf_attrs {
    uint32_t struct_size;
#define RF_ATTR(name, ...) uint32_t name;
#include "ir/attrs.def"
} rf_attrs;

/* rf_buf_load(b, handle, element, offset, RF_WITH(.type = RF_F32, .count = 4, .align = 16)) */
#define RF_WITH(...) RF_DESC(rf_attrs, __VA_ARGS__)

/* The operands of the texture ops; what an op or a dimension lacks is RF_NONE. Coordinates, layer and level are f32
 * where there is a sampler, and i32 where there is none. A cube has a direction where there is a sampler; without one
 * it is an array of its faces. Later releases append fields. */
typedef struct rf_tex_args {
    rf_val texture, sampler;
    rf_val coord[3], layer;
    rf_val level;     /* or the sample, of a multisampled texture */
    rf_val offset[3]; /* i32, in texels */
    rf_val bias, min_lod, reference;
    rf_val ddx[3], ddy[3];
    rf_val value[4]; /* to store; in an atomic, the value and what is expected */
} rf_tex_args;

typedef enum rf_hit_state { RF_HIT_NOP, RF_HIT_MISS, RF_HIT_HIT } rf_hit_state;

/* What the hit_ ops find in a variable. It is plain data, which loads and stores read, make and copy. A NOP is all
 * zeros, and so is a miss from `object_origin` on. */
typedef struct rf_hit_object {
    uint32_t state;  /* rf_hit_state */
    uint32_t record; /* 1 + its index in the table of misses or of hit groups; 0 for none */
    uint32_t flags;
    float origin[3], t_min, direction[3], t;
    float object_origin[3], object_direction[3], object_to_world[12], world_to_object[12];
    uint32_t instance_id, instance_index, geometry_index, primitive_index, kind;
    uint32_t attributes[8];
    uint32_t source; /* the target's own */
} rf_hit_object;

/* ---- Modules ---- */

typedef enum rf_space {
    RF_SPACE_LOCAL,        /* of one call of one function; starts as zeros, which the checker treats as uninitialised */
    RF_SPACE_PRIVATE,      /* of one thread, in all functions */
    RF_SPACE_SHARED,       /* of one group */
    RF_SPACE_CONSTANT,     /* its initial bytes, for ever */
    RF_SPACE_RAY_QUERY,    /* local, and opaque; its size counts ray queries, not bytes */
    RF_SPACE_MESH_PAYLOAD, /* what a mesh shader receives */
} rf_space;

typedef struct rf_variable_desc {
    uint32_t struct_size;
    const char *name;
    rf_space space;
    uint32_t size;
    const void *initial; /* `size` bytes, for a private, shared or constant variable; NULL for none */
} rf_variable_desc;

typedef enum rf_denormals {
    RF_DENORMALS_ANY, /* as the target likes; cpu and ref flush */
    RF_DENORMALS_PRESERVE,
    RF_DENORMALS_FLUSH,
} rf_denormals;

typedef struct rf_function_desc {
    uint32_t struct_size;
    const char *name;
    uint32_t param_count, result_count;
    const rf_type *params, *results; /* scalars; a parameter may also be an RF_REF */
    rf_denormals denormals;          /* of f32; an entry point's mode holds in all that it calls */
    bool exported;                   /* other modules may link to it */
} rf_function_desc;

RF_API rf_status rf_builder_create(const char *name, rf_builder **builder, rf_error *error);
RF_API void rf_builder_destroy(rf_builder *builder);

/* Gives the module as a shader, or the builder's first error. The builder is destroyed either way. */
RF_API rf_status rf_builder_finish(rf_builder *builder, rf_shader **shader, rf_error *error);

/* Each of these copies its description and returns the `index` by which ops name it. */
RF_API uint32_t rf_add_binding(rf_builder *b, const rf_binding_info *binding);
RF_API uint32_t rf_add_variable(rf_builder *b, const rf_variable_desc *variable);
RF_API uint32_t rf_add_function(rf_builder *b, const rf_function_desc *function); /* with no body, it is an import */
RF_API uint32_t rf_add_table(rf_builder *b, const uint32_t *functions, uint32_t count); /* all of one signature */
RF_API uint32_t rf_add_entry(rf_builder *b, uint32_t function, const rf_entry_info *entry);

/* Adds a copy of all of a shader, such as a DXIL library, but for its root signature. Its exports resolve the imports
 * so far, and the other way round. Call it outside a function. */
RF_API void rf_link(rf_builder *b, const rf_shader *shader);

/* The exported function of this name, as HLSL or IR spells it. It is an error if there is none, or several. */
RF_API uint32_t rf_find_function(rf_builder *b, const char *name);

/* Instructions between these two form the function's body. One without results may run off its end. */
RF_API void rf_begin_function(rf_builder *b, uint32_t function);
RF_API void rf_end_function(rf_builder *b);

/* ---- Instructions ---- */

/* What all the typed builders below call. */
RF_API rf_val rf_build(rf_builder *b, rf_op op, const rf_val *operands, uint32_t count, const rf_val *list,
                       uint32_t list_count, const rf_attrs *attrs);

RF_API rf_type rf_type_of(const rf_builder *b, rf_val value);

/* Float ops built while this is on are never fused or reordered. Returns the earlier setting. */
RF_API bool rf_set_precise(rf_builder *b, bool precise);

/* Constants are visible everywhere in their function. rf_imm keeps the low bits; rf_imm_float rounds. */
RF_API rf_val rf_imm(rf_builder *b, rf_type type, uint64_t bits);
RF_API rf_val rf_imm_float(rf_builder *b, rf_type type, double value);

static inline rf_val rf_u32(rf_builder *b, uint32_t value)
{
    return rf_imm(b, RF_I32, value);
}

static inline rf_val rf_f32(rf_builder *b, double value)
{
    return rf_imm_float(b, RF_F32, value);
}

/* Control flow. rf_end closes the innermost scope, and a value is visible only until its scope closes.
 * Lanes that enter a scope together leave it together, unless they leave an outer one; they meet at each iteration.
 *
 * - A block is left by rf_break from any depth. The break's values are the block's results, which rf_end stores in
 *   `results`. A block with no results may also run off its end.
 * - A loop's parameters, label + 0, label + 1..., start as `initial`. rf_continue, from any depth, starts the next
 *   iteration with new ones. Running off its end leaves the loop.
 * - An if has an optional rf_else. A switch has cases, each with distinct constants, and last the default, which has
 *   none. No arm falls into the next. */
RF_API rf_label rf_block(rf_builder *b);
RF_API rf_label rf_loop(rf_builder *b, const rf_val *initial, uint32_t count);
RF_API void rf_if(rf_builder *b, rf_val condition);
RF_API void rf_else(rf_builder *b);
RF_API void rf_switch(rf_builder *b, rf_val selector);
RF_API void rf_case(rf_builder *b, const rf_val *constants, uint32_t count);
RF_API void rf_end(rf_builder *b, rf_val *results);
RF_API void rf_break(rf_builder *b, rf_label block, const rf_val *values, uint32_t count);
RF_API void rf_continue(rf_builder *b, rf_label loop, const rf_val *values, uint32_t count);
RF_API void rf_return(rf_builder *b, const rf_val *values, uint32_t count);

#include "ir/builders.h"

#define RF_ALU(name, form, ...) RF_ALU_BUILDER_##form(name)
#include "ir/alu.def"
#define RF_INTRINSIC(name, form, operands, ...) RF_BUILDER(name, form, operands)
#include "ir/intrinsics.def"
#define RF_INTRINSIC(name, form, operands, ...) RF_BUILDER(name, form, operands)
#include "ir/stages.def"

#endif
