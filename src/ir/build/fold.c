/* Constant folding and the few identities that generated code needs. Of a commutative op's operands, the builder has
 * put a constant last. Floats are only ever folded when all operands are constants. */
#include "base/number.h"
#include "ir/build/building.h"

static rf_val fold_constant_operand(rf_builder *b, unsigned op, rf_val x, rf_val constant)
{
    const ir_inst left = b->fn.insts[x];
    const rf_type type = left.type;
    const uint64_t c = b->fn.insts[constant].bits, ones = rf_low_bits(ir_bits(type));
    const bool power_of_two = c && !(c & (c - 1));
    const bool chained = left.op == op && b->fn.insts[left.src[1]].op == RF_OP_constant;
    switch (op) {
    case RF_OP_iadd: return !c ? x : chained ? rf_iadd(b, left.src[0], rf_iadd(b, left.src[1], constant)) : RF_NONE;
    case RF_OP_isub: return rf_iadd(b, x, rf_imm(b, type, 0 - c));
    case RF_OP_imul: return c == 1 ? x : !c ? constant : RF_NONE;
    case RF_OP_udiv: return power_of_two ? rf_ushr(b, x, rf_imm(b, type, (uint64_t)__builtin_ctzll(c))) : RF_NONE;
    case RF_OP_urem: return power_of_two ? rf_iand(b, x, rf_imm(b, type, c - 1)) : RF_NONE;
    case RF_OP_iand:
    case RF_OP_umin: return c == ones ? x : !c ? constant : RF_NONE;
    case RF_OP_ior:
    case RF_OP_umax: return !c ? x : c == ones ? constant : RF_NONE;
    case RF_OP_ixor: return !c ? x : c == ones ? rf_inot(b, x) : RF_NONE;
    case RF_OP_ishl:
    case RF_OP_ushr:
    case RF_OP_ishr: return c % ir_bits(type) ? RF_NONE : x;
    case RF_OP_ult: return c ? RF_NONE : rf_imm(b, RF_BOOL, 0);
    case RF_OP_ieq:
    case RF_OP_ine: {
        rf_val flag = left.op == RF_OP_u2u ? left.src[0] : x;
        if (b->fn.insts[flag].type != RF_BOOL || c > 1)
            return RF_NONE;
        return (op == RF_OP_ieq) == (c == 1) ? flag : rf_inot(b, flag);
    }
    default: return RF_NONE;
    }
}

static rf_val fold_equal_operands(rf_builder *b, unsigned op, rf_type type, rf_val x)
{
    switch (op) {
    case RF_OP_iand:
    case RF_OP_ior:
    case RF_OP_imin:
    case RF_OP_imax:
    case RF_OP_umin:
    case RF_OP_umax: return x;
    case RF_OP_isub:
    case RF_OP_ixor:
    case RF_OP_ine:
    case RF_OP_ilt:
    case RF_OP_ult: return rf_imm(b, type, 0);
    case RF_OP_ieq:
    case RF_OP_ile:
    case RF_OP_ule: return rf_imm(b, type, 1);
    default: return RF_NONE;
    }
}

static rf_val fold_unary(rf_builder *b, unsigned op, rf_type type, rf_val x)
{
    const ir_inst in = b->fn.insts[x];
    switch (op) {
    case RF_OP_inot:
    case RF_OP_fneg: return in.op == op ? in.src[0] : RF_NONE;
    case RF_OP_bitcast: return in.type == type ? x : in.op == op ? rf_bitcast(b, type, in.src[0]) : RF_NONE;
    case RF_OP_relax: return in.op == op ? x : RF_NONE;
    case RF_OP_f2f: return in.type == type ? x : RF_NONE;
    case RF_OP_u2u:
    case RF_OP_i2i: return in.type == type ? x : in.op == RF_OP_make_u64 && type == RF_I32 ? in.src[0] : RF_NONE;
    default: return RF_NONE;
    }
}

/* Undoes the split of a 64-bit value into two words, so that a handle packed into a payload is seen again. */
static rf_val fold_make_u64(const ir_function *fn, const rf_val *src)
{
    const ir_inst *low = &fn->insts[src[0]], *high = &fn->insts[src[1]];
    if (low->op != RF_OP_u2u || high->op != RF_OP_u2u)
        return RF_NONE;
    const ir_inst *shift = &fn->insts[high->src[0]];
    uint64_t count;
    bool split = shift->op == RF_OP_ushr && shift->type == RF_I64 && shift->src[0] == low->src[0] &&
                 ir_get_constant(fn, shift->src[1], &count) && count == 32;
    return split ? low->src[0] : RF_NONE;
}

/* A shift masks its count itself. */
static rf_val fold_shift_mask(rf_builder *b, unsigned op, rf_type type, const rf_val *src)
{
    const ir_inst count = b->fn.insts[src[1]];
    uint64_t mask;
    if (count.op != RF_OP_iand || !ir_get_constant(&b->fn, count.src[1], &mask) || mask != ir_bits(type) - 1 ||
        b->fn.insts[count.src[0]].op == RF_OP_iand)
        return RF_NONE;
    return rf_build(b, (rf_op)op, (rf_val[]){src[0], count.src[0]}, 2, NULL, 0, NULL);
}

static __attribute__((noinline)) rf_val evaluate(rf_builder *b, unsigned op, rf_type type, const rf_val *src,
                                                 uint32_t n_src)
{
    uint64_t bits[3] = {0};
    for (uint32_t i = 0; i < n_src; i++)
        bits[i] = b->fn.insts[src[i]].bits;
    bool flush = b->fn.desc.denormals != RF_DENORMALS_PRESERVE;
    return rf_imm(b, type, ir_evaluate((rf_op)op, type, b->fn.insts[src[n_src - 1]].type, bits, flush));
}

rf_val ir_fold(rf_builder *b, unsigned op, rf_type type, const rf_val *src, uint32_t n_src)
{
    const ir_inst *insts = b->fn.insts;
    uint32_t known = insts[src[0]].op == RF_OP_constant;
    known |= (uint32_t)(n_src > 1 && insts[src[1]].op == RF_OP_constant) << 1;
    known |= (uint32_t)(n_src > 2 && insts[src[2]].op == RF_OP_constant) << 2;
    if (known == (1u << n_src) - 1)
        return evaluate(b, op, type, src, n_src);
    if (n_src == 1)
        return fold_unary(b, op, type, src[0]);
    if (op == RF_OP_select)
        return known & 1 ? src[insts[src[0]].bits ? 1 : 2] : src[1] == src[2] ? src[1] : RF_NONE;
    if (op == RF_OP_make_u64)
        return fold_make_u64(&b->fn, src);
    if (n_src == 3)
        return RF_NONE;
    if (known & 2)
        return fold_constant_operand(b, op, src[0], src[1]);
    if (op == RF_OP_ishl || op == RF_OP_ushr || op == RF_OP_ishr)
        return fold_shift_mask(b, op, type, src);
    return src[0] == src[1] ? fold_equal_operands(b, op, type, src[0]) : RF_NONE;
}

static unsigned low_zeros(const ir_function *fn, rf_val value, int depth)
{
    const ir_inst *in = &fn->insts[value];
    uint64_t c;
    if (ir_get_constant(fn, value, &c))
        return c ? (unsigned)__builtin_ctzll(c) : 32;
    if (!depth || in->n_src != 2 || !ir_is_alu(in->op))
        return 0;
    unsigned x = low_zeros(fn, in->src[0], depth - 1), y = low_zeros(fn, in->src[1], depth - 1);
    switch (in->op) {
    case RF_OP_iadd:
    case RF_OP_isub:
    case RF_OP_ior: return RF_MIN(x, y);
    case RF_OP_iand: return RF_MAX(x, y);
    case RF_OP_imul: return RF_MIN(x + y, 32u);
    case RF_OP_ishl: return ir_get_constant(fn, in->src[1], &c) ? RF_MIN(x + (unsigned)c % 32, 32u) : x;
    default: return 0;
    }
}

unsigned ir_low_zeros(const ir_function *fn, rf_val value)
{
    enum { DEPTH = 5 };
    return low_zeros(fn, value, DEPTH);
}
