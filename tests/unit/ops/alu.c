/* The ALU ops on every device: against values from the Direct3D specifications and from arithmetic, and against their
 * definition on every pair of edge values. */
#include "support/compute.h"

#include "base/number.h"
#include "ir/ir.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* An integer operand or result is its bits; a float one is its value. */
typedef struct example {
    rf_op op;
    rf_type from, to;
    long double operands[3], result;
} example;

#define ONES 0xffffffff
#define MIN32 0x80000000
#define ONES64 0xffffffffffffffff
#define MIN64 0x8000000000000000
#define PI 3.14159265358979323846
#define CONVERSION(op, from, to, result, ...)                 \
    {                                                         \
        RF_OP_##op, RF_##from, RF_##to, {__VA_ARGS__}, result \
    }
#define SAME(op, type, result, ...) CONVERSION(op, type, type, result, __VA_ARGS__)

/* clang-format off */
static const example examples[] = {
    SAME(iadd, I32, 1, ONES, 2), SAME(iadd, I16, 0x8000, 0x7fff, 1), SAME(iadd, I64, 0x100000000, ONES, 1),
    SAME(isub, I32, ONES, 0, 1), SAME(imul, I32, 1, ONES, ONES), SAME(imul, I16, 0, 256, 256),
    SAME(udiv, I32, 3, 7, 2), SAME(udiv, I32, ONES, 7, 0), SAME(udiv, I32, ONES, 0, 0), SAME(udiv, I64, ONES64, 1, 0),
    SAME(udiv, I32, 0x55555555, ONES, 3), SAME(urem, I32, ONES, 7, 0), SAME(urem, I32, 5, ONES, 10),
    SAME(idiv, I32, ONES - 2, ONES - 6, 2), SAME(idiv, I32, MIN32, MIN32, ONES), SAME(idiv, I32, ONES, 5, 0),
    SAME(idiv, I64, MIN64, MIN64, ONES64), SAME(irem, I32, ONES, ONES - 6, 2), SAME(irem, I32, 1, 7, ONES - 1),
    SAME(irem, I32, 0, MIN32, ONES), SAME(umul_high, I32, ONES - 1, ONES, ONES), SAME(imul_high, I32, 0, ONES, ONES),
    SAME(imul_high, I32, ONES, MIN32, 2), SAME(imin, I32, MIN32, MIN32, 1), SAME(imax, I16, 1, 0x8000, 1),
    SAME(umin, I32, 1, MIN32, 1), SAME(umax, I64, MIN64, MIN64, 1), SAME(iand, I32, 8, 12, 10),
    SAME(ior, I32, 14, 12, 10), SAME(ixor, I32, 6, 12, 10), SAME(inot, I16, 0xfffe, 1), SAME(inot, BOOL, 0, 1),
    SAME(ishl, I32, 2, 1, 33), SAME(ishl, I64, 0x200000000, 1, 33), SAME(ishl, I16, 2, 1, 17),
    SAME(ushr, I32, 1, MIN32, ONES), SAME(ushr, I32, 5, 5, 32), SAME(ishr, I32, ONES, MIN32, 31),
    SAME(ishr, I16, 0xc000, 0x8000, 1), SAME(bit_reverse, I32, 0x1e6a2c48, 0x12345678),
    SAME(bit_reverse, I16, 0xc000, 3), SAME(bit_reverse, I64, MIN64, 1), SAME(bit_count, I32, 13, 0x12345678),
    CONVERSION(bit_count, I64, I32, 64, ONES64), SAME(find_lsb, I32, ONES, 0), SAME(find_lsb, I32, 4, 0xf0),
    CONVERSION(find_lsb, I64, I32, 63, MIN64), CONVERSION(find_lsb, I16, I32, ONES, 0), SAME(find_msb, I32, ONES, 0),
    SAME(find_msb, I32, 28, 0x10000000), CONVERSION(find_msb, I64, I32, 32, 0x100000001),
    CONVERSION(make_u64, I32, I64, 0x2ffffffff, ONES, 2), CONVERSION(ieq, I64, BOOL, 0, 0x100000000, 0),
    CONVERSION(ine, I32, BOOL, 1, 1, 2), CONVERSION(ilt, I32, BOOL, 1, ONES, 0), CONVERSION(ile, I16, BOOL, 0, 0, 0x8000),
    CONVERSION(ult, I32, BOOL, 0, ONES, 0), CONVERSION(ule, I32, BOOL, 1, 5, 5), SAME(select, I32, 8, 0, 7, 8),
    SAME(select, F32, 0x1p-149, 1, 0x1p-149, 2),

    SAME(fadd, F32, 0x1p24, 0x1p24, 1), SAME(fadd, F32, 0x1p24 + 4, 0x1p24, 3), SAME(fadd, F16, 2048, 2048, 1),
    SAME(fadd, F16, INFINITY, 65504, 16), SAME(fadd, F64, 0x1p24 + 1, 0x1p24, 1), SAME(fsub, F32, NAN, INFINITY, INFINITY),
    SAME(fmul, F32, -0.0, -1, 0), SAME(fmul, F16, 0x1p-24, 0x1p-12, 0x1p-12), SAME(fdiv, F32, -INFINITY, -1, 0),
    SAME(fdiv, F32, 0.75, 3, 4), SAME(fdiv, F64, NAN, 0, 0), SAME(frem, F32, -1.5, -5.5, 2),
    SAME(ffma, F64, 0x1p-60, 1 + 0x1p-30, 1 + 0x1p-30, -1 - 0x1p-29), SAME(ffma, F32, 7, 2, 3, 1), SAME(fneg, F32, -0.0, 0),
    SAME(fabs, F16, 0, -0.0), SAME(fabs, F32, INFINITY, -INFINITY), SAME(fmin, F32, 2, NAN, 2), SAME(fmin, F32, 2, 2, NAN),
    SAME(fmax, F64, -3, NAN, -3), SAME(fmax, F16, -3, -3, NAN), SAME(fsat, F32, 0, NAN), SAME(fsat, F32, 1, INFINITY),
    SAME(fsat, F16, 0.25, 0.25), SAME(ffloor, F32, -1, -0.25), SAME(fceil, F32, -0.0, -0.25), SAME(ftrunc, F32, -2, -2.75),
    SAME(fround, F32, 2, 2.5), SAME(fround, F32, -4, -3.5), SAME(fround, F32, 0x1p23 + 1, 0x1p23 + 1),
    SAME(fround, F64, 4, 3.5), SAME(ftrunc, F64, 0x1p32, 0x1p32 + 0.75), SAME(ffloor, F64, -0x1p40 - 1, -0x1p40 - 0.25),
    SAME(fceil, F64, 0x1p51 + 1, 0x1p51 + 0.5), SAME(fceil, F64, -0.0, -0.75), SAME(fround, F64, 0x1p52 + 1, 0x1p52 + 1),
    SAME(fsqrt, F32, 1.5, 2.25), SAME(fsqrt, F32, NAN, -1), SAME(fsqrt, F32, -0.0, -0.0), SAME(frsq, F32, 0.25, 16),
    SAME(frsq, F32, INFINITY, 0), SAME(frsq, F32, 0, INFINITY), SAME(fexp2, F32, 0.125, -3), SAME(fexp2, F32, 0, -INFINITY),
    SAME(fexp2, F32, 1.41421356, 0.5), SAME(flog2, F32, 10, 1024), SAME(flog2, F32, -INFINITY, 0), SAME(flog2, F32, NAN, -1),
    SAME(fsin, F32, 0.5, PI / 6), SAME(fsin, F32, NAN, INFINITY), SAME(fcos, F32, 0.5, PI / 3), SAME(fcos, F16, 1, 0),
    SAME(ftan, F32, 1, PI / 4), SAME(fasin, F32, PI / 6, 0.5), SAME(fasin, F32, NAN, 2), SAME(facos, F32, PI, -1),
    SAME(fatan, F32, -PI / 2, -INFINITY), SAME(fsinh, F32, 0.75, M_LN2), SAME(fcosh, F32, 1.25, M_LN2),
    SAME(ftanh, F32, 0.6, M_LN2), SAME(ftanh, F32, 1, 200),
    CONVERSION(feq, F32, BOOL, 1, 0, -0.0), CONVERSION(feq, F32, BOOL, 0, NAN, NAN), CONVERSION(fne, F32, BOOL, 1, NAN, NAN),
    CONVERSION(flt, F16, BOOL, 0, NAN, 1), CONVERSION(fle, F64, BOOL, 1, -INFINITY, -INFINITY),

    CONVERSION(u2u, I64, I16, 0x5678, 0x112345678), CONVERSION(u2u, BOOL, I32, 1, 1), CONVERSION(i2i, BOOL, I32, ONES, 1),
    CONVERSION(i2i, I16, I64, ONES64, 0xffff), CONVERSION(u2f, I32, F32, 0x1p32, ONES), CONVERSION(u2f, I32, F16, 2052, 2051),
    CONVERSION(u2f, I64, F32, 0x1.000002p60, 0x1000001000000001), CONVERSION(i2f, I32, F32, -0x1p31, MIN32),
    CONVERSION(f2u, F32, I32, 0, -1), CONVERSION(f2u, F32, I32, 0, NAN), CONVERSION(f2u, F32, I32, ONES, 0x1p32),
    CONVERSION(f2u, F32, I32, 0xc0000000, 0x3p30), CONVERSION(f2u, F64, I64, ONES64, INFINITY),
    CONVERSION(f2i, F32, I32, ONES, -1.75), CONVERSION(f2i, F32, I32, 0x7fffffff, 0x1p31), CONVERSION(f2i, F32, I32, 0, NAN),
    CONVERSION(f2i, F32, I32, MIN32, -INFINITY), CONVERSION(f2i, F16, I16, 0x7fff, 40000),
    CONVERSION(f2f, F64, F32, 1, 1 + 0x1p-24), CONVERSION(f2f, F32, F16, 1025, 1024.75), CONVERSION(f2f, F16, F32, 0x1p-24, 0x1p-24),
    CONVERSION(bitcast, F32, I32, 0xbf800000, -1), CONVERSION(bitcast, I16, F16, 1, 0x3c00),
    CONVERSION(pack_half, F32, I32, 0x6400, 1024.75), CONVERSION(pack_half, F32, I32, 0x7bff, 100000),
    CONVERSION(pack_half, F32, I32, 0xfc00, -INFINITY), CONVERSION(pack_half, F32, I32, 1, 0x1p-24),
    SAME(relax, F32, 1 + 0x1p-20, 1 + 0x1p-20), SAME(relax, I16, 40000, 40000),
    CONVERSION(unpack_half, I32, F32, -2, 0x1234c000), CONVERSION(unpack_half, I32, F32, 0x1p-24, 1),
};
/* clang-format on */

static uint64_t bits_of(long double x, rf_type type)
{
    return type == RF_F16   ? rf_double_to_half((double)x, false)
           : type == RF_F32 ? rf_float_bits((float)x)
           : type == RF_F64 ? rf_double_bits((double)x)
                            : (uint64_t)x;
}

static double value_of(uint64_t bits, rf_type type)
{
    return type == RF_F16   ? rf_half_to_float((uint16_t)bits)
           : type == RF_F32 ? rf_bits_float((uint32_t)bits)
                            : rf_bits_double(bits);
}

static bool agrees(rf_op op, rf_type type, uint64_t got, uint64_t want)
{
    if (got == want || !ir_is_float(type))
        return got == want;
    double x = value_of(got, type), y = value_of(want, type);
    if (isnan(y) || (y == 0 && (op == RF_OP_fmin || op == RF_OP_fmax || op == RF_OP_fsat)))
        return isnan(y) ? isnan(x) : x == 0;
    return ir_ops[op].flags & IR_APPROX && isfinite(y) && fabs(x - y) <= 0.0008 * fmax(fabs(y), 1);
}

static unsigned operand_count(rf_op op)
{
    unsigned n = 0;
    while (ir_ops[op].operands[n])
        n++;
    return n;
}

static rf_type operand_type(const example *e, unsigned k)
{
    return e->op == RF_OP_select && k == 0 ? RF_BOOL : e->from;
}

/* Operands and results each take a slot of 8 bytes. */
static rf_val load_slot(rf_builder *b, rf_val buffer, rf_val slot, rf_type type)
{
    return test_load(b, buffer, rf_imul(b, slot, rf_u32(b, type == RF_BOOL ? 2 : 8 / ir_bytes(type))), type);
}

static void apply(rf_builder *b, const example *e, const rf_val *operands, rf_val out, rf_val slot)
{
    const rf_attrs *attrs = ir_ops[e->op].flags & IR_CONVERTS ? RF_WITH(.type = e->to) : NULL;
    rf_val result = rf_build(b, e->op, operands, operand_count(e->op), NULL, 0, attrs);
    test_store(b, out, rf_imul(b, slot, rf_u32(b, e->to == RF_BOOL ? 2 : 8 / ir_bytes(e->to))), result);
}

/* ---- The examples ---- */

typedef enum operand_source { CONSTANT, UNIFORM, VARYING } operand_source;
enum { LANES = 3 };

static rf_shader *build_examples(operand_source source)
{
    rf_builder *b = test_begin_kernel(LANES, 1, 1);
    rf_val in = test_buffer_handle(b, 0), out = test_buffer_handle(b, 1), id = test_thread_id(b);
    for (uint32_t i = 0; i < RF_COUNT(examples); i++) {
        const example *e = &examples[i];
        rf_val operands[3];
        for (uint32_t k = 0; k < operand_count(e->op); k++) {
            rf_type type = operand_type(e, k);
            rf_val slot = rf_u32(b, (3 * i + k) * LANES);
            operands[k] = source == CONSTANT ? rf_imm(b, type, bits_of(e->operands[k], type))
                                             : load_slot(b, in, source == VARYING ? rf_iadd(b, slot, id) : slot, type);
        }
        apply(b, e, operands, out, rf_iadd(b, id, rf_u32(b, i * LANES)));
    }
    return test_end_kernel(b);
}

static void check_examples(operand_source source)
{
    rf_shader *shader = build_examples(source);
    for (const test_target *t = test_devices(); t->device; t++) {
        uint64_t in[RF_COUNT(examples)][3][LANES], out[RF_COUNT(examples)][LANES] = {0};
        for (size_t i = 0; i < RF_COUNT(examples); i++)
            for (unsigned k = 0; k < 3 * LANES; k++)
                in[i][k % 3][k / 3] = bits_of(examples[i].operands[k % 3], operand_type(&examples[i], k % 3));
        if (!test_run(t, shader, 1, (test_buffer[]){{in, sizeof in}, {out, sizeof out}}, 2))
            continue;
        unsigned wrong = 0;
        for (size_t i = 0; i < RF_COUNT(examples); i++) {
            const example *e = &examples[i];
            uint64_t want = bits_of(e->result, e->to), got = out[i][i % LANES];
            if (!agrees(e->op, e->to, got, want) && ++wrong)
                print_error("%s: %s of %s %Lg, %Lg is 0x%" PRIx64 ", not 0x%" PRIx64 "\n", t->name, ir_ops[e->op].name,
                            rf_type_name(e->from), e->operands[0], e->operands[1], got, want);
        }
        assert_int_equal(wrong, 0);
    }
    rf_shader_destroy(shader);
}

TEST(every_op_has_an_example)
{
    bool seen[RF_ALU_END] = {0};
    for (size_t i = 0; i < RF_COUNT(examples); i++)
        seen[examples[i].op] = true;
    for (unsigned op = RF_OP_nop + 1; op < RF_ALU_END; op++)
        if (!seen[op])
            fail_msg("%s has no example", ir_ops[op].name);
}

TEST(examples_hold_for_constants)
{
    check_examples(CONSTANT);
}

TEST(examples_hold_for_uniform_values)
{
    check_examples(UNIFORM);
}

TEST(examples_hold_for_varying_values)
{
    check_examples(VARYING);
}

/* ---- Every pair of edge values, for the ops that are exact ---- */

enum { EDGES = 16, PAIRS = EDGES * EDGES };

static uint64_t edge(rf_type type, unsigned i)
{
    static const double reals[EDGES] = {0,    -0.0,  1,      -1,      0.5,      -2.5,      3.5, 0.1,
                                        -255, 65504, 0x1p31, -0x1p63, INFINITY, -INFINITY, NAN, 0x1p32};
    uint64_t top = (uint64_t)1 << (ir_bits(type) - 1);
    const uint64_t integers[EDGES] = {
        0, 1, 2, 3, 7, 15, 16, 31, 32, 65, top - 1, top, top + 1, UINT64_MAX, UINT64_MAX - 1, 0x9e3779b97f4a7c15};
    return ir_is_float(type) ? bits_of(reals[i], type) : integers[i] & rf_low_bits(ir_bits(type));
}

/* The op at this operand type, unless it has no such form. Division and square roots have a tolerance in Direct3D. */
static bool form_of(rf_op op, rf_type from, rf_type to, example *e)
{
    const ir_op_info *info = &ir_ops[op];
    char takes = info->operands[0], gives = info->results[0];
    bool fits = takes == 'i' ? from == RF_I32 : takes == 'f' ? from == RF_F32 : (takes == 'F') == ir_is_float(from);
    rf_type fixed = gives == 'b'   ? RF_BOOL
                    : gives == 'i' ? RF_I32
                    : gives == 'l' ? RF_I64
                    : gives == 'f' ? RF_F32
                                   : from;
    *e = (example){op, from, to};
    if (!fits || info->flags & IR_APPROX || operand_count(op) == 3 || op == RF_OP_bitcast || op == RF_OP_fdiv ||
        op == RF_OP_fsqrt || op == RF_OP_pack_half)
        return false;
    return info->flags & IR_CONVERTS ? (gives == 'F') == ir_is_float(to) : to == fixed;
}

static void check_edges(rf_type from)
{
    example forms[RF_ALU_END * 2];
    uint32_t count = 0;
    for (rf_op op = RF_OP_nop + 1; op < RF_ALU_END; op++)
        for (rf_type to = RF_BOOL; to <= RF_F64; to++)
            count += to != RF_I8 && (to != RF_BOOL || !(ir_ops[op].flags & IR_CONVERTS)) &&
                     form_of(op, from, to, &forms[count]);

    rf_builder *b = test_begin_kernel(PAIRS, 1, 1);
    rf_val in = test_buffer_handle(b, 0), out = test_buffer_handle(b, 1), id = test_thread_id(b), operands[3];
    operands[0] = load_slot(b, in, rf_udiv(b, id, rf_u32(b, EDGES)), from);
    operands[1] = load_slot(b, in, rf_urem(b, id, rf_u32(b, EDGES)), from);
    for (uint32_t i = 0; i < count; i++)
        apply(b, &forms[i], operands, out, rf_iadd(b, id, rf_u32(b, i * PAIRS)));
    rf_shader *shader = test_end_kernel(b);

    uint64_t edges[EDGES];
    for (unsigned i = 0; i < EDGES; i++)
        edges[i] = edge(from, i);
    for (const test_target *t = test_devices(); t->device; t++) {
        uint64_t *got = calloc((size_t)count * PAIRS, sizeof *got);
        bool ran =
            test_run(t, shader, 1, (test_buffer[]){{edges, sizeof edges}, {got, sizeof *got * count * PAIRS}}, 2);
        unsigned wrong = 0;
        for (uint32_t i = 0; ran && i < count * PAIRS; i++) {
            const example *e = &forms[i / PAIRS];
            const uint64_t src[3] = {edges[i / EDGES % EDGES], edges[i % EDGES]};
            uint64_t want = ir_evaluate(e->op, e->to, from, src, true);
            if (!agrees(e->op, e->to, got[i], want) && ++wrong < 10)
                print_error("%s: %s.%s of 0x%" PRIx64 ", 0x%" PRIx64 " is 0x%" PRIx64 ", not 0x%" PRIx64 "\n", t->name,
                            ir_ops[e->op].name, rf_type_name(e->to), src[0], src[1], got[i], want);
        }
        free(got);
        assert_int_equal(wrong, 0);
    }
    rf_shader_destroy(shader);
}

TEST(integer_edges)
{
    for (rf_type type = RF_I16; type <= RF_I64; type++)
        check_edges(type);
}

TEST(float_edges)
{
    for (rf_type type = RF_F16; type <= RF_F64; type++)
        check_edges(type);
}

TEST(a_conversion_to_a_narrower_float_and_back_rounds)
{
    rf_builder *b = test_begin_kernel(1, 1, 1);
    rf_val buffer = test_buffer_handle(b, 0), zero = rf_u32(b, 0);
    rf_val x = rf_buf_load(b, buffer, RF_NONE, zero, RF_WITH(.type = RF_F32));
    test_store(b, buffer, zero, rf_f2f(b, RF_F32, rf_f2f(b, RF_F16, x)));
    rf_shader *shader = test_end_kernel(b);
    for (const test_target *t = test_devices(); t->device; t++) {
        uint32_t got = rf_float_bits(1024.75f), want = rf_float_bits(1025);
        assert_true(test_run(t, shader, 1, &(test_buffer){&got, sizeof got}, 1));
        CHECK_WORDS(t, &got, &want, 1);
    }
    rf_shader_destroy(shader);
}
