/* Control flow, waves, barriers and memory on every device, against results that are worked out in C. */
#include "support/compute.h"

#include <string.h>

enum { THREADS = 100 }; /* leaves the last wave partly empty at every size but 4 */

/* Runs one group of a kernel that fills buffer u0, and expects want(thread, wave size) from each thread. */
static void expect(rf_builder *b, uint32_t (*want)(uint32_t thread, uint32_t width))
{
    rf_shader *shader = test_end_kernel(b);
    for (const test_target *t = test_targets(); t->device; t++) {
        uint32_t got[THREADS] = {0}, wanted[THREADS];
        for (uint32_t i = 0; i < THREADS; i++)
            wanted[i] = want(i, t->wave_size);
        if (test_run(t, shader, 1, &(test_buffer){got, sizeof got}, 1))
            CHECK_WORDS(t, got, wanted, THREADS);
    }
    rf_shader_destroy(shader);
}

static uint32_t fibonacci(uint32_t n, uint32_t width)
{
    (void)width;
    uint32_t x = 0, y = 1;
    for (uint32_t i = 0, sum; i < n; i++)
        sum = x + y, x = y, y = sum;
    return x;
}

TEST(loop_parameters_change_all_at_once_and_lanes_leave_one_by_one)
{
    rf_builder *b = test_begin_kernel(THREADS, 1, 1);
    rf_val id = test_thread_id(b), result;
    rf_label done = rf_block(b);
    rf_label loop = rf_loop(b, (rf_val[]){rf_u32(b, 1), rf_u32(b, 0), rf_u32(b, 0)}, 3);
    rf_val y = loop, x = loop + 1, i = loop + 2;
    rf_if(b, rf_ieq(b, i, id));
    rf_break(b, done, &x, 1);
    rf_end(b, NULL);
    rf_val sum = rf_iadd(b, x, y);
    rf_continue(b, loop, (rf_val[]){sum, y, rf_iadd(b, i, rf_u32(b, 1))}, 3);
    rf_end(b, NULL);
    rf_end(b, &result);
    test_store(b, test_buffer_handle(b, 0), id, result);
    expect(b, fibonacci);
}

static uint32_t sums_by_residue(uint32_t thread, uint32_t width)
{
    uint32_t first = thread / width * width, total = 0, below = 0;
    for (uint32_t i = first; i < RF_MIN(first + width, THREADS); i++) {
        total += i % 3 == 0 ? i : 0;
        below += i % 3 != 0 && i < thread ? i : 0;
    }
    return thread % 3 == 0 ? total : below;
}

TEST(wave_ops_see_the_lanes_of_their_arm)
{
    rf_builder *b = test_begin_kernel(THREADS, 1, 1);
    rf_val id = test_thread_id(b), out = test_buffer_handle(b, 0);
    rf_switch(b, rf_urem(b, id, rf_u32(b, 3)));
    rf_case(b, (rf_val[]){rf_u32(b, 0)}, 1);
    test_store(b, out, id, rf_wave_reduce(b, id, RF_WITH(.op = RF_OP_iadd)));
    rf_case(b, NULL, 0);
    test_store(b, out, id, rf_wave_prefix(b, id, RF_WITH(.op = RF_OP_iadd)));
    rf_end(b, NULL);
    expect(b, sums_by_residue);
}

static uint32_t reversed(uint32_t thread, uint32_t width)
{
    (void)width;
    return 7 * (THREADS - 1 - thread);
}

TEST(a_barrier_waits_for_every_wave)
{
    rf_builder *b = test_begin_kernel(THREADS, 1, 1);
    uint32_t tile = rf_add_variable(b, RF_DESC(rf_variable_desc, .space = RF_SPACE_SHARED, .size = 4 * THREADS));
    rf_val id = test_thread_id(b), ref = rf_variable(b, RF_WITH(.index = tile));
    rf_val offset = rf_imul(b, id, rf_u32(b, 4)), value = rf_imul(b, id, rf_u32(b, 7));
    rf_store(b, ref, offset, &value, 1, NULL);
    rf_barrier(b, RF_WITH(.exec_scope = RF_SCOPE_GROUP, .memory_scope = RF_SCOPE_GROUP, .memory = RF_MEMORY_SHARED));
    value = rf_load(b, ref, rf_isub(b, rf_u32(b, 4 * (THREADS - 1)), offset), RF_WITH(.type = RF_I32));
    test_store(b, test_buffer_handle(b, 0), id, value);
    expect(b, reversed);
}

static uint32_t inside_only(uint32_t thread, uint32_t width)
{
    (void)width;
    return thread < 5 ? thread + 1 : 0;
}

TEST(a_local_array_is_per_thread_and_has_bounds)
{
    rf_builder *b = test_begin_kernel(THREADS, 1, 1);
    uint32_t array = rf_add_variable(b, RF_DESC(rf_variable_desc, .space = RF_SPACE_LOCAL, .size = 20));
    rf_val id = test_thread_id(b), ref = rf_variable(b, RF_WITH(.index = array));
    rf_val offset = rf_imul(b, id, rf_u32(b, 4)), value = rf_iadd(b, id, rf_u32(b, 1));
    rf_store(b, ref, offset, &value, 1, NULL);
    rf_val own = rf_load(b, ref, offset, RF_WITH(.type = RF_I32));
    rf_val other = rf_load(b, ref, rf_ixor(b, offset, rf_u32(b, 4)), RF_WITH(.type = RF_I32));
    test_store(b, test_buffer_handle(b, 0), id, rf_iadd(b, own, other));
    expect(b, inside_only);
}
