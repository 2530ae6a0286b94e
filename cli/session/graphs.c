/* Runs a work graph. */
#include "session/session.h"

OWNER(rf_graph, rf_graph_destroy)

typedef struct prepared_graph {
    rf_graph *graph;
    uint32_t count;
    void *records; /* NULL for empty ones */
} prepared_graph;

static rf_graph *create_graph(session *s, const pass *p)
{
    task *t = s->task;
    const rf_shader **libraries = NEW(t, const rf_shader *, p->shaders.count);
    rf_graph_desc desc =
        *RF_DESC(rf_graph_desc, .libraries = libraries, .entry = s->stages[p->feeding->entry].entry->name,
                 .wave_size = s->options.pipeline.wave_size);
    desc.library_count = pass_libraries(s, p, libraries);
    rf_graph *graph;
    double start = now_ms();
    must_suit(t, p->at, rf_graph_create(s->device, &desc, &graph, task_error(t)));
    s->compile_ms += now_ms() - start;
    own_rf_graph(t, graph);
    return graph;
}

static void *prepare(session *s, const pass *p)
{
    task *t = s->task;
    const feeding *f = p->feeding;
    prepared_graph *made = NEW(t, prepared_graph, 1);
    *made = (prepared_graph){create_graph(s, p), f->count};
    const uint32_t size = rf_graph_record_size(made->graph);
    if (!size && f->records)
        fail_at(t, f->records_key, "'%s' takes empty records, so give only their Count", f->subject->text);
    if (!size)
        return made;
    if (!f->records)
        fail_at(t, p->at, "'%s' takes records of %u bytes; name their buffer with Records", f->subject->text, size);
    const size_t held = f->records->size / size;
    if (!node_find(p->at, "Count")) {
        if (f->records->size % size || held > UINT32_MAX)
            fail_at(t, f->records_key, "the %zu bytes of '%s' are no whole number of records of %u bytes",
                    f->records->size, f->records->name, size);
        made->count = (uint32_t)held;
    }
    if (made->count > held)
        fail_at(t, f->records_key, "'%s' holds %zu records of %u bytes, not %u", f->records->name, held, size,
                f->count);
    session_buffer(s, f->records, false, f->records_key);
    made->records = allocate(t, made->count, size);
    return made;
}

static double execute(session *s, const pass *p, void *prepared)
{
    task *t = s->task;
    const prepared_graph *g = prepared;
    if (g->records) { /* an earlier pass may have written them */
        rf_resource *from = session_buffer(s, p->feeding->records, false, p->feeding->records_key);
        must(t,
             rf_resource_read(from, 0, g->records, (size_t)g->count * rf_graph_record_size(g->graph), task_error(t)));
    }
    double elapsed = 0;
    const rf_graph_dispatch_desc *desc = RF_DESC(rf_graph_dispatch_desc, .record_count = g->count,
                                                 .records = g->records, .bindings = session_bind(s, p)[RF_STAGE_NODE],
                                                 .timeout_ms = s->options.dispatch.timeout_ms, .elapsed_ms = &elapsed);
    must_suit(t, p->at, rf_dispatch_graph(g->graph, desc, task_error(t)));
    return elapsed;
}

const runner graph_runner = {prepare, execute};
