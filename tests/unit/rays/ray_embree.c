/* Closest hits on cpu and ref against Embree. REFRACT_TEST_RAYS sets how many rays cpu traces in all. */
#include "support/graphics/scenes.h"

#include <embree3/rtcore.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static RTCScene new_scene(RTCDevice device)
{
    RTCScene scene = rtcNewScene(device);
    rtcSetSceneFlags(scene, RTC_SCENE_FLAG_ROBUST);
    return scene;
}

static void attach(RTCScene scene, RTCGeometry geometry)
{
    rtcCommitGeometry(geometry);
    rtcAttachGeometry(scene, geometry);
    rtcReleaseGeometry(geometry);
}

static RTCScene build_mesh(RTCDevice device, const rf_blas_desc *mesh)
{
    RTCScene scene = new_scene(device);
    for (uint32_t i = 0; i < mesh->geometry_count; i++) {
        const rf_geometry *from = mesh->geometries[i];
        uint32_t corners = from->indices ? from->index_count : from->vertex_count;
        RTCGeometry g = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_TRIANGLE);
        memcpy(rtcSetNewGeometryBuffer(g, RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3, 12, from->vertex_count),
               from->vertices, 12 * (size_t)from->vertex_count);
        uint32_t *indices = rtcSetNewGeometryBuffer(g, RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT3, 12, corners / 3);
        for (uint32_t k = 0; k < corners; k++)
            indices[k] = from->indices ? ((const uint32_t *)from->indices)[k] : k;
        attach(scene, g);
    }
    rtcCommitScene(scene);
    return scene;
}

static RTCScene build_scene(RTCDevice device, const test_scene *from)
{
    RTCScene scene = new_scene(device), meshes[TEST_MOST_MESHES];
    for (uint32_t i = 0; i < from->mesh_count; i++)
        meshes[i] = build_mesh(device, &from->meshes[i]);
    for (uint32_t i = 0; i < from->instance_count; i++) {
        RTCGeometry g = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_INSTANCE);
        rtcSetGeometryInstancedScene(g, meshes[i % from->mesh_count]);
        rtcSetGeometryTransform(g, 0, RTC_FORMAT_FLOAT3X4_ROW_MAJOR, from->instances[i].transform);
        attach(scene, g);
    }
    rtcCommitScene(scene);
    for (uint32_t i = 0; i < from->mesh_count; i++)
        rtcReleaseScene(meshes[i]);
    return scene;
}

static struct RTCRayHit trace(RTCScene scene, const test_ray *r)
{
    struct RTCIntersectContext context;
    rtcInitIntersectContext(&context);
    struct RTCRayHit q = {{r->origin[0], r->origin[1], r->origin[2], r->t_min, r->direction[0], r->direction[1],
                           r->direction[2], 0, r->t_max, UINT32_MAX},
                          {.geomID = RTC_INVALID_GEOMETRY_ID}};
    rtcIntersect1(scene, &context, &q);
    return q;
}

static bool same_primitive(const test_hit *got, const struct RTCRayHit *want)
{
    if (!got->status || want->hit.geomID == RTC_INVALID_GEOMETRY_ID)
        return !got->status && want->hit.geomID == RTC_INVALID_GEOMETRY_ID;
    return got->instance == want->hit.instID[0] && got->geometry == want->hit.geomID &&
           got->primitive == want->hit.primID;
}

/* A tie is a ray for which Embree too gives our answer once the origin moves by a few roundings. */
static bool is_tie(RTCScene scene, const test_ray *ray, const test_hit *got, float spread)
{
    uint64_t seed = 1;
    for (int attempt = 0; attempt < 200; attempt++) {
        test_ray moved = *ray;
        for (int k = 0; k < 3; k++)
            moved.origin[k] += test_uniform(&seed, -1e-6f, 1e-6f) * spread;
        struct RTCRayHit want = trace(scene, &moved);
        if (same_primitive(got, &want))
            return true;
    }
    return false;
}

/* Errors in t and in the barycentrics grow as the ray grazes the triangle, and as the triangle shrinks. */
static void check_hit(const test_hit *got, const struct RTCRayHit *want, float spread)
{
    const float *d = got->direction, normal[3] = {want->hit.Ng_x, want->hit.Ng_y, want->hit.Ng_z};
    float speed = hypotf(hypotf(d[0], d[1]), d[2]), area = hypotf(hypotf(normal[0], normal[1]), normal[2]);
    float facing = (d[0] * normal[0] + d[1] * normal[1] + d[2] * normal[2]) / (speed * area);
    float slip = 4e-6f * spread / fabsf(facing);
    assert_true(fabsf(got->t - want->ray.tfar) * speed < slip);
    assert_true(hypotf(got->barycentrics[0] - want->hit.u, got->barycentrics[1] - want->hit.v) < slip / area);
    assert_true(fabsf(facing) < 1e-3f || got->front == (facing < 0));
}

static void compare(rf_job *job, const test_target *target, uint32_t rays_each, uint32_t detail)
{
    static const uint32_t instance_counts[] = {1, 3, 40, 300};
    RTCDevice device = rtcNewDevice("threads=1");
    size_t hit_count = 0, ties = 0;
    for (size_t round = 0; round < RF_COUNT(instance_counts); round++) {
        uint64_t seed = 100 + round;
        test_scene scene = {0};
        rf_geometry *parts[] = {test_soup(job, &seed, detail * detail), test_closed_mesh(job, &seed, detail / 2, 0.1f)};
        test_add_mesh(job, &scene, parts, 2);
        test_add_mesh(job, &scene, (rf_geometry *[]){test_closed_mesh(job, &seed, detail, 0.4f)}, 1);
        test_add_mesh(job, &scene, (rf_geometry *[]){test_soup(job, &seed, 10 * detail)}, 1);
        float spread = 2 * cbrtf((float)instance_counts[round]);
        test_place(job, &scene, round ? &seed : NULL, instance_counts[round], spread - 1);
        test_ray *rays = test_rays(job, &seed, rays_each, spread);
        test_bundle(&seed, rays, rays_each);
        const test_hit *hits = test_trace(job, target, &scene, rays, rays_each);
        RTCScene theirs = build_scene(device, &scene);
        for (uint32_t i = 0; i < rays_each; i++) {
            struct RTCRayHit want = trace(theirs, &rays[i]);
            bool same = same_primitive(&hits[i], &want);
            if (!same && !is_tie(theirs, &rays[i], &hits[i], spread))
                fail_msg("scene %zu, ray %u: primitive %u at %g, not %u at %g", round, i, hits[i].primitive, hits[i].t,
                         want.hit.primID, want.ray.tfar);
            if (same && hits[i].status)
                check_hit(&hits[i], &want, spread);
            hit_count += hits[i].status;
            ties += !same;
        }
        rtcReleaseScene(theirs);
    }
    rtcReleaseDevice(device);
    size_t total = rays_each * RF_COUNT(instance_counts);
    print_message("%s: %zu rays, %zu hits, %zu ties\n", target->name, total, hit_count, ties);
    assert_in_range(hit_count, total / 3, total * 19 / 20);
    assert_in_range(ties, 0, 1 + total / 2000);
}

JOB_TEST(closest_hits_are_embrees)
{
    const char *asked = getenv("REFRACT_TEST_RAYS");
    compare(job, test_reference(32), 500, 6);
    for (const test_target *t = test_devices(); t->device; t++)
        if (strcmp(rf_device_describe(t->device)->name, "cpu") == 0)
            compare(job, t, (asked ? (uint32_t)strtoul(asked, NULL, 10) : 100000) / 4, 100);
}
