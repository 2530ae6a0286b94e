/* Ray queries by brute force: every primitive of every instance is tested, and no node is read. Every rounding here is
 * part of the definition, so the targets find the same hits to the last bit. The order of candidates, and which of two
 * hits at the same t is kept, are not defined. */
#include "interp/rays/query.h"

#include "base/number.h"

#include <refract/rays.h>

#include <math.h>

typedef struct object_ray {
    float origin[3], direction[3];
    int major; /* the axis on which the direction is longest */
} object_ray;

static object_ray ray_in(const interp_query *q, const bvh_instance *instance)
{
    object_ray ray = {0};
    for (int k = 0; instance && k < 3; k++) {
        const float *row = &instance->world_to_object[4 * (size_t)k], *o = q->origin, *d = q->direction;
        ray.origin[k] = fmaf(row[2], o[2], fmaf(row[1], o[1], row[0] * o[0])) + row[3];
        ray.direction[k] = fmaf(row[2], d[2], fmaf(row[1], d[1], row[0] * d[0]));
        if (fabsf(ray.direction[k]) > fabsf(ray.direction[ray.major]))
            ray.major = k;
    }
    return ray;
}

void interp_query_begin(interp_query *q, const bvh_record *scene, uint32_t flags, uint32_t mask, const float ray[8])
{
    *q = (interp_query){scene,
                        flags,
                        mask,
                        {ray[0], ray[1], ray[2]},
                        ray[3],
                        {ray[4], ray[5], ray[6]},
                        .committed.t = ray[7],
                        .phase = QUERY_BEGUN,
                        .instance = 1};
    q->searching = scene && ray[3] <= ray[7] && (ray[4] != 0 || ray[5] != 0 || ray[6] != 0);
    for (int k = 0; k < 3; k++)
        q->searching &= isfinite(q->origin[k]) && isfinite(q->direction[k]);
}

static bool meets_box(const interp_query *q, const object_ray *ray, const bvh_primitive *box)
{
    float enter = q->t_min, exit = q->committed.t;
    for (int k = 0; k < 3; k++) {
        float low = box->p[0][k] - ray->origin[k], high = box->p[1][k] - ray->origin[k],
              inverse = 1 / ray->direction[k];
        if (fabsf(inverse * ray->direction[ray->major]) < 0x1p39f) {
            float near = (inverse < 0 ? high : low) * inverse, far = (inverse < 0 ? low : high) * inverse;
            enter = fmaxf(enter, fmaf(fabsf(near), -BVH_BOX_SLACK, near));
            exit = fminf(exit, fmaf(fabsf(far), BVH_BOX_SLACK, far));
        } else if (!(low <= 0 && 0 <= high)) {
            return false;
        }
    }
    return enter <= exit;
}

/* In the plane across the ray, whether the ray is to the left of the edge. A ray that is exactly on it counts as moved
 * a little along x, and far less along y. `weight` is twice the area that they span. */
static bool is_left_of(const float from[3], const float to[3], float *weight)
{
    double exact = (double)from[0] * to[1] - (double)from[1] * to[0];
    *weight = from[0] * to[1] - from[1] * to[0];
    if (*weight == 0)
        *weight = (float)exact;
    return exact != 0 ? exact > 0 : from[1] != to[1] ? from[1] > to[1] : from[0] < to[0];
}

static bool meets_triangle(const interp_query *q, const object_ray *ray, interp_hit *hit)
{
    static const int corners[2][3] = {{0, 1, 2}, {2, 1, 3}};
    float points[3][3], weights[3], along = ray->direction[ray->major];
    for (int i = 0; i < 3; i++) {
        const float *p = hit->leaf->p[corners[hit->second][i]];
        points[i][2] = p[ray->major] - ray->origin[ray->major];
        for (int k = 0; k < 2; k++) {
            int axis = (ray->major + 1 + k) % 3;
            points[i][k] = fmaf(-ray->direction[axis] / along, points[i][2], p[axis] - ray->origin[axis]);
        }
    }
    int lefts = 0;
    for (int i = 0; i < 3; i++)
        lefts += is_left_of(points[(i + 1) % 3], points[(i + 2) % 3], &weights[i]);
    if (lefts % 3)
        return false;
    float sum = weights[0] + weights[1] + weights[2], z = points[0][2];
    for (int i = 0; i < 3; i++) {
        weights[i] = fabsf(weights[i] / sum);
        z = i ? fmaf(weights[i], points[i][2] - points[0][2], z) : z;
    }
    uint32_t turn = hit->leaf->tag >> (BVH_TURN_SHIFT + 2 * hit->second) & 3;
    bool clockwise = (lefts == 0) != (along < 0);
    hit->front = clockwise != !!(hit->instance->tag >> BVH_FLAGS_SHIFT & RF_INSTANCE_FRONT_COUNTERCLOCKWISE);
    hit->barycentrics[0] = weights[(1 + turn) % 3];
    hit->barycentrics[1] = weights[(2 + turn) % 3];
    hit->t = z / along;
    return q->t_min < hit->t && hit->t < q->committed.t;
}

/* Each level cuts a triangle into four. The curve goes through the one at its vertex 0, the middle one, and those at
 * its vertices 1 and 2; in each, it starts at vertex 0 and ends at vertex 2. The weights are those of the centre of the
 * small triangle that is hit, scaled to whole numbers, so it is never on a cut. */
static uint32_t place_on_curve(uint32_t level, const float barycentrics[2])
{
    const int32_t side = 1 << level, sum = 3 * side;
    const float u = barycentrics[0] * (float)side, v = barycentrics[1] * (float)side;
    const int32_t row = RF_MIN((int32_t)v, side - 1), column = RF_MIN((int32_t)u, side - 1 - row);
    const int32_t thirds = row + column < side - 1 && (u - floorf(u)) + (v - floorf(v)) >= 1 ? 2 : 1;
    struct weights {
        int32_t of[3];
    } at = {{sum - 3 * (row + column) - 2 * thirds, 3 * column + thirds, 3 * row + thirds}};
    uint32_t place = 0;
    for (uint32_t i = 0; i < level; i++) {
        const int32_t a = 2 * at.of[0], b = 2 * at.of[1], c = 2 * at.of[2];
        const struct weights within[] = {
            {{a - sum, b, c}}, {{sum - b, sum - a, sum - c}}, {{a, b - sum, c}}, {{b, a, c - sum}}};
        const uint32_t child = a > sum ? 0 : b > sum ? 2 : c > sum ? 3 : 1;
        at = within[child];
        place = 4 * place + child;
    }
    return place;
}

typedef enum opacity { TRANSPARENT, OPAQUE, NON_OPAQUE } opacity;

/* What the geometry or its micromap says, before any flag forces it. */
static opacity own_opacity(interp_query *q, const interp_hit *hit)
{
    const uint32_t tag = hit->leaf->tag, instance_flags = hit->instance->tag >> BVH_FLAGS_SHIFT;
    const bool has_micromap = tag & BVH_MICROMAP && !(instance_flags & RF_INSTANCE_DISABLE_MICROMAPS);
    q->ignored_micromap |= has_micromap && !q->micromaps;
    if (!has_micromap || !q->micromaps)
        return tag & BVH_OPAQUE ? OPAQUE : NON_OPAQUE;
    const uint32_t bits = tag >> BVH_BITS_SHIFT & 3;
    const uint32_t first = bits * place_on_curve(tag >> BVH_LEVEL_SHIFT & 15, hit->barycentrics);
    const uint8_t *states = (const uint8_t *)hit->leaf + hit->leaf->micromap;
    const uint32_t state = states[first / 8] >> first % 8 & ((1u << bits) - 1);
    const bool two_states = q->flags & RAY_FORCE_TWO_STATES || instance_flags & RF_INSTANCE_FORCE_TWO_STATES;
    if (state & MICROMAP_UNKNOWN && !two_states)
        return NON_OPAQUE;
    return state & MICROMAP_OPAQUE ? OPAQUE : TRANSPARENT;
}

static bool is_opaque(const interp_query *q, const interp_hit *hit, opacity own)
{
    uint32_t instance_flags = hit->instance->tag >> BVH_FLAGS_SHIFT;
    if (q->flags & (RAY_FORCE_OPAQUE | RAY_FORCE_NON_OPAQUE))
        return q->flags & RAY_FORCE_OPAQUE;
    if (instance_flags & (RF_INSTANCE_FORCE_OPAQUE | RF_INSTANCE_FORCE_NON_OPAQUE))
        return instance_flags & RF_INSTANCE_FORCE_OPAQUE;
    return own == OPAQUE;
}

bool interp_hit_is_procedural(const interp_hit *hit)
{
    return hit->leaf && (hit->leaf->tag & 0xff) == BVH_BOX;
}

/* The hit has its instance, its record and its half, which may be no primitive at all. */
static bool is_candidate(interp_query *q, const object_ray *ray, interp_hit *hit)
{
    if ((hit->leaf->tag & 0xff) > BVH_LAST_LEAF || (hit->second && !(hit->leaf->tag & BVH_PAIR)))
        return false;
    const bool is_box = interp_hit_is_procedural(hit);
    if (q->flags & (is_box ? RAY_SKIP_PROCEDURAL : RAY_SKIP_TRIANGLES))
        return false;
    if (is_box ? !meets_box(q, ray, hit->leaf) : !meets_triangle(q, ray, hit))
        return false;
    const opacity own = own_opacity(q, hit);
    hit->non_opaque = !is_opaque(q, hit, own);
    if (own == TRANSPARENT || q->flags & (hit->non_opaque ? RAY_CULL_NON_OPAQUE : RAY_CULL_OPAQUE))
        return false;
    return is_box || hit->instance->tag >> BVH_FLAGS_SHIFT & RF_INSTANCE_CULL_DISABLE ||
           !(q->flags & (hit->front ? RAY_CULL_FRONT : RAY_CULL_BACK));
}

static const bvh_record *record_at(const interp_query *q, uint32_t offset)
{
    return q->scene + offset / sizeof(bvh_record);
}

static bool find_candidate(interp_query *q)
{
    for (; q->searching && q->instance <= q->scene->header.records; q->instance++, q->primitive = 0) {
        const bvh_instance *instance = &q->scene[q->instance].instance;
        if ((instance->tag & 0xff) != BVH_INSTANCE || !(instance->tag >> BVH_MASK_SHIFT & q->mask))
            continue;
        object_ray ray = ray_in(q, instance);
        const bvh_record *level = record_at(q, instance->level);
        while (q->searching && q->primitive / 2 < record_at(q, instance->placement)->placement.records) {
            interp_hit hit = {instance, &level[q->primitive / 2].primitive, q->primitive % 2};
            q->primitive++;
            if (!is_candidate(q, &ray, &hit))
                continue;
            q->candidate = hit;
            if (hit.non_opaque || interp_hit_is_procedural(&hit))
                return true;
            interp_query_commit(q, NULL);
        }
    }
    q->searching = false;
    return false;
}

bool interp_query_proceed(interp_query *q)
{
    const bool found = find_candidate(q);
    if (q->phase == QUERY_BEGUN || q->phase == QUERY_AT_CANDIDATE)
        q->phase = found ? QUERY_AT_CANDIDATE : QUERY_FINISHED;
    return found;
}

void interp_query_abort(interp_query *q)
{
    q->searching = false;
    if (q->phase != QUERY_NEW)
        q->phase = QUERY_ABORTED;
}

bool interp_query_in_range(const interp_query *q, float t)
{
    return q->t_min <= t && t <= q->committed.t;
}

void interp_query_commit(interp_query *q, const float *t)
{
    float at = t ? *t : q->candidate.t;
    if (!q->candidate.leaf || interp_hit_is_procedural(&q->candidate) != (t != NULL) || !interp_query_in_range(q, at))
        return;
    q->committed = q->candidate;
    q->committed.t = at;
    q->searching &= !(q->flags & RAY_ACCEPT_FIRST);
}

uint32_t interp_query_get(const interp_query *q, rf_sysval_id what, uint32_t component, bool committed)
{
    static const bvh_record blank;
    const interp_hit *hit = committed ? &q->committed : &q->candidate;
    const bvh_instance *instance = hit->leaf ? hit->instance : &blank.instance;
    const bvh_placement *placement = &(hit->leaf ? record_at(q, instance->placement) : &blank)->placement;
    const bvh_primitive *leaf = hit->leaf ? hit->leaf : &blank.primitive;
    switch (what) {
    case RF_SV_ray_flags: return q->flags;
    case RF_SV_ray_t_min: return rf_float_bits(q->t_min);
    case RF_SV_world_ray_origin: return rf_float_bits(q->origin[component]);
    case RF_SV_world_ray_direction: return rf_float_bits(q->direction[component]);
    case RF_SV_object_ray_origin: return rf_float_bits(ray_in(q, instance).origin[component]);
    case RF_SV_object_ray_direction: return rf_float_bits(ray_in(q, instance).direction[component]);
    case RF_SV_object_to_world: return rf_float_bits(placement->object_to_world[component]);
    case RF_SV_world_to_object: return rf_float_bits(instance->world_to_object[component]);
    case RF_SV_instance_id: return placement->id;
    case RF_SV_instance_index: return placement->index;
    case RF_SV_hit_group_offset: return instance->hit_group_offset;
    case RF_SV_geometry_index: return leaf->geometry;
    case RF_SV_primitive_index: return leaf->primitive + hit->second;
    case RF_SV_hit_kind: return hit->front ? RAY_KIND_FRONT : RAY_KIND_BACK;
    case RF_SV_hit_status:
        if (committed)
            return !hit->leaf                      ? RAY_COMMITTED_NOTHING
                   : interp_hit_is_procedural(hit) ? RAY_COMMITTED_PROCEDURAL
                                                   : RAY_COMMITTED_TRIANGLE;
        return interp_hit_is_procedural(hit) ? RAY_CANDIDATE_PROCEDURAL : RAY_CANDIDATE_TRIANGLE;
    case RF_SV_hit_t: return rf_float_bits(hit->t);
    case RF_SV_hit_barycentrics: return rf_float_bits(hit->barycentrics[component]);
    case RF_SV_hit_front_face: return hit->front;
    case RF_SV_hit_non_opaque: return hit->non_opaque;
    default: return 0;
    }
}
