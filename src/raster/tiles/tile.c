/* Draws a bin: its primitives in order, one layer of the tile at a time. */
#include "raster/tiles/tile.h"

size_t tile_size(const tiler *t)
{
    return sizeof(tile) + t->draw->plan->tile_bytes;
}

void tile_begin(tiler_worker *worker)
{
    tile *t = worker->tile;
    const tiler_draw *draw = worker->tiler->draw;
    memset(t, 0, offsetof(tile, quads));
    memset(t->hidden, 0, sizeof t->hidden);
    t->worker = worker;
    t->draw = draw;
    t->plan = draw->plan;
    t->chunks = worker->tiler->chunks;
    t->record_bytes = worker->tiler->record_bytes;
    t->is_coarse = draw->rates.may_be_coarse;
    t->call = draw->call;
    t->call.primitives = t->chunks;
    t->call.tile = t->regions;
    cover_begin(t);
    occlusion_begin(t);
}

static void finish_layer(tile *t)
{
    queue_finish(t);
    cells_store(t);
    occlusion_reset(t);
}

static void draw_primitives(tile *t, const uint32_t *records, uint32_t count)
{
    for (uint32_t i = 0; i < count && !tiler_stopped(t->worker);) {
        const uint32_t layer = tile_primitive(t, records[i])->layer;
        if (layer != t->layer)
            finish_layer(t);
        t->layer = layer;
        const uint32_t small = cover_small_triangles(t, records + i, count - i);
        if (!small)
            cover_primitive(t, records[i]);
        i += RF_MAX(small, 1u);
    }
}

/* Short runs are joined, so that their records can be fetched ahead. But which runs share a pass depends on the
 * threads' timing, so a shader that could tell gets waves of one run only. */
static void draw_runs(tile *t, const bin_run *runs, uint32_t count)
{
    enum { MOST_JOINED = 1024, LISTS_AHEAD = 8 };
    uint32_t joined[MOST_JOINED], length = 0;
    for (uint32_t i = 0; i < count; i++) {
        const bin_run *run = &runs[i];
        __builtin_prefetch(tile_records(t, &runs[RF_MIN(i + LISTS_AHEAD, count - 1)]));
        if (length + run->count > MOST_JOINED) {
            draw_primitives(t, joined, length);
            length = 0;
        }
        if (run->count <= MOST_JOINED && !t->plan->sees_company) {
            for (uint32_t k = 0; k < run->count; k++)
                joined[length++] = tile_records(t, run)[k];
            continue;
        }
        draw_primitives(t, tile_records(t, run), run->count);
        if (t->plan->sees_company)
            queue_finish(t);
    }
    draw_primitives(t, joined, length);
}

void tile_draw_bin(tiler_worker *worker, const bin_run *runs, uint32_t count)
{
    tile *t = worker->tile;
    const tiler *all = worker->tiler;
    const uint32_t index = runs->bin % all->tiles_in_layer;
    const int32_t left = (int32_t)(index % all->tiles_across * PIXEL_TILE_SIDE);
    const int32_t top = (int32_t)(index / all->tiles_across * PIXEL_TILE_SIDE);
    t->rect = rect_meet((rf_rect){left, top, left + PIXEL_TILE_SIDE, top + PIXEL_TILE_SIDE},
                        (rf_rect){0, 0, (int32_t)t->draw->width, (int32_t)t->draw->height});
    t->layer = runs->bin / all->tiles_in_layer;
    if (!(t->whole_pixels[0] & PIXEL_LIVE_BITS))
        return;
    occlusion_look_ahead(t, runs, count);
    draw_runs(t, runs, count);
    finish_layer(t);
}
