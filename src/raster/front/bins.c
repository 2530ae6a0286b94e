/* A chunk's bins. Entries wait in the thread's own memory, and are sorted in behind the records when it is committed.
 */
#include "raster/edges.h"
#include "raster/front/front.h"

static void commit(front *f)
{
    if (!f->chunk)
        return;
    char *chunks = f->tiler->chunks;
    const uint32_t first_run = f->chunk + f->used;
    bin_run *runs = (bin_run *)(void *)(chunks + first_run);
    uint32_t list = first_run + f->run_count * (uint32_t)sizeof *runs;
    for (uint32_t i = 0; i < f->run_count; i++) {
        uint32_t *count = &f->counts[f->run_bins[i]];
        runs[i] = (bin_run){.bin = f->run_bins[i], .list = list, .count = *count};
        *count = list;
        list += runs[i].count * (uint32_t)sizeof(uint32_t);
    }
    for (const bin_entry *entry = f->entries; entry < f->entries + f->entry_count; entry++) {
        const uint32_t at = f->counts[entry->bin];
        f->counts[entry->bin] = at + (uint32_t)sizeof at;
        memcpy(chunks + at, &entry->record, sizeof entry->record);
    }
    for (uint32_t i = 0; i < f->run_count; i++)
        f->counts[f->run_bins[i]] = 0;
    schedule_commit_chunk(f->worker, f->chunk, f->used, f->run_count);
    f->chunk = f->used = f->room = f->entry_count = f->run_count = 0;
}

void front_end_item(tiler_worker *worker)
{
    commit(worker->front);
}

bool front_next_chunk(front *f)
{
    commit(f);
    f->chunk = schedule_take_chunk(f->worker);
    f->room = f->chunk ? TILER_CHUNK_BYTES : 0;
    return f->chunk;
}

/* The margin of a pixel serves lines and conservative triangles too. */
static bool may_touch_tile(const edge edges[3], uint32_t x, uint32_t y)
{
    enum { SIDE = PIXEL_TILE_SIDE * PIXEL_SUB };
    bool touches = true;
    for (uint32_t i = 0; i < 3; i++) {
        const int64_t at_center = edge_at(edges[i], (int32_t)(x * SIDE + SIDE / 2), (int32_t)(y * SIDE + SIDE / 2));
        touches &= at_center + edge_reach(edges[i], SIDE / 2 + PIXEL_SUB) >= 0;
    }
    return touches;
}

/* A pass may free the old chunk before the new one is had, so the record waits in the front's own memory. */
static uint32_t move_to_next_chunk(front *f, uint32_t record)
{
    char *waiting = (char *)(f->counts + f->tiler->bin_count);
    memcpy(waiting, f->tiler->chunks + record, f->tiler->record_bytes);
    if (!front_next_chunk(f))
        return 0;
    record = front_keep_record(f);
    memcpy(f->tiler->chunks + record, waiting, f->tiler->record_bytes);
    return record;
}

void front_file_widely(front *f, uint32_t first_bin, const pixel_primitive *record)
{
    const edge edges[] = {edge_of(record, 0), edge_of(record, 1), edge_of(record, 2)};
    const uint32_t left = record->bounds[0] / PIXEL_TILE_SIDE, right = (record->bounds[2] - 1u) / PIXEL_TILE_SIDE;
    const uint32_t top = record->bounds[1] / PIXEL_TILE_SIDE, bottom = (record->bounds[3] - 1u) / PIXEL_TILE_SIDE;
    uint32_t offset = front_keep_record(f);
    for (uint32_t y = top; y <= bottom; y++) {
        for (uint32_t x = left; x <= right; x++) {
            if (!may_touch_tile(edges, x, y))
                continue;
            if (f->room < ENTRY_BYTES && !(offset = move_to_next_chunk(f, offset)))
                return;
            front_file(f, first_bin + y * f->tiler->tiles_across + x, offset);
        }
    }
}
