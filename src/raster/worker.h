/* What the parts of the rasteriser share.
 *
 * front/ turns an item's primitives into records, and sorts them into bins: one for each tile, and as far as there is
 * room for each layer. It writes both into chunks. A pass takes chunks that no earlier item can still precede, and
 * hands each bin to one thread, where tiles/ draws it. So nothing in a tile needs a lock, and a draw of any size needs
 * only a fixed number of chunks. */
#ifndef RF_RASTER_WORKER_H
#define RF_RASTER_WORKER_H

#include "raster/draw.h"

enum { TILER_CHUNK_BYTES = 256 << 10 };

/* One chunk's primitives in one bin. Its offsets, like all others, count from the first chunk. */
typedef struct bin_run {
    uint32_t bin;
    uint32_t list, count; /* the offsets of their records, in order */
} bin_run;

/* What all threads know of the draw. */
typedef struct tiler {
    const tiler_draw *draw;
    char *chunks;
    uint32_t tiles_across, tiles_in_layer;
    uint32_t binned_layers; /* layers that are this far apart share their bins */
    uint32_t bin_count;
    uint32_t record_bytes;
    _Alignas(64) volatile uint32_t stop;
} tiler;

struct tiler_worker {
    const tiler *tiler;
    struct schedule *schedule;
    uint64_t item;
    char *kernel_scratch;
    struct front *front;
    struct tile *tile;
};

/* ---- schedule.c ---- */

/* The offset of a free chunk for the worker's item, or 0 once the draw has stopped. It may draw tiles meanwhile. */
uint32_t schedule_take_chunk(tiler_worker *worker);

/* Hands a chunk back. Its runs follow `size` bytes of records. */
void schedule_commit_chunk(tiler_worker *worker, uint32_t chunk, uint32_t size, uint32_t run_count);

/* ---- front/ and tiles/. A thread keeps its state for each in memory of that size, aligned to 64 bytes. ---- */

size_t front_size(const tiler *t);
void front_begin(tiler_worker *worker);
void front_end_item(tiler_worker *worker);

size_t tile_size(const tiler *t);
void tile_begin(tiler_worker *worker);
void tile_draw_bin(tiler_worker *worker, const bin_run *runs, uint32_t count);

/* ---- rates.c ---- */

/* Step 0 takes in the primitive's rate, and step 1 the image's. */
uint32_t rates_combine(const tiler_rates *rates, uint32_t step, uint32_t so_far, uint32_t next);

/* The final rate at a pixel. */
uint32_t rates_at(const tiler_draw *draw, uint32_t of_primitive, int32_t x, int32_t y);

#endif
