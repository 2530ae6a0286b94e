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

static bool is_opaque(const interp_query *q, const interp_hit *hit)
{
    uint32_t instance_flags = hit->instance->tag >> BVH_FLAGS_SHIFT;
    if (q->flags & (RAY_FORCE_OPAQUE | RAY_FORCE_NON_OPAQUE))
        return q->flags & RAY_FORCE_OPAQUE;
    if (instance_flags & (RF_INSTANCE_FORCE_OPAQUE | RF_INSTANCE_FORCE_NON_OPAQUE))
        return instance_flags & RF_INSTANCE_FORCE_OPAQUE;
    return hit->leaf->tag & BVH_OPAQUE;
}

bool interp_hit_is_procedural(const interp_hit *hit)
{
    return hit->leaf && (hit->leaf->tag & 0xff) == BVH_BOX;
}

/* The hit has its instance, its record and its half, which may be no primitive at all. */
static bool is_candidate(const interp_query *q, const object_ray *ray, interp_hit *hit)
{
    if ((hit->leaf->tag & 0xff) > BVH_LAST_LEAF || (hit->second && !(hit->leaf->tag & BVH_PAIR)))
        return false;
    hit->non_opaque = !is_opaque(q, hit);
    if (q->flags & (hit->non_opaque ? RAY_CULL_NON_OPAQUE : RAY_CULL_OPAQUE))
        return false;
    if (interp_hit_is_procedural(hit))
        return !(q->flags & RAY_SKIP_PROCEDURAL) && meets_box(q, ray, hit->leaf);
    if (q->flags & RAY_SKIP_TRIANGLES || !meets_triangle(q, ray, hit))
        return false;
    return hit->instance->tag >> BVH_FLAGS_SHIFT & RF_INSTANCE_CULL_DISABLE ||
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
