/* A primitive's corners can be so far away that, beside their values, a float has no digits left for those in
 * view. So its record gets three other corners in the same plane: one at the corner of its bounds that is nearest to
 * the eye, and one straight across and one straight down from there. The kernel cannot tell. */
#include "raster/front/front.h"

#include <float.h>

/* A value that is linear on the screen, from the piece's first corner. */
typedef struct plane {
    double at_first, slopes[2];
} plane;

typedef struct basis {
    double anchor[2];     /* the new first corner, from the old */
    double reach;         /* a new weight is the distance from the anchor, times w, over this */
    double weights[3][2]; /* how much each new corner has of the primitive's corners 1 and 2 */
} basis;

static double plane_at(const plane *p, const double at[2])
{
    return p->at_first + p->slopes[0] * at[0] + p->slopes[1] * at[1];
}

/* The planes are those of a pixel_planes. Returns the least value of the first at any corner. */
static double find_planes(const far_piece *t, bool is_linear, double w_scale, plane planes[3])
{
    double values[3][3];
    for (uint32_t i = 0; i < 3; i++) {
        const double *own = is_linear ? t->weights[i].linear : t->weights[i].perspective;
        values[0][i] = is_linear ? 1 : w_scale / t->corners[i][3];
        values[1][i] = values[0][i] * own[0];
        values[2][i] = values[0][i] * own[1];
    }
    for (uint32_t k = 0; k < 3; k++) {
        const double first = values[k][1] - values[k][0], second = values[k][2] - values[k][0];
        planes[k].at_first = values[k][0];
        for (uint32_t axis = 0; axis < 2; axis++)
            planes[k].slopes[axis] = (first * t->factors[0][axis] + second * t->factors[1][axis]) * t->inverse_area;
    }
    return fmin(fmin(values[0][0], values[0][1]), values[0][2]);
}

static basis find_basis(const far_piece *t, bool is_linear, double w_scale)
{
    plane planes[3];
    const double least = find_planes(t, is_linear, w_scale, planes);
    basis b;
    for (uint32_t axis = 0; axis < 2; axis++)
        b.anchor[axis] =
            (double)t->bounds[axis + (planes[0].slopes[axis] > 0 ? 2 : 0)] * PIXEL_SUB - t->corners[0][axis];
    /* Then the piece misses its bounds, though a conservative one may still cover pixels there. */
    if (plane_at(&planes[0], b.anchor) < least)
        b.anchor[0] = b.anchor[1] = 0;
    const double over_w = plane_at(&planes[0], b.anchor);

    /* Weights of at most 1 do not magnify the rounding of the new values. */
    const int32_t side = RF_MAX(t->bounds[2] - t->bounds[0], t->bounds[3] - t->bounds[1]);
    b.reach = (double)side * PIXEL_SUB / fmax(least, over_w * 0x1p-20);
    for (uint32_t i = 0; i < 2; i++) {
        const double weight = b.weights[0][i] = plane_at(&planes[1 + i], b.anchor) / over_w;
        for (uint32_t axis = 0; axis < 2; axis++)
            b.weights[1 + axis][i] = weight + b.reach * (planes[1 + i].slopes[axis] - weight * planes[0].slopes[axis]);
    }
    return b;
}

/* Returns false if finite values would overflow. */
static bool find_values(const char *record, const pixel_varying *varying, const basis *b, float values[3])
{
    const double first = front_read_float(record, varying->at[0]);
    const double steps[] = {front_read_float(record, varying->at[1]) - first,
                            front_read_float(record, varying->at[2]) - first};
    bool fits = true;
    for (uint32_t i = 0; i < 3; i++) {
        const double value = first + b->weights[i][0] * steps[0] + b->weights[i][1] * steps[1];
        fits &= fabs(value) <= FLT_MAX / 4;
        values[i] = (float)value;
    }
    return fits || !isfinite(steps[0] + steps[1]);
}

static void rebase(const pixel_plan *plan, const far_piece *t, bool is_linear, pixel_primitive *record)
{
    pixel_planes *planes = is_linear ? &record->linear : &record->perspective;
    const basis b = find_basis(t, is_linear, planes->w_scale);
    const pixel_varying *end = plan->varyings + plan->varying_count;
    float values[3];
    for (const pixel_varying *v = plan->varyings; v < end; v++)
        if (v->is_linear == is_linear && !find_values((const char *)record, v, &b, values))
            return;
    for (const pixel_varying *v = plan->varyings; v < end; v++) {
        if (v->is_linear != is_linear)
            continue;
        find_values((const char *)record, v, &b, values);
        for (uint32_t i = 0; i < 3; i++)
            memcpy((char *)record + v->at[i], &values[i], sizeof *values);
    }
    const double origin[] = {planes->origin_x, planes->origin_y};
    for (uint32_t axis = 0; axis < 2; axis++)
        planes->at_origin[1 + axis] = (float)((origin[axis] - t->corners[0][axis] - b.anchor[axis]) / b.reach);
    planes->dx[1] = planes->dy[2] = (float)(1 / b.reach);
    planes->dx[2] = planes->dy[1] = 0;
}

void front_rebase(const pixel_plan *plan, const far_piece *t, pixel_primitive *record)
{
    rebase(plan, t, false, record);
    if (plan->primitive_bytes > offsetof(pixel_primitive, linear))
        rebase(plan, t, true, record);
}
