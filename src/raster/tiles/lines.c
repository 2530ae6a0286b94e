/* Aliased lines (Direct3D 11.3, 3.4.3): at each step along its longer axis a line can leave the diamond of one pixel
 * only, the one in which it crosses the middle. */
#include "raster/tiles/tile.h"

#include <stdlib.h>

enum { HALF = PIXEL_SUB / 2 };

typedef struct line {
    int32_t from[2], to[2];
    uint32_t major; /* the longer axis */
} line;

/* The diamond has its lower edges, and for a steep line its right corner. */
static bool is_in_diamond(const line *l, const int32_t point[2], const int32_t center[2])
{
    const int32_t u = point[0] - center[0], v = point[1] - center[1], distance = abs(u) + abs(v);
    return distance < HALF || (distance == HALF && (v > 0 || (l->major && u == HALF)));
}

static bool leaves_diamond(const line *l, const int32_t center[2])
{
    const uint32_t m = l->major;
    const int32_t direction = l->to[m] > l->from[m] ? 1 : -1;
    const bool reaches = is_in_diamond(l, l->from, center) || (center[m] - l->from[m]) * direction > 0;
    return reaches && !is_in_diamond(l, l->to, center) && (l->to[m] - center[m]) * direction > 0;
}

/* The pixel across the line at a centre along it. A crossing between two pixels counts for the earlier. */
static int32_t pixel_across(const line *l, int32_t along)
{
    const uint32_t m = l->major, n = !m;
    const int32_t direction = l->to[m] > l->from[m] ? 1 : -1;
    const int64_t length = (int64_t)(l->to[m] - l->from[m]) * direction,
                  rise = (int64_t)(l->to[n] - l->from[n]) * direction;
    const int64_t crossing = l->from[n] * length + (along - l->from[m]) * rise - 1, pixel = length * PIXEL_SUB;
    return (int32_t)(crossing / pixel - (crossing % pixel < 0));
}

void cover_line(tile *t, uint32_t record, rf_rect r)
{
    const pixel_primitive *p = tile_primitive(t, record);
    line l = {.from = {p->x, p->y}, .to = {p->others[0][0], p->others[0][1]}};
    l.major = abs(l.to[1] - l.from[1]) > abs(l.to[0] - l.from[0]);
    const uint32_t m = l.major, n = !m, first = t->count;
    const int32_t low[] = {r.left, r.top}, high[] = {r.right, r.bottom};
    const int32_t bits = t->plan->inner_coverage ? t->whole_pixels[0] & PIXEL_LIVE_BITS : t->whole_pixels[0];
    int32_t pixel[2];
    for (pixel[m] = low[m]; pixel[m] < high[m]; pixel[m]++) {
        pixel[n] = pixel_across(&l, pixel[m] * PIXEL_SUB + HALF);
        if (pixel[n] < low[n] || pixel[n] >= high[n])
            continue;
        if (!leaves_diamond(&l, (int32_t[]){pixel[0] * PIXEL_SUB + HALF, pixel[1] * PIXEL_SUB + HALF}))
            continue;
        const int4 quad = quad_at(record, pixel[0], pixel[1]);
        if (t->count == first || t->quads[t->count - 1].place != (uint32_t)quad[1]) {
            int4_store(&t->quads[t->count], quad);
            t->coverage[t->count++] = int4_of(0);
        }
        t->coverage[t->count - 1][pixel[1] % 2 * 2 + pixel[0] % 2] = bits;
    }
}
