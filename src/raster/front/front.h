/* From batches to binned records: submit.c projects and culls, clip.c clips, setup.c makes records, rebase.c keeps
 * vast ones precise, and bins.c files them. */
#ifndef RF_RASTER_FRONT_FRONT_H
#define RF_RASTER_FRONT_FRONT_H

#include "raster/lanes.h"
#include "raster/worker.h"

/* An outcode has a bit for each plane that a vertex is outside: x, y and z from below and then from above, a clip
 * distance or a cull distance. One that is ODD is left to the clipper. */
enum { ABOVE_SHIFT = 4, CLIP_SHIFT = 8, ODD = 1 << 16, NEEDS_CLIPPING = 2 * ODD - 1, CULL_SHIFT = 17 };

/* A vertex on the screen: x and y snapped, in 256ths of a pixel, which a float holds exactly; z; and w. */
typedef float4 screen_point;

/* How much of the primitive's corners 1 and 2 a point has: in clip space, and on the screen. */
typedef struct corner_weights {
    double perspective[2], linear[2];
} corner_weights;

typedef struct viewport {
    float4 scale, offset;
    float4 depth_range;              /* the least and the most */
    float4 scissor_from, scissor_to; /* its top left and its bottom right, each twice */
    float guard_band;
} viewport;

/* What all the pieces of a primitive share. */
typedef struct primitive {
    const char *records[PIXEL_SOURCE_RECORDS]; /* a corner that it lacks has the first one's */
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
    float4 reach;  /* see front_reach */
    bool culls[2]; /* front faces, and back faces */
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
    return SHUFFLE(float4_from(snapped), SHUFFLE(screen, position, 2, 2, 7, 7), 0, 1, 4, 6);
}

/* For a primitive that covers a pixel only from `first` to `last` of the way into it: what moves the top left and the
 * bottom right of its corners into its first pixel, and into the one after its last. */
static inline float4 front_reach(int32_t first, int32_t last)
{
    return float4_from(PIXEL_SUB - 1 - (int4){last, last, first, first});
}

/* Finds a batch's primitive, and gives the indices of its corners. */
static inline void front_find_primitive(const tiler_outputs *outputs, const tiler_batch *batch, uint32_t corners,
                                        size_t i, primitive *p, uint32_t indices[3])
{
#pragma GCC unroll 3
    for (uint32_t k = 0; k < 3; k++) {
        indices[k] = batch->indices[i * corners + (k < corners ? k : 0)];
        p->records[k] = batch->vertices + (size_t)indices[k] * outputs->vertex_stride;
    }
    p->id = batch->primitive_ids ? batch->primitive_ids[i] : batch->primitive_id;
    if (batch->primitives)
        p->records[STAGE_OF_PRIMITIVE] = batch->primitives + i * outputs->primitive_stride;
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
void front_triangle(front *f, const primitive *p, const screen_point corners[3], const corner_weights weights[3],
                    uint32_t own_edges);

/* Sets up a batch's triangles from `first` on, as long as they need no clipping, and returns where that ends. They must
 * have no state of their own. */
uint32_t front_plain_triangles(front *f, const primitive *common, const tiler_batch *batch, uint32_t first);

void front_line(front *f, const primitive *p, const screen_point ends[2], const corner_weights weights[2]);
void front_point(front *f, const primitive *p, screen_point center);

/* ---- rebase.c ---- */

/* As in setup.c's piece. */
typedef struct far_piece {
    screen_point corners[3];
    float4 factors[2];
    int4 bounds;
    const corner_weights *weights;
    double inverse_area;
} far_piece;

/* Changes the interpolated words and the weights of a finished record. */
void front_rebase(const pixel_plan *plan, const far_piece *t, pixel_primitive *record);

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
