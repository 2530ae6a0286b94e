/* The generated transcendentals against libm in double precision, and the other expansions against the interpreter. */
#include "support/table.h"

#include "base/number.h"
#include "ir/emit.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 1 << 15, HALVES = 1 << 16 };

static double inverse_sqrt(double x)
{
    return 1 / sqrt(x);
}

static const struct function {
    rf_op op;
    double (*exact)(double);
    double ulps;
    double domain; /* the bound holds for arguments up to this size */
} functions[] = {
    {RF_OP_fexp2, exp2, 1.1, INFINITY}, {RF_OP_flog2, log2, 1.3, INFINITY}, {RF_OP_frsq, inverse_sqrt, 1.5, INFINITY},
    {RF_OP_fsin, sin, 2, 1e5},          {RF_OP_fcos, cos, 2, 1e5},          {RF_OP_ftan, tan, 4, 1e5},
    {RF_OP_fasin, asin, 2.5, INFINITY}, {RF_OP_facos, acos, 1.5, INFINITY}, {RF_OP_fatan, atan, 2, INFINITY},
    {RF_OP_fsinh, sinh, 2.2, INFINITY}, {RF_OP_fcosh, cosh, 2, INFINITY},   {RF_OP_ftanh, tanh, 1.6, INFINITY},
};

/* Special values, then by turns any bits at all and numbers of ordinary sizes. */
static float argument(uint64_t *seed, uint32_t i)
{
    static const float special[] = {0,       1,   0.5f, 2,   INFINITY, NAN,   FLT_MAX,       FLT_MIN,     1e-45f,
                                    127.99f, 128, 149,  150, 89.4f,    89.5f, (float)M_PI_2, (float)M_PI, 0.625f};
    if (i < 2 * RF_COUNT(special))
        return i % 2 ? -special[i / 2] : special[i / 2];
    uint64_t random = test_random(seed);
    return i % 2 ? rf_bits_float((uint32_t)random) : ldexpf((float)(int32_t)random, (int)(random >> 32 & 7) * 2 - 33);
}

static rf_val float_arguments(table *t, uint64_t seed, uint64_t **cells)
{
    rf_val x = table_input(t, RF_F32, cells);
    for (uint32_t i = 0; i < t->rows; i++)
        (*cells)[i] = rf_float_bits(argument(&seed, i));
    return x;
}

/* Special values and the signs of zeros must be right. */
static double ulps_off(double got, double exact, rf_type type)
{
    int precision = type == RF_F16 ? 11 : 24, least = type == RF_F16 ? -13 : -125, exponent;
    double rounded = type == RF_F16 ? rf_half_to_float(rf_double_to_half(exact, false)) : (float)exact;
    if (isnan(exact) || isnan(got))
        return isnan(exact) && isnan(got) ? 0 : INFINITY;
    if (isinf(rounded) || exact == 0)
        return got == rounded && signbit(got) == signbit(rounded) ? 0 : INFINITY;
    frexp(exact, &exponent);
    return fabs(got - exact) / ldexp(1, RF_MAX(exponent, least) - precision);
}

static void check_functions(table *t, rf_val x, const uint64_t *cells, rf_type type)
{
    for (size_t f = 0; f < RF_COUNT(functions); f++)
        table_output(t, rf_build(t->b, functions[f].op, &x, 1, NULL, 0, NULL), 1);
    for (const test_target *target = test_lowering_devices() + 1; target->device; target++) {
        table_result result = table_run(t, target);
        for (const struct function *f = functions; f < functions + RF_COUNT(functions); f++) {
            double worst = 0;
            for (uint32_t i = 0; i < t->rows; i++) {
                double at = type == RF_F16 ? rf_half_to_float((uint16_t)cells[i]) : rf_bits_float((uint32_t)cells[i]);
                double got = table_value(t, &result, (uint32_t)(f - functions), i);
                bool bounded = !(isfinite(at) && fabs(at) > f->domain);
                double error = bounded ? ulps_off(got, f->exact(at), type) : 0;
                bool sane = bounded || f->op == RF_OP_ftan || fabs(got) <= 1;
                if (error > (type == RF_F16 ? 0.501 : f->ulps) || !sane)
                    fail_msg("%s: %s(%a) is %a, %g ULP off", target->name, ir_ops[f->op].name, at, got, error);
                worst = fmax(worst, error);
            }
            if (getenv("REFRACT_TEST_VERBOSE"))
                print_message("%s: %s.%s: %.2f ULP\n", target->name, ir_ops[f->op].name, rf_type_name(type), worst);
        }
    }
}

JOB_TEST(float_functions_are_within_their_bounds)
{
    uint64_t *cells;
    table *t = table_begin(job, ROWS, RF_DENORMALS_PRESERVE);
    rf_val x = float_arguments(t, 1, &cells);
    check_functions(t, x, cells, RF_F32);
}

/* Some targets have code of their own for when denormals are flushed. */
JOB_TEST(exp2_and_log2_on_cpu_do_not_change_with_flushing)
{
    table *tables[2];
    uint64_t *cells;
    for (int flushes = 0; flushes < 2; flushes++) {
        table *t = tables[flushes] = table_begin(job, ROWS, flushes ? RF_DENORMALS_FLUSH : RF_DENORMALS_PRESERVE);
        rf_val x = float_arguments(t, 1, &cells);
        table_output(t, rf_fexp2(t->b, x), 1);
        table_output(t, rf_flog2(t->b, x), 1);
    }
    for (const test_target *target = test_devices(); target->device; target++) {
        if (strncmp(target->name, "cpu", 3) != 0)
            continue;
        const table_result kept = table_run(tables[0], target), flushed = table_run(tables[1], target);
        for (uint32_t i = 0; i < 2 * ROWS; i++) {
            const uint32_t row = i / 2, is_log = i % 2;
            const float at = rf_bits_float((uint32_t)cells[row]);
            double want = table_value(tables[0], &kept, is_log, row);
            want = is_log && fabsf(at) < FLT_MIN ? -INFINITY : fabs(want) < FLT_MIN ? 0 : want;
            const double got = table_value(tables[1], &flushed, is_log, row);
            if (got != want && !(isnan(got) && isnan(want)))
                fail_msg("%s: %s(%a) is %a, not %a", target->name, is_log ? "log2" : "exp2", at, got, want);
        }
    }
}

JOB_TEST(the_estimated_rsqrt_on_cpu_is_within_its_bound)
{
    uint64_t *cells;
    table *t = table_begin(job, ROWS, RF_DENORMALS_FLUSH);
    table_output(t, rf_frsq(t->b, float_arguments(t, 1, &cells)), 1);
    for (const test_target *target = test_devices(); target->device; target++) {
        if (strncmp(target->name, "cpu", 3) != 0)
            continue;
        const table_result result = table_run(t, target);
        for (uint32_t row = 0; row < ROWS; row++) {
            const float at = rf_bits_float((uint32_t)cells[row]), flushed = fabsf(at) < FLT_MIN ? at * 0 : at;
            const double got = table_value(t, &result, 0, row);
            if (ulps_off(got, inverse_sqrt(flushed), RF_F32) > 2)
                fail_msg("%s: rsqrt(%a) is %a", target->name, at, got);
        }
    }
}

static rf_val every_half(table *t, rf_type type, uint64_t **cells)
{
    rf_val x = table_input(t, type, cells);
    for (uint32_t i = 0; i < HALVES; i++)
        (*cells)[i] = i;
    return x;
}

JOB_TEST(every_half_gives_the_nearest_result)
{
    uint64_t *cells;
    table *t = table_begin(job, HALVES, RF_DENORMALS_ANY);
    rf_val x = every_half(t, RF_F16, &cells);
    check_functions(t, x, cells, RF_F16);
}

static void check_equal_to_interpreter(table *t)
{
    table_result want = table_run(t, test_devices());
    for (const test_target *target = test_lowering_devices() + 1; target->device; target++) {
        table_result got = table_run(t, target);
        for (uint32_t column = 0; column < t->outputs; column++) {
            for (uint32_t row = 0; row < t->rows; row++) {
                double x = table_value(t, &got, column, row), y = table_value(t, &want, column, row);
                if (!(isnan(x) && isnan(y)) && rf_double_bits(x) != rf_double_bits(y))
                    fail_msg("%s: output %u of 0x%llx is %a, not %a", target->name, column,
                             (unsigned long long)t->input[row], x, y);
            }
        }
    }
}

JOB_TEST(remainders_are_exact)
{
    static const rf_type types[] = {RF_F16, RF_F32, RF_F64};
    uint64_t *cells, seed = 2;
    table *t = table_begin(job, 512, RF_DENORMALS_PRESERVE);
    rf_val x = float_arguments(t, 3, &cells), y = table_input(t, RF_F32, &cells);
    for (uint32_t i = 0; i < t->rows; i++)
        cells[i] = rf_float_bits(argument(&seed, (uint32_t)test_random(&seed) % 100));
    for (size_t i = 0; i < RF_COUNT(types); i++) {
        rf_val dividend = rf_f2f(t->b, types[i], x);
        table_output(t, rf_frem(t->b, dividend, rf_f2f(t->b, types[i], y)), 1);
    }
    check_equal_to_interpreter(t);
}

JOB_TEST(halves_pack_and_unpack_exactly)
{
    uint64_t *cells;
    table *t = table_begin(job, HALVES, RF_DENORMALS_ANY);
    rf_val x = float_arguments(t, 4, &cells);
    table_output(t, rf_unpack_half(t->b, rf_pack_half(t->b, x)), 1);
    table_output(t, rf_unpack_half(t->b, every_half(t, RF_I32, &cells)), 1);
    check_equal_to_interpreter(t);
}

/* LLVM knows these while it compiles the CPU's code. */
JOB_TEST(floats_made_of_lane_indices_are_flushed)
{
    table *t = table_begin(job, TABLE_GROUP, RF_DENORMALS_FLUSH);
    rf_builder *b = t->b;
    rf_set_precise(b, true);
    rf_val lane = rf_sysval(b, RF_WITH(.sysval = RF_SV_lane)), tiny = as_f32(b, lane);
    table_output(t, FLOAT_OP(b, fmul, FLOAT_OP(b, fmul, rf_u2f(b, RF_F32, lane), 1e-20), 1e-21), 1);
    table_output(t, FLOAT_OP(b, fne, tiny, 0), 1);
    table_output(t, rf_fceil(b, tiny), 1);
    table_output(t, rf_wave_reduce(b, rf_f32(b, 1e-40f), RF_WITH(.op = RF_OP_fadd)), 1);
    for (const test_target *target = test_devices(); target->device; target++) {
        if (strncmp(target->name, "cpu", 3) != 0)
            continue;
        const table_result result = table_run(t, target);
        for (uint32_t i = 0; i < t->outputs * t->rows; i++)
            if (table_value(t, &result, i / t->rows, i % t->rows) != 0)
                fail_msg("%s: output %u of lane %u is not 0", target->name, i / t->rows, i % t->rows);
    }
}

JOB_TEST(flushing_by_hand_agrees_with_the_mode)
{
    static const rf_op ops[] = {RF_OP_fadd, RF_OP_fsub, RF_OP_fmul, RF_OP_fdiv, RF_OP_feq, RF_OP_flt};
    uint64_t *cells[2], seed = 5;
    table *t = table_begin(job, 1024, RF_DENORMALS_FLUSH);
    rf_val xy[2];
    for (unsigned k = 0; k < 2; k++) {
        xy[k] = table_input(t, RF_F32, &cells[k]);
        for (uint32_t i = 0; i < t->rows; i++)
            cells[k][i] = (test_random(&seed) & 0x80ffffff) | (k && i % 2 ? 0x3f000000 : 0);
    }
    for (size_t i = 0; i < RF_COUNT(ops); i++)
        table_output(t, rf_build(t->b, ops[i], xy, 2, NULL, 0, NULL), 1);
    table_output(t, rf_fneg(t->b, xy[0]), 1);
    table_output(t, rf_fceil(t->b, xy[0]), 1);
    table_output(t, rf_f2f(t->b, RF_F64, xy[0]), 1);
    check_equal_to_interpreter(t);
}
