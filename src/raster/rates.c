/* Shading rates: how those of the draw, the primitive and the image come to one (VariableRateShading.md). */
#include "raster/worker.h"

/* A rate has the logarithm of its width above that of its height. */
static uint32_t valid_rate(uint32_t x, uint32_t y)
{
    x = RF_MIN(x, 2u);
    y = RF_MIN(y, 2u);
    return RF_MIN(x, y + 1) << 2 | RF_MIN(y, x + 1);
}

static uint32_t combine_axis(rf_rate_combiner how, uint32_t so_far, uint32_t next)
{
    switch (how) {
    case RF_COMBINE_OVERRIDE: return next;
    case RF_COMBINE_MIN: return RF_MIN(so_far, next);
    case RF_COMBINE_MAX: return RF_MAX(so_far, next);
    case RF_COMBINE_SUM: return so_far + next;
    default: return so_far;
    }
}

uint32_t rates_combine(const tiler_rates *rates, uint32_t step, uint32_t so_far, uint32_t next)
{
    const rf_rate_combiner how = rates->combiners[step];
    next = valid_rate(next >> 2 & 3, next & 3);
    return valid_rate(combine_axis(how, so_far >> 2, next >> 2), combine_axis(how, so_far & 3, next & 3));
}

uint32_t rates_at(const tiler_draw *draw, uint32_t of_primitive, int32_t x, int32_t y)
{
    const tiler_rates *rates = &draw->rates;
    const uint32_t column = (uint32_t)x / RF_SHADING_RATE_TILE, row = (uint32_t)y / RF_SHADING_RATE_TILE;
    const bool in_image = column < rates->width && row < rates->height;
    const uint8_t of_image = in_image ? (uint8_t)rates->image.texels[row * rates->image.row_pitch + column] : 0;
    const uint32_t rate = rates_combine(rates, 1, of_primitive, of_image);
    uint32_t across = rate >> 2, down = rate & 3;
    while (draw->state->samples << (across + down) > RF_MAX_SAMPLES) {
        if (down > across)
            down--;
        else
            across--;
    }
    return across << 2 | down;
}
