/* What a host program relies on: threads, steady memory, its floating-point mode, and stopping a shader. */
#include "support/compute.h"
#include "support/cycle.h"
#include "support/objects.h"

#include "base/array.h"

#include <fenv.h>
#include <ftw.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

enum { THREADS = 8 };

static const char *const host_devices[] = {"ref", "cpu"};

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_cache(void *folder)
{
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void use_empty_cache(rf_job *job)
{
    char *folder = mkdtemp(rf_strdup(job, "/tmp/refract-cache-XXXXXX"));
    assert_non_null(folder);
    rf_defer(job, remove_cache, folder);
    setenv("REFRACT_CACHE", folder, 1);
}

/* ---- Threads ---- */

typedef struct common {
    pthread_barrier_t start;
    const rf_shader *shader;
    rf_device *devices[2];
    rf_pipeline *pipelines[2];
} common;

typedef struct worker {
    common *common;
    pthread_t thread;
    rf_blob *code[RF_TARGET_AMDGCN + 1];
    rf_status status;
    rf_error error;
} worker;

static void *work(void *arg)
{
    worker *w = arg;
    common *c = w->common;
    pthread_barrier_wait(&c->start);
    w->status = rf_shader_validate(c->shader, &w->error);
    for (rf_target target = 0; target < RF_COUNT(w->code) && w->status == RF_OK; target++)
        w->status = rf_compile(c->shader, RF_DESC(rf_compile_desc, target), &w->code[target], &w->error);
    for (int round = 0; round < 40 && w->status == RF_OK; round++)
        w->status =
            test_cycle_checked(c->devices[round % 2], round % 8 < 6 ? c->pipelines[round % 2] : NULL, &w->error);
    return NULL;
}

/* It comes first, so that the threads also race to load LLVM. */
JOB_TEST(eight_threads_compile_and_dispatch_with_shared_objects)
{
    use_empty_cache(job);
    common c = {.shader = test_own_shader(job, test_load_shader("../bench/shaders/histogram/shader.dxil"))};
    rf_shader *cycle;
    rf_error error;
    CHECK_OK(test_cycle_load(&cycle, &error), error);
    test_own_shader(job, cycle);
    for (int d = 0; d < 2; d++) {
        c.devices[d] = test_open_device(job, host_devices[d]);
        c.pipelines[d] = test_new_pipeline(job, c.devices[d], cycle);
    }
    worker *workers = RF_NEW(job, worker, THREADS);
    pthread_barrier_init(&c.start, NULL, THREADS);
    for (worker *w = workers; w < workers + THREADS; w++) {
        w->common = &c;
        assert_int_equal(pthread_create(&w->thread, NULL, work, w), 0);
    }
    for (worker *w = workers; w < workers + THREADS; w++)
        pthread_join(w->thread, NULL);
    pthread_barrier_destroy(&c.start);
    for (worker *w = workers + THREADS; w-- > workers;) {
        CHECK_OK(w->status, w->error);
        for (size_t target = 0; target < RF_COUNT(w->code); target++) {
            assert_int_equal(w->code[target]->size, workers->code[target]->size);
            assert_memory_equal(w->code[target]->data, workers->code[target]->data, w->code[target]->size);
            rf_blob_destroy(w->code[target]);
        }
    }
}

/* ---- Memory ---- */

typedef struct footprint {
    size_t heap, pages;
    int next_descriptor;
} footprint;

static footprint measure(void)
{
    const struct mallinfo2 heap = mallinfo2();
    footprint now = {heap.uordblks + heap.hblkhd};
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    assert_non_null(fgets(line, sizeof line, file));
    now.pages = strtoul(line, NULL, 10);
    now.next_descriptor = fileno(file);
    fclose(file);
    return now;
}

static void whole_cycles(const char *name, int count, bool no_cache)
{
    for (int i = 0; i < count; i++) {
        rf_device *device;
        rf_error error;
        CHECK_OK(rf_device_open(RF_DESC(rf_device_desc, name, .threads = 1, .no_cache = no_cache), &device, &error),
                 error);
        CHECK_OK(test_cycle_checked(device, NULL, &error), error);
        rf_device_close(device);
    }
}

/* The slack is less than malloc's smallest block, or a page, for each cycle. */
static void check_steady(const char *name, int count, bool no_cache)
{
    whole_cycles(name, 20, no_cache);
    const footprint before = measure();
    whole_cycles(name, count, no_cache);
    const footprint after = measure();
    assert_int_equal(after.next_descriptor, before.next_descriptor);
#ifndef RF_SANITIZED /* it holds on to freed memory, and finds leaks itself */
    assert_in_range(after.heap, 0, before.heap + 65536);
    assert_in_range(after.pages, 0, before.pages + 1024);
#endif
}

JOB_TEST(ten_thousand_cycles_do_not_grow_memory)
{
    use_empty_cache(job);
    check_steady("ref", 10000, false);
    check_steady("cpu", 10000, false);
    check_steady("cpu", 100, true);
}

JOB_TEST(a_tiny_buffer_takes_less_than_a_kilobyte)
{
    enum { COUNT = 10000 };
    for (size_t d = 0; d < RF_COUNT(host_devices); d++) {
        rf_device *device = test_open_device(job, host_devices[d]);
        const footprint before = measure();
        for (int i = 0; i < COUNT; i++)
            test_new_buffer(job, device, NULL, 4);
        assert_in_range(measure().heap, 0, before.heap + (size_t)COUNT * 1024);
    }
}

/* ---- The floating-point mode ---- */

typedef struct outcome {
    float values[TEST_CYCLE_COUNT];
    uint16_t halves[TEST_CYCLE_COUNT];
    char folded[512];
} outcome;

static void compute(const char *name, outcome *out, rf_error *error)
{
    static const char text[] = "refract-ir 1\nfunction @f() -> f32, f32, f64 exported {\n %a = fdiv 1.0, 3.0\n"
                               " %b = fmul 1e-30, 1e-9\n return %a, %b, 0.3:f64\n}\n";
    rf_device *device;
    rf_shader *shader;
    rf_blob *blob;
    CHECK_OK(rf_device_open(RF_DESC(rf_device_desc, name, .no_cache = true), &device, error), *error);
    CHECK_OK(test_cycle(device, 3, out->values, error), *error);
    rf_device_close(device);
    CHECK_OK(rf_format_encode(RF_FORMAT_R16G16B16A16_UNORM, TEST_CYCLE_COUNT / 4, 1, out->values, out->halves, error),
             *error);
    CHECK_OK(rf_shader_load(text, strlen(text), NULL, &shader, error), *error);
    CHECK_OK(rf_shader_disassemble(shader, &blob, error), *error);
    snprintf(out->folded, sizeof out->folded, "%s", (const char *)blob->data);
    rf_blob_destroy(blob);
    rf_shader_destroy(shader);
}

static unsigned vector_mode(unsigned more)
{
#ifdef __x86_64__
    _mm_setcsr(_mm_getcsr() | more);
    return _mm_getcsr();
#else
    return 0;
#endif
}

TEST(the_callers_float_mode_neither_matters_nor_changes)
{
    enum { FLUSH_INPUTS_AND_RESULTS = 0x8040, TRAPS = FE_INEXACT | FE_INVALID | FE_DIVBYZERO | FE_UNDERFLOW };
    static const int roundings[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    outcome first = {0};
    for (int i = 0; i < TEST_CYCLE_COUNT; i++)
        first.values[i] = (float)i / 101;
    for (size_t d = 0; d < RF_COUNT(host_devices); d++) {
        rf_error error;
        outcome want = first;
        compute(host_devices[d], &want, &error);
        for (size_t r = 0; r < RF_COUNT(roundings); r++) {
            outcome got = first;
            fesetenv(FE_DFL_ENV);
            fesetround(roundings[r]);
            feenableexcept(TRAPS);
            const unsigned mode = vector_mode(FLUSH_INPUTS_AND_RESULTS);
            compute(host_devices[d], &got, &error);
            const unsigned mode_after = vector_mode(0);
            const int rounding = fegetround(), raised = fetestexcept(FE_ALL_EXCEPT);
            fesetenv(FE_DFL_ENV);
            assert_int_equal(mode_after, mode);
            assert_int_equal(rounding, roundings[r]);
            assert_int_equal(raised, 0);
            assert_string_equal(got.folded, want.folded);
            assert_memory_equal(&got, &want, sizeof got);
        }
    }
}

/* ---- Stopping ---- */

static const char *const endless_bodies[] = {
    "loop ^l\n continue ^l\n end",
    "%id = sysval thread_id\n %odd = ine %id, 0\n loop ^l\n if %odd\n continue ^l\n end\n end",
    "loop ^l\n barrier exec_scope=group\n continue ^l\n end",
    "call @spin",
    "" /* not endless, but for its 2^48 groups */,
};

typedef struct canceller {
    rf_device *device;
    atomic_bool done;
} canceller;

static void *keep_cancelling(void *arg)
{
    for (canceller *c = arg; !c->done; usleep(5000))
        rf_device_cancel(c->device);
    return NULL;
}

JOB_TEST(a_time_out_or_a_cancel_stops_an_endless_shader)
{
    use_empty_cache(job);
    for (size_t d = 0; d < RF_COUNT(host_devices); d++) {
        rf_device *device = test_open_device(job, host_devices[d]);
        for (size_t i = 0; i < RF_COUNT(endless_bodies); i++) {
            const char *text =
                rf_sprintf(job,
                           "refract-ir 1\nentry @main stage=compute group_size=64\nfunction @main() {\n%s\n}\n"
                           "function @spin() keep_call {\n%s\n}\n",
                           endless_bodies[i], endless_bodies[0]);
            rf_pipeline *pipeline = test_new_pipeline(job, device, test_own_shader(job, test_parse_shader(text)));
            rf_dispatch_desc desc = {sizeof desc, .groups = {65535, 65535, 65535}, .timeout_ms = 20};
            rf_error error;
            CHECK_FAILS(rf_dispatch(pipeline, &desc, &error), error, RF_ERR_CANCELLED, "time-out");

            canceller c = {device};
            pthread_t thread;
            desc.timeout_ms = 0;
            assert_int_equal(pthread_create(&thread, NULL, keep_cancelling, &c), 0);
            const rf_status status = rf_dispatch(pipeline, &desc, &error);
            c.done = true;
            pthread_join(thread, NULL);
            CHECK_FAILS(status, error, RF_ERR_CANCELLED, "cancelled");
        }
        rf_error error;
        CHECK_OK(test_cycle_checked(device, NULL, &error), error);
    }
}
