/* The geometry shader (13). A group is the instances of one primitive. */
#include "interp/draw/pipeline.h"

#include <string.h>

typedef struct emitted {
    uint32_t stream;
    uint32_t length; /* of its strip, up to and with it */
} emitted;

/* What one thread has put out. */
typedef struct invocation {
    uint32_t count;
    uint32_t lengths[RF_MAX_STREAMS]; /* of the open strips */
    emitted *vertices;
    draw_word *records;
} invocation;

static uint32_t instances_of(const draw_unit *unit)
{
    return RF_MAX(unit->shader->info->instances, 1u);
}

static draw_word *emitted_record(const draw_unit *unit, const invocation *thread, uint32_t vertex)
{
    return thread->records + (size_t)vertex * unit->shader->layouts[RF_SIGNATURE_OUTPUT].words;
}

/* ---- The shader ---- */

static void start(draw_unit *unit)
{
    rf_job *job = unit->p->job;
    const size_t most = unit->shader->info->max_vertices;
    invocation *threads = unit->own = RF_NEW(job, invocation, instances_of(unit));
    for (uint32_t i = 0; i < instances_of(unit); i++) {
        threads[i].vertices = RF_NEW(job, emitted, most);
        threads[i].records = rf_alloc(job, most * unit->shader->layouts[RF_SIGNATURE_OUTPUT].words * sizeof(draw_word));
    }
    draw_create_outputs(unit, RF_SIGNATURE_OUTPUT, instances_of(unit));
}

static uint32_t value(draw_unit *unit, uint32_t position, rf_sysval_id which, uint32_t component)
{
    (void)component;
    return which == RF_SV_primitive_id ? unit->input->id : position;
}

static void emit(draw_unit *unit, uint32_t position, uint32_t stream)
{
    invocation *thread = (invocation *)unit->own + position;
    const draw_word *record = draw_record(unit, RF_SIGNATURE_OUTPUT, position);
    if (thread->count == unit->shader->info->max_vertices) {
        const interp_fault fault = {
            .kind = RF_FINDING_OUT_OF_BOUNDS,
            .position = position,
            .action = "append",
            .advice = "Direct3D drops such a vertex.",
        };
        draw_fault(unit, fault, "a vertex is appended after the %u of maxvertexcount", thread->count);
        return;
    }
    draw_check_record(unit, RF_SIGNATURE_OUTPUT, record, position, stream);
    memcpy(emitted_record(unit, thread, thread->count), record,
           unit->shader->layouts[RF_SIGNATURE_OUTPUT].words * sizeof *record);
    thread->vertices[thread->count++] = (emitted){.stream = stream, .length = ++thread->lengths[stream]};
    draw_clear_outputs(unit, RF_SIGNATURE_OUTPUT, position, 1); /* 13.4 */
}

static void op(draw_unit *unit, const ir_inst *in)
{
    const uint32_t stream = IR_ATTR(in, stream);
    if (stream >= RF_MAX_STREAMS)
        return;
    FOR_LANES (unit->m, lane) {
        const uint32_t position = draw_position(unit->m, lane);
        if (in->op == RF_OP_emit_vertex)
            emit(unit, position, stream);
        else
            ((invocation *)unit->own)[position].lengths[stream] = 0;
    }
}

const draw_kind draw_geometry_kind = {.start = start, .value = value, .op = op};

/* ---- Its primitives ---- */

static void hand_on(draw_pipeline *p, const draw_primitive *primitive, uint32_t stream)
{
    if (p->state->streams_out)
        draw_stream_out(p, primitive, stream);
    if (p->state->rasterizes && stream == p->state->desc.rasterized_stream)
        draw_rasterize(p, primitive);
}

static void assemble(draw_unit *unit, const invocation *thread)
{
    const uint32_t topology = unit->shader->info->output_topology;
    const bool is_list = topology == RF_STREAM_LINE_LIST || topology == RF_STREAM_TRIANGLE_LIST;
    const uint32_t corners = rf_primitive_describe(unit->p->state->primitive)->vertices;
    const draw_word *latest[RF_MAX_STREAMS][3] = {0};
    for (uint32_t i = 0; i < thread->count && !unit->p->stopped; i++) {
        const emitted vertex = thread->vertices[i];
        const draw_word **strip = latest[vertex.stream];
        strip[0] = strip[1];
        strip[1] = strip[2];
        strip[2] = emitted_record(unit, thread, i);
        if (vertex.length < corners || (is_list && vertex.length % corners))
            continue;
        draw_primitive primitive = {.id = unit->input->id, .count = corners};
        memcpy(primitive.vertices, strip + 3 - corners, corners * sizeof *strip);
        if (corners == 3 && !is_list && vertex.length % 2 == 0) {
            primitive.vertices[1] = strip[2];
            primitive.vertices[2] = strip[1];
        }
        hand_on(unit->p, &primitive, vertex.stream);
    }
}

static draw_primitive without_adjacency(const draw_primitive *given)
{
    const draw_word *const *v = given->vertices;
    switch (given->count) {
    case 4: return (draw_primitive){.id = given->id, .count = 2, .vertices = {v[1], v[2]}};
    case 6: return (draw_primitive){.id = given->id, .count = 3, .vertices = {v[0], v[2], v[4]}};
    default: return *given;
    }
}

void draw_geometry(draw_pipeline *p, const draw_primitive *primitive)
{
    draw_unit *unit = p->units[RF_STAGE_GEOMETRY];
    if (!unit) {
        const draw_primitive plain = without_adjacency(primitive);
        hand_on(p, &plain, 0);
        return;
    }
    invocation *threads = unit->own;
    for (uint32_t i = 0; i < instances_of(unit); i++) {
        unit->threads[i] = (interp_thread){.id = {primitive->id, i, p->instance}};
        threads[i] = (invocation){.vertices = threads[i].vertices, .records = threads[i].records};
    }
    unit->input = primitive;
    draw_clear_outputs(unit, RF_SIGNATURE_OUTPUT, 0, instances_of(unit));
    draw_run_group(unit, instances_of(unit));
    for (uint32_t i = 0; i < instances_of(unit); i++)
        assemble(unit, &threads[i]);
}
