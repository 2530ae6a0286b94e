/* From primitives to the pixel shader's inputs, on every device that draws. The pictures follow from the rules of the
 * Direct3D 11.3 functional specification, whose sections the comments name. */
#include "support/graphics/draw.h"

#define RED(value) ((const float[4]){value})
#define CHECK_NEAR(got, want) assert_float_equal((got), (want), 1e-4)

static rf_resource *begin(test_scene *s, const char *vertex, const char *pixel, rf_format format)
{
    test_stage(s, vertex);
    test_stage(s, pixel);
    return test_add_target(s, 0, format);
}

static rf_resource *begin_plain(test_scene *s)
{
    return begin(s, "plain.vertex", "plain.pixel", RF_FORMAT_R32_FLOAT);
}

static void add_line(test_scene *s, float x0, float y0, float x1, float y1, float red)
{
    test_vertex_at(s, x0, y0, 0, RED(red));
    test_vertex_at(s, x1, y1, 0, RED(0));
}

/* Clockwise, with its right angle at the top left. */
static void add_corner(test_scene *s, float x, float y, float side)
{
    add_line(s, x, y, x + side, y, 1);
    test_vertex_at(s, x, y + side, 0, RED(0));
}

static void cover(test_scene *s, const float color[4])
{
    test_quad(s, 0, 0, (float)s->width, (float)s->height, 0.5f, color);
}

/* ---- Coverage (3.4) ---- */

DRAW_TEST(triangles_own_their_top_and_left_edges)
{
    rf_resource *target = begin_plain(s);
    add_corner(s, 0.5f, 0.5f, 3);
    test_draw(s);
    CHECK_PICTURE(s, target,
                  "111."
                  "11.."
                  "1..."
                  "....");
}

DRAW_TEST(points_on_corners_go_up_and_left)
{
    rf_resource *target = begin_plain(s);
    s->state.topology = RF_POINT_LIST;
    s->state.cull = RF_CULL_FRONT;
    test_vertex_at(s, 1, 1, 0, RED(1));
    test_vertex_at(s, 2.25f, 2.75f, 0, RED(2));
    test_draw(s);
    CHECK_PICTURE(s, target,
                  "1..."
                  "...."
                  "..2."
                  "....");
}

DRAW_TEST(aliased_lines_draw_the_diamonds_that_they_leave)
{
    s->width = s->height = 8;
    rf_resource *target = begin_plain(s);
    s->state.topology = RF_LINE_LIST;
    add_line(s, 0.5f, 0.5f, 6.5f, 2.5f, 1);
    add_line(s, 7.5f, 7.5f, 7.5f, 3.5f, 2);
    add_line(s, 0.875f, 4.25f, 4.125f, 4.25f, 3); /* it starts past one diamond, and ends short of another */
    add_line(s, 2.375f, 6.5f, 2.625f, 6.5f, 4);   /* within one */
    test_draw(s);
    CHECK_PICTURE(s, target,
                  "11......"
                  "..111..."
                  ".....1.."
                  "........"
                  ".333...2"
                  ".......2"
                  ".......2"
                  ".......2");
}

DRAW_TEST(quadrilateral_lines_have_their_width)
{
    rf_resource *target = begin_plain(s);
    s->state.topology = RF_LINE_LIST;
    s->state.line_mode = RF_LINES_NARROW;
    add_line(s, 0.25f, 1.875f, 2.75f, 1.875f, 1);
    test_draw(s);
    CHECK_PICTURE(s, target,
                  "...."
                  "111."
                  "...."
                  "....");
    s->state.line_mode = RF_LINES_WIDE;
    test_draw(s);
    CHECK_PICTURE(s, target,
                  "...."
                  "111."
                  "111."
                  "....");
}

DRAW_TEST(wireframe_draws_edges_after_culling)
{
    s->width = s->height = 8;
    rf_resource *target = begin_plain(s);
    s->state.wireframe = true;
    s->state.cull = RF_CULL_FRONT;
    add_corner(s, 1.5f, 1.5f, 5);
    test_draw(s);
    assert_int_equal(test_picture(s, target)[9], '.');
    s->state.cull = RF_CULL_BACK;
    test_draw(s);
    CHECK_PICTURE(s, target,
                  "........"
                  ".111111."
                  ".1...1.."
                  ".1..1..."
                  ".1.1...."
                  ".11....."
                  ".1......"
                  "........");
}

DRAW_TEST(conservative_triangles_cover_what_they_touch)
{
    rf_resource *target = begin_plain(s);
    s->state.conservative = true;
    add_corner(s, 0.75f, 0.75f, 2.75f);
    if (!test_draw_unless_lacking(s, "VK_EXT_conservative_rasterization"))
        return;
    CHECK_PICTURE(s, target,
                  "1111"
                  "1111"
                  "111."
                  "11..");
    s->state.stage_count = 1;
    test_stage(s, "features.inner");
    if (test_draw_unless_lacking(s, "fullyCoveredFragmentShaderInputVariable"))
        CHECK_PICTURE(s, target,
                      "1111"
                      "1211"
                      "111."
                      "11..");
}

DRAW_TEST(samples_are_covered_at_their_standard_places)
{
    s->width = s->height = 1;
    s->state.samples = 4;
    rf_resource *target = begin_plain(s);
    test_quad(s, 0, 0, 0.5f, 1, 0, RED(1));
    test_quad(s, 0, 0.75f, 1, 1, 0, RED(2));
    test_draw(s);
    CHECK_PICTURE(s, target, "1.12");
}

/* ---- Clipping (15.4) ---- */

static void add_ramp(test_scene *s, float top, float near_z, float far_z, const float left[4], const float right[4])
{
    const uint32_t first = s->vertices.count;
    test_quad(s, 0, top, (float)s->width, top + 1, 0, left);
    for (uint32_t i = first; i < s->vertices.count; i++) {
        test_vertex *v = &s->vertices.at[i];
        v->position[2] = v->position[0] < 0 ? near_z : far_z;
        for (int c = 0; c < 4; c++)
            v->color[c] = v->position[0] < 0 ? left[c] : right[c];
    }
}

DRAW_TEST(depth_is_clipped_or_only_clamped)
{
    s->height = 1;
    rf_resource *target = begin_plain(s), *depth = test_add_depth(s, RF_FORMAT_D32_FLOAT, 0.5f, 0);
    s->state.depth_compare = RF_COMPARE_ALWAYS;
    add_ramp(s, 0, -0.5f, 1.5f, RED(1), RED(1));
    test_draw(s);
    CHECK_PICTURE(s, target, ".11.");
    s->state.no_depth_clip = true;
    s->draw.viewport_count = 1;
    s->draw.viewports = &(rf_viewport){0, 0, 4, 1, 0.25f, 0.75f};
    test_draw(s);
    CHECK_PICTURE(s, target, "1111");
    for (int x = 0; x < 4; x++)
        CHECK_NEAR(test_texels(s, depth)[4 * x], ((float[]){0.25f, 0.375f, 0.625f, 0.75f})[x]);
}

DRAW_TEST(clip_distances_cut_and_cull_distances_drop)
{
    rf_resource *target = begin(s, "features.distances", "plain.pixel", RF_FORMAT_R32_FLOAT);
    add_ramp(s, 0, 0, 0, (const float[4]){1, -1}, (const float[4]){1, 3});
    add_ramp(s, 1, 0, 0, (const float[4]){2, 1, -3}, (const float[4]){2, 1, 1});
    add_ramp(s, 2, 0, 0, (const float[4]){3, 1, -3}, (const float[4]){3, 1, -1});
    test_draw(s);
    CHECK_PICTURE(s, target,
                  ".111"
                  "2222"
                  "...."
                  "....");
}

/* ---- Depth bias (15.10) ---- */

static float biased_depth(test_scene *s, rf_format format)
{
    rf_resource *depth = test_add_depth(s, format, 1, 0);
    add_ramp(s, 0, 0.25f, 0.375f, RED(1), RED(1));
    test_draw(s);
    return test_texels(s, depth)[0];
}

DRAW_TEST(depth_bias_counts_steps_and_slopes)
{
    const float slope = 1.0f / 32, plain = 0.25f + slope / 2;
    s->height = 1;
    test_stage(s, "plain.vertex");
    s->state.depth_compare = RF_COMPARE_LESS;
    s->state.depth_bias = 1000;
    assert_float_equal(biased_depth(s, RF_FORMAT_D16_UNORM), plain + 1000.0f / 65535, 1e-5);
    s->state.depth_bias = 1 << 20;
    CHECK_NEAR(biased_depth(s, RF_FORMAT_D32_FLOAT), plain + 0.25f / 8);
    s->state.depth_bias = 0;
    s->state.slope_scaled_depth_bias = -3;
    CHECK_NEAR(biased_depth(s, RF_FORMAT_D24_UNORM_S8_UINT), plain - 3 * slope);
    s->state.depth_bias_clamp = -slope;
    CHECK_NEAR(biased_depth(s, RF_FORMAT_D32_FLOAT), plain - slope);
}

/* ---- Viewports, scissors and layers (15.6 to 15.8, and 15.15) ---- */

DRAW_TEST(viewports_place_and_scissors_cut)
{
    rf_resource *target = begin_plain(s);
    s->draw.viewport_count = 1;
    s->draw.viewports = &(rf_viewport){1, -1, 2, 4, 0, 1};
    test_quad(s, -8, -8, 12, 12, 0, RED(1));
    test_quad(s, 2, 2, 4, 3, 0, RED(2));
    test_draw(s);
    CHECK_PICTURE(s, target,
                  ".11."
                  ".12."
                  ".11."
                  "....");
    s->draw.scissor_count = 1;
    s->draw.scissors = &(rf_rect){-5, 2, 2, 100};
    cover(s, RED(3));
    test_draw(s);
    CHECK_PICTURE(s, target,
                  ".11."
                  ".12."
                  ".31."
                  "....");
}

static const rf_viewport columns[] = {{0, 0, 1, 1, 0, 1}, {1, 0, 1, 1, 0, 1}, {2, 0, 1, 1, 0, 1}, {3, 0, 1, 1, 0, 1}};

static void use_columns(test_scene *s, uint32_t layers)
{
    s->height = 1;
    s->layers = layers;
    s->draw.viewport_count = RF_COUNT(columns);
    s->draw.viewports = columns;
}

DRAW_TEST(an_index_out_of_range_is_0_but_is_read_as_written)
{
    use_columns(s, 2);
    rf_resource *target = begin(s, "features.routed", "features.route", RF_FORMAT_R32G32B32A32_FLOAT);
    cover(s, (const float[4]){1, 1, 2});
    cover(s, (const float[4]){2, 7, 3});
    cover(s, (const float[4]){3, 1, 16});
    cover(s, (const float[4]){4, 0, 9}); /* in range, but not set */
    test_draw(s);
    CHECK_PICTURE(s, target,
                  "...2"
                  "3.1.");
    assert_memory_equal(test_texels(s, target) + 12, ((float[]){2, 7, 3, 0, 3, 1, 16}), 7 * sizeof(float));
}

DRAW_TEST(a_draw_goes_to_a_mip_of_some_layers)
{
    s->height = 1;
    s->layers = 3;
    s->mips = 2;
    rf_resource *target = begin(s, "features.routed", "plain.pixel", RF_FORMAT_R32_FLOAT);
    s->draw.target_parts[0] = (rf_subresources){.mip = 1, .first_layer = 1};
    test_quad(s, 0, 0, 2, 1, 0, (const float[4]){1, 1});
    test_quad(s, 2, 0, 4, 1, 0, (const float[4]){2, 2});
    test_draw(s);
    CHECK_PICTURE(s, target,
                  "......"
                  ".....2"
                  "....1.");
}

DRAW_TEST(view_instances_have_their_ids_and_places)
{
    use_columns(s, 2);
    rf_resource *target = begin(s, "features.viewed", "features.view", RF_FORMAT_R32_FLOAT);
    s->state.view_instance_count = 4;
    s->state.view_instances[0] = (rf_view_instance){.viewport = 3};
    s->state.view_instances[1] = (rf_view_instance){.viewport = 1, .layer = 1};
    s->state.view_instances[2] = (rf_view_instance){.viewport = 2, .layer = 5};
    s->draw.disabled_view_instances = 8;
    cover(s, RED(1));
    test_draw(s);
    CHECK_PICTURE(s, target,
                  "..b1"
                  ".6..");
}

DRAW_TEST(view_instances_add_to_the_shaders_indices)
{
    use_columns(s, 3);
    rf_resource *target = begin(s, "features.routed", "plain.pixel", RF_FORMAT_R32_FLOAT);
    s->state.view_instance_count = 1;
    s->state.view_instances[0] = (rf_view_instance){1, 1};
    cover(s, (const float[4]){1, 1, 2});
    cover(s, (const float[4]){2, 2, 15});
    test_draw(s);
    CHECK_PICTURE(s, target,
                  "2..."
                  "...."
                  "...1");
}

/* ---- The pixel shader's inputs (16.3 to 16.5) ---- */

DRAW_TEST(sample_inputs_are_taken_at_each_sample)
{
    static const float offsets[4][2] = {{-2, -6}, {6, -2}, {-6, 2}, {2, 6}};
    s->state.samples = 4;
    rf_resource *target = begin(s, "features.smooth", "features.at_samples", RF_FORMAT_R32G32B32A32_FLOAT);
    cover(s, RED(0));
    test_draw(s);
    const float *got = test_texels(s, target);
    for (int i = 0; i < 64; i++, got += 4) {
        CHECK_NEAR(got[0], (float)(i >> 2 & 3) + 0.5f + offsets[i % 4][0] / 16);
        CHECK_NEAR(got[1], (float)(i >> 4) + 0.5f + offsets[i % 4][1] / 16);
        CHECK_NEAR(got[2], i % 4);
    }
}

DRAW_TEST(inputs_can_be_pulled_at_other_places)
{
    s->state.samples = 4;
    rf_resource *target = begin(s, "features.smooth", "features.pulled", RF_FORMAT_R32G32B32A32_FLOAT);
    cover(s, RED(0));
    test_draw(s);
    const float *got = test_texels(s, target) + 4 * 4 * (2 * 4 + 1);
    for (int i = 0; i < 4; i++)
        CHECK_NEAR(got[i], ((float[]){1.5f - 4 / 16.0f, 2.5f + 7 / 16.0f, 1.5f + 6 / 16.0f, 2.5f - 2 / 16.0f})[i]);
}

DRAW_TEST(barycentrics_are_perspective_correct_and_ignore_clipping)
{
    rf_resource *target = begin(s, "plain.vertex", "features.weights", RF_FORMAT_R32G32B32A32_FLOAT);
    add_corner(s, 0, 0, 8);
    for (int i = 0; i < 4; i++)
        s->vertices.at[1].position[i] *= 2;
    if (!test_draw_unless_lacking(s, "fragmentShaderBarycentric"))
        return;
    /* At (2.5, 1.5) the screen's weights are 8, 5 and 3 sixteenths, and the second is divided by a w of 2. */
    for (int i = 0; i < 3; i++)
        CHECK_NEAR(test_texels(s, target)[4 * 6 + i], ((float[]){8, 2.5f, 3})[i] / 13.5f);
}

DRAW_TEST(helpers_and_discarded_pixels_serve_derivatives)
{
    rf_resource *target = begin(s, "features.smooth", "features.slopes", RF_FORMAT_R16G16_FLOAT);
    add_corner(s, 0, 0, 3.5f);
    test_draw(s);
    CHECK_PICTURE(s, target,
                  "3.3."
                  "3..."
                  "3..."
                  "....");
    CHECK_NEAR(test_texels(s, target)[4 * 8 + 1], 5);
}

/* ---- Shading rates (VariableRateShading.md) ---- */

DRAW_TEST(a_coarse_pixel_is_shaded_once_at_its_centre)
{
    rf_resource *target = begin(s, "features.rated", "features.rate", RF_FORMAT_R32G32B32A32_FLOAT);
    s->draw.shading_rate = RF_RATE_4X2;
    add_corner(s, 0, 0, 4.5f);
    if (!test_draw_unless_lacking(s, "VK_KHR_fragment_shading_rate"))
        return;
    CHECK_PICTURE(s, target,
                  "9999"
                  "999."
                  "99.."
                  "9...");
    assert_memory_equal(test_texels(s, target) + 4 * 9, ((float[]){9, 2, 3}), 3 * sizeof(float));
}

/* The shader shows the lowest bit, which is the right-hand pixel's. */
static void a_scissored_pixel_has_no_inner_coverage(test_scene *s)
{
    s->height = 1;
    rf_resource *target = begin(s, "plain.vertex", "features.inner", RF_FORMAT_R32_FLOAT);
    s->state.conservative = true;
    s->draw.shading_rate = RF_RATE_2X1;
    s->draw.scissors = &(const rf_rect){0, 0, 3, 1};
    s->draw.scissor_count = 1;
    add_corner(s, -4, -4, 32);
    test_draw(s);
    CHECK_PICTURE(s, target, "221.");
}

DRAW_TEST_ON(a_scissored_pixel_has_no_inner_coverage, ref)
DRAW_TEST_ON(a_scissored_pixel_has_no_inner_coverage, cpu)

DRAW_TEST(a_draws_rate_needs_the_feature)
{
    rf_resource *target = begin_plain(s);
    s->draw.shading_rate = RF_RATE_2X2;
    add_corner(s, 0, 0, 2.5f);
    if (test_draw_unless_lacking(s, "pipelineFragmentShadingRate"))
        CHECK_PICTURE(s, target,
                      "11.."
                      "1..."
                      "...."
                      "....");
}

DRAW_TEST(rates_are_combined_axis_by_axis)
{
    /* The draw's is 2x1, the primitive's 1x2, and the image's 1x1 on the left and 2x2 on the right. */
    static const struct {
        rf_rate_combiner first, second;
        rf_shading_rate left, right;
    } cases[] = {
        {RF_COMBINE_PASSTHROUGH, RF_COMBINE_PASSTHROUGH, RF_RATE_2X1, RF_RATE_2X1},
        {RF_COMBINE_OVERRIDE, RF_COMBINE_MIN, RF_RATE_1X1, RF_RATE_1X2},
        {RF_COMBINE_MIN, RF_COMBINE_MAX, RF_RATE_1X1, RF_RATE_2X2},
        {RF_COMBINE_MAX, RF_COMBINE_SUM, RF_RATE_2X2, RF_RATE_4X4},
        {RF_COMBINE_SUM, RF_COMBINE_OVERRIDE, RF_RATE_1X1, RF_RATE_2X2},
    };
    s->width = 2 * RF_SHADING_RATE_TILE;
    rf_resource *target = begin(s, "features.rated", "features.rate", RF_FORMAT_R32_FLOAT);
    s->draw.shading_rate = RF_RATE_2X1;
    s->draw.shading_rate_image =
        test_new_resource(s->job, s->device,
                          RF_DESC(rf_resource_desc, .kind = RF_KIND_2D, .format = RF_FORMAT_R8_UINT, .width = 2,
                                  .data = (uint8_t[]){RF_RATE_1X1, RF_RATE_2X2}));
    cover(s, (const float[4]){0, RF_RATE_1X2});
    for (size_t i = 0; i < RF_COUNT(cases); i++) {
        s->draw.rate_combiners[0] = cases[i].first;
        s->draw.rate_combiners[1] = cases[i].second;
        if (!test_draw_unless_lacking(s, "VK_KHR_fragment_shading_rate"))
            return;
        CHECK_NEAR(test_texels(s, target)[4 * (RF_SHADING_RATE_TILE - 1)], cases[i].left);
        CHECK_NEAR(test_texels(s, target)[4 * RF_SHADING_RATE_TILE], cases[i].right);
    }
}
