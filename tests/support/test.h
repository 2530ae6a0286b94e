/* What every unit test includes. TEST(name) { ... } defines a cmocka test and registers it; main is supplied.
 * A test program's argument, if any, is a pattern that selects tests by name. */
#ifndef TEST_H
#define TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/job.h"

void test_register(const char *name, CMUnitTestFunction function);

#define TEST(name)                                                 \
    static void name(void **state);                                \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        test_register(#name, name);                                \
    }                                                              \
    static void name(__attribute__((unused)) void **state)

/* A test whose body has a `job`: an rf_fail fails the test with its message. */
#define JOB_TEST(name)                                                \
    static void name##_body(rf_job *job, void *arg);                  \
    TEST(name)                                                        \
    {                                                                 \
        rf_error error;                                               \
        CHECK_OK(rf_run_job(NULL, &error, name##_body, NULL), error); \
    }                                                                 \
    static void name##_body(rf_job *job, __attribute__((unused)) void *arg)

#define CHECK_OK(call, error) test_check_status(call, &(error), RF_OK, NULL, __FILE__, __LINE__)

/* The call fails with this status, and its message contains the text. */
#define CHECK_FAILS(call, error, status, text) test_check_status(call, &(error), status, text, __FILE__, __LINE__)

void test_check_status(rf_status got, const rf_error *error, rf_status want, const char *text, const char *file,
                       int line);

/* The contents of a file under tests/, followed by a zero byte. size may be NULL. */
void *test_read_file(rf_job *job, const char *path, size_t *size);

/* Whether REFRACT_REQUIRE_TOOLS=1, with which a missing tool or device fails a test that it would otherwise skip. */
bool test_requires_tools(void);

/* The next number of a seeded sequence (SplitMix64). */
uint64_t test_random(uint64_t *state);

/* Calls the function after the last test, the latest first. atexit would be too late to close a device: the Vulkan
 * validation layer may have destroyed its own state by then. */
void test_at_end(void (*cleanup)(void));

#endif
