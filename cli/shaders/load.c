/* Loads shaders, and has DXC compile those that are HLSL. */
#include "shaders/load.h"
#include "common/signals.h"
#include "files/outputs.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

OWNER(rf_shader, rf_shader_destroy)

const option hlsl_options[] = {
    {"dxc", "FILE", "the compiler for .hlsl files (default: $DXC, or dxc on PATH)"},
    {"T", "PROFILE", "HLSL: the profile (default: shader model 6.6, for the pipeline file's stage or else compute)"},
    {"E", "NAME", "HLSL: the entry point (default: the pipeline file's, or main)"},
    {"D", "NAME=VALUE", "HLSL: define a macro; may be repeated"},
    {"I", "FOLDER", "HLSL: look here for included files; may be repeated"},
    {"Xdxc", "ARGUMENT", "HLSL: pass this to DXC as it is; may be repeated"},
    {"no-cache", NULL, "neither read nor write compiled code on disk"},
    {0},
};

static bool is_hlsl(const char *path)
{
    return has_extension(path, ".hlsl") || has_extension(path, ".hlsli") || has_extension(path, ".fx");
}

static void add_pair(task *t, shader_source *source, const char *flag, const char *value)
{
    *APPEND(t, source->dxc_args) = flag;
    *APPEND(t, source->dxc_args) = value;
}

/* Lets shaders include <refract/debug.hlsli>, from beside the command where it was built or installed. */
static void add_header_folder(task *t, shader_source *source)
{
    static const char *const folders[] = {"include", "../include"};
    char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        return;
    own(t, self, free);
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        const char *folder = path_beside(t, self, folders[i]);
        if (!access(text_of(t, "%s/refract/debug.hlsli", folder), R_OK)) {
            add_pair(t, source, "-I", folder);
            return;
        }
    }
}

void source_add_options(task *t, const arguments *args, shader_source *source)
{
    const char *profile = option_text(args, "T");
    const char *entry = option_text(args, "E");
    if (entry)
        source->entry = entry;
    if (profile)
        source->profile = profile;
    if (profile && source->dxc_args.count) /* those may have a -T too, and the last one holds */
        add_pair(t, source, "-T", profile);
    if (option_text(args, "coverage")) /* so that each line keeps its own code */
        *APPEND(t, source->dxc_args) = "-Od";
    FOR_EACH (given, args->options) {
        const char *name = given->option->name;
        if (!strcmp(name, "D") || !strcmp(name, "I"))
            add_pair(t, source, text_of(t, "-%s", name), given->value);
        else if (!strcmp(name, "Xdxc"))
            *APPEND(t, source->dxc_args) = given->value;
    }
    if (is_hlsl(source->path))
        add_header_folder(t, source);
}

static bytes compile_hlsl(task *t, const rf_hlsl_desc *desc, const char *place)
{
    rf_blob *dxil, *messages;
    signals_hold();
    rf_status status = rf_hlsl_compile(desc, &dxil, &messages, task_error(t));
    signals_release();
    if (messages)
        fwrite(messages->data, 1, messages->size, stderr);
    rf_blob_destroy(messages);

    char *cause = task_error(t)->message;
    if (status == RF_ERR_ARGUMENT)
        fail_in(t, status, place, "%s", cause);
    if (status == RF_ERR_UNSUPPORTED) /* it ends with how to name DXC */
        snprintf(cause, sizeof task_error(t)->message, "%s or --dxc", text_of(t, "%s", cause));
    must_in(t, desc->path, status);
    own_rf_blob(t, dxil);
    return (bytes){(uint8_t *)dxil->data, dxil->size};
}

static void note_includes(task *t, const rf_hlsl_desc *desc)
{
    rf_blob *paths;
    signals_hold();
    rf_status status = rf_hlsl_list_includes(desc, &paths, task_error(t));
    signals_release();
    if (status == RF_ERR_MALFORMED) /* it has just compiled the source, so this DXC cannot list files */
        return;
    must_in(t, desc->path, status);
    own_rf_blob(t, paths);
    for (const char *path = paths->data; *path; path += strlen(path) + 1)
        input_note(t, path, desc->path);
}

bytes source_read(task *t, const arguments *args, const shader_source *source)
{
    if (!is_hlsl(source->path))
        return file_read(t, source->path, source->place);
    const rf_hlsl_desc *desc =
        RF_DESC(rf_hlsl_desc, .path = source->path, .profile = source->profile, .entry = source->entry,
                .dxc = option_text(args, "dxc"), .debug_info = source->debug, .arguments = source->dxc_args.items,
                .argument_count = (uint32_t)source->dxc_args.count, .no_cache = option_text(args, "no-cache"));
    input_note(t, source->path, source->place);
    bytes code = compile_hlsl(t, desc, source->place);
    if (outputs_replace_files())
        note_includes(t, desc);
    return code;
}

const rf_shader *shader_from(task *t, bytes code, const char *path)
{
    rf_shader *shader;
    must(t, rf_shader_load(code.data, code.size, path, &shader, task_error(t)));
    own_rf_shader(t, shader);
    return shader;
}

const rf_shader_info *shader_reflect(task *t, const rf_shader *shader)
{
    const rf_shader_info *info;
    must(t, rf_shader_try_reflect(shader, &info, task_error(t)));
    return info;
}

bytes shader_read(task *t, const arguments *args, const char *path, bool debug)
{
    shader_source source = {.path = path, .debug = debug};
    source_add_options(t, args, &source);
    return source_read(t, args, &source);
}

const rf_shader *shader_load(task *t, const arguments *args, const char *path, bool debug)
{
    return shader_from(t, shader_read(t, args, path, debug), path);
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? !strcmp(a, b) : a == b;
}

bool sources_give_the_same(const shader_source *a, const shader_source *b)
{
    if (strcmp(a->path, b->path))
        return false;
    if (!is_hlsl(a->path))
        return true;
    if (!same_text(a->profile, b->profile) || a->dxc_args.count != b->dxc_args.count)
        return false;
    for (size_t i = 0; i < a->dxc_args.count; i++)
        if (strcmp(a->dxc_args.items[i], b->dxc_args.items[i]))
            return false;
    bool is_library = a->profile && !strncmp(a->profile, "lib", strlen("lib"));
    return is_library || same_text(a->entry, b->entry);
}

bool is_part_of_another(const rf_shader_info *info, uint32_t index, rf_target target)
{
    rf_stage own = info->entries[index]->stage;
    bool is_of_rays = rf_stage_describe(own)->pipeline == RF_PIPELINE_RAYS;
    bool is_called = target != RF_TARGET_SPIRV && is_of_rays && own != RF_STAGE_RAY_GENERATION;
    for (uint32_t i = 0; is_called && i < info->entry_count; i++)
        if (info->entries[i]->stage == RF_STAGE_RAY_GENERATION)
            return true;
    return false;
}
