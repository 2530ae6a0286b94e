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

/* Which runs share a pass depends on the threads' timing, so a shader that could tell gets waves of one run only. */
static void draw_run(tile *t, const bin_run *run)
{
    const uint32_t *records = (const void *)(t->chunks + run->list);
    uint32_t done = cover_primitives(t, records, run->count);
    while (done < run->count) {
        finish_layer(t);
        t->layer = tile_primitive(t, records[done])->layer;
        done += cover_primitives(t, records + done, run->count - done);
    }
    if (t->plan->sees_company)
        queue_finish(t);
}

void tile_draw_bin(tiler_worker *worker, const bin_run *first)
{
    tile *t = worker->tile;
    const tiler *all = worker->tiler;
    const uint32_t index = first->bin % all->tiles_in_layer;
    const int32_t left = (int32_t)(index % all->tiles_across * PIXEL_TILE_SIDE);
    const int32_t top = (int32_t)(index / all->tiles_across * PIXEL_TILE_SIDE);
    t->rect = rect_meet((rf_rect){left, top, left + PIXEL_TILE_SIDE, top + PIXEL_TILE_SIDE},
                        (rf_rect){0, 0, (int32_t)t->draw->width, (int32_t)t->draw->height});
    t->layer = first->bin / all->tiles_in_layer;
    occlusion_look_ahead(t, first);
    for (const bin_run *run = first; run && !tiler_stopped(worker); run = tile_next_run(t, run))
        draw_run(t, run);
    finish_layer(t);
}
