/* A shader gets the wave size that it demands, or a refusal that names it. */
#include "support/compute.h"

#include <stdio.h>

static rf_shader *demanding_shader(uint32_t size)
{
    rf_builder *b = test_new_builder("kernel");
    uint32_t function = rf_add_function(b, RF_DESC(rf_function_desc, .name = "main"));
    rf_add_entry(b, function,
                 RF_DESC(rf_entry_info, .name = "main", .stage = RF_STAGE_COMPUTE, .group_size = {128, 1, 1},
                         .wave_min = size, .wave_max = size));
    rf_begin_function(b, function);
    rf_val buffer = test_buffer_handle(b, 0);
    rf_val id = test_thread_id(b);
    test_store(b, buffer, id, rf_sysval(b, RF_WITH(.sysval = RF_SV_wave_size)));
    return test_end_kernel(b);
}

TEST(a_device_runs_its_sizes_and_refuses_the_others)
{
    for (uint32_t size = 4; size <= 128; size *= 2) {
        rf_shader *shader = demanding_shader(size);
        char refusal[32];
        snprintf(refusal, sizeof refusal, "wave size %u is needed", size);
        for (const test_target *t = test_devices(); t->device; t++) {
            const rf_device_info *info = rf_device_describe(t->device);
            const bool has_size = info->wave_min <= size && size <= info->wave_max;
            test_target target = test_may_refuse(t, "vulkan cuda cuda-model hip hip-model", refusal);
            target.wave_size = 0;
            uint32_t got[128] = {0};
            assert_int_equal(test_run(&target, shader, 1, &(test_buffer){got, sizeof got}, 1), has_size);
            assert_int_equal(got[127], has_size ? size : 0);
        }
        rf_shader_destroy(shader);
    }
}
