/* Traces rays. */
#include "session/session.h"

#include <string.h>

/* The file's ray tracing shaders are the pipeline's exports. */
static rf_pipeline *create_pipeline(session *s, const pass *p)
{
    task *t = s->task;
    const pipeline_file *file = s->file;
    const rf_shader **libraries = NEW(t, const rf_shader *, file->shaders.count);
    const char **exports = NEW(t, const char *, file->shaders.count);
    rf_hit_group *groups = NEW(t, rf_hit_group, file->hit_groups.count);
    rf_ray_pipeline_desc desc =
        *RF_DESC(rf_ray_pipeline_desc, .libraries = libraries, .exports = exports, .hit_groups = groups,
                 .max_recursion = file->ray_config.max_recursion, .max_payload_size = file->ray_config.max_payload_size,
                 .max_attribute_size = file->ray_config.max_attribute_size, .flags = file->ray_config.flags,
                 .wave_size = s->options.pipeline.wave_size);
    if (!desc.max_recursion && node_find(file->ray_config.at, "MaxTraceRecursionDepth"))
        desc.max_recursion = RF_NO_RECURSION;
    desc.library_count = pass_libraries(s, p, libraries);
    FOR_EACH (index, p->shaders)
        exports[desc.export_count++] = s->stages[*index].entry->name;
    FOR_EACH (e, file->hit_groups)
        groups[desc.hit_group_count++] = e->group;
    rf_pipeline *pipeline;
    double start = now_ms();
    must_suit(t, key_or_map(file->at, "Shaders"), rf_ray_pipeline_create(s->device, &desc, &pipeline, task_error(t)));
    s->compile_ms += now_ms() - start;
    own_rf_pipeline(t, pipeline);
    return pipeline;
}

static void *prepare(session *s, const pass *p)
{
    rf_pipeline **pipeline = &s->pipelines[p->shaders.items[0]];
    if (!*pipeline)
        *pipeline = create_pipeline(s, p);
    return *pipeline;
}

static double execute(session *s, const pass *p, void *pipeline)
{
    double elapsed = 0;
    rf_ray_dispatch_desc desc = s->file->tables.records;
    memcpy(desc.size, p->dispatch->groups, sizeof desc.size);
    desc.timeout_ms = s->options.dispatch.timeout_ms;
    desc.bindings = session_bind(s, p)[s->stages[p->shaders.items[0]].entry->stage];
    desc.elapsed_ms = &elapsed;
    must_suit(s->task, p->at, rf_dispatch_rays(pipeline, &desc, task_error(s->task)));
    return elapsed;
}

const runner ray_runner = {prepare, execute};
