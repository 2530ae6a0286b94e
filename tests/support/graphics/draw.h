/* Draws for a JOB_TEST, on every device that has a rasteriser:
 *
 *     DRAW_TEST(a_quad_covers_its_pixels)
 *     {
 *         test_stage(s, "plain.vertex");                      // tests/shaders/draw/plain.vertex.dxil
 *         test_stage(s, "plain.pixel");
 *         rf_resource *target = test_add_target(s, 0, RF_FORMAT_R32_FLOAT);
 *         test_quad(s, 0, 0, 2, 1, 0.5f, (float[4]){7});
 *         test_draw(s);
 *         CHECK_PICTURE(s, target, "77.." "...." "...." "....");
 *     }
 *
 * That makes a test for each device, named as in a_quad_covers_its_pixels_on_cpu. Fill in s->state and s->draw for
 * anything else. */
#ifndef TEST_GRAPHICS_DRAW_H
#define TEST_GRAPHICS_DRAW_H

#include "base/array.h"
#include "support/objects.h"

/* What the attributes POSITION and COLOR get. */
typedef struct test_vertex {
    float position[4], color[4];
} test_vertex;

typedef struct test_scene {
    rf_job *job;
    rf_device *device;
    uint32_t width, height, layers, mips; /* of the targets that are added; at first 4, 4, 1 and 1 */
    rf_graphics_stage stages[5];
    rf_graphics_desc state;
    rf_draw_desc draw;
    RF_ARRAY(test_vertex) vertices;
} test_scene;

/* A device that is not there, or that REFRACT_TEST_DEVICES leaves out, skips the test. */
test_scene *test_new_scene(rf_job *job, const char *device);

#define DRAW_TEST_ON(name, device)          \
    JOB_TEST(name##_on_##device)            \
    {                                       \
        name(test_new_scene(job, #device)); \
    }
#define DRAW_TEST(name)              \
    static void name(test_scene *s); \
    DRAW_TEST_ON(name, ref)          \
    DRAW_TEST_ON(name, cpu)          \
    DRAW_TEST_ON(name, vulkan)       \
    static void name(test_scene *s)

bool test_is_on(const test_scene *s, const char *device);

void test_stage(test_scene *s, const char *name);

/* A texture of zeros, of the scene's size and state.samples. The last two also put it in the state and the draw. */
rf_resource *test_new_target(const test_scene *s, rf_format format);
rf_resource *test_add_target(test_scene *s, uint32_t index, rf_format format);
rf_resource *test_add_depth(test_scene *s, rf_format format, float depth, uint8_t stencil);

void test_clear(rf_resource *target, double red, double green, double blue, double alpha);

/* These add to s->vertices, with x and y in pixels of the whole target. A quad is two clockwise triangles. */
void test_vertex_at(test_scene *s, float x, float y, float z, const float color[4]);
void test_quad(test_scene *s, float left, float top, float right, float bottom, float z, const float color[4]);

/* Makes a pipeline and draws. If there are s->vertices, they become buffer 0, give the vertex count unless there are
 * indices, and are then emptied. */
rf_status test_try_draw(test_scene *s, rf_error *error);
void test_draw(test_scene *s);

/* Returns false if the device is vulkan and refuses the draw with this text. Any other failure fails the test. */
bool test_draw_unless_lacking(test_scene *s, const char *feature);

/* Four floats for each sample of a texture, in the order of its bytes. */
const float *test_texels(const test_scene *s, rf_resource *texture);

/* A character for each of those: '.' where red is 0, a hexadecimal digit where it is 1 to 15, and else '?'. */
#define CHECK_PICTURE(s, texture, want) assert_string_equal(test_picture(s, texture), want)
const char *test_picture(const test_scene *s, rf_resource *texture);

#endif
