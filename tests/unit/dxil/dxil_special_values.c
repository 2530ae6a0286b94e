/* What Direct3D's tables of special values ask of the float ops (11.3, 22.10; DXIL.rst), on every device, for operands
 * that are constant, the same in all lanes, and different in each. */
#include "base/number.h"
#include "ir/ir.h"
#include "support/bitcode.h"
#include "support/compute.h"

#include <math.h>
#include <string.h>

enum { CASES = 10, DENORMAL_CASES = 2 };

/* In `want`, a number that the tables do not fix. */
#define ANY 12345.0
#define INF INFINITY
#define PI_2 M_PI_2

/* The last two are denormal as an f32, and 0 as a half. */
static const double arguments[CASES] = {-INF, -300, -0x1p-14, -0.0, 0, 300, INF, NAN, -0x1p-140, 0x1p-140};

static const struct row {
    dxil_op op;
    double want[CASES - DENORMAL_CASES];
    bool any_zero; /* the table gives a zero no sign */
} rows[] = {
    {DXIL_OP_Saturate, {0, 0, 0, 0, 0, 1, 1, 0}, true},
    {DXIL_OP_Frc, {NAN, 0, 1 - 0x1p-14, 0, 0, 0, NAN, NAN}},
    {DXIL_OP_Round_ne, {-INF, -300, -0.0, -0.0, 0, 300, INF, NAN}},
    {DXIL_OP_Round_ni, {-INF, -300, -1, -0.0, 0, 300, INF, NAN}},
    {DXIL_OP_Round_pi, {-INF, -300, -0.0, -0.0, 0, 300, INF, NAN}},
    {DXIL_OP_Round_z, {-INF, -300, -0.0, -0.0, 0, 300, INF, NAN}},
    {DXIL_OP_Sqrt, {NAN, NAN, NAN, -0.0, 0, ANY, INF, NAN}},
    {DXIL_OP_Rsqrt, {NAN, NAN, NAN, -INF, INF, ANY, 0, NAN}},
    {DXIL_OP_Exp, {0, 0, ANY, 1, 1, INF, INF, NAN}},
    {DXIL_OP_Log, {NAN, NAN, NAN, -INF, -INF, ANY, INF, NAN}},
    {DXIL_OP_Sin, {NAN, ANY, ANY, -0.0, 0, ANY, NAN, NAN}},
    {DXIL_OP_Cos, {NAN, ANY, ANY, 1, 1, ANY, NAN, NAN}},
    {DXIL_OP_Tan, {NAN, ANY, ANY, -0.0, 0, ANY, NAN, NAN}},
    {DXIL_OP_Asin, {NAN, NAN, ANY, 0, 0, NAN, NAN, NAN}, true},
    {DXIL_OP_Acos, {NAN, NAN, ANY, PI_2, PI_2, NAN, NAN, NAN}},
    {DXIL_OP_Atan, {-PI_2, ANY, ANY, 0, 0, ANY, PI_2, NAN}, true},
    {DXIL_OP_Hsin, {-INF, -INF, ANY, 0, 0, INF, INF, NAN}, true},
    {DXIL_OP_Hcos, {INF, INF, ANY, 1, 1, INF, INF, NAN}},
    {DXIL_OP_Htan, {-1, -1, ANY, 0, 0, 1, 1, NAN}, true},
};

typedef enum operand_source { CONSTANT, UNIFORM, VARYING } operand_source;

static uint32_t bits_of(double x, rf_type type)
{
    return type == RF_F16 ? rf_double_to_half(x, false) : rf_float_bits((float)x);
}

static bc_value from_word(bitcode *m, bc_value word, rf_type type)
{
    return bc_cast(m, DXIL_BITCAST, type == RF_F16 ? bc_cast(m, DXIL_TRUNC, word, RF_I16) : word, type);
}

static bc_value to_word(bitcode *m, bc_value x, rf_type type)
{
    bc_value bits = bc_cast(m, DXIL_BITCAST, x, ir_int_type(type));
    return type == RF_F16 ? bc_cast(m, DXIL_ZEXT, bits, RF_I32) : bits;
}

/* Word `row * CASES + case` of u0 is a result. */
static const rf_shader *build(rf_job *job, const dxil_op *ops, uint32_t count, rf_type type, operand_source source,
                              const uint32_t words[CASES])
{
    bitcode *m = bc_create(job, source == VARYING ? CASES : 1);
    bc_value own = bc_binary(m, DXIL_MUL, BC_OP(m, FlattenedThreadIdInGroup, RF_I32, 0), bc_i32(m, 4));
    for (uint32_t k = 0; k < (source == VARYING ? 1 : CASES); k++) {
        bc_value at = source == VARYING ? own : bc_i32(m, 4 * k);
        bc_value x = source == CONSTANT ? bc_constant(m, type, words[k]) : from_word(m, bc_read(m, 1, at), type);
        for (uint32_t i = 0; i < count; i++) {
            bc_value result = to_word(m, bc_op(m, ops[i], type, &x), type);
            bc_write(m, 0, bc_binary(m, DXIL_ADD, at, bc_i32(m, 4 * CASES * i)), result);
        }
    }
    bc_return(m);
    return bc_load_shader(m);
}

static bool agrees(const struct row *row, double got, double want, rf_type type)
{
    if (want == ANY)
        return isfinite(got);
    if (isnan(want))
        return isnan(got);
    if (want == 0)
        return got == 0 && (row->any_zero || signbit(got) == signbit(want));
    return got == want || (want != rint(want) && fabs(got - want) < (type == RF_F16 ? 0x1p-10 : 0x1p-20));
}

static unsigned count_wrong(const test_target *t, rf_type type, const uint32_t got[][CASES])
{
    enum { MINUS_ZERO = 3 };
    unsigned wrong = 0;
    /* A Vulkan driver may keep denormals, as a shader allows unless it was compiled with -denorm ftz. */
    const bool flushes = type == RF_F16 || strncmp(t->name, "vulkan", strlen("vulkan")) != 0;
    for (const struct row *row = rows; row < rows + RF_COUNT(rows); row++) {
        for (unsigned k = 0; k < RF_COUNT(row->want) + (flushes ? DENORMAL_CASES : 0); k++) {
            const double want = row->want[k < RF_COUNT(row->want) ? k : k - RF_COUNT(row->want) + MINUS_ZERO];
            const double value = ir_float_value(type, got[row - rows][k], false);
            if (!agrees(row, value, want, type) && ++wrong)
                print_error("%s: %s of %s %g is %.9g, not %g\n", t->name, dxil_ops[row->op].name, rf_type_name(type),
                            arguments[k], value, want);
        }
    }
    return wrong;
}

JOB_TEST(special_values_give_what_the_tables_say)
{
    dxil_op ops[RF_COUNT(rows)];
    for (size_t i = 0; i < RF_COUNT(rows); i++)
        ops[i] = rows[i].op;
    unsigned wrong = 0;
    for (rf_type type = RF_F16; type <= RF_F32; type++) {
        uint32_t words[CASES];
        for (unsigned k = 0; k < CASES; k++)
            words[k] = bits_of(arguments[k], type);
        for (operand_source source = CONSTANT; source <= VARYING; source++) {
            const rf_shader *shader = build(job, ops, RF_COUNT(ops), type, source, words);
            for (const test_target *t = test_devices(); t->device; t++) {
                uint32_t got[RF_COUNT(rows)][CASES] = {0};
                assert_true(test_run(t, shader, 1, (test_buffer[]){{got, sizeof got}, {words, sizeof words}}, 2));
                wrong += count_wrong(t, type, got);
            }
        }
    }
    assert_int_equal(wrong, 0);
}

JOB_TEST(the_fraction_of_a_tiny_negative_number_is_below_one)
{
    for (rf_type type = RF_F16; type <= RF_F32; type++) {
        uint32_t words[CASES], want[CASES];
        for (int k = 0; k < CASES; k++) {
            words[k] = bits_of(-ldexp(1, type == RF_F16 ? -12 - k : -25 - 10 * k), type);
            want[k] = bits_of(1, type) - 1;
        }
        for (operand_source source = CONSTANT; source <= VARYING; source++) {
            const rf_shader *shader = build(job, (dxil_op[]){DXIL_OP_Frc}, 1, type, source, words);
            for (const test_target *t = test_devices(); t->device; t++) {
                uint32_t got[CASES] = {0};
                assert_true(test_run(t, shader, 1, (test_buffer[]){{got, sizeof got}, {words, sizeof words}}, 2));
                CHECK_WORDS(t, got, want, CASES);
            }
        }
    }
}
