/* The helpers of draw.h. */
#include "support/graphics/draw.h"

#include "support/compute.h"

#include <string.h>

static const rf_vertex_attribute attributes[] = {
    {"POSITION", 0, RF_FORMAT_R32G32B32A32_FLOAT, 0, offsetof(test_vertex, position)},
    {"COLOR", 0, RF_FORMAT_R32G32B32A32_FLOAT, 0, offsetof(test_vertex, color)},
};
static const rf_vertex_layout layout = {sizeof(test_vertex)};

test_scene *test_new_scene(rf_job *job, const char *device)
{
    const test_target *target = test_devices();
    while (target->device && strcmp(rf_device_describe(target->device)->name, device))
        target++;
    if (!target->device)
        skip();
    test_scene *s = RF_NEW(job, test_scene, 1);
    *s = (test_scene){job, target->device, 4, 4, 1, 1};
    s->state = *RF_DESC(rf_graphics_desc, .stages = s->stages, .attribute_count = RF_COUNT(attributes),
                        .attributes = attributes, .vertex_layout_count = 1, .vertex_layouts = &layout);
    s->draw.struct_size = sizeof s->draw;
    return s;
}

bool test_is_on(const test_scene *s, const char *device)
{
    return !strcmp(rf_device_describe(s->device)->name, device);
}

void test_stage(test_scene *s, const char *name)
{
    rf_shader *shader = test_load_shader(rf_sprintf(s->job, "shaders/draw/%s.dxil", name));
    s->stages[s->state.stage_count++].shader = test_own_shader(s->job, shader);
}

rf_resource *test_new_target(const test_scene *s, rf_format format)
{
    const rf_kind single = s->layers > 1 ? RF_KIND_2D_ARRAY : RF_KIND_2D;
    const rf_kind multisampled = s->layers > 1 ? RF_KIND_2D_MS_ARRAY : RF_KIND_2D_MS;
    return test_new_resource(s->job, s->device,
                             RF_DESC(rf_resource_desc, .kind = s->state.samples > 1 ? multisampled : single,
                                     .format = format, .width = s->width, .height = s->height, .layers = s->layers,
                                     .mips = s->mips, .samples = s->state.samples));
}

rf_resource *test_add_target(test_scene *s, uint32_t index, rf_format format)
{
    s->state.target_formats[index] = format;
    return s->draw.targets[index] = test_new_target(s, format);
}

rf_resource *test_add_depth(test_scene *s, rf_format format, float depth, uint8_t stencil)
{
    rf_error error;
    s->state.depth_format = format;
    s->draw.depth = test_new_target(s, format);
    CHECK_OK(rf_clear(RF_DESC(rf_clear_desc, .texture = s->draw.depth, .depth = depth, .stencil = stencil), &error),
             error);
    return s->draw.depth;
}

void test_clear(rf_resource *target, double red, double green, double blue, double alpha)
{
    rf_error error;
    CHECK_OK(rf_clear(RF_DESC(rf_clear_desc, .texture = target, .color = {red, green, blue, alpha}), &error), error);
}

void test_vertex_at(test_scene *s, float x, float y, float z, const float color[4])
{
    test_vertex vertex = {{2 * x / (float)s->width - 1, 1 - 2 * y / (float)s->height, z, 1}};
    memcpy(vertex.color, color, sizeof vertex.color);
    RF_PUSH(s->job, &s->vertices, vertex);
}

void test_quad(test_scene *s, float left, float top, float right, float bottom, float z, const float color[4])
{
    const float corners[][2] = {{left, top},  {right, top},    {left, bottom},
                                {right, top}, {right, bottom}, {left, bottom}};
    for (size_t i = 0; i < RF_COUNT(corners); i++)
        test_vertex_at(s, corners[i][0], corners[i][1], z, color);
}

rf_status test_try_draw(test_scene *s, rf_error *error)
{
    if (s->vertices.count) {
        s->draw.vertex_buffers[0] =
            test_new_buffer(s->job, s->device, s->vertices.at, s->vertices.count * sizeof(test_vertex));
        if (!s->draw.index_buffer)
            s->draw.vertex_count = s->vertices.count;
        s->vertices.count = 0;
    }
    rf_pipeline *pipeline;
    rf_status status = rf_graphics_pipeline_create(s->device, &s->state, &pipeline, error);
    if (status == RF_OK)
        status = rf_draw(pipeline, &s->draw, error);
    rf_pipeline_destroy(pipeline);
    return status;
}

void test_draw(test_scene *s)
{
    rf_error error;
    CHECK_OK(test_try_draw(s, &error), error);
}

bool test_draw_unless_lacking(test_scene *s, const char *feature)
{
    rf_error error;
    const rf_status status = test_try_draw(s, &error);
    if (status == RF_OK || !test_is_on(s, "vulkan"))
        CHECK_OK(status, error);
    else
        CHECK_FAILS(status, error, RF_ERR_UNSUPPORTED, feature);
    return status == RF_OK;
}

static uint32_t sample_count(const rf_resource *texture)
{
    const rf_resource_desc *desc = rf_resource_describe(texture);
    return (uint32_t)(desc->size / rf_format_describe(desc->format)->bytes);
}

const float *test_texels(const test_scene *s, rf_resource *texture)
{
    rf_error error;
    float *rgba = RF_NEW(s->job, float, 4 * (size_t)sample_count(texture));
    const void *bytes = test_contents(s->job, texture);
    CHECK_OK(rf_format_decode(rf_resource_describe(texture)->format, sample_count(texture), 1, bytes, rgba, &error),
             error);
    return rgba;
}

const char *test_picture(const test_scene *s, rf_resource *texture)
{
    const float *rgba = test_texels(s, texture);
    char *picture = RF_NEW(s->job, char, sample_count(texture) + 1);
    for (uint32_t i = 0; i < sample_count(texture); i++) {
        picture[i] = '?';
        for (int digit = 0; digit < 16; digit++)
            if (rgba[4 * i] == (float)digit)
                picture[i] = ".123456789abcdef"[digit];
    }
    return picture;
}
