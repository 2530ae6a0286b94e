/* The samples that a triangle covers in a tile (Direct3D 11.3, 3.4.2). Its edges accept or reject most cells whole, and
 * most quads of the others; only what is left is tested sample by sample.
 *
 * An edge function steps by multiples of 256 from pixel to pixel, so that factor is divided out, rounding down, which
 * keeps its sign. Then it changes by less than 2^30 within a cell, and 32 bits suffice there. */
#include "raster/edges.h"
#include "raster/tiles/tile.h"
#include "texel/format.h"

enum { SATURATED = 1 << 30 };

/* An edge at the first probe of each pixel. */
typedef struct pixel_edge {
    int32_t a, b;
    int64_t c;
    int32_t least, most; /* of its offsets */
} pixel_edge;

typedef struct triangle {
    pixel_edge edges[3];
    int4 offsets[RF_MAX_SAMPLES][3]; /* of each edge, from the first probe to each */
} triangle;

static int4 both_halves(uint32_t live, uint32_t rasterised)
{
    return int4_of((int32_t)(live | rasterised << PIXEL_RASTERISED_SHIFT));
}

static probe probe_at(int32_t x, int32_t y, int4 bits)
{
    x = PIXEL_SUB / 2 + x * (PIXEL_SUB / 16);
    y = PIXEL_SUB / 2 + y * (PIXEL_SUB / 16);
    return (probe){x, y, halves_of(x, y), bits};
}

/* A conservative triangle is probed at the centre, with its edges moved out, and for inner coverage moved in. */
void cover_begin(tile *t)
{
    const rf_graphics_desc *state = t->draw->state;
    const bool inner = t->plan->inner_coverage;
    const uint32_t all = (1u << state->samples) - 1, enabled = all & ~state->disabled_samples;
    t->whole_pixels = both_halves(enabled, inner ? all : enabled);
    for (int32_t i = 0; i < CELL_QUADS; i++)
        t->quad_steps[i] = QUAD_ACROSS * (i % CELL_QUADS_ACROSS) + QUAD_DOWN * (i / CELL_QUADS_ACROSS);
    if (state->conservative) {
        t->probes[0] = probe_at(0, 0, both_halves(enabled, inner ? 0 : enabled));
        t->probes[1] = probe_at(0, 0, both_halves(0, all));
        t->probe_count = inner ? 2 : 1;
        return;
    }
    t->probe_count = state->samples;
    for (uint32_t i = 0; i < state->samples; i++) {
        int32_t position[2];
        rf_sample_position(state->samples, i, position);
        t->probes[i] = probe_at(position[0], position[1], both_halves(enabled & 1u << i, enabled & 1u << i));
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

static void find_edges(const tile *t, const pixel_primitive *p, triangle *out)
{
    const bool conservative = t->draw->state->conservative;
#pragma GCC unroll 3
    for (uint32_t i = 0; i < 3; i++) {
        const edge e = edge_of(p, i);
        const int64_t c =
            (edge_at(e, t->probes[0].x, t->probes[0].y) + edge_bias(e, conservative, 0)) >> PIXEL_SUB_BITS;
        const int64_t bias = edge_bias(e, conservative, 1);
        int32_t least = 0, most = 0;
        for (uint32_t k = 1; k < t->probe_count; k++) {
            const int32_t offset =
                (int32_t)(((edge_at(e, t->probes[k].x, t->probes[k].y) + bias) >> PIXEL_SUB_BITS) - c);
            out->offsets[k][i] = int4_of(offset);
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

/* What an edge's value at a square's first pixel must gain to be its least, or its most, at any probe in the square. */
static inline int32_t to_least(const pixel_edge *e, int32_t side)
{
    return e->least + (RF_MIN(e->a, 0) + RF_MIN(e->b, 0)) * (side - 1);
}

static inline int32_t to_most(const pixel_edge *e, int32_t side)
{
    return e->most + (RF_MAX(e->a, 0) + RF_MAX(e->b, 0)) * (side - 1);
}

/* The squares of a grid that a triangle may touch, and those that are wholly inside it. */
typedef struct verdicts {
    uint64_t touched, inside;
} verdicts;

/* A tile needs more than 32 bits, so this is in floats, with a margin for their rounding. */
static verdicts classify_cells(const tile *t, const triangle *tri)
{
    int4 outside[CELLS_ACROSS] = {0}, crossed[CELLS_ACROSS] = {0};
    for (const pixel_edge *e = tri->edges; e < tri->edges + 3; e++) {
        const float start = (float)value_at(e, t->rect.left, t->rect.top), a = (float)e->a, b = (float)e->b;
        const float margin = (fabsf(start) + (fabsf(a) + fabsf(b)) * PIXEL_TILE_SIDE) * 0x1p-20f;
        const float least = (float)to_least(e, CELL_SIDE) - margin, most = (float)to_most(e, CELL_SIDE) + margin;
        float4 values = start + (float4){0, 1, 2, 3} * (a * CELL_SIDE);
#pragma GCC unroll 4
        for (uint32_t row = 0; row < CELLS_ACROSS; row++, values += b * CELL_SIDE) {
            outside[row] |= values + most < 0;
            crossed[row] |= values + least < 0;
        }
    }
    verdicts v = {0};
#pragma GCC unroll 4
    for (uint32_t row = 0; row < CELLS_ACROSS; row++) {
        v.touched |= (int4_signs(outside[row]) ^ 15) << row * CELLS_ACROSS;
        v.inside |= (int4_signs(crossed[row]) ^ 15) << row * CELLS_ACROSS;
    }
    return v;
}

/* ---- A cell ---- */

/* The edges, and then what is negative outside a rectangle, for the pixels of the quad in a row and a column: the sum,
 * or for the rectangle the union, of an item of each array. */
typedef struct cell_walk {
    int4 rows[CELL_QUADS_ACROSS][4], columns[CELL_QUADS_ACROSS][4];
} cell_walk;

static const int4 RIGHT_LANES = {0, -1, 0, -1}, LOWER_LANES = {0, 0, -1, -1};

static void begin_columns(const triangle *tri, cell_walk *w)
{
    for (uint32_t i = 0; i < 3; i++) {
        const int4 a = int4_of(tri->edges[i].a);
        int4 value = (a & RIGHT_LANES) + (int4_of(tri->edges[i].b) & LOWER_LANES);
#pragma GCC unroll 8
        for (uint32_t column = 0; column < CELL_QUADS_ACROSS; column++, value += a + a)
            w->columns[column][i] = value;
    }
}

/* The quads that meet a rectangle in a cell. */
static uint64_t quads_of(rf_rect r)
{
    const uint32_t left = (uint32_t)r.left % CELL_SIDE / 2, right = (r.right - 1u) % CELL_SIDE / 2;
    const uint32_t top = (uint32_t)r.top % CELL_SIDE / 2, bottom = (r.bottom - 1u) % CELL_SIDE / 2;
    const uint64_t rows = ((uint64_t)256 << bottom * CELL_QUADS_ACROSS) - ((uint64_t)1 << top * CELL_QUADS_ACROSS);
    return ((2u << right) - (1u << left)) * (UINT64_MAX / 255) & rows;
}

/* Fills in the walk for the cell of a rectangle. A lane here is a quad. */
static verdicts classify_quads(const triangle *tri, rf_rect r, cell_walk *w)
{
    const int32_t left = r.left & -CELL_SIDE, top = r.top & -CELL_SIDE;
    const uint32_t first_row = (uint32_t)(r.top - top) / 2, end_row = (uint32_t)(r.bottom - top + 1) / 2;
    int4 x = int4_of(left) - RIGHT_LANES, y = int4_of(r.top & ~1) - LOWER_LANES;
#pragma GCC unroll 8
    for (uint32_t column = 0; column < CELL_QUADS_ACROSS; column++, x += 2)
        w->columns[column][3] = (x - r.left) | (r.right - 1 - x);
    int4 values[3], down[3], least[3][2], most[3][2];
#pragma GCC unroll 3
    for (uint32_t i = 0; i < 3; i++) {
        const pixel_edge *e = &tri->edges[i];
        const int4 a = int4_of(2 * e->a), ramp = (a & RIGHT_LANES) + ((a + a) & LOWER_LANES);
        values[i] = int4_of((int32_t)RF_MAX(RF_MIN(value_at(e, left, r.top & ~1), SATURATED), -SATURATED));
        down[i] = int4_of(2 * e->b);
        for (int32_t half = 0; half < 2; half++) {
            least[i][half] = ramp + a * (4 * half) + to_least(e, 2);
            most[i][half] = ramp + a * (4 * half) + to_most(e, 2);
        }
    }
    uint64_t outside = 0, crossed = 0;
    for (uint32_t row = first_row; row < end_row; row++, y += 2) {
        uint32_t out = 0, cross = 0;
#pragma GCC unroll 2
        for (uint32_t h = 0; h < 2; h++) {
            out |= int4_signs((values[0] + most[0][h]) | (values[1] + most[1][h]) | (values[2] + most[2][h])) << 4 * h;
            cross |= int4_signs((values[0] + least[0][h]) | (values[1] + least[1][h]) | (values[2] + least[2][h]))
                     << 4 * h;
        }
        outside |= (uint64_t)out << row * CELL_QUADS_ACROSS;
        crossed |= (uint64_t)cross << row * CELL_QUADS_ACROSS;
        w->rows[row][3] = (y - r.top) | (r.bottom - 1 - y);
#pragma GCC unroll 3
        for (uint32_t i = 0; i < 3; i++) {
            w->rows[row][i] = values[i];
            values[i] += down[i];
        }
    }
    /* A quad that the rectangle cuts has to be tested. */
    const rf_rect even = {(r.left + 1) & ~1, (r.top + 1) & ~1, r.right & ~1, r.bottom & ~1};
    const uint64_t uncut = even.left < even.right && even.top < even.bottom ? quads_of(even) : 0;
    return (verdicts){quads_of(r) & ~outside, uncut & ~crossed};
}

static void fill_quads(tile *t, int4 first_quad, uint64_t quads)
{
    const int4 coverage = t->whole_pixels;
    size_t count = t->count;
    if (quads == UINT64_MAX) {
#pragma GCC unroll 8
        for (size_t i = 0; i < CELL_QUADS; i++) {
            int4_store(&t->quads[count + i], first_quad + t->quad_steps[i]);
            t->coverage[count + i] = coverage;
        }
        t->count += CELL_QUADS;
        return;
    }
    for (; quads; quads &= quads - 1) {
        int4_store(&t->quads[count], first_quad + t->quad_steps[__builtin_ctzll(quads)]);
        t->coverage[count++] = coverage;
    }
    t->count = (uint32_t)count;
}

/* Each quad is written, and kept if it has a live sample. */
ALWAYS_INLINE void test_quads(tile *t, const triangle *tri, const cell_walk *w, int4 first_quad, uint64_t quads,
                              uint32_t probes)
{
    size_t count = t->count;
    for (; quads; quads &= quads - 1) {
        const size_t quad = (size_t)__builtin_ctzll(quads);
        const int4 *row = w->rows[quad / CELL_QUADS_ACROSS], *column = w->columns[quad % CELL_QUADS_ACROSS];
        const int4 e0 = row[0] + column[0], e1 = row[1] + column[1], e2 = row[2] + column[2];
        int4 coverage = t->probes[0].bits & ~((e0 | e1 | e2) >> 31);
#pragma GCC unroll 3
        for (uint32_t k = 1; k < probes; k++) {
            const int4 *offsets = tri->offsets[k];
            coverage |= t->probes[k].bits & ~(((e0 + offsets[0]) | (e1 + offsets[1]) | (e2 + offsets[2])) >> 31);
        }
        coverage &= ~((row[3] | column[3]) >> 31);
        int4_store(&t->quads[count], first_quad + t->quad_steps[quad]);
        t->coverage[count] = coverage;
        count += int4_signs(coverage == 0) != 15;
    }
    t->count = (uint32_t)count;
}

static void cover_cell(tile *t, const triangle *tri, cell_walk *w, uint32_t record, rf_rect r, bool is_inside)
{
    const int4 first_quad = quad_at(record, r.left & -CELL_SIDE, r.top & -CELL_SIDE);
    if (is_inside && !((r.left | r.top | r.right | r.bottom) & 1)) {
        fill_quads(t, first_quad, quads_of(r));
        return;
    }
    const verdicts v = classify_quads(tri, r, w);
    fill_quads(t, first_quad, v.inside);
    if (t->probe_count == 1)
        test_quads(t, tri, w, first_quad, v.touched & ~v.inside, 1);
    else if (t->probe_count == 4)
        test_quads(t, tri, w, first_quad, v.touched & ~v.inside, 4);
    else
        test_quads(t, tri, w, first_quad, v.touched & ~v.inside, t->probe_count);
}

/* ---- Primitives ---- */

void cover_primitive(tile *t, uint32_t record)
{
    const pixel_primitive *p = tile_primitive(t, record);
    const rf_rect bounds = tile_bounds(t, p);
    const bool is_line = p->flags & PIXEL_IS_LINE;
    uint32_t cells = cells_of(bounds) & ~occlusion_buried(t, record), inside = 0;
    if (!cells)
        return;
    triangle tri;
    cell_walk walk;
    if (!is_line) {
        if (!(cells = occlusion_visible(t, p, cells, false)))
            return;
        find_edges(t, p, &tri);
        const verdicts v = classify_cells(t, &tri);
        cells &= (uint32_t)v.touched;
        inside = (uint32_t)v.inside;
        /* Measuring a cell costs about as much as testing a quarter of it. */
        if (cells & inside)
            cells = occlusion_visible(t, p, cells, true);
        begin_columns(&tri, &walk);
    }
    const uint32_t whole = cells & inside & cells_within(t, bounds);
    for (; cells; cells &= cells - 1) {
        const uint32_t cell = (uint32_t)__builtin_ctz(cells);
        const rf_rect r = rect_meet(bounds, tile_cell(t, cell));
        queue_make_room(t);
        const uint32_t first = t->count;
        if (is_line)
            cover_line(t, record, r);
        else
            cover_cell(t, &tri, &walk, record, r, inside >> cell & 1);
        if (t->is_coarse)
            coarsen_quads(t, first, record, r);
        *(whole >> cell & 1 ? &t->filled : &t->untested) |= (uint32_t)(t->count > first) << cell;
    }
    occlusion_cover(t, p, whole);
}

uint32_t cover_whole_cells(const tile *t, const pixel_primitive *p)
{
    triangle tri;
    find_edges(t, p, &tri);
    return (uint32_t)classify_cells(t, &tri).inside;
}
