/* From batches to binned records: submit.c projects and culls, clip.c clips, setup.c makes records, and bins.c files
 * them. */
#ifndef RF_RASTER_FRONT_FRONT_H
#define RF_RASTER_FRONT_FRONT_H

#include "raster/lanes.h"
#include "raster/worker.h"

/* A vertex on the screen. */
typedef struct screen_point {
    int32_t x, y; /* snapped */
    float z, w;
} screen_point;

/* How much of the primitive's corners 1 and 2 a point has: in clip space, and on the screen. */
typedef struct corner_weights {
    float perspective[2], linear[2];
} corner_weights;

typedef struct viewport {
    float4 scale, offset;
    float guard_band;
    float min_depth, max_depth;
    rf_rect scissor;
} viewport;

/* What all the pieces of a primitive share. */
typedef struct primitive {
    const char *records[STAGE_OF_PRIMITIVE + 1]; /* a corner that it lacks has the first one's */
    const viewport *viewport;
    uint32_t layer, first_bin, id, flags;
} primitive;

typedef struct bin_entry {
    uint32_t bin, record;
} bin_entry;

/* No more can fit a chunk. */
enum { MOST_ENTRIES = TILER_CHUNK_BYTES / sizeof(uint32_t), MOST_RUNS = TILER_CHUNK_BYTES / sizeof(bin_run) };

typedef struct front {
    tiler_worker *worker;
    const tiler *tiler;
    const rf_graphics_desc *state;
    const pixel_plan *plan;
    viewport viewports[RF_MAX_VIEWPORTS];
    int32_t first_sample, last_sample; /* how far into a pixel a primitive can cover it, on either axis */
    bool culls[2];                     /* front faces, and back faces */
    bool is_biased;

    /* The chunk in hand, if that is not 0. `room` is what its records, lists and runs will leave. */
    uint32_t chunk, used, room;
    uint32_t entry_count, run_count;

    screen_point points[TILER_MOST_VERTICES];
    uint32_t outcodes[TILER_MOST_VERTICES];
    bin_entry entries[MOST_ENTRIES];
    uint32_t run_bins[MOST_RUNS + 1];
    uint32_t counts[]; /* of each bin's entries */
} front;

static inline screen_point front_project(const viewport *v, float4 position)
{
    const float4 limit = float4_of(32768);
    const float4 normalized = position / float4_of(position[3]) * (float4){1, -1, 1, 0} + (float4){1, 1, 0, 0};
    const float4 screen = normalized * v->scale + v->offset;
    const int4 snapped = float4_round(float4_min(float4_max(screen, -limit), limit) * float4_of(PIXEL_SUB));
    return (screen_point){snapped[0], snapped[1], screen[2], position[3]};
}

static inline float front_read_float(const char *record, uint32_t offset)
{
    float x;
    memcpy(&x, record + offset, sizeof x);
    return x;
}

/* ---- clip.c ---- */

/* Sets up what is left of a primitive that has a corner outside some plane. */
void front_clip(front *f, const primitive *p, uint32_t corners);

/* ---- setup.c ---- */

extern const corner_weights unclipped_weights[3];

/* Bit i of `own_edges` says that the edge from corner i is part of the primitive's own. */
void front_triangle(front *f, const primitive *p, const screen_point *const corners[3],
                    const corner_weights *const weights[3], uint32_t own_edges);

/* The same for a triangle that was not clipped. */
void front_whole_triangle(front *f, const primitive *p, const screen_point *a, const screen_point *b,
                          const screen_point *c);

void front_line(front *f, const primitive *p, const screen_point ends[2], const corner_weights weights[2]);
void front_point(front *f, const primitive *p, const screen_point *center);

/* ---- bins.c ---- */

enum { ENTRY_BYTES = sizeof(uint32_t) + sizeof(bin_run) /* at most */ };

/* Commits the chunk in hand and takes another. Returns false if the draw has stopped. */
bool front_next_chunk(front *f);

/* Where the next record goes, or NULL. There is room to file it in one bin. */
static inline pixel_primitive *front_new_record(front *f)
{
    if (f->room < f->tiler->record_bytes + ENTRY_BYTES && !front_next_chunk(f))
        return NULL;
    return (pixel_primitive *)(void *)(f->tiler->chunks + f->chunk + f->used);
}

static inline uint32_t front_keep_record(front *f)
{
    const uint32_t record = f->chunk + f->used;
    f->used += f->tiler->record_bytes;
    f->room -= f->tiler->record_bytes;
    return record;
}

static inline void front_file(front *f, uint32_t bin, uint32_t record)
{
    const uint32_t is_new = !f->counts[bin]++;
    f->entries[f->entry_count++] = (bin_entry){bin, record};
    f->run_bins[f->run_count] = bin;
    f->run_count += is_new;
    f->room -= (uint32_t)(sizeof(uint32_t) + is_new * sizeof(bin_run));
}

/* Keeps the new record, and files it in all the bins that it may touch. */
void front_file_widely(front *f, uint32_t first_bin, const pixel_primitive *record);

#endif
