/* Matches the names that the compiler was given with the client's files. Where a file is missing or has changed, the
 * client gets the text that the shader embeds, under a sourceReference of 1 + the source's index. */
#include "dap/server.h"
#include "files/files.h"

#include <string.h>
#include <unistd.h>

static const char *base_name(const char *path)
{
    const char *name = path + strlen(path);
    while (name > path && name[-1] != '/' && name[-1] != '\\')
        name--;
    return name;
}

static bool is_readable(const char *path)
{
    return !access(path, R_OK) && !is_special_file(path);
}

static const char *without_mark(const char *text)
{
    return strncmp(text, "\xef\xbb\xbf", 3) ? text : text + 3;
}

/* Whatever its line ends. The compiler has converted a file of UTF-16, which is taken on trust. */
static bool has_text(task *t, const char *path, const char *text)
{
    const bytes file = file_read(t, path, NULL);
    const char *own = without_mark((const char *)file.data);
    if (strlen((const char *)file.data) != file.size)
        return true;
    for (text = without_mark(text);; own++, text++) {
        own += strspn(own, "\r");
        text += strspn(text, "\r");
        if (*own != *text || !*own)
            return *own == *text;
    }
}

/* Takes the first file that has the compiled text, or else the first of that name. */
static void try_path(task *t, source_file *source, const char *path)
{
    if ((source->path && !source->is_changed) || !is_readable(path))
        return;
    const bool is_changed = source->compiled->text && !has_text(t, path, source->compiled->text);
    if (!source->path || !is_changed)
        *source = (source_file){source->compiled, path_resolved(t, path), is_changed};
}

static source_file find_source(task *t, server *s, const rf_debug_source *compiled, const char *pipeline)
{
    source_file source = {compiled};
    try_path(t, &source, compiled->name);
    for (size_t i = 0; i <= s->session->file->shaders.count; i++) {
        const char *neighbour = i ? rf_shader_outline(s->session->stages[i - 1].shader)->name : pipeline;
        try_path(t, &source, path_beside(t, neighbour, compiled->name));
        try_path(t, &source, path_beside(t, neighbour, base_name(compiled->name)));
    }
    if (!source.path || source.is_changed)
        say(s, "refract: %s %s; %s\n", source.path ? source.path : compiled->name,
            source.path ? "has changed since it was compiled" : "is not found",
            compiled->text ? "showing the copy in the shader" : "and the shader has no copy of it");
    return source;
}

void find_sources(task *t, server *s, const char *pipeline)
{
    const rf_debug_source *compiled;
    for (uint32_t i = 0; (compiled = rf_debugger_source(s->debugger, i)); i++)
        *APPEND(t, s->sources) = find_source(t, s, compiled, pipeline);
    for (size_t i = 0; i < s->session->file->shaders.count; i++) {
        const rf_shader *shader = s->session->stages[i].shader;
        const rf_shader_info *info = rf_shader_outline(shader);
        const bool is_repeated = i && shader == s->session->stages[i - 1].shader;
        if (!is_repeated && (!info->has_debug_info || !s->sources.count))
            say(s, "refract: %s has no debug info; launch its HLSL, or compile it with -Zi -Qembed_debug -Od\n",
                info->name);
    }
}

uint32_t source_meant(task *t, const server *s, const json_t *source)
{
    const json_int_t reference = json_integer_value(json_object_get(source, "sourceReference"));
    const char *path = json_string_value(json_object_get(source, "path"));
    if (reference > 0 || !path)
        return reference > 0 && (size_t)reference <= s->sources.count ? (uint32_t)reference - 1 : UINT32_MAX;
    path = path_resolved(t, path);
    uint32_t namesake = UINT32_MAX;
    for (uint32_t i = 0; i < s->sources.count; i++) {
        const source_file *own = &s->sources.items[i];
        if (own->path && !strcmp(own->path, path))
            return i;
        if (strcmp(base_name(own->compiled->name), base_name(path)))
            continue;
        if (is_readable(path) && own->compiled->text ? has_text(t, path, own->compiled->text) : !own->path)
            namesake = i;
    }
    return namesake;
}

json_t *describe_source(const server *s, uint32_t index)
{
    const source_file *source = &s->sources.items[index];
    json_t *described = json_pack("{so}", "name", wire_text(base_name(source->compiled->name)));
    if (source->path && !source->is_changed)
        json_object_set_new(described, "path", wire_text(source->path));
    else
        json_object_set_new(described, "sourceReference", json_integer(index + 1));
    return described;
}

json_t *on_source(request *r)
{
    const json_t *source = optional_field(r, r->arguments, "source", JSON_OBJECT);
    const uint32_t index = source_meant(r->task, r->server, source ? source : r->arguments);
    if (index == UINT32_MAX)
        fail(r->task, RF_ERR_ARGUMENT, "the shaders have no such source");
    const rf_debug_source *compiled = r->server->sources.items[index].compiled;
    if (!compiled->text)
        fail(r->task, RF_ERR_ARGUMENT, "%s is not found, and the shader has no copy of it", compiled->name);
    return json_pack("{so}", "content", wire_text(compiled->text));
}
