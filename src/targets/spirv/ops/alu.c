/* The ALU ops. Most are one instruction; the rest make up for what SPIR-V leaves undefined and the IR does not. */
#include "targets/spirv/writer.h"

#include "base/number.h"

#include <math.h>

typedef struct operands {
    const ir_inst *in;
    rf_type from, to; /* of the last operand, and of the result */
    SpvId type;       /* of the result */
    SpvId x, y, z;
} operands;

typedef struct alu_row alu_row;
struct alu_row {
    uint16_t op, bool_op, glsl; /* the core instruction, its counterpart for bools, or one of GLSL.std.450 */
    SpvId (*expand)(spirv_writer *w, const alu_row *row, const operands *o);
};

static SpvId choose(spirv_writer *w, SpvId type, SpvId condition, SpvId x, SpvId y)
{
    return SPV_OP(w, Select, type, condition, x, y);
}

SpvId spirv_equal(spirv_writer *w, rf_type type, SpvId x, SpvId y)
{
    SpvOp op = type == RF_BOOL ? SpvOpLogicalEqual : ir_is_float(type) ? SpvOpFOrdEqual : SpvOpIEqual;
    return spirv_op(w, op, SPV_LIST(w->boolean, x, y));
}

static SpvId divide_unsigned(spirv_writer *w, const alu_row *row, const operands *o)
{
    uint64_t divisor;
    if (ir_get_constant(w->fn, o->in->src[1], &divisor) && divisor)
        return spirv_op(w, row->op, SPV_LIST(o->type, o->x, o->y));
    SpvId ones = spirv_constant(w, o->to, UINT64_MAX);
    SpvId by_zero = spirv_equal(w, o->to, o->y, spirv_constant(w, o->to, 0));
    SpvId result = spirv_op(w, row->op, SPV_LIST(o->type, o->x, choose(w, o->type, by_zero, ones, o->y)));
    return choose(w, o->type, by_zero, ones, result);
}

/* Vulkan leaves the remainder of negative numbers undefined, so it comes from the quotient. */
static SpvId divide_signed(spirv_writer *w, const alu_row *row, const operands *o)
{
    uint64_t divisor;
    bool safe = ir_get_constant(w->fn, o->in->src[1], &divisor) && divisor && divisor != rf_low_bits(ir_bits(o->to));
    SpvId ones = safe ? 0 : spirv_constant(w, o->to, UINT64_MAX);
    SpvId by_zero = 0;
    SpvId result;
    if (safe) {
        result = SPV_OP(w, SDiv, o->type, o->x, o->y);
    } else {
        by_zero = spirv_equal(w, o->to, o->y, spirv_constant(w, o->to, 0));
        SpvId special = SPV_OP(w, LogicalOr, w->boolean, by_zero, spirv_equal(w, o->to, o->y, ones));
        result = SPV_OP(w, SDiv, o->type, o->x, choose(w, o->type, special, spirv_constant(w, o->to, 1), o->y));
        result = choose(w, o->type, special, SPV_OP(w, SNegate, o->type, o->x), result);
    }
    if (row->op == SpvOpSRem)
        result = SPV_OP(w, ISub, o->type, o->x, SPV_OP(w, IMul, o->type, result, o->y));
    return safe ? result : choose(w, o->type, by_zero, ones, result);
}

static SpvId multiply_high(spirv_writer *w, const alu_row *row, const operands *o)
{
    SpvId both = spirv_op(w, row->op, SPV_LIST(SPV_TYPE(w, Struct, o->type, o->type), o->x, o->y));
    return SPV_OP(w, CompositeExtract, o->type, both, 1);
}

static SpvId shift(spirv_writer *w, const alu_row *row, const operands *o)
{
    SpvId count = o->y;
    if (spirv_upper_bound(w, o->in->src[1]) >= ir_bits(o->to))
        count = SPV_OP(w, BitwiseAnd, o->type, count, spirv_constant(w, o->to, ir_bits(o->to) - 1));
    return spirv_op(w, row->op, SPV_LIST(o->type, o->x, count));
}

static SpvId make_u64(spirv_writer *w, const alu_row *row, const operands *o)
{
    (void)row;
    return SPV_OP(w, Bitcast, o->type, spirv_compose(w, RF_I32, SPV_LIST(o->x, o->y)));
}

static SpvId on_word(spirv_writer *w, const alu_row *row, SpvId x)
{
    return row->glsl ? SPV_OP(w, ExtInst, w->u32, w->glsl, row->glsl, x) : spirv_op(w, row->op, SPV_LIST(w->u32, x));
}

/* Vulkan has the bit ops for 32 bits only. */
static SpvId on_bits(spirv_writer *w, const alu_row *row, const operands *o)
{
    bool reverse = row->op == SpvOpBitReverse;
    if (o->from != RF_I64) {
        SpvId result = on_word(w, row, spirv_resize(w, o->x, o->from, RF_I32, false));
        if (reverse && o->from != RF_I32)
            result = SPV_OP(w, ShiftRightLogical, w->u32, result, spirv_u32(w, 32 - ir_bits(o->from)));
        return spirv_resize(w, result, RF_I32, o->to, false);
    }
    SpvId halves = SPV_OP(w, Bitcast, spirv_vector_type(w, RF_I32, 2), o->x);
    SpvId low = on_word(w, row, SPV_OP(w, CompositeExtract, w->u32, halves, 0));
    SpvId high = on_word(w, row, SPV_OP(w, CompositeExtract, w->u32, halves, 1));
    if (reverse)
        return make_u64(w, row, &(operands){.type = o->type, .x = high, .y = low});
    if (row->op == SpvOpBitCount)
        return SPV_OP(w, IAdd, w->u32, low, high);
    /* "Not found" is -1, which the or keeps: the largest unsigned number, and less than any position as signed. */
    high = SPV_OP(w, BitwiseOr, w->u32, high, spirv_u32(w, 32));
    return row->glsl == GLSLstd450FindILsb ? SPV_GLSL(w, UMin, w->u32, low, high)
                                           : SPV_GLSL(w, SMax, w->u32, low, high);
}

static SpvId fused(spirv_writer *w, const alu_row *row, const operands *o)
{
    (void)row;
    if (w->features & RF_SPIRV_BIT(fma)) {
        spirv_require(w, SPIRV_CAPABILITY_FMA);
        return spirv_op(w, (SpvOp)SPIRV_OP_FMA, SPV_LIST(o->type, o->x, o->y, o->z));
    }
    return SPV_GLSL(w, Fma, o->type, o->x, o->y, o->z);
}

static SpvId saturate(spirv_writer *w, const alu_row *row, const operands *o)
{
    (void)row;
    return SPV_GLSL(w, NClamp, o->type, o->x, spirv_float(w, o->to, 0), spirv_float(w, o->to, 1));
}

static SpvId exactly(spirv_writer *w, SpvOp op, SpvId type, SpvId x, SpvId y)
{
    SpvId result = spirv_op(w, op, SPV_LIST(type, x, y));
    SPV_DECORATE(w, result, NoContraction);
    return result;
}

/* On some processors lavapipe rounds doubles wrongly. Adding 2^52 rounds a smaller one to the nearest even integer. */
static SpvId to_integral(spirv_writer *w, const alu_row *row, const operands *o)
{
    if (o->to != RF_F64)
        return SPV_OP(w, ExtInst, o->type, w->glsl, row->glsl, o->x);
    SpvId zero = spirv_float(w, RF_F64, 0), one = spirv_float(w, RF_F64, 1), big = spirv_float(w, RF_F64, 0x1p52);
    SpvId size = SPV_GLSL(w, FAbs, o->type, o->x), negative = SPV_OP(w, FOrdLessThan, w->boolean, o->x, zero);
    SpvId whole = exactly(w, SpvOpFSub, o->type, exactly(w, SpvOpFAdd, o->type, size, big), big);
    if (row->glsl != GLSLstd450RoundEven) {
        SpvId too_high = SPV_OP(w, FOrdGreaterThan, w->boolean, whole, size);
        SpvId down = choose(w, o->type, too_high, SPV_OP(w, FSub, o->type, whole, one), whole);
        SpvId too_low = SPV_OP(w, FOrdLessThan, w->boolean, whole, size);
        SpvId up = choose(w, o->type, too_low, SPV_OP(w, FAdd, o->type, whole, one), whole);
        SpvId if_negative = row->glsl == GLSLstd450Floor ? up : down;
        whole = choose(w, o->type, negative, if_negative, row->glsl == GLSLstd450Ceil ? up : down);
    }
    whole = choose(w, o->type, negative, SPV_OP(w, FNegate, o->type, whole), whole);
    SpvId is_small = SPV_OP(w, FOrdLessThan, w->boolean, size, big);
    SpvId changes = SPV_OP(w, LogicalAnd, w->boolean, is_small, SPV_OP(w, FOrdGreaterThan, w->boolean, size, zero));
    return choose(w, o->type, changes, whole, o->x);
}

/* GLSL.std.450 has no transcendentals for doubles, and allows those for halves a larger error than Direct3D. */
static SpvId in_f32(spirv_writer *w, const alu_row *row, const operands *o)
{
    SpvId result = SPV_OP(w, ExtInst, w->f32, w->glsl, row->glsl, spirv_resize(w, o->x, o->from, RF_F32, false));
    return spirv_resize(w, result, RF_F32, o->to, false);
}

/* Vulkan lets these be differences of exponentials, which cancel near zero: too much for a small half, whose result
 * is itself. */
static SpvId odd_hyperbolic(spirv_writer *w, const alu_row *row, const operands *o)
{
    if (o->from != RF_F16)
        return in_f32(w, row, o);
    SpvId type = spirv_type(w, o->from);
    SpvId small = SPV_OP(w, FOrdLessThan, w->boolean, SPV_GLSL(w, FAbs, type, o->x), spirv_float(w, o->from, 0x1p-8));
    return SPV_OP(w, Select, type, small, o->x, in_f32(w, row, o));
}

static SpvId convert(spirv_writer *w, const alu_row *row, const operands *o)
{
    bool is_signed = row->op == SpvOpSConvert || row->op == SpvOpConvertSToF;
    if (o->from != RF_BOOL)
        return spirv_op(w, row->op, SPV_LIST(o->type, o->x));
    SpvId one = ir_is_float(o->to) ? spirv_float(w, o->to, is_signed ? -1 : 1)
                                   : spirv_constant(w, o->to, is_signed ? UINT64_MAX : 1);
    return choose(w, o->type, o->x, one, spirv_constant(w, o->to, 0));
}

static SpvId float_to_int(spirv_writer *w, const alu_row *row, const operands *o)
{
    bool is_signed = row->op == SpvOpConvertFToS;
    rf_type real = o->from == RF_F16 ? RF_F32 : o->from; /* which can hold the limits */
    unsigned bits = ir_bits(o->to) - is_signed;
    double limit = ldexp(1, (int)bits);
    SpvId x = spirv_resize(w, o->x, o->from, real, false);
    SpvId raised = SPV_GLSL(w, NMax, spirv_type(w, real), x, spirv_float(w, real, is_signed ? -limit : 0));
    SpvId result = spirv_op(w, row->op, SPV_LIST(o->type, raised));
    SpvId too_large = SPV_OP(w, FOrdGreaterThanEqual, w->boolean, x, spirv_float(w, real, limit));
    result = choose(w, o->type, too_large, spirv_constant(w, o->to, rf_low_bits(bits)), result);
    if (!is_signed)
        return result;
    SpvId is_nan = SPV_OP(w, IsNan, w->boolean, x);
    return choose(w, o->type, is_nan, spirv_constant(w, o->to, 0), result);
}

/* PackHalf2x16 may round either way. pass_lower_maths could do this, but rebuilding a function for it would make the
 * translation half as slow again. */
static SpvId pack_half(spirv_writer *w, const alu_row *row, const operands *o)
{
    enum { INFINITE = 0x7f800000, LEAST_NORMAL = 0x38800000, REBIAS = 0x38000000, LARGEST = 0x7bff, QUIET = 0x400000 };
    (void)row;
#define WITH(op, x, constant) SPV_OP(w, op, w->u32, x, spirv_u32(w, constant))
#define IS_BELOW(x, constant) SPV_OP(w, ULessThan, w->boolean, x, spirv_u32(w, constant))
    SpvId bits = SPV_OP(w, Bitcast, w->u32, o->x);
    SpvId size = WITH(BitwiseAnd, bits, INT32_MAX);
    SpvId scaled = SPV_OP(w, FMul, w->f32, SPV_OP(w, Bitcast, w->f32, size), spirv_float(w, RF_F32, 0x1p24));
    SpvId normal =
        SPV_GLSL(w, UMin, w->u32, WITH(ShiftRightLogical, WITH(ISub, size, REBIAS), 13), spirv_u32(w, LARGEST));
    SpvId finite =
        SPV_OP(w, Select, w->u32, IS_BELOW(size, LEAST_NORMAL), SPV_OP(w, ConvertFToU, w->u32, scaled), normal);
    SpvId special = SPV_OP(w, Select, w->u32, IS_BELOW(size, INFINITE + 1), size, WITH(BitwiseOr, size, QUIET));
    special = WITH(BitwiseAnd, WITH(ShiftRightLogical, special, 13), 0x7fff);
    return SPV_OP(w, BitwiseOr, w->u32, SPV_OP(w, Select, w->u32, IS_BELOW(size, INFINITE), finite, special),
                  WITH(BitwiseAnd, WITH(ShiftRightLogical, bits, 16), 0x8000));
#undef WITH
#undef IS_BELOW
}

static SpvId unpack_half(spirv_writer *w, const alu_row *row, const operands *o)
{
    (void)row;
    return SPV_OP(w, CompositeExtract, o->type, SPV_GLSL(w, UnpackHalf2x16, spirv_vector_type(w, RF_F32, 2), o->x), 0);
}

static uint32_t count_users(spirv_writer *w, rf_val value)
{
    if (!w->users) {
        w->users = RF_NEW(w->job, uint32_t, w->fn->n_insts);
        for (const ir_inst *in = w->fn->insts; in < w->fn->insts + w->fn->n_insts; in++)
            for (uint32_t k = 0; k < in->n_src; k++)
                w->users[in->src[k]]++;
    }
    return w->users[value];
}

/* Whether a value is arithmetic on halves that only a `relax` uses, and not a full float that one converts. */
static bool is_relaxed_arithmetic(spirv_writer *w, rf_val value)
{
    const ir_inst *in = &w->fn->insts[value];
    if (!ir_is_alu(in->op) || ir_is(in, IR_CONVERTS) || in->flags & IR_PRECISE || count_users(w, value) != 1)
        return false;
    for (uint32_t k = 0; k < in->n_src; k++) {
        const ir_inst *operand = &w->fn->insts[in->src[k]];
        const double number = operand->op == RF_OP_constant ? rf_bits_float((uint32_t)operand->bits) : NAN;
        const bool is_half = rf_half_to_float(rf_double_to_half(number, false)) == number;
        if (operand->op != RF_OP_relax && !is_half)
            return false;
    }
    return true;
}

/* An integer has 16 bits already. */
static SpvId relax(spirv_writer *w, const alu_row *row, const operands *o)
{
    if (!w->desc->relaxed_precision || o->to != RF_F32)
        return o->x;
    const SpvId result = is_relaxed_arithmetic(w, o->in->src[0]) ? o->x : spirv_op(w, row->op, SPV_LIST(o->type, o->x));
    SPV_DECORATE(w, result, RelaxedPrecision);
    return result;
}

#define CORE(name, spirv, ...) [RF_OP_##name] = {.op = SpvOp##spirv, __VA_ARGS__}
#define GLSL(name, spirv, ...) [RF_OP_##name] = {.glsl = GLSLstd450##spirv, __VA_ARGS__}

static const alu_row rows[RF_ALU_END] = {
    CORE(iadd, IAdd),
    CORE(isub, ISub),
    CORE(imul, IMul),
    CORE(udiv, UDiv, .expand = divide_unsigned),
    CORE(urem, UMod, .expand = divide_unsigned),
    CORE(idiv, SDiv, .expand = divide_signed),
    CORE(irem, SRem, .expand = divide_signed),
    CORE(umul_high, UMulExtended, .expand = multiply_high),
    CORE(imul_high, SMulExtended, .expand = multiply_high),
    GLSL(imin, SMin),
    GLSL(imax, SMax),
    GLSL(umin, UMin),
    GLSL(umax, UMax),
    CORE(iand, BitwiseAnd, .bool_op = SpvOpLogicalAnd),
    CORE(ior, BitwiseOr, .bool_op = SpvOpLogicalOr),
    CORE(ixor, BitwiseXor, .bool_op = SpvOpLogicalNotEqual),
    CORE(inot, Not, .bool_op = SpvOpLogicalNot),
    CORE(ishl, ShiftLeftLogical, .expand = shift),
    CORE(ushr, ShiftRightLogical, .expand = shift),
    CORE(ishr, ShiftRightArithmetic, .expand = shift),
    CORE(bit_reverse, BitReverse, .expand = on_bits),
    CORE(bit_count, BitCount, .expand = on_bits),
    GLSL(find_lsb, FindILsb, .expand = on_bits),
    GLSL(find_msb, FindUMsb, .expand = on_bits),
    CORE(make_u64, Bitcast, .expand = make_u64),
    CORE(ieq, IEqual, .bool_op = SpvOpLogicalEqual),
    CORE(ine, INotEqual, .bool_op = SpvOpLogicalNotEqual),
    CORE(ilt, SLessThan),
    CORE(ile, SLessThanEqual),
    CORE(ult, ULessThan),
    CORE(ule, ULessThanEqual),
    CORE(select, Select),
    CORE(fadd, FAdd),
    CORE(fsub, FSub),
    CORE(fmul, FMul),
    CORE(fdiv, FDiv),
    CORE(frem, FRem),
    GLSL(ffma, Fma, .expand = fused),
    CORE(fneg, FNegate),
    GLSL(fabs, FAbs),
    GLSL(fmin, NMin),
    GLSL(fmax, NMax),
    GLSL(fsat, NClamp, .expand = saturate),
    GLSL(ffloor, Floor, .expand = to_integral),
    GLSL(fceil, Ceil, .expand = to_integral),
    GLSL(ftrunc, Trunc, .expand = to_integral),
    GLSL(fround, RoundEven, .expand = to_integral),
    GLSL(fsqrt, Sqrt),
    GLSL(frsq, InverseSqrt),
    GLSL(fexp2, Exp2, .expand = in_f32),
    GLSL(flog2, Log2, .expand = in_f32),
    GLSL(fsin, Sin, .expand = in_f32),
    GLSL(fcos, Cos, .expand = in_f32),
    GLSL(ftan, Tan, .expand = in_f32),
    GLSL(fasin, Asin, .expand = in_f32),
    GLSL(facos, Acos, .expand = in_f32),
    GLSL(fatan, Atan, .expand = in_f32),
    GLSL(fsinh, Sinh, .expand = odd_hyperbolic),
    GLSL(fcosh, Cosh, .expand = in_f32),
    GLSL(ftanh, Tanh, .expand = odd_hyperbolic),
    CORE(feq, FOrdEqual),
    CORE(fne, FUnordNotEqual),
    CORE(flt, FOrdLessThan),
    CORE(fle, FOrdLessThanEqual),
    CORE(u2u, UConvert, .expand = convert),
    CORE(i2i, SConvert, .expand = convert),
    CORE(u2f, ConvertUToF, .expand = convert),
    CORE(i2f, ConvertSToF, .expand = convert),
    CORE(f2u, ConvertFToU, .expand = float_to_int),
    CORE(f2i, ConvertFToS, .expand = float_to_int),
    CORE(f2f, FConvert, .expand = convert),
    CORE(bitcast, Bitcast, .expand = convert),
    GLSL(pack_half, PackHalf2x16, .expand = pack_half),
    GLSL(unpack_half, UnpackHalf2x16, .expand = unpack_half),
    CORE(relax, CopyObject, .expand = relax),
};

bool spirv_has_alu(rf_op op)
{
    return rows[op].op || rows[op].glsl;
}

static SpvId operand(spirv_writer *w, const ir_inst *in, uint32_t i)
{
    return i < in->n_src ? spirv_value(w, in->src[i]) : 0;
}

static __attribute__((noinline)) SpvId expand(spirv_writer *w, const ir_inst *in, const alu_row *row, SpvId type)
{
    rf_type from = spirv_type_of(w, in->src[in->n_src - 1]);
    const operands o = {in, from, (rf_type)in->type, type, operand(w, in, 0), operand(w, in, 1), operand(w, in, 2)};
    return row->expand(w, row, &o);
}

void spirv_emit_alu(spirv_writer *w, const ir_inst *in)
{
    const alu_row *row = &rows[in->op];
    const SpvId type = spirv_type(w, (rf_type)in->type);
    const SpvOp op = row->bool_op && spirv_type_of(w, in->src[0]) == RF_BOOL ? row->bool_op : row->op;
    SpvId result;
    if (row->expand)
        result = expand(w, in, row, type);
    else if (op && in->n_src == 2)
        result = spirv_op(w, op, SPV_LIST(type, spirv_value(w, in->src[0]), spirv_value(w, in->src[1])));
    else if (op)
        result = spirv_op(w, op, (SpvId[]){type, operand(w, in, 0), operand(w, in, 1), operand(w, in, 2)},
                          1 + RF_MIN(in->n_src, 3u));
    else
        result = spirv_op(w, SpvOpExtInst, (SpvId[]){type, w->glsl, row->glsl, operand(w, in, 0), operand(w, in, 1)},
                          3 + RF_MIN(in->n_src, 2u));
    /* Without it, a driver may also drop a conversion to a narrower float and back. */
    const bool exact = in->flags & IR_PRECISE || in->op == RF_OP_f2f;
    if (exact && ir_is_float((rf_type)in->type) && in->op != RF_OP_select)
        SPV_DECORATE(w, result, NoContraction);
    w->ids[w->at] = result;
}
