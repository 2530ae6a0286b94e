/* The samples that a triangle covers in a tile (Direct3D 11.3, 3.4.2). A small one is walked quad by quad. A large one
 * goes by cells and then by their quarters, which its edges mostly accept or reject whole.
 *
 * An edge function steps by multiples of 256 from pixel to pixel, so that factor is divided out, rounding down, which
 * keeps its sign. Then it changes by less than 2^30 within a cell, and 32 bits suffice there. */
#include "raster/edges.h"
#include "raster/tiles/tile.h"
#include "texel/format.h"

enum { SATURATED = 1 << 30, PREFETCH_AHEAD = 6 };

/* An edge at the first probe of each pixel. */
typedef struct pixel_edge {
    int32_t a, b;
    int64_t c;
    int32_t least, most; /* of its offsets */
} pixel_edge;

typedef struct triangle {
    uint32_t record;
    pixel_edge edges[3];
    int32_t offsets[RF_MAX_SAMPLES][3]; /* of each edge, from the first probe to each */
} triangle;

static int4 both_halves(uint32_t live, uint32_t rasterised)
{
    return int4_of((int32_t)(live | rasterised << PIXEL_RASTERISED_SHIFT));
}

/* A conservative triangle is probed at the centre, with its edges moved out, and for inner coverage moved in. */
void cover_begin(tile *t)
{
    const rf_graphics_desc *state = t->draw->state;
    const uint32_t all = (1u << state->samples) - 1, enabled = all & ~state->disabled_samples;
    t->whole_pixels = both_halves(enabled, t->plan->inner_coverage ? all : enabled);
    if (state->conservative) {
        t->probes[0] =
            (probe){PIXEL_SUB / 2, PIXEL_SUB / 2, both_halves(enabled, t->plan->inner_coverage ? 0 : enabled)};
        t->probes[1] = (probe){PIXEL_SUB / 2, PIXEL_SUB / 2, both_halves(0, all)};
        t->probe_count = t->plan->inner_coverage ? 2 : 1;
        return;
    }
    t->probe_count = state->samples;
    for (uint32_t i = 0; i < state->samples; i++) {
        int32_t position[2];
        rf_sample_position(state->samples, i, position);
        t->probes[i].x = PIXEL_SUB / 2 + position[0] * (PIXEL_SUB / 16);
        t->probes[i].y = PIXEL_SUB / 2 + position[1] * (PIXEL_SUB / 16);
        t->probes[i].bits = both_halves(enabled & 1u << i, enabled & 1u << i);
    }
}

/* ---- Edges ---- */

/* What makes an edge function at least 0 exactly where the probe counts as inside. */
ALWAYS_INLINE int64_t edge_bias(edge e, bool conservative, uint32_t probe_index)
{
    if (!conservative)
        return -(int64_t)(2 * (int64_t)e.a + (e.b > 0) <= 0); /* unless it is a left or a top edge */
    const int64_t reach = edge_reach(e, CONSERVATIVE_REACH);
    return probe_index ? -RF_MAX(reach, 1) : RF_MAX(reach - 1, 0);
}

ALWAYS_INLINE void find_edges(const tile *t, const pixel_primitive *p, uint32_t probes, bool conservative,
                              triangle *out)
{
#pragma GCC unroll 3
    for (uint32_t i = 0; i < 3; i++) {
        const edge e = edge_of(p, i);
        const int64_t c =
            (edge_at(e, t->probes[0].x, t->probes[0].y) + edge_bias(e, conservative, 0)) >> PIXEL_SUB_BITS;
        int32_t least = 0, most = 0;
        out->offsets[0][i] = 0;
        for (uint32_t k = 1; k < probes; k++) {
            const int64_t own = edge_at(e, t->probes[k].x, t->probes[k].y) + edge_bias(e, conservative, k);
            const int32_t offset = out->offsets[k][i] = (int32_t)((own >> PIXEL_SUB_BITS) - c);
            least = RF_MIN(least, offset);
            most = RF_MAX(most, offset);
        }
        out->edges[i] = (pixel_edge){e.a, e.b, c, least, most};
    }
}

static inline int64_t value_at(const pixel_edge *e, int32_t x, int32_t y)
{
    return e->c + (int64_t)e->a * x + (int64_t)e->b * y;
}

typedef enum verdict { OUTSIDE, CROSSED, INSIDE } verdict;

static verdict classify(const triangle *tri, rf_rect r)
{
    int64_t any_least = 0, any_most = 0;
    for (const pixel_edge *e = tri->edges; e < tri->edges + 3; e++) {
        const int64_t start = value_at(e, r.left, r.top);
        const int32_t across = e->a * (r.right - r.left - 1), down = e->b * (r.bottom - r.top - 1);
        any_least |= start + RF_MIN(across, 0) + RF_MIN(down, 0) + e->least;
        any_most |= start + RF_MAX(across, 0) + RF_MAX(down, 0) + e->most;
    }
    return any_most < 0 ? OUTSIDE : any_least < 0 ? CROSSED : INSIDE;
}

/* ---- Quads ---- */

static const int4 NEXT_ACROSS = {0, 1, 2 * PIXEL_SUB, 0}, NEXT_DOWN = {0, PIXEL_QUADS_ACROSS, 0, 2 * PIXEL_SUB};

/* The rectangle is at most a cell's size. Each quad is written, and kept if it has a live sample. */
ALWAYS_INLINE void walk_quads(tile *t, const triangle *tri, rf_rect r, uint32_t probes)
{
    const int4 right_lanes = {0, -1, 0, -1}, lower_lanes = {0, 0, -1, -1};
    const int32_t left = r.left & ~1, top = r.top & ~1;
    int4 starts[3], across[3], down[3];
#pragma GCC unroll 3
    for (uint32_t i = 0; i < 3; i++) {
        const pixel_edge *e = &tri->edges[i];
        const int64_t value = value_at(e, left, top);
        const int4 a = int4_of(e->a), b = int4_of(e->b);
        starts[i] =
            int4_of((int32_t)RF_MAX(RF_MIN(value, SATURATED), -SATURATED)) + (a & right_lanes) + (b & lower_lanes);
        across[i] = a + a;
        down[i] = b + b;
    }
    const int4 first_x = int4_of(left) - right_lanes, two = int4_of(2);
    const int4 last_x = int4_of(r.right - 1), last_y = int4_of(r.bottom - 1);
    int4 y = int4_of(top) - lower_lanes, first_quad = quad_at(tri->record, left, top);
    size_t count = t->count;
    for (int32_t row = top; row < r.bottom; row += 2) {
        const int4 outside_rows = (y - int4_of(r.top)) | (last_y - y);
        int4 e0 = starts[0], e1 = starts[1], e2 = starts[2], x = first_x, quad = first_quad;
        for (int32_t column = left; column < r.right; column += 2) {
            const int4 outside = outside_rows | (x - int4_of(r.left)) | (last_x - x);
            int4 coverage = {0};
            for (uint32_t k = 0; k < probes; k++) {
                const int32_t *offsets = tri->offsets[k];
                const int4 misses = k ? (e0 + offsets[0]) | (e1 + offsets[1]) | (e2 + offsets[2]) : e0 | e1 | e2;
                coverage |= t->probes[k].bits & ~((misses | outside) >> 31);
            }
            int4_store(&t->quads[count], quad);
            t->coverage[count] = coverage;
            count += int4_signs(coverage << PIXEL_RASTERISED_SHIFT == 0) != 15;
            e0 += across[0];
            e1 += across[1];
            e2 += across[2];
            x += two;
            quad += NEXT_ACROSS;
        }
        starts[0] += down[0];
        starts[1] += down[1];
        starts[2] += down[2];
        y += two;
        first_quad += NEXT_DOWN;
    }
    t->count = (uint32_t)count;
}

static void walk_any_quads(tile *t, const triangle *tri, rf_rect r)
{
    if (t->probe_count == 1)
        walk_quads(t, tri, r, 1);
    else if (t->probe_count == 4)
        walk_quads(t, tri, r, 4);
    else
        walk_quads(t, tri, r, t->probe_count);
}

static void fill_quads(tile *t, const triangle *tri, rf_rect r)
{
    if ((r.left | r.top | r.right | r.bottom) & 1) {
        walk_any_quads(t, tri, r);
        return;
    }
    const int4 coverage = t->whole_pixels;
    int4 first_quad = quad_at(tri->record, r.left, r.top);
    size_t count = t->count;
    for (int32_t row = r.top; row < r.bottom; row += 2, first_quad += NEXT_DOWN) {
        int4 quad = first_quad;
        for (int32_t column = r.left; column < r.right; column += 2, quad += NEXT_ACROSS) {
            int4_store(&t->quads[count], quad);
            t->coverage[count++] = coverage;
        }
    }
    t->count = (uint32_t)count;
}

static void cover_quarters(tile *t, const triangle *tri, rf_rect r)
{
    enum { SIDE = CELL_SIDE / 2 };
    for (int32_t y = r.top & -SIDE; y < r.bottom; y += SIDE) {
        for (int32_t x = r.left & -SIDE; x < r.right; x += SIDE) {
            const rf_rect part = rect_meet(r, (rf_rect){x, y, x + SIDE, y + SIDE});
            const verdict v = classify(tri, part);
            if (v == INSIDE)
                fill_quads(t, tri, part);
            else if (v == CROSSED)
                walk_any_quads(t, tri, part);
        }
    }
}

/* ---- Primitives ---- */

static bool is_whole_cell(const tile *t, uint32_t cell, rf_rect r)
{
    const rf_rect whole = tile_cell(t, cell);
    return !memcmp(&whole, &r, sizeof r);
}

static void cover_by_cells(tile *t, uint32_t record, rf_rect bounds)
{
    const pixel_primitive *p = tile_primitive(t, record);
    const bool is_line = p->flags & PIXEL_IS_LINE;
    triangle tri;
    tri.record = record;
    find_edges(t, p, t->probe_count, t->draw->state->conservative, &tri);
    for (uint32_t cells = cells_of(bounds); cells; cells &= cells - 1) {
        const uint32_t cell = (uint32_t)__builtin_ctz(cells);
        const rf_rect r = rect_meet(bounds, tile_cell(t, cell));
        const verdict v = is_line ? CROSSED : classify(&tri, r);
        if (v == OUTSIDE || (!is_line && occlusion_hides(t, p, cell, r)))
            continue;
        queue_make_room(t);
        const uint32_t first = t->count;
        if (is_line)
            cover_line(t, record, r);
        else if (v == INSIDE)
            fill_quads(t, &tri, r);
        else
            cover_quarters(t, &tri, r);
        if (t->is_coarse)
            coarsen_quads(t, first, record, r);
        t->touched |= (uint32_t)(t->count > first) << cell;
        if (v == INSIDE && is_whole_cell(t, cell, r))
            occlusion_cover(t, p, cell);
        else
            t->untested |= 1u << cell;
    }
}

/* `probes` is 0 where there is no quick way for small triangles. */
ALWAYS_INLINE uint32_t cover_each(tile *t, const uint32_t *records, uint32_t count, uint32_t probes)
{
    enum { SMALL = 12 };
    for (uint32_t i = 0; i < count; i++) {
        const pixel_primitive *p = tile_primitive(t, records[i]);
        __builtin_prefetch(tile_primitive(t, records[RF_MIN(i + PREFETCH_AHEAD, count - 1)]));
        if (p->layer != t->layer)
            return i;
        const rf_rect r = tile_bounds(t, p);
        if (!probes || p->flags & PIXEL_IS_LINE || r.right - r.left > SMALL || r.bottom - r.top > SMALL) {
            cover_by_cells(t, records[i], r);
            continue;
        }
        queue_make_room(t);
        triangle tri;
        tri.record = records[i];
        find_edges(t, p, probes, false, &tri);
        walk_quads(t, &tri, r, probes);
        t->touched |= cells_of(r);
        t->untested |= cells_of(r);
    }
    return count;
}

uint32_t cover_primitives(tile *t, const uint32_t *records, uint32_t count)
{
    const rf_graphics_desc *state = t->draw->state;
    if (!(t->whole_pixels[0] & PIXEL_LIVE_BITS))
        return count;
    const bool is_plain = !state->conservative && !t->is_coarse;
    if (is_plain && state->samples == 1)
        return cover_each(t, records, count, 1);
    if (is_plain && state->samples == 4)
        return cover_each(t, records, count, 4);
    return cover_each(t, records, count, 0);
}

uint32_t cover_whole_cells(const tile *t, const pixel_primitive *p)
{
    const rf_rect bounds = tile_bounds(t, p);
    triangle tri;
    find_edges(t, p, t->probe_count, t->draw->state->conservative, &tri);
    uint32_t whole = 0;
    for (uint32_t cells = cells_of(bounds); cells; cells &= cells - 1) {
        const uint32_t cell = (uint32_t)__builtin_ctz(cells);
        const rf_rect r = rect_meet(bounds, tile_cell(t, cell));
        whole |= (uint32_t)(is_whole_cell(t, cell, r) && classify(&tri, r) == INSIDE) << cell;
    }
    return whole;
}
