/* Loads shaders, and runs DXC, never through a shell, on those that are HLSL. */
#include "shaders/load.h"
#include "common/signals.h"
#include "common/spelling.h"
#include "files/outputs.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

OWNER(rf_shader, rf_shader_destroy)

const option hlsl_options[] = {
    {"dxc", "FILE", "the compiler for .hlsl files (default: $DXC, or dxc on PATH)"},
    {"T", "PROFILE", "HLSL: the profile (default: shader model 6.6, for the pipeline file's stage or else compute)"},
    {"E", "NAME", "HLSL: the entry point (default: the pipeline file's, or main)"},
    {"D", "NAME=VALUE", "HLSL: define a macro; may be repeated"},
    {"I", "FOLDER", "HLSL: look here for included files; may be repeated"},
    {"Xdxc", "ARGUMENT", "HLSL: pass this to DXC as it is; may be repeated"},
    {0},
};

typedef LIST(const char *) words;

/* What to load: a file and, for HLSL, how to compile it. */
typedef struct source {
    const char *path;
    const char *place; /* where the path was written, or NULL */
    words flags;
} source;

static bool is_hlsl(const char *path)
{
    return has_extension(path, ".hlsl") || has_extension(path, ".hlsli") || has_extension(path, ".fx");
}

/* DxcArgs is a list of arguments, or text with spaces between them. */
static void add_dxc_args(task *t, words *flags, const node *given)
{
    if (given && given->kind == NODE_SCALAR) {
        char *rest = text_of(t, "%s", given->text);
        for (char *word; (word = strtok_r(rest, " \t\r\n", &rest));)
            *APPEND(t, *flags) = word;
    } else if (given) {
        for (uint32_t i = 0; i < node_list(t, given)->count; i++)
            *APPEND(t, *flags) = node_text(t, &given->items[i]);
    }
}

static void add_pair(task *t, words *flags, const char *flag, const char *value)
{
    *APPEND(t, *flags) = flag;
    *APPEND(t, *flags) = value;
}

static const char *default_profile(const shader_entry *shader)
{
    static const char *const profiles[RF_STAGE_NODE + 1] = {
        [RF_STAGE_PIXEL] = "ps_6_6", [RF_STAGE_VERTEX] = "vs_6_6",        [RF_STAGE_GEOMETRY] = "gs_6_6",
        [RF_STAGE_HULL] = "hs_6_6",  [RF_STAGE_DOMAIN] = "ds_6_6",        [RF_STAGE_COMPUTE] = "cs_6_6",
        [RF_STAGE_MESH] = "ms_6_6",  [RF_STAGE_AMPLIFICATION] = "as_6_6",
    };
    const char *profile = profiles[shader ? shader->stage : RF_STAGE_COMPUTE];
    return shader && shader->profile ? shader->profile : profile ? profile : "lib_6_6";
}

/* Lets shaders include <refract/debug.hlsli>, from beside the command where it was built or installed. */
static void add_header_folder(task *t, words *flags)
{
    static const char *const folders[] = {"include", "../include"};
    char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        return;
    own(t, self, free);
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        const char *folder = path_beside(t, self, folders[i]);
        if (!access(text_of(t, "%s/refract/debug.hlsli", folder), R_OK)) {
            add_pair(t, flags, "-I", folder);
            return;
        }
    }
}

/* The command line comes after the pipeline file, and so overrides it. `file` and `shader` may both be NULL. */
static words dxc_flags(task *t, const arguments *args, const pipeline_file *file, const shader_entry *shader,
                       bool debug)
{
    words flags = {0};
    const char *profile = option_text(args, "T"), *function = option_text(args, "E");
    add_pair(t, &flags, "-T", profile ? profile : default_profile(shader));
    if (strncmp(flags.items[1], "lib", 3))
        add_pair(t, &flags, "-E", function ? function : shader ? shader->entry : "main");
    if (debug)
        add_pair(t, &flags, "-Zi", "-Qembed_debug");
    if (shader) {
        add_dxc_args(t, &flags, file->dxc_args);
        add_dxc_args(t, &flags, shader->dxc_args);
    }
    if (profile)
        add_pair(t, &flags, "-T", profile);
    FOR_EACH (given, args->options) {
        const char *name = given->option->name;
        if (!strcmp(name, "D") || !strcmp(name, "I"))
            add_pair(t, &flags, text_of(t, "-%s", name), given->value);
        else if (!strcmp(name, "Xdxc"))
            *APPEND(t, flags) = given->value;
    }
    return flags;
}

/* Runs a program with its output on our standard error, or nowhere. Returns 0 and its status, or an errno. */
static int spawn_and_wait(const char *const *argv, bool silent, int *status)
{
    posix_spawn_file_actions_t actions;
    pid_t child;
    int problem = posix_spawn_file_actions_init(&actions);
    if (problem)
        return problem;
    if (silent)
        problem = posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    if (!problem)
        problem = posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    if (!problem)
        problem = posix_spawnp(&child, argv[0], &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    while (!problem && waitpid(child, status, 0) < 0)
        problem = errno == EINTR ? 0 : errno;
    return problem;
}

/* DXC's output: the shader, or a rule for make that lists the files in it. Its `data` is NULL if DXC failed. */
static bytes run_dxc(task *t, const arguments *args, const source *src, bool list_files)
{
    const char *dxc = option_text(args, "dxc"), *variable = getenv("DXC"), *folder = getenv("TMPDIR");
    dxc = dxc ? dxc : variable && *variable ? variable : "dxc";
    if (access(src->path, R_OK))
        fail_in(t, RF_ERR_ARGUMENT, src->place, "cannot read %s: %s", src->path, strerror(errno));
    char *output = text_of(t, "%s/refract-XXXXXX", folder && *folder ? folder : "/tmp");
    words argv = {0};
    *APPEND(t, argv) = dxc;
    FOR_EACH (flag, src->flags)
        *APPEND(t, argv) = *flag;
    add_header_folder(t, &argv);
    add_pair(t, &argv, list_files ? "-MF" : "-Fo", output);
    add_pair(t, &argv, src->path[0] == '-' ? text_of(t, "./%s", src->path) : src->path, NULL);

    int status = 0;
    signals_hold();
    int descriptor = mkstemp(output),
        problem = descriptor < 0 ? errno : spawn_and_wait(argv.items, list_files, &status);
    FILE *result = descriptor < 0 ? NULL : fopen(output, "rbe");
    if (descriptor >= 0) {
        close(descriptor);
        unlink(output);
    }
    signals_release();
    if (result)
        own_FILE(t, result);

    if (descriptor < 0)
        fail(t, RF_ERR_ARGUMENT, "cannot make the temporary file %s: %s", output, strerror(problem));
    if (problem)
        fail_in(t, RF_ERR_UNSUPPORTED, src->path,
                "HLSL needs DXC, and '%s' cannot be started (%s); get it from "
                "https://github.com/microsoft/DirectXShaderCompiler/releases and name it with --dxc or $DXC",
                dxc, strerror(problem));
    return status || !result ? (bytes){0} : file_read_all(t, result, src->path, NULL);
}

/* The rule has a line for each file, with the source on the first. */
static void note_includes(task *t, const arguments *args, const source *src)
{
    char *listing = (char *)run_dxc(t, args, src, true).data;
    for (char *line = listing ? strstr(listing, " \\\n ") : NULL; line;) {
        char *path = line + strlen(" \\\n ");
        line = strstr(path, " \\\n ");
        size_t length = line ? (size_t)(line - path) : strcspn(path, "\n");
        input_note(t, text_of(t, "%.*s", (int)length, path), src->path);
    }
}

static bytes source_read(task *t, const arguments *args, const source *src)
{
    if (!is_hlsl(src->path))
        return file_read(t, src->path, src->place);
    input_note(t, src->path, src->place);
    bytes code = run_dxc(t, args, src, false);
    if (!code.data)
        fail_in(t, RF_ERR_MALFORMED, src->path, "DXC could not compile it");
    if (outputs_replace_files())
        note_includes(t, args, src);
    return code;
}

const rf_shader *shader_from(task *t, bytes code, const char *path)
{
    rf_shader *shader;
    must(t, rf_shader_load(code.data, code.size, path, &shader, task_error(t)));
    own_rf_shader(t, shader);
    return shader;
}

bytes shader_read(task *t, const arguments *args, const char *path, bool debug)
{
    return source_read(t, args, &(source){path, NULL, dxc_flags(t, args, NULL, NULL, debug)});
}

const rf_shader *shader_load(task *t, const arguments *args, const char *path, bool debug)
{
    return shader_from(t, shader_read(t, args, path, debug), path);
}

static bool same_source(const source *a, const source *b)
{
    if (strcmp(a->path, b->path) || !is_hlsl(a->path))
        return !strcmp(a->path, b->path);
    for (size_t i = 0; i < a->flags.count && i < b->flags.count; i++)
        if (strcmp(a->flags.items[i], b->flags.items[i]))
            return false;
    return a->flags.count == b->flags.count;
}

/* As in Direct3D, a shader that has one entry point runs it whatever its name, unless it must serve several. */
static const rf_entry_info *find_entry(task *t, const shader_entry *wanted, const rf_shader *shader, bool by_name)
{
    const rf_shader_info *info = rf_shader_reflect(shader);
    const rf_entry_info *found = info->entry_count == 1 && !by_name ? info->entries[0] : NULL;
    for (uint32_t i = 0; i < info->entry_count; i++)
        if (!strcmp(info->entries[i]->name, wanted->entry))
            found = info->entries[i];
    rf_spelling guess = {wanted->entry};
    for (uint32_t i = 0; !found && i < info->entry_count; i++)
        rf_spelling_offer(&guess, info->entries[i]->name);
    if (!found)
        fail_at(t, key_or_map(wanted->at, "Entry"), "%s has no entry point '%s'%s", info->name, wanted->entry,
                spelling_hint(t, &guess));
    if (found->stage != wanted->stage)
        fail_at(t, key_or_map(wanted->at, "Stage"), "'%s' in %s is a %s shader, not a %s shader", found->name,
                info->name, rf_stage_name(found->stage), rf_stage_name(wanted->stage));
    return found;
}

const stage *stages_load(task *t, const arguments *args, const pipeline_file *file, const char *const *paths,
                         size_t count, bool debug)
{
    size_t wanted = 0;
    FOR_EACH (shader, file->shaders)
        wanted += !shader->file;
    /* Paths for all the shaders replace the Files too. */
    bool replace_all = count == file->shaders.count || (count == 1 && !wanted);
    bool one_for_all = count == 1 && (replace_all ? file->shaders.count : wanted) > 1;
    if (count != wanted && !replace_all && !one_for_all)
        fail_at(t, key_or_map(file->at, "Shaders"),
                "the pipeline needs %zu shader file%s, but the command line has %zu", wanted, wanted == 1 ? "" : "s",
                count);
    stage *stages = NEW(t, stage, file->shaders.count);
    source *sources = NEW(t, source, file->shaders.count);
    for (size_t i = 0; i < file->shaders.count; i++) {
        const shader_entry *shader = &file->shaders.items[i];
        bool given = replace_all || !shader->file;
        if (given)
            sources[i] = (source){one_for_all ? *paths : *paths++};
        else
            sources[i] = (source){node_path(t, shader->file), place_of(t, shader->file)};
        sources[i].flags = dxc_flags(t, args, file, shader, debug);
        for (size_t k = 0; k < i && !stages[i].shader; k++)
            if (same_source(&sources[k], &sources[i]))
                stages[i].shader = stages[k].shader;
        if (!stages[i].shader)
            stages[i].shader = shader_from(t, source_read(t, args, &sources[i]), sources[i].path);
        stages[i].entry = find_entry(t, shader, stages[i].shader, given && one_for_all);
    }
    return stages;
}

bool is_part_of_another(const rf_shader_info *info, uint32_t index, rf_target target)
{
    rf_stage own = info->entries[index]->stage;
    bool is_called = target != RF_TARGET_SPIRV && own > RF_STAGE_RAY_GENERATION && own <= RF_STAGE_CALLABLE;
    for (uint32_t i = 0; is_called && i < info->entry_count; i++)
        if (info->entries[i]->stage == RF_STAGE_RAY_GENERATION)
            return true;
    return false;
}
