/* The geometry shader (D3D11.3, 13). It runs a wave at a time, and each thread's strips then join the batches of their
 * streams as lists. */
#include "devices/cpu/draw/geometry/chain.h"

#include <string.h>

/* A stream's batch is handed on once it has this many vertices. */
enum { BATCH_VERTICES = 2 * CHAIN_PRIMITIVES };

struct chain_strips {
    const raster_state *state;
    const rf_entry_info *entry;
    cpu_stage *stage;
    uint32_t width, instances;
    uint32_t strides[RF_MAX_STREAMS], widest;
    bool makes_lists;
};

typedef struct strip_draw {
    const chain_strips *s;
    stage_kernel kernel;
    uint32_t view_id;
    cpu_vertex_sink outlets[RF_MAX_STREAMS];
    chain_room rooms[RF_MAX_STREAMS]; /* of the streams that go somewhere */
    size_t records, tags, emitted;    /* in scratch memory */
} strip_draw;

/* The primitive that ends with the batch's last vertex, before which its strip has `before` others. */
static void end_primitive(chain_batch *out, uint32_t before, bool in_list, uint32_t id)
{
    const uint32_t corners = out->corners;
    if (before + 1 < corners || (in_list && (before + 1) % corners))
        return;
    const uint32_t first = out->vertex_count - corners;
    const uint32_t turned = corners == 3 && !in_list && before % 2;
    uint32_t *indices = out->indices + (size_t)out->primitive_count * corners;
    indices[0] = first;
    if (corners > 1)
        indices[1] = first + 1 + turned;
    if (corners > 2)
        indices[2] = first + 2 - turned;
    out->ids[out->primitive_count++] = id;
}

static void gather_thread(const strip_draw *d, const stage_geometry_call *call, uint32_t lane, uint32_t id,
                          chain_batch *batches)
{
    const chain_strips *s = d->s;
    const size_t end = (size_t)call->emitted[lane] * s->width;
    for (size_t record = lane; record < end; record += s->width) {
        const uint32_t tag = call->tags[record], stream = tag % RF_MAX_STREAMS;
        if (!d->outlets[stream].take)
            continue;
        chain_batch *out = &batches[stream];
        const size_t stride = s->strides[stream];
        const char *from = call->records + record * s->widest;
        char *to = out->vertices + out->vertex_count++ * stride;
        for (size_t at = 0; at < stride; at += STAGE_ROW)
            memcpy(to + at, from + at, STAGE_ROW);
        end_primitive(out, tag / RF_MAX_STREAMS, s->makes_lists, id);
    }
}

static void flush_from(const strip_draw *d, chain_batch *batches, uint32_t vertices, void *scratch,
                       tiler_worker *worker)
{
    for (uint32_t i = 0; i < RF_MAX_STREAMS; i++)
        if (batches[i].vertex_count >= vertices)
            chain_flush(&batches[i], &d->outlets[i], scratch, worker);
}

static void take(void *context, void *memory, tiler_worker *worker, const tiler_batch *in)
{
    const strip_draw *d = context;
    const chain_strips *s = d->s;
    char *scratch = memory;
    chain_batch batches[RF_MAX_STREAMS];
    for (uint32_t i = 0; i < RF_MAX_STREAMS; i++)
        batches[i] = chain_open(&d->rooms[i], scratch);
    stage_geometry_call call = {
        .in = {in->vertices, in->indices, in->primitive_ids, d->view_id},
        .count = in->primitive_count * s->instances,
        .records = scratch + d->records,
        .tags = (uint32_t *)(scratch + d->tags),
        .emitted = (uint32_t *)(scratch + d->emitted),
    };
    for (; call.first < call.count; call.first += s->width) {
        tiler_run_kernel(worker, &d->kernel, &call, 1);
        if (tiler_stopped(worker))
            return;
        for (uint32_t lane = 0; lane < RF_MIN(s->width, call.count - call.first); lane++) {
            flush_from(d, batches, BATCH_VERTICES, scratch, worker);
            gather_thread(d, &call, lane, in->primitive_ids[(call.first + lane) / s->instances], batches);
        }
    }
    flush_from(d, batches, 1, scratch, worker);
}

cpu_vertex_sink chain_strips_sink(rf_job *job, const chain_strips *s, device_draw *draw)
{
    const uint32_t most = s->entry->max_vertices;
    const uint32_t corners = rf_primitive_describe(s->state->primitive)->vertices;
    strip_draw *d = RF_NEW(job, strip_draw, 1);
    *d = (strip_draw){.s = s, .kernel = cpu_stage_bind(job, s->stage, draw), .view_id = draw->view_id};
    size_t size = 0;
    d->records = chain_reserve(job, &size, (size_t)(most + 1) * s->width, s->widest);
    d->tags = chain_reserve(job, &size, (size_t)(most + 1) * s->width, sizeof(uint32_t));
    d->emitted = chain_reserve(job, &size, s->width, sizeof(uint32_t));
    for (uint32_t i = 0; i < RF_MAX_STREAMS; i++) {
        const chain_needs needs = {BATCH_VERTICES + most, BATCH_VERTICES + most, corners, s->strides[i]};
        d->outlets[i] = chain_outlet(job, s->state, draw, i);
        if (d->outlets[i].take)
            d->rooms[i] = chain_reserve_room(job, &size, needs);
    }
    /* An item is whole waves, and if it can be, one batch: under stream output a second waits for all earlier items. */
    const uint32_t waves = BATCH_VERTICES / RF_MAX(most, 2u) / s->width;
    return (cpu_vertex_sink){
        .take = take,
        .context = d,
        .scratch_size = size,
        .kernel_scratch_size = stage_scratch_size(&d->kernel),
        .most_primitives = RF_MAX(RF_MAX(waves, 1u) * s->width / s->instances, 1u),
    };
}

chain_strips *chain_strips_create(rf_job *job, rf_device *device, const raster_state *state, uint32_t index)
{
    const rf_entry_info *entry = cpu_stage_entry(state, index);
    chain_strips *s = RF_NEW(job, chain_strips, 1);
    *s = (chain_strips){
        .state = state,
        .entry = entry,
        .width = cpu_stage_width(device, state, index),
        .instances = RF_MAX(entry->instances, 1u),
        .makes_lists =
            entry->output_topology == RF_STREAM_LINE_LIST || entry->output_topology == RF_STREAM_TRIANGLE_LIST,
    };
    for (uint32_t i = 0; i < RF_MAX_STREAMS; i++) {
        s->strides[i] = chain_layout(job, state, index, RF_SIGNATURE_OUTPUT, i).stride;
        s->widest = RF_MAX(s->widest, s->strides[i]);
    }
    const uint32_t corners = rf_primitive_describe((rf_primitive)entry->input_primitive)->vertices;
    const wrap_links inputs = chain_links(job, state, index, RF_SIGNATURE_INPUT, corners);
    ir_module *module = ir_module_copy(job, state->stages[index].module);
    pass_wrap_geometry(module, &inputs, s->widest, s->width);
    s->stage = cpu_stage_create(job, device, state, index, module, s->width);
    return s;
}
