/* Small triangles, where the cost is in getting started. Measured from the first quad of their bounds, positions and
 * edges fit 16 bits, so a lane holds an x and a y, and one multiply-add gives an edge function for a whole quad. */
#include "raster/tiles/tile.h"

enum { PREFETCH_AHEAD = 8, CACHE_LINE = 64 };

static inline int4 add_halves(int4 x, int4 y)
{
    return (int4)((short8)x + (short8)y);
}

static inline int4 subtract_halves(int4 x, int4 y)
{
    return (int4)((short8)x - (short8)y);
}

/* In a lane for each edge, or spread from those. */
typedef struct small_edges {
    int4 normal, constant;
} small_edges;

typedef struct walk {
    small_edges edges[3];
    int4 first, last; /* the top left corners of the first and the last pixel that count */
    int4 first_quad;
} walk;

/* `origin` has x and y twice. Lanes 1 to 3 get the edges from the corners 0 to 2. */
ALWAYS_INLINE small_edges find_edges(const pixel_primitive *p, int4 origin)
{
    const int4 first = int4_load(p);
    const int4 from = (int4)int4_narrow(SHUFFLE(first, first, 0, 1, 0, 1) - origin, int4_load(p->others) - origin);
    const short8 along = (short8)subtract_halves(SHUFFLE(from, from, 0, 2, 3, 1), from);
    const int4 swapped = (int4)((uint4)along << 16 | (uint4)along >> 16);
    const int4 normal = (int4)((short8)swapped * (short8){-1, 1, -1, 1, -1, 1, -1, 1});
    const int4 is_top_left = int4_dot(normal, (int4)(short8){1 << 14, 1, 1 << 14, 1, 1 << 14, 1, 1 << 14, 1}) > 0;
    return (small_edges){normal, ~int4_dot(normal, from) - is_top_left};
}

/* Writes a quad, and keeps it if it has a live sample. */
ALWAYS_INLINE size_t cover_quad(tile *t, const walk *w, size_t count, int4 position, int4 step, uint32_t samples)
{
    const int4 outside = subtract_halves(position, w->first) | subtract_halves(w->last, position);
    const int4 outside_either = outside | (int4)((uint4)outside << 16);
    int4 values[3], coverage = {0};
#pragma GCC unroll 4
    for (uint32_t k = 0; k < samples; k++) {
        const int4 at = add_halves(position, t->probes[k].halves);
#pragma GCC unroll 3
        for (uint32_t i = 0; i < 3; i++)
            values[i] = int4_dot(w->edges[i].normal, at) + w->edges[i].constant;
        coverage |= t->probes[k].bits & ~((values[0] | values[1] | values[2] | outside_either) >> 31);
    }
    int4_store(&t->quads[count], w->first_quad + step);
    t->coverage[count] = coverage;
    return count + (int4_signs(coverage == 0) != 15);
}

ALWAYS_INLINE void cover_small(tile *t, uint32_t record, const pixel_primitive *p, uint32_t samples)
{
    const rf_rect r = tile_bounds(t, p);
    const int32_t left = r.left & ~1, top = r.top & ~1;
    walk w = {.first_quad = quad_at(record, left, top)};
    const int4 origin = SHUFFLE(w.first_quad, w.first_quad, 2, 3, 2, 3);
    const small_edges e = find_edges(p, origin);
    w.edges[0] = (small_edges){SPREAD(e.normal, 1), SPREAD(e.constant, 1)};
    w.edges[1] = (small_edges){SPREAD(e.normal, 2), SPREAD(e.constant, 2)};
    w.edges[2] = (small_edges){SPREAD(e.normal, 3), SPREAD(e.constant, 3)};
    w.first = halves_of((r.left - left) * PIXEL_SUB, (r.top - top) * PIXEL_SUB);
    w.last = halves_of((r.right - 1 - left) * PIXEL_SUB, (r.bottom - 1 - top) * PIXEL_SUB);

    const int4 corners = (int4)(short8){0, 0, PIXEL_SUB, 0, 0, PIXEL_SUB, PIXEL_SUB, PIXEL_SUB};
    const int4 across = halves_of(2 * PIXEL_SUB, 0), down = halves_of(0, 2 * PIXEL_SUB);
    size_t count = t->count;
    /* Blocks of 4x4 pixels, of which one mostly suffices: a loop over quads would mispredict more than it saves. */
    for (int32_t y = 0; y < r.bottom - top; y += 4) {
        for (int32_t x = 0; x < r.right - left; x += 4) {
            const int4 position = corners + halves_of(x * PIXEL_SUB, y * PIXEL_SUB);
            const int4 step = t->quad_steps[y / 2 * CELL_QUADS_ACROSS + x / 2];
            count = cover_quad(t, &w, count, position, step, samples);
            count = cover_quad(t, &w, count, position + across, step + QUAD_ACROSS, samples);
            count = cover_quad(t, &w, count, position + down, step + QUAD_DOWN, samples);
            count = cover_quad(t, &w, count, position + (across + down), step + (QUAD_ACROSS + QUAD_DOWN), samples);
        }
    }
    t->count = (uint32_t)count;
    t->untested |= cells_of(r);
}

ALWAYS_INLINE uint32_t cover_each(tile *t, const uint32_t *records, uint32_t count, uint32_t samples)
{
    for (uint32_t i = 0; i < count; i++) {
        const pixel_primitive *p = tile_primitive(t, records[i]);
        const char *ahead = t->chunks + records[RF_MIN(i + PREFETCH_AHEAD, count - 1)];
        for (uint32_t at = 0; at < t->record_bytes; at += CACHE_LINE)
            __builtin_prefetch(ahead + at);
        if (p->layer != t->layer || !(p->flags & PIXEL_IS_SMALL))
            return i;
        queue_make_room(t);
        cover_small(t, records[i], p, samples);
    }
    return count;
}

uint32_t cover_small_triangles(tile *t, const uint32_t *records, uint32_t count)
{
    if (t->is_coarse)
        return 0;
    if (t->probe_count == 1)
        return cover_each(t, records, count, 1);
    if (t->probe_count == 4)
        return cover_each(t, records, count, 4);
    return cover_each(t, records, count, t->probe_count);
}
