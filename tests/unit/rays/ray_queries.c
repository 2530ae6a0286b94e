/* Ray queries: the generated traversal against the interpreter's brute force, and what DXR promises of both. */
#include "base/map.h"
#include "bvh/layout.h"
#include "support/graphics/scenes.h"

#include <math.h>
#include <string.h>

/* The stand-in for NVIDIA's driver has no ray queries. */
static bool uses_our_structures(const rf_device_info *info)
{
    return strcmp(info->name, "vulkan") != 0 || strstr(info->description, "as nvidia");
}

/* The devices that use our own structures, at their default wave size. A driver rounds as it likes. */
#define FOR_OUR_DEVICES(t)                                      \
    for (const test_target *t = test_devices(); t->device; t++) \
        if (uses_our_structures(rf_device_describe(t->device)))

/* With ACCEPT_FIRST, which hit is found is not defined; nor, once a hit is committed, which candidates are seen. */
static uint32_t check_against_brute_force(rf_job *job, const test_scene *scene, const test_ray *rays, uint32_t count)
{
    const test_hit *want = test_trace(job, test_reference(32), scene, rays, count);
    FOR_OUR_DEVICES (t) {
        const test_hit *hits = t == test_devices() ? want : test_trace(job, t, scene, rays, count);
        for (uint32_t i = 0; i < count; i++) {
            test_hit got = hits[i];
            if (want[i].status && got.status && rays[i].flags & RAY_ACCEPT_FIRST)
                continue;
            if (want[i].status) {
                got.candidates = want[i].candidates;
                got.candidate_sum = want[i].candidate_sum;
            }
            if (memcmp((const void *)&got, (const void *)&want[i], sizeof got) != 0)
                fail_msg("%s, ray %u: instance %u primitive %u at %a after %u candidates, not %u %u at %a after %u",
                         t->name, i, got.instance, got.primitive, got.t, got.candidates, want[i].instance,
                         want[i].primitive, want[i].t, want[i].candidates);
        }
    }
    uint32_t hit_count = 0;
    for (uint32_t i = 0; i < count; i++)
        hit_count += want[i].status != 0;
    return hit_count;
}

static test_scene scene_of(rf_job *job, rf_geometry *geometry)
{
    test_scene scene = {0};
    test_add_mesh(job, &scene, &geometry, 1);
    test_place(job, &scene, NULL, 1, 0);
    return scene;
}

/* Boxes as probe.hlsl expects them; one is flat, and one has no end. */
static rf_geometry *slices(rf_job *job, uint64_t *seed, bool opaque)
{
    enum { COUNT = 4 };
    float *boxes = RF_NEW(job, float, 6 * (size_t)COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        float wide = i == 3 ? INFINITY : test_uniform(seed, 1, 1.5f),
              thick = i ? test_uniform(seed, 0.1f, 0.7f) : 0.01f;
        memcpy(boxes + 6 * i, (float[]){-1, -wide, (float)i - thick, 1, 1, (float)i + thick}, 6 * sizeof *boxes);
    }
    return rf_memdup(job, RF_DESC(rf_geometry, .opaque = opaque, .boxes = boxes, .box_count = COUNT),
                     sizeof(rf_geometry));
}

JOB_TEST(every_flag_agrees_with_brute_force)
{
    enum { RAYS = 12000 };
    uint64_t seed = 1;
    test_scene scene = {0};
    rf_geometry *mixed[] = {test_closed_mesh(job, &seed, 5, 0.5f), test_soup(job, &seed, 60), test_soup(job, &seed, 1)};
    mixed[0]->opaque = false;
    test_add_mesh(job, &scene, mixed, 3);
    test_add_mesh(job, &scene, (rf_geometry *[]){test_closed_mesh(job, &seed, 7, 0.2f)}, 1);
    test_add_mesh(job, &scene, (rf_geometry *[]){slices(job, &seed, true)}, 1);
    test_add_mesh(job, &scene, (rf_geometry *[]){slices(job, &seed, false)}, 1);
    test_add_mesh(job, &scene, (rf_geometry *[]){test_soup(job, &seed, 0)}, 1);
    test_place(job, &scene, &seed, 24, 4);
    for (uint32_t i = 0; i < scene.instance_count; i++) {
        scene.instances[i].mask = (uint32_t)test_random(&seed) & 0xff;
        scene.instances[i].flags = i % 12;
    }
    static const uint32_t opacities[] = {0, RAY_FORCE_OPAQUE, RAY_FORCE_NON_OPAQUE, RAY_CULL_OPAQUE,
                                         RAY_CULL_NON_OPAQUE};
    static const uint32_t culls[] = {0, RAY_CULL_BACK, RAY_CULL_FRONT, RAY_SKIP_TRIANGLES, RAY_SKIP_PROCEDURAL};
    test_ray *rays = test_rays(job, &seed, RAYS, 6);
    for (uint32_t i = 0; i < RAYS; i++) {
        rays[i].flags = opacities[i % 5] | culls[i / 5 % 5] | (i % 7 ? 0 : RAY_ACCEPT_FIRST);
        rays[i].mask = (uint32_t)test_random(&seed);
        rays[i].accept_mask = i % 3 ? (uint32_t)test_random(&seed) : 0;
    }
    test_bundle(&seed, rays, RAYS);
    assert_in_range(check_against_brute_force(job, &scene, rays, RAYS), RAYS / 5, RAYS * 4 / 5);
}

/* Far from the origin, tiny, huge, and seen from afar: the boxes' margins have to cover each. */
JOB_TEST(any_scale_agrees_with_brute_force)
{
    enum { RAYS = 2000 };
    static const float placings[][3] = {{1, 30000, 1}, {0x1p-40f, 0, 1}, {0x1p40f, 0, 1}, {1, 0, 3000}};
    uint64_t seed = 2;
    for (size_t p = 0; p < RF_COUNT(placings); p++) {
        float scale = placings[p][0], shift = placings[p][1], away = placings[p][2];
        rf_geometry *mesh = test_closed_mesh(job, &seed, 12, 0.3f);
        mesh->transform = (float[]){scale, 0, 0, shift, 0, scale, 0, shift, 0, 0, scale, shift};
        mesh->opaque = false;
        test_scene scene = scene_of(job, mesh);
        test_ray *rays = test_rays(job, &seed, RAYS, 2);
        for (test_ray *ray = rays; ray < rays + RAYS; ray++) {
            for (int k = 0; k < 3; k++)
                ray->origin[k] = (ray->origin[k] - (away - 1) * ray->direction[k]) * scale + shift;
            ray->t_min = 0;
            ray->t_max = INFINITY;
            ray->accept_mask = (ray - rays) % 2 ? UINT32_MAX : 0;
            ray->flags = (ray - rays) / 64 % 3 ? RAY_FORCE_OPAQUE : 0;
        }
        test_bundle(&seed, rays, RAYS);
        assert_in_range(check_against_brute_force(job, &scene, rays, RAYS), RAYS / 5, RAYS * 3 / 4);
    }
}

/* Sizes in geometric progression make the deepest tree, and a ray through them all the fullest stack. */
JOB_TEST(the_deepest_tree_loses_no_candidate)
{
    enum { LAYERS = 110, COPIES = 9, COUNT = LAYERS * COPIES };
    float *corners = RF_NEW(job, float, 9 * (size_t)COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        float size = ldexpf(1, (int)(i / COPIES) - LAYERS / 2);
        memcpy(corners + 9 * i, (float[]){-size, -size, size, -size, 2 * size, size, 2 * size, -size, size}, 36);
    }
    test_scene scene = scene_of(job, RF_DESC(rf_geometry, .vertices = corners, .vertex_count = 3 * COUNT));
    test_place(job, &scene, NULL, 70, 0);
    const test_ray ray = {.direction = {0, 0, 1}, .t_max = INFINITY, .mask = 1};
    FOR_OUR_DEVICES (t)
        assert_int_equal(test_trace(job, t, &scene, &ray, 1)->candidates, 70 * COUNT);
}

/* Rays aim at the vertices and edges. From inside, each crosses the surface an odd number of times; so none slips
 * between two triangles, and none hits both. */
JOB_TEST(a_closed_mesh_is_watertight)
{
    uint64_t seed = 3;
    FOR_OUR_DEVICES (t) {
        bool fast = strcmp(rf_device_describe(t->device)->name, "cpu") == 0;
        uint32_t count = fast ? 200000 : 3000;
        rf_geometry *mesh = test_closed_mesh(job, &seed, fast ? 100 : 8, 0.2f);
        const float(*vertices)[3] = mesh->vertices;
        const uint32_t *indices = mesh->indices;
        mesh->opaque = false;
        test_scene scene = scene_of(job, mesh);
        test_ray *rays = test_rays(job, &seed, count, 0.3f);
        for (uint32_t i = 0; i < count; i++) {
            uint32_t corner = (uint32_t)(test_random(&seed) % mesh->index_count);
            const float *from = vertices[indices[corner]], *to = vertices[indices[corner / 3 * 3 + (corner + 1) % 3]];
            float along = i % 2 ? 0 : test_uniform(&seed, 0, 1);
            for (int k = 0; k < 3; k++) {
                rays[i].origin[k] *= i % 3 != 0;
                rays[i].direction[k] = from[k] + along * (to[k] - from[k]) - rays[i].origin[k];
            }
            rays[i].t_min = 0;
            rays[i].t_max = INFINITY;
        }
        const test_hit *hits = test_trace(job, t, &scene, rays, count);
        for (uint32_t i = 0; i < count; i++)
            if (hits[i].candidates % 2 == 0)
                fail_msg("%s: ray %u crosses the surface %u times", t->name, i, hits[i].candidates);
        mesh->opaque = true;
        test_bundle(&seed, rays, count);
        hits = test_trace(job, t, &scene, rays, count);
        for (uint32_t i = 0; i < count; i++)
            assert_int_equal(hits[i].status, RAY_COMMITTED_TRIANGLE);
    }
}

JOB_TEST(a_point_on_a_shared_edge_or_vertex_belongs_to_one_triangle)
{
    enum { SIDE = 4, RAYS = 2 * 7 * 7 };
    float corners[SIDE * SIDE * 6][2];
    for (int i = 0; i < SIDE * SIDE * 6; i++) {
        int square = i / 6, column = square % SIDE, row = square / SIDE,
            corner = ((int[]){0, 1, 2, 0, 2, 3}[i % 6] + square % 3) % 4;
        corners[i][0] = (float)(column + (corner == 1 || corner == 2));
        corners[i][1] = (float)(row + (corner >= 2));
    }
    test_scene scene = scene_of(job, RF_DESC(rf_geometry, .vertices = corners, .vertex_count = RF_COUNT(corners),
                                             .vertex_format = RF_FORMAT_R32G32_FLOAT));
    test_ray rays[RAYS];
    for (int i = 0; i < RAYS; i++) {
        int column = i / 2 % 7, row = i / 14;
        float side = i % 2 ? -1 : 1;
        rays[i] =
            (test_ray){{0.5f * (float)(1 + column), 0.5f * (float)(1 + row), side}, 0, {0, 0, -side}, 2, .mask = 1};
    }
    FOR_OUR_DEVICES (t) {
        const test_hit *hits = test_trace(job, t, &scene, rays, RAYS);
        for (int i = 0; i < RAYS; i++)
            assert_int_equal(hits[i].candidates, 1);
    }
}

/* Every number may be anything. A ray with a NaN hits nothing, and the rest of the scene is still there. */
JOB_TEST(nan_and_infinity_neither_hang_nor_hide_the_rest)
{
    enum { RAYS = 1500, TRIANGLES = 300 };
    static const float odd[] = {NAN, INFINITY, -INFINITY, 3e38f, -3e38f, 1e-42f, 0};
    uint64_t seed = 4;
    rf_geometry *soup = test_soup(job, &seed, TRIANGLES);
    test_scene scene = {0};
    test_add_mesh(job, &scene, (rf_geometry *[]){soup, test_closed_mesh(job, &seed, 4, 0)}, 2);
    test_place(job, &scene, NULL, 1 + 2 * RF_COUNT(odd), 0);
    for (size_t i = 0; i < TRIANGLES; i += 3)
        ((float *)soup->vertices)[9 * i + test_random(&seed) % 9] = odd[i % RF_COUNT(odd)];
    for (size_t i = 0; i < 2 * RF_COUNT(odd); i++)
        scene.instances[1 + i].transform[i % 2 ? 5 : 7] = odd[i / 2];
    test_ray *rays = test_rays(job, &seed, RAYS, 0.4f);
    test_bundle(&seed, rays, RAYS);
    for (size_t i = 0; i < RAYS; i++) {
        float numbers[8];
        rays[i].t_min = 0;
        rays[i].t_max = INFINITY;
        memcpy(numbers, &rays[i], sizeof numbers);
        if (i % 2 && i < RAYS / 2)
            numbers[i / 2 % 8] = odd[i / 16 % RF_COUNT(odd)];
        memcpy(&rays[i], numbers, sizeof numbers);
    }
    FOR_OUR_DEVICES (t) {
        const test_hit *hits = test_trace(job, t, &scene, rays, RAYS);
        for (size_t i = 0; i < RAYS; i++)
            if (i % 2 == 0 || i >= RAYS / 2 || isnan(odd[i / 16 % RF_COUNT(odd)]))
                assert_int_equal(hits[i].status, i % 2 == 0 || i >= RAYS / 2);
    }
}

/* The triangle (0, 0), (0, 1), (1, 0), at z = 1 where the format has a z. A fourth channel may overlap the next vertex.
 */
JOB_TEST(every_vertex_format_is_read)
{
    static const struct {
        rf_format format;
        uint32_t stride, channels, bytes, one;
    } formats[] = {
        {RF_FORMAT_R32G32B32_FLOAT, 16, 3, 4, 0x3f800000}, {RF_FORMAT_R32G32_FLOAT, 8, 2, 4, 0x3f800000},
        {RF_FORMAT_R16G16B16A16_FLOAT, 6, 3, 2, 0x3c00},   {RF_FORMAT_R16G16_FLOAT, 4, 2, 2, 0x3c00},
        {RF_FORMAT_R16G16B16A16_SNORM, 8, 3, 2, 0x7fff},   {RF_FORMAT_R16G16_SNORM, 4, 2, 2, 0x7fff},
        {RF_FORMAT_R16G16B16A16_UNORM, 6, 3, 2, 0xffff},   {RF_FORMAT_R16G16_UNORM, 4, 2, 2, 0xffff},
        {RF_FORMAT_R8G8B8A8_UNORM, 3, 3, 1, 0xff},         {RF_FORMAT_R8G8_UNORM, 2, 2, 1, 0xff},
        {RF_FORMAT_R8G8B8A8_SNORM, 4, 3, 1, 0x7f},         {RF_FORMAT_R8G8_SNORM, 2, 2, 1, 0x7f},
        {RF_FORMAT_R10G10B10A2_UNORM, 4, 3, 0, 0x3ff},
    };
    const test_ray ray = {{0.5f, 0.25f, -1}, 0, {0, 0, 1}, 9, .mask = 1};
    for (size_t f = 0; f < RF_COUNT(formats); f++) {
        uint8_t bytes[64] = {0};
        uint32_t width = formats[f].bytes ? 8 * formats[f].bytes : 10;
        for (uint32_t vertex = 0; vertex < 3; vertex++)
            for (uint32_t bit = 0; bit < formats[f].channels * width; bit++)
                if ((bit / width == 2 || bit / width == 2 - vertex) && formats[f].one >> bit % width & 1)
                    bytes[vertex * formats[f].stride + bit / 8] |= (uint8_t)(1 << bit % 8);
        test_scene scene = scene_of(job, RF_DESC(rf_geometry, true, bytes, 3, formats[f].stride, formats[f].format));
        const test_hit *hit = test_trace(job, test_reference(32), &scene, &ray, 1);
        assert_true(hit->front && hit->t == (float)formats[f].channels - 1);
        assert_true(hit->barycentrics[0] == 0.25f && hit->barycentrics[1] == 0.5f);
    }
}

static rf_resource *build_scene(rf_device *device, const test_scene *scene, rf_resource **blas)
{
    rf_error error;
    rf_resource *tlas;
    CHECK_OK(rf_blas_create(device, &scene->meshes[0], blas, &error), error);
    scene->instances[0].blas = *blas;
    CHECK_OK(rf_tlas_create(device, RF_DESC(rf_tlas_desc, NULL, 1, scene->instances), &tlas, &error), error);
    return tlas;
}

JOB_TEST(threads_do_not_change_the_structure)
{
    uint64_t seed = 5;
    test_scene scene = scene_of(job, test_soup(job, &seed, 40000));
    uint64_t hashes[2];
    for (uint32_t i = 0; i < 2; i++) {
        rf_device *device;
        rf_resource *blas;
        rf_error error;
        CHECK_OK(rf_device_open(RF_DESC(rf_device_desc, "ref", .threads = 1 + 6 * i), &device, &error), error);
        rf_resource *tlas = build_scene(device, &scene, &blas);
        size_t size = rf_resource_describe(tlas)->size;
        void *bytes = rf_alloc(job, size);
        CHECK_OK(rf_resource_read(tlas, 0, bytes, size, &error), error);
        assert_in_range(size, 40000 * sizeof(bvh_record), 50000 * sizeof(bvh_record));
        hashes[i] = rf_hash_bytes(0, bytes, size);
        rf_resource_destroy(tlas);
        rf_resource_destroy(blas);
        rf_device_close(device);
    }
    assert_int_equal(hashes[0], hashes[1]);
}

JOB_TEST(bad_structures_are_refused)
{
    rf_device *device = test_reference(32)->device;
    const float floats[12] = {0};
    const rf_geometry *triangle = RF_DESC(rf_geometry, .vertices = floats, .vertex_count = 3);
    const struct {
        const rf_geometry *second;
        const char *text;
    } bad[] = {
        {RF_DESC(rf_geometry, .vertices = floats, .vertex_count = 4), "geometry 1 has 4 vertices"},
        {RF_DESC(rf_geometry, .vertex_count = 3), "NULL"},
        {RF_DESC(rf_geometry, true, floats, 3, 8), "stride is 8"},
        {RF_DESC(rf_geometry, true, floats, 3, 0, RF_FORMAT_R32_UINT), "R32_UINT is not a vertex format"},
        {RF_DESC(rf_geometry, true, floats, 3, .indices = (uint32_t[]){0, 1, 3}, .index_count = 3), "index 2 is 3"},
        {RF_DESC(rf_geometry, .boxes = floats, .box_count = 1), "mixes triangles and boxes"},
    };
    rf_error error;
    rf_resource *blas, *refused;
    for (size_t i = 0; i < RF_COUNT(bad); i++) {
        const rf_geometry *both[] = {triangle, bad[i].second};
        CHECK_FAILS(rf_blas_create(device, RF_DESC(rf_blas_desc, "bad", 2, both), &refused, &error), error,
                    RF_ERR_ARGUMENT, bad[i].text);
        assert_null(refused);
    }
    test_scene scene = scene_of(job, (rf_geometry *)triangle);
    rf_resource *tlas = build_scene(device, &scene, &blas);
    const rf_instance instances[] = {{.blas = tlas}, {.id = 1 << 24}, {.mask = 256}, {.flags = 12}};
    for (size_t i = 0; i < RF_COUNT(instances); i++)
        CHECK_FAILS(rf_tlas_create(device, RF_DESC(rf_tlas_desc, "bad", 1, &instances[i]), &refused, &error), error,
                    RF_ERR_ARGUMENT, "acceleration structure 'bad': instance 0");
    rf_bindings *bindings;
    CHECK_OK(rf_bindings_create(device, &bindings, &error), error);
    CHECK_FAILS(rf_bind(bindings, RF_CLASS_SRV, 0, 0, RF_DESC(rf_view, blas), &error), error, RF_ERR_ARGUMENT,
                "bottom level");
    CHECK_FAILS(rf_resource_write(tlas, 0, floats, 4, &error), error, RF_ERR_ARGUMENT, "cannot be written");
    rf_bindings_destroy(bindings);
    rf_resource_destroy(tlas);
    rf_resource_destroy(blas);
}
