/* Seeded scenes and rays for the tests of ray tracing, and a way to trace them with shaders/rays/probe.hlsl. */
#ifndef TEST_GRAPHICS_SCENES_H
#define TEST_GRAPHICS_SCENES_H

#include "support/compute.h"

typedef struct test_ray {
    float origin[3], t_min, direction[3], t_max;
    uint32_t flags, mask;
    uint32_t accept_mask; /* which of the candidates are committed */
} test_ray;

typedef struct test_hit {
    uint32_t status, instance, instance_id, hit_group_offset, geometry, primitive, front, candidates, candidate_sum;
    float t, barycentrics[2], origin[3], direction[3], matrices;
} test_hit;

enum { TEST_MOST_MESHES = 8 };

/* Instance i is of mesh i % mesh_count; its `blas` is not set. */
typedef struct test_scene {
    uint32_t mesh_count, instance_count;
    rf_blas_desc meshes[TEST_MOST_MESHES];
    rf_instance *instances;
} test_scene;

float test_uniform(uint64_t *seed, float low, float high);

/* A closed, indexed surface around the origin, of 4 * rings * rings triangles, at a distance of 1 to 1 + bumps. */
rf_geometry *test_closed_mesh(rf_job *job, uint64_t *seed, uint32_t rings, float bumps);

/* Unindexed triangles within 1 of the origin, of very different sizes. */
rf_geometry *test_soup(rf_job *job, uint64_t *seed, uint32_t count);

/* Adds a mesh of these geometries. */
void test_add_mesh(rf_job *job, test_scene *scene, rf_geometry *const *geometries, uint32_t count);

/* Instances that are visible to all rays: with a seed, turned, scaled and strewn within `spread`; else in place. */
void test_place(rf_job *job, test_scene *scene, uint64_t *seed, uint32_t count, float spread);

/* Rays between points within `spread`, with no flags. Some run along an axis, and some end early. */
test_ray *test_rays(rf_job *job, uint64_t *seed, uint32_t count, float spread);

/* Makes every other run of 32 rays a narrow beam around its first, which a CPU traces as a packet. In half of the beams
 * the rays keep their own flags, masks and intervals. */
void test_bundle(uint64_t *seed, test_ray *rays, uint32_t count);

test_hit *test_trace(rf_job *job, const test_target *target, const test_scene *scene, const test_ray *rays,
                     uint32_t count);

#endif
