/* Running DXC, for which tests/support/mock_dxc stands in. tests/cli/commands/test_real_dxc.py has a real one. */
#include "support/test.h"

#include "base/array.h"

#include <refract/refract.h>

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOCK TEST_DIR "/support/mock_dxc"
#define SOURCE TEST_DIR "/shaders/debug_print.hlsl"
#define WORDS(...) ((const char *[]){__VA_ARGS__})
#define ACTING(...)                                                           \
    RF_DESC(rf_hlsl_desc, SOURCE, .dxc = MOCK, .defines = WORDS(__VA_ARGS__), \
            .define_count = RF_COUNT(WORDS(__VA_ARGS__)))

static int lowest_free_descriptor(void)
{
    int descriptor = dup(STDERR_FILENO);
    close(descriptor);
    return descriptor;
}

/* As rf_hlsl_compile, which must leave no file, descriptor or child behind. */
static rf_status compile(const rf_hlsl_desc *desc, rf_blob **dxil, rf_blob **messages, rf_error *error)
{
    char folder[] = "/tmp/refract-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    setenv("TMPDIR", folder, true);
    int descriptor = lowest_free_descriptor();
    rf_status status = rf_hlsl_compile(desc, dxil, messages, error);
    assert_int_equal(rmdir(folder), 0);
    assert_int_equal(lowest_free_descriptor(), descriptor);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
    return status;
}

static void check_text(rf_blob *blob, const char *want)
{
    assert_non_null(blob);
    assert_string_equal(blob->data, want);
    rf_blob_destroy(blob);
}

static void check_arguments(const rf_hlsl_desc *desc, const char *want)
{
    rf_error error;
    rf_blob *dxil, *messages = (void *)&error;
    CHECK_OK(compile(desc, &dxil, &messages, &error), error);
    assert_null(messages);
    check_text(dxil, want);
}

static void check_failure(const rf_hlsl_desc *desc, rf_status status, const char *text)
{
    rf_error error;
    rf_blob *dxil = (void *)&error;
    CHECK_FAILS(compile(desc, &dxil, NULL, &error), error, status, text);
    assert_null(dxil);
}

TEST(arguments_arrive_as_they_are)
{
    check_arguments(RF_DESC(rf_hlsl_desc, SOURCE, .dxc = MOCK), "-T|cs_6_6|-E|main|" SOURCE "|");
    check_arguments(RF_DESC(rf_hlsl_desc, SOURCE, "lib_6_3", "unused", MOCK), "-T|lib_6_3|" SOURCE "|");
    check_arguments(RF_DESC(rf_hlsl_desc, SOURCE, "ps_6_0", "shade", MOCK, .debug_info = true, .define_count = 2,
                            .defines = WORDS("A=1 + 1", "B=$HOME"), .folder_count = 1, .folders = WORDS("it's *"),
                            .argument_count = 2, .arguments = WORDS("-HV", "2021")),
                    "-T|ps_6_0|-Zi|-Qembed_debug|-E|shade|-D|A=1 + 1|-D|B=$HOME|-I|it's *|-HV|2021|" SOURCE "|");
}

JOB_TEST(a_path_is_never_an_option)
{
    char folder[] = "/tmp/refract-test-XXXXXX";
    assert_int_equal(chdir(mkdtemp(folder)), 0);
    for (const char **name = WORDS("-Od", "@list", NULL); *name; name++) {
        close(creat(*name, 0600));
        check_arguments(RF_DESC(rf_hlsl_desc, *name, .dxc = MOCK), rf_sprintf(job, "-T|cs_6_6|-E|main|./%s|", *name));
        unlink(*name);
    }
    assert_int_equal(chdir("/"), 0);
    rmdir(folder);
}

TEST(dxc_is_found_by_field_then_variable_then_path)
{
    setenv("DXC", MOCK, true);
    check_arguments(RF_DESC(rf_hlsl_desc, SOURCE, "lib"), "-T|lib|" SOURCE "|");
    check_failure(RF_DESC(rf_hlsl_desc, SOURCE, .dxc = "./absent"), RF_ERR_UNSUPPORTED, "'./absent' cannot be started");
    setenv("DXC", "", true);
    setenv("PATH", TEST_DIR "/support", true);
    check_failure(RF_DESC(rf_hlsl_desc, SOURCE), RF_ERR_UNSUPPORTED, "'dxc' cannot be started");
    check_arguments(RF_DESC(rf_hlsl_desc, SOURCE, "lib", .dxc = "mock_dxc"), "-T|lib|" SOURCE "|");
}

TEST(messages_come_with_success_and_failure)
{
    rf_error error;
    rf_blob *dxil, *messages;
    CHECK_OK(compile(ACTING("WARN"), &dxil, &messages, &error), error);
    check_text(messages, "on stdout\non stderr\n");
    rf_blob_destroy(dxil);
    CHECK_FAILS(compile(ACTING("WARN", "FAIL"), &dxil, &messages, &error), error, RF_ERR_MALFORMED,
                "DXC could not compile it");
    check_text(messages, "on stdout\non stderr\n");
    assert_null(dxil);
    check_failure(ACTING("QUIT"), RF_ERR_MALFORMED, "DXC could not compile it");
}

/* The mock's signal to itself arrives although the caller blocks it. */
TEST(the_callers_signals_stay_as_they_are)
{
    sigset_t blocked, after;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGTERM);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    check_failure(ACTING("DIE"), RF_ERR_MALFORMED, "was ended by signal 15");
    sigprocmask(SIG_UNBLOCK, &blocked, &after);
    assert_true(sigismember(&after, SIGTERM));

    signal(SIGCHLD, SIG_IGN);
    check_arguments(ACTING("A"), "-T|cs_6_6|-E|main|-D|A|" SOURCE "|");
    check_failure(ACTING("QUIT"), RF_ERR_MALFORMED, "DXC could not compile it");
    assert_ptr_equal(signal(SIGCHLD, SIG_DFL), SIG_IGN);
}

TEST(includes_are_listed_even_if_the_temporary_folder_is_gone)
{
    static const char want[] = "./first.h\0my headers/a b.h";
    rf_error error;
    rf_blob *paths;
    setenv("TMPDIR", TEST_DIR "/absent", true);
    CHECK_OK(rf_hlsl_list_includes(ACTING("A"), &paths, &error), error);
    assert_int_equal(paths->size, sizeof want);
    assert_memory_equal(paths->data, want, sizeof want);
    rf_blob_destroy(paths);
    CHECK_FAILS(rf_hlsl_list_includes(ACTING("FAIL"), &paths, &error), error, RF_ERR_MALFORMED, "could not compile");
    assert_null(paths);
}

TEST(misuse)
{
    check_failure(NULL, RF_ERR_ARGUMENT, "has no path");
    check_failure(&(rf_hlsl_desc){0}, RF_ERR_ARGUMENT, "struct_size");
    check_failure(RF_DESC(rf_hlsl_desc, "absent.hlsl"), RF_ERR_ARGUMENT, "cannot read absent.hlsl: No such file");
    check_failure(RF_DESC(rf_hlsl_desc, SOURCE, .folder_count = 1), RF_ERR_ARGUMENT, "folders, but number 0 is NULL");
    check_failure(ACTING("A", NULL), RF_ERR_ARGUMENT, "defines, but number 1 is NULL");
    rf_error error;
    rf_blob *messages = (void *)&error;
    CHECK_FAILS(rf_hlsl_compile(ACTING("A"), NULL, &messages, &error), error, RF_ERR_ARGUMENT, "'dxil' is NULL");
    assert_null(messages);
    assert_int_equal(rf_hlsl_list_includes(ACTING("A"), NULL, NULL), RF_ERR_ARGUMENT);
}
