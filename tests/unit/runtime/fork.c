/* In the child of a fork, a device of the parent's either works or says why it cannot. None hangs. */
#include "support/compute.h"
#include "support/cycle.h"
#include "support/objects.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORKS, REFUSES, FAILS };

/* How a cycle fares in a child, which then closes the device. A hang ends with the alarm. */
static int try_in_child(rf_device *device, rf_pipeline *pipeline)
{
    const pid_t child = fork();
    assert_true(child >= 0);
    if (!child) {
        alarm(300);
        rf_error error;
        const rf_status status = test_cycle_checked(device, pipeline, &error);
        const bool refuses = status == RF_ERR_ARGUMENT && strstr(error.message, "fork");
        if (status != RF_OK && !refuses)
            fprintf(stderr, "%s\n", error.message);
        rf_pipeline_destroy(pipeline);
        rf_device_close(device);
        _exit(status == RF_OK ? WORKS : refuses ? REFUSES : FAILS);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static bool is_named(const rf_device *device, const char *name)
{
    return !strcmp(rf_device_describe(device)->name, name);
}

static bool has_driver(const rf_device *device)
{
    return is_named(device, "vulkan") || is_named(device, "cuda") || is_named(device, "hip");
}

JOB_TEST(a_device_without_a_driver_works_on_in_the_child)
{
    rf_error error;
    rf_shader *shader;
    CHECK_OK(test_cycle_load(&shader, &error), error);
    test_own_shader(job, shader);
    for (const test_target *t = test_devices(); t->device; t++) {
        rf_pipeline *pipeline = test_new_pipeline(job, t->device, shader);
        const int want = has_driver(t->device) ? REFUSES : WORKS;
        CHECK_OK(test_cycle_checked(t->device, pipeline, &error), error);
        assert_int_equal(try_in_child(t->device, pipeline), want);
        assert_int_equal(try_in_child(t->device, NULL), want);
        CHECK_OK(test_cycle_checked(t->device, pipeline, &error), error);
    }
}

/* ---- A fork while another thread dispatches ---- */

typedef struct spinner {
    rf_pipeline *pipeline;
    rf_bindings *bindings;
    rf_status status;
} spinner;

static void *spin(void *arg)
{
    spinner *s = arg;
    s->status = rf_dispatch(s->pipeline, RF_DESC(rf_dispatch_desc, s->bindings, {1, 1, 1}), NULL);
    return NULL;
}

/* The shader uses the result of its atomic, or cpu would put that off until the end. */
static int try_during_a_dispatch(rf_job *job, rf_device *device)
{
    static const char text[] = "refract-ir 1\nbinding @Started class=uav kind=raw_buffer\n"
                               "entry @main stage=compute group_size=1\nfunction @main() {\n%u = handle @Started, 0\n"
                               "%old = buf_atomic %u, _, 0, 1, _ atomic=add\nbuf_store %u, _, 4, %old\n"
                               "loop ^l\ncontinue ^l\nend\n}\n";
    spinner s = {test_new_pipeline(job, device, test_own_shader(job, test_parse_shader(text))),
                 test_new_bindings(job, device)};
    rf_resource *started = test_new_buffer(job, device, NULL, 8);
    test_bind(s.bindings, RF_CLASS_UAV, 0, 0, RF_DESC(rf_view, started));
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, spin, &s), 0);
    while (!atomic_load((atomic_uint *)(uintptr_t)rf_resource_address(started)))
        usleep(1000);
    const int outcome = try_in_child(device, NULL);
    rf_device_cancel(device);
    pthread_join(thread, NULL);
    assert_int_equal(s.status, RF_ERR_CANCELLED);
    return outcome;
}

JOB_TEST(a_busy_cpu_device_works_in_the_child)
{
    assert_int_equal(try_during_a_dispatch(job, test_open_device(job, "cpu")), WORKS);
}

JOB_TEST(a_busy_model_refuses_in_the_child)
{
    rf_device *device = test_open_device(job, "cuda-model");
    assert_int_equal(try_during_a_dispatch(job, device), REFUSES);
    assert_int_equal(try_in_child(device, NULL), WORKS);
}
