/* Loads a pipeline file's Shaders, each file once, and finds their entry points. */
#include "matching/stages.h"
#include "common/spelling.h"
#include "shaders/load.h"

#include <string.h>

/* DxcArgs is a list of arguments, or text with spaces between them. */
static void add_dxc_args(task *t, shader_source *source, const node *given)
{
    if (given && given->kind == NODE_SCALAR) {
        char *rest = text_of(t, "%s", given->text);
        for (char *word; (word = strtok_r(rest, " \t\r\n", &rest));)
            *APPEND(t, source->dxc_args) = word;
    } else if (given) {
        for (uint32_t i = 0; i < node_list(t, given)->count; i++)
            *APPEND(t, source->dxc_args) = node_text(t, &given->items[i]);
    }
}

static const char *default_profile(task *t, const shader_entry *shader)
{
    if (shader->profile)
        return shader->profile;
    const char *profile = rf_stage_describe(shader->stage)->profile;
    if (shader->stage == RF_STAGE_NODE)
        return "lib_6_8";
    return text_of(t, "%s_" RF_HLSL_MODEL, profile ? profile : "lib");
}

/* `path` is from the command line; without it, the shader's File holds. */
static shader_source source_of(task *t, const pipeline_file *file, const shader_entry *shader, const char *path)
{
    shader_source source = {.path = path, .profile = default_profile(t, shader), .entry = shader->entry};
    if (!path) {
        source.path = node_path(t, shader->file);
        source.place = place_of(t, shader->file);
    }
    add_dxc_args(t, &source, file->dxc_args);
    add_dxc_args(t, &source, shader->dxc_args);
    return source;
}

/* As in Direct3D, a shader that has one entry point runs it whatever its name, unless it must serve several. */
static const rf_entry_info *find_entry(task *t, const shader_entry *wanted, const rf_shader *shader, bool by_name)
{
    const rf_shader_info *info = shader_reflect(t, shader);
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
    shader_source *sources = NEW(t, shader_source, file->shaders.count);
    for (size_t i = 0; i < file->shaders.count; i++) {
        const shader_entry *shader = &file->shaders.items[i];
        bool given = replace_all || !shader->file;
        sources[i] = source_of(t, file, shader, given ? *paths : NULL);
        sources[i].debug = debug;
        source_add_options(t, args, &sources[i]);
        if (given && !one_for_all)
            paths++;
        for (size_t k = 0; k < i && !stages[i].shader; k++)
            if (sources_give_the_same(&sources[k], &sources[i]))
                stages[i].shader = stages[k].shader;
        if (!stages[i].shader)
            stages[i].shader = shader_from(t, source_read(t, args, &sources[i]), sources[i].path);
        stages[i].entry = find_entry(t, shader, stages[i].shader, given && one_for_all);
    }
    return stages;
}
