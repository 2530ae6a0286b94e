/* The records and the scratch memory of the stages in a chain. */
#include "devices/cpu/draw/geometry/chain.h"

stage_layout chain_layout(rf_job *job, const raster_state *state, uint32_t index, rf_signature signature,
                          uint32_t stream)
{
    return stage_lay_out(job, cpu_stage_entry(state, index), signature, stream);
}

wrap_links chain_links(rf_job *job, const raster_state *state, uint32_t index, rf_signature signature, uint32_t count)
{
    const rf_entry_info *entry = cpu_stage_entry(state, index);
    const rf_signature given = signature == RF_SIGNATURE_PATCH ? signature : RF_SIGNATURE_OUTPUT;
    const stage_layout from = chain_layout(job, state, index - 1, given, 0);
    const uint32_t **offsets = RF_NEW(job, const uint32_t *, entry->element_count[signature]);
    for (uint32_t i = 0; i < entry->element_count[signature]; i++) {
        uint32_t *rows = RF_NEW(job, uint32_t, entry->elements[signature][i].rows);
        for (uint32_t row = 0; row < entry->elements[signature][i].rows; row++) {
            const raster_source source = state->links[index].of[signature][i][row];
            rows[row] = source.given ? stage_offset(&from, source.element, source.row, 0) : STAGE_ABSENT;
        }
        offsets[i] = rows;
    }
    return (wrap_links){offsets, count, from.stride};
}

size_t chain_reserve(rf_job *job, size_t *size, size_t count, size_t item_size)
{
    /* Far more than Direct3D's limits on outputs allow, and far less than a kernel can address. */
    enum { MOST_BYTES = 1 << 27, ALIGNMENT = 64 };
    if (count * item_size > MOST_BYTES)
        rf_fail(job, RF_ERR_LIMIT, "a batch of a stage's outputs takes %zu bytes; the most is %d", count * item_size,
                MOST_BYTES);
    const size_t offset = rf_align_up(*size, ALIGNMENT);
    *size = offset + count * item_size;
    return offset;
}

chain_room chain_reserve_room(rf_job *job, size_t *size, chain_needs needs)
{
    chain_room room = {.corners = needs.corners};
    room.vertices = chain_reserve(job, size, needs.vertices + RF_MAX_WAVE_SIZE, needs.vertex_stride);
    room.indices = chain_reserve(job, size, needs.primitives, needs.corners * sizeof(uint32_t));
    room.ids = chain_reserve(job, size, needs.primitives, sizeof(uint32_t));
    room.primitives = chain_reserve(job, size, needs.primitives, needs.primitive_stride);
    return room;
}

chain_batch chain_open(const chain_room *room, char *scratch)
{
    return (chain_batch){
        .vertices = scratch + room->vertices,
        .primitives = scratch + room->primitives,
        .indices = (uint32_t *)(scratch + room->indices),
        .ids = (uint32_t *)(scratch + room->ids),
        .corners = room->corners,
    };
}

void chain_flush(chain_batch *batch, const cpu_vertex_sink *next, void *scratch, tiler_worker *worker)
{
    const tiler_batch whole = {
        .vertices = batch->vertices,
        .vertex_count = batch->vertex_count,
        .primitive_count = batch->primitive_count,
        .indices = batch->indices,
        .corners = batch->corners,
        .primitive_ids = batch->ids,
        .primitives = batch->primitives,
    };
    if (whole.primitive_count && next->take && !tiler_stopped(worker))
        next->take(next->context, scratch, worker, &whole);
    batch->vertex_count = batch->primitive_count = 0;
}
