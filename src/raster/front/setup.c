/* Set-up: facing, bounds, depth bias and planes. Points and wide lines become two triangles, and a wireframe lines. */
#include "base/number.h"
#include "raster/edges.h"
#include "raster/front/front.h"

const corner_weights unclipped_weights[3] = {{{0, 0}, {0, 0}}, {{1, 0}, {1, 0}}, {{0, 1}, {0, 1}}};

/* A triangle or an aliased line. A value's slopes in x and y are its changes from corner 0 to the other two, each times
 * that corner's factors, summed and divided by the area. */
typedef struct piece {
    screen_point corners[3];
    const corner_weights *weights;
    float4 factors[2];
    double area; /* twice that, and exact; positive if it is clockwise */
    uint32_t flags;
    int4 bounds;
} piece;

ALWAYS_INLINE piece triangle_of(screen_point a, screen_point b, screen_point c, const corner_weights weights[3],
                                uint32_t flags)
{
    const float4 first = b - a, second = c - a;
    piece t = {.corners = {a, b, c}, .weights = weights, .flags = flags};
    t.factors[0] = SHUFFLE(second, second, 1, 0, 1, 0) * (float4){1, -1, 0, 0};
    t.factors[1] = SHUFFLE(first, first, 1, 0, 1, 0) * (float4){-1, 1, 0, 0};
    const double2 products = float4_widen(first) * float4_widen(t.factors[0]);
    t.area = products[0] + products[1];
    return t;
}

/* Returns whether it may cover any pixel. */
ALWAYS_INLINE bool find_bounds(piece *t, const viewport *v, float4 reach, bool may_be_small)
{
    const float4 least = float4_min(float4_min(t->corners[0], t->corners[1]), t->corners[2]);
    const float4 most = float4_max(float4_max(t->corners[0], t->corners[1]), t->corners[2]);
    const float4 pixels = (SHUFFLE(least, most, 0, 1, 4, 5) + reach) * (1.0f / PIXEL_SUB);
    t->bounds = float4_truncate(float4_min(float4_max(pixels, v->scissor_from), v->scissor_to));
    const bool is_small = (int4_signs(most - least <= PIXEL_SMALL_SIDE * PIXEL_SUB) & 3) == 3;
    t->flags |= (uint32_t)(may_be_small & is_small) * PIXEL_IS_SMALL;
    return int4_signs(t->bounds < SHUFFLE(t->bounds, t->bounds, 2, 3, 2, 3)) == 3;
}

/* ---- Depth ---- */

ALWAYS_INLINE double inverse_area(const piece *t)
{
    return t->area != 0 ? 1 / t->area : 0;
}

ALWAYS_INLINE float4 depth_slopes(const piece *t)
{
    const double2 z0 = float4_widen(SPREAD(t->corners[0], 2));
    const double2 first = (float4_widen(SPREAD(t->corners[1], 2)) - z0) * float4_widen(t->factors[0]);
    const double2 second = (float4_widen(SPREAD(t->corners[2], 2)) - z0) * float4_widen(t->factors[1]);
    return t->area != 0 ? float4_narrow((first + second) * inverse_area(t)) : float4_of(0);
}

static float depth_step(const rf_graphics_desc *state, float4 depths)
{
    const rf_format_info *format = rf_format_describe(state->depth_format);
    if (format && format->encoding == RF_ENCODING_UNORM)
        return 1 / (float)rf_low_bits(format->bits[0]);
    const float largest = fmaxf(fmaxf(fabsf(depths[0]), fabsf(depths[1])), fabsf(depths[2]));
    return rf_bits_float(rf_float_bits(largest) & 0x7f800000) * 0x1p-23f;
}

/* Direct3D 11.3, 15.10. */
static float depth_bias(const rf_graphics_desc *state, float4 depths, float4 slopes)
{
    const float steepest = fmaxf(fabsf(slopes[0]), fabsf(slopes[1])) * PIXEL_SUB;
    const float bias = state->depth_bias * depth_step(state, depths) + state->slope_scaled_depth_bias * steepest;
    if (state->depth_bias_clamp == 0)
        return bias;
    return state->depth_bias_clamp > 0 ? fminf(bias, state->depth_bias_clamp) : fmaxf(bias, state->depth_bias_clamp);
}

ALWAYS_INLINE float bias_of(const front *f, const piece *t, float4 slopes)
{
    return depth_bias(f->state, (float4){t->corners[0][2], t->corners[1][2], t->corners[2][2], 0}, slopes);
}

/* ---- Records ---- */

ALWAYS_INLINE int4 with_last(float4 x, int4 last)
{
    const int4 first_three = {-1, -1, -1, 0};
    return ((int4)x & first_three) | (last & ~first_three);
}

/* For a small triangle that was not clipped, floats do. 1/w is scaled to at most 1, so that nothing underflows. */
ALWAYS_INLINE void write_small_planes(const piece *t, pixel_planes *planes)
{
    const screen_point *c = t->corners;
    const float4 w = SHUFFLE(SHUFFLE(c[0], c[1], 2, 6, 3, 7), c[2], 2, 3, 7, 7);
    const float4 nearest = SPREAD(float4_min(float4_min(c[0], c[1]), c[2]), 3), over_w = nearest / w;
    const float4 at_origin = over_w * (float4){1, 0, 0, 0}, scale = float4_of((float)inverse_area(t));
    const float4 first = (SPREAD(over_w, 1) * (float4){1, 1, 0, 0} - at_origin) * scale;
    const float4 second = (SPREAD(over_w, 2) * (float4){1, 0, 1, 0} - at_origin) * scale;
    const float4 dx = first * SPREAD(t->factors[0], 0) + second * SPREAD(t->factors[1], 0);
    const float4 dy = first * SPREAD(t->factors[0], 1) + second * SPREAD(t->factors[1], 1);
    const int4 origin = float4_truncate(SHUFFLE(c[0], c[0], 0, 1, 0, 1));
    int4_store(planes, with_last(at_origin, SPREAD(origin, 0)));
    int4_store((char *)planes + offsetof(pixel_planes, dx), with_last(dx, origin));
    int4_store((char *)planes + offsetof(pixel_planes, dy), with_last(dy, (int4)nearest));
}

/* A kernel loses the digits of a value that is small beside those at the origin. So that is the point of the bounds
 * which is nearest to the farthest corner, where 1/w is least. */
static void write_planes(const screen_point c[3], const corner_weights weights[3], const float4 factors[2],
                         double scale, int4 bounds, bool in_perspective, pixel_planes *planes)
{
    const float nearest = RF_MIN(RF_MIN(c[0][3], c[1][3]), c[2][3]);
    screen_point farthest = c[0];
    double values[3][3], from_first[2];
    for (uint32_t i = 0; i < 3; i++) {
        const double *own = in_perspective ? weights[i].perspective : weights[i].linear;
        values[0][i] = in_perspective ? (double)nearest / c[i][3] : 1;
        values[1][i] = values[0][i] * own[0];
        values[2][i] = values[0][i] * own[1];
        farthest = c[i][3] > farthest[3] ? c[i] : farthest;
    }
    planes->w_scale = nearest;
    planes->origin_x = RF_MIN(RF_MAX((int32_t)farthest[0], bounds[0] * PIXEL_SUB), bounds[2] * PIXEL_SUB);
    planes->origin_y = RF_MIN(RF_MAX((int32_t)farthest[1], bounds[1] * PIXEL_SUB), bounds[3] * PIXEL_SUB);
    from_first[0] = planes->origin_x - (double)c[0][0];
    from_first[1] = planes->origin_y - (double)c[0][1];
    for (uint32_t k = 0; k < 3; k++) {
        const double first = values[k][1] - values[k][0], second = values[k][2] - values[k][0];
        const double dx = (first * factors[0][0] + second * factors[1][0]) * scale;
        const double dy = (first * factors[0][1] + second * factors[1][1]) * scale;
        planes->at_origin[k] = (float)(values[k][0] + dx * from_first[0] + dy * from_first[1]);
        planes->dx[k] = (float)dx;
        planes->dy[k] = (float)dy;
    }
}

/* The copies keep the piece itself in registers. */
ALWAYS_INLINE void write_any_planes(const piece *t, bool in_perspective, pixel_planes *planes)
{
    if (in_perspective && t->flags & PIXEL_IS_SMALL && t->weights == unclipped_weights)
        write_small_planes(t, planes);
    else
        write_planes((screen_point[]){t->corners[0], t->corners[1], t->corners[2]}, t->weights,
                     (float4[]){t->factors[0], t->factors[1]}, inverse_area(t), t->bounds, in_perspective, planes);
}

/* Whether its values may dwarf those in view: it was clipped, or it is much deeper than it is near, or much larger than
 * the viewport. */
ALWAYS_INLINE bool has_far_corner(const piece *t, const viewport *v)
{
    if (t->flags & (PIXEL_IS_CLIPPED | PIXEL_IS_SMALL))
        return t->flags & PIXEL_IS_CLIPPED;
    const float4 least = float4_min(float4_min(t->corners[0], t->corners[1]), t->corners[2]);
    const float4 most = float4_max(float4_max(t->corners[0], t->corners[1]), t->corners[2]);
    const float4 usual = SHUFFLE(v->scale * (2 * PIXEL_SUB), least, 0, 1, 7, 7);
    return int4_signs(most - least > usual * 16) & 0xb;
}

ALWAYS_INLINE void write_record(front *f, const primitive *p, const piece *t, float z, float4 slopes)
{
    pixel_primitive *record = front_new_record(f);
    if (!record)
        return;
    const pixel_plan *plan = f->plan;
    const int4 others = float4_truncate(SHUFFLE(t->corners[1], t->corners[2], 0, 1, 4, 5));
    const int4 turns = int4_of(-(t->area < 0));
    const short8 bounds = int4_narrow(t->bounds + INT16_MIN, t->bounds + INT16_MIN) ^ INT16_MIN;
    int4_store(record, float4_truncate(SHUFFLE(t->corners[0], t->corners[0], 0, 1, 0, 1)));
    record->z = z;
    record->flags = t->flags;
    int4_store((char *)record + offsetof(pixel_primitive, dzdx),
               (int4)SHUFFLE(slopes, p->viewport->depth_range, 0, 1, 4, 5));
    int4_store(record->others, others ^ ((others ^ SHUFFLE(others, others, 2, 3, 0, 1)) & turns));
    memcpy(record->bounds, &bounds, sizeof record->bounds);
    record->layer = p->layer;
    record->id = p->id;
    if (plan->primitive_bytes > offsetof(pixel_primitive, perspective))
        write_any_planes(t, true, &record->perspective);
    if (plan->primitive_bytes > offsetof(pixel_primitive, linear))
        write_any_planes(t, false, &record->linear);
    char *row = (char *)record + plan->primitive_bytes;
    for (const stage_source *copy = plan->copies, *end = copy + plan->copy_count; copy < end; copy++, row += STAGE_ROW)
        int4_store(row, int4_load(p->records[copy->record] + copy->offset));
    if (plan->varying_count && has_far_corner(t, p->viewport)) {
        const far_piece far = {
            .corners = {t->corners[0], t->corners[1], t->corners[2]},
            .factors = {t->factors[0], t->factors[1]},
            .bounds = t->bounds,
            .weights = t->weights,
            .inverse_area = inverse_area(t),
        };
        front_rebase(plan, &far, record);
    }

    const int4 tiles = (t->bounds - (int4){0, 0, 1, 1}) >> __builtin_ctz(PIXEL_TILE_SIDE);
    if (int4_signs(tiles == SHUFFLE(tiles, tiles, 2, 3, 0, 1)) == 15)
        front_file(f, p->first_bin + (uint32_t)tiles[1] * f->tiler->tiles_across + (uint32_t)tiles[0],
                   front_keep_record(f));
    else
        front_file_widely(f, p->first_bin, record);
}

/* ---- Points and lines ---- */

/* Its corners come as those of a strip do. The first two have the weights of one end, and the others the other's. */
static void set_up_parallelogram(front *f, const primitive *p, const screen_point corners[4], corner_weights from,
                                 corner_weights to)
{
    static const uint8_t halves[2][3] = {{0, 1, 2}, {1, 3, 2}};
    for (uint32_t i = 0; i < 2; i++) {
        const uint8_t *half = halves[i];
        const corner_weights weights[] = {from, i ? to : from, to};
        piece t = triangle_of(corners[half[0]], corners[half[1]], corners[half[2]], weights, p->flags);
        if (t.area != 0 && find_bounds(&t, p->viewport, f->reach, !f->state->conservative))
            write_record(f, p, &t, t.corners[0][2], depth_slopes(&t));
    }
}

static screen_point moved(screen_point from, float x, float y)
{
    return (screen_point){from[0] + x, from[1] + y, from[2], from[3]};
}

void front_point(front *f, const primitive *p, screen_point center)
{
    const float half = PIXEL_SUB / 2.0f;
    const screen_point corners[] = {moved(center, -half, -half), moved(center, half, -half), moved(center, -half, half),
                                    moved(center, half, half)};
    set_up_parallelogram(f, p, corners, unclipped_weights[0], unclipped_weights[0]);
}

static void set_up_wide_line(front *f, const primitive *p, const screen_point ends[2], const corner_weights weights[2])
{
    const double dx = ends[1][0] - ends[0][0], dy = ends[1][1] - ends[0][1];
    const double width = f->state->line_mode == RF_LINES_WIDE ? 1.4 : 1;
    const double scale = PIXEL_SUB / 2.0 * width / sqrt(dx * dx + dy * dy);
    const float x = (float)rint(-dy * scale), y = (float)rint(dx * scale);
    const screen_point corners[] = {moved(ends[0], x, y), moved(ends[0], -x, -y), moved(ends[1], x, y),
                                    moved(ends[1], -x, -y)};
    set_up_parallelogram(f, p, corners, weights[0], weights[1]);
}

/* Its values change along its longer axis alone. */
static void set_up_aliased_line(front *f, const primitive *p, const screen_point ends[2],
                                const corner_weights weights[2])
{
    const float4 change = ends[1] - ends[0];
    const bool is_steep = fabsf(change[1]) > fabsf(change[0]);
    piece t = {
        .corners = {ends[0], ends[1], ends[1]},
        .weights = (corner_weights[]){weights[0], weights[1], weights[1]},
        .factors = {{!is_steep, is_steep}},
        .area = change[is_steep],
        .flags = p->flags | PIXEL_IS_LINE,
    };
    if (!find_bounds(&t, p->viewport, front_reach(-1, PIXEL_SUB), false))
        return;
    float4 slopes = {0};
    slopes[is_steep] = (float)(((double)ends[1][2] - ends[0][2]) / t.area);
    write_record(f, p, &t, ends[0][2], slopes);
}

void front_line(front *f, const primitive *p, const screen_point ends[2], const corner_weights weights[2])
{
    if (ends[0][0] == ends[1][0] && ends[0][1] == ends[1][1])
        return;
    if (f->state->line_mode == RF_LINES_ALIASED)
        set_up_aliased_line(f, p, ends, weights);
    else
        set_up_wide_line(f, p, ends, weights);
}

/* ---- Triangles ---- */

static void set_up_wireframe(front *f, const primitive *p, const screen_point corners[3],
                             const corner_weights weights[3], uint32_t flags, uint32_t own_edges)
{
    const piece t = triangle_of(corners[0], corners[1], corners[2], weights, flags);
    const float bias = f->is_biased ? bias_of(f, &t, depth_slopes(&t)) : 0;
    primitive lines = *p;
    lines.flags = flags;
    for (uint32_t i = 0; i < 3; i++) {
        if (!(own_edges >> i & 1))
            continue;
        screen_point ends[] = {corners[i], corners[(i + 1) % 3]};
        ends[0][2] += bias;
        ends[1][2] += bias;
        front_line(f, &lines, ends, (corner_weights[]){weights[i], weights[(i + 1) % 3]});
    }
}

ALWAYS_INLINE void set_up_triangle(front *f, const primitive *p, screen_point a, screen_point b, screen_point c,
                                   const corner_weights weights[3], uint32_t own_edges)
{
    const rf_graphics_desc *state = f->state;
    piece t = triangle_of(a, b, c, weights, p->flags);
    const bool faces_back = state->front_counter_clockwise ? t.area >= 0 : t.area <= 0;
    if (f->culls[faces_back])
        return;
    t.flags |= (uint32_t)faces_back * PIXEL_FACES_BACK;
    if (state->wireframe) {
        set_up_wireframe(f, p, (screen_point[]){a, b, c}, weights, t.flags, own_edges);
        return;
    }
    if (!find_bounds(&t, p->viewport, f->reach, !state->conservative) || (t.area == 0 && !state->conservative))
        return;
    const float4 slopes = depth_slopes(&t);
    write_record(f, p, &t, f->is_biased ? a[2] + bias_of(f, &t, slopes) : a[2], slopes);
}

void front_triangle(front *f, const primitive *p, const screen_point corners[3], const corner_weights weights[3],
                    uint32_t own_edges)
{
    set_up_triangle(f, p, corners[0], corners[1], corners[2], weights, own_edges);
}

uint32_t front_plain_triangles(front *f, const primitive *common, const tiler_batch *batch, uint32_t first)
{
    const tiler_outputs *outputs = &f->tiler->draw->outputs;
    primitive p = *common;
    for (uint32_t i = first; i < batch->primitive_count; i++) {
        uint32_t at[3];
        front_find_primitive(outputs, batch, 3, i, &p, at);
        if (f->outcodes[at[0]] | f->outcodes[at[1]] | f->outcodes[at[2]])
            return i;
        set_up_triangle(f, &p, f->points[at[0]], f->points[at[1]], f->points[at[2]], unclipped_weights, 7);
    }
    return batch->primitive_count;
}
