/* Runs DXC, never through a shell. It writes its output and its messages to files in a private folder, so this process
 * holds no pipe that another thread's child could inherit, and does not wait for a daemon that a wrapper has started.
 */
#include <refract/kit.h>

#include "base/arguments.h"
#include "base/array.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef RF_ARRAY(const char *) command_line;

typedef struct scratch {
    const char *folder, *output, *messages;
} scratch;

/* ---- The command line ---- */

static const char *variable_or(const char *name, const char *fallback)
{
    const char *value = getenv(name);
    return value && *value ? value : fallback;
}

static void add_pair(rf_job *job, command_line *line, const char *first, const char *second)
{
    RF_PUSH(job, line, first);
    RF_PUSH(job, line, second);
}

/* Each item follows the flag, unless that is NULL. */
static void add_list(rf_job *job, command_line *line, const char *flag, const char *const *items, uint32_t count,
                     const char *field)
{
    for (uint32_t i = 0; i < count; i++) {
        if (!items || !items[i])
            rf_fail(job, RF_ERR_ARGUMENT, "there are %u %s, but number %u is NULL", count, field, i);
        if (flag)
            RF_PUSH(job, line, flag);
        RF_PUSH(job, line, items[i]);
    }
}

/* DXC takes "-x" for an option, "@x" for a file of options, and, as on Windows, "/Data/x" for "-D ata/x". */
static const char *as_operand(rf_job *job, const char *path)
{
    if (path[0] == '-' || path[0] == '@')
        return rf_sprintf(job, "./%s", path);
    if (path[0] == '/' && path[1] && strchr("DEFIMTV", path[1]))
        return rf_sprintf(job, "/.%s", path);
    return path;
}

/* All but the output and the source. */
static command_line begin_command(rf_job *job, const rf_hlsl_desc *desc)
{
    const char *profile = desc->profile ? desc->profile : "cs_" RF_HLSL_MODEL;
    command_line line = {0};
    RF_PUSH(job, &line, desc->dxc ? desc->dxc : variable_or("DXC", "dxc"));
    add_pair(job, &line, "-T", profile);
    if (desc->debug_info)
        add_pair(job, &line, "-Zi", "-Qembed_debug");
    if (strncmp(profile, "lib", strlen("lib")))
        add_pair(job, &line, "-E", desc->entry ? desc->entry : "main");
    add_list(job, &line, "-D", desc->defines, desc->define_count, "defines");
    add_list(job, &line, "-I", desc->folders, desc->folder_count, "folders");
    add_list(job, &line, NULL, desc->arguments, desc->argument_count, "arguments");
    return line;
}

/* ---- Temporary files ---- */

static void remove_scratch(void *object)
{
    const scratch *files = object;
    if (files->output)
        unlink(files->output);
    if (files->messages)
        unlink(files->messages);
    rmdir(files->folder);
}

static const scratch *make_scratch(rf_job *job)
{
    scratch *files = RF_NEW(job, scratch, 1);
    const char *wanted = variable_or("TMPDIR", "/tmp");
    files->folder = mkdtemp(rf_sprintf(job, "%s/refract-XXXXXX", wanted));
    int problem = errno;
    if (!files->folder)
        files->folder = mkdtemp(rf_strdup(job, "/tmp/refract-XXXXXX"));
    if (!files->folder)
        rf_fail(job, RF_ERR_ARGUMENT, "cannot make a temporary folder in %s: %s", wanted, strerror(problem));
    rf_defer(job, remove_scratch, files);
    files->output = rf_sprintf(job, "%s/output", files->folder);
    files->messages = rf_sprintf(job, "%s/messages", files->folder);
    return files;
}

static void close_descriptor(void *descriptor)
{
    close(*(int *)descriptor);
}

/* A file that DXC did not write counts as empty. */
static rf_text read_scratch(rf_job *job, const char *path)
{
    rf_text text = {0};
    int *descriptor = RF_NEW(job, int, 1);
    *descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (*descriptor < 0 && errno == ENOENT)
        return text;
    if (*descriptor < 0)
        rf_fail(job, RF_ERR_DEVICE, "cannot open what DXC wrote: %s", strerror(errno));
    rf_defer(job, close_descriptor, descriptor);

    char part[4096];
    for (ssize_t size; (size = read(*descriptor, part, sizeof part));) {
        if (size > 0)
            rf_append(job, &text, part, (size_t)size);
        else if (errno != EINTR)
            rf_fail(job, RF_ERR_DEVICE, "cannot read what DXC wrote: %s", strerror(errno));
    }
    return text;
}

/* ---- The process ---- */

/* Returns 0 or an errno. The child blocks no signal, so Ctrl-C ends it whichever thread has started it. */
static int spawn_unblocked(const char *const *argv, const posix_spawn_file_actions_t *actions, pid_t *child)
{
    posix_spawnattr_t attributes;
    int problem = posix_spawnattr_init(&attributes);
    if (problem)
        return problem;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    problem = posix_spawnp(child, argv[0], actions, &attributes, (char *const *)argv, environ);
    posix_spawnattr_destroy(&attributes);
    return problem;
}

static int spawn_printing_to(const char *const *argv, const char *path, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    int problem = posix_spawn_file_actions_init(&actions);
    if (problem)
        return problem;
    problem = posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, path, O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (!problem)
        problem = posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    if (!problem)
        problem = spawn_unblocked(argv, &actions, child);
    posix_spawn_file_actions_destroy(&actions);
    return problem;
}

/* Returns the status of waitpid. A program that ignores SIGCHLD, or reaps all its children, takes that away; it is then
 * 0, and the output alone tells how it went. */
static int run_to_its_end(rf_job *job, const char *const *argv, const char *messages)
{
    pid_t child;
    int problem = spawn_printing_to(argv, messages, &child);
    if (problem == ENOMEM)
        rf_fail(job, RF_ERR_MEMORY, "there is too little memory to start DXC");
    if (problem)
        rf_fail(job, RF_ERR_UNSUPPORTED,
                "HLSL needs DXC, and '%.300s' cannot be started (%s); get it from "
                "https://github.com/microsoft/DirectXShaderCompiler/releases and name it with $DXC",
                argv[0], strerror(problem));
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

/* Gives the file that `output_flag` makes DXC write. `messages` may be NULL. */
static rf_text run_dxc(rf_job *job, const rf_hlsl_desc *given, const char *output_flag, rf_blob **messages)
{
    rf_hlsl_desc desc;
    RF_READ_DESC(job, rf_hlsl_desc, &desc, given);
    if (!desc.path)
        rf_fail(job, RF_ERR_ARGUMENT, "the rf_hlsl_desc has no path");
    if (access(desc.path, R_OK))
        rf_fail(job, RF_ERR_ARGUMENT, "cannot read %.600s: %s", desc.path, strerror(errno));
    job->file = desc.path;

    command_line line = begin_command(job, &desc);
    const scratch *files = make_scratch(job);
    add_pair(job, &line, output_flag, files->output);
    add_pair(job, &line, as_operand(job, desc.path), NULL);
    int status = run_to_its_end(job, line.at, files->messages);

    if (messages) {
        rf_text printed = read_scratch(job, files->messages);
        *messages = printed.count ? rf_blob_create(job, printed.at, printed.count) : NULL;
    }
    if (WIFSIGNALED(status))
        rf_fail(job, RF_ERR_MALFORMED, "DXC could not compile it, and was ended by signal %d", WTERMSIG(status));
    rf_text output = read_scratch(job, files->output);
    if (status || !output.count)
        rf_fail(job, RF_ERR_MALFORMED, "DXC could not compile it");
    return output;
}

/* ---- Entry points ---- */

typedef struct request {
    const rf_hlsl_desc *desc;
    rf_blob **result, **messages;
} request;

static void compile(rf_job *job, void *arg)
{
    const request *r = arg;
    rf_text dxil = run_dxc(job, r->desc, "-Fo", r->messages);
    *r->result = rf_blob_create(job, dxil.at, dxil.count);
}

rf_status rf_hlsl_compile(const rf_hlsl_desc *desc, rf_blob **dxil, rf_blob **messages, rf_error *error)
{
    if (messages)
        *messages = NULL;
    if (NO_RESULT(error, dxil))
        return RF_ERR_ARGUMENT;
    return rf_run_job(NULL, error, compile, &(request){desc, dxil, messages});
}

/* DXC writes a rule for make, with the source on its first line and then a line for each file. It escapes nothing. */
static void list_includes(rf_job *job, void *arg)
{
    static const char line_break[] = " \\\n ";
    const request *r = arg;
    rf_text rule = run_dxc(job, r->desc, "-MF", NULL);
    rf_text paths = {0};
    for (const char *next = strstr(rule.at, line_break); next;) {
        const char *path = next + strlen(line_break);
        next = strstr(path, line_break);
        rf_append(job, &paths, path, next ? (size_t)(next - path) : strcspn(path, "\n"));
        rf_append(job, &paths, "", 1);
    }
    *r->result = rf_blob_create(job, paths.at, paths.count);
}

rf_status rf_hlsl_list_includes(const rf_hlsl_desc *desc, rf_blob **paths, rf_error *error)
{
    if (NO_RESULT(error, paths))
        return RF_ERR_ARGUMENT;
    return rf_run_job(NULL, error, list_includes, &(request){desc, paths});
}
