/* Shared variables that have initial values, on every device. */
#include "support/compute.h"

enum { THREADS = 37, GROUPS = 5, ITEMS = 100 };

static rf_val add_shared(rf_builder *b, const void *initial, uint32_t size)
{
    const rf_variable_desc desc = {sizeof desc, "table", RF_SPACE_SHARED, size, initial};
    return rf_variable(b, RF_WITH(.index = rf_add_variable(b, &desc)));
}

/* Each thread takes an item that another thread's share of the copy holds, and leaves a zero in its place. */
static void check_items(rf_type type, uint32_t bytes, uint32_t items)
{
    uint8_t initial[ITEMS * sizeof(uint64_t)] = {0};
    for (size_t i = 0; i < items; i++)
        initial[i * bytes] = (uint8_t)(i + 1);
    rf_builder *b = test_begin_kernel(THREADS, 1, 1);
    rf_val table = add_shared(b, initial, items * bytes), zero = rf_imm(b, type, 0);
    rf_val thread = rf_sysval(b, RF_WITH(.sysval = RF_SV_local_index));
    rf_val item = rf_isub(b, rf_u32(b, items - 1), thread), offset = rf_imul(b, item, rf_u32(b, bytes));
    rf_val taken = rf_u2u(b, RF_I32, rf_load(b, table, offset, RF_WITH(.type = type)));
    rf_store(b, table, offset, &zero, 1, NULL);
    rf_val out = test_buffer_handle(b, 0);
    test_store(b, out, test_thread_id(b), taken);
    rf_shader *shader = test_end_kernel(b);

    uint32_t want[GROUPS * THREADS];
    for (uint32_t i = 0; i < GROUPS * THREADS; i++)
        want[i] = i % THREADS < items ? items - i % THREADS : 0;
    for (const test_target *t = test_targets(); t->device; t++) {
        uint32_t got[GROUPS * THREADS] = {0};
        assert_true(test_run(t, shader, GROUPS, &(test_buffer){got, sizeof got}, 1));
        CHECK_WORDS(t, got, want, (size_t)GROUPS * THREADS);
    }
    rf_shader_destroy(shader);
}

TEST(each_group_starts_with_the_initial_value)
{
    check_items(RF_I32, 4, ITEMS);
    check_items(RF_I64, 8, ITEMS);
    check_items(RF_I16, 2, ITEMS - 1);
    check_items(RF_I32, 4, 1);
}
