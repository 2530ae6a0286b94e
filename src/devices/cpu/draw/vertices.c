/* An item is a run of primitives: their vertices are listed, shaded and handed on. */
#include "devices/cpu/draw/vertices.h"

#include "passes/stages/vertex.h"
#include "raster/assembly.h"

#include <inttypes.h>

enum { ITEM_PRIMITIVES = 1024, ITEM_VERTICES = 3 * ITEM_PRIMITIVES };

typedef struct vertex_source {
    assembly assembly;
    assembly_cursor next;
    cpu_vertex_sink sink;
    stage_kernel kernel;
    uint32_t width;
    stage_vertex_call call;
    size_t sink_offset; /* in a thread's scratch memory */
} vertex_source;

/* The arrays have room for a last whole wave. */
typedef struct vertex_scratch {
    assembly_cursor start;
    _Alignas(64) uint32_t vertex_ids[ITEM_VERTICES + RF_MAX_WAVE_SIZE];
    uint32_t instance_ids[ITEM_VERTICES + RF_MAX_WAVE_SIZE];
    uint32_t indices[ITEM_VERTICES], primitive_ids[ITEM_PRIMITIVES];
    assembly_cache cache;
    _Alignas(64) char records[];
} vertex_scratch;

cpu_stage *cpu_vertex_stage_create(rf_job *job, rf_device *device, const raster_state *state)
{
    vertex_fetch fetches[RF_MAX_VERTEX_ATTRIBUTES];
    for (uint32_t i = 0; i < state->input_count; i++) {
        const raster_input *input = &state->inputs[i];
        const uint32_t buffer = input->attribute.buffer;
        fetches[i] = (vertex_fetch){
            .element = input->element,
            .row = input->element_row,
            .format = input->attribute.format,
            .buffer = buffer,
            .offset = input->attribute.offset,
            .stride = state->layouts[buffer].stride,
            .step_rate = state->layouts[buffer].per_instance ? state->desc.step_rates[buffer] : 0,
        };
    }
    const uint32_t width = cpu_stage_width(device, state, 0);
    ir_module *module = ir_module_copy(job, state->stages[0].module);
    pass_wrap_vertex(module, fetches, state->input_count, width);
    return cpu_stage_create(job, device, state, 0, module, width);
}

static bool claim(void *context, void *scratch)
{
    vertex_source *source = context;
    ((vertex_scratch *)scratch)->start = source->next;
    return assembly_advance(&source->assembly, &source->next, source->sink.most_primitives, NULL);
}

static void run(void *context, void *scratch, tiler_worker *worker)
{
    const vertex_source *source = context;
    vertex_scratch *own = scratch;
    assembly_batch listed = {
        .vertex_ids = own->vertex_ids,
        .instance_ids = own->instance_ids,
        .indices = own->indices,
        .primitive_ids = own->primitive_ids,
        .cache = &own->cache,
    };
    assembly_advance(&source->assembly, &own->start, source->sink.most_primitives, &listed);

    stage_vertex_call call = source->call;
    call.vertex_ids = own->vertex_ids;
    call.instance_ids = own->instance_ids;
    call.records = own->records;
    call.count = listed.vertex_count;
    tiler_run_kernel(worker, &source->kernel, &call, (call.count + source->width - 1) / source->width);
    if (!listed.primitive_count || tiler_stopped(worker))
        return;

    const tiler_batch batch = {
        .vertices = own->records,
        .vertex_count = listed.vertex_count,
        .primitive_count = listed.primitive_count,
        .indices = own->indices,
        .corners = assembly_corners(&source->assembly),
        .primitive_ids = own->primitive_ids,
    };
    if (source->sink.take)
        source->sink.take(source->sink.context, (char *)scratch + source->sink_offset, worker, &batch);
    else
        tiler_submit(worker, &batch);
}

static assembly describe_assembly(const raster_state *state, const rf_draw_desc *desc)
{
    assembly a = {
        .topology = state->desc.topology,
        .control_points = state->patch_control_points,
        .keeps_adjacency = state->stages[state->last_vertex_stage].stage == RF_STAGE_GEOMETRY,
        .cuts = state->desc.strip_cut == RF_CUT_ALWAYS,
        .count = desc->vertex_count,
        .instances = desc->instance_count,
    };
    if (desc->index_buffer) {
        a.index_bytes = rf_format_describe(desc->index_format)->bytes;
        a.indices = cpu_bytes_of(desc->index_buffer) + desc->index_offset + (size_t)desc->first_vertex * a.index_bytes;
    }
    return a;
}

static stage_vertex_call describe_call(rf_job *job, const raster_state *state, const device_draw *draw)
{
    const rf_draw_desc *desc = &draw->desc;
    const uint32_t base = desc->index_buffer ? (uint32_t)desc->base_vertex : desc->first_vertex;
    stage_vertex_call call = {
        .vertex_base = base, .start_vertex = base, .start_instance = desc->first_instance, .view_id = draw->view_id};
    for (uint32_t i = 0; i < state->input_count; i++) {
        const uint32_t slot = state->inputs[i].attribute.buffer;
        const rf_resource *buffer = desc->vertex_buffers[slot];
        if (!buffer)
            continue;
        const uint64_t mapped = device_mapped_bytes(&buffer->desc);
        const uint64_t size = mapped - RF_MIN(desc->vertex_offsets[slot], mapped);
        if (size > RF_MAX_VIEW_BYTES)
            rf_fail(job, RF_ERR_LIMIT, "vertex buffer %u has %" PRIu64 " bytes; the cpu device's limit is %u", slot,
                    size, RF_MAX_VIEW_BYTES);
        call.buffers[slot] = buffer->address + desc->vertex_offsets[slot];
        call.buffer_sizes[slot] = (uint32_t)size;
    }
    return call;
}

tiler_source cpu_vertex_source(rf_job *job, const cpu_stage *stage, const raster_state *state, const device_draw *draw,
                               const cpu_vertex_sink *sink)
{
    vertex_source *source = RF_NEW(job, vertex_source, 1);
    source->assembly = describe_assembly(state, &draw->desc);
    source->sink = sink ? *sink : (cpu_vertex_sink){.most_primitives = ITEM_PRIMITIVES};
    source->kernel = cpu_stage_bind(job, stage, draw);
    source->width = cpu_stage_lanes(stage);
    source->call = describe_call(job, state, draw);

    const uint32_t corners = assembly_corners(&source->assembly);
    const uint32_t most = RF_MIN(ITEM_VERTICES / corners, (uint32_t)ITEM_PRIMITIVES);
    source->sink.most_primitives = RF_MAX(RF_MIN(source->sink.most_primitives, most), 1u);
    const size_t vertices = rf_align_up((uint64_t)source->sink.most_primitives * corners, source->width);
    const size_t stride = stage_lay_out(job, cpu_stage_entry(state, 0), RF_SIGNATURE_OUTPUT, 0).stride;
    source->sink_offset = rf_align_up(sizeof(vertex_scratch) + vertices * stride, 64);
    return (tiler_source){
        .claim = claim,
        .run = run,
        .context = source,
        .scratch_size = source->sink_offset + source->sink.scratch_size,
        .kernel_scratch_size = RF_MAX(stage_scratch_size(&source->kernel), source->sink.kernel_scratch_size),
    };
}
