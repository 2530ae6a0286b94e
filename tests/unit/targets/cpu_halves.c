/* The CPU target's two kinds of code for halves must give what ref gives: by way of floats, and with the arithmetic of
 * AVX512-FP16. Where the processor lacks that, LLVM lowers the same module for what it has. */
#include "devices/cpu/cpu.h"
#include "ir/emit.h"
#include "support/table.h"

#include <math.h>
#include <string.h>

enum { HALVES = 1 << 16 };

static rf_val random_halves(table *t, uint64_t seed)
{
    enum { DENORMAL = 0x83ff };
    uint64_t *cells;
    rf_val x = table_input(t, RF_F16, &cells);
    for (uint32_t i = 0; i < t->rows; i++)
        cells[i] = test_random(&seed) & (test_random(&seed) % 4 ? UINT16_MAX : DENORMAL);
    return x;
}

static void output_each_op(table *t, const rf_val xyz[3])
{
    static const rf_op ops[] = {RF_OP_fadd, RF_OP_fsub,   RF_OP_fmul,  RF_OP_fdiv,   RF_OP_ffma,   RF_OP_fneg,
                                RF_OP_fabs, RF_OP_fmin,   RF_OP_fmax,  RF_OP_fsat,   RF_OP_ffloor, RF_OP_fceil,
                                RF_OP_feq,  RF_OP_ftrunc, RF_OP_fsqrt, RF_OP_fround, RF_OP_flt};
    for (size_t i = 0; i < RF_COUNT(ops); i++) {
        const uint32_t count = (uint32_t)strlen(ir_ops[ops[i]].operands);
        table_output(t, rf_build(t->b, ops[i], xyz, count, NULL, 0, NULL), 1);
    }
    table_output(t, rf_f2i(t->b, RF_I32, xyz[0]), 1);
    table_output(t, rf_f2f(t->b, RF_F32, xyz[0]), 1);
}

static table *make_table(rf_job *job)
{
    table *t = table_begin(job, HALVES, RF_DENORMALS_FLUSH);
    rf_builder *b = t->b;
    uint64_t *cells;
    rf_val x = table_input(t, RF_F16, &cells), y = random_halves(t, 1), z = random_halves(t, 2);
    for (uint32_t i = 0; i < HALVES; i++)
        cells[i] = i;
    output_each_op(t, (rf_val[]){x, y, z});

    /* Products are rounded before they are added, and the ops that only pick come in a row. */
    rf_val sum = rf_fadd(b, rf_fmul(b, x, y), z), least = rf_fmin(b, rf_fneg(b, sum), y);
    rf_val picked = rf_select(b, rf_flt(b, least, z), rf_fabs(b, least), x);
    table_output(t, rf_fmul(b, picked, sum), 1);

    /* Only LLVM finds that this is a constant, the least denormal, and it then does the sum itself. */
    rf_val one = INT_OP(b, iand, INT_OP(b, ior, t->id, 1), 1);
    rf_val tiny = rf_bitcast(b, RF_F16, rf_u2u(b, RF_I16, one));
    table_output(t, rf_fadd(b, tiny, tiny), 1);
    return t;
}

/* Zeros are equal whatever their signs, which min and max leave open. */
static void compare(table *t, const table_result *want, const test_target *target)
{
    const table_result got = table_run(t, target);
    for (uint32_t column = 0; column < t->outputs; column++)
        for (uint32_t row = 0; row < t->rows; row++) {
            const double x = table_value(t, &got, column, row), y = table_value(t, want, column, row);
            if (x != y && !(isnan(x) && isnan(y)))
                fail_msg("%s: output %u in row %u is %a, not %a", target->name, column, row, x, y);
        }
}

static void compare_with_half_arithmetic(table *t, const table_result *want)
{
    test_target target = {.wave_size = 32, .name = "cpu with arithmetic on halves"};
    rf_error error;
    const rf_device_desc *real = RF_DESC(rf_device_desc, .name = "cpu", .arch = "avx512fp16", .no_cache = true);
    if (rf_device_open(real, &target.device, &error) != RF_OK)
        CHECK_OK(rf_device_open(RF_DESC(rf_device_desc, .name = "cpu", .no_cache = true), &target.device, &error),
                 error);
    cpu_state *state = target.device->state;
    cpu_arch arch = *state->arch;
    arch.halves = true;
    state->arch = &arch;
    compare(t, want, &target);
    rf_device_close(target.device);
}

JOB_TEST(ops_on_halves_give_what_ref_gives)
{
    table *t = make_table(job);
    const table_result want = table_run(t, test_devices());
    for (const test_target *target = test_devices(); target->device; target++)
        if (!strncmp(target->name, "cpu", 3))
            compare(t, &want, target);
    compare_with_half_arithmetic(t, &want);
}
