/* The builder's named attributes, on every device: conversions, write masks, access flags, scopes and clusters. */
#include "support/table.h"

#include "base/number.h"
#include "ir/ir.h"

#include <math.h>

static table_result must_run(table *t, const test_target *target)
{
    table_result got = table_run(t, target);
    if (!got.output)
        fail_msg("%s does not run the kernel", target->name);
    return got;
}

static void check_cell(const table *t, const test_target *target, const table_result *got, uint32_t column,
                       uint32_t row, double want)
{
    double value = table_value(t, got, column, row);
    if (value != want)
        fail_msg("%s: output %u of lane %u is %.17g, not %.17g", target->name, column, row, value, want);
}

JOB_TEST(conversions_round_and_saturate)
{
    enum { SIGNED = RF_FROM_SIGNED | RF_TO_SIGNED };
    static const struct conversion {
        rf_type from, to;
        uint32_t flags;
        double x, want[4]; /* by rf_rounding; integers as unsigned */
    } conversions[] = {
        {RF_F32, RF_I32, 0, 2.5, {2, 2, 3, 2}},
        {RF_F32, RF_I8, RF_TO_SIGNED, -3.5, {256 - 4, 256 - 3, 256 - 3, 256 - 4}},
        {RF_F32, RF_I16, 0, 1e9, {65535, 65535, 65535, 65535}},
        {RF_F32, RF_F16, 0, 2051, {2052, 2050, 2052, 2050}},
        {RF_F32, RF_F16, 0, -1e5, {-INFINITY, -65504, -65504, -INFINITY}},
        {RF_F64, RF_F32, 0, -1 - 0x1p-30, {-1, -1, -1, -1 - 0x1p-23}},
        {RF_F64, RF_F32, RF_SATURATE, 7, {1, 1, 1, 1}},
        {RF_I32, RF_F32, 0, 0x1p32 - 1, {0x1p32, 0x1p32 - 256, 0x1p32, 0x1p32 - 256}},
        {RF_I32, RF_F16, RF_FROM_SIGNED, -2049, {-2048, -2048, -2048, -2050}},
        {RF_I64, RF_F32, RF_FROM_SIGNED, 0x1p40 + 1, {0x1p40, 0x1p40, 0x1p40 + 0x1p17, 0x1p40}},
        {RF_I32, RF_I8, SIGNED | RF_SATURATE, -300, {128, 128, 128, 128}},
        {RF_I32, RF_I16, RF_FROM_SIGNED | RF_SATURATE, -1, {0, 0, 0, 0}},
        {RF_I32, RF_I8, 0, 300, {44, 44, 44, 44}},
    };
    table *t = table_begin(job, TABLE_GROUP, RF_DENORMALS_ANY);
    for (const struct conversion *c = conversions; c < conversions + RF_COUNT(conversions); c++) {
        uint64_t *cells;
        rf_val x = table_input(t, c->from, &cells);
        cells[0] = c->from == RF_F32   ? rf_float_bits((float)c->x)
                   : c->from == RF_F64 ? rf_double_bits(c->x)
                                       : (uint64_t)(int64_t)c->x;
        for (uint32_t rounding = 0; rounding < 4; rounding++)
            table_output(t, rf_convert(t->b, x, RF_WITH(.type = c->to, .rounding = rounding, .convert = c->flags)), 1);
    }
    for (const test_target *target = test_all_devices(); target->device; target++) {
        table_result got = must_run(t, target);
        for (uint32_t i = 0; i < t->outputs; i++)
            check_cell(t, target, &got, i, 0, conversions[i / 4].want[i % 4]);
    }
}

static void check_conversions(rf_job *job, rf_type from, rf_type to)
{
    uint64_t *cells, seed = from;
    table *t = table_begin(job, 4 * TABLE_GROUP, RF_DENORMALS_PRESERVE);
    rf_val x = table_input(t, from, &cells);
    for (uint32_t i = 0; i < t->rows; i++) {
        int64_t number = (int64_t)test_random(&seed) >> i % 64;
        uint64_t real = rf_double_bits(ldexp((double)number, -(int)(test_random(&seed) % 30)));
        cells[i] = !ir_is_float(from) ? (uint64_t)number
                   : i % 4            ? ir_evaluate(RF_OP_f2f, from, RF_F64, (uint64_t[3]){real}, false)
                                      : test_random(&seed);
    }
    for (uint32_t i = 0; i < 32; i++)
        table_output(t, rf_convert(t->b, x, RF_WITH(.type = to, .rounding = i % 4, .convert = i / 4)), 1);
    table_result want = table_run(t, test_devices()), got = table_run(t, test_lowering_devices());
    for (uint32_t i = 0; i < t->outputs * t->rows; i++)
        if (got.output[i] != want.output[i] && !isnan(table_value(t, &want, i / t->rows, i % t->rows)))
            fail_msg("%s 0x%llx to %s, form %u, gives 0x%llx, not 0x%llx", rf_type_name(from),
                     (unsigned long long)cells[i % t->rows], rf_type_name(to), i / t->rows,
                     (unsigned long long)got.output[i], (unsigned long long)want.output[i]);
}

JOB_TEST(every_expanded_conversion_agrees_with_the_interpreter)
{
    for (rf_type from = RF_BOOL; from <= RF_F64; from++)
        for (rf_type to = RF_I8; to <= RF_F64; to++)
            check_conversions(job, from, to);
}

static rf_val add_scratch(table *t, uint32_t size)
{
    table_bind(t, RF_CLASS_UAV, TABLE_SPACE, 0, RF_DESC(rf_resource_desc, .size = size), NULL);
    return table_handle(t, (rf_binding_info){.reg_class = RF_CLASS_UAV, .kind = RF_KIND_RAW_BUFFER}, 1, RF_NONE);
}

static rf_val add_variable(table *t, rf_space space, uint32_t size)
{
    uint32_t index = rf_add_variable(t->b, RF_DESC(rf_variable_desc, .space = space, .size = size));
    return rf_variable(t->b, RF_WITH(.index = index));
}

JOB_TEST(write_masks_hold_with_every_access_flag_and_alignment)
{
    static const uint32_t flags[] = {0, RF_ACCESS_COHERENT, RF_ACCESS_VOLATILE}, masks[] = {5, 6, 9};
    table *t = table_begin(job, TABLE_GROUP, RF_DENORMALS_ANY);
    rf_builder *b = t->b;
    rf_val buffer = add_scratch(t, 16 * TABLE_GROUP), shared = add_variable(t, RF_SPACE_SHARED, 16 * TABLE_GROUP);
    rf_val offset = rf_imul(b, t->id, rf_u32(b, 16)), old[4], new[4];
    for (uint32_t c = 0; c < 4; c++) {
        old[c] = rf_u32(b, 1000 + c);
        new[c] = rf_iadd(b, offset, rf_u32(b, c));
    }
    for (uint32_t i = 0; i < RF_COUNT(flags); i++) {
        const rf_attrs *store = RF_WITH(.access = flags[i], .align = 4u << i, .skip_mask = masks[i]);
        const rf_attrs *load = RF_WITH(.type = RF_I32, .count = 4, .access = flags[i], .align = 4u << i);
        rf_buf_store(b, buffer, RF_NONE, offset, old, 4, NULL);
        rf_buf_store(b, buffer, RF_NONE, offset, new, 4, store);
        table_output(t, rf_buf_load(b, buffer, RF_NONE, offset, load), 4);
        rf_store(b, shared, offset, old, 4, NULL);
        rf_store(b, shared, offset, new, 4, store);
        table_output(t, rf_load(b, shared, offset, load), 4);
    }
    for (const test_target *target = test_all_devices(); target->device; target++) {
        table_result got = must_run(t, target);
        for (uint32_t i = 0; i < t->outputs; i++)
            for (uint32_t row = 0; row < t->rows; row++)
                check_cell(t, target, &got, i, row, i % 4 + (masks[i / 8] >> i % 4 & 1 ? 1000 : 16 * row));
    }
}

/* Each thread publishes a word in both memories, and after a barrier reads its opposite's and the group's count. */
JOB_TEST(scopes_and_semantics_order_memory)
{
    enum { GROUPS = 4, THREADS = GROUPS * TABLE_GROUP, COUNTER = 4 * THREADS };
    table *t = table_begin(job, THREADS, RF_DENORMALS_ANY);
    rf_builder *b = t->b;
    rf_val buffer = add_scratch(t, COUNTER + 4 * GROUPS), shared = add_variable(t, RF_SPACE_SHARED, 4 * TABLE_GROUP);
    rf_val four = rf_u32(b, 4), own = rf_imul(b, t->id, four), in_group = rf_u32(b, 4 * TABLE_GROUP - 4);
    rf_val counter = rf_imul(b, rf_sysval(b, RF_WITH(.sysval = RF_SV_group_id)), four);
    counter = rf_iadd(b, counter, rf_u32(b, COUNTER));
    rf_buf_store(b, buffer, RF_NONE, own, &t->id, 1, RF_WITH(.access = RF_ACCESS_COHERENT));
    rf_store(b, shared, rf_iand(b, own, in_group), &t->id, 1, NULL);
    rf_buf_atomic(b, buffer, RF_NONE, counter, four, RF_NONE,
                  RF_WITH(.memory_scope = RF_SCOPE_DEVICE, .semantics = RF_RELEASE));
    rf_barrier(b, RF_WITH(.exec_scope = RF_SCOPE_GROUP, .memory_scope = RF_SCOPE_DEVICE,
                          .memory = RF_MEMORY_SHARED | RF_MEMORY_DEVICE, .semantics = RF_ACQUIRE | RF_RELEASE));
    rf_val opposite = rf_ixor(b, own, in_group);
    table_output(t, rf_buf_load(b, buffer, RF_NONE, opposite, RF_WITH(.type = RF_I32, .access = RF_ACCESS_COHERENT)),
                 1);
    table_output(t, rf_load(b, shared, rf_iand(b, opposite, in_group), RF_WITH(.type = RF_I32)), 1);
    const rf_attrs *acquire =
        RF_WITH(.atomic = RF_ATOMIC_UMAX, .memory_scope = RF_SCOPE_GROUP, .semantics = RF_ACQUIRE);
    table_output(t, rf_buf_atomic(b, buffer, RF_NONE, counter, four, RF_NONE, acquire), 1);
    for (const test_target *target = test_all_devices(); target->device; target++) {
        table_result got = must_run(t, target);
        for (uint32_t i = 0; i < 3 * THREADS; i++)
            check_cell(t, target, &got, i % 3, i / 3, i % 3 == 2 ? 4 * TABLE_GROUP : i / 3 ^ (TABLE_GROUP - 1));
    }
}

JOB_TEST(clusters_reduce_their_own_lanes)
{
    enum { SIZES = 4 };
    table *t = table_begin(job, TABLE_GROUP, RF_DENORMALS_ANY);
    rf_val real = rf_u2f(t->b, RF_F32, t->id);
    for (uint32_t i = 0; i < SIZES; i++) {
        table_output(t, rf_wave_reduce(t->b, t->id, RF_WITH(.op = RF_OP_iadd, .cluster = 1u << i)), 1);
        table_output(t, rf_wave_reduce(t->b, real, RF_WITH(.op = RF_OP_fmax, .cluster = 1u << i)), 1);
    }
    for (const test_target *target = test_targets(); target->device; target++) {
        table_result got = must_run(t, target);
        for (uint32_t i = 0; i < SIZES * TABLE_GROUP; i++) {
            uint32_t row = i / SIZES, size = RF_MIN(1u << i % SIZES, target->wave_size);
            uint32_t first = row & -size, last = first + size - 1;
            check_cell(t, target, &got, i % SIZES * 2, row, (first + last) * size / 2.0);
            check_cell(t, target, &got, i % SIZES * 2 + 1, row, last);
        }
    }
}
