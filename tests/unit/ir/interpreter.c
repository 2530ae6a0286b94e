/* What only the reference interpreter promises, and the checker on programs that are known to be sound. */
#include "support/random/program.h"

#include "ir/builder.h"

#include <stdlib.h>

/* main stores f(thread + `extra`), where f(n) = n + f(n - 1) keeps n in a local variable across the call. */
static rf_shader *recursive_sum(uint32_t extra)
{
    rf_builder *b;
    rf_error error;
    CHECK_OK(rf_builder_create("sums", &b, &error), error);
    const rf_type word = RF_I32;
    uint32_t sum = rf_add_function(b, RF_DESC(rf_function_desc, .name = "sum", .param_count = 1, .params = &word,
                                              .result_count = 1, .results = &word));
    uint32_t main = rf_add_function(b, RF_DESC(rf_function_desc, .name = "main"));
    ir_builder_module(b)->functions.at[sum].keep_call = true;
    rf_add_entry(b, main, RF_DESC(rf_entry_info, .name = "main", .stage = RF_STAGE_COMPUTE, .group_size = {10, 1, 1}));

    rf_begin_function(b, sum);
    rf_val n = rf_param(b, NULL), zero = rf_u32(b, 0);
    rf_val kept = rf_variable(b, RF_WITH(.index = rf_add_variable(b, RF_DESC(rf_variable_desc, .size = 4))));
    rf_if(b, rf_ieq(b, n, zero));
    rf_return(b, &zero, 1);
    rf_end(b, NULL);
    rf_store(b, kept, zero, &n, 1, NULL);
    rf_val rest = rf_call(b, (rf_val[]){rf_isub(b, n, rf_u32(b, 1))}, 1, RF_WITH(.index = sum));
    rf_return(b, (rf_val[]){rf_iadd(b, rest, rf_load(b, kept, zero, RF_WITH(.type = RF_I32)))}, 1);
    rf_end_function(b);

    rf_begin_function(b, main);
    rf_val id = test_thread_id(b);
    rf_val result = rf_call(b, (rf_val[]){rf_iadd(b, id, rf_u32(b, extra))}, 1, RF_WITH(.index = sum));
    test_store(b, test_buffer_handle(b, 0), id, result);
    return test_end_kernel(b);
}

TEST(each_call_has_its_own_variables)
{
    rf_shader *shader = recursive_sum(0);
    uint32_t got[10] = {0};
    test_run(test_reference(8), shader, 1, &(test_buffer){got, sizeof got}, 1);
    CHECK_WORDS(test_reference(8), got, ((uint32_t[]){0, 1, 3, 6, 10, 15, 21, 28, 36, 45}), 10);
    rf_shader_destroy(shader);
}

TEST(recursion_has_a_limit)
{
    rf_shader *shader = recursive_sum(1000000);
    rf_device *device = test_reference(8)->device;
    rf_pipeline *pipeline;
    rf_bindings *bindings;
    rf_error error;
    CHECK_OK(rf_pipeline_create(device, RF_DESC(rf_pipeline_desc, .shader = shader), &pipeline, &error), error);
    CHECK_OK(rf_bindings_create(device, &bindings, &error), error);
    CHECK_OK(rf_bind(bindings, RF_CLASS_UAV, 0, 0, NULL, &error), error);
    CHECK_FAILS(rf_dispatch(pipeline, RF_DESC(rf_dispatch_desc, .bindings = bindings, .groups = {1, 1, 1}), &error),
                error, RF_ERR_SHADER, "function sum: calls nest more than 256 deep");
    rf_bindings_destroy(bindings);
    rf_pipeline_destroy(pipeline);
    rf_shader_destroy(shader);
}

TEST(a_wave_may_wait_for_a_later_one)
{
    rf_builder *b = test_begin_kernel(8, 1, 1);
    rf_val out = test_buffer_handle(b, 0), zero = rf_u32(b, 0), id = test_thread_id(b);
    rf_label loop = rf_loop(b, NULL, 0);
    rf_val last = rf_u2u(b, RF_I32, rf_ieq(b, id, rf_u32(b, 7)));
    rf_val seen = rf_buf_atomic(b, out, RF_NONE, zero, last, RF_NONE, RF_WITH(.atomic = RF_ATOMIC_OR));
    rf_if(b, rf_ieq(b, seen, zero));
    rf_continue(b, loop, NULL, 0);
    rf_end(b, NULL);
    rf_end(b, NULL);
    rf_shader *shader = test_end_kernel(b);
    uint32_t flag = 0;
    test_run(test_reference(4), shader, 1, &(test_buffer){&flag, sizeof flag}, 1);
    assert_int_equal(flag, 1);
    rf_shader_destroy(shader);
}

/* With wave ops their results depend on the wave size, so the checker must also put the first run's results back. */
TEST(the_checker_finds_no_fault_in_random_programs_and_changes_no_result)
{
    for (unsigned seed = 1; seed <= 60; seed++) {
        const test_target *t = test_reference(4u << seed % 6);
        bool waves = seed % 4 == 0;
        random_program program =
            random_program_create(seed, RANDOM_KEPT_CALLS | (waves ? RANDOM_WAVES | RANDOM_DIVERGENT_WAVES : 0));
        size_t count;
        uint32_t *want = random_program_run(&program, t, &count);
        rf_checker *checker;
        rf_error error;
        CHECK_OK(rf_checker_create(t->device, NULL, &checker, &error), error);
        uint32_t *got = random_program_run(&program, t, &count);
        const rf_finding *finding;
        for (uint32_t i = 0; (finding = rf_checker_finding(checker, i)); i++)
            if (!waves || finding->kind != RF_FINDING_WAVE_SIZE)
                fail_msg("seed %u: %s", seed, finding->message);
        rf_checker_destroy(checker);
        CHECK_WORDS(t, got, want, count);
        free(got);
        free(want);
        rf_shader_destroy(program.shader);
    }
}
