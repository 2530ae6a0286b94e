/* The parts of graphics.h that no pipeline file reaches: indices, instances, several targets, layers and samples. */
#include "support/compute.h"
#include "support/objects.h"

enum { WIDTH = 4, HEIGHT = 2, LAYERS = 2, TEXELS = WIDTH * HEIGHT * LAYERS };

typedef struct scene {
    rf_device *device;
    rf_graphics_stage stages[2];
    rf_graphics_desc state;
    rf_draw_desc draw;
} scene;

/* Instances 0 to 2 cover columns 3, 0 and 1. Each is a strip of the indices 1 to 4, which wind clockwise. */
static scene *new_scene(rf_job *job, const char *pixel_shader)
{
    static const float corners[][2] = {{9, 9}, {9, 9}, {9, 9}, {0, 0}, {0, 1}, {1, 0}, {1, 1}};
    static const uint8_t columns[][4] = {{0, 2}, {0, 3}, {0, 0}, {0, 1}};
    static const uint16_t indices[] = {7, 1, 2, 3, 4};
    static const rf_vertex_layout layouts[] = {{sizeof *corners}, {sizeof *columns, true}};
    static const rf_vertex_attribute attributes[] = {{"COLUMN", 1, RF_FORMAT_R8_UINT, 1, 1},
                                                     {"corner", 0, RF_FORMAT_R32G32_FLOAT}};
    rf_device *device = test_open_device(job, "vulkan");
    scene *s = RF_NEW(job, scene, 1);
    s->device = device;
    s->stages[0].shader = test_own_shader(job, test_load_shader(pixel_shader));
    s->stages[1].shader = test_own_shader(job, test_load_shader("shaders/draw/state.vertex.dxil"));
    s->state = *RF_DESC(rf_graphics_desc, .stage_count = 2, .stages = s->stages, .attribute_count = 2,
                        .attributes = attributes, .vertex_layout_count = 2, .vertex_layouts = layouts,
                        .topology = RF_TRIANGLE_STRIP, .cull = RF_CULL_BACK);
    s->draw = *RF_DESC(rf_draw_desc,
                       .vertex_buffers = {test_new_buffer(job, device, corners, sizeof corners),
                                          test_new_buffer(job, device, columns, sizeof columns)},
                       .index_buffer = test_new_buffer(job, device, indices, sizeof indices),
                       .index_format = RF_FORMAT_R16_UINT, .vertex_count = 4, .first_vertex = 1, .base_vertex = 2,
                       .instance_count = 3, .first_instance = 1);
    return s;
}

static int instance_at(int texel)
{
    int column = texel % WIDTH, layer = texel / (WIDTH * HEIGHT);
    return column % 2 != layer || column == 2 ? -1 : (column + 1) % WIDTH;
}

static rf_resource *new_target(rf_job *job, const scene *s, rf_format format, const void *data)
{
    return test_new_resource(job, s->device,
                             RF_DESC(rf_resource_desc,
                                     .kind = s->state.samples > 1 ? RF_KIND_2D_MS_ARRAY : RF_KIND_2D_ARRAY,
                                     .format = format, .width = WIDTH, .height = HEIGHT, .layers = LAYERS,
                                     .samples = s->state.samples, .data = data));
}

static void add_target(rf_job *job, scene *s, int index, rf_format format, const void *data)
{
    s->state.target_formats[index] = format;
    s->draw.targets[index] = new_target(job, s, format, data);
}

static void add_depth(rf_job *job, scene *s, float depth)
{
    float depths[4 * TEXELS];
    for (size_t i = 0; i < RF_COUNT(depths); i++)
        depths[i] = depth;
    s->state.depth_format = RF_FORMAT_D32_FLOAT;
    s->state.depth_compare = RF_COMPARE_LESS;
    s->draw.depth = new_target(job, s, RF_FORMAT_D32_FLOAT, depths);
}

static rf_pipeline *draw(rf_job *job, const scene *s)
{
    rf_error error;
    rf_pipeline *pipeline;
    CHECK_OK(rf_graphics_pipeline_create(s->device, &s->state, &pipeline, &error), error);
    test_own_pipeline(job, pipeline);
    CHECK_OK(rf_draw(pipeline, &s->draw, &error), error);
    return pipeline;
}

JOB_TEST(indexed_instances_reach_their_targets_and_layers)
{
    scene *s = new_scene(job, "shaders/draw/state.two_targets.dxil");
    float before[TEXELS][4];
    for (int i = 0; i < 4 * TEXELS; i++)
        before[i / 4][i % 4] = 7;
    add_target(job, s, 0, RF_FORMAT_R32G32_UINT, NULL);
    add_target(job, s, 2, RF_FORMAT_R32G32B32A32_FLOAT, before);
    add_depth(job, s, 1);
    draw(job, s);

    const uint32_t(*ids)[2] = test_contents(job, s->draw.targets[0]);
    const float(*places)[4] = test_contents(job, s->draw.targets[2]), *depths = test_contents(job, s->draw.depth);
    for (int i = 0; i < TEXELS; i++) {
        int x = i % WIDTH, y = i / WIDTH % HEIGHT, instance = instance_at(i);
        const float drawn[] = {x + 0.5f, y + 0.5f, 7, 7};
        assert_memory_equal(places[i], instance < 0 ? before[i] : drawn, sizeof drawn);
        assert_float_equal(depths[i], instance < 0 ? 1 : x / 8.0f, 1e-6);
        /* Neither id counts its base. The strip's first triangle covers the lower pixel. */
        assert_int_equal(ids[i][0], instance < 0 ? 0 : 2 - y);
        assert_int_equal(ids[i][1], RF_MAX(instance, 0));
    }
}

JOB_TEST(samples_are_shaded_and_depth_tested_apart)
{
    scene *s = new_scene(job, "shaders/draw/state.each_sample.dxil");
    s->state.samples = 4;
    add_target(job, s, 0, RF_FORMAT_R16_UINT, NULL);
    add_depth(job, s, 0.25f);
    draw(job, s);
    const uint16_t *samples = test_contents(job, s->draw.targets[0]);
    for (int i = 0; i < 4 * TEXELS; i++) {
        int x = i / 4 % WIDTH;
        assert_int_equal(samples[i], instance_at(i / 4) < 0 || x > 1 ? 0 : 400 + 10 * x + i % 4);
    }
}

JOB_TEST(back_faces_are_culled)
{
    scene *s = new_scene(job, "shaders/draw/state.each_sample.dxil");
    s->state.front_counter_clockwise = true;
    add_target(job, s, 0, RF_FORMAT_R8_UINT, NULL);
    draw(job, s);
    assert_memory_equal(test_contents(job, s->draw.targets[0]), (uint8_t[TEXELS]){0}, TEXELS);
}

JOB_TEST(a_draw_must_suit_its_pipeline)
{
    rf_error error;
    scene *s = new_scene(job, "shaders/draw/state.each_sample.dxil");
    add_target(job, s, 0, RF_FORMAT_R32_UINT, NULL);
    rf_pipeline *pipeline = draw(job, s);
    CHECK_FAILS(rf_dispatch(pipeline, RF_DESC(rf_dispatch_desc, .groups = {1, 1, 1}), &error), error, RF_ERR_ARGUMENT,
                "cannot be dispatched");
    s->draw.vertex_count = 5;
    CHECK_FAILS(rf_draw(pipeline, &s->draw, &error), error, RF_ERR_ARGUMENT, "does not hold 5 indices from index 1");
    s->draw.targets[0] = new_target(job, s, RF_FORMAT_R16_UINT, NULL);
    CHECK_FAILS(rf_draw(pipeline, &s->draw, &error), error, RF_ERR_ARGUMENT,
                "target 0 is not what the pipeline draws to");
}

/* With so many vertices to an instance, a CPU draws each instance apart. The further indices make empty triangles. */
JOB_TEST(instances_keep_their_ids_in_slices)
{
    enum { INDICES = 6000000 };
    scene *s = new_scene(job, "shaders/draw/state.two_targets.dxil");
    uint16_t *indices = RF_NEW(job, uint16_t, INDICES + 1);
    for (uint32_t i = 0; i <= INDICES; i++)
        indices[i] = (uint16_t)RF_MIN(i, 4u);
    s->draw.index_buffer = test_new_buffer(job, s->device, indices, (INDICES + 1) * sizeof *indices);
    s->draw.vertex_count = INDICES;
    add_target(job, s, 0, RF_FORMAT_R32G32_UINT, NULL);
    add_target(job, s, 2, RF_FORMAT_R32G32_FLOAT, NULL);
    rf_pipeline *pipeline = draw(job, s);
    const uint32_t(*ids)[2] = test_contents(job, s->draw.targets[0]);
    for (int i = 0; i < TEXELS; i++)
        assert_int_equal(ids[i][1], RF_MAX(instance_at(i), 0));

    rf_error error;
    s->draw.timeout_ms = 20;
    s->draw.instance_count = 1u << 30;
    CHECK_FAILS(rf_draw(pipeline, &s->draw, &error), error, RF_ERR_CANCELLED, "time-out");
}
