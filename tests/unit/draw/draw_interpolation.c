/* Interpolation through the clipper (16.4), on seeded random triangles. */
#include "support/graphics/draw.h"

#include <math.h>

static float between(uint64_t *seed, float low, float high)
{
    return low + (high - low) * (float)(test_random(seed) % 4096) / 4096;
}

/* A third of the vertices lie behind the eye, and some far outside the guard band. */
static void add_triangle(test_scene *s, uint64_t *seed)
{
    for (int i = 0; i < 3; i++) {
        const float reach = test_random(seed) % 8 ? 2 : 20000;
        const float w = test_random(seed) % 3 ? between(seed, 0.5f, 3) : between(seed, -2, -0.5f);
        test_vertex v = {.position[3] = w};
        v.position[0] = between(seed, -reach, reach);
        v.position[1] = between(seed, -reach, reach);
        v.position[2] = between(seed, -1, 2) * w;
        RF_PUSH(s->job, &s->vertices, v);
    }
}

/* Snapping moves a corner by a 512th of a pixel, which the tolerance allows several times over. */
static void values_come_through_the_clipper(test_scene *s)
{
    enum { SIDE = 16, DRAWS = 100 };
    uint64_t seed = 1;
    uint32_t covered = 0;
    s->width = s->height = SIDE;
    test_stage(s, "interpolation.vertex");
    test_stage(s, "interpolation.pixel");
    rf_resource *target = test_add_target(s, 0, RF_FORMAT_R32G32B32A32_FLOAT);
    for (int draw = 0; draw < DRAWS; draw++) {
        test_clear(target, 9, 9, 9, 9);
        s->state.no_depth_clip = draw >= DRAWS / 2;
        for (int i = 0; i < 4; i++)
            add_triangle(s, &seed);
        test_draw(s);
        const float *texels = test_texels(s, target);
        for (int i = 0; i < 4 * SIDE * SIDE; i++) {
            const int x = i / 4 % SIDE, y = i / 4 / SIDE;
            const float want = i % 2 ? 1 - (2.0f * y + 1) / SIDE : (2.0f * x + 1) / SIDE - 1;
            covered += texels[i] != 9;
            if (texels[i] != 9 && !(fabsf(texels[i] - want) < 0.004f))
                fail_msg("draw %d: channel %d of (%d, %d) is %g, not %g", draw, i % 4, x, y, texels[i], want);
        }
    }
    assert_true(covered > DRAWS * SIDE * SIDE / 2);
}
DRAW_TEST_ON(values_come_through_the_clipper, ref)
DRAW_TEST_ON(values_come_through_the_clipper, cpu)

/* No corner is near: a float of their size has steps of a sixteenth. The view is 2 across. */
static void a_vast_triangle_keeps_the_digits_of_what_is_in_view(test_scene *s)
{
    enum { SIDE = 16 };
    static const float corners[3][2] = {{-1e6f, -9e5f}, {1e5f, 1e6f}, {1e6f, -7e5f}};
    s->width = s->height = SIDE;
    test_stage(s, "interpolation.vertex");
    test_stage(s, "interpolation.pixel");
    rf_resource *target = test_add_target(s, 0, RF_FORMAT_R32G32B32A32_FLOAT);
    for (int i = 0; i < 3; i++)
        RF_PUSH(s->job, &s->vertices, (test_vertex){.position = {corners[i][0], corners[i][1], 0.5f, 1}});
    test_draw(s);
    const float *texels = test_texels(s, target);
    for (int i = 0; i < 4 * SIDE * SIDE; i++) {
        const int x = i / 4 % SIDE, y = i / 4 / SIDE;
        const float want = i % 2 ? 1 - (2.0f * y + 1) / SIDE : (2.0f * x + 1) / SIDE - 1;
        assert_float_equal(texels[i], want, 1e-6);
    }
}
DRAW_TEST_ON(a_vast_triangle_keeps_the_digits_of_what_is_in_view, ref)
DRAW_TEST_ON(a_vast_triangle_keeps_the_digits_of_what_is_in_view, cpu)

/* A floor one below the eye, whose first corner is at the horizon. It passes the eye, or ends at the view's edge. */
static void a_floor_keeps_the_digits_of_what_is_near(test_scene *s)
{
    enum { SIDE = 64 };
    static const float floors[][3][2] = {{{0x1p19f, 0x1p20f}, {0x1p20f, -0x1p20f}, {-0x1p21f, 0x1p19f}},
                                         {{0x1p19f, 0x1p20f}, {2, 1}, {-2, 1}}};
    s->width = s->height = SIDE;
    s->state.no_depth_clip = true;
    test_stage(s, "interpolation.vertex");
    test_stage(s, "interpolation.pixel");
    rf_resource *target = test_add_target(s, 0, RF_FORMAT_R32G32B32A32_FLOAT);
    for (size_t f = 0; f < RF_COUNT(floors); f++) {
        test_clear(target, 9, 9, 9, 9);
        for (int i = 0; i < 3; i++)
            RF_PUSH(s->job, &s->vertices, (test_vertex){.position = {floors[f][i][0], -1, 0, floors[f][i][1]}});
        test_draw(s);
        const float *texels = test_texels(s, target);
        for (int y = 3 * SIDE / 4; y < SIDE; y++) {
            for (int x = SIDE / 4; x < 3 * SIDE / 4; x++) {
                assert_float_equal(texels[4 * (y * SIDE + x) + 2], (2.0f * x + 1) / SIDE - 1, 2e-4);
                assert_float_equal(texels[4 * (y * SIDE + x) + 3], 1 - (2.0f * y + 1) / SIDE, 2e-4);
            }
        }
    }
}
DRAW_TEST_ON(a_floor_keeps_the_digits_of_what_is_near, ref)
DRAW_TEST_ON(a_floor_keeps_the_digits_of_what_is_near, cpu)

/* VariableRateShading.md: an offset has 4, 5 or 6 bits, and counts from the centre of the coarse pixel. */
static float snapped_place(int pixel, int size, int step)
{
    const int range = 16 * size, bits = (pixel / 4 * step - 80) & (range - 1), start = pixel - pixel % size;
    return (float)start + (float)size / 2 + (float)(bits < range / 2 ? bits : bits - range) / 16;
}

static void check_snapped_offsets(test_scene *s, const rf_shading_rate *rates, size_t count)
{
    enum { SIDE = 64 };
    s->width = s->height = SIDE;
    test_stage(s, "interpolation.vertex");
    test_stage(s, "interpolation.snapped");
    rf_resource *target = test_add_target(s, 0, RF_FORMAT_R32G32B32A32_FLOAT);
    for (size_t r = 0; r < count; r++) {
        s->draw.shading_rate = rates[r];
        test_quad(s, 0, 0, SIDE, SIDE, 0.5f, (const float[4]){0});
        test_draw(s);
        const float *texel = test_texels(s, target);
        for (int i = 0; i < SIDE * SIDE; i++, texel += 4) {
            assert_float_equal((texel[0] + 1) * SIDE / 2, snapped_place(i % SIDE, 1 << (rates[r] >> 2), 11), 1e-3);
            assert_float_equal((1 - texel[1]) * SIDE / 2, snapped_place(i / SIDE, 1 << (rates[r] & 3), 13), 1e-3);
        }
    }
}

DRAW_TEST(a_snapped_offset_has_four_bits)
{
    check_snapped_offsets(s, (rf_shading_rate[]){RF_RATE_1X1}, 1);
}

static void a_snapped_offset_spans_a_coarse_pixel(test_scene *s)
{
    static const rf_shading_rate rates[] = {RF_RATE_1X2, RF_RATE_2X1, RF_RATE_2X2,
                                            RF_RATE_2X4, RF_RATE_4X2, RF_RATE_4X4};
    check_snapped_offsets(s, rates, RF_COUNT(rates));
}
DRAW_TEST_ON(a_snapped_offset_spans_a_coarse_pixel, ref)
DRAW_TEST_ON(a_snapped_offset_spans_a_coarse_pixel, cpu)
