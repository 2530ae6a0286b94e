/* Shaders that never read what they write, whose writes the CPU target may stream or put off. */
#include "support/compute.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A kernel with the buffer %out and its thread's %id. It asks for the wave size, which makes that the vectors' width.
 */
static rf_shader *kernel(const char *binding, const char *body)
{
    char text[2000];
    snprintf(text, sizeof text,
             "refract-ir 1\n binding @out class=uav %s\n entry @main stage=compute group_size=128\n"
             "function @main() {\n %%out = handle @out, 0\n %%x = sysval thread_id\n %%size = sysval wave_size\n"
             "%%zero = udiv %%size, 1000\n %%id = iadd %%x, %%zero\n %s\n}\n",
             binding, body);
    return test_parse_shader(text);
}

static void expect_on_cpu(rf_shader *shader, uint32_t groups, const uint32_t *want, size_t count, uint32_t wave_sizes)
{
    uint32_t *got = malloc(count * sizeof *got);
    for (const test_target *t = test_targets(); t->device; t++) {
        if (strncmp(t->name, "cpu", 3) != 0 || !(t->wave_size & wave_sizes))
            continue;
        memset(got, 0, count * sizeof *got);
        test_run(t, shader, groups, &(test_buffer){got, count * sizeof *got}, 1);
        CHECK_WORDS(t, got, want, count);
    }
    free(got);
    rf_shader_destroy(shader);
}

/* Each thread writes the indices of its words. Some threads do not, and the buffer ends inside a wave. */
static void fill_large_buffer(uint32_t words, uint32_t shift, uint32_t wave_sizes)
{
    enum { BYTES = 17 << 20, SKIPPED = 1009 };
    char binding[64], body[1000];
    snprintf(binding, sizeof binding, "kind=structured_buffer stride=%u", 4 * words);
    int at = snprintf(body, sizeof body, "%%e = iadd %%id, %u\n %%first = imul %%e, %u\n", shift, words);
    for (uint32_t k = 0; k < words; k++)
        at += snprintf(body + at, sizeof body - (size_t)at, "%%w%u = iadd %%first, %u\n", k, k);
    at += snprintf(body + at, sizeof body - (size_t)at,
                   "%%rest = urem %%e, %d\n %%writes = ine %%rest, 0\n if %%writes\n buf_store %%out, %%e, 0", SKIPPED);
    for (uint32_t k = 0; k < words; k++)
        at += snprintf(body + at, sizeof body - (size_t)at, ", %%w%u", k);
    snprintf(body + at, sizeof body - (size_t)at, "\n end");

    const uint32_t groups = BYTES / (128 * 4 * words), count = (groups * 128 - 3) * words;
    uint32_t *want = malloc(count * sizeof *want);
    for (uint32_t i = 0; i < count; i++)
        want[i] = i / words >= shift && i / words % SKIPPED ? i : 0;
    expect_on_cpu(kernel(binding, body), groups, want, count, wave_sizes);
    free(want);
}

TEST(a_large_output_arrives_whole)
{
    fill_large_buffer(1, 0, 16 | 128);
    fill_large_buffer(4, 0, 4 | 32);
    fill_large_buffer(3, 0, 8 | 64);
    fill_large_buffer(2, 1, 32);
}

TEST(atomics_whose_results_are_unused_all_arrive)
{
    enum { GROUPS = 300, BINS = 2500 /* more than can wait at once */ };
    static uint32_t sums[BINS + 1], largest[BINS + 1];
    for (uint32_t id = 0; id < GROUPS * 128; id++) {
        const uint32_t bin = id * id % (BINS + 100);
        if (bin <= BINS) {
            sums[bin] += id;
            largest[bin] = RF_MAX(largest[bin], id);
        }
        sums[BINS] += 3;
    }
#define IN_BIN "%square = imul %id, %id\n %bin = urem %square, 2600\n %at = imul %bin, 4\n"
    const char *adds = IN_BIN "%a = buf_atomic %out, _, %at, %id, _ atomic=add\n"
                              "%b = buf_atomic %out, _, 10000, 3, _ atomic=add";
    expect_on_cpu(kernel("kind=raw_buffer", adds), GROUPS, sums, BINS + 1, 4 | 32 | 128);
    const char *keeps_largest = IN_BIN "%a = buf_atomic %out, _, %at, %id, _ atomic=umax";
    expect_on_cpu(kernel("kind=raw_buffer", keeps_largest), GROUPS, largest, BINS + 1, 16);
}

TEST(an_atomic_comes_before_what_its_thread_does_next_to_that_word)
{
    static const struct {
        const char *next;
        uint32_t result;
    } cases[] = {
        {"buf_store %out, _, %at, 1", 1},
        {"%b = buf_atomic %out, _, %at, 4, _ atomic=and", 4},
        {"%x:i32 = buf_load %out, _, %at\n %b = buf_atomic %out, _, %at, %x, _ atomic=add", 12},
        {"%x = buf_atomic %out, _, %at, 1, _ atomic=add\n %b = buf_atomic %out, _, %at, %x, _ atomic=add", 13},
    };
    for (size_t i = 0; i < RF_COUNT(cases); i++) {
        char body[300];
        snprintf(body, sizeof body, "%%at = imul %%id, 4\n %%a = buf_atomic %%out, _, %%at, 6, _ atomic=add\n %s",
                 cases[i].next);
        uint32_t want[256];
        for (size_t k = 0; k < RF_COUNT(want); k++)
            want[k] = cases[i].result;
        expect_on_cpu(kernel("kind=raw_buffer", body), 2, want, RF_COUNT(want), 32);
    }
}
