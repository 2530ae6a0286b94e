/* Where Vulkan's rules, or a driver's formats, are not Direct3D's. */
#include "support/graphics/draw.h"

#include <math.h>

static rf_resource *begin(test_scene *s, const char *vertex, const char *pixel, rf_format format)
{
    test_stage(s, vertex);
    test_stage(s, pixel);
    return test_add_target(s, 0, format);
}

static float z_at(float x, float y)
{
    return 0.25f + x / 32 + y / 64;
}

static float w_at(float x, float y)
{
    return 1 / (0.5f + x / 16 + y / 8);
}

/* It covers all to the right of `left`. */
static void add_slope(test_scene *s, float left)
{
    const float corners[3][2] = {{left, 0}, {12, 0}, {left, 12}};
    for (int i = 0; i < 3; i++) {
        const float x = corners[i][0], y = corners[i][1];
        test_vertex_at(s, x, y, z_at(x, y), (float[4]){0});
        for (int k = 0; k < 4; k++)
            s->vertices.at[i].position[k] *= w_at(x, y);
    }
}

static void check_position(const float *got, float x, float y)
{
    const float want[] = {x, y, z_at(x, y), w_at(x, y)};
    for (int k = 0; k < 4; k++)
        assert_float_equal(got[k], want[k], 1e-5);
}

DRAW_TEST(each_sample_gets_the_position_of_the_centre)
{
    s->state.samples = 4;
    rf_resource *target = begin(s, "plain.vertex", "positions.each_sample", RF_FORMAT_R32G32B32A32_FLOAT);
    add_slope(s, 0);
    test_draw(s);
    const float *got = test_texels(s, target);
    for (int i = 0; i < 64; i++, got += 4)
        check_position(got, (float)(i >> 2 & 3) + 0.5f, (float)(i >> 4) + 0.5f);
}

/* Of column 1, samples 1 and 3 are covered. */
DRAW_TEST(a_centroid_position_is_that_of_the_first_covered_sample)
{
    s->state.samples = 4;
    rf_resource *target = begin(s, "plain.vertex", "positions.at_centroid", RF_FORMAT_R32G32B32A32_FLOAT);
    add_slope(s, 1.5f);
    test_draw(s);
    const float(*got)[4][4][4] = (const void *)test_texels(s, target);
    check_position(got[2][1][3], 1.875f, 2.375f);
    check_position(got[2][2][3], 2.5f, 2.5f);
}

DRAW_TEST(each_sample_sees_all_the_coverage)
{
    s->state.samples = 4;
    rf_resource *target = begin(s, "plain.vertex", "positions.coverage", RF_FORMAT_R32_FLOAT);
    add_slope(s, 0);
    if (test_draw_unless_lacking(s, "cannot read SV_Coverage"))
        assert_float_equal(test_texels(s, target)[0], 15, 0);
}

/* The sixteenths (-4, 7) from the centre of the first coarse pixel. */
DRAW_TEST(a_snapped_offset_counts_fine_pixels_at_a_coarse_rate)
{
    rf_resource *target = begin(s, "features.smooth", "features.pulled", RF_FORMAT_R32G32B32A32_FLOAT);
    s->draw.shading_rate = RF_RATE_2X2;
    add_slope(s, 0);
    for (int i = 0; i < 3; i++)
        for (int k = 0; k < 4; k++)
            s->vertices.at[i].position[k] /= s->vertices.at[i].position[3];
    if (test_draw_unless_lacking(s, "cannot have EvaluateAttributeSnapped"))
        assert_float_equal(test_texels(s, target)[0], 1 - 4 / 16.0f, 1e-4);
}

DRAW_TEST(a_nan_is_drawn_as_zero_in_snorm)
{
    rf_resource *target = begin(s, "plain.vertex", "plain.pixel", RF_FORMAT_R8G8B8A8_SNORM);
    test_quad(s, 0, 0, 4, 4, 0.5f, (float[4]){NAN, 1, -1, NAN});
    test_draw(s);
    assert_memory_equal(test_contents(s->job, target), "\0\x7f\x81\0", 4);
}

DRAW_TEST(a_depth_of_24_bits_equals_the_clear_to_it)
{
    rf_resource *target = begin(s, "plain.vertex", "plain.pixel", RF_FORMAT_R32_FLOAT);
    test_add_depth(s, RF_FORMAT_D24_UNORM_S8_UINT, 0.0625f, 0);
    s->state.depth_compare = RF_COMPARE_EQUAL;
    test_quad(s, 0, 0, 4, 1, 0.0625f, (float[4]){1});
    test_draw(s);
    CHECK_PICTURE(s, target, "1111............");
}

DRAW_TEST(a_bias_counts_steps_of_24_bits)
{
    begin(s, "plain.vertex", "plain.pixel", RF_FORMAT_R32_FLOAT);
    rf_resource *depth = test_add_depth(s, RF_FORMAT_D24_UNORM_S8_UINT, 1, 7);
    s->state.depth_compare = RF_COMPARE_ALWAYS;
    s->state.depth_bias = 1000;
    test_quad(s, 0, 0, 4, 4, 0.0625f, (float[4]){1});
    test_draw(s);
    const uint32_t want = 0x07100000 + 1000;
    assert_in_range(*(const uint32_t *)test_contents(s->job, depth), want - 1, want + 1);
}
