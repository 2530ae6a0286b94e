/* Coarse depth: for each cell, a depth that none of its samples lies beyond. A large triangle that is wholly beyond it
 * is skipped there. The bound comes from what the cell holds, and from triangles that cover it: if the shader is
 * opaque, even from those still to be drawn. */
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
    occlusion_reset(t);
    if (!t->draw->early_tests.code || t->draw->stencil_test || plan->sees_company)
        return;
    const rf_format_info *format = rf_format_describe(state->depth_format);
    o->sign = sign_of(state->depth_compare);
    o->margin = format->encoding == RF_ENCODING_UNORM ? 4 / (float)rf_low_bits(format->bits[0]) : 0x1p-100f;
    const bool writes_all = plan->writes_depth && plan->tests == PIXEL_TESTS_EARLY && !state->depth_bounds_test &&
                            !(state->disabled_samples & rf_low_bits(state->samples));
    o->covers_tighten = o->sign != 0 && writes_all && state->depth_compare != RF_COMPARE_EQUAL;
    o->looks_ahead = o->covers_tighten && plan->is_opaque && t->worker->tiler->binned_layers == t->draw->layers;
}

void occlusion_reset(tile *t)
{
    t->occlusion.measured = 0;
    for (uint32_t i = 0; i < CELLS; i++)
        t->occlusion.farthest[i] = INFINITY;
}

/* A primitive's depth at the corners of some pixels, as the kernels compute it. Rounding keeps that monotonic on each
 * axis, so the samples' depths lie between these. Returns false if they are not all finite. */
static bool corner_depths(const occlusion *o, const pixel_primitive *p, rf_rect r, float4 *depths)
{
    const int4 x = (int4){r.left, r.right, r.left, r.right} * PIXEL_SUB - p->x;
    const int4 y = (int4){r.top, r.top, r.bottom, r.bottom} * PIXEL_SUB - p->y;
    const float4 z =
        (p->z + p->dzdx * __builtin_convertvector(x, float4)) + p->dzdy * __builtin_convertvector(y, float4);
    *depths = float4_min(float4_max(z, float4_of(p->min_depth)), float4_of(p->max_depth)) * o->sign;
    return int4_signs(z * 0 == 0) == 15;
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
    cells_load_depth(t, 1u << cell);
    float4 farthest = float4_of(-INFINITY);
    for (int32_t y = r.top; y < r.bottom; y += 2) {
        const char *row = t->regions + region->offset + (size_t)quad_at(0, r.left, y)[1] * region->quad_bytes;
        float4 in_row = float4_of(-INFINITY);
        for (size_t at = 0; at < row_bytes; at += step) {
            const int4 words = int4_load(row + at);
            const float4 z = is_unorm ? __builtin_convertvector(words & most, float4) : (float4)words;
            in_row = float4_max(z * o->sign, in_row);
        }
        farthest = float4_max(in_row, farthest);
    }
    o->farthest[cell] = RF_MIN(o->farthest[cell], largest(farthest) / (float)most);
    o->measured |= 1u << cell;
}

bool occlusion_hides(tile *t, const pixel_primitive *p, uint32_t cell, rf_rect r)
{
    occlusion *o = &t->occlusion;
    float4 depths;
    if (o->sign == 0 || !corner_depths(o, p, r, &depths))
        return false;
    const float nearest = -largest(-depths) - o->margin;
    const bool is_worth_measuring = (r.right - r.left) * (r.bottom - r.top) >= CELL_SIDE * CELL_SIDE / 2;
    if (nearest <= o->farthest[cell] && is_worth_measuring && !(o->measured >> cell & 1))
        measure(t, cell);
    return nearest > o->farthest[cell];
}

void occlusion_cover(tile *t, const pixel_primitive *p, uint32_t cell)
{
    occlusion *o = &t->occlusion;
    float4 depths;
    if (o->covers_tighten && corner_depths(o, p, tile_cell(t, cell), &depths))
        o->farthest[cell] = RF_MIN(o->farthest[cell], largest(depths));
}

/* Only in a bin of few primitives: reading many records twice would cost more than it is likely to save. */
void occlusion_look_ahead(tile *t, const bin_run *first)
{
    enum { MOST_PRIMITIVES = 512 };
    uint32_t count = 0;
    for (const bin_run *run = first; run && t->occlusion.looks_ahead; run = tile_next_run(t, run))
        count += run->count;
    if (count < 2 || count > MOST_PRIMITIVES)
        return;
    for (const bin_run *run = first; run; run = tile_next_run(t, run)) {
        const uint32_t *records = (const void *)(t->chunks + run->list);
        for (uint32_t i = 0; i < run->count; i++) {
            const pixel_primitive *p = tile_primitive(t, records[i]);
            if (p->flags & PIXEL_IS_LINE || p->right - p->left < CELL_SIDE || p->bottom - p->top < CELL_SIDE)
                continue;
            for (uint32_t cells = cover_whole_cells(t, p); cells; cells &= cells - 1)
                occlusion_cover(t, p, (uint32_t)__builtin_ctz(cells));
        }
    }
}
