/* The clipper, for the few primitives that cross the guard band, a depth plane or a clip distance. It cuts positions
 * and distances only: a new vertex keeps its weights of the primitive's corners, from which pixels take their
 * attributes. */
#include "raster/front/front.h"

#include <float.h>

enum { X, Y, Z, W, WEIGHTS, DISTANCES = WEIGHTS + 2, VALUES = DISTANCES + TILER_MOST_DISTANCES };

/* A plane adds one vertex to a convex polygon. Rounding can bend one, and then it may add more. */
enum { MOST_VERTICES = 64 };

typedef struct vertex {
    double values[VALUES];
    bool starts_own_edge;
} vertex;

typedef struct polygon {
    uint32_t count;
    vertex at[MOST_VERTICES];
} polygon;

/* Inside where sign * values[which] + w_factor * w is at least 0. */
typedef struct plane {
    uint32_t which;
    double sign, w_factor;
} plane;

static double distance(const vertex *v, plane p)
{
    return p.w_factor * v->values[W] + p.sign * v->values[p.which];
}

static vertex cut(const vertex *in, const vertex *out, plane p)
{
    const double t = distance(in, p) / (distance(in, p) - distance(out, p));
    vertex v = {0};
    for (uint32_t i = 0; i < VALUES; i++)
        v.values[i] = in->values[i] + t * (out->values[i] - in->values[i]);
    v.values[p.which] = p.w_factor != 0 ? -p.sign * p.w_factor * v.values[W] : 0;
    return v;
}

/* A line has no edge from its last vertex back to its first. */
static void clip_to_plane(const polygon *from, polygon *to, plane p, bool is_closed)
{
    to->count = 0;
    for (uint32_t i = 0; i < from->count && to->count + 2 <= MOST_VERTICES; i++) {
        const vertex *a = &from->at[i], *b = &from->at[(i + 1) % from->count];
        const double here = distance(a, p), next = distance(b, p);
        if (here >= 0) {
            to->at[to->count] = *a;
            to->at[to->count++].starts_own_edge &= here > 0 || next >= 0;
        }
        if (!is_closed && i + 1 == from->count)
            break;
        if (here > 0 && next < 0) {
            to->at[to->count++] = cut(a, b, p);
        } else if (here < 0 && next > 0) {
            to->at[to->count] = cut(b, a, p);
            to->at[to->count++].starts_own_edge = a->starts_own_edge;
        }
    }
}

static uint32_t list_planes(const front *f, const primitive *p, plane *planes)
{
    uint32_t count = 0;
    if (!f->state->no_depth_clip) {
        planes[count++] = (plane){Z, 1, 0};
        planes[count++] = (plane){Z, -1, 1};
    }
    for (uint32_t axis = X; axis <= Y; axis++) {
        planes[count++] = (plane){axis, 1, p->viewport->guard_band};
        planes[count++] = (plane){axis, -1, p->viewport->guard_band};
    }
    for (uint32_t i = 0; i < f->tiler->draw->outputs.clip_count; i++)
        planes[count++] = (plane){DISTANCES + i, 1, 0};
    return count;
}

/* Returns whether all its values are finite. */
static bool read_corner(const tiler_outputs *outputs, const primitive *p, uint32_t corner, vertex *v)
{
    *v = (vertex){.values = {[WEIGHTS] = corner == 1, corner == 2}, .starts_own_edge = true};
    for (uint32_t i = X; i <= W; i++)
        v->values[i] = front_read_float(p->records[corner], outputs->position + i * (uint32_t)sizeof(float));
    for (uint32_t i = 0; i < outputs->clip_count; i++)
        v->values[DISTANCES + i] = front_read_float(p->records[corner], outputs->clip[i]);
    bool is_finite = true;
    for (uint32_t i = 0; i < VALUES; i++)
        is_finite &= isfinite(v->values[i]) != 0;
    return is_finite;
}

/* On the screen, a corner weighs in proportion to its w. */
static corner_weights weights_of(const vertex *v, const double corner_w[3])
{
    corner_weights weights;
    for (uint32_t i = 0; i < 2; i++) {
        weights.perspective[i] = v->values[WEIGHTS + i];
        weights.linear[i] = v->values[WEIGHTS + i] * corner_w[1 + i] / v->values[W];
    }
    return weights;
}

static void set_up_fan(front *f, const primitive *p, const polygon *shape, const screen_point *points,
                       const corner_weights *weights)
{
    for (uint32_t i = 1; i + 1 < shape->count; i++) {
        uint32_t own_edges = (uint32_t)shape->at[i].starts_own_edge << 1;
        own_edges |= i == 1 && shape->at[0].starts_own_edge;
        own_edges |= (uint32_t)(i + 2 == shape->count && shape->at[i + 1].starts_own_edge) << 2;
        front_triangle(f, p, (screen_point[]){points[0], points[i], points[i + 1]},
                       (corner_weights[]){weights[0], weights[i], weights[i + 1]}, own_edges);
    }
}

void front_clip(front *f, const primitive *p, uint32_t corners)
{
    polygon polygons[2], *shape = polygons;
    double corner_w[3] = {0};
    shape->count = corners;
    for (uint32_t i = 0; i < corners; i++) {
        if (!read_corner(&f->tiler->draw->outputs, p, i, &shape->at[i]))
            return;
        corner_w[i] = shape->at[i].values[W];
    }
    plane planes[6 + TILER_MOST_DISTANCES];
    const uint32_t plane_count = list_planes(f, p, planes);
    for (uint32_t i = 0; i < plane_count; i++) {
        polygon *other = &polygons[shape == polygons];
        clip_to_plane(shape, other, planes[i], corners == 3);
        shape = other;
    }
    if (shape->count < corners)
        return;

    screen_point points[MOST_VERTICES];
    corner_weights weights[MOST_VERTICES];
    for (uint32_t i = 0; i < shape->count; i++) {
        const double *values = shape->at[i].values;
        const float4 position = {(float)values[X], (float)values[Y], (float)values[Z], (float)values[W]};
        if (position[W] < FLT_MIN)
            return;
        points[i] = front_project(p->viewport, position);
        weights[i] = weights_of(&shape->at[i], corner_w);
    }
    primitive clipped = *p;
    clipped.flags |= PIXEL_IS_CLIPPED;
    if (corners == 3)
        set_up_fan(f, &clipped, shape, points, weights);
    else if (corners == 2)
        front_line(f, &clipped, points, weights);
    else
        front_point(f, p, points[0]);
}
