/* Set-up: facing, bounds, depth bias and planes. Points and wide lines become two triangles, and a wireframe lines. */
#include "base/number.h"
#include "raster/edges.h"
#include "raster/front/front.h"

const corner_weights unclipped_weights[3] = {{{0, 0}, {0, 0}}, {{1, 0}, {1, 0}}, {{0, 1}, {0, 1}}};

/* A triangle or an aliased line. A value's slope on an axis is the sum of its changes from corner 0 to the other two,
 * each times its factor, all times `scale`. */
typedef struct piece {
    const screen_point *corners[3];
    const corner_weights *weights[3];
    int64_t area; /* twice that; positive if it is clockwise */
    int32_t factors[2][2];
    double scale;
    uint32_t flags;
    rf_rect bounds;
} piece;

ALWAYS_INLINE piece triangle_of(const screen_point *const c[3], const corner_weights *const weights[3], uint32_t flags)
{
    const int32_t x1 = c[1]->x - c[0]->x, y1 = c[1]->y - c[0]->y, x2 = c[2]->x - c[0]->x, y2 = c[2]->y - c[0]->y;
    return (piece){
        .corners = {c[0], c[1], c[2]},
        .weights = {weights[0], weights[1], weights[2]},
        .area = (int64_t)x1 * y2 - (int64_t)x2 * y1,
        .factors = {{y2, -y1}, {-x2, x1}},
        .flags = flags,
    };
}

/* Returns whether it may cover any pixel. It does so only from `first` to `last` of the way into one. */
ALWAYS_INLINE bool find_bounds(piece *t, const rf_rect *scissor, int32_t first, int32_t last)
{
    const screen_point *a = t->corners[0], *b = t->corners[1], *c = t->corners[2];
    const int32_t left = RF_MIN(RF_MIN(a->x, b->x), c->x), right = RF_MAX(RF_MAX(a->x, b->x), c->x);
    const int32_t top = RF_MIN(RF_MIN(a->y, b->y), c->y), bottom = RF_MAX(RF_MAX(a->y, b->y), c->y);
    t->bounds.left = RF_MAX((left - last + PIXEL_SUB - 1) >> PIXEL_SUB_BITS, scissor->left);
    t->bounds.top = RF_MAX((top - last + PIXEL_SUB - 1) >> PIXEL_SUB_BITS, scissor->top);
    t->bounds.right = RF_MIN((right - first + PIXEL_SUB - 1) >> PIXEL_SUB_BITS, scissor->right);
    t->bounds.bottom = RF_MIN((bottom - first + PIXEL_SUB - 1) >> PIXEL_SUB_BITS, scissor->bottom);
    return (t->bounds.left < t->bounds.right) & (t->bounds.top < t->bounds.bottom);
}

/* ---- Depth ---- */

ALWAYS_INLINE void find_depth_slopes(piece *t, float slopes[2])
{
    const double z0 = t->corners[0]->z, z1 = t->corners[1]->z - z0, z2 = t->corners[2]->z - z0;
    t->scale = t->area ? 1 / (double)t->area : 0;
    for (uint32_t axis = 0; axis < 2; axis++)
        slopes[axis] = t->area ? (float)((z1 * t->factors[axis][0] + z2 * t->factors[axis][1]) * t->scale) : 0;
}

static float depth_step(const rf_graphics_desc *state, const piece *t)
{
    const rf_format_info *format = rf_format_describe(state->depth_format);
    if (format && format->encoding == RF_ENCODING_UNORM)
        return 1 / (float)rf_low_bits(format->bits[0]);
    const float largest = fmaxf(fmaxf(fabsf(t->corners[0]->z), fabsf(t->corners[1]->z)), fabsf(t->corners[2]->z));
    return rf_bits_float(rf_float_bits(largest) & 0x7f800000) * 0x1p-23f;
}

/* Direct3D 11.3, 15.10. */
static float depth_bias(const rf_graphics_desc *state, const piece *t, const float slopes[2])
{
    const float steepest = fmaxf(fabsf(slopes[0]), fabsf(slopes[1])) * PIXEL_SUB;
    const float bias = state->depth_bias * depth_step(state, t) + state->slope_scaled_depth_bias * steepest;
    if (state->depth_bias_clamp == 0)
        return bias;
    return state->depth_bias_clamp > 0 ? fminf(bias, state->depth_bias_clamp) : fmaxf(bias, state->depth_bias_clamp);
}

/* ---- Records ---- */

/* The last lane of the values is 0. */
ALWAYS_INLINE void write_planes(const piece *t, const float4 values[3], uint32_t origin, float w_scale,
                                pixel_planes *planes)
{
    const float4 first = values[1] - values[0], second = values[2] - values[0], scale = float4_of((float)t->scale);
    float4 slopes[2];
    for (uint32_t axis = 0; axis < 2; axis++) {
        const float4 along = first * float4_of((float)t->factors[axis][0]);
        slopes[axis] = (along + second * float4_of((float)t->factors[axis][1])) * scale;
    }
    int4_store(planes, (int4)values[origin]);
    int4_store((char *)planes + offsetof(pixel_planes, dx), (int4)slopes[0]);
    int4_store((char *)planes + offsetof(pixel_planes, dy), (int4)slopes[1]);
    planes->origin_x = t->corners[origin]->x;
    planes->origin_y = t->corners[origin]->y;
    planes->w_scale = w_scale;
}

/* 1/w is scaled to at most 1, so that nothing underflows. The planes start at the farthest corner, where it is least:
 * from any other, distant pixels would get the small difference of two large numbers. */
ALWAYS_INLINE void write_perspective(const piece *t, pixel_planes *planes)
{
    const float4 w = {t->corners[0]->w, t->corners[1]->w, t->corners[2]->w, 1};
    const float nearest = RF_MIN(RF_MIN(w[0], w[1]), w[2]), farthest = RF_MAX(RF_MAX(w[0], w[1]), w[2]);
    const float4 over_w = float4_of(nearest) / w;
    float4 values[3];
    for (uint32_t i = 0; i < 3; i++) {
        const float *weights = t->weights[i]->perspective;
        values[i] = (float4){1, weights[0], weights[1], 0} * float4_of(over_w[i]);
    }
    /* A piece without area has the values of its first corner. */
    const uint32_t at_farthest = int4_signs(w == float4_of(farthest)) | !t->area;
    write_planes(t, values, (uint32_t)__builtin_ctz(at_farthest), nearest, planes);
}

static void write_linear(const piece *t, pixel_planes *planes)
{
    float4 values[3];
    for (uint32_t i = 0; i < 3; i++)
        values[i] = (float4){1, t->weights[i]->linear[0], t->weights[i]->linear[1], 0};
    write_planes(t, values, 0, 1, planes);
}

ALWAYS_INLINE void write_record(front *f, const primitive *p, const piece *t, float z, const float slopes[2])
{
    pixel_primitive *record = front_new_record(f);
    if (!record)
        return;
    const pixel_plan *plan = f->plan;
    const bool turns = t->area < 0;
    record->x = t->corners[0]->x;
    record->y = t->corners[0]->y;
    record->z = z;
    record->flags = t->flags;
    record->dzdx = slopes[0];
    record->dzdy = slopes[1];
    record->min_depth = p->viewport->min_depth;
    record->max_depth = p->viewport->max_depth;
    memcpy(record->others[turns], t->corners[1], sizeof record->others[0]);
    memcpy(record->others[!turns], t->corners[2], sizeof record->others[0]);
    record->left = (uint16_t)t->bounds.left;
    record->top = (uint16_t)t->bounds.top;
    record->right = (uint16_t)t->bounds.right;
    record->bottom = (uint16_t)t->bounds.bottom;
    record->layer = p->layer;
    record->id = p->id;
    if (plan->primitive_bytes > offsetof(pixel_primitive, perspective))
        write_perspective(t, &record->perspective);
    if (plan->primitive_bytes > offsetof(pixel_primitive, linear))
        write_linear(t, &record->linear);
    char *row = (char *)record + plan->primitive_bytes;
    for (const stage_source *copy = plan->copies, *end = copy + plan->copy_count; copy < end; copy++, row += STAGE_ROW)
        int4_store(row, int4_load(p->records[copy->record] + copy->offset));

    const uint32_t left = (uint32_t)t->bounds.left, top = (uint32_t)t->bounds.top;
    if (((left ^ (t->bounds.right - 1u)) | (top ^ (t->bounds.bottom - 1u))) >= PIXEL_TILE_SIDE) {
        front_file_widely(f, p->first_bin, record);
        return;
    }
    const uint32_t tile = top / PIXEL_TILE_SIDE * f->tiler->tiles_across + left / PIXEL_TILE_SIDE;
    front_file(f, p->first_bin + tile, front_keep_record(f));
}

/* ---- Points and lines ---- */

/* The corners of a parallelogram come as a strip does. */
static void set_up_parallelogram(front *f, const primitive *p, const screen_point corners[4],
                                 const corner_weights *const weights[4])
{
    static const uint8_t halves[2][3] = {{0, 1, 2}, {1, 3, 2}};
    for (uint32_t i = 0; i < 2; i++) {
        const uint8_t *half = halves[i];
        piece t =
            triangle_of((const screen_point *[]){&corners[half[0]], &corners[half[1]], &corners[half[2]]},
                        (const corner_weights *[]){weights[half[0]], weights[half[1]], weights[half[2]]}, p->flags);
        if (!t.area || !find_bounds(&t, &p->viewport->scissor, f->first_sample, f->last_sample))
            continue;
        float slopes[2];
        find_depth_slopes(&t, slopes);
        write_record(f, p, &t, t.corners[0]->z, slopes);
    }
}

static screen_point moved(const screen_point *from, int32_t x, int32_t y)
{
    return (screen_point){from->x + x, from->y + y, from->z, from->w};
}

void front_point(front *f, const primitive *p, const screen_point *center)
{
    enum { HALF = PIXEL_SUB / 2 };
    const screen_point corners[] = {moved(center, -HALF, -HALF), moved(center, HALF, -HALF), moved(center, -HALF, HALF),
                                    moved(center, HALF, HALF)};
    const corner_weights *w = unclipped_weights;
    set_up_parallelogram(f, p, corners, (const corner_weights *[]){w, w, w, w});
}

static void set_up_wide_line(front *f, const primitive *p, const screen_point ends[2], const corner_weights weights[2])
{
    const double dx = ends[1].x - ends[0].x, dy = ends[1].y - ends[0].y;
    const double width = f->state->line_mode == RF_LINES_WIDE ? 1.4 : 1;
    const double scale = PIXEL_SUB / 2.0 * width / sqrt(dx * dx + dy * dy);
    const int32_t x = (int32_t)rint(-dy * scale), y = (int32_t)rint(dx * scale);
    const screen_point corners[] = {moved(&ends[0], x, y), moved(&ends[0], -x, -y), moved(&ends[1], x, y),
                                    moved(&ends[1], -x, -y)};
    set_up_parallelogram(f, p, corners, (const corner_weights *[]){weights, weights, weights + 1, weights + 1});
}

/* Its values change along its longer axis alone. */
static void set_up_aliased_line(front *f, const primitive *p, const screen_point ends[2],
                                const corner_weights weights[2])
{
    const int32_t dx = ends[1].x - ends[0].x, dy = ends[1].y - ends[0].y;
    const bool is_steep = abs(dy) > abs(dx);
    piece t = {
        .corners = {ends, ends + 1, ends + 1},
        .weights = {weights, weights + 1, weights + 1},
        .area = is_steep ? dy : dx,
        .flags = p->flags | PIXEL_IS_LINE,
    };
    if (!find_bounds(&t, &p->viewport->scissor, -1, PIXEL_SUB))
        return;
    float slopes[2] = {0};
    slopes[is_steep] = (float)(((double)ends[1].z - ends[0].z) / (double)t.area);
    t.factors[is_steep][0] = 1;
    t.scale = 1 / (double)t.area;
    write_record(f, p, &t, ends[0].z, slopes);
}

void front_line(front *f, const primitive *p, const screen_point ends[2], const corner_weights weights[2])
{
    if (ends[0].x == ends[1].x && ends[0].y == ends[1].y)
        return;
    if (f->state->line_mode == RF_LINES_ALIASED)
        set_up_aliased_line(f, p, ends, weights);
    else
        set_up_wide_line(f, p, ends, weights);
}

/* ---- Triangles ---- */

static void set_up_wireframe(front *f, const primitive *p, piece t, uint32_t own_edges)
{
    float slopes[2];
    find_depth_slopes(&t, slopes);
    const float bias = f->is_biased ? depth_bias(f->state, &t, slopes) : 0;
    primitive lines = *p;
    lines.flags = t.flags;
    for (uint32_t i = 0; i < 3; i++) {
        if (!(own_edges >> i & 1))
            continue;
        screen_point ends[] = {*t.corners[i], *t.corners[(i + 1) % 3]};
        ends[0].z += bias;
        ends[1].z += bias;
        front_line(f, &lines, ends, (corner_weights[]){*t.weights[i], *t.weights[(i + 1) % 3]});
    }
}

ALWAYS_INLINE void set_up_triangle(front *f, const primitive *p, const screen_point *const corners[3],
                                   const corner_weights *const weights[3], uint32_t own_edges)
{
    const rf_graphics_desc *state = f->state;
    piece t = triangle_of(corners, weights, p->flags);
    const bool faces_back = state->front_counter_clockwise ? t.area >= 0 : t.area <= 0;
    if (f->culls[faces_back])
        return;
    t.flags |= faces_back ? PIXEL_FACES_BACK : 0;
    if (state->wireframe) {
        set_up_wireframe(f, p, t, own_edges);
        return;
    }
    if (!find_bounds(&t, &p->viewport->scissor, f->first_sample, f->last_sample) || !(t.area || state->conservative))
        return;
    float slopes[2], z = corners[0]->z;
    find_depth_slopes(&t, slopes);
    if (f->is_biased)
        z += depth_bias(state, &t, slopes);
    write_record(f, p, &t, z, slopes);
}

void front_triangle(front *f, const primitive *p, const screen_point *const corners[3],
                    const corner_weights *const weights[3], uint32_t own_edges)
{
    set_up_triangle(f, p, corners, weights, own_edges);
}

void front_whole_triangle(front *f, const primitive *p, const screen_point *a, const screen_point *b,
                          const screen_point *c)
{
    const corner_weights *w = unclipped_weights;
    set_up_triangle(f, p, (const screen_point *[]){a, b, c}, (const corner_weights *[]){w, w + 1, w + 2}, 7);
}
