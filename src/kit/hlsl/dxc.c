/* Runs DXC, never through a shell. It writes its output and its messages to files in a private folder, so this process
 * holds no pipe that another thread's child could inherit, and does not wait for a daemon that a wrapper has started.
 *
 * DXC reads only files, and writes their paths into its messages and its debug info. So text of ours goes into that
 * folder under the name that it should have, and DXC runs there. */
#include "kit/hlsl/dxc.h"

#include "base/system/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define EPILOGUE_FILE "<call>"

typedef struct scratch {
    const char *folder, *output, *messages;
} scratch;

/* ---- The command line ---- */

static const char *variable_or(const char *name, const char *fallback)
{
    const char *value = getenv(name);
    return value && *value ? value : fallback;
}

static void add_pair(rf_job *job, dxc_words *line, const char *first, const char *second)
{
    RF_PUSH(job, line, first);
    RF_PUSH(job, line, second);
}

/* Each item follows the flag, unless that is NULL. */
static void add_list(rf_job *job, dxc_words *line, const char *flag, const char *const *items, uint32_t count,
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

static dxc_words list_options(rf_job *job, const rf_hlsl_desc *desc)
{
    const char *profile = desc->profile ? desc->profile : "cs_" RF_HLSL_MODEL;
    dxc_words line = {0};
    add_pair(job, &line, "-T", profile);
    if (desc->debug_info)
        add_pair(job, &line, "-Zi", "-Qembed_debug");
    if (strncmp(profile, "lib", strlen("lib")))
        add_pair(job, &line, "-E", desc->entry ? desc->entry : "main");
    add_list(job, &line, "-D", desc->defines, desc->define_count, "defines");
    if (desc->source) {
        const char *slash = strrchr(desc->path, '/');
        add_pair(job, &line, "-I", slash ? rf_strndup(job, desc->path, RF_MAX((size_t)(slash - desc->path), 1u)) : ".");
    }
    add_list(job, &line, "-I", desc->folders, desc->folder_count, "folders");
    add_list(job, &line, NULL, desc->arguments, desc->argument_count, "arguments");
    return line;
}

const char *dxc_find_program(rf_job *job, const char *name)
{
    if (strchr(name, '/'))
        return name;
    for (char *rest = rf_strdup(job, variable_or("PATH", "/bin:/usr/bin")), *folder; (folder = strsep(&rest, ":"));) {
        const char *path = rf_sprintf(job, "%s/%s", *folder ? folder : ".", name);
        struct stat status;
        if (!stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK))
            return path;
    }
    return NULL;
}

static const char *absolute(rf_job *job, const char *path)
{
    if (*path == '/')
        return path;
    char *here = getcwd(rf_alloc(job, PATH_MAX), PATH_MAX);
    if (!here)
        rf_fail(job, RF_ERR_ARGUMENT, "cannot tell the current folder: %s", strerror(errno));
    return strcmp(path, ".") ? rf_sprintf(job, "%s/%s", here, path) : here;
}

/* ---- Temporary files ---- */

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

static void remove_scratch(void *object)
{
    enum { OPEN_FOLDERS = 4 };
    const scratch *files = object;
    nftw(files->folder, remove_one, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

static const scratch *make_scratch(rf_job *job)
{
    scratch *files = RF_NEW(job, scratch, 1);
    const char *wanted = absolute(job, variable_or("TMPDIR", "/tmp"));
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

/* Leaves no file for the next run to find. One that DXC did not write counts as empty. */
static rf_text take_scratch(rf_job *job, const char *path)
{
    rf_text text = {0};
    const int problem = rf_read_file(job, path, &text);
    if (problem && problem != ENOENT)
        rf_fail(job, RF_ERR_DEVICE, "cannot read what DXC wrote: %s", strerror(problem));
    unlink(path);
    return text;
}

/* ---- Sources of ours ---- */

static void write_source(const dxc_command *command, const char *name, const char *text)
{
    FILE *file = fopen(rf_sprintf(command->job, "%s/%s", command->folder, name), "wxe");
    const bool written = file && fputs(text, file) >= 0;
    if (!file || fclose(file) || !written)
        rf_fail(command->job, RF_ERR_ARGUMENT, "cannot write a temporary file for DXC: %s", strerror(errno));
}

/* The folder lies as deep in the private one as the source's own does in the root, so that an #include "../x" finds no
 * stranger's file in /tmp before it is looked for beside the source. */
static void move_to_private_folder(dxc_command *command, const char *path)
{
    rf_job *job = command->job;
    command->folder = command->files->folder;
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        command->folder = rf_sprintf(job, "%s/_", command->folder);
        mkdir(command->folder, 0700);
    }
    const char *program = dxc_find_program(job, command->program);
    command->program = program ? absolute(job, program) : command->program;
    for (const char **word = command->options.at, **end = word + command->options.count; word < end; word++) {
        if (!strcmp(*word, "-I") && word + 1 < end) {
            word++;
            *word = absolute(job, *word);
        } else if (!strncmp(*word, "-I", 2)) {
            *word = rf_sprintf(job, "-I%s", absolute(job, *word + 2));
        }
    }
}

static void write_sources(dxc_command *command, const rf_hlsl_desc *desc, const char *epilogue)
{
    rf_job *job = command->job;
    const char *path = absolute(job, desc->path);
    move_to_private_folder(command, path);
    if (desc->source) {
        path = strrchr(path, '/') + 1;
        write_source(command, path, desc->source);
    }
    if (epilogue && strpbrk(path, "\"\n\r"))
        rf_fail(job, RF_ERR_ARGUMENT, "#include cannot name a path with a quote or a line break");
    if (epilogue)
        write_source(command, EPILOGUE_FILE, rf_sprintf(job, "#include \"%s\"\n%s", path, epilogue));
    command->source = epilogue ? EPILOGUE_FILE : as_operand(job, path);
}

dxc_command dxc_prepare(rf_job *job, const rf_hlsl_desc *desc, const char *epilogue)
{
    if (!desc->path)
        rf_fail(job, RF_ERR_ARGUMENT, "the rf_hlsl_desc has no path");
    if (!desc->source && access(desc->path, R_OK))
        rf_fail(job, RF_ERR_ARGUMENT, "cannot read %.600s: %s", desc->path, strerror(errno));
    job->file = desc->path;

    dxc_command command = {
        .job = job,
        .program = desc->dxc ? desc->dxc : variable_or("DXC", "dxc"),
        .options = list_options(job, desc),
        .no_cache = desc->no_cache,
    };
    command.source = as_operand(job, desc->path);
    command.files = make_scratch(job);
    if (desc->source || epilogue)
        write_sources(&command, desc, epilogue);
    return command;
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

/* With `prints_output`, standard output is the product and not a message. */
static int spawn_in_place(const dxc_command *command, const char *const *argv, bool prints_output, pid_t *child)
{
    enum { FLAGS = O_WRONLY | O_CREAT | O_APPEND };
    posix_spawn_file_actions_t actions;
    int problem = posix_spawn_file_actions_init(&actions);
    if (problem)
        return problem;
    const scratch *files = command->files;
    const char *printed = prints_output ? files->output : files->messages;
    problem = posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, files->messages, FLAGS, 0600);
    if (!problem)
        problem = posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, printed, FLAGS, 0600);
    if (!problem && command->folder)
        problem = posix_spawn_file_actions_addchdir_np(&actions, command->folder);
    if (!problem)
        problem = spawn_unblocked(argv, &actions, child);
    posix_spawn_file_actions_destroy(&actions);
    return problem;
}

/* Returns the status of waitpid. A program that ignores SIGCHLD, or reaps all its children, takes that away; it is then
 * 0, and the output alone tells how it went. */
static int run_to_its_end(const dxc_command *command, const char *const *argv, bool prints_output)
{
    rf_job *job = command->job;
    pid_t child;
    int problem = spawn_in_place(command, argv, prints_output, &child);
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

dxc_result dxc_run(const dxc_command *command, dxc_product product)
{
    static const char *const flags[] = {
        [DXC_OBJECT] = "-Fo", [DXC_DEPENDENCIES] = "-MF", [DXC_TREE] = "-ast-dump", [DXC_VERSION] = "--version"};
    rf_job *job = command->job;
    const bool prints_output = product == DXC_TREE || product == DXC_VERSION;
    dxc_words line = {0};
    RF_PUSH(job, &line, command->program);
    if (product != DXC_VERSION)
        add_list(job, &line, NULL, command->options.at, command->options.count, "options");
    RF_PUSH(job, &line, flags[product]);
    if (!prints_output)
        RF_PUSH(job, &line, command->files->output);
    add_pair(job, &line, product == DXC_VERSION ? NULL : command->source, NULL);

    dxc_result result = {.status = run_to_its_end(command, line.at, prints_output)};
    result.messages = take_scratch(job, command->files->messages);
    result.output = take_scratch(job, command->files->output);
    return result;
}

/* ---- What it gave ---- */

rf_text dxc_require(rf_job *job, const dxc_result *result, rf_blob **messages)
{
    if (messages && result->messages.count)
        *messages = rf_blob_create(job, result->messages.at, result->messages.count);
    if (WIFSIGNALED(result->status))
        rf_fail(job, RF_ERR_MALFORMED, "DXC could not compile it, and was ended by signal %d",
                WTERMSIG(result->status));
    if (!dxc_succeeded(result))
        rf_fail(job, RF_ERR_MALFORMED, "DXC could not compile it");
    return result->output;
}

/* DXC writes a rule for make, with the source on its first line and then a line for each file. It escapes nothing. */
dxc_words dxc_includes(rf_job *job, const rf_text *rule)
{
    static const char line_break[] = " \\\n ";
    dxc_words paths = {0};
    for (const char *next = strstr(rule->at, line_break); next;) {
        const char *path = next + strlen(line_break);
        next = strstr(path, line_break);
        RF_PUSH(job, &paths, rf_strndup(job, path, next ? (size_t)(next - path) : strcspn(path, "\n")));
    }
    return paths;
}
