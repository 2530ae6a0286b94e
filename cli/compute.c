/* The runner for compute shaders: one dispatch, or a list of them. */
#include "session.h"

typedef struct compute_step {
    rf_pipeline *pipeline;
    rf_dispatch_desc desc;
} compute_step;

static rf_pipeline *compute_pipeline(session *s, const stage *st)
{
    rf_pipeline_desc desc = s->options.pipeline;
    desc.shader = st->shader;
    desc.entry = st->entry->name;
    rf_pipeline *pipeline;
    double start = now_ms();
    must(s->task, rf_pipeline_create(s->device, &desc, &pipeline, task_error(s->task)));
    s->compile_ms += now_ms() - start;
    own_rf_pipeline(s->task, pipeline);
    return pipeline;
}

static void compute_prepare(session *s)
{
    rf_pipeline **pipelines = NEW(s->task, rf_pipeline *, s->file->shaders.count);
    compute_step *step = NEW(s->task, compute_step, s->file->dispatches.count);
    s->state = step;
    FOR_EACH (d, s->file->dispatches) {
        rf_dispatch_desc desc = s->options.dispatch;
        desc.bindings = session_bind(s, d, &s->stages[d->shader], 1);
        for (size_t axis = 0; axis < 3; axis++)
            desc.groups[axis] = d->groups[axis];
        if (d->indirect.buffer) {
            desc.indirect = session_instance(s, d->indirect.buffer, RF_KIND_NONE, d->indirect.at)->parts[0];
            desc.indirect_offset = d->indirect.offset;
        }
        if (!pipelines[d->shader])
            pipelines[d->shader] = compute_pipeline(s, &s->stages[d->shader]);
        *step++ = (compute_step){pipelines[d->shader], desc};
    }
}

static double compute_execute(session *s)
{
    compute_step *step = s->state;
    double total = 0;
    FOR_EACH (d, s->file->dispatches) {
        double elapsed = 0;
        rf_dispatch_desc desc = step->desc;
        desc.elapsed_ms = &elapsed;
        const node *at = node_find(s->file->at, "Dispatches") ? d->at : key_or_map(s->file->at, "DescriptorSets");
        must_suit(s->task, at, rf_dispatch(step++->pipeline, &desc, task_error(s->task)));
        total += elapsed;
    }
    return total;
}

const runner compute_runner = {compute_prepare, compute_execute};
