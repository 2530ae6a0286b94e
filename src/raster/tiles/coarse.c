/* Coarse pixels. A cell has one texel of the shading-rate image, so a primitive has one rate in it. */
#include "raster/tiles/tile.h"

_Static_assert((int)CELL_SIDE == (int)RF_SHADING_RATE_TILE, "a cell has one rate");

void coarsen_quads(tile *t, uint32_t first, uint32_t record, rf_rect r)
{
    enum { ACROSS = CELL_QUADS_ACROSS };
    const uint32_t rate = rates_at(t->draw, tile_primitive(t, record)->flags >> PIXEL_RATE_SHIFT, r.left, r.top);
    if (!rate)
        return;
    const uint32_t wide = rate >> 2, high = rate & 3, last_pixel = (1u << (wide + high)) - 1;
    uint32_t coverage[ACROSS * ACROSS][4] = {0};
    uint64_t used = 0;
    for (uint32_t i = first; i < t->count; i++) {
        for (uint32_t lane = 0; lane < 4; lane++) {
            const uint32_t x = (uint32_t)t->quads[i].x / PIXEL_SUB % CELL_SIDE + lane % 2;
            const uint32_t y = (uint32_t)t->quads[i].y / PIXEL_SUB % CELL_SIDE + lane / 2;
            const uint32_t column = x >> wide, row = y >> high, quad = row / 2 * ACROSS + column / 2;
            const uint32_t within = (y - (row << high)) << wide | (x - (column << wide));
            const uint32_t shift = (last_pixel - within) * t->draw->state->samples;
            coverage[quad][row % 2 * 2 + column % 2] |= (uint32_t)t->coverage[i][lane] << shift;
            used |= (uint64_t)1 << quad;
        }
    }
    for (t->count = first; used; used &= used - 1) {
        const int32_t quad = __builtin_ctzll(used);
        const int32_t x = (r.left & -CELL_SIDE) + (quad % ACROSS * 2 << wide);
        const int32_t y = (r.top & -CELL_SIDE) + (quad / ACROSS * 2 << high);
        int4_store(&t->quads[t->count], quad_at(record, x, y) | (int4){0, (int32_t)rate << PIXEL_PLACE_RATE_SHIFT});
        t->coverage[t->count++] = int4_load(coverage[quad]);
    }
}
