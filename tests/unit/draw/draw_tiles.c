/* What only cpu's tiled rasteriser has: threads, chunks and passes, packed waves, coarse depth and copies of tiles.
 * The scenes are rectangles with whole corners, so that a few loops can paint what is expected. */
#include "support/graphics/draw.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

typedef struct patch {
    rf_rect rect;
    float z, value;
} patch;

static void close_device(void *device)
{
    rf_device_close(device);
}

/* NULL if the processor lacks that architecture. */
static test_scene *new_scene(rf_job *job, const char *arch, uint32_t threads, const char *pixel_shader)
{
    test_scene *s = test_new_scene(job, "cpu");
    rf_error error;
    const rf_status status =
        rf_device_open(RF_DESC(rf_device_desc, .name = "cpu", .arch = arch, .threads = threads), &s->device, &error);
    if (arch && status != RF_OK)
        return NULL;
    CHECK_OK(status, error);
    rf_defer(job, close_device, s->device);
    s->width = 301;
    s->height = 203;
    test_stage(s, "plain.vertex");
    test_stage(s, pixel_shader);
    return s;
}

static int32_t below(uint64_t *seed, uint32_t count)
{
    return (int32_t)(test_random(seed) % count);
}

/* One in `rarely` is large, and the others are up to 3 pixels. Half follow the one before, so that they share quads. */
static const patch *add_patches(test_scene *s, uint32_t count, uint32_t rarely)
{
    uint64_t seed = count;
    patch *patches = RF_NEW(s->job, patch, count);
    int32_t x = 0, y = 0;
    for (patch *p = patches; p < patches + count; p++) {
        const uint32_t side = below(&seed, rarely) ? 3 : s->width;
        if (below(&seed, 2)) {
            x = below(&seed, s->width);
            y = below(&seed, s->height);
        }
        p->rect.left = x - below(&seed, side / 2 + 1);
        p->rect.top = y - below(&seed, side / 2 + 1);
        p->rect.right = p->rect.left + 1 + below(&seed, side);
        p->rect.bottom = p->rect.top + 1 + below(&seed, side);
        p->z = (float)(1 + below(&seed, 63)) / 64;
        p->value = (float)(1 + below(&seed, 250));
        test_quad(s, p->rect.left, p->rect.top, p->rect.right, p->rect.bottom, p->z, (float[4]){p->value, 0, 0, 0.5f});
    }
    return patches;
}

static bool passes(rf_compare compare, float z, float stored)
{
    switch (compare) {
    case RF_COMPARE_LESS: return z < stored;
    case RF_COMPARE_LESS_EQUAL: return z <= stored;
    case RF_COMPARE_GREATER: return z > stored;
    case RF_COMPARE_GREATER_EQUAL: return z >= stored;
    default: return true;
    }
}

/* Blending halves what is there and adds the value, so it shows any change of order. */
static void paint(const test_scene *s, const patch *patches, uint32_t count, float *colors, float *depths)
{
    for (const patch *p = patches; p < patches + count; p++) {
        for (int32_t y = RF_MAX(p->rect.top, 0); y < RF_MIN(p->rect.bottom, (int32_t)s->height); y++) {
            for (int32_t x = RF_MAX(p->rect.left, 0); x < RF_MIN(p->rect.right, (int32_t)s->width); x++) {
                const size_t at = (size_t)y * s->width + x;
                if (!passes(s->state.depth_compare, p->z, depths[at]))
                    continue;
                depths[at] = p->z;
                colors[at] = p->value + (s->state.blends[0].color.op ? colors[at] / 2 : 0);
            }
        }
    }
}

static void blend_in_order(test_scene *s)
{
    s->state.blends[0].color = (rf_blend_equation){RF_BLEND_OP_ADD, RF_BLEND_ONE, RF_BLEND_SOURCE_ALPHA};
}

/* Draws `count` patches, and then half as many over them. */
static void check_patches(test_scene *s, uint32_t count, uint32_t rarely, float first_depth)
{
    const size_t pixels = (size_t)s->width * s->height, samples = RF_MAX(s->state.samples, 1u);
    rf_resource *target = test_add_target(s, 0, RF_FORMAT_R32_FLOAT);
    float *colors = RF_NEW(s->job, float, pixels), *depths = RF_NEW(s->job, float, pixels);
    for (size_t i = 0; i < pixels; i++)
        depths[i] = first_depth;
    for (int draw = 0; draw < 2; draw++, count /= 2) {
        paint(s, add_patches(s, count, rarely), count, colors, depths);
        test_draw(s);
    }
    const float *texels = test_contents(s->job, target);
    for (size_t i = 0; i < pixels * samples; i++)
        if (texels[i] != colors[i / samples])
            fail_msg("sample %zu is %g, not %g", i, texels[i], colors[i / samples]);
}

/* Enough for several passes. */
JOB_TEST(primitives_keep_their_order_on_any_number_of_threads)
{
    for (uint32_t threads = 1; threads < 10; threads *= 3) {
        test_scene *s = new_scene(job, NULL, threads, "plain.pixel");
        blend_in_order(s);
        check_patches(s, 120000, 4000, 0);
    }
}

/* Each has an entry in every bin, so one batch outgrows its chunk, and some primitives lie in two. */
JOB_TEST(a_primitive_goes_on_in_the_next_chunk)
{
    test_scene *s = new_scene(job, NULL, 3, "plain.pixel");
    s->width = 16000;
    s->height = 3;
    blend_in_order(s);
    check_patches(s, 1500, 1, 0);
}

JOB_TEST(every_architecture_draws_the_same)
{
    const char *const arches[] = {"generic", "avx2", "avx512"};
    for (uint32_t i = 0; i < 2 * RF_COUNT(arches); i++) {
        test_scene *s = new_scene(job, arches[i / 2], 2, "plain.pixel");
        if (!s)
            continue;
        s->state.samples = i % 2 ? 4 : 1;
        s->state.depth_compare = RF_COMPARE_LESS_EQUAL;
        test_add_depth(s, RF_FORMAT_D24_UNORM_S8_UINT, 1, 0);
        if (i % 2)
            blend_in_order(s);
        check_patches(s, 20000, 2000, 1);
    }
}

/* There are few depths, so many are equal. Without blending, even later triangles hide earlier ones. */
JOB_TEST(coarse_depth_hides_only_what_is_hidden)
{
    const rf_format formats[] = {RF_FORMAT_D32_FLOAT, RF_FORMAT_D16_UNORM, RF_FORMAT_D24_UNORM_S8_UINT,
                                 RF_FORMAT_D32_FLOAT_S8X24_UINT};
    const rf_compare compares[] = {RF_COMPARE_LESS, RF_COMPARE_GREATER, RF_COMPARE_LESS_EQUAL,
                                   RF_COMPARE_GREATER_EQUAL};
    for (uint32_t i = 0; i < 16; i++) {
        test_scene *s = new_scene(job, NULL, 2, "plain.pixel");
        const float farthest = i % 2 ? 0 : 1;
        s->state.samples = i % 5 ? 1 : 2;
        s->state.depth_compare = compares[i % 4];
        test_add_depth(s, formats[i / 4], farthest, 0);
        if (i % 3 == 0)
            blend_in_order(s);
        check_patches(s, 100 + i, 1 + i % 2, farthest);
    }
}

JOB_TEST(without_tests_the_last_primitive_shows)
{
    for (uint32_t rarely = 1; rarely <= 64; rarely *= 4)
        check_patches(new_scene(job, NULL, 2, "plain.pixel"), 100 * rarely, rarely, 0);
}

JOB_TEST(texels_of_every_size_are_left_alone_where_nothing_covers_them)
{
    const rf_format formats[] = {RF_FORMAT_R8_UINT, RF_FORMAT_R16_UINT, RF_FORMAT_R32_UINT, RF_FORMAT_R32G32_UINT,
                                 RF_FORMAT_R32G32B32A32_UINT};
    for (uint32_t i = 0; i < 2 * RF_COUNT(formats); i++) {
        test_scene *s = new_scene(job, NULL, 2, "plain.integers");
        s->width = 70;
        s->height = 35;
        s->state.samples = i % 2 ? 4 : 1;
        rf_resource *target = test_add_target(s, 0, formats[i / 2]);
        const size_t texel = rf_format_describe(formats[i / 2])->bytes, pixel = texel * s->state.samples;
        const size_t size = pixel * s->width * s->height;
        uint8_t *want = rf_alloc(job, size);
        uint64_t seed = i + 1;
        for (size_t at = 0; at < size; at++)
            want[at] = (uint8_t)test_random(&seed);
        rf_error error;
        CHECK_OK(rf_resource_write(target, 0, want, size, &error), error);
        test_quad(s, 3, 5, 69, 34, 0, (float[4]){0});
        test_draw(s);
        for (size_t y = 5; y < 34; y++)
            memset(want + (y * s->width + 3) * pixel, 0, 66 * pixel);
        assert_memory_equal(test_contents(job, target), want, size);
    }
}

JOB_TEST(waves_do_not_depend_on_the_threads)
{
    const float *first = NULL;
    for (uint32_t threads = 1; threads < 10; threads *= 3) {
        test_scene *s = new_scene(job, NULL, threads, "tiles.company");
        rf_resource *target = test_add_target(s, 0, RF_FORMAT_R32_FLOAT);
        s->state.depth_compare = RF_COMPARE_LESS_EQUAL;
        test_add_depth(s, RF_FORMAT_D32_FLOAT, 1, 0);
        add_patches(s, 60000, 10000);
        test_draw(s);
        const float *texels = test_contents(job, target);
        first = first ? first : texels;
        assert_true(texels[100 * s->width + 150] > 0);
        assert_memory_equal(texels, first, sizeof(float) * s->width * s->height);
    }
}

DRAW_TEST(each_sample_starts_with_fresh_variables)
{
    s->width = s->height = 1;
    s->state.samples = 4;
    test_stage(s, "plain.vertex");
    test_stage(s, "tiles.statics");
    rf_resource *target = test_add_target(s, 0, RF_FORMAT_R32_FLOAT);
    test_quad(s, 0, 0, 1, 1, 0, (float[4]){2});
    test_draw(s);
    CHECK_PICTURE(s, target, "abcd");
}

typedef struct canceller {
    rf_device *device;
    _Atomic bool done;
} canceller;

static void *keep_cancelling(void *arg)
{
    canceller *c = arg;
    for (; !c->done; usleep(5000))
        rf_device_cancel(c->device);
    return NULL;
}

/* Other threads meanwhile fill all the chunks, and wait. */
JOB_TEST(an_endless_pixel_shader_can_be_stopped)
{
    test_scene *s = new_scene(job, NULL, 4, "tiles.endless");
    rf_resource *target = test_add_target(s, 0, RF_FORMAT_R32_FLOAT);
    rf_error error;
    s->draw.instance_count = 1 << 30;
    s->draw.timeout_ms = 100;
    test_quad(s, 0, 0, 2, 2, 0, (float[4]){0});
    CHECK_FAILS(test_try_draw(s, &error), error, RF_ERR_CANCELLED, "100 ms");

    canceller c = {s->device};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, keep_cancelling, &c), 0);
    s->draw.timeout_ms = 0;
    test_quad(s, 0, 0, 2, 2, 0, (float[4]){0});
    const rf_status status = test_try_draw(s, &error);
    c.done = true;
    pthread_join(thread, NULL);
    CHECK_FAILS(status, error, RF_ERR_CANCELLED, "cancelled");

    /* The device's memory serves the next draw as it was left. */
    s->draw.instance_count = 1;
    test_quad(s, 0, 0, 1, 1, 0, (float[4]){7});
    test_draw(s);
    assert_true(test_texels(s, target)[0] == 7);
}
