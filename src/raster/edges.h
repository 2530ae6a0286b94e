/* The edge functions of a primitive, from which binning and coverage both work. */
#ifndef RF_RASTER_EDGES_H
#define RF_RASTER_EDGES_H

#include "abi/pixels.h"

#include <stdlib.h>

/* a * x + b * y + c, in 256ths of a pixel: positive inside, and 0 on the edge. */
typedef struct edge {
    int32_t a, b;
    int64_t c;
} edge;

/* From corner i to the next. A line is a triangle whose last two corners are the same. */
static inline edge edge_of(const pixel_primitive *p, uint32_t i)
{
    const int32_t corners[3][2] = {
        {p->x, p->y}, {p->others[0][0], p->others[0][1]}, {p->others[1][0], p->others[1][1]}};
    const int32_t *from = corners[i], *to = corners[(i + 1) % 3];
    const int32_t a = from[1] - to[1], b = to[0] - from[0];
    return (edge){a, b, -((int64_t)a * from[0] + (int64_t)b * from[1])};
}

static inline int64_t edge_at(edge e, int32_t x, int32_t y)
{
    return e.c + (int64_t)e.a * x + (int64_t)e.b * y;
}

/* How much it can grow within that distance on each axis. */
static inline int64_t edge_reach(edge e, int32_t distance)
{
    return (int64_t)(abs(e.a) + abs(e.b)) * distance;
}

/* A conservative triangle covers the pixels that it meets within this much of their centres. */
enum { CONSERVATIVE_REACH = PIXEL_SUB / 2 + 1 };

#endif
