/* One thread's tile. small.c, cover.c and lines.c queue the quads that each primitive covers, unless occlusion.c finds
 * them hidden. queue.c has the kernels test and shade them, in a copy of the targets that cells.c loads as it is
 * needed. */
#ifndef RF_RASTER_TILES_TILE_H
#define RF_RASTER_TILES_TILE_H

#include "raster/lanes.h"
#include "raster/worker.h"

/* A tile is loaded, and its depth is bounded, in square cells. A set of them has a bit for each, row by row. */
enum { CELL_SIDE = 16, CELLS_ACROSS = PIXEL_TILE_SIDE / CELL_SIDE, CELLS = CELLS_ACROSS * CELLS_ACROSS };
enum { CELL_QUADS_ACROSS = CELL_SIDE / 2, CELL_QUADS = CELL_QUADS_ACROSS * CELL_QUADS_ACROSS };

enum {
    QUEUE_STEP = 256,  /* the quads that gather before a kernel runs; with their tile they fit the first cache */
    QUEUE_HELD = 4096, /* the opaque quads that may wait, in case later ones hide them */
    QUEUE_ROOM = QUEUE_HELD + QUEUE_STEP + CELL_QUADS + RF_MAX_WAVE_SIZE / 4,
};

/* Where a pixel is tested against an edge, and the coverage that it gets if it is inside all three. */
typedef struct probe {
    int32_t x, y;
    int4 halves; /* the same two, in each lane */
    int4 bits;
} probe;

/* Depths here are multiplied by `sign`, so that greater is always farther. */
typedef struct occlusion {
    float sign;   /* 0 if depths cannot be bounded */
    float margin; /* beyond which two depths are sure to be stored apart */
    bool covers_tighten, looks_ahead;
    uint32_t measured; /* the cells whose bounds have taken in what the tile holds */
    float4 farthest[CELLS_ACROSS];

    /* Without any tests: the cells that an opaque triangle is still to cover, and its record for each. */
    bool buries;
    uint32_t buried, covers[CELLS];
} occlusion;

typedef struct tile {
    tiler_worker *worker;
    const tiler_draw *draw;
    const pixel_plan *plan;
    const char *chunks;
    uint32_t record_bytes;
    uint32_t probe_count;
    probe probes[RF_MAX_SAMPLES];
    int4 whole_pixels;           /* the coverage of a quad that is wholly inside */
    int4 quad_steps[CELL_QUADS]; /* from a pixel_quad to those of a cell's size that start there */
    bool is_coarse;

    rf_rect rect; /* within the targets */
    uint32_t layer;
    uint32_t touched;  /* the cells of the quads that have had the early tests */
    uint32_t untested; /* and of those that have not; `filled` has the ones that occlusion knows about instead */
    uint32_t filled;
    uint32_t loaded_colors, loaded_depth;
    occlusion occlusion;

    uint32_t count, tested; /* of the queue */
    pixel_call call;
    _Alignas(64) pixel_quad quads[QUEUE_ROOM];
    _Alignas(64) int4 coverage[QUEUE_ROOM];
    _Alignas(64) int4 hidden[PIXEL_TILE_QUADS]; /* zeros, outside queue.c */
    _Alignas(64) char regions[];
} tile;

static inline rf_rect rect_meet(rf_rect a, rf_rect b)
{
    return (rf_rect){RF_MAX(a.left, b.left), RF_MAX(a.top, b.top), RF_MIN(a.right, b.right),
                     RF_MIN(a.bottom, b.bottom)};
}

/* The pixels of the tile that the primitive may cover; there are some. */
static inline rf_rect tile_bounds(const tile *t, const pixel_primitive *p)
{
    return rect_meet(t->rect, (rf_rect){p->bounds[0], p->bounds[1], p->bounds[2], p->bounds[3]});
}

static inline rf_rect tile_cell(const tile *t, uint32_t cell)
{
    const int32_t left = t->rect.left + (int32_t)(cell % CELLS_ACROSS * CELL_SIDE);
    const int32_t top = t->rect.top + (int32_t)(cell / CELLS_ACROSS * CELL_SIDE);
    return rect_meet(t->rect, (rf_rect){left, top, left + CELL_SIDE, top + CELL_SIDE});
}

/* The cells that some pixels of a tile lie in. */
static inline uint32_t cells_of(rf_rect r)
{
    const uint32_t left = (uint32_t)r.left / CELL_SIDE % CELLS_ACROSS, top = (uint32_t)r.top / CELL_SIDE % CELLS_ACROSS;
    const uint32_t right = (r.right - 1u) / CELL_SIDE % CELLS_ACROSS,
                   bottom = (r.bottom - 1u) / CELL_SIDE % CELLS_ACROSS;
    const uint32_t rows = (16u << bottom * CELLS_ACROSS) - (1u << top * CELLS_ACROSS);
    return ((2u << right) - (1u << left)) * 0x1111 & rows;
}

/* The cells that lie wholly in some pixels of the tile, as far as they lie in the targets. */
static inline uint32_t cells_within(const tile *t, rf_rect r)
{
    r.left = (r.left + CELL_SIDE - 1) & -CELL_SIDE;
    r.top = (r.top + CELL_SIDE - 1) & -CELL_SIDE;
    r.right &= r.right == t->rect.right ? -1 : -CELL_SIDE;
    r.bottom &= r.bottom == t->rect.bottom ? -1 : -CELL_SIDE;
    return r.left < r.right && r.top < r.bottom ? cells_of(r) : 0;
}

/* Two numbers that are not negative, as the halves of each lane. */
static inline int4 halves_of(int32_t x, int32_t y)
{
    return int4_of(x | y << 16);
}

#define QUAD_ACROSS ((int4){0, 1, 2 * PIXEL_SUB, 0})
#define QUAD_DOWN ((int4){0, PIXEL_QUADS_ACROSS, 0, 2 * PIXEL_SUB})

/* The pixel_quad, as a vector, that holds a pixel. */
static inline int4 quad_at(uint32_t record, int32_t x, int32_t y)
{
    const int32_t place = (y & (PIXEL_TILE_SIDE - 2)) * (PIXEL_QUADS_ACROSS / 2) + (x & (PIXEL_TILE_SIDE - 2)) / 2;
    return (int4){(int32_t)record, place, (x & ~1) * PIXEL_SUB, (y & ~1) * PIXEL_SUB};
}

static inline const pixel_primitive *tile_primitive(const tile *t, uint32_t record)
{
    return (const pixel_primitive *)(const void *)(t->chunks + record);
}

static inline const uint32_t *tile_records(const tile *t, const bin_run *run)
{
    return (const void *)(t->chunks + run->list);
}

/* ---- small.c and cover.c ---- */

/* Queues the quads of as many of these primitives as are small triangles of the tile's layer. Returns their number. */
uint32_t cover_small_triangles(tile *t, const uint32_t *records, uint32_t count);

void cover_begin(tile *t);
void cover_primitive(tile *t, uint32_t record);

/* The cells in which a triangle covers every sample. */
uint32_t cover_whole_cells(const tile *t, const pixel_primitive *p);

/* ---- lines.c and coarse.c. The rectangle lies in one cell. ---- */

void cover_line(tile *t, uint32_t record, rf_rect r);

/* Turns the fine quads from `first` on, which one primitive has there, into those of its shading rate. */
void coarsen_quads(tile *t, uint32_t first, uint32_t record, rf_rect r);

/* ---- queue.c ---- */

/* Makes room for one cell's quads. */
void queue_drain(tile *t);

static inline void queue_make_room(tile *t)
{
    if (t->count - t->tested >= QUEUE_STEP)
        queue_drain(t);
}

/* Draws all that is queued. */
void queue_finish(tile *t);

/* ---- cells.c ---- */

void cells_prefetch(const tile *t, uint32_t cells);
void cells_load_depth(tile *t, uint32_t cells);
void cells_load_colors(tile *t, uint32_t cells);

/* Writes back what has been loaded, and forgets it. */
void cells_store(tile *t);

/* ---- occlusion.c ---- */

void occlusion_begin(tile *t);
void occlusion_reset(tile *t);

/* Takes in the primitives of a bin before any is drawn. */
void occlusion_look_ahead(tile *t, const bin_run *runs, uint32_t count);

/* The cells that something after this primitive, which is the next to be drawn, will cover. */
uint32_t occlusion_buried(tile *t, uint32_t record);

/* Those of the cells in which a triangle may show. With `measures` it looks at what they hold, if it has not yet. */
uint32_t occlusion_visible(tile *t, const pixel_primitive *p, uint32_t cells, bool measures);

/* Takes in a triangle that covers those cells whole. */
void occlusion_cover(tile *t, const pixel_primitive *p, uint32_t cells);

#endif
