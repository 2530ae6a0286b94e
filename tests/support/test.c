/* The test registry, main, and the helpers of test.h. */
#include "support/test.h"

#include "base/array.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct CMUnitTest tests[512];
static size_t test_count;

void test_register(const char *name, CMUnitTestFunction function)
{
    if (test_count == RF_COUNT(tests))
        abort();
    tests[test_count++] = (struct CMUnitTest){.name = name, .test_func = function};
}

void test_check_status(rf_status got, const rf_error *error, rf_status want, const char *text, const char *file,
                       int line)
{
    if (got == want && (!text || strstr(error->message, text)))
        return;
    print_error("expected status %d%s%s, got %d: %s\n", want, text ? " with: " : "", text ? text : "", got,
                got == RF_OK ? "success" : error->message);
    _fail(file, line);
}

void *test_read_file(rf_job *job, const char *path, size_t *size)
{
    FILE *file = fopen(rf_sprintf(job, "%s/%s", TEST_DIR, path), "rb");
    if (!file)
        rf_fail(job, RF_ERR_ARGUMENT, "cannot open %s", path);
    rf_text bytes = {0};
    char block[4096];
    size_t got;
    do {
        got = fread(block, 1, sizeof block, file);
        rf_append(job, &bytes, block, got);
    } while (got == sizeof block);
    fclose(file);
    if (size)
        *size = bytes.count;
    return bytes.at;
}

bool test_requires_tools(void)
{
    const char *required = getenv("REFRACT_REQUIRE_TOOLS");
    return required && !strcmp(required, "1");
}

uint64_t test_random(uint64_t *state)
{
    uint64_t x = *state += 0x9e3779b97f4a7c15u;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9u;
    x = (x ^ x >> 27) * 0x94d049bb133111ebu;
    return x ^ x >> 31;
}

static void (*cleanups[8])(void);
static size_t cleanup_count;

void test_at_end(void (*cleanup)(void))
{
    assert_true(cleanup_count < sizeof cleanups / sizeof *cleanups);
    cleanups[cleanup_count++] = cleanup;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    int failures = _cmocka_run_group_tests(argv[0], tests, test_count, NULL, NULL);
    while (cleanup_count)
        cleanups[--cleanup_count]();
    return failures != 0;
}
