/* From the pixel shader to the targets, on every device that draws: depth, stencil, masks, blending and views. */
#include "support/graphics/draw.h"

#include <math.h>

#define RED(value) ((const float[4]){value})

static void begin(test_scene *s, const char *pixel)
{
    s->height = 1;
    test_stage(s, "plain.vertex");
    test_stage(s, pixel);
}

static void add_pixel(test_scene *s, uint32_t x, float z, const float color[4])
{
    test_quad(s, (float)x, 0, (float)x + 1, 1, z, color);
}

static rf_resource *bind_texture(test_scene *s, rf_class reg_class, uint32_t reg, rf_resource *texture)
{
    rf_bindings *bindings = test_new_bindings(s->job, s->device);
    test_bind(bindings, reg_class, 0, reg, RF_DESC(rf_view, .resource = texture));
    s->draw.bindings = bindings;
    return texture;
}

/* ---- Depth ---- */

DRAW_TEST(each_depth_test_compares_the_new_with_the_stored)
{
    static const char *const want[] = {"....", "1...", ".1..", "11..", "..1.", "1.1.", ".11.", "111."};
    begin(s, "plain.pixel");
    s->state.depth_read_only = true;
    rf_resource *depth = test_add_depth(s, RF_FORMAT_D32_FLOAT, 0.5f, 0);
    for (uint32_t x = 0; x < 3; x++)
        add_pixel(s, x, 0.25f * (float)(x + 1), RED(1));
    for (rf_compare compare = RF_COMPARE_NEVER; compare <= RF_COMPARE_ALWAYS; compare++) {
        rf_resource *target = test_add_target(s, 0, RF_FORMAT_R32_FLOAT);
        s->state.depth_compare = compare;
        test_draw(s);
        CHECK_PICTURE(s, target, want[compare - RF_COMPARE_NEVER]);
    }
    assert_memory_equal(test_contents(s->job, depth), ((float[]){0.5f, 0.5f, 0.5f, 0.5f}), 16);
}

DRAW_TEST(depth_bounds_test_the_stored_depth)
{
    begin(s, "plain.pixel");
    rf_resource *target = test_add_target(s, 0, RF_FORMAT_R32_FLOAT),
                *depth = test_add_depth(s, RF_FORMAT_D32_FLOAT, 0, 0);
    rf_error error;
    CHECK_OK(rf_resource_write(depth, 0, (float[]){0.125f, 0.25f, 0.5f, 0.75f}, 16, &error), error);
    s->state.depth_bounds_test = true;
    s->draw.depth_bounds[0] = 0.25f;
    s->draw.depth_bounds[1] = 0.5f;
    test_quad(s, 0, 0, 4, 1, 1, RED(1));
    test_draw(s);
    CHECK_PICTURE(s, target, ".11.");
}

DRAW_TEST(a_shaders_depth_is_clamped_to_the_viewport)
{
    begin(s, "features.given_depth");
    rf_resource *depth = test_add_depth(s, RF_FORMAT_D32_FLOAT, 1, 0);
    s->state.depth_compare = RF_COMPARE_LESS;
    s->draw.viewport_count = 1;
    s->draw.viewports = &(rf_viewport){0, 0, 4, 1, 0.25f, 0.75f};
    for (uint32_t x = 0; x < 4; x++)
        add_pixel(s, x, 0, RED(((float[]){-1, 0.375f, 2, NAN})[x]));
    test_draw(s);
    assert_memory_equal(test_contents(s->job, depth), ((float[]){0.25f, 0.375f, 0.75f, 0.25f}), 16);
}

/* D3D11.3, 16.12: pixel 0 is hidden, and pixel 1 is discarded. */
static void draw_counted(test_scene *s, const char *pixel, const char *counts, float discarded_depth)
{
    begin(s, pixel);
    rf_resource *depth = test_add_depth(s, RF_FORMAT_D32_FLOAT, 0.5f, 0);
    rf_resource *view = bind_texture(s, RF_CLASS_UAV, 0, test_new_target(s, RF_FORMAT_R32_UINT));
    s->state.depth_compare = RF_COMPARE_LESS;
    add_pixel(s, 0, 0.75f, RED(0));
    add_pixel(s, 1, 0.25f, (const float[4]){0, 1});
    add_pixel(s, 2, 0.25f, RED(0));
    test_draw(s);
    CHECK_PICTURE(s, view, counts);
    assert_memory_equal(test_contents(s->job, depth), ((float[]){0.5f, discarded_depth, 0.25f, 0.5f}), 16);
}

DRAW_TEST(late_depth_runs_the_shader_for_hidden_pixels)
{
    draw_counted(s, "features.counted", "111.", 0.5f);
}

DRAW_TEST(early_depth_is_written_before_a_discard)
{
    draw_counted(s, "features.counted_early", ".11.", 0.25f);
}

DRAW_TEST(read_only_depth_can_be_sampled_too)
{
    begin(s, "features.sampled");
    rf_resource *target = test_add_target(s, 0, RF_FORMAT_R32_FLOAT);
    bind_texture(s, RF_CLASS_SRV, 0, test_add_depth(s, RF_FORMAT_D32_FLOAT, 0.5f, 0));
    s->state.depth_compare = RF_COMPARE_LESS;
    add_pixel(s, 0, 0.75f, RED(6));
    add_pixel(s, 1, 0.25f, RED(6));
    rf_error error;
    CHECK_FAILS(test_try_draw(s, &error), error, RF_ERR_ARGUMENT, "the depth target, without depth_read_only");
    s->state.depth_read_only = true;
    test_draw(s);
    CHECK_PICTURE(s, target, ".3..");
}

/* ---- Stencil ---- */

static uint8_t stencil_at(const test_scene *s, uint32_t x)
{
    const rf_format_info *format = rf_format_describe(s->state.depth_format);
    return ((const uint8_t *)test_contents(s->job, s->draw.depth))[x * format->bytes + format->bits[0] / 8];
}

DRAW_TEST(each_stencil_op_at_both_ends_of_the_range)
{
    static const uint8_t want[][2] = {{0, 255}, {0, 0}, {77, 77}, {1, 255}, {0, 254}, {255, 0}, {1, 0}, {255, 254}};
    s->height = 1;
    test_stage(s, "plain.vertex");
    s->draw.stencil_reference_front = 77;
    test_quad(s, 0, 0, 4, 1, 0, RED(0));
    for (rf_stencil_op op = RF_STENCIL_KEEP; op <= RF_STENCIL_DECREMENT; op++) {
        rf_resource *depth =
            test_add_depth(s, op % 2 ? RF_FORMAT_D24_UNORM_S8_UINT : RF_FORMAT_D32_FLOAT_S8X24_UINT, 1, 0);
        rf_error error;
        CHECK_OK(rf_clear(RF_DESC(rf_clear_desc, .texture = depth, .rect = &(rf_rect){1, 0, 2, 1}, .stencil = 255,
                                  .keep_depth = true),
                          &error),
                 error);
        s->state.stencil_front = (rf_stencil_face){RF_COMPARE_ALWAYS, .pass = op};
        test_draw(s);
        assert_int_equal(stencil_at(s, 0), want[op][0]);
        assert_int_equal(stencil_at(s, 1), want[op][1]);
        assert_float_equal(test_texels(s, depth)[4], 1, 0);
    }
}

DRAW_TEST(each_face_has_its_stencil_test_masks_and_reference)
{
    begin(s, "plain.pixel");
    rf_resource *target = test_add_target(s, 0, RF_FORMAT_R32_FLOAT);
    test_add_depth(s, RF_FORMAT_D24_UNORM_S8_UINT, 0.5f, 0x35);
    s->state.depth_compare = RF_COMPARE_LESS;
    s->state.stencil_front = (rf_stencil_face){RF_COMPARE_LESS, RF_STENCIL_ZERO, RF_STENCIL_INCREMENT,
                                               RF_STENCIL_REPLACE, .ignored_bits = 0xf0};
    s->state.stencil_back = (rf_stencil_face){RF_COMPARE_EQUAL, RF_STENCIL_REPLACE, .kept_bits = 0x0f};
    s->draw.stencil_reference_front = 0x94;
    s->draw.stencil_reference_back = 0xa2;
    add_pixel(s, 0, 0.25f, RED(1));
    add_pixel(s, 1, 0.75f, RED(1));
    test_quad(s, 3, 0, 2, 1, 0.25f, RED(1));
    test_draw(s);
    CHECK_PICTURE(s, target, "1...");
    for (uint32_t x = 0; x < 4; x++)
        assert_int_equal(stencil_at(s, x), ((uint8_t[]){0x94, 0x36, 0xa5, 0x35})[x]);
}

DRAW_TEST(a_shader_can_give_the_stencil_reference)
{
    begin(s, "features.given_stencil");
    test_add_depth(s, RF_FORMAT_D24_UNORM_S8_UINT, 1, 9);
    s->state.stencil_front = (rf_stencil_face){RF_COMPARE_GREATER, .pass = RF_STENCIL_REPLACE};
    add_pixel(s, 0, 0, RED(8));
    add_pixel(s, 1, 0, RED(0x142));
    if (!test_draw_unless_lacking(s, "VK_EXT_shader_stencil_export")) /* as on NVIDIA, where Direct3D lacks it too */
        return;
    assert_int_equal(stencil_at(s, 0), 9);
    assert_int_equal(stencil_at(s, 1), 0x42);
}

/* ---- Coverage ---- */

DRAW_TEST(the_sample_mask_and_the_shaders_both_apply)
{
    s->width = 2;
    s->state.samples = 4;
    begin(s, "features.given_coverage");
    rf_resource *target = test_add_target(s, 0, RF_FORMAT_R32_FLOAT);
    s->state.disabled_samples = 2;
    s->state.alpha_to_coverage = true; /* which SV_Coverage turns off */
    add_pixel(s, 0, 0, (const float[4]){1, 15});
    add_pixel(s, 1, 0, (const float[4]){2, 6});
    test_draw(s);
    CHECK_PICTURE(s, target,
                  "1.11"
                  "..2.");
}

DRAW_TEST(alpha_to_coverage_keeps_a_share_of_the_samples)
{
    s->state.samples = 4;
    begin(s, "plain.pixel");
    rf_resource *target = test_add_target(s, 0, RF_FORMAT_R32_FLOAT);
    s->state.alpha_to_coverage = true;
    for (uint32_t x = 0; x < 4; x++)
        add_pixel(s, x, 0, (const float[4]){1, [3] = ((float[]){0, 0.5f, 1, 9})[x]});
    test_draw(s);
    const float *got = test_texels(s, target);
    for (int x = 0; x < 4; x++, got += 16)
        assert_float_equal(got[0] + got[4] + got[8] + got[12], ((float[]){0, 2, 4, 4})[x], 0);
}

/* ---- Blending (D3D11.3, 17.1 to 17.7) ---- */

static const float source[4] = {0.25f, 0.5f, 0.875f, 0.375f}, stored[4] = {0.75f, 0.125f, 0.625f, 0.6875f};
static const float constant[4] = {0.0625f, 0.3125f, 0.5625f, 0.8125f};

/* The second source is the first backwards. */
static float factor_of(rf_blend_factor factor, int c)
{
    const float pairs[] = {
        [RF_BLEND_ZERO] = 0,
        [RF_BLEND_SOURCE_COLOR] = source[c],
        [RF_BLEND_SOURCE_ALPHA] = source[3],
        [RF_BLEND_DEST_ALPHA] = stored[3],
        [RF_BLEND_DEST_COLOR] = stored[c],
        [RF_BLEND_SOURCE_ALPHA_SATURATE] = c == 3 ? 1 : fminf(source[3], 1 - stored[3]),
        [RF_BLEND_CONSTANT] = constant[c],
        [RF_BLEND_SOURCE1_COLOR] = source[3 - c],
        [RF_BLEND_SOURCE1_ALPHA] = source[0],
        [RF_BLEND_CONSTANT_ALPHA] = constant[3],
    };
    const bool is_inverse = factor < RF_BLEND_CONSTANT ? factor % 2 == 0 : factor % 2 == 1;
    return is_inverse ? 1 - pairs[factor - 1] : pairs[factor];
}

static float blended(rf_blend_equation e, int c)
{
    if (e.op >= RF_BLEND_OP_MIN)
        return e.op == RF_BLEND_OP_MIN ? fminf(source[c], stored[c]) : fmaxf(source[c], stored[c]);
    const float ours = source[c] * factor_of(e.source, c), theirs = stored[c] * factor_of(e.dest, c);
    if (e.op == RF_BLEND_OP_ADD)
        return ours + theirs;
    return e.op == RF_BLEND_OP_SUBTRACT ? ours - theirs : theirs - ours;
}

static void check_blend(test_scene *s, rf_blend blend)
{
    test_clear(s->draw.targets[0], stored[0], stored[1], stored[2], stored[3]);
    s->state.blends[0] = blend;
    test_draw(s);
    const float *got = test_texels(s, s->draw.targets[0]);
    for (int c = 0; c < 4; c++)
        assert_float_equal(got[c], blended(c == 3 && blend.alpha.op ? blend.alpha : blend.color, c), 1e-6);
}

DRAW_TEST(each_blend_factor_and_op)
{
    begin(s, "plain.two");
    test_add_target(s, 0, RF_FORMAT_R32G32B32A32_FLOAT);
    for (int c = 0; c < 4; c++)
        s->draw.blend_constant[c] = constant[c];
    add_pixel(s, 0, 0, source);
    for (rf_blend_factor f = RF_BLEND_ZERO; f <= RF_BLEND_SOURCE_ALPHA_SATURATE; f++) {
        const rf_blend_factor other = RF_BLEND_CONSTANT + f % 8;
        check_blend(s, (rf_blend){{RF_BLEND_OP_ADD + f % 3, f % 2 ? f : other, f % 2 ? other : f}});
    }
    check_blend(s, (rf_blend){{RF_BLEND_OP_MIN}, {RF_BLEND_OP_ADD, RF_BLEND_ONE, RF_BLEND_INV_SOURCE_ALPHA}});
    check_blend(s, (rf_blend){{RF_BLEND_OP_MAX}, {RF_BLEND_OP_MIN}});
}

static const rf_blend_equation over = {RF_BLEND_OP_ADD, RF_BLEND_SOURCE_ALPHA, RF_BLEND_INV_SOURCE_ALPHA};

DRAW_TEST(each_target_has_its_blend_and_mask)
{
    begin(s, "plain.two");
    rf_resource *first = test_add_target(s, 0, RF_FORMAT_R8G8B8A8_UNORM),
                *second = test_add_target(s, 1, RF_FORMAT_R16G16B16A16_FLOAT);
    test_clear(first, 0, 1, 0.2, 1);
    test_clear(second, 1, 2, 3, 4);
    s->state.blends[0] = (rf_blend){over, .kept_channels = 8};
    s->state.blends[1].kept_channels = 5;
    add_pixel(s, 0, 0, (const float[4]){9, -9, 1, 0.2f}); /* a UNORM target clamps these first */
    test_draw(s);
    assert_memory_equal(test_contents(s->job, first), ((uint8_t[]){51, 204, 92, 255}), 4);
    assert_memory_equal(test_texels(s, second), ((float[]){1, 1, 3, 9}), 16);
}

DRAW_TEST(srgb_blends_in_linear_light_and_in_order)
{
    begin(s, "plain.pixel");
    rf_resource *target = test_add_target(s, 0, RF_FORMAT_R8G8B8A8_UNORM_SRGB);
    s->state.blends[0].color = over;
    add_pixel(s, 0, 0, (const float[4]){1, 0, 0, 1});
    add_pixel(s, 0, 0, (const float[4]){0, 1, 0, 0.25f});
    test_draw(s);
    const uint8_t *got = test_contents(s->job, target);
    assert_in_range(got[0], 224, 225); /* 255 (1.055 x^(1 / 2.4) - 0.055) is 224.6 at 0.75, and 137.0 at 0.25 */
    assert_in_range(got[1], 136, 137);
}

DRAW_TEST(a_target_without_alpha_has_an_alpha_of_1)
{
    static const rf_format formats[] = {RF_FORMAT_B8G8R8X8_UNORM, RF_FORMAT_R16G16_FLOAT};
    begin(s, "plain.pixel");
    s->state.blends[0].color = (rf_blend_equation){RF_BLEND_OP_ADD, RF_BLEND_DEST_ALPHA, RF_BLEND_INV_DEST_ALPHA};
    add_pixel(s, 0, 0, RED(1));
    add_pixel(s, 1, 0, RED(0));
    for (size_t i = 0; i < RF_COUNT(formats); i++) {
        test_clear(test_add_target(s, 0, formats[i]), 0.5, 0, 0, 0);
        test_draw(s);
        CHECK_PICTURE(s, s->draw.targets[0], "1.??");
    }
}

DRAW_TEST(each_logic_op)
{
    enum { S = 0x3c, D = 0x5a };
    static const int want[] = {S,     0,        ~0,    S,        ~S,     D,      ~D,     S & D, ~(S & D),
                               S | D, ~(S | D), S ^ D, ~(S ^ D), S & ~D, ~S & D, S | ~D, ~S | D};
    begin(s, "plain.integers");
    rf_resource *target = test_add_target(s, 0, RF_FORMAT_R8G8_UINT);
    s->state.blends[0].kept_channels = 2;
    add_pixel(s, 0, 0, RED(S));
    for (rf_logic_op op = RF_LOGIC_NONE; op <= RF_LOGIC_OR_INVERTED; op++) {
        test_clear(target, D, 7, 0, 0);
        s->state.logic_op = op;
        test_draw(s);
        assert_memory_equal(test_contents(s->job, target), ((uint8_t[]){(uint8_t)want[op], 7}), 2);
    }
}

/* ---- Without targets ---- */

DRAW_TEST(ordered_views_see_the_primitives_in_order)
{
    enum { QUADS = 300 };
    begin(s, "features.ordered");
    rf_resource *view = bind_texture(s, RF_CLASS_UAV, 1, test_new_target(s, RF_FORMAT_R32_UINT));
    s->draw.viewport_count = 1;
    s->draw.viewports = &(rf_viewport){0, 0, 4, 1, 0, 1};
    uint32_t want[4] = {0};
    uint64_t seed = 15;
    for (uint32_t i = 0; i < QUADS; i++) {
        const uint32_t left = test_random(&seed) % 4, right = left + 1 + test_random(&seed) % (4 - left);
        test_quad(s, (float)left, 0, (float)right, 1, 0, RED((float)i));
        for (uint32_t x = left; x < right; x++)
            want[x] = want[x] * 31 + i;
    }
    test_draw(s);
    assert_memory_equal(test_contents(s->job, view), want, sizeof want);
}

DRAW_TEST(without_targets_samples_still_decide_coverage)
{
    begin(s, "features.counted");
    rf_resource *view = bind_texture(s, RF_CLASS_UAV, 0, test_new_target(s, RF_FORMAT_R32_UINT));
    s->draw.viewport_count = 1;
    s->draw.viewports = &(rf_viewport){0, 0, 4, 1, 0, 1};
    test_vertex_at(s, 0, 0, 0, RED(0));
    test_vertex_at(s, 1.375f, 0.625f, 0, RED(0));
    test_vertex_at(s, 0, 1, 0, RED(0));
    test_draw(s);
    CHECK_PICTURE(s, view, "1...");
    s->state.samples = 4;
    test_draw(s);
    CHECK_PICTURE(s, view, "21..");
}
