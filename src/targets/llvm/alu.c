/* The ALU ops as LLVM instructions, for scalars and vectors. LLVM's undefined cases (division by zero, long shifts,
 * conversions out of range) are guarded here, and nothing needs a call into a maths library. */
#include "base/number.h"
#include "targets/llvm/unit.h"

#include <math.h>

static const struct mapping {
    enum { SPECIAL, BINARY, ICMP, FCMP, INTRINSIC } how;
    int code;
    const char *intrinsic;
} mappings[RF_ALU_END] = {
    [RF_OP_iadd] = {BINARY, LLVMAdd},
    [RF_OP_isub] = {BINARY, LLVMSub},
    [RF_OP_imul] = {BINARY, LLVMMul},
    [RF_OP_iand] = {BINARY, LLVMAnd},
    [RF_OP_ior] = {BINARY, LLVMOr},
    [RF_OP_ixor] = {BINARY, LLVMXor},
    [RF_OP_fadd] = {BINARY, LLVMFAdd},
    [RF_OP_fsub] = {BINARY, LLVMFSub},
    [RF_OP_fmul] = {BINARY, LLVMFMul},
    [RF_OP_fdiv] = {BINARY, LLVMFDiv},
    [RF_OP_ieq] = {ICMP, LLVMIntEQ},
    [RF_OP_ine] = {ICMP, LLVMIntNE},
    [RF_OP_ilt] = {ICMP, LLVMIntSLT},
    [RF_OP_ile] = {ICMP, LLVMIntSLE},
    [RF_OP_ult] = {ICMP, LLVMIntULT},
    [RF_OP_ule] = {ICMP, LLVMIntULE},
    [RF_OP_feq] = {FCMP, LLVMRealOEQ},
    [RF_OP_fne] = {FCMP, LLVMRealUNE},
    [RF_OP_flt] = {FCMP, LLVMRealOLT},
    [RF_OP_fle] = {FCMP, LLVMRealOLE},
    [RF_OP_imin] = {INTRINSIC, 2, "llvm.smin"},
    [RF_OP_imax] = {INTRINSIC, 2, "llvm.smax"},
    [RF_OP_umin] = {INTRINSIC, 2, "llvm.umin"},
    [RF_OP_umax] = {INTRINSIC, 2, "llvm.umax"},
    [RF_OP_bit_reverse] = {INTRINSIC, 1, "llvm.bitreverse"},
    [RF_OP_ffma] = {INTRINSIC, 3, "llvm.fma"},
    [RF_OP_fabs] = {INTRINSIC, 1, "llvm.fabs"},
    [RF_OP_ffloor] = {INTRINSIC, 1, "llvm.floor"},
    [RF_OP_fceil] = {INTRINSIC, 1, "llvm.ceil"},
    [RF_OP_ftrunc] = {INTRINSIC, 1, "llvm.trunc"},
    [RF_OP_fround] = {INTRINSIC, 1, "llvm.rint"},
    [RF_OP_fsqrt] = {INTRINSIC, 1, "llvm.sqrt"},
    [RF_OP_udiv] = {SPECIAL, LLVMUDiv},
    [RF_OP_urem] = {SPECIAL, LLVMURem},
    [RF_OP_idiv] = {SPECIAL, LLVMSDiv},
    [RF_OP_irem] = {SPECIAL, LLVMSRem},
    [RF_OP_ishl] = {SPECIAL, LLVMShl},
    [RF_OP_ushr] = {SPECIAL, LLVMLShr},
    [RF_OP_ishr] = {SPECIAL, LLVMAShr},
};

static LLVMValueRef call(const llvm_unit *u, const char *name, LLVMValueRef x, LLVMValueRef y, LLVMValueRef z)
{
    LLVMTypeRef type = llvm.TypeOf(x);
    return llvm_intrinsic(u, name, &type, 1, (LLVMValueRef[]){x, y, z}, z ? 3 : y ? 2 : 1);
}

static LLVMValueRef fcmp(const llvm_unit *u, LLVMRealPredicate how, LLVMValueRef x, LLVMValueRef y)
{
    return llvm.BuildFCmp(u->builder, how, x, y, "");
}

static LLVMValueRef convert(const llvm_unit *u, LLVMOpcode op, LLVMValueRef x, rf_type type)
{
    return llvm_cast(u, op, x, llvm_type_like(u, x, type));
}

static LLVMValueRef resize(const llvm_unit *u, LLVMValueRef x, rf_type from, rf_type to, bool is_signed)
{
    return convert(u, ir_bits(to) < ir_bits(from) ? LLVMTrunc : is_signed ? LLVMSExt : LLVMZExt, x, to);
}

static LLVMValueRef divide(const llvm_unit *u, LLVMOpcode op, rf_type type, LLVMValueRef x, LLVMValueRef y)
{
    const bool is_signed = op == LLVMSDiv || op == LLVMSRem, remainder = op == LLVMURem || op == LLVMSRem;
    LLVMTypeRef t = llvm.TypeOf(x);
    LLVMValueRef zero = llvm.ConstNull(t), ones = llvm.ConstAllOnes(t), result;
    LLVMValueRef by_zero = llvm_compare(u, LLVMIntEQ, y, zero), unsafe = by_zero;
    LLVMValueRef negates = is_signed ? llvm_compare(u, LLVMIntEQ, y, ones) : NULL;
    if (negates)
        unsafe = llvm_binary(u, LLVMOr, unsafe, negates);
    y = llvm_select(u, unsafe, llvm_int(u, t, 1), y);
    if (llvm_lanes(t) && ir_bits(type) <= 32 && !llvm.IsConstant(y)) {
        /* No CPU divides vectors of integers, but a double's quotient truncates to the right one. */
        LLVMValueRef numerator = convert(u, is_signed ? LLVMSIToFP : LLVMUIToFP, x, RF_F64);
        LLVMValueRef denominator = convert(u, is_signed ? LLVMSIToFP : LLVMUIToFP, y, RF_F64);
        result = llvm_cast(u, is_signed ? LLVMFPToSI : LLVMFPToUI, llvm_binary(u, LLVMFDiv, numerator, denominator), t);
        if (remainder)
            result = llvm_binary(u, LLVMSub, x, llvm_binary(u, LLVMMul, result, y));
    } else {
        result = llvm_binary(u, op, x, y);
    }
    if (negates && !remainder)
        result = llvm_select(u, negates, llvm_binary(u, LLVMSub, zero, x), result);
    return llvm_select(u, by_zero, ones, result);
}

static LLVMValueRef multiply_high(const llvm_unit *u, LLVMValueRef x, LLVMValueRef y, bool is_signed)
{
    x = resize(u, x, RF_I32, RF_I64, is_signed);
    LLVMValueRef product = llvm_binary(u, LLVMMul, x, resize(u, y, RF_I32, RF_I64, is_signed));
    return convert(u, LLVMTrunc, llvm_binary(u, LLVMLShr, product, llvm_int(u, llvm.TypeOf(x), 32)), RF_I32);
}

static LLVMValueRef find_bit(const llvm_unit *u, LLVMValueRef x, rf_type type, bool highest)
{
    LLVMValueRef zeros = call(u, highest ? "llvm.ctlz" : "llvm.cttz", x, llvm_constant(u, RF_BOOL, 0), NULL);
    zeros = resize(u, zeros, type, RF_I32, false);
    LLVMTypeRef word = llvm.TypeOf(zeros);
    if (highest)
        return llvm_binary(u, LLVMSub, llvm_int(u, word, ir_bits(type) - 1), zeros);
    return llvm_select(u, llvm_compare(u, LLVMIntEQ, x, llvm.ConstNull(llvm.TypeOf(x))), llvm.ConstAllOnes(word),
                       zeros);
}

/* For vectors, in the form of x86's min and max, which give y when either is NaN. */
static LLVMValueRef min_max(const llvm_unit *u, LLVMValueRef x, LLVMValueRef y, bool max)
{
    if (!llvm_lanes(llvm.TypeOf(x)))
        return call(u, max ? "llvm.maximumnum" : "llvm.minimumnum", x, y, NULL);
    LLVMValueRef chosen = llvm_select(u, fcmp(u, max ? LLVMRealOGT : LLVMRealOLT, x, y), x, y);
    return llvm_select(u, fcmp(u, LLVMRealUNO, y, y), x, chosen);
}

static LLVMValueRef saturate(const llvm_unit *u, LLVMValueRef x)
{
    LLVMValueRef zero = llvm.ConstNull(llvm.TypeOf(x)), one = llvm_real(u, llvm.TypeOf(x), 1);
    x = llvm_select(u, fcmp(u, LLVMRealOGT, x, zero), x, zero);
    return llvm_select(u, fcmp(u, LLVMRealOLT, x, one), x, one);
}

/* LLVM would take a vector's saturating conversion apart into lanes. */
static LLVMValueRef float_to_int(const llvm_unit *u, LLVMValueRef x, rf_type from, rf_type to, bool is_signed)
{
    if (from == RF_F16)
        x = convert(u, LLVMFPExt, x, RF_F32);
    LLVMTypeRef real = llvm.TypeOf(x), integer = llvm_type_like(u, x, to);
    if (!llvm_lanes(real))
        return llvm_intrinsic(u, is_signed ? "llvm.fptosi.sat" : "llvm.fptoui.sat", (LLVMTypeRef[]){integer, real}, 2,
                              &x, 1);
    unsigned magnitude = ir_bits(to) - is_signed;
    double limit = ldexp(1, (int)magnitude);
    LLVMValueRef least = llvm_real(u, real, is_signed ? -limit : 0);
    LLVMValueRef raised = llvm_select(u, fcmp(u, LLVMRealOGT, x, least), x, least);
    LLVMValueRef inside = llvm_cast(u, is_signed ? LLVMFPToSI : LLVMFPToUI, raised, integer);
    LLVMValueRef too_large = fcmp(u, LLVMRealOGE, x, llvm_real(u, real, limit));
    LLVMValueRef result = llvm_select(u, too_large, llvm_int(u, integer, rf_low_bits(magnitude)), inside);
    return is_signed ? llvm_select(u, fcmp(u, LLVMRealUNO, x, x), llvm.ConstNull(integer), result) : result;
}

/* By way of a float that is rounded to odd, so that the second rounding is the only one that counts. */
static LLVMValueRef double_to_half(const llvm_unit *u, LLVMValueRef x)
{
    LLVMValueRef bits = convert(u, LLVMBitCast, x, RF_I64), dropped = llvm_int(u, llvm.TypeOf(bits), rf_low_bits(29));
    LLVMValueRef sticky = llvm_binary(u, LLVMAdd, llvm_binary(u, LLVMAnd, bits, dropped), dropped);
    bits = llvm_binary(u, LLVMAnd, llvm_binary(u, LLVMOr, bits, sticky), llvm.BuildNot(u->builder, dropped, ""));
    return convert(u, LLVMFPTrunc, convert(u, LLVMFPTrunc, convert(u, LLVMBitCast, bits, RF_F64), RF_F32), RF_F16);
}

static LLVMValueRef float_to_float(const llvm_unit *u, LLVMValueRef x, rf_type from, rf_type to)
{
    return from == RF_F64 && to == RF_F16 ? double_to_half(u, x)
                                          : convert(u, to > from ? LLVMFPExt : LLVMFPTrunc, x, to);
}

static LLVMValueRef half_fma(const llvm_unit *u, const LLVMValueRef *src)
{
    LLVMValueRef wide[3];
    for (int i = 0; i < 3; i++)
        wide[i] = convert(u, LLVMFPExt, src[i], RF_F64);
    return double_to_half(u, call(u, "llvm.fma", wide[0], wide[1], wide[2]));
}

static LLVMValueRef special(const llvm_unit *u, unsigned op, rf_type type, rf_type src_type, const LLVMValueRef *src)
{
    LLVMValueRef x = src[0];
    const LLVMOpcode code = (LLVMOpcode)mappings[op].code;
    switch (op) {
    case RF_OP_udiv:
    case RF_OP_urem:
    case RF_OP_idiv:
    case RF_OP_irem: return divide(u, code, type, x, src[1]);
    case RF_OP_ishl:
    case RF_OP_ushr:
    case RF_OP_ishr:
        return llvm_binary(u, code, x, llvm_binary(u, LLVMAnd, src[1], llvm_int(u, llvm.TypeOf(x), ir_bits(type) - 1)));
    case RF_OP_umul_high:
    case RF_OP_imul_high: return multiply_high(u, x, src[1], op == RF_OP_imul_high);
    case RF_OP_inot: return llvm.BuildNot(u->builder, x, "");
    case RF_OP_bit_count: return resize(u, call(u, "llvm.ctpop", x, NULL, NULL), src_type, RF_I32, false);
    case RF_OP_find_lsb:
    case RF_OP_find_msb: return find_bit(u, x, src_type, op == RF_OP_find_msb);
    case RF_OP_make_u64: {
        LLVMValueRef high = convert(u, LLVMZExt, src[1], RF_I64);
        high = llvm_binary(u, LLVMShl, high, llvm_int(u, llvm.TypeOf(high), 32));
        return llvm_binary(u, LLVMOr, convert(u, LLVMZExt, x, RF_I64), high);
    }
    case RF_OP_select: return llvm_select(u, x, src[1], src[2]);
    case RF_OP_fneg: return llvm.BuildFNeg(u->builder, x, "");
    case RF_OP_fmin:
    case RF_OP_fmax: return min_max(u, x, src[1], op == RF_OP_fmax);
    case RF_OP_fsat: return saturate(u, x);
    case RF_OP_frsq: {
        rf_type work = type == RF_F16 ? RF_F32 : type;
        LLVMValueRef root = call(u, "llvm.sqrt", convert(u, LLVMFPExt, x, work), NULL, NULL);
        return convert(u, LLVMFPTrunc, llvm_binary(u, LLVMFDiv, llvm_real(u, llvm.TypeOf(root), 1), root), type);
    }
    case RF_OP_u2u:
    case RF_OP_i2i: return resize(u, x, src_type, type, op == RF_OP_i2i);
    case RF_OP_u2f:
    case RF_OP_i2f: /* every integer that is finite as a half is exact as a float */
        x = convert(u, op == RF_OP_i2f ? LLVMSIToFP : LLVMUIToFP, x, type == RF_F16 ? RF_F32 : type);
        return convert(u, LLVMFPTrunc, x, type);
    case RF_OP_f2u:
    case RF_OP_f2i: return float_to_int(u, x, src_type, type, op == RF_OP_f2i);
    case RF_OP_f2f: return float_to_float(u, x, src_type, type);
    case RF_OP_bitcast: return convert(u, LLVMBitCast, x, type);
    case RF_OP_relax: return x;
    case RF_OP_unpack_half:
        return convert(u, LLVMFPExt, convert(u, LLVMBitCast, convert(u, LLVMTrunc, x, RF_I16), RF_F16), RF_F32);
    default: rf_fail(u->job, RF_ERR_UNSUPPORTED, "this target has no %s of %s", ir_ops[op].name, rf_type_name(type));
    }
}

LLVMValueRef llvm_alu(const llvm_unit *u, unsigned op, rf_type type, rf_type src_type, bool precise,
                      const LLVMValueRef *src)
{
    const struct mapping *m = &mappings[op];
    switch (m->how) {
    case BINARY: {
        LLVMValueRef result = llvm_binary(u, (LLVMOpcode)m->code, src[0], src[1]);
        if (!precise && ir_is_float(type) && type != RF_F16 && op != RF_OP_fdiv && llvm.IsAInstruction(result))
            llvm.SetFastMathFlags(result, LLVMFastMathAllowContract);
        return result;
    }
    case ICMP: return llvm_compare(u, (LLVMIntPredicate)m->code, src[0], src[1]);
    case FCMP: return fcmp(u, (LLVMRealPredicate)m->code, src[0], src[1]);
    case INTRINSIC:
        if (op == RF_OP_ffma && type == RF_F16)
            return half_fma(u, src);
        return call(u, m->intrinsic, src[0], m->code > 1 ? src[1] : NULL, m->code > 2 ? src[2] : NULL);
    default: return special(u, op, type, src_type, src);
    }
}
