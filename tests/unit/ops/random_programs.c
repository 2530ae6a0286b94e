/* Random programs give the same results on every device as on ref. REFRACT_TEST_SEEDS=FIRST-LAST picks other seeds. */
#include "support/random/program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct seeds {
    unsigned first, last;
} seeds;

static seeds choose_seeds(unsigned count)
{
    const char *text = getenv("REFRACT_TEST_SEEDS");
    char *end;
    if (!text)
        return (seeds){1, count};
    unsigned first = (unsigned)strtoul(text, &end, 10);
    return (seeds){first, *end ? (unsigned)strtoul(end + 1, NULL, 10) : first};
}

/* A device's wave sizes take turns. */
static const test_target *target_for(const test_target *device, unsigned seed)
{
    const test_target *first = test_targets();
    while (first->device != device->device)
        first++;
    unsigned count = 1;
    while (first[count].device == device->device)
        count++;
    return first + seed % count;
}

/* What an inactive lane reads as is left to a Vulkan driver, and so is the order in which groups start. */
static unsigned features_of(const test_target *device)
{
    bool vulkan = !strcmp(rf_device_describe(device->device)->name, "vulkan");
    return vulkan ? RANDOM_EVERYTHING & ~(RANDOM_INACTIVE_LANES | RANDOM_WAITS) : RANDOM_EVERYTHING;
}

TEST(every_device_agrees_with_ref)
{
    for (const test_target *device = test_devices() + 1; device->device; device++) {
        seeds range = choose_seeds(strcmp(rf_device_describe(device->device)->name, "cpu") ? 10 : 48);
        for (unsigned seed = range.first; seed <= range.last; seed++) {
            random_program program = random_program_create(seed, features_of(device));
            random_program_compare(&program, target_for(device, seed));
            rf_shader_destroy(program.shader);
        }
    }
}

TEST(without_wave_ops_ref_gives_the_same_at_every_wave_size)
{
    seeds range = choose_seeds(100);
    for (unsigned seed = range.first; seed <= range.last; seed++) {
        random_program program = random_program_create(seed, RANDOM_OUT_OF_BOUNDS | RANDOM_KEPT_CALLS);
        size_t count;
        uint32_t *narrow = random_program_run(&program, test_reference(4), &count);
        uint32_t *wide = random_program_run(&program, test_reference(8u << seed % 5), &count);
        if (memcmp(narrow, wide, count * sizeof *wide))
            fail_msg("seed %u depends on the wave size", seed);
        free(narrow);
        free(wide);
        rf_shader_destroy(program.shader);
    }
}

/* hip-model stops short of LLVM's code generator, which would abort on what it cannot select. */
TEST(they_compile_for_amd_chips)
{
    static const char *const chips[] = {"gfx900", "gfx942", "gfx1030", "gfx1201"};
    seeds range = choose_seeds(RF_COUNT(chips));
    for (unsigned seed = range.first; seed <= range.last; seed++) {
        random_program program = random_program_create(seed, RANDOM_EVERYTHING);
        const rf_compile_desc *desc = RF_DESC(rf_compile_desc, .arch = chips[seed % RF_COUNT(chips)], .wave_size = 64);
        uint32_t stats[RF_AMDGCN_STAT_COUNT];
        rf_error error;
        CHECK_OK(rf_amdgcn_measure(program.shader, desc, stats, RF_COUNT(stats), &error), error);
        assert_true(stats[RF_AMDGCN_wave] == 64 && stats[RF_AMDGCN_vmem] > 0);
        rf_shader_destroy(program.shader);
    }
}
