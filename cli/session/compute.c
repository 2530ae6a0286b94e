/* The runner for compute shaders: one dispatch, or a list of them. Only one dispatch has its bindings at a time, so
 * that memory does not grow with the dispatches times the resources. */
#include "session/session.h"

typedef struct computing {
    rf_pipeline **pipelines; /* by shader */
    task *scratch;           /* owns the bindings */
    const dispatch *bound;
    rf_bindings *bindings;
} computing;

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

static bool has_own_bindings(const dispatch *d)
{
    return d->sets.count || d->settings.at;
}

static bool bind_alike(const dispatch *a, const dispatch *b)
{
    return a == b || (a->shader == b->shader && !has_own_bindings(a) && !has_own_bindings(b));
}

static rf_dispatch_desc describe(session *s, const dispatch *d)
{
    computing *c = s->state;
    if (!c->bound || !bind_alike(c->bound, d)) {
        task_clear(c->scratch);
        c->bindings = session_bind(s, c->scratch, d, RF_STAGE_COMPUTE);
        c->bound = d;
    }
    rf_dispatch_desc desc = s->options.dispatch;
    desc.bindings = c->bindings;
    for (size_t axis = 0; axis < 3; axis++)
        desc.groups[axis] = d->groups[axis];
    if (d->indirect.buffer) {
        desc.indirect = session_buffer(s, d->indirect.buffer, d->indirect.at);
        desc.indirect_offset = d->indirect.offset;
    }
    return desc;
}

/* Describing each dispatch makes its resources, and finds the file's mistakes before anything runs. */
static void compute_prepare(session *s)
{
    computing *c = s->state = NEW(s->task, computing, 1);
    c->pipelines = NEW(s->task, rf_pipeline *, s->file->shaders.count);
    c->scratch = task_part(s->task);
    FOR_EACH (d, s->file->dispatches) {
        describe(s, d);
        if (!c->pipelines[d->shader])
            c->pipelines[d->shader] = compute_pipeline(s, &s->stages[d->shader]);
    }
}

static double compute_execute(session *s)
{
    const computing *c = s->state;
    double total = 0;
    FOR_EACH (d, s->file->dispatches) {
        double elapsed = 0;
        rf_dispatch_desc desc = describe(s, d);
        desc.elapsed_ms = &elapsed;
        const node *at = node_find(s->file->at, "Dispatches") ? d->at : key_or_map(s->file->at, "DescriptorSets");
        must_suit(s->task, at, rf_dispatch(c->pipelines[d->shader], &desc, task_error(s->task)));
        total += elapsed;
    }
    return total;
}

const runner compute_runner = {compute_prepare, compute_execute};
