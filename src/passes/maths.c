/* Expands transcendental functions, half packing and `convert` into plain arithmetic, which vectorises at any width.
 * LLVM would take a vector apart, and call the C library for each lane: sinf eight times for one AVX2 register.
 *
 * The functions work in f32; f16 goes through it. Each polynomial is a minimax fit of the relative error on the range
 * that its comment gives, with every coefficient rounded to f32 before the later ones were fitted. Everything is built
 * precise, so all targets give the same bits. docs/using/maths.md lists the measured errors. */
#include "passes/passes.h"

#include "ir/emit.h"
#include "passes/convert.h"
#include "passes/polynomials.h"

#include <float.h>
#include <math.h>

#define SIGN_BIT 0x80000000u
#define LOG2_E_LOW 1.925963e-8

/* Adding this rounds a float below 2^22 to an integer, which is then in the sum's low bits. */
#define ROUNDER 0x1.8p23

#define POLYNOMIAL(b, x, ...) polynomial(b, x, (const float[]){__VA_ARGS__}, RF_COUNT(((const float[]){__VA_ARGS__})))

/* The coefficients start with the constant term. */
static rf_val polynomial(rf_builder *b, rf_val x, const float *coefficients, size_t count)
{
    rf_val sum = rf_f32(b, coefficients[count - 1]);
    for (size_t i = count - 1; i--;)
        sum = rf_ffma(b, sum, x, rf_f32(b, coefficients[i]));
    return sum;
}

static rf_val scale_and_add(rf_builder *b, rf_val x, double factor, rf_val addend)
{
    return rf_ffma(b, x, rf_f32(b, factor), addend);
}

/* x, negated where the top bit of `bits` is set. */
static rf_val flip_sign(rf_builder *b, rf_val x, rf_val bits)
{
    rf_val sign = INT_OP(b, iand, bits, SIGN_BIT);
    return as_f32(b, rf_ixor(b, bits_of(b, x), sign));
}

static rf_val with_sign_of(rf_builder *b, rf_val size, rf_val x)
{
    return flip_sign(b, size, bits_of(b, x));
}

/* Unlike fmin and fmax, these two keep a NaN. */
static rf_val at_most(rf_builder *b, rf_val x, double limit)
{
    rf_val high = rf_f32(b, limit);
    return rf_select(b, rf_flt(b, high, x), high, x);
}

static rf_val at_least(rf_builder *b, rf_val x, double limit)
{
    rf_val low = rf_f32(b, limit);
    return rf_select(b, rf_flt(b, x, low), low, x);
}

/* ---- Exponentials and logarithms ---- */

/* 2^(fraction + n), for |fraction| <= 1/2 and n in the low bits of `rounded`. Two factors let it be a denormal. */
static rf_val power_of_two(rf_builder *b, rf_val fraction, rf_val rounded)
{
    rf_val power = POLYNOMIAL(b, fraction, EXP2_COEFFICIENTS);
    rf_val both = INT_OP(b, iadd, bits_of(b, rounded), 2 * 127), first = INT_OP(b, ushr, both, 1);
    power = rf_fmul(b, power, as_f32(b, INT_OP(b, ishl, first, 23)));
    return rf_fmul(b, power, as_f32(b, INT_OP(b, ishl, rf_isub(b, both, first), 23)));
}

static rf_val build_exp2(rf_builder *b, rf_val x)
{
    x = at_most(b, at_least(b, x, -160), 160);
    rf_val rounded = FLOAT_OP(b, fadd, x, ROUNDER);
    return power_of_two(b, rf_fsub(b, x, FLOAT_OP(b, fsub, rounded, ROUNDER)), rounded);
}

/* e^size / 2, which is finite wherever sinh and cosh are. */
static rf_val half_exp(rf_builder *b, rf_val size)
{
    size = at_most(b, size, 100);
    rf_val rounded = scale_and_add(b, size, LOG2_E_HIGH, rf_f32(b, ROUNDER));
    rf_val fraction = scale_and_add(b, size, LOG2_E_HIGH, FLOAT_ROP(b, fsub, ROUNDER, rounded));
    fraction = scale_and_add(b, size, LOG2_E_LOW, fraction);
    return power_of_two(b, fraction, FLOAT_OP(b, fsub, rounded, 1));
}

static rf_val build_log2(rf_builder *b, rf_val x, bool denormals)
{
    rf_val tiny = denormals ? FLOAT_OP(b, flt, x, FLT_MIN) : imm_bool(b, false);
    rf_val normal = rf_select(b, tiny, FLOAT_OP(b, fmul, x, 0x1p24), x), bits = bits_of(b, normal);
    rf_val exponent = INT_OP(b, ishr, INT_OP(b, isub, bits, SQRT_HALF_BITS), 23);
    rf_val f = FLOAT_OP(b, fsub, as_f32(b, rf_isub(b, bits, INT_OP(b, ishl, exponent, 23))), 1);
    rf_val rest = POLYNOMIAL(b, f, LOG2_COEFFICIENTS);
    rf_val whole = rf_i2f(b, RF_F32, rf_isub(b, exponent, zero_unless(b, tiny, rf_u32(b, 24))));
    rf_val result = rf_fadd(b, scale_and_add(b, f, LOG2_E_HIGH, rf_fmul(b, f, rest)), whole);

    rf_val ordinary = INT_OP(b, ult, INT_OP(b, isub, bits, 0x00800000), 0x7f000000);
    rf_val negative = INT_OP(b, ishr, bits, 31); /* all ones, which is a NaN */
    rf_val special = as_f32(b, rf_ior(b, bits, negative));
    rf_val is_zero = FLOAT_OP(b, flt, rf_fabs(b, normal), FLT_MIN);
    return rf_select(b, ordinary, result, rf_select(b, is_zero, rf_f32(b, -INFINITY), special));
}

static rf_val build_sinh(rf_builder *b, rf_val x)
{
    rf_val size = rf_fabs(b, x), square = rf_fmul(b, size, size), half = half_exp(b, size);
    rf_val series = POLYNOMIAL(b, square, 0.166667178f, 0.00833022315f, 0.000203766336f); /* [0, 1] */
    rf_val near = rf_ffma(b, rf_fmul(b, series, square), size, size);
    rf_val far = rf_fsub(b, half, FLOAT_ROP(b, fdiv, 0.25, half));
    return with_sign_of(b, rf_select(b, FLOAT_OP(b, flt, size, 1), near, far), x);
}

static rf_val build_cosh(rf_builder *b, rf_val x)
{
    rf_val half = half_exp(b, rf_fabs(b, x));
    return rf_fadd(b, half, FLOAT_ROP(b, fdiv, 0.25, half));
}

static rf_val build_tanh(rf_builder *b, rf_val x)
{
    rf_val size = rf_fabs(b, x), square = rf_fmul(b, size, size);
    rf_val series = /* [0, 0.625] */
        POLYNOMIAL(b, square, -0.333332837f, 0.133314863f, -0.0537431724f, 0.0206497088f, -0.00571620278f);
    rf_val near = rf_ffma(b, rf_fmul(b, series, square), size, size);
    rf_val denominator = FLOAT_OP(b, fadd, half_exp(b, rf_fadd(b, size, size)), 0.5);
    rf_val far = FLOAT_ROP(b, fsub, 1, FLOAT_ROP(b, fdiv, 1, denominator));
    return with_sign_of(b, rf_select(b, FLOAT_OP(b, flt, size, 0.625), near, far), x);
}

/* ---- Trigonometry ---- */

/* x is `quarters` quarter turns and a rest, whose sine and cosine these are. Value numbering shares them between the
 * sine and the cosine of one angle. */
typedef struct reduced_angle {
    rf_val quarters, sine, cosine;
} reduced_angle;

static reduced_angle reduce_angle(rf_builder *b, rf_val x)
{
    /* Every part is positive, which keeps the sign of a zero. */
    static const double half_pi[] = {0x1.921fb4p+0, 0x1.4442dp-24, 0x1.846988p-48};
    /* Floats from 2^22 on are too far apart to be angles, and count as zero. Infinity becomes NaN. */
    rf_val usable = FLOAT_OP(b, flt, rf_fabs(b, x), 0x1p22);
    rf_val rest = rf_select(b, usable, x, rf_fsub(b, x, x));
    rf_val rounded = scale_and_add(b, rest, M_2_PI, rf_f32(b, ROUNDER)), quarters = FLOAT_OP(b, fsub, rounded, ROUNDER);
    for (size_t i = 0; i < RF_COUNT(half_pi); i++)
        rest = scale_and_add(b, quarters, -half_pi[i], rest);
    rf_val square = rf_fmul(b, rest, rest); /* both on [-0.8, 0.8] */
    rf_val sine = rf_fmul(b, rest, POLYNOMIAL(b, square, 1, -0.166666538f, 0.0083320979f, -0.000195060231f));
    rf_val cosine = POLYNOMIAL(b, square, 1, -0.5f, 0.0416666418f, -0.00138871302f, 2.44120802e-05f);
    return (reduced_angle){bits_of(b, rounded), sine, cosine};
}

static rf_val is_even(rf_builder *b, rf_val n)
{
    return INT_OP(b, ieq, INT_OP(b, iand, n, 1), 0);
}

static rf_val build_sin(rf_builder *b, rf_val x)
{
    reduced_angle angle = reduce_angle(b, x);
    rf_val value = rf_select(b, is_even(b, angle.quarters), angle.sine, angle.cosine);
    return flip_sign(b, value, INT_OP(b, ishl, angle.quarters, 30));
}

static rf_val build_cos(rf_builder *b, rf_val x)
{
    reduced_angle angle = reduce_angle(b, x);
    rf_val value = rf_select(b, is_even(b, angle.quarters), angle.cosine, angle.sine);
    return flip_sign(b, value, INT_OP(b, ishl, INT_OP(b, iadd, angle.quarters, 1), 30));
}

static rf_val build_tan(rf_builder *b, rf_val x)
{
    rf_val sine = build_sin(b, x);
    return rf_fdiv(b, sine, build_cos(b, x));
}

static rf_val build_atan(rf_builder *b, rf_val x)
{
    rf_val size = rf_fabs(b, x), steep = FLOAT_ROP(b, flt, 1, size);
    rf_val t = rf_select(b, steep, FLOAT_ROP(b, fdiv, 1, size), size), square = rf_fmul(b, t, t);
    rf_val series = POLYNOMIAL(b, square, -0.333331525f, 0.199937686f, -0.142110243f, 0.106658928f, -0.0755199343f,
                               0.0432094261f, -0.0163665209f, 0.00292035984f); /* [0, 1] */
    rf_val angle = rf_ffma(b, rf_fmul(b, series, square), t, t);
    return with_sign_of(b, rf_select(b, steep, FLOAT_ROP(b, fsub, M_PI_2, angle), angle), x);
}

/* asin |x|, or where *folded is true, acos |x|, as 2 asin sqrt((1 - |x|) / 2). */
static rf_val folded_arcsine(rf_builder *b, rf_val x, rf_val *folded)
{
    rf_val size = rf_fabs(b, x), folded_square = scale_and_add(b, size, -0.5, rf_f32(b, 0.5));
    *folded = FLOAT_ROP(b, flt, 0.5, size);
    rf_val square = rf_select(b, *folded, folded_square, rf_fmul(b, size, size));
    rf_val t = rf_select(b, *folded, FLOAT_OP(b, fmul, rf_fsqrt(b, folded_square), 2), size);
    rf_val series = /* [0, 0.5] */
        POLYNOMIAL(b, square, 0.166667536f, 0.0749525204f, 0.0454760417f, 0.0241520926f, 0.0422117971f);
    return rf_ffma(b, rf_fmul(b, series, square), t, t);
}

static rf_val build_asin(rf_builder *b, rf_val x)
{
    rf_val folded, angle = folded_arcsine(b, x, &folded);
    return with_sign_of(b, rf_select(b, folded, FLOAT_ROP(b, fsub, M_PI_2, angle), angle), x);
}

static rf_val build_acos(rf_builder *b, rf_val x)
{
    rf_val folded, angle = with_sign_of(b, folded_arcsine(b, x, &folded), x);
    rf_val negative = FLOAT_OP(b, flt, x, 0);
    rf_val far = rf_fadd(b, angle, zero_unless(b, negative, rf_f32(b, M_PI)));
    return rf_select(b, folded, far, FLOAT_ROP(b, fsub, M_PI_2, angle));
}

/* ---- The remainder, exactly, in f32 or f64 ---- */

/* Long division. A step takes a multiple of the divisor off the rest, after scaling the divisor up until the quotient
 * is an exact integer. Operands within 2^20 of each other take one step. */
static rf_val build_rem(rf_builder *b, rf_val x, rf_val y)
{
    rf_type type = rf_type_of(b, x);
    rf_val size = rf_fabs(b, x), unit = rf_fabs(b, y), finite = FLOAT_OP(b, flt, size, INFINITY);
    rf_val valid = rf_iand(b, finite, FLOAT_ROP(b, flt, 0, unit)), remainder;
    rf_label done = rf_block(b), step = rf_loop(b, (rf_val[]){size, unit}, 2);
    rf_val rest = step, divisor = step + 1;
    rf_if(b, rf_inot(b, rf_iand(b, valid, rf_fle(b, unit, rest))));
    rf_break(b, done, &rest, 1);
    rf_end(b, NULL);
    rf_val larger = FLOAT_OP(b, fmul, divisor, 0x1p20), too_small = rf_fle(b, larger, rest);
    rf_val left = rf_ffma(b, rf_fneg(b, rf_ftrunc(b, rf_fdiv(b, rest, divisor))), divisor, rest);
    left = rf_fadd(b, left, zero_unless(b, FLOAT_OP(b, flt, left, 0), divisor));
    left = rf_select(b, too_small, rest, left);
    rf_continue(b, step, (rf_val[]){left, rf_select(b, too_small, larger, unit)}, 2);
    rf_end(b, NULL);
    rf_end(b, &remainder);
    rf_val negative = INT_OP(b, ilt, bits_of(b, x), 0);
    remainder = rf_select(b, negative, rf_fneg(b, remainder), remainder);
    return rf_select(b, valid, remainder, rf_imm_float(b, type, NAN));
}

/* ---- Halves in integers, for a target with no f16 ---- */

enum { HALF_REBIAS = (127 - 15) << 23, HALF_INFINITY = 0x7c00, HALF_SIGN = 0x8000, FLOAT_INFINITY = 0x7f800000 };

static rf_val build_pack_half(rf_builder *b, rf_val x)
{
    rf_val bits = bits_of(b, x), size = INT_OP(b, iand, bits, ~SIGN_BIT);
    rf_val half = INT_OP(b, ishr, INT_OP(b, isub, size, HALF_REBIAS), 13);
    rf_val denormal = rf_f2i(b, RF_I32, FLOAT_OP(b, fmul, as_f32(b, size), 0x1p24));
    rf_val is_normal = INT_ROP(b, ile, 0x400, half);
    half = rf_select(b, is_normal, INT_OP(b, imin, half, HALF_INFINITY - 1), denormal);
    rf_val is_nan = INT_ROP(b, ilt, FLOAT_INFINITY, size), payload = INT_OP(b, iand, INT_OP(b, ushr, size, 13), 0x7fff);
    rf_val special = rf_ior(b, payload, zero_unless(b, is_nan, rf_u32(b, 0x200)));
    half = rf_select(b, INT_OP(b, ilt, size, FLOAT_INFINITY), half, special);
    return rf_ior(b, half, INT_OP(b, iand, INT_OP(b, ushr, bits, 16), HALF_SIGN));
}

static rf_val build_unpack_half(rf_builder *b, rf_val half)
{
    rf_val size = INT_OP(b, iand, half, HALF_SIGN - 1);
    rf_val bits = INT_OP(b, iadd, INT_OP(b, ishl, size, 13), HALF_REBIAS), finite = INT_OP(b, ilt, size, HALF_INFINITY);
    rf_val normal = as_f32(b, rf_select(b, finite, bits, INT_OP(b, ior, bits, FLOAT_INFINITY)));
    rf_val denormal = FLOAT_OP(b, fmul, rf_i2f(b, RF_F32, size), 0x1p-24);
    rf_val value = rf_select(b, INT_OP(b, ilt, size, 0x400), denormal, normal);
    return flip_sign(b, value, INT_OP(b, ishl, half, 16));
}

/* ---- The pass ---- */

typedef struct maths_pass {
    const pass_op_set *ops;
    bool denormals;
} maths_pass;

static rf_val (*const builders[RF_ALU_END])(rf_builder *b, rf_val x) = {
    [RF_OP_fexp2] = build_exp2,
    [RF_OP_fsin] = build_sin,
    [RF_OP_fcos] = build_cos,
    [RF_OP_ftan] = build_tan,
    [RF_OP_fasin] = build_asin,
    [RF_OP_facos] = build_acos,
    [RF_OP_fatan] = build_atan,
    [RF_OP_fsinh] = build_sinh,
    [RF_OP_fcosh] = build_cosh,
    [RF_OP_ftanh] = build_tanh,
    [RF_OP_pack_half] = build_pack_half,
    [RF_OP_unpack_half] = build_unpack_half,
};

static bool can_expand(const ir_inst *in)
{
    return in->op == RF_OP_convert || (ir_is_alu(in->op) && (builders[in->op] || ir_ops[in->op].flags & IR_APPROX));
}

static rf_val expand(const ir_rewrite *r, const ir_inst *in, const rf_val *src)
{
    const maths_pass *pass = r->context;
    rf_builder *b = r->b;
    bool half = in->type == RF_F16;
    rf_val x = half ? rf_f2f(b, RF_F32, src[0]) : src[0], result;
    if (in->op == RF_OP_frem)
        result = build_rem(b, x, half ? rf_f2f(b, RF_F32, src[1]) : src[1]);
    else if (in->op == RF_OP_frsq)
        result = FLOAT_ROP(b, fdiv, 1, rf_fsqrt(b, x));
    else if (in->type == RF_F64)
        rf_fail(r->module->job, RF_ERR_UNSUPPORTED, "function %s: %s has no f64 form on this target", r->old->desc.name,
                ir_ops[in->op].name);
    else if (in->op == RF_OP_flog2)
        result = build_log2(b, x, pass->denormals && !half);
    else
        result = builders[in->op](b, x);
    return half ? rf_f2f(b, RF_F16, result) : result;
}

static bool lower_maths(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    const maths_pass *pass = r->context;
    if (!can_expand(in) || (in->op != RF_OP_convert && !pass->ops->has[in->op]))
        return false;
    bool was_precise = rf_set_precise(r->b, true);
    out[0] = in->op == RF_OP_convert ? pass_build_convert(r->b, in, src[0]) : expand(r, in, src);
    rf_set_precise(r->b, was_precise);
    return true;
}

void pass_lower_maths(ir_module *module, const pass_op_set *ops)
{
    maths_pass pass = {.ops = ops};
    for (uint32_t i = 0; i < module->functions.count; i++)
        pass.denormals |= module->functions.at[i].desc.denormals == RF_DENORMALS_PRESERVE;
    if (ir_module_has(module, can_expand))
        ir_rewrite_module(module, lower_maths, &pass);
}
