/* The log of refract/debug.hlsli: from a shader, and from buffers that are filled in here as that header says. */
#include "support/compute.h"
#include "support/objects.h"

#include <string.h>

enum { UINT, INT, FLOAT, DOUBLE, CONTINUES = 16 };

typedef struct message {
    uint32_t line, count;
    char text[248];
    uint32_t numbers[32][3];
} message;

static void destroy_log(void *log)
{
    rf_log_destroy(log);
}

static const rf_log *read_log(rf_job *job, rf_resource *buffer)
{
    rf_log *log;
    rf_error error;
    CHECK_OK(rf_log_read(buffer, &log, &error), error);
    rf_defer(job, destroy_log, log);
    return log;
}

/* The buffer has room for just these messages, whatever its counts say. */
static const rf_log *log_of(rf_job *job, const uint32_t counts[2], const message *messages, size_t count)
{
    size_t size = 8 + count * sizeof *messages;
    char *bytes = rf_alloc(job, size);
    memcpy(bytes, counts, 8);
    memcpy(bytes + 8, messages, size - 8);
    return read_log(job, test_new_buffer(job, test_open_device(job, "ref"), bytes, size));
}

static const char *text_of(rf_job *job, message m)
{
    return log_of(job, (uint32_t[]){1, 0}, &m, 1)->text;
}

JOB_TEST(a_shader_prints_and_asserts)
{
    rf_device *device = test_open_device(job, "ref");
    rf_shader *shader = test_own_shader(job, test_load_shader("shaders/debug_print.dxil"));
    const rf_shader_info *info = rf_shader_reflect(shader);
    for (uint32_t i = 0; i < info->binding_count; i++)
        assert_int_equal(rf_binding_is_log(info->bindings[i]), !strcmp(info->bindings[i]->name, "rf_log"));

    rf_error error;
    rf_resource *buffer;
    rf_bindings *bindings = test_new_bindings(job, device);
    const uint32_t parameters[] = {5, -3, 0x40200000, 0};
    CHECK_OK(rf_log_buffer_create(device, &buffer, &error), error);
    test_own_resource(job, buffer);
    CHECK_OK(rf_log_buffer_bind(bindings, buffer, &error), error);
    CHECK_OK(rf_bind_constants(bindings, 0, 0, parameters, sizeof parameters, &error), error);
    rf_pipeline *pipeline = test_new_pipeline(job, device, shader);
    test_run_pipeline(pipeline, bindings, 1);
    const rf_log *once = read_log(job, buffer);
    test_run_pipeline(pipeline, bindings, 1);
    const rf_log *twice = read_log(job, buffer);
    CHECK_OK(rf_log_buffer_clear(buffer, &error), error);
    const rf_log *cleared = read_log(job, buffer);

    assert_string_equal(once->text, "plain 100%\n5 -3  2.50|7   |fffffffd\n(2.5, 1, -2) (-3, 3) 1\n"
                                    "2.5 -12884901888 40200000 2.5 0.5 %d\n");
    assert_int_equal(once->message_count, 7);
    assert_int_equal(once->kept_count, 7);
    assert_int_equal(once->failure_count, 3);
    assert_int_equal(once->assertion_count, 1);
    assert_string_equal(once->assertions[0]->condition, "id < limit");
    assert_string_equal(once->assertions[0]->file, "debug_print.hlsl");
    assert_int_equal(once->assertions[0]->line, 18);
    assert_int_equal(twice->assertions[0]->count, 6);
    assert_string_equal(cleared->text, "");
    assert_int_equal(cleared->message_count + cleared->failure_count + cleared->assertion_count, 0);
}

JOB_TEST(assertions_are_counted_by_their_places)
{
    const message messages[] = {{7, 0, "a\nx.hlsl"}, {7, 0, "a\ny.hlsl"}, {8, 0, "a\nx.hlsl"}, {7, 0, "a\nx.hlsl"}};
    const rf_log *log = log_of(job, (uint32_t[]){UINT32_MAX, 9}, messages, RF_COUNT(messages));
    assert_int_equal(log->message_count, UINT32_MAX);
    assert_int_equal(log->kept_count, 4);
    assert_int_equal(log->failure_count, 9);
    assert_int_equal(log->assertion_count, 3);
    assert_int_equal(log->assertions[0]->count, 2);
    assert_string_equal(log->assertions[1]->file, "y.hlsl");
    assert_int_equal(log->assertions[2]->line, 8);
}

JOB_TEST(a_damaged_message_stays_plain_text)
{
    assert_string_equal(text_of(job, (message){0, 1, "%s %n \033[0m\t%c %", {{UINT, 7}}}), "%s %n ?[0m\t? %");
    assert_string_equal(text_of(job, (message){0, 2, "%u %u", {{CONTINUES, 1}, {CONTINUES, 2}}}), "(1, 2) %u");
    assert_int_equal(strlen(text_of(job, (message){0, 1, "%99999999999d", {{INT, 1}}})), 999);

    message endless;
    memset(&endless, 0xFF, sizeof endless);
    const rf_assertion *assertion = log_of(job, (uint32_t[]){1, 1}, &endless, 1)->assertions[0];
    assert_int_equal(strspn(assertion->condition, "?"), 247);
    assert_string_equal(assertion->file, "shader");
    endless.line = 0;
    memcpy(endless.text, "%c", 3);
    assert_int_equal(strlen(text_of(job, endless)), 32 * strlen("?, "));
}

#define REFUSED(call, text) CHECK_FAILS(call, error, RF_ERR_ARGUMENT, text)

JOB_TEST(misuse)
{
    rf_device *device = test_open_device(job, "ref");
    rf_resource *other = test_new_buffer(job, device, NULL, 640);
    rf_bindings *bindings = test_new_bindings(job, device);
    rf_error error;
    rf_resource *buffer = other;
    rf_log *log = (void *)&error;
    REFUSED(rf_log_buffer_create(NULL, &buffer, &error), "'device' is NULL");
    assert_null(buffer);
    REFUSED(rf_log_buffer_create(device, NULL, &error), "'buffer' is NULL");
    REFUSED(rf_log_buffer_bind(NULL, other, &error), "'bindings' is NULL");
    REFUSED(rf_log_buffer_bind(bindings, NULL, &error), "'buffer' is NULL");
    REFUSED(rf_log_buffer_bind(bindings, other, &error), "8 bytes and 640 more");
    REFUSED(rf_log_buffer_clear(NULL, &error), "'buffer' is NULL");
    REFUSED(rf_log_buffer_clear(other, &error), "8 bytes and 640 more");
    REFUSED(rf_log_read(NULL, &log, &error), "'buffer' is NULL");
    assert_null(log);
    REFUSED(rf_log_read(other, NULL, &error), "'log' is NULL");
    assert_int_equal(rf_log_read(other, &log, NULL), RF_ERR_ARGUMENT);
    assert_false(rf_binding_is_log(NULL));
    rf_log_destroy(NULL);
}
