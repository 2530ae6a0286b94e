/* Denormal doubles, which Direct3D keeps, for a driver that may flush them, as lavapipe does.
 *
 * An op runs as it is, and again only if a denormal went in or may have come out. Then its operands are scaled into the
 * normal range, and the result is rounded back with integers. The exact error of the scaled op breaks the ties that its
 * own rounding has made. This needs only that +, -, * and / round to nearest on normal numbers. */
#include "devices/vulkan/adapt/control.h"
#include "ir/emit.h"

#include <float.h>
#include <math.h>

#define SIGN (UINT64_C(1) << 63)
#define UNIT (UINT64_C(1) << FRACTION_BITS) /* of the exponent */

enum { FRACTION_BITS = 52, BIAS = 1023, TOP = 2047 };
enum { LIFT = 64 }; /* 2 to this makes any denormal normal */
enum { FAR = 200 }; /* a term that is this many bits below another only breaks ties */
/* Lavapipe takes 14 ms to compile an op that is redone. A shader's later ones only notice a denormal. */
enum { MOST_REDONE = 128, MOST_SHARING = 32 };

/* ---- Bits ---- */

static rf_val as_f64(rf_builder *b, rf_val bits)
{
    return rf_bitcast(b, RF_F64, bits);
}

static rf_val exponent_of(rf_builder *b, rf_val x)
{
    return bits_at(b, bits_of(b, x), FRACTION_BITS, TOP);
}

static rf_val sign_of(rf_builder *b, rf_val x)
{
    return INT_OP(b, iand, bits_of(b, x), SIGN);
}

static rf_val size_of(rf_builder *b, rf_val x)
{
    return INT_OP(b, iand, bits_of(b, x), ~SIGN);
}

/* Whether it is not zero, and its exponent field is below the limit. */
static rf_val is_below(rf_builder *b, rf_val x, uint64_t limit)
{
    return INT_OP(b, ult, INT_OP(b, isub, size_of(b, x), 1), limit * UNIT - 1);
}

static rf_val with_exponent(rf_builder *b, rf_val x, rf_val exponent)
{
    rf_val rest = INT_OP(b, iand, bits_of(b, x), SIGN | (UNIT - 1));
    return as_f64(b, rf_ior(b, rest, INT_OP(b, ishl, exponent, FRACTION_BITS)));
}

/* A denormal times 2^LIFT; any other number as it is. */
static rf_val lifted(rf_builder *b, rf_val x)
{
    rf_val exponent = rf_imm(b, RF_I64, 1 + LIFT);
    rf_val implied = with_exponent(b, as_f64(b, sign_of(b, x)), exponent);
    rf_val product = rf_fsub(b, with_exponent(b, x, exponent), implied);
    return rf_select(b, is_below(b, x, 1), product, x);
}

/* ---- Scaled numbers ---- */

/* The number (value + error) * 2^scale, of which `value` is the rounded sum. Only the error's sign counts. */
typedef struct scaled {
    rf_val value, scale, error;
} scaled;

/* Of a finite number that is not zero. The value's size is from 1 to 2. */
static scaled split(rf_builder *b, rf_val x)
{
    rf_val normal = lifted(b, x);
    rf_val bias = INT_OP(b, iadd, zero_unless(b, is_below(b, x, 1), rf_imm(b, RF_I64, LIFT)), BIAS);
    rf_val value = with_exponent(b, normal, rf_imm(b, RF_I64, BIAS));
    return (scaled){value, rf_isub(b, exponent_of(b, normal), bias)};
}

/* The significand with two more bits, which are a quarter of a unit in the direction of the error. */
static rf_val in_quarters(rf_builder *b, scaled x)
{
    rf_val fraction = INT_OP(b, iand, bits_of(b, x.value), UNIT - 1);
    rf_val quarters = INT_OP(b, ishl, INT_OP(b, ior, fraction, UNIT), 2);
    if (!x.error)
        return quarters;
    rf_val signs = bits_of(b, x.value);
    signs = rf_ixor(b, signs, bits_of(b, x.error));
    rf_val step = INT_OP(b, ior, INT_OP(b, ishr, signs, 63), 1);
    return rf_iadd(b, quarters, zero_unless(b, FLOAT_OP(b, fne, x.error, 0), step));
}

static rf_val join(rf_builder *b, scaled x)
{
    rf_val exponent = rf_iadd(b, exponent_of(b, x.value), x.scale);
    rf_val shift = INT_OP(b, imin, INT_ROP(b, isub, 3, exponent), 62);
    rf_val quarters = in_quarters(b, x);
    rf_val odd = INT_OP(b, iand, rf_ushr(b, quarters, shift), 1);
    rf_val under_half = INT_OP(b, isub, INT_ROP(b, ishl, 1, INT_OP(b, isub, shift, 1)), 1);
    rf_val denormal = rf_ushr(b, rf_iadd(b, rf_iadd(b, quarters, odd), under_half), shift);

    rf_val normal = INT_OP(b, iand, bits_of(b, with_exponent(b, x.value, exponent)), ~SIGN);
    rf_val size = rf_select(b, INT_OP(b, ilt, exponent, 1), denormal, normal);
    rf_val infinite = rf_imm(b, RF_I64, TOP * UNIT);
    size = rf_select(b, INT_OP(b, ilt, exponent, TOP), size, infinite);
    size = zero_unless(b, FLOAT_OP(b, fne, x.value, 0), size);
    return as_f64(b, rf_ior(b, size, sign_of(b, x.value)));
}

/* ---- Sums and products with their errors, by Knuth and Dekker ---- */

static scaled exact_sum(rf_builder *b, rf_val x, rf_val y)
{
    rf_val sum = rf_fadd(b, x, y);
    rf_val of_y = rf_fsub(b, sum, x);
    rf_val x_error = rf_fsub(b, x, rf_fsub(b, sum, of_y));
    return (scaled){sum, .error = rf_fadd(b, x_error, rf_fsub(b, y, of_y))};
}

/* Two parts of 26 bits, any product of which is exact. */
static void halve(rf_builder *b, rf_val x, rf_val parts[2])
{
    parts[0] = as_f64(b, INT_OP(b, iand, INT_OP(b, iadd, bits_of(b, x), 1 << 26), -(1 << 27)));
    parts[1] = rf_fsub(b, x, parts[0]);
}

static scaled exact_product(rf_builder *b, rf_val x, rf_val y)
{
    rf_val xs[2], ys[2];
    halve(b, x, xs);
    halve(b, y, ys);
    rf_val product = rf_fmul(b, x, y);
    rf_val error = rf_fneg(b, product);
    for (int i = 0; i < 4; i++)
        error = rf_fadd(b, error, rf_fmul(b, xs[i / 2], ys[i % 2]));
    return (scaled){product, .error = error};
}

/* An inexact sum gets the neighbour whose last bit is 1, and can then be rounded again. */
static rf_val rounded_to_odd(rf_builder *b, scaled sum)
{
    rf_val low_bits = INT_OP(b, iand, in_quarters(b, sum), 3);
    rf_val toward_zero = rf_u2u(b, RF_I64, INT_OP(b, ieq, low_bits, 3));
    rf_val truncated = rf_isub(b, bits_of(b, sum.value), toward_zero);
    return as_f64(b, rf_ior(b, truncated, INT_OP(b, iand, low_bits, 1)));
}

/* ---- Ops on finite numbers, of which no factor is zero ---- */

static scaled multiply(rf_builder *b, const rf_val *src)
{
    const scaled x = split(b, src[0]);
    const scaled y = split(b, src[1]);
    scaled product = exact_product(b, x.value, y.value);
    product.scale = rf_iadd(b, x.scale, y.scale);
    return product;
}

static scaled divide(rf_builder *b, const rf_val *src)
{
    const scaled x = split(b, src[0]);
    const scaled y = split(b, src[1]);
    rf_val quotient = rf_fdiv(b, x.value, y.value);
    const scaled back = exact_product(b, quotient, y.value);
    rf_val rest = rf_fsub(b, rf_fsub(b, x.value, back.value), back.error);
    rf_val scale = rf_isub(b, x.scale, y.scale);
    return (scaled){quotient, scale, rf_fmul(b, rest, y.value)};
}

/* Boldo and Melquiond, "Emulation of FMA and correctly rounded sums". */
static scaled multiply_add(rf_builder *b, const rf_val *src)
{
    const scaled product = multiply(b, src);
    const scaled z = split(b, src[2]);
    rf_val has_z = INT_OP(b, ine, size_of(b, src[2]), 0);
    rf_val scale = rf_select(b, has_z, rf_imax(b, product.scale, INT_OP(b, isub, z.scale, FAR)), product.scale);
    rf_val above = INT_OP(b, imax, rf_isub(b, z.scale, scale), -FAR);
    rf_val addend = zero_unless(b, has_z, with_exponent(b, z.value, INT_OP(b, iadd, above, BIAS)));
    const scaled high = exact_sum(b, addend, product.value);
    scaled sum = exact_sum(b, high.value, rounded_to_odd(b, exact_sum(b, high.error, product.error)));
    sum.scale = scale;
    return sum;
}

/* ---- Ops on any numbers ---- */

static rf_val is_ordinary(rf_builder *b, rf_val x)
{
    return is_below(b, x, TOP);
}

static rf_val on_lifted(rf_builder *b, const ir_inst *in, const rf_val *src)
{
    rf_val operands[3];
    for (uint32_t i = 0; i < in->n_src; i++)
        operands[i] = lifted(b, src[i]);
    return ir_build_like(b, in, operands);
}

/* With a zero, an infinity or a NaN, the size of a denormal does not matter, unless it is added to zero. */
static rf_val redo_product(rf_builder *b, const ir_inst *in, const rf_val *src)
{
    rf_val special = on_lifted(b, in, src);
    rf_val ordinary = is_ordinary(b, src[0]);
    ordinary = rf_iand(b, ordinary, is_ordinary(b, src[1]));
    if (in->op != RF_OP_ffma)
        return rf_select(b, ordinary, join(b, (in->op == RF_OP_fmul ? multiply : divide)(b, src)), special);
    rf_val is_finite = INT_OP(b, ine, exponent_of(b, src[2]), TOP);
    rf_val result = rf_select(b, is_finite, join(b, multiply_add(b, src)), src[2]);
    special = rf_select(b, is_ordinary(b, special), src[2], special);
    return rf_select(b, ordinary, result, special);
}

/* Of two small numbers, and so exact. */
static rf_val redo_sum(rf_builder *b, const ir_inst *in, const rf_val *src)
{
    rf_val terms[2];
    for (int i = 0; i < 2; i++) {
        rf_val normal = FLOAT_OP(b, fmul, src[i], ldexp(1, LIFT));
        rf_val denormal = lifted(b, src[i]);
        terms[i] = rf_select(b, is_below(b, src[i], 1), denormal, normal);
    }
    rf_val sum = ir_build_like(b, in, terms);
    return join(b, (scaled){sum, rf_imm(b, RF_I64, (uint64_t)-LIFT)});
}

static bool is_arithmetic(const ir_inst *in)
{
    return in->type == RF_F64 && (in->op == RF_OP_fadd || in->op == RF_OP_fsub || in->op == RF_OP_fmul ||
                                  in->op == RF_OP_fdiv || in->op == RF_OP_ffma);
}

static bool is_sum(const ir_inst *in)
{
    return in->op == RF_OP_fadd || in->op == RF_OP_fsub;
}

/* What comes straight from the driver's arithmetic has been looked at already. */
static rf_val takes_denormal(rf_builder *b, const ir_inst *in, const rf_val *src)
{
    rf_val any = imm_bool(b, false);
    for (uint32_t i = 0; i < in->n_src; i++)
        if (!is_arithmetic(&ir_builder_function(b)->insts[src[i]]))
            any = rf_ior(b, any, is_below(b, src[i], 1));
    return any;
}

/* Scaled by 2^53, a result that does not round to zero is normal. The scaling overflows only beside a large result. */
static rf_val gives_denormal(rf_builder *b, const ir_inst *in, const rf_val *src)
{
    enum { BITS = FRACTION_BITS + 1 };
    rf_val operands[3];
    for (uint32_t i = 0; i < in->n_src; i++)
        operands[i] = i == 1 && !is_sum(in) ? src[i] : FLOAT_OP(b, fmul, src[i], ldexp(1, BITS));
    rf_val size = rf_fabs(b, ir_build_like(b, in, operands));
    rf_val is_tiny = FLOAT_OP(b, flt, size, ldexp(DBL_MIN, BITS));
    return rf_iand(b, is_tiny, FLOAT_OP(b, fne, size, 0));
}

static rf_val is_in_doubt(rf_builder *b, const ir_inst *in, const rf_val *src, rf_val result)
{
    rf_val matters = takes_denormal(b, in, src);
    if (is_sum(in) && !known_to_be(b, matters, false))
        matters = rf_iand(b, matters, FLOAT_OP(b, flt, rf_fabs(b, result), ldexp(DBL_MIN, LIFT)));
    return rf_ior(b, matters, gives_denormal(b, in, src));
}

static void refuse_run_if(const vk_adapting *a, rf_val condition)
{
    rf_builder *b = a->b;
    rf_if(b, condition);
    rf_val control = vk_extra_handle(a, VK_BINDING_CONTROL);
    rf_val at = rf_u32(b, offsetof(vk_control, lost_denormals));
    rf_buf_store(b, control, RF_NONE, at, (rf_val[]){rf_u32(b, true)}, 1, NULL);
    rf_end(b, NULL);
}

static bool more_arithmetic_follows(const ir_rewrite *r)
{
    for (const ir_inst *in = &r->old->insts[r->at + 1]; in < r->old->insts + r->old->n_insts; in++) {
        if (is_arithmetic(in))
            return true;
        if (ir_is(in, IR_FLOW | IR_ENDS) || in->op == RF_OP_demote)
            break;
    }
    return false;
}

/* Branches are what lavapipe is slow to compile, so the ops of a stretch of straight code share one. */
static void note_doubt(const ir_rewrite *r, rf_val doubt)
{
    vk_adapting *a = r->context;
    a->doubt = a->doubt ? rf_ior(a->b, a->doubt, doubt) : doubt;
    if (a->double_ops % MOST_SHARING && more_arithmetic_follows(r))
        return;
    refuse_run_if(a, a->doubt);
    a->doubt = RF_NONE;
}

static rf_val compute(const ir_rewrite *r, const ir_inst *in, const rf_val *src)
{
    vk_adapting *a = r->context;
    rf_builder *b = a->b;
    rf_val result = ir_build_like(b, in, src);
    if (++a->double_ops > MOST_REDONE) {
        note_doubt(r, is_in_doubt(b, in, src, result));
        return result;
    }
    rf_label done = rf_block(b);
    rf_if(b, is_in_doubt(b, in, src, result));
    rf_val again = (is_sum(in) ? redo_sum : redo_product)(b, in, src);
    rf_break(b, done, &again, 1);
    rf_end(b, NULL);
    rf_break(b, done, &result, 1);
    rf_end(b, &result);
    return result;
}

/* Two numbers without an exponent compare as they do when lifted, and a flushed one compares rightly with any other. */
static rf_val compare(rf_builder *b, rf_op op, rf_val x, rf_val y)
{
    rf_val exponents = exponent_of(b, x);
    exponents = rf_ior(b, exponents, exponent_of(b, y));
    rf_val both_tiny = INT_OP(b, ieq, exponents, 0);
    x = rf_select(b, both_tiny, lifted(b, x), x);
    y = rf_select(b, both_tiny, lifted(b, y), y);
    return build_binary(b, op, x, y);
}

static rf_val choose(rf_builder *b, bool least, rf_val x, rf_val y)
{
    rf_val wins = compare(b, RF_OP_flt, least ? x : y, least ? y : x);
    wins = rf_ior(b, wins, rf_fne(b, y, y));
    rf_val bits = bits_of(b, x);
    return as_f64(b, rf_select(b, wins, bits, bits_of(b, y)));
}

static rf_val root(rf_builder *b, const ir_inst *in, const rf_val *src)
{
    rf_val result = on_lifted(b, in, src);
    rf_val unlifted = FLOAT_OP(b, fmul, result, ldexp(1, in->op == RF_OP_fsqrt ? -LIFT / 2 : LIFT / 2));
    return rf_select(b, is_below(b, src[0], 1), unlifted, result);
}

/* In whatever order a wave multiplies, no product is less than that of its factors below 1. */
static rf_val product_may_vanish(rf_builder *b, rf_val x)
{
    rf_val halvings = rf_u2u(b, RF_I32, INT_ROP(b, isub, BIAS, exponent_of(b, x)));
    halvings = zero_unless(b, is_below(b, x, BIAS), halvings);
    return INT_ROP(b, ule, BIAS, rf_wave_reduce(b, halvings, RF_WITH(.op = RF_OP_iadd)));
}

/* For an op that is not redone: whether a denormal could come from its operands. */
static rf_val may_lose_denormal(rf_builder *b, const ir_inst *in, const rf_val *src)
{
    const rf_op op = in->op == RF_OP_frem || in->op == RF_OP_wave_all_equal ? (rf_op)in->op : IR_ATTR(in, op);
    if (op == RF_OP_fmul)
        return product_may_vanish(b, src[0]);
    const uint64_t limit = op == RF_OP_fadd || op == RF_OP_frem ? FRACTION_BITS + 1 : 1;
    rf_val any = is_below(b, src[0], limit);
    return op == RF_OP_frem ? rf_ior(b, any, is_below(b, src[1], limit)) : any;
}

static rf_val lower(const ir_rewrite *r, const ir_inst *in, const rf_val *src)
{
    const vk_adapting *a = r->context;
    rf_builder *b = a->b;
    if (is_arithmetic(in))
        return compute(r, in, src);
    switch (in->op) {
    case RF_OP_feq:
    case RF_OP_fne:
    case RF_OP_flt:
    case RF_OP_fle: return compare(b, (rf_op)in->op, src[0], src[1]);
    case RF_OP_fmin:
    case RF_OP_fmax: return choose(b, in->op == RF_OP_fmin, src[0], src[1]);
    case RF_OP_fsat: {
        rf_val result = rf_fsat(b, src[0]);
        return rf_select(b, INT_OP(b, ult, bits_of(b, src[0]), UNIT), src[0], result);
    }
    case RF_OP_fsqrt:
    case RF_OP_frsq: return root(b, in, src);
    case RF_OP_ffloor:
    case RF_OP_fceil: return on_lifted(b, in, src);
    case RF_OP_convert: return in->type == RF_F64 ? RF_NONE : on_lifted(b, in, src);
    case RF_OP_frem:
    case RF_OP_wave_all_equal:
    case RF_OP_wave_reduce:
    case RF_OP_wave_prefix:
    case RF_OP_wave_multi_prefix: refuse_run_if(a, may_lose_denormal(b, in, src)); return RF_NONE;
    default: return RF_NONE;
    }
}

bool vk_adapt_double_op(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    const vk_adapting *a = r->context;
    if (!in->n_src || !src[0] || rf_type_of(r->b, src[0]) != RF_F64 ||
        vk_keeps_denormal_doubles(a->variant->program->device->state))
        return false;
    const bool was_precise = rf_set_precise(r->b, true);
    rf_val result = lower(r, in, src);
    rf_set_precise(r->b, was_precise);
    if (result)
        *out = result;
    return result;
}
