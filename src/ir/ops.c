/* The op, attribute and system value tables, and small facts about ops and thread order. */
#include "ir/ir.h"

#include <string.h>

#define A(name) (1u << IR_ATTR_##name)
#define ATOMIC_ATTRS (A(atomic) | A(access) | A(memory_scope) | A(semantics))

/* The flags as the rows spell them. A family brings the effects that all its ops have. */
enum {
    PURE = IR_PURE,
    READS = IR_READS,
    WRITES = IR_WRITES,
    CONVERGENT = IR_CONVERGENT,
    QUAD = IR_QUAD,
    UNIFORM = IR_UNIFORM,
    FLOW = IR_FLOW,
    ENDS = IR_ENDS,
    COMMUTES = IR_COMMUTES,
    APPROX = IR_APPROX,
    MOVES = IR_MOVES,
    DIVIDES = IR_DIVIDES,
    BITWISE = IR_BITWISE,
    COMPARES = IR_COMPARES,
    VARIABLE = IR_VARIABLE,
    BUFFER = IR_BUFFER,
    QUERY = IR_QUERY,
    INVOKES = IR_INVOKES,
    LOAD = IR_LOAD | READS,
    STORE = IR_STORE | WRITES,
    ATOMIC = IR_ATOMIC | READS | WRITES,
    LANES = IR_LANES | CONVERGENT,
    WAVE = IR_WAVE | LANES,
};

/* TO and TEX are the only forms that start with a T. */
#define FORM_FLAGS(form) (#form[0] != 'T' ? 0 : #form[1] == 'O' ? IR_CONVERTS : IR_TEXTURE)
#define BINARY_TYPES(form, operands)                    \
    (#form[0] != '2'        ? 0                         \
     : (operands)[0] == 'F' ? IR_TYPES(RF_F16, RF_F64)  \
     : (operands)[0] == 'I' ? IR_TYPES(RF_I8, RF_I64)   \
     : (operands)[0] == 'L' ? IR_TYPES(RF_BOOL, RF_I64) \
                            : 0)
#define INTRINSIC_ROW(name, form, names, operands, results, attrs, flags) \
    [RF_OP_##name] = {#name, operands, results, #names, attrs, (flags) | FORM_FLAGS(form), __builtin_popcount(attrs)},

const ir_op_info ir_ops[IR_OP_COUNT] = {
    [RF_OP_nop] = {"nop", "", "", "()", 0, 0},
#define RF_ALU(name, form, operands, results, flags, ...)                  \
    [RF_OP_##name] = {#name,   operands,                                   \
                      results, "(x, y, z)",                                \
                      0,       IR_ALU | PURE | (flags) | FORM_FLAGS(form), \
                      0,       BINARY_TYPES(form, operands)},
#include <refract/ir/alu.def>
#define RF_INTRINSIC INTRINSIC_ROW
#include <refract/ir/intrinsics.def>
#define RF_INTRINSIC INTRINSIC_ROW
#include <refract/ir/stages.def>
#define RF_INTRINSIC(name, form, names, operands, results, attrs, flags) \
    INTRINSIC_ROW(name, form, names, operands, results, attrs, IR_LOWERED | (flags))
#include "ir/lowered.def"
};

const ir_attr_info ir_attrs[IR_ATTR_COUNT] = {
#define RF_ATTR(name, values) {#name, values},
#include <refract/ir/attrs.def>
};

enum { COMPUTE = IR_SV_COMPUTE, OF_GROUP = IR_SV_OF_GROUP, OF_WAVE = IR_SV_OF_WAVE, OF_TRACE = IR_SV_OF_TRACE };

const ir_sysval_info ir_sysvals[RF_SYSVAL_COUNT] = {
#define RF_SYSVAL(name, type, components, flags) {#name, RF_##type, components, flags},
#include <refract/ir/sysvals.def>
};

const char *const ir_tex_operand_names[IR_TEX_OPERANDS] = {
    "texture",  "sampler",  "x",     "y",       "z",         "layer",  "level", "offset_x",
    "offset_y", "offset_z", "bias",  "min_lod", "reference", "ddx_x",  "ddx_y", "ddx_z",
    "ddy_x",    "ddy_y",    "ddy_z", "value0",  "value1",    "value2", "value3"};

rf_attrs ir_get_attrs(const ir_inst *in)
{
    uint32_t words[1 + IR_ATTR_COUNT] = {sizeof(rf_attrs)};
    uint32_t next = in->n_src;
    for (uint32_t has = ir_ops[in->op].attrs; has; has &= has - 1)
        words[1 + __builtin_ctz(has)] = in->src[next++];
    if (ir_ops[in->op].flags & IR_CONVERTS)
        words[1 + IR_ATTR_type] = in->type;
    rf_attrs attrs;
    memcpy(&attrs, words, sizeof attrs);
    return attrs;
}

bool ir_needs_quad(const ir_inst *in)
{
    if (in->op != RF_OP_tex_sample && in->op != RF_OP_tex_lod)
        return ir_ops[in->op].flags & IR_QUAD;
    rf_tex_args args = ir_get_tex_args(in->src);
    return !args.level && !args.ddx[0];
}

void ir_local_id(const ir_entry *entry, uint32_t position, uint32_t id[3])
{
    const uint32_t *size = entry->info.group_size;
    uint32_t in_slice = position % (size[0] * size[1]);
    id[2] = position / (size[0] * size[1]);
    if (entry->quad_2d) {
        uint32_t quad = in_slice / 4;
        id[0] = quad % (size[0] / 2) * 2 + (in_slice & 1);
        id[1] = quad / (size[0] / 2) * 2 + (in_slice >> 1 & 1);
    } else {
        id[0] = in_slice % size[0];
        id[1] = in_slice / size[0];
    }
}

uint32_t *ir_match_scopes(rf_job *job, const ir_function *fn)
{
    uint32_t *match = RF_NEW(job, uint32_t, fn->n_insts);
    uint32_t open = 0; /* while a scope is open, its item holds the scope around it */
    for (uint32_t i = 0; i < fn->n_insts; i++) {
        switch (fn->insts[i].op) {
        case RF_OP_block:
        case RF_OP_loop:
        case RF_OP_if:
        case RF_OP_switch:
            match[i] = open;
            open = i;
            break;
        case RF_OP_else:
        case RF_OP_case: match[i] = open; break;
        case RF_OP_end:
            match[i] = open;
            open = match[open];
            match[match[i]] = i;
            break;
        default: break;
        }
    }
    return match;
}
