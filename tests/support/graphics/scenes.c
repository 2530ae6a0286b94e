/* Seeded scenes and rays. */
#include "support/graphics/scenes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

float test_uniform(uint64_t *seed, float low, float high)
{
    return low + (high - low) * (float)(test_random(seed) >> 40) * 0x1p-24f;
}

static rf_geometry *new_geometry(rf_job *job, const float *vertices, uint32_t count)
{
    return rf_memdup(job, RF_DESC(rf_geometry, .opaque = true, .vertices = vertices, .vertex_count = count),
                     sizeof(rf_geometry));
}

/* Each pole is one vertex, so half of the triangles that touch it are degenerate. */
rf_geometry *test_closed_mesh(rf_job *job, uint64_t *seed, uint32_t rings, float bumps)
{
    uint32_t around = 2 * rings, count = (rings + 1) * around;
    float *vertices = RF_NEW(job, float, 3 * (size_t)count);
    uint32_t *indices = RF_NEW(job, uint32_t, 6 * (size_t)rings * around), *next = indices;
    for (size_t i = 0; i < count; i++) {
        size_t ring = i / around;
        double down = M_PI * (double)ring / rings, turn = M_PI * (double)(i % around) / rings;
        double radius = 1 + test_uniform(seed, 0, bumps), across = radius * sin(down);
        vertices[3 * i] = (float)(across * cos(turn));
        vertices[3 * i + 1] = (float)(across * sin(turn));
        vertices[3 * i + 2] = (float)(radius * cos(down));
    }
    for (uint32_t i = 0; i < rings * around; i++) {
        uint32_t quad[4], start = (uint32_t)test_random(seed);
        for (uint32_t k = 0; k < 4; k++) {
            uint32_t ring = i / around + (k == 1 || k == 2);
            quad[k] = ring * around + (ring % rings ? (i + k / 2) % around : 0);
        }
        for (uint32_t k = 0; k < 6; k++) /* each triangle starts at any of its corners */
            *next++ = quad[(k / 3 * 2 + (k + (start >> k / 3 * 8 & 255)) % 3) % 4];
    }
    rf_geometry *geometry = new_geometry(job, vertices, count);
    geometry->indices = indices;
    geometry->index_count = (uint32_t)(next - indices);
    return geometry;
}

rf_geometry *test_soup(rf_job *job, uint64_t *seed, uint32_t count)
{
    float *vertices = RF_NEW(job, float, 9 * (size_t)count);
    for (size_t i = 0; i < count; i++) {
        float size = exp2f(test_uniform(seed, -6, -1));
        for (size_t k = 0; k < 9; k++)
            vertices[9 * i + k] =
                k < 3 ? test_uniform(seed, -0.5f, 0.5f) : vertices[9 * i + k % 3] + test_uniform(seed, -size, size);
    }
    return new_geometry(job, vertices, 3 * count);
}

void test_add_mesh(rf_job *job, test_scene *scene, rf_geometry *const *geometries, uint32_t count)
{
    assert_in_range(scene->mesh_count, 0, TEST_MOST_MESHES - 1);
    scene->meshes[scene->mesh_count++] = *RF_DESC(rf_blas_desc, .geometry_count = count,
                                                  .geometries = rf_memdup(job, geometries, count * sizeof(void *)));
}

void test_place(rf_job *job, test_scene *scene, uint64_t *seed, uint32_t count, float spread)
{
    scene->instance_count = count;
    scene->instances = RF_NEW(job, rf_instance, count);
    for (uint32_t i = 0; i < count; i++) {
        rf_instance *instance = &scene->instances[i];
        *instance = (rf_instance){{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0}, 0xffffff - i, 0xff, 3 * i};
        for (uint32_t k = 0; seed && k < 12; k++) { /* the diagonal dominates, so the matrix is far from singular */
            float sign = test_random(seed) & 1 ? -1 : 1;
            instance->transform[k] = k % 4 == 3 ? test_uniform(seed, -spread, spread)
                                     : k % 5    ? test_uniform(seed, -0.3f, 0.3f)
                                                : sign * test_uniform(seed, 0.8f, 2);
        }
    }
}

test_ray *test_rays(rf_job *job, uint64_t *seed, uint32_t count, float spread)
{
    test_ray *rays = RF_NEW(job, test_ray, count);
    for (test_ray *ray = rays; ray < rays + count; ray++) {
        uint64_t choice = test_random(seed);
        for (int k = 0; k < 3; k++) {
            ray->origin[k] = test_uniform(seed, -spread, spread);
            ray->direction[k] = test_uniform(seed, -spread, spread) / 2 - ray->origin[k];
            if (choice % 8 == 0 && k != (int)(choice >> 8 & 255) % 3)
                ray->direction[k] = choice >> (16 + k) & 1 ? -0.0f : 0;
        }
        ray->t_min = choice >> 20 & 3 ? 0 : test_uniform(seed, 0, 0.5f);
        ray->t_max = choice >> 22 & 3 ? INFINITY : test_uniform(seed, 0.5f, 2);
        ray->mask = 0xff;
    }
    return rays;
}

void test_bundle(uint64_t *seed, test_ray *rays, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        uint32_t run = i / 32;
        if (run % 2 || i % 32 == 0)
            continue;
        const test_ray *first = &rays[i - i % 32];
        float length = hypotf(hypotf(first->direction[0], first->direction[1]), first->direction[2]);
        float width = ldexpf(length, -5 - (int)(run % 19));
        if (run % 4)
            rays[i] = *first;
        for (int k = 0; k < 3; k++) {
            rays[i].origin[k] = first->origin[k] + (run % 3 == 0 ? 0 : test_uniform(seed, -width, width));
            rays[i].direction[k] = first->direction[k] + (run % 3 == 1 ? 0 : test_uniform(seed, -width, width));
        }
    }
}

/* Compiling the probe takes longer than most tests, so each target keeps its pipeline until the program ends. */
static struct probe {
    const test_target *target;
    rf_shader *shader;
    rf_pipeline *pipeline;
} probes[16];

static void destroy_probes(void)
{
    for (size_t i = 0; i < RF_COUNT(probes); i++) {
        rf_pipeline_destroy(probes[i].pipeline);
        rf_shader_destroy(probes[i].shader);
    }
}

static rf_pipeline *probe_for(const test_target *target)
{
    struct probe *p = probes;
    for (; p->target && p->target != target; p++)
        assert_true(p + 1 < probes + RF_COUNT(probes));
    if (!p->target) {
        rf_error error;
        if (p == probes)
            test_at_end(destroy_probes);
        *p = (struct probe){target, test_load_shader("shaders/rays/probe.dxil")};
        CHECK_OK(rf_pipeline_create(target->device, RF_DESC(rf_pipeline_desc, p->shader), &p->pipeline, &error), error);
    }
    return p->pipeline;
}

test_hit *test_trace(rf_job *job, const test_target *target, const test_scene *scene, const test_ray *rays,
                     uint32_t count)
{
    enum { TLAS, RAYS, HITS, MESHES };
    rf_device *device = target->device;
    rf_resource *made[MESHES + TEST_MOST_MESHES] = {0};
    rf_error error;
    for (uint32_t i = 0; i < scene->mesh_count; i++)
        CHECK_OK(rf_blas_create(device, &scene->meshes[i], &made[MESHES + i], &error), error);
    rf_instance *instances = rf_memdup(job, scene->instances, scene->instance_count * sizeof *instances);
    for (uint32_t i = 0; i < scene->instance_count; i++)
        instances[i].blas = made[MESHES + i % scene->mesh_count];
    CHECK_OK(
        rf_tlas_create(device, RF_DESC(rf_tlas_desc, "test", scene->instance_count, instances), &made[TLAS], &error),
        error);
    CHECK_OK(rf_resource_create(device, RF_DESC(rf_resource_desc, .size = count * sizeof *rays, .data = rays),
                                &made[RAYS], &error),
             error);
    CHECK_OK(
        rf_resource_create(device, RF_DESC(rf_resource_desc, .size = count * sizeof(test_hit)), &made[HITS], &error),
        error);

    rf_bindings *bindings;
    CHECK_OK(rf_bindings_create(device, &bindings, &error), error);
    for (uint32_t i = TLAS; i <= HITS; i++)
        CHECK_OK(
            rf_bind(bindings, i == HITS ? RF_CLASS_UAV : RF_CLASS_SRV, 0, i % HITS, RF_DESC(rf_view, made[i]), &error),
            error);
    const rf_dispatch_desc *all = RF_DESC(rf_dispatch_desc, bindings, {(count + 63) / 64, 1, 1}, .timeout_ms = 60000);
    CHECK_OK(rf_dispatch(probe_for(target), all, &error), error);
    test_hit *hits = RF_NEW(job, test_hit, count);
    CHECK_OK(rf_resource_read(made[HITS], 0, hits, count * sizeof *hits, &error), error);

    rf_bindings_destroy(bindings);
    for (size_t i = 0; i < RF_COUNT(made); i++)
        rf_resource_destroy(made[i]);
    return hits;
}
