/* From a primitive in clip space to corners on the screen (15.4 to 15.8). */
#include "interp/draw/shapes.h"

#include <float.h>
#include <math.h>

/* A vertex is numbers that are all cut alike: its position, its clip distances and its weights. */
enum { X, Y, Z, W, DISTANCES, WEIGHTS = DISTANCES + RASTER_MOST_DISTANCES, NUMBERS = WEIGHTS + 3 };

/* Each of the 14 planes adds one to a convex polygon; the rest is for those that rounding has dented. */
enum { MOST_VERTICES = 32 };

typedef struct clip_vertex {
    double numbers[NUMBERS];
    bool starts_edge;
} clip_vertex;

typedef struct polygon {
    clip_vertex vertices[MOST_VERTICES];
    uint32_t count;
    bool is_closed;
} polygon;

/* Inside is where sign * numbers[which] + reach * w is at least 0. */
typedef struct plane {
    int which;
    double sign, reach;
} plane;

/* ---- Cutting ---- */

static double distance(const clip_vertex *v, plane p)
{
    return p.reach * v->numbers[W] + p.sign * v->numbers[p.which];
}

/* Always from the inside, so that the primitives on both sides of an edge get the same vertex. */
static clip_vertex cut(const clip_vertex *in, const clip_vertex *out, plane p)
{
    const double t = distance(in, p) / (distance(in, p) - distance(out, p));
    clip_vertex v = {0};
    for (int i = 0; i < NUMBERS; i++)
        v.numbers[i] = in->numbers[i] + t * (out->numbers[i] - in->numbers[i]);
    v.numbers[p.which] = p.reach > 0 ? -p.sign * p.reach * v.numbers[W] : 0;
    return v;
}

static void add(polygon *to, clip_vertex v, bool starts_edge)
{
    v.starts_edge = starts_edge;
    if (to->count < MOST_VERTICES)
        to->vertices[to->count++] = v;
}

static void clip(polygon *whole, plane p)
{
    bool is_inside = true;
    for (uint32_t i = 0; i < whole->count; i++)
        is_inside &= distance(&whole->vertices[i], p) >= 0;
    if (is_inside)
        return;
    const polygon old = *whole;
    whole->count = 0;
    for (uint32_t i = 0; i < old.count; i++) {
        const bool has_next = i + 1 < old.count || old.is_closed;
        const clip_vertex *a = &old.vertices[i];
        const clip_vertex *b = has_next ? &old.vertices[(i + 1) % old.count] : a;
        const double from = distance(a, p), to = distance(b, p);
        if (from >= 0)
            add(whole, *a, a->starts_edge && (from > 0 || to >= 0));
        if (from > 0 && to < 0)
            add(whole, cut(a, b, p), false);
        else if (from < 0 && to > 0)
            add(whole, cut(b, a, p), a->starts_edge);
    }
}

static bool band_fits(double band, double start, double size)
{
    return fabs(start + size / 2) + band * size / 2 <= 32768;
}

static void clip_to_all(const draw_job *job, polygon *whole)
{
    const rf_viewport *v = job->viewport;
    double band = 1;
    while (band < 32768 && band_fits(2 * band, v->x, v->width) && band_fits(2 * band, v->y, v->height))
        band *= 2;
    if (!job->p->state->desc.no_depth_clip) {
        clip(whole, (plane){Z, 1, 0});
        clip(whole, (plane){Z, -1, 1});
    }
    for (int axis = X; axis <= Y; axis++) {
        clip(whole, (plane){axis, 1, band});
        clip(whole, (plane){axis, -1, band});
    }
    for (uint32_t i = 0; i < job->p->state->outputs.clip_count; i++)
        clip(whole, (plane){DISTANCES + (int)i, 1, 0});
}

/* ---- The screen ---- */

static int64_t snap(float coordinate)
{
    return llrintf(fminf(fmaxf(coordinate, -32768), 32768) * SUBPIXELS);
}

/* Returns false if it has no place there. */
static bool project(const rf_viewport *v, const clip_vertex *vertex, screen_corner *out)
{
    const double *n = vertex->numbers;
    const float x = (float)n[X], y = (float)n[Y], z = (float)n[Z], w = (float)n[W];
    if (w < FLT_MIN)
        return false;
    *out = (screen_corner){
        .at.x = snap((x / w + 1) * (v->width * 0.5f) + v->x),
        .at.y = snap((1 - y / w) * (v->height * 0.5f) + v->y),
        .z = v->min_depth + z / w * (v->max_depth - v->min_depth),
        .w = w,
        .weights = {n[WEIGHTS], n[WEIGHTS + 1], n[WEIGHTS + 2]},
        .starts_edge = vertex->starts_edge,
    };
    return true;
}

/* ---- A primitive ---- */

static uint32_t output(const draw_job *job, uint32_t vertex, raster_source source, uint32_t column)
{
    return draw_read(job->p->last->shader, job->primitive, vertex, source, column).bits;
}

/* Returns whether all its numbers are finite. */
static bool read_vertex(const draw_job *job, uint32_t index, clip_vertex *v)
{
    const raster_outputs *outputs = &job->p->state->outputs;
    *v = (clip_vertex){.starts_edge = true};
    for (uint32_t k = X; k <= W; k++)
        v->numbers[k] = rf_bits_float(output(job, index, outputs->position, k));
    for (uint32_t k = 0; k < outputs->clip_count; k++)
        v->numbers[DISTANCES + k] = rf_bits_float(output(job, index, outputs->clip[k], 0));
    v->numbers[WEIGHTS + index] = 1;
    bool is_finite = true;
    for (int k = 0; k < WEIGHTS; k++)
        is_finite &= isfinite(v->numbers[k]) != 0;
    return is_finite;
}

static bool is_culled_by_distance(const draw_job *job)
{
    const raster_outputs *outputs = &job->p->state->outputs;
    for (uint32_t k = 0; k < outputs->cull_count; k++) {
        bool any_inside = false;
        for (uint32_t i = 0; i < job->primitive->count; i++)
            any_inside |= rf_bits_float(output(job, i, outputs->cull[k], 0)) >= 0;
        if (!any_inside)
            return true;
    }
    return false;
}

static uint32_t choose(uint32_t of_view, uint32_t of_shader, uint32_t count)
{
    const uint64_t sum = (uint64_t)of_view + of_shader;
    return sum < count ? (uint32_t)sum : 0;
}

void draw_rasterize(draw_pipeline *p, const draw_primitive *primitive)
{
    const device_draw *draw = p->draw;
    const raster_outputs *outputs = &p->state->outputs;
    draw_job job = {.p = p, .primitive = primitive};
    const uint32_t viewport = choose(draw->view.viewport, output(&job, 0, outputs->viewport, 0), RF_MAX_VIEWPORTS);
    job.viewport = &draw->viewports[viewport];
    job.scissor = draw->scissors[viewport];
    job.layer = choose(draw->view.layer, output(&job, 0, outputs->layer, 0), draw->layers);
    draw_poll(p);

    polygon whole;
    whole.count = primitive->count;
    whole.is_closed = primitive->count == 3;
    for (uint32_t i = 0; i < primitive->count; i++) {
        if (!read_vertex(&job, i, &whole.vertices[i]))
            return;
        job.w[i] = whole.vertices[i].numbers[W];
    }
    if (is_culled_by_distance(&job))
        return;
    clip_to_all(&job, &whole);

    screen_corner corners[MOST_VERTICES];
    for (uint32_t i = 0; i < whole.count; i++)
        if (!project(job.viewport, &whole.vertices[i], &corners[i]))
            return;
    if (whole.count >= primitive->count)
        draw_corners(&job, corners, whole.count);
}
