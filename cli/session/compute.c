/* Runs a compute shader. */
#include "session/session.h"

static void *prepare(session *s, const pass *p)
{
    const indirect_arguments *indirect = &p->dispatch->indirect;
    if (indirect->buffer)
        session_buffer(s, indirect->buffer, false, indirect->at);
    size_t shader = p->shaders.items[0];
    rf_pipeline **pipeline = &s->pipelines[shader];
    if (*pipeline)
        return *pipeline;
    rf_pipeline_desc desc = s->options.pipeline;
    desc.shader = s->stages[shader].shader;
    desc.entry = s->stages[shader].entry->name;
    double start = now_ms();
    must(s->task, rf_pipeline_create(s->device, &desc, pipeline, task_error(s->task)));
    s->compile_ms += now_ms() - start;
    own_rf_pipeline(s->task, *pipeline);
    return *pipeline;
}

static double execute(session *s, const pass *p, void *pipeline)
{
    const dispatch *d = p->dispatch;
    const uint32_t *group_size = s->stages[p->shaders.items[0]].entry->group_size;
    double elapsed = 0;
    rf_dispatch_desc desc = s->options.dispatch;
    desc.bindings = session_bind(s, p)[RF_STAGE_COMPUTE];
    desc.elapsed_ms = &elapsed;
    for (size_t axis = 0; axis < 3; axis++) {
        uint64_t unit = p->counts_threads ? group_size[axis] : 1;
        desc.groups[axis] = (uint32_t)((d->groups[axis] + unit - 1) / unit);
    }
    if (d->indirect.buffer) {
        desc.indirect = session_buffer(s, d->indirect.buffer, false, d->indirect.at);
        desc.indirect_offset = d->indirect.offset;
    }
    must_suit(s->task, p->at, rf_dispatch(pipeline, &desc, task_error(s->task)));
    return elapsed;
}

const runner compute_runner = {prepare, execute};
