/* For each assumption behind a shortcut of the CPU target, a shader that breaks it. They run on every device. */
#include "support/compute.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_WORDS = 1 << 14 };

/* A kernel with the raw buffer %out, its thread's position %t in the group, and %own, the offset of the word that
 * belongs to its x. @slots is groupshared, and @array local. */
static rf_shader *kernel(const char *entry, const char *format, ...) RF_PRINTF(2, 3);

static rf_shader *kernel(const char *entry, const char *format, ...)
{
    char body[2000], text[3000];
    va_list args;
    va_start(args, format);
    vsnprintf(body, sizeof body, format, args);
    va_end(args);
    snprintf(text, sizeof text,
             "refract-ir 1\n binding @out class=uav kind=raw_buffer\n entry @main stage=compute %s\n"
             "variable @slots space=shared size=1024\n variable @array space=local size=48000\n"
             "function @main() {\n %%out = handle @out, 0\n %%t = sysval local_index\n %%id = sysval thread_id\n"
             "%%own = imul %%id, 4\n %s\n}\n",
             entry, body);
    return test_parse_shader(text);
}

static void expect_on(const test_target *t, const rf_shader *shader, const uint32_t groups[3], const uint32_t *want,
                      uint32_t count)
{
    static uint32_t got[MOST_WORDS];
    memset(got, 0, sizeof got);
    if (test_run_grid(t, shader, groups, &(test_buffer){got, count * sizeof *got}, 1))
        CHECK_WORDS(t, got, want, count);
}

static bool is_device(const test_target *t, const char *name)
{
    return !strcmp(rf_device_describe(t->device)->name, name);
}

/* Whether a thread that spins lets every other wave go on. No driver promises that. */
static bool takes_turns(const test_target *t)
{
    return !is_device(t, "vulkan") && !is_device(t, "cuda") && !is_device(t, "hip");
}

#define GROUP_BARRIER "barrier exec_scope=group memory_scope=group memory=shared\n"
#define FENCE "barrier memory_scope=group memory=shared\n"

/* ---- "A value that is in a register is this wave's" ---- */

TEST(each_wave_keeps_its_own_counter_in_a_loop_that_opens_with_a_barrier)
{
    enum { THREADS = 160, TILES = 3 };
    rf_shader *shader = kernel(
        "group_size=160", "%%slots = variable @slots\n %%back = isub 636, %%own\n"
                          "%%i = loop ^tiles, %%t\n" GROUP_BARRIER "store %%slots, %%own, %%i\n" GROUP_BARRIER
                          "%%x:i32 = load %%slots, %%back\n %%to = imul %%i, 4\n buf_store %%out, _, %%to, %%x\n"
                          "%%i = iadd %%i, 160\n %%more = ult %%i, 480\n if %%more\n continue ^tiles, %%i\n end\n end");
    uint32_t want[TILES * THREADS];
    for (uint32_t i = 0; i < TILES * THREADS; i++)
        want[i] = i / THREADS * THREADS + THREADS - 1 - i % THREADS;
    for (const test_target *t = test_targets(); t->device; t++)
        expect_on(t, shader, (uint32_t[]){1, 1, 1}, want, RF_COUNT(want));
    rf_shader_destroy(shader);
}

TEST(a_value_that_is_uniform_in_a_wave_differs_between_waves_across_a_barrier)
{
    enum { THREADS = 160 };
    rf_shader *shader =
        kernel("group_size=160", "%%first = wave_read_first %%t\n %%limit = iadd %%first, 2\n"
                                 "%%i = loop ^again, %%first\n" GROUP_BARRIER "buf_store %%out, _, %%own, %%i\n"
                                 "%%i = iadd %%i, 1\n %%more = ule %%i, %%limit\n" GROUP_BARRIER
                                 "if %%more\n continue ^again, %%i\n end\n end");
    for (const test_target *t = test_targets(); t->device; t++) {
        uint32_t want[THREADS];
        for (uint32_t i = 0; i < THREADS; i++)
            want[i] = i - i % t->wave_size + 2;
        expect_on(t, shader, (uint32_t[]){1, 1, 1}, want, THREADS);
    }
    rf_shader_destroy(shader);
}

/* ---- "Fused groups cannot tell" ---- */

/* Ways to wait until the word at %from is not 0, and to give it as %seen. */
static const char *const waits[] = {
    "block ^done\n loop ^spin\n %x = buf_atomic %out, _, %from, 0, _ atomic=or\n %set = ine %x, 0\n"
    "if %set\n break ^done, %x\n end\n continue ^spin\n end\n %seen = end\n",

    "block ^done\n %x = loop ^spin, 0\n %set = ine %x, 0\n if %set\n break ^done, %x\n end\n"
    "%x = buf_atomic %out, _, %from, 0, 0 atomic=compare_exchange\n continue ^spin, %x\n end\n %seen = end\n",

    "block ^done\n loop ^spin\n %x:i32 = buf_load %out, _, %from access=coherent\n %set = ine %x, 0\n"
    "if %set\n break ^done, %x\n end\n continue ^spin\n end\n %seen = end\n",

    "%array = variable @array\n loop ^spin\n %x = buf_atomic %out, _, %from, 0, _ atomic=umax\n"
    "store %array, %from, %x\n %y:i32 = load %array, %from\n %unset = ieq %y, 0\n if %unset\n continue ^spin\n end\n"
    "end\n %seen:i32 = load %array, %from\n",
};

/* Each thread's word becomes 1 more than that of the thread `step` after it, or 1 if that is not below `threads`. */
static rf_shader *chain(const char *entry, const char *wait, int step, uint32_t threads, const char *then)
{
    return kernel(entry,
                  "%%other = iadd %%id, %d\n %%from = imul %%other, 4\n %%exists = ult %%other, %u\n"
                  "block ^known\n if %%exists\n %s break ^known, %%seen\n end\n break ^known, 0\n %%before = end\n"
                  "%%sum = iadd %%before, 1\n %%old = buf_atomic %%out, _, %%own, %%sum, _ atomic=exchange\n %s",
                  step, threads, wait, then);
}

TEST(a_small_group_may_wait_for_the_one_before)
{
    enum { GROUPS = 64 };
    for (uint32_t way = 0; way < RF_COUNT(waits); way++) {
        const uint32_t size = 1 + way % 3;
        char entry[32];
        snprintf(entry, sizeof entry, "group_size=%u", size);
        rf_shader *shader = chain(entry, waits[way], -(int)size, GROUPS * size, "");
        uint32_t want[3 * GROUPS];
        for (uint32_t i = 0; i < GROUPS * size; i++)
            want[i] = i / size + 1;
        for (const test_target *t = test_devices(); t->device; t++)
            if (takes_turns(t))
                expect_on(t, shader, (uint32_t[]){GROUPS, 1, 1}, want, GROUPS * size);
        rf_shader_destroy(shader);
    }
}

TEST(groups_of_any_shape_know_their_ids_in_narrow_and_wide_dispatches)
{
    static const uint32_t sizes[][3] = {{1, 1, 1}, {1, 3, 1}, {1, 40, 1}, {2, 1, 9}, {3, 5, 1}, {4, 4, 2}};
    static const uint32_t rows[] = {1, 5, 29, 67};
    static uint32_t want[MOST_WORDS];
    for (uint32_t s = 0; s < RF_COUNT(sizes); s++) {
        const uint32_t *size = sizes[s], threads = size[0] * size[1] * size[2];
        char entry[48];
        snprintf(entry, sizeof entry, "group_size=%u,%u,%u", size[0], size[1], size[2]);
        rf_shader *shader = kernel(entry,
                                   "%%y = sysval thread_id component=1\n %%z = sysval thread_id component=2\n"
                                   "%%at = imul %%id, %u\n %%at = iadd %%at, %%y\n %%at = imul %%at, %u\n"
                                   "%%at = iadd %%at, %%z\n %%at = imul %%at, 4\n %%t = iadd %%t, 1\n"
                                   "%%old = buf_atomic %%out, _, %%at, %%t, _ atomic=add",
                                   2 * size[1], size[2]);
        for (uint32_t r = 0; r < RF_COUNT(rows); r++) {
            const uint32_t count = 2 * rows[r] * threads, spare = 2 * threads;
            memset(want, 0, sizeof want);
            for (uint32_t i = 0; i < count; i++) {
                const uint32_t x = i / size[2] / (2 * size[1]), y = i / size[2] % size[1], z = i % size[2];
                want[i] = 1 + x % size[0] + size[0] * (y + size[1] * z);
            }
            for (const test_target *t = test_devices(); t->device; t++)
                if (is_device(t, "cpu") || is_device(t, "ref"))
                    expect_on(t, shader, (uint32_t[]){rows[r], 2, 1}, want, count + spare);
        }
        rf_shader_destroy(shader);
    }
}

TEST(fusing_does_not_count_against_the_limit_of_local_memory)
{
    rf_shader *shader = kernel("group_size=1,1024",
                               "%%array = variable @array\n %%at:i32 = buf_load %%out, _, 4096\n %%x = iadd %%t, 5\n"
                               "store %%array, %%at, %%x\n %%x:i32 = load %%array, %%at\n %%to = imul %%t, 4\n"
                               "%%old = buf_atomic %%out, _, %%to, %%x, _ atomic=umax");
    uint32_t want[1024];
    for (uint32_t i = 0; i < RF_COUNT(want); i++)
        want[i] = i + 5;
    for (const test_target *t = test_devices(); t->device; t++)
        for (uint32_t groups = 1; is_device(t, "cpu") && groups <= 32; groups *= 32)
            expect_on(t, shader, (uint32_t[]){groups, 1, 1}, want, RF_COUNT(want));
    rf_shader_destroy(shader);
}

/* ---- "The wave size is unobservable" ---- */

TEST(a_wave_may_wait_for_another_of_its_group_while_the_rest_are_at_a_barrier)
{
    enum { WAVES = 3 };
    uint32_t way = 0;
    for (const test_target *t = test_targets(); t->device; t++)
        for (int direction = -1; direction <= 1 && takes_turns(t); direction += 2) {
            const uint32_t size = t->wave_size, threads = WAVES * size;
            char entry[32], then[300];
            snprintf(entry, sizeof entry, "group_size=%u", threads);
            snprintf(then, sizeof then,
                     "barrier exec_scope=group memory_scope=group memory=device\n %%from = isub %u, %%own\n"
                     "%%x:i32 = buf_load %%out, _, %%from\n %%to = iadd %%own, %u\n buf_store %%out, _, %%to, %%x",
                     4 * threads - 4, 4 * threads);
            rf_shader *shader = chain(entry, waits[way++ % RF_COUNT(waits)], direction * (int)size, threads, then);
            uint32_t want[2 * WAVES * 128];
            for (uint32_t i = 0; i < threads; i++)
                want[i] = want[2 * threads - 1 - i] = direction < 0 ? i / size + 1 : WAVES - i / size;
            expect_on(t, shader, (uint32_t[]){1, 1, 1}, want, 2 * threads);
            rf_shader_destroy(shader);
        }
}

/* The first wave runs `wait`, which ends once the last has set word 0 to 7, and gives that as %seen. */
static void expect_wait_for_last_wave(const char *wait)
{
    for (const test_target *t = test_targets(); t->device; t++) {
        if (!takes_turns(t))
            continue;
        char entry[32];
        snprintf(entry, sizeof entry, "group_size=%u", t->wave_size + 1);
        rf_shader *shader = kernel(entry,
                                   "%%last = ieq %%t, %u\n if %%last\n"
                                   "%%old = buf_atomic %%out, _, 0, 7, _ atomic=exchange\n end\n"
                                   "%%first = ieq %%t, 0\n if %%first\n %s buf_store %%out, _, 4, %%seen\n end",
                                   t->wave_size, wait);
        expect_on(t, shader, (uint32_t[]){1, 1, 1}, (uint32_t[]){7, 7, 0}, 3);
        rf_shader_destroy(shader);
    }
}

TEST(a_poll_may_be_in_a_loop_inside_the_one_with_the_fence)
{
    expect_wait_for_last_wave("loop ^spin\n barrier memory_scope=device memory=device\n"
                              "%at, %sum = loop ^words, 0, 0\n %x:i32 = buf_load %out, _, %at\n %sum = iadd %sum, %x\n"
                              "%at = iadd %at, 4\n %more = ult %at, 12\n if %more\n continue ^words, %at, %sum\n end\n"
                              "%unset = ieq %sum, 0\n if %unset\n continue ^spin\n end\n end\n end\n"
                              "%seen:i32 = buf_load %out, _, 0\n");
}

TEST(what_a_poll_gives_may_reach_the_loop_through_a_buffer)
{
    expect_wait_for_last_wave("loop ^spin\n %kept:i32 = buf_load %out, _, 4\n %unset = ieq %kept, 0\n if %unset\n"
                              "%x = buf_atomic %out, _, 0, 0, _ atomic=or\n buf_store %out, _, 4, %x\n"
                              "continue ^spin\n end\n end\n %seen:i32 = buf_load %out, _, 4\n");
}

/* Two waves, each of which reverses its own slots. `between` parts the stores from the loads. */
static void expect_reversed_waves(const test_target *t, const char *attributes, const char *between)
{
    const uint32_t threads = 2 * t->wave_size;
    char entry[64];
    snprintf(entry, sizeof entry, "group_size=%u %s", threads, attributes);
    rf_shader *shader = kernel(entry,
                               "%%slots = variable @slots\n %%x = iadd %%t, 1\n %s %%from = ixor %%own, %u\n"
                               "%%x:i32 = load %%slots, %%from\n buf_store %%out, _, %%own, %%x",
                               between, 4 * t->wave_size - 4);
    uint32_t want[2 * 128];
    for (uint32_t i = 0; i < threads; i++)
        want[i] = (i ^ (t->wave_size - 1)) + 1;
    expect_on(t, shader, (uint32_t[]){1, 1, 1}, want, threads);
    rf_shader_destroy(shader);
}

TEST(a_fence_orders_the_threads_of_a_wave)
{
    for (const test_target *t = test_targets(); t->device; t++)
        expect_reversed_waves(t, "", "store %slots, %own, %x\n" FENCE);
}

TEST(a_fence_in_a_branch_orders_them_too)
{
    for (const test_target *t = test_targets(); t->device; t++)
        expect_reversed_waves(t, "",
                              "%odd = iand %t, 1\n %odd = ine %odd, 0\n if %odd\n store %slots, %own, %x\n" FENCE
                              "else\n %old = atomic %slots, %own, %x, _ atomic=exchange\n" FENCE "end\n");
}

TEST(a_stated_wave_size_runs_in_lockstep_on_the_cpu)
{
    for (const test_target *t = test_targets(); t->device; t++) {
        char attributes[32];
        snprintf(attributes, sizeof attributes, "wave_min=%u", t->wave_size);
        if (is_device(t, "cpu") || is_device(t, "ref"))
            expect_reversed_waves(t, attributes, "store %slots, %own, %x\n");
    }
}

/* ---- "A stride holds" ---- */

enum { TABLE = 100, READERS = 96 };

static uint32_t clamped(uint32_t t)
{
    return RF_MIN((uint32_t)RF_MAX((int32_t)t - 5, 0), 41u);
}

static uint32_t wrapped(uint32_t t)
{
    return (t + 30) % 37;
}

static uint32_t masked(uint32_t t)
{
    return (t + 3) & 63;
}

static uint32_t overflowed(uint32_t t)
{
    return (t * 4 - 44) / 4;
}

static uint32_t chosen(uint32_t t)
{
    return t % 7 ? t : t + 2;
}

static uint32_t carried(uint32_t t)
{
    return (t + 1) | 8;
}

TEST(a_stride_may_break_inside_a_wave)
{
    static const struct {
        const char *text;
        uint32_t (*index)(uint32_t t);
    } ways[] = {
        {"%i = isub %t, 5\n %i = imax %i, 0\n %i = umin %i, 41\n", clamped},
        {"%i = iadd %t, 30\n %i = urem %i, 37\n", wrapped},
        {"%i = iadd %t, 3\n %i = iand %i, 63\n", masked},
        {"%i = isub %own, 44\n %i = ushr %i, 2\n", overflowed},
        {"%r = urem %t, 7\n %c = ine %r, 0\n %j = iadd %t, 2\n %i = select %c, %t, %j\n", chosen},
        {"%i = iadd %t, 1\n %i = ior %i, 8\n", carried},
    };
    for (uint32_t way = 0; way < RF_COUNT(ways); way++) {
        rf_shader *shader = kernel("group_size=96",
                                   "%s %%inside = ult %%i, %u\n %%i = imul %%i, 4\n if %%inside\n"
                                   "%%x:i32 = buf_load %%out, _, %%i\n %%to = iadd %%own, %u\n"
                                   "buf_store %%out, _, %%to, %%x\n end",
                                   ways[way].text, TABLE, 4 * TABLE);
        uint32_t want[TABLE + READERS], got[TABLE + READERS];
        for (uint32_t i = 0; i < TABLE; i++)
            want[i] = 1000 + i;
        for (uint32_t t = 0; t < READERS; t++)
            want[TABLE + t] = ways[way].index(t) < TABLE ? 1000 + ways[way].index(t) : 0;
        for (const test_target *t = test_devices(); t->device; t++) {
            memset(got, 0, sizeof got);
            memcpy(got, want, TABLE * sizeof *got);
            if (test_run(t, shader, 1, &(test_buffer){got, sizeof got}, 1))
                CHECK_WORDS(t, got, want, RF_COUNT(want));
        }
        rf_shader_destroy(shader);
    }
}
