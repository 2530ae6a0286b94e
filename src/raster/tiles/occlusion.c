/* Coarse depth: for each cell, a depth that none of its samples lies beyond. A large triangle that is wholly beyond it
 * is skipped there. The bound comes from what the cell holds, and from triangles that cover it: if the shader is
 * opaque, even from those still to be drawn. Without any tests, the last opaque triangle to cover a cell hides all
 * before it. */
#include "raster/tiles/tile.h"

#include "base/number.h"

static float sign_of(rf_compare compare)
{
    switch (compare) {
    case RF_COMPARE_LESS:
    case RF_COMPARE_LESS_EQUAL:
    case RF_COMPARE_EQUAL: return 1;
    case RF_COMPARE_GREATER:
    case RF_COMPARE_GREATER_EQUAL: return -1;
    default: return 0;
    }
}

void occlusion_begin(tile *t)
{
    const rf_graphics_desc *state = t->draw->state;
    const pixel_plan *plan = t->plan;
    occlusion *o = &t->occlusion;
    const bool has_one_layer = t->worker->tiler->binned_layers == t->draw->layers;
    occlusion_reset(t);
    o->buries = plan->is_opaque && plan->tests == PIXEL_NO_TESTS && has_one_layer;
    if (!t->draw->early_tests.code || t->draw->stencil_test || plan->sees_company)
        return;
    const rf_format_info *format = rf_format_describe(state->depth_format);
    o->sign = sign_of(state->depth_compare);
    o->margin = format->encoding == RF_ENCODING_UNORM ? 4 / (float)rf_low_bits(format->bits[0]) : 0x1p-100f;
    const bool writes_all = plan->writes_depth && plan->tests == PIXEL_TESTS_EARLY && !state->depth_bounds_test &&
                            !(state->disabled_samples & rf_low_bits(state->samples));
    o->covers_tighten = o->sign != 0 && writes_all && state->depth_compare != RF_COMPARE_EQUAL;
    o->looks_ahead = o->covers_tighten && plan->is_opaque && has_one_layer;
}

void occlusion_reset(tile *t)
{
    t->occlusion.measured = 0;
    for (uint32_t i = 0; i < CELLS_ACROSS; i++)
        t->occlusion.farthest[i] = float4_of(INFINITY);
}

/* A triangle's nearest or farthest depth in each cell. It is computed as the kernels do, at a corner: rounding keeps
 * depth monotonic on each axis, so no sample lies beyond that. Returns false if the slopes are too steep to trust. */
static bool extreme_depths(const tile *t, const pixel_primitive *p, bool farthest, float4 depths[CELLS_ACROSS])
{
    const float sign = t->occlusion.sign, toward = farthest ? sign : -sign;
    const int4 starts = (int4){0, 1, 2, 3} * CELL_SIDE;
    const int4 x = (starts + t->rect.left + (p->dzdx * toward > 0 ? CELL_SIDE : 0)) * PIXEL_SUB - p->x;
    const int4 y = (starts + t->rect.top + (p->dzdy * toward > 0 ? CELL_SIDE : 0)) * PIXEL_SUB - p->y;
    const float4 across = p->z + p->dzdx * float4_from(x), down = p->dzdy * float4_from(y);
    for (uint32_t row = 0; row < CELLS_ACROSS; row++)
        depths[row] =
            float4_min(float4_max(across + down[row], float4_of(p->min_depth)), float4_of(p->max_depth)) * sign;
    return fabsf(p->z) + fabsf(p->dzdx) + fabsf(p->dzdy) < 0x1p64f;
}

static float largest(float4 x)
{
    x = float4_max(x, SHUFFLE(x, x, 2, 3, 0, 1));
    return RF_MAX(x[0], x[1]);
}

/* A stored NaN fails every test, so it does not count. What lies past the target's edge can only loosen the bound. */
static void measure(tile *t, uint32_t cell)
{
    occlusion *o = &t->occlusion;
    const pixel_region *region = &t->plan->regions[PIXEL_DEPTH_REGION];
    const rf_format_info *format = rf_format_describe(t->draw->state->depth_format);
    const bool is_unorm = format->encoding == RF_ENCODING_UNORM;
    const int32_t most = is_unorm ? (int32_t)rf_low_bits(format->bits[0]) : 1;
    const size_t step = region->quad_bytes / t->draw->state->samples;
    const rf_rect r = tile_cell(t, cell);
    const size_t row_bytes = (size_t)(r.right - r.left + 1) / 2 * region->quad_bytes;
    float4 farthest = float4_of(-INFINITY);
    for (int32_t y = r.top; y < r.bottom; y += 2) {
        const char *row = t->regions + region->offset + (size_t)quad_at(0, r.left, y)[1] * region->quad_bytes;
        float4 in_row = float4_of(-INFINITY);
        for (size_t at = 0; at < row_bytes; at += step) {
            const int4 words = int4_load(row + at);
            const float4 z = is_unorm ? float4_from(words & most) : (float4)words;
            in_row = float4_max(z * o->sign, in_row);
        }
        farthest = float4_max(in_row, farthest);
    }
    float4 *bounds = &o->farthest[cell / CELLS_ACROSS];
    (*bounds)[cell % CELLS_ACROSS] = RF_MIN((*bounds)[cell % CELLS_ACROSS], largest(farthest) / (float)most);
    o->measured |= 1u << cell;
}

static uint32_t cells_not_beyond(const occlusion *o, const float4 nearest[CELLS_ACROSS])
{
    uint32_t cells = 0;
    for (uint32_t row = 0; row < CELLS_ACROSS; row++)
        cells |= int4_signs(nearest[row] - o->margin <= o->farthest[row]) << row * CELLS_ACROSS;
    return cells;
}

uint32_t occlusion_visible(tile *t, const pixel_primitive *p, uint32_t cells, bool measures)
{
    const occlusion *o = &t->occlusion;
    float4 nearest[CELLS_ACROSS];
    if (o->sign == 0 || !extreme_depths(t, p, false, nearest))
        return cells;
    cells &= cells_not_beyond(o, nearest);
    if (!measures || !(cells & ~o->measured))
        return cells;
    cells_load_depth(t, cells);
    for (uint32_t left = cells & ~o->measured; left; left &= left - 1)
        measure(t, (uint32_t)__builtin_ctz(left));
    return cells & cells_not_beyond(o, nearest);
}

void occlusion_cover(tile *t, const pixel_primitive *p, uint32_t cells)
{
    occlusion *o = &t->occlusion;
    float4 farthest[CELLS_ACROSS];
    if (!cells || !o->covers_tighten || !extreme_depths(t, p, true, farthest))
        return;
    for (uint32_t row = 0; row < CELLS_ACROSS; row++) {
        const int4 is_covered = (int4_of((int32_t)(cells >> row * CELLS_ACROSS)) & (int4){1, 2, 4, 8}) != 0;
        const int4 tighter = (int4)float4_min(farthest[row], o->farthest[row]);
        o->farthest[row] = (float4)((tighter & is_covered) | ((int4)o->farthest[row] & ~is_covered));
    }
}

/* ---- Looking ahead ---- */

static void take_in(tile *t, const pixel_primitive *p, uint32_t record)
{
    occlusion *o = &t->occlusion;
    uint32_t cells = cells_within(t, tile_bounds(t, p)) & ~o->buried;
    if (!cells || !occlusion_visible(t, p, cells, false))
        return;
    cells &= cover_whole_cells(t, p);
    occlusion_cover(t, p, cells);
    for (; o->buries && cells; cells &= cells - 1) {
        o->covers[__builtin_ctz(cells)] = record;
        o->buried |= cells & -cells;
    }
}

/* From the last primitive back. It gives up on a mesh of small triangles, whose records are not worth reading twice. */
void occlusion_look_ahead(tile *t, const bin_run *runs, uint32_t count)
{
    enum { MOST_SMALL = 8 };
    t->occlusion.buried = 0;
    if (!(t->occlusion.looks_ahead || t->occlusion.buries) || (count == 1 && runs->count == 1))
        return;
    uint32_t small = 0;
    for (uint32_t run = count; run-- > 0;) {
        const uint32_t *records = tile_records(t, &runs[run]);
        for (uint32_t i = runs[run].count; i-- > 0;) {
            const pixel_primitive *p = tile_primitive(t, records[i]);
            if (p->flags & PIXEL_IS_SMALL && ++small > MOST_SMALL)
                return;
            if (!(p->flags & (PIXEL_IS_SMALL | PIXEL_IS_LINE)))
                take_in(t, p, records[i]);
        }
    }
}

uint32_t occlusion_buried(tile *t, uint32_t record)
{
    occlusion *o = &t->occlusion;
    for (uint32_t cells = o->buried; cells; cells &= cells - 1)
        if (o->covers[__builtin_ctz(cells)] == record)
            o->buried ^= cells & -cells;
    return o->buried;
}
