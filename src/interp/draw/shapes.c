/* Set-up and coverage (3.4, 15.10 to 15.13). Everything but an aliased line becomes triangles. */
#include "interp/draw/shapes.h"

#include <math.h>
#include <stdlib.h>

/* A pixel's half, and the 256th that snapping may have moved a corner by. */
enum { CONSERVATIVE_REACH = HALF_PIXEL + 1 };

static screen_point minus(screen_point a, screen_point b)
{
    return (screen_point){a.x - b.x, a.y - b.y};
}

/* Above 0 if b points to the right of a, as one sees the screen. */
static int64_t cross(screen_point a, screen_point b)
{
    return a.x * b.y - a.y * b.x;
}

static bool is_steep(screen_point along)
{
    return llabs(along.y) > llabs(along.x);
}

screen_point sample_point(int32_t x, int32_t y, uint32_t samples, uint32_t sample)
{
    int32_t sixteenths[2];
    rf_sample_position(samples, sample, sixteenths);
    return (screen_point){
        .x = (int64_t)x * SUBPIXELS + HALF_PIXEL + (int64_t)sixteenths[0] * (SUBPIXELS / 16),
        .y = (int64_t)y * SUBPIXELS + HALF_PIXEL + (int64_t)sixteenths[1] * (SUBPIXELS / 16),
    };
}

/* ---- Coverage ---- */

typedef struct edge {
    screen_point from, along; /* clockwise, so that the inside is on its right */
} edge;

static edge edge_of(const draw_shape *s, int index)
{
    const screen_point a = s->corners[index].at, b = s->corners[(index + 1) % 3].at;
    return s->area < 0 ? (edge){b, minus(a, b)} : (edge){a, minus(b, a)};
}

static bool triangle_covers(const draw_shape *s, screen_point at)
{
    for (int i = 0; i < 3; i++) {
        const edge e = edge_of(s, i);
        const int64_t inside = cross(e.along, minus(at, e.from));
        const bool is_top_or_left = e.along.y < 0 || (e.along.y == 0 && e.along.x > 0);
        if (inside < 0 || (inside == 0 && !is_top_or_left))
            return false;
    }
    return true;
}

/* The least and the most of the corners' coordinates. */
static void find_extent(const draw_shape *s, screen_point *low, screen_point *high)
{
    *low = *high = s->corners[0].at;
    for (int i = 1; i < (s->kind == SHAPE_LINE ? 2 : 3); i++) {
        const screen_point at = s->corners[i].at;
        *low = (screen_point){RF_MIN(low->x, at.x), RF_MIN(low->y, at.y)};
        *high = (screen_point){RF_MAX(high->x, at.x), RF_MAX(high->y, at.y)};
    }
}

/* How many corners of the grown pixel lie strictly on the given side of an edge: 1 is the inside, -1 the outside. */
static int corners_beside(edge e, screen_point centre, int side)
{
    int count = 0;
    for (int i = 0; i < 4; i++) {
        const screen_point corner = {centre.x + (i & 1 ? CONSERVATIVE_REACH : -CONSERVATIVE_REACH),
                                     centre.y + (i & 2 ? CONSERVATIVE_REACH : -CONSERVATIVE_REACH)};
        count += side * cross(e.along, minus(corner, e.from)) > 0;
    }
    return count;
}

/* Two convex shapes meet unless a side of one of them parts them. */
static bool triangle_touches(const draw_shape *s, screen_point centre)
{
    screen_point low, high;
    find_extent(s, &low, &high);
    if (low.x >= centre.x + CONSERVATIVE_REACH || high.x <= centre.x - CONSERVATIVE_REACH ||
        low.y >= centre.y + CONSERVATIVE_REACH || high.y <= centre.y - CONSERVATIVE_REACH)
        return false;
    for (int i = 0; i < 3; i++) {
        const edge e = edge_of(s, i);
        if ((e.along.x || e.along.y) && !corners_beside(e, centre, 1))
            return false;
    }
    return true;
}

bool shape_covers_wholly(const draw_shape *s, int32_t x, int32_t y)
{
    if (s->kind == SHAPE_LINE || !s->area)
        return false;
    for (int i = 0; i < 3; i++)
        if (corners_beside(edge_of(s, i), sample_point(x, y, 1, 0), -1))
            return false;
    return true;
}

/* A diamond has its two lower edges and its bottom corner, and for a steep line its right corner (3.4.3). */
static bool is_in_diamond(screen_point from_centre, bool steep)
{
    const int64_t reach = llabs(from_centre.x) + llabs(from_centre.y);
    if (reach != HALF_PIXEL)
        return reach < HALF_PIXEL;
    return from_centre.y > 0 || (steep && from_centre.x == HALF_PIXEL);
}

/* A line that neither starts nor ends in a diamond meets it if it crosses the diagonal that lies across its way. */
static bool line_leaves(const draw_shape *s, screen_point centre)
{
    screen_point start = minus(s->corners[0].at, centre), end = minus(s->corners[1].at, centre);
    const bool steep = is_steep(minus(end, start));
    if (is_in_diamond(end, steep))
        return false;
    if (is_in_diamond(start, steep))
        return true;
    if (steep) {
        start = (screen_point){start.y, start.x};
        end = (screen_point){end.y, end.x};
    }
    const screen_point left = start.x < end.x ? start : end, right = start.x < end.x ? end : start;
    if (left.x >= 0 || right.x <= 0)
        return false;
    const int64_t run = right.x - left.x;
    const int64_t height = left.y * run - left.x * (right.y - left.y); /* at the centre, times the run */
    return height > -HALF_PIXEL * run && height <= HALF_PIXEL * run;
}

uint32_t shape_coverage(const draw_shape *s, int32_t x, int32_t y)
{
    const uint32_t samples = s->job->p->state->desc.samples, all = (1u << samples) - 1;
    if (s->kind == SHAPE_LINE)
        return line_leaves(s, sample_point(x, y, 1, 0)) ? all : 0;
    if (s->kind == SHAPE_CONSERVATIVE)
        return triangle_touches(s, sample_point(x, y, 1, 0)) ? all : 0;
    uint32_t covered = 0;
    for (uint32_t i = 0; i < samples; i++)
        covered |= (uint32_t)triangle_covers(s, sample_point(x, y, samples, i)) << i;
    return covered;
}

rf_rect shape_bounds(const draw_shape *s)
{
    screen_point low, high;
    find_extent(s, &low, &high);
    return (rf_rect){
        .left = (int32_t)(low.x / SUBPIXELS) - 1,
        .top = (int32_t)(low.y / SUBPIXELS) - 1,
        .right = (int32_t)(high.x / SUBPIXELS) + 2,
        .bottom = (int32_t)(high.y / SUBPIXELS) + 2,
    };
}

/* ---- Interpolation ---- */

float shape_depth(const draw_shape *s, screen_point at)
{
    const screen_point from = minus(at, s->corners[0].at);
    return (s->z + s->dzdx * ((float)from.x / SUBPIXELS)) + s->dzdy * ((float)from.y / SUBPIXELS);
}

/* On the screen, of the shape's own corners. Without an area, the first has it all. */
static void corner_shares(const draw_shape *s, double x, double y, double shares[3])
{
    const screen_point origin = s->corners[0].at;
    const screen_point a = minus(s->corners[1].at, origin), b = minus(s->corners[2].at, origin);
    const double dx = x * SUBPIXELS - (double)origin.x, dy = y * SUBPIXELS - (double)origin.y;
    shares[1] = shares[2] = 0;
    if (s->kind == SHAPE_LINE) {
        shares[1] = is_steep(a) ? dy / (double)a.y : dx / (double)a.x;
    } else if (s->area) {
        shares[1] = (dx * (double)b.y - dy * (double)b.x) / (double)s->area;
        shares[2] = (dy * (double)a.x - dx * (double)a.y) / (double)s->area;
    }
    shares[0] = 1 - shares[1] - shares[2];
}

/* A value over w is linear on the screen. So is a vertex's weight times its own w over the point's, which is how a
 * `noperspective` value comes through the clipper (16.4). */
shape_weights shape_weights_at(const draw_shape *s, double x, double y)
{
    double shares[3], over_w[3] = {0}, one_over_w = 0;
    corner_shares(s, x, y, shares);
    for (int k = 0; k < (s->kind == SHAPE_LINE ? 2 : 3); k++) {
        const double share = shares[k] / s->corners[k].w;
        one_over_w += share;
        for (int i = 0; i < 3; i++)
            over_w[i] += share * s->corners[k].weights[i];
    }
    shape_weights out = {.w = 1 / one_over_w};
    for (int i = 0; i < 3; i++) {
        out.perspective[i] = over_w[i] / one_over_w;
        out.linear[i] = over_w[i] * s->job->w[i];
    }
    return out;
}

/* ---- Set-up ---- */

/* `like` gives it its primitive and its facing. */
static draw_shape set_up_triangle(const draw_shape *like, screen_corner c0, screen_corner c1, screen_corner c2)
{
    const screen_point a = minus(c1.at, c0.at), b = minus(c2.at, c0.at);
    draw_shape s = {
        .job = like->job,
        .kind = SHAPE_TRIANGLE,
        .corners = {c0, c1, c2},
        .area = cross(a, b),
        .z = c0.z,
        .is_front = like->is_front,
        .is_culled = like->is_culled,
    };
    if (s.area) {
        const double scale = SUBPIXELS * (1 / (double)s.area);
        const double za = (double)c1.z - c0.z, zb = (double)c2.z - c0.z;
        s.dzdx = (float)((za * (double)b.y - zb * (double)a.y) * scale);
        s.dzdy = (float)((zb * (double)a.x - za * (double)b.x) * scale);
    }
    return s;
}

static screen_corner moved(screen_corner c, int64_t dx, int64_t dy)
{
    c.at = (screen_point){c.at.x + dx, c.at.y + dy};
    return c;
}

/* The corners are in the order of a strip. */
static void draw_quadrilateral(const draw_shape *like, const screen_corner c[4])
{
    const draw_shape halves[2] = {set_up_triangle(like, c[0], c[1], c[2]), set_up_triangle(like, c[1], c[3], c[2])};
    for (int i = 0; i < 2; i++)
        if (halves[i].area)
            draw_pixels(&halves[i]);
}

static void draw_point(const draw_shape *like, screen_corner c)
{
    const screen_corner square[4] = {moved(c, -HALF_PIXEL, -HALF_PIXEL), moved(c, HALF_PIXEL, -HALF_PIXEL),
                                     moved(c, -HALF_PIXEL, HALF_PIXEL), moved(c, HALF_PIXEL, HALF_PIXEL)};
    draw_quadrilateral(like, square);
}

static void draw_line(const draw_shape *like, screen_corner a, screen_corner b)
{
    const rf_line_mode mode = like->job->p->state->desc.line_mode;
    const screen_point along = minus(b.at, a.at);
    const double dx = (double)along.x, dy = (double)along.y;
    if (!along.x && !along.y)
        return;
    if (mode != RF_LINES_ALIASED) {
        const double scale = HALF_PIXEL * (mode == RF_LINES_WIDE ? 1.4 : 1) / sqrt(dx * dx + dy * dy);
        const int64_t ox = llrint(-dy * scale), oy = llrint(dx * scale);
        const screen_corner strip[4] = {moved(a, ox, oy), moved(a, -ox, -oy), moved(b, ox, oy), moved(b, -ox, -oy)};
        draw_quadrilateral(like, strip);
        return;
    }
    const bool steep = is_steep(along);
    const float slope = (float)(((double)b.z - a.z) / ((steep ? dy : dx) / SUBPIXELS));
    draw_pixels(&(draw_shape){
        .job = like->job,
        .kind = SHAPE_LINE,
        .corners = {a, b},
        .z = a.z,
        .dzdx = steep ? 0 : slope,
        .dzdy = steep ? slope : 0,
        .is_front = like->is_front,
        .is_culled = like->is_culled,
    });
}

/* The least difference that the depth format can tell at the triangle's depths. */
static float depth_step(const draw_shape *s)
{
    enum { EXPONENT = 0x7f800000 };
    const rf_format_info *format = texel_format(s->job->p->state->desc.depth_format);
    if (format->is_depth && format->encoding == RF_ENCODING_UNORM)
        return 1 / (float)rf_low_bits(rf_format_channel(format, 0).bits);
    const float largest = fmaxf(fmaxf(fabsf(s->corners[0].z), fabsf(s->corners[1].z)), fabsf(s->corners[2].z));
    return rf_bits_float(rf_float_bits(largest) & EXPONENT) * 0x1p-23f;
}

static float depth_bias(const draw_shape *s)
{
    const rf_graphics_desc *desc = &s->job->p->state->desc;
    if (desc->depth_bias == 0 && desc->slope_scaled_depth_bias == 0)
        return 0;
    const float slope = fmaxf(fabsf(s->dzdx), fabsf(s->dzdy));
    const float bias = desc->depth_bias * depth_step(s) + desc->slope_scaled_depth_bias * slope;
    if (desc->depth_bias_clamp > 0)
        return fminf(bias, desc->depth_bias_clamp);
    return desc->depth_bias_clamp < 0 ? fmaxf(bias, desc->depth_bias_clamp) : bias;
}

static void draw_triangle(const draw_job *job, screen_corner c0, screen_corner c1, screen_corner c2)
{
    const rf_graphics_desc *desc = &job->p->state->desc;
    draw_shape s = set_up_triangle(&(draw_shape){.job = job}, c0, c1, c2);
    s.is_front = desc->front_counter_clockwise ? s.area < 0 : s.area > 0;
    s.is_culled = desc->cull == (s.is_front ? RF_CULL_FRONT : RF_CULL_BACK);
    if (s.is_culled && !job->p->tells_samples)
        return;
    const float bias = depth_bias(&s);
    if (desc->wireframe) {
        for (int i = 0; i < 3; i++)
            s.corners[i].z += bias;
        for (int i = 0; i < 3; i++)
            if (s.corners[i].starts_edge)
                draw_line(&s, s.corners[i], s.corners[(i + 1) % 3]);
        return;
    }
    s.z += bias;
    if (desc->conservative)
        s.kind = SHAPE_CONSERVATIVE;
    if (s.area || desc->conservative)
        draw_pixels(&s);
}

void draw_corners(const draw_job *job, const screen_corner *corners, uint32_t count)
{
    const draw_shape facing_front = {.job = job, .is_front = true};
    if (count == 1)
        draw_point(&facing_front, corners[0]);
    if (count == 2)
        draw_line(&facing_front, corners[0], corners[1]);
    for (uint32_t i = 1; i + 1 < count; i++) {
        screen_corner first = corners[0], last = corners[i + 1];
        first.starts_edge &= i == 1;
        last.starts_edge &= i + 2 == count;
        draw_triangle(job, first, corners[i], last);
    }
}
