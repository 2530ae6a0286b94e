/* Arithmetic: LLVM's binary operators, casts, comparisons and selects, and the dx.ops that only compute. */
#include "base/number.h"
#include "dxil/to_ir/vectors.h"
#include "ir/emit.h"

/* ---- LLVM's instructions, on scalars ---- */

static rf_val low_bit(rf_builder *b, rf_val x)
{
    rf_val bit = rf_iand(b, x, imm_like(b, x, 1));
    return rf_ine(b, bit, imm_like(b, x, 0));
}

rf_val lower_integer_binary(rf_builder *b, dxil_binary which, rf_val x, rf_val y)
{
    static const uint16_t ops[] = {RF_OP_iadd, RF_OP_isub, RF_OP_imul, RF_OP_udiv, RF_OP_idiv, RF_OP_urem, RF_OP_irem,
                                   RF_OP_ishl, RF_OP_ushr, RF_OP_ishr, RF_OP_iand, RF_OP_ior,  RF_OP_ixor};
    return build_binary(b, ops[which], x, y);
}

static inline __attribute__((always_inline)) rf_val plain_binary(lowering *l, dxil_binary which, rf_type type, rf_val x,
                                                                 rf_val y)
{
    static const uint16_t on_floats[DXIL_XOR + 1] = {[DXIL_ADD] = RF_OP_fadd,
                                                     [DXIL_SUB] = RF_OP_fsub,
                                                     [DXIL_MUL] = RF_OP_fmul,
                                                     [DXIL_SDIV] = RF_OP_fdiv,
                                                     [DXIL_SREM] = RF_OP_frem};
    rf_builder *b = l->b;
    if (ir_is_float(type)) {
        uint64_t bits;
        bool negates = which == DXIL_SUB && lower_is_constant(l, x, &bits) &&
                       bits == UINT64_C(1) << (ir_bits(l->computed[type]) - 1);
        return negates ? rf_fneg(b, y) : build_binary(b, on_floats[which], x, y);
    }
    if (type != RF_BOOL || which >= DXIL_AND)
        return lower_integer_binary(b, which, x, y);
    rf_val wide_x = rf_u2u(b, RF_I32, x), wide_y = rf_u2u(b, RF_I32, y);
    return low_bit(b, lower_integer_binary(b, which, wide_x, wide_y));
}

static __attribute__((noinline)) rf_val binary_of_16_bits(lowering *l, dxil_binary which, rf_type type, rf_val x,
                                                          rf_val y)
{
    if (type == RF_F16) {
        x = lower_relax(l, type, x);
        y = lower_relax(l, type, y);
    }
    const bool may_overflow = which == DXIL_ADD || which == DXIL_SUB || which == DXIL_MUL || which == DXIL_SHL;
    const rf_val result = plain_binary(l, which, type, x, y);
    return type == RF_F16 || may_overflow ? lower_relax(l, type, result) : result;
}

static inline __attribute__((always_inline)) rf_val binary(lowering *l, dxil_binary which, rf_type type, rf_val x,
                                                           rf_val y)
{
    return type == RF_F16 || type == RF_I16 ? binary_of_16_bits(l, which, type, x, y)
                                            : plain_binary(l, which, type, x, y);
}

static rf_val compare_floats(rf_builder *b, unsigned outcomes, rf_val x, rf_val y)
{
    enum {
        EQUAL = DXIL_FCMP_EQUAL,
        GREATER = DXIL_FCMP_GREATER,
        LESS = DXIL_FCMP_LESS,
        UNORDERED = DXIL_FCMP_UNORDERED
    };
    switch (outcomes) {
    case 0: return rf_imm(b, RF_BOOL, 0);
    case EQUAL: return rf_feq(b, x, y);
    case LESS: return rf_flt(b, x, y);
    case GREATER: return rf_flt(b, y, x);
    case LESS | EQUAL: return rf_fle(b, x, y);
    case GREATER | EQUAL: return rf_fle(b, y, x);
    case UNORDERED | LESS | GREATER: return rf_fne(b, x, y);
    case LESS | GREATER:
    case LESS | GREATER | EQUAL: {
        rf_val less = compare_floats(b, outcomes & ~GREATER, x, y);
        return rf_ior(b, less, rf_flt(b, y, x));
    }
    default: return rf_inot(b, compare_floats(b, outcomes ^ (UNORDERED | LESS | GREATER | EQUAL), x, y));
    }
}

rf_val lower_integer_compare(rf_builder *b, dxil_predicate predicate, rf_val x, rf_val y)
{
    static const struct {
        uint16_t op;
        bool swapped;
    } rules[] = {{RF_OP_ieq}, {RF_OP_ine},       {RF_OP_ult, true}, {RF_OP_ule, true}, {RF_OP_ult},
                 {RF_OP_ule}, {RF_OP_ilt, true}, {RF_OP_ile, true}, {RF_OP_ilt},       {RF_OP_ile}};
    const unsigned op = rules[predicate - DXIL_ICMP_EQ].op;
    return rules[predicate - DXIL_ICMP_EQ].swapped ? build_binary(b, op, y, x) : build_binary(b, op, x, y);
}

static rf_val compare(rf_builder *b, unsigned predicate, rf_type type, rf_val x, rf_val y)
{
    if (predicate < DXIL_ICMP_EQ)
        return compare_floats(b, predicate, x, y);
    if (type == RF_BOOL && predicate > DXIL_ICMP_NE) {
        x = rf_i2i(b, RF_I32, x);
        y = rf_i2i(b, RF_I32, y);
    }
    return lower_integer_compare(b, predicate, x, y);
}

/* A half that is computed as f32 has the bits of a real one. */
static rf_val reinterpret(lowering *l, rf_type from, rf_type to, rf_val x)
{
    if (from == to)
        return x;
    x = rf_bitcast(l->b, to, from == l->computed[from] ? x : rf_f2f(l->b, from, x));
    return to == l->computed[to] ? x : rf_f2f(l->b, l->computed[to], x);
}

static rf_val cast(lowering *l, dxil_cast which, rf_type from, rf_type to, rf_val x)
{
    static rf_val (*const convert[])(rf_builder *, rf_type,
                                     rf_val) = {[DXIL_TRUNC] = rf_u2u,  [DXIL_ZEXT] = rf_u2u,    [DXIL_SEXT] = rf_i2i,
                                                [DXIL_FPTOUI] = rf_f2u, [DXIL_FPTOSI] = rf_f2i,  [DXIL_UITOFP] = rf_u2f,
                                                [DXIL_SITOFP] = rf_i2f, [DXIL_FPTRUNC] = rf_f2f, [DXIL_FPEXT] = rf_f2f};
    if (which > DXIL_FPEXT)
        return reinterpret(l, from, to, x);
    if (to == RF_BOOL)
        return low_bit(l->b, which == DXIL_TRUNC ? x : convert[which](l->b, RF_I32, x));
    x = convert[which](l->b, l->computed[to], x);
    return to == RF_F16 ? lower_relax(l, to, x) : x;
}

/* `from` is the type of the first operand. */
static rf_val scalar_inst(lowering *l, const dxil_inst *in, rf_type from, rf_type to, const rf_val *x)
{
    switch (in->code) {
    case DXIL_INST_BINARY: return binary(l, in->sub, to, x[0], x[1]);
    case DXIL_INST_COMPARE: return compare(l->b, in->sub, from, x[0], x[1]);
    case DXIL_INST_CAST: return cast(l, in->sub, from, to, x[0]);
    default: return rf_select(l->b, x[0], x[1], x[2]);
    }
}

rf_val lower_scalar_inst(lowering *l, const dxil_inst *in, rf_type from, rf_type to, const rf_val *x)
{
    return scalar_inst(l, in, from, to, x);
}

/* ---- On everything else ---- */

static rf_val select_reference(lowering *l, const dxil_inst *in)
{
    lowered x = lower_whole(l, in->args[1]), y = lower_whole(l, in->args[2]), both = {0};
    if (x.origin >= FROM_BINDING && y.origin >= FROM_BINDING && (x.origin != y.origin || x.index != y.index))
        both = lower_as_bits(x);
    rf_val if_true = lower_join(l, &both, x), if_false = lower_join(l, &both, y);
    both.val = rf_select(l->b, lower_arg(l, in, 0), if_true, if_false);
    both.access |= RF_ACCESS_NONUNIFORM;
    return lower_define(l, in, both);
}

static rf_val leafwise_inst(lowering *l, const dxil_inst *in)
{
    rf_words operands[3] = {0}, results = {0};
    for (uint32_t i = 0; i < in->count; i++)
        lower_flatten(l, in->args[i], &operands[i]);
    const lower_leaf *from = lower_leaves_of_type(l, lower_source(l, in->args[0])->type);
    const lower_leaf *to = lower_leaves_of_type(l, in->type);
    const uint32_t count = l->layouts[in->type].leaf_count;
    if (in->code == DXIL_INST_CAST && operands[0].count != count)
        LOWER_FAIL(l, UNSUPPORTED, "a bitcast changes the number of a vector's elements");
    for (uint32_t k = 0; k < count; k++) {
        rf_val x[3] = {0};
        for (uint32_t i = 0; i < in->count; i++)
            x[i] = operands[i].at[operands[i].count > 1 ? k : 0];
        RF_PUSH(l->job, &results, scalar_inst(l, in, from->type, to[k].type, x));
    }
    return lower_assemble(l, in->type, results.at).val;
}

static __attribute__((noinline)) rf_val other_arithmetic(lowering *l, const dxil_inst *in, const dxil_type *type)
{
    const rf_type from = lower_source(l, in->args[0])->scalar, to = type->scalar;
    if (from && to && to != RF_HANDLE) {
        rf_val x[3] = {0};
        for (uint32_t i = 0; i < in->count; i++)
            x[i] = lower_arg(l, in, i);
        return scalar_inst(l, in, from, to, x);
    }
    if (in->code == DXIL_INST_CAST && type->kind == DXIL_TYPE_POINTER)
        return lower_define(l, in, lower_address(l, in));
    if (in->code != DXIL_INST_SELECT)
        return leafwise_inst(l, in);
    lower_arg(l, in, 1);
    lower_arg(l, in, 2);
    bool plain = lower_has_leaves(l, in->args[1]) && lower_has_leaves(l, in->args[2]);
    if (!plain && (lower_has_leaves(l, in->args[1]) || lower_has_leaves(l, in->args[2])))
        LOWER_FAIL(l, UNSUPPORTED, "a select mixes a resource with other values");
    return plain ? leafwise_inst(l, in) : select_reference(l, in);
}

rf_val lower_arithmetic_inst(lowering *l, const dxil_inst *in)
{
    const dxil_type *type = &l->module->types[in->type];
    if (l->module->has_odd_integers && lower_is_odd_inst(l, in))
        return lower_odd_inst(l, in);
    if (in->code == DXIL_INST_BINARY && type->scalar) {
        const rf_val x = lower_arg(l, in, 0);
        return binary(l, in->sub, type->scalar, x, lower_arg(l, in, 1));
    }
    return other_arithmetic(l, in, type);
}

/* ---- dx.ops ---- */

static rf_val arithmetic_arg(lowering *l, const dxil_inst *in, uint32_t i)
{
    const rf_val x = lower_arg(l, in, i);
    return in->overload == RF_F16 ? lower_relax(l, RF_F16, x) : x;
}

/* what: the IR op that does the same. */
LOWER_OP(direct)
{
    rf_val x[3];
    for (uint32_t i = 0; i < in->count; i++)
        x[i] = arithmetic_arg(l, in, i);
    return rf_build(l->b, (rf_op)rule->what, x, in->count, NULL, 0, NULL);
}

/* what: a dxil_cast. */
LOWER_OP(named_cast)
{
    rf_type from = lower_source(l, in->args[0])->scalar;
    return cast(l, rule->what, from, l->module->types[in->type].scalar, lower_arg(l, in, 0));
}

/* By the bits, which neither a denormal mode nor a driver's fast maths can change. */
LOWER_OP(classify)
{
    rf_builder *b = l->b;
    const rf_type type = l->computed[in->overload];
    if (!ir_is_float(type))
        LOWER_FAIL(l, MALFORMED, "its operand must be a float");
    const unsigned fraction_bits = type == RF_F16 ? 10 : type == RF_F32 ? 23 : 52;
    const uint64_t magnitude = rf_low_bits(ir_bits(type) - 1), least_normal = UINT64_C(1) << fraction_bits;
    const uint64_t infinity = magnitude & ~(least_normal - 1);
    rf_val bits = rf_bitcast(b, ir_int_type(type), lower_arg(l, in, 0));
    bits = rf_iand(b, bits, imm_like(b, bits, magnitude));
    switch (in->sub) {
    case DXIL_OP_IsNaN: return rf_ult(b, imm_like(b, bits, infinity), bits);
    case DXIL_OP_IsInf: return rf_ieq(b, bits, imm_like(b, bits, infinity));
    case DXIL_OP_IsFinite: return rf_ult(b, bits, imm_like(b, bits, infinity));
    default:
        bits = rf_isub(b, bits, imm_like(b, bits, least_normal));
        return rf_ult(b, bits, imm_like(b, bits, infinity - least_normal));
    }
}

/* The result is in [0, 1) (Direct3D 11.3, 22.10.7). The difference rounds to 1 for a tiny negative number, and fused
 * with a product before it, it could be negative. */
LOWER_OP(fraction)
{
    rf_builder *b = l->b;
    rf_val x = lower_arg(l, in, 0), whole = rf_ffloor(b, x);
    rf_set_precise(b, l->precise = true);
    rf_val rest = rf_fsub(b, x, whole);
    uint64_t one = 0;
    lower_is_constant(l, rf_imm_float(b, rf_type_of(b, x), 1), &one);
    rf_val below_one = imm_like(b, x, one - 1);
    rest = rf_select(b, rf_flt(b, below_one, rest), below_one, rest);
    if (in->overload == l->computed[in->overload])
        return rest;
    rest = rf_relax(b, rest); /* which may round up to 1 again */
    const rf_val half_below_one = rf_imm_float(b, RF_F32, 1 - 0x1p-11);
    return rf_select(b, rf_flt(b, below_one, rest), half_below_one, rest);
}

/* Counts from the top bit. how: whether to look for the first bit that differs from the sign. */
LOWER_OP(first_bit_high)
{
    rf_builder *b = l->b;
    rf_val x = lower_arg(l, in, 0);
    const unsigned top = ir_bits(in->overload) - 1;
    if (rule->how)
        x = rf_ixor(b, x, rf_ishr(b, x, imm_like(b, x, top)));
    rf_val found = rf_find_msb(b, x), none = rf_ieq(b, x, imm_like(b, x, 0));
    return rf_select(b, none, found, rf_isub(b, rf_u32(b, top), found));
}

/* what, how: the ops that give the two members. */
LOWER_OP(two_results)
{
    rf_val x = lower_arg(l, in, 0), y = lower_arg(l, in, 1), members[2];
    members[0] = build_binary(l->b, rule->what, x, y);
    members[1] = build_binary(l->b, rule->how, in->sub == DXIL_OP_UAddc ? members[0] : x, y);
    return lower_struct(l, in, members, 2);
}

LOWER_OP(multiply_add)
{
    const rf_val x = lower_arg(l, in, 0), product = binary(l, DXIL_MUL, in->overload, x, lower_arg(l, in, 1));
    return binary(l, DXIL_ADD, in->overload, product, lower_arg(l, in, 2));
}

LOWER_OP(dot)
{
    rf_val sum = RF_NONE;
    for (uint32_t i = 0, n = in->count / 2; i < n; i++) {
        const rf_val x = lower_arg(l, in, i), product = binary(l, DXIL_MUL, in->overload, x, lower_arg(l, in, n + i));
        sum = sum ? binary(l, DXIL_ADD, in->overload, sum, product) : product;
    }
    return sum;
}

LOWER_OP(dot_of_vectors)
{
    lower_walk walk = {.count = dxil_type_of(l->module, l->function, in->args[0])->count, .carried_count = 1};
    rf_val *sum = walk.carried;
    if (walk.count > l->most_short)
        *sum = rf_imm_float(l->b, l->computed[in->overload], -0.0);
    while (lower_next_element(l, &walk)) {
        const rf_val x = lower_element(l, in->args[0], walk.at), y = lower_element(l, in->args[1], walk.at);
        const rf_val product = binary(l, DXIL_MUL, in->overload, x, y);
        *sum = *sum ? binary(l, DXIL_ADD, in->overload, *sum, product) : product;
    }
    return *sum;
}

/* what: the IR op, for which an element met twice changes nothing. */
LOWER_OP(reduce_bits)
{
    lower_walk walk = {.count = dxil_type_of(l->module, l->function, in->args[0])->count, .carried_count = 1};
    walk.carried[0] = lower_element(l, in->args[0], rf_u32(l->b, 0));
    while (lower_next_element(l, &walk))
        if (!known_to_be(l->b, walk.at, 0))
            walk.carried[0] = build_binary(l->b, rule->what, walk.carried[0], lower_element(l, in->args[0], walk.at));
    return walk.carried[0];
}

LOWER_OP(dot2_add_half)
{
    rf_builder *b = l->b;
    rf_val x[4];
    for (uint32_t i = 0; i < 4; i++)
        x[i] = rf_f2f(b, RF_F32, lower_arg(l, in, 1 + i));
    rf_val first = rf_fmul(b, x[0], x[2]), sum = rf_fadd(b, first, rf_fmul(b, x[1], x[3]));
    return rf_fadd(b, lower_arg(l, in, 0), sum);
}

static rf_val byte_of(rf_builder *b, rf_val word, uint32_t i, bool is_signed)
{
    if (is_signed) {
        rf_val top = rf_ishl(b, word, rf_u32(b, 24 - 8 * i));
        return rf_ishr(b, top, rf_u32(b, 24));
    }
    rf_val bottom = rf_ushr(b, word, rf_u32(b, 8 * i));
    return i == 3 ? bottom : rf_iand(b, bottom, rf_u32(b, 0xff));
}

/* how: whether the bytes are signed. */
LOWER_OP(dot4_add_packed)
{
    rf_val sum = lower_arg(l, in, 0), x = lower_arg(l, in, 1), y = lower_arg(l, in, 2);
    for (uint32_t i = 0; i < 4; i++) {
        rf_val left = byte_of(l->b, x, i, rule->how), right = byte_of(l->b, y, i, rule->how);
        sum = rf_iadd(l->b, sum, rf_imul(l->b, left, right));
    }
    return sum;
}

LOWER_OP(masked_sad)
{
    rf_builder *b = l->b;
    rf_val references = lower_arg(l, in, 0), sources = lower_arg(l, in, 1), sum = lower_arg(l, in, 2),
           zero = rf_u32(b, 0);
    for (uint32_t i = 0; i < 4; i++) {
        rf_val reference = byte_of(b, references, i, false), source = byte_of(b, sources, i, false);
        rf_val larger = rf_umax(b, reference, source), difference = rf_isub(b, larger, rf_umin(b, reference, source));
        sum = rf_iadd(b, sum, rf_select(b, rf_ieq(b, reference, zero), zero, difference));
    }
    return sum;
}

LOWER_OP(unpack_bytes)
{
    const bool is_signed = lower_immediate(l, in, 0, 2);
    rf_val word = lower_arg(l, in, 1), members[4];
    for (uint32_t i = 0; i < 4; i++)
        members[i] = rf_i2i(l->b, in->overload, byte_of(l->b, word, i, is_signed));
    return lower_struct(l, in, members, 4);
}

LOWER_OP(pack_bytes)
{
    enum { TRUNCATE, CLAMP_UNSIGNED, CLAMP_SIGNED, MODES };
    rf_builder *b = l->b;
    const uint32_t mode = lower_immediate(l, in, 0, MODES), least = mode == CLAMP_SIGNED ? (uint32_t)INT8_MIN : 0;
    rf_val word = rf_u32(b, 0);
    for (uint32_t i = 0; i < 4; i++) {
        rf_val x = rf_i2i(b, RF_I32, lower_arg(l, in, 1 + i));
        if (mode != TRUNCATE) {
            x = rf_imax(b, x, rf_u32(b, least));
            x = rf_imin(b, x, rf_u32(b, least + UINT8_MAX));
        }
        x = rf_iand(b, x, rf_u32(b, UINT8_MAX));
        word = rf_ior(b, word, rf_ishl(b, x, rf_u32(b, 8 * i)));
    }
    return word;
}

/* The low `width` bits, with the width taken modulo the type's. */
static rf_val field_mask(rf_builder *b, rf_val width)
{
    rf_val one = imm_like(b, width, 1);
    return rf_isub(b, rf_ishl(b, one, width), one);
}

/* how: whether it is signed. A field that runs past the top is already extended by the first shift. */
LOWER_OP(extract_field)
{
    rf_builder *b = l->b;
    rf_val width = lower_arg(l, in, 0), offset = lower_arg(l, in, 1), x = lower_arg(l, in, 2),
           mask = field_mask(b, width);
    rf_val field = rf_iand(b, (rule->how ? rf_ishr : rf_ushr)(b, x, offset), mask);
    if (!rule->how)
        return field;
    rf_val sign = rf_ixor(b, mask, rf_ushr(b, mask, imm_like(b, mask, 1)));
    return rf_isub(b, rf_ixor(b, field, sign), sign);
}

LOWER_OP(insert_field)
{
    rf_builder *b = l->b;
    rf_val offset = lower_arg(l, in, 1), mask = rf_ishl(b, field_mask(b, lower_arg(l, in, 0)), offset);
    rf_val field = rf_iand(b, rf_ishl(b, lower_arg(l, in, 2), offset), mask), base = lower_arg(l, in, 3);
    return rf_ior(b, field, and_not(b, base, mask));
}

LOWER_OP(make_double)
{
    rf_val low = lower_arg(l, in, 0);
    return rf_bitcast(l->b, RF_F64, rf_make_u64(l->b, low, lower_arg(l, in, 1)));
}

/* The two words of a double, or of the clock. */
LOWER_OP(split)
{
    rf_builder *b = l->b;
    rf_val bits = in->count ? rf_bitcast(b, RF_I64, lower_arg(l, in, 0)) : rf_clock(b, NULL), words[2];
    words[0] = rf_u2u(b, RF_I32, bits);
    words[1] = rf_u2u(b, RF_I32, rf_ushr(b, bits, rf_imm(b, RF_I64, 32)));
    return lower_struct(l, in, words, 2);
}

#define DIRECT(name, op) [DXIL_OP_##name] = {direct, RF_OP_##op}

const lower_rule lower_maths_rules[DXIL_OP_COUNT] = {
    DIRECT(FAbs, fabs),
    DIRECT(Saturate, fsat),
    DIRECT(Cos, fcos),
    DIRECT(Sin, fsin),
    DIRECT(Tan, ftan),
    DIRECT(Acos, facos),
    DIRECT(Asin, fasin),
    DIRECT(Atan, fatan),
    DIRECT(Hcos, fcosh),
    DIRECT(Hsin, fsinh),
    DIRECT(Htan, ftanh),
    DIRECT(Exp, fexp2),
    DIRECT(Log, flog2),
    DIRECT(Sqrt, fsqrt),
    DIRECT(Rsqrt, frsq),
    DIRECT(Round_ne, fround),
    DIRECT(Round_ni, ffloor),
    DIRECT(Round_pi, fceil),
    DIRECT(Round_z, ftrunc),
    DIRECT(Bfrev, bit_reverse),
    DIRECT(Countbits, bit_count),
    DIRECT(FirstbitLo, find_lsb),
    DIRECT(FMax, fmax),
    DIRECT(FMin, fmin),
    DIRECT(IMax, imax),
    DIRECT(IMin, imin),
    DIRECT(UMax, umax),
    DIRECT(UMin, umin),
    DIRECT(Fma, ffma),
    DIRECT(LegacyF32ToF16, pack_half),
    DIRECT(LegacyF16ToF32, unpack_half),
    [DXIL_OP_IsNaN] = {classify},
    [DXIL_OP_IsInf] = {classify},
    [DXIL_OP_IsFinite] = {classify},
    [DXIL_OP_IsNormal] = {classify},
    [DXIL_OP_Frc] = {fraction},
    [DXIL_OP_FirstbitHi] = {first_bit_high},
    [DXIL_OP_FirstbitSHi] = {first_bit_high, .how = true},
    [DXIL_OP_IMul] = {two_results, RF_OP_imul_high, RF_OP_imul},
    [DXIL_OP_UMul] = {two_results, RF_OP_umul_high, RF_OP_imul},
    [DXIL_OP_UDiv] = {two_results, RF_OP_udiv, RF_OP_urem},
    [DXIL_OP_UAddc] = {two_results, RF_OP_iadd, RF_OP_ult},
    [DXIL_OP_USubb] = {two_results, RF_OP_isub, RF_OP_ult},
    [DXIL_OP_FMad] = {multiply_add},
    [DXIL_OP_IMad] = {multiply_add},
    [DXIL_OP_UMad] = {multiply_add},
    [DXIL_OP_Msad] = {masked_sad},
    [DXIL_OP_Ibfe] = {extract_field, .how = true},
    [DXIL_OP_Ubfe] = {extract_field},
    [DXIL_OP_Bfi] = {insert_field},
    [DXIL_OP_Dot2] = {dot},
    [DXIL_OP_Dot3] = {dot},
    [DXIL_OP_Dot4] = {dot},
    [DXIL_OP_FDot] = {dot_of_vectors},
    [DXIL_OP_VectorReduceAnd] = {reduce_bits, RF_OP_iand},
    [DXIL_OP_VectorReduceOr] = {reduce_bits, RF_OP_ior},
    [DXIL_OP_Dot2AddHalf] = {dot2_add_half},
    [DXIL_OP_Dot4AddI8Packed] = {dot4_add_packed, .how = true},
    [DXIL_OP_Dot4AddU8Packed] = {dot4_add_packed},
    [DXIL_OP_Unpack4x8] = {unpack_bytes},
    [DXIL_OP_Pack4x8] = {pack_bytes},
    [DXIL_OP_MakeDouble] = {make_double},
    [DXIL_OP_SplitDouble] = {split},
    [DXIL_OP_CycleCounterLegacy] = {split},
    [DXIL_OP_BitcastI16toF16] = {named_cast, DXIL_BITCAST},
    [DXIL_OP_BitcastF16toI16] = {named_cast, DXIL_BITCAST},
    [DXIL_OP_BitcastI32toF32] = {named_cast, DXIL_BITCAST},
    [DXIL_OP_BitcastF32toI32] = {named_cast, DXIL_BITCAST},
    [DXIL_OP_BitcastI64toF64] = {named_cast, DXIL_BITCAST},
    [DXIL_OP_BitcastF64toI64] = {named_cast, DXIL_BITCAST},
    [DXIL_OP_LegacyDoubleToFloat] = {named_cast, DXIL_FPTRUNC},
    [DXIL_OP_LegacyDoubleToSInt32] = {named_cast, DXIL_FPTOSI},
    [DXIL_OP_LegacyDoubleToUInt32] = {named_cast, DXIL_FPTOUI},
};
