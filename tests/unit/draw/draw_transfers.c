/* Clears, copies and resolves, on every device. */
#include "support/compute.h"
#include "support/objects.h"

#include <string.h>

#define TEXTURE(...) test_new_resource(job, device, RF_DESC(rf_resource_desc, .name = "T", __VA_ARGS__))
#define CLEAR(...) rf_clear(RF_DESC(rf_clear_desc, __VA_ARGS__), &error)
#define COPY(...) rf_copy_region(RF_DESC(rf_copy_region_desc, __VA_ARGS__), &error)
#define RESOLVE(...) rf_resolve(RF_DESC(rf_resolve_desc, __VA_ARGS__), &error)
#define REFUSED(call, text) CHECK_FAILS(call, error, RF_ERR_ARGUMENT, text)
#define CHECK_HOLDS(resource, type, ...) \
    assert_memory_equal(test_contents(job, resource), ((type[]){__VA_ARGS__}), sizeof((type[]){__VA_ARGS__}))

#define DEVICE_TEST(name)                                           \
    static void name##_on(rf_job *job, rf_device *device);          \
    JOB_TEST(name)                                                  \
    {                                                               \
        for (const test_target *t = test_devices(); t->device; t++) \
            name##_on(job, t->device);                              \
    }                                                               \
    static void name##_on(rf_job *job, rf_device *device)

static rf_error error;

DEVICE_TEST(a_clear_converts_as_a_shaders_write_does)
{
    static const struct {
        rf_format format;
        double color[4];
        uint32_t want[2];
    } cases[] = {
        {RF_FORMAT_R8G8B8A8_UNORM, {0.5, -1, 2, 0.2}, {0x33ff0080, 0x33ff0080}},
        {RF_FORMAT_B8G8R8A8_UNORM_SRGB, {0.5, 0, 1, 0.5}, {0x80bc00ff, 0x80bc00ff}},
        {RF_FORMAT_R16G16_FLOAT, {1, -2.5}, {0xc1003c00, 0xc1003c00}},
        {RF_FORMAT_R32G32_UINT, {4294967295.0, 16777217}, {0xffffffff, 16777217}},
        {RF_FORMAT_R16G16_SINT, {-70000, 7}, {0x00078000, 0x00078000}},
    };
    for (size_t i = 0; i < RF_COUNT(cases); i++) {
        rf_resource *texture = TEXTURE(.kind = RF_KIND_2D, .format = cases[i].format, .width = 3);
        const double *c = cases[i].color;
        CHECK_OK(CLEAR(.texture = texture, .color = {c[0], c[1], c[2], c[3]}), error);
        CHECK_HOLDS(texture, uint32_t, cases[i].want[0], cases[i].want[1], cases[i].want[0]);
    }
}

DEVICE_TEST(a_clear_keeps_to_its_part)
{
    rf_resource *array =
        TEXTURE(.kind = RF_KIND_2D_ARRAY, .format = RF_FORMAT_R8_UINT, .width = 3, .height = 2, .layers = 3, .mips = 2);
    CHECK_OK(CLEAR(.texture = array, .part = {1, 1}, .color = {5}), error);
    CHECK_OK(CLEAR(.texture = array, .part = {0, 0, 2}, .rect = &(rf_rect){1, 1, 99, 99}, .color = {7}), error);
    CHECK_OK(CLEAR(.texture = array, .rect = &(rf_rect){3, 0, 9, 9}, .color = {9}), error);
    CHECK_HOLDS(array, uint8_t, 0, 0, 0, 0, 7, 7, 0, 0, 0, 0, 0, 7, 7, 5, 0, 0, 0, 0, 0, 0, 5);

    rf_resource *volume = TEXTURE(.kind = RF_KIND_3D, .format = RF_FORMAT_R8_UINT, .width = 2, .depth = 3);
    CHECK_OK(CLEAR(.texture = volume, .rect = &(rf_rect){-1, -1, 1, 1}, .color = {3}), error);
    CHECK_HOLDS(volume, uint8_t, 3, 0, 3, 0, 3, 0);
}

DEVICE_TEST(depth_and_stencil_are_cleared_apart)
{
    rf_resource *depth = TEXTURE(.kind = RF_KIND_2D, .format = RF_FORMAT_D24_UNORM_S8_UINT, .width = 3);
    CHECK_OK(CLEAR(.texture = depth, .depth = 1, .stencil = 0x12), error);
    CHECK_OK(CLEAR(.texture = depth, .rect = &(rf_rect){0, 0, 1, 1}, .stencil = 0x34, .keep_depth = true), error);
    CHECK_OK(CLEAR(.texture = depth, .rect = &(rf_rect){1, 0, 2, 1}, .depth = 0.25f, .keep_stencil = true), error);
    CHECK_HOLDS(depth, uint32_t, 0x34ffffff, 0x12400000, 0x12ffffff);
}

/* Where byte (x, y) of a mip of a layer lies in the texture below: 5x4 and 2x2. */
static size_t byte_at(uint32_t layer, uint32_t mip, uint32_t x, uint32_t y)
{
    return 24 * layer + (mip ? 20 + 2 * y + x : 5 * y + x);
}

static uint32_t below(uint64_t *seed, uint32_t limit)
{
    return (uint32_t)(test_random(seed) % limit);
}

DEVICE_TEST(random_copies_move_what_a_loop_would)
{
    uint8_t model[2][72];
    rf_resource *textures[2];
    for (int t = 0; t < 2; t++) {
        for (int i = 0; i < 72; i++)
            model[t][i] = (uint8_t)(100 * t + i);
        textures[t] = TEXTURE(.kind = RF_KIND_2D_ARRAY, .format = t ? RF_FORMAT_R8_UNORM : RF_FORMAT_R8_UINT,
                              .width = 5, .height = 4, .layers = 3, .mips = 2, .data = model[t]);
    }
    uint64_t seed = 15;
    for (int round = 0; round < 60; round++) {
        const uint32_t which[2] = {below(&seed, 2), below(&seed, 2)},
                       mips[2] = {below(&seed, 4) / 3, below(&seed, 4) / 3};
        const bool small = mips[0] || mips[1];
        const uint32_t width = 1 + below(&seed, small ? 2 : 5), height = 1 + below(&seed, small ? 2 : 4),
                       layers = 1 + below(&seed, 3);
        rf_copy_place at[2];
        for (int i = 0; i < 2; i++) {
            at[i] = (rf_copy_place){textures[which[i]], .mip = mips[i], .layer = below(&seed, 4 - layers)};
            at[i].x = below(&seed, (mips[i] ? 3 : 6) - width);
            at[i].y = below(&seed, (mips[i] ? 3 : 5) - height);
        }
        CHECK_OK(COPY(.source = at[0], .dest = at[1], .width = width, .height = height, .layers = layers), error);
        uint8_t before[72];
        memcpy(before, model[which[0]], sizeof before);
        for (uint32_t i = 0; i < width * height * layers; i++) {
            const uint32_t x = i % width, y = i / width % height, layer = i / width / height;
            model[which[1]][byte_at(at[1].layer + layer, mips[1], at[1].x + x, at[1].y + y)] =
                before[byte_at(at[0].layer + layer, mips[0], at[0].x + x, at[0].y + y)];
        }
        assert_memory_equal(test_contents(job, textures[which[1]]), model[which[1]], sizeof before);
    }
}

DEVICE_TEST(buffers_hold_texels_tightly_packed)
{
    rf_resource *buffer = test_new_buffer(job, device, (uint8_t[]){1, 2, 3, 4, 5, 6, 7}, 7);
    rf_resource *volume = TEXTURE(.kind = RF_KIND_3D, .format = RF_FORMAT_R8_UINT, .width = 3, .depth = 3);
    CHECK_OK(COPY(.source = {buffer, 1}, .dest = {volume, .x = 1, .z = 1}), error);
    CHECK_HOLDS(volume, uint8_t, 0, 0, 0, 0, 2, 3, 0, 4, 5);
    CHECK_OK(COPY(.source = {volume, .x = 2}, .dest = {buffer, 4}), error);
    CHECK_HOLDS(buffer, uint8_t, 1, 2, 3, 4, 0, 3, 5);
    CHECK_OK(COPY(.source = {buffer}, .dest = {buffer, 1}, .size = 5), error);
    CHECK_HOLDS(buffer, uint8_t, 1, 1, 2, 3, 4, 0, 5);
}

DEVICE_TEST(a_block_is_copied_as_a_texel)
{
    rf_resource *texels = TEXTURE(.kind = RF_KIND_2D, .format = RF_FORMAT_R32G32_UINT, .data = (uint32_t[]){8, 9});
    rf_resource *blocks = TEXTURE(.kind = RF_KIND_2D, .format = RF_FORMAT_BC1_UNORM, .width = 6, .height = 4);
    CHECK_OK(COPY(.source = {texels}, .dest = {blocks, .x = 4}), error);
    CHECK_HOLDS(blocks, uint32_t, 0, 0, 8, 9);
    REFUSED(COPY(.source = {texels}, .dest = {blocks, .x = 2}), "dest is at (2, 0), inside a block");
    REFUSED(COPY(.source = {blocks}, .dest = {texels}, .width = 3), "width is 3, which ends inside a block");
    REFUSED(CLEAR(.texture = blocks), "BC1_UNORM is block-compressed");
}

static rf_resource *resolved(rf_job *job, rf_device *device, rf_format format, rf_resolve_mode mode,
                             const void *samples)
{
    rf_resource *source = TEXTURE(.kind = RF_KIND_2D_MS, .format = format, .width = 2, .samples = 4, .data = samples);
    rf_resource *dest = TEXTURE(.kind = RF_KIND_2D, .format = format, .width = 4, .mips = 2);
    CHECK_OK(RESOLVE(.source = source, .dest = dest, .dest_part.mip = 1, .mode = mode), error);
    return dest;
}

DEVICE_TEST(a_resolve_combines_what_a_shader_would_read)
{
    const uint32_t colors[] = {0, 0, 0, 0xffffffff, 0x01020304, 0x01020304, 0x01020304, 0x01020304};
    CHECK_HOLDS(resolved(job, device, RF_FORMAT_R8G8B8A8_UNORM, RF_RESOLVE_AVERAGE, colors), uint32_t, 0, 0, 0, 0,
                0x40404040, 0x01020304);
    /* A quarter of the light is 137 in sRGB. */
    CHECK_HOLDS(resolved(job, device, RF_FORMAT_R8G8B8A8_UNORM_SRGB, RF_RESOLVE_AVERAGE, colors), uint32_t, 0, 0, 0, 0,
                0x40898989, 0x01020304);
    const int16_t integers[] = {5, -3, 9, 0, -8, -7, -6, -9};
    CHECK_HOLDS(resolved(job, device, RF_FORMAT_R16_SINT, RF_RESOLVE_MIN, integers), int16_t, 0, 0, 0, 0, -3, -9);
    CHECK_HOLDS(resolved(job, device, RF_FORMAT_R16_SINT, RF_RESOLVE_MAX, integers), int16_t, 0, 0, 0, 0, 9, -6);
    const uint32_t depths[] = {0x09000005, 0x02000007, 0x04fffffe, 0x03000009, 1, 1, 1, 1};
    CHECK_HOLDS(resolved(job, device, RF_FORMAT_D24_UNORM_S8_UINT, RF_RESOLVE_MAX, depths), uint32_t, 0, 0, 0, 0,
                0x09fffffe, 1);
}

JOB_TEST(a_bad_transfer_names_its_field)
{
    rf_device *device = test_open_device(job, "ref");
    rf_resource *buffer = test_new_buffer(job, device, (uint8_t[8]){0}, 8);
    rf_resource *small = TEXTURE(.kind = RF_KIND_2D, .format = RF_FORMAT_R32_UINT, .width = 2);
    rf_resource *large = TEXTURE(.kind = RF_KIND_2D, .format = RF_FORMAT_R32_UINT, .width = 3);
    rf_resource *depth = TEXTURE(.kind = RF_KIND_2D, .format = RF_FORMAT_D16_UNORM);
    rf_resource *samples = TEXTURE(.kind = RF_KIND_2D_MS, .format = RF_FORMAT_R32_UINT, .width = 2, .samples = 2);
    REFUSED(CLEAR(.texture = NULL), "texture is NULL");
    REFUSED(CLEAR(.texture = buffer), "must be a texture");
    REFUSED(CLEAR(.texture = small, .part.mip = 1), "mip 1 of texture 'T', which has 1");
    REFUSED(CLEAR(.texture = small, .part.layer_count = 2), "2 layers from layer 0");
    REFUSED(CLEAR(.texture = small, .depth = 1), "R32_UINT is cleared to color");
    REFUSED(CLEAR(.texture = depth, .color = {1}), "color is set");
    REFUSED(CLEAR(.texture = depth, .depth = 2), "depth is 2");
    REFUSED(COPY(.source = {small}), "dest.resource");
    REFUSED(COPY(.source = {small, 4}, .dest = {large}), "which has no offset");
    REFUSED(COPY(.source = {small, .x = 2}, .dest = {large}), "source is at (2, 0, 0), outside");
    REFUSED(COPY(.source = {small}, .dest = {large}, .height = 2), "height is 2, but the source");
    REFUSED(COPY(.source = {large}, .dest = {small}), "width is too large for the dest");
    REFUSED(COPY(.source = {small}, .dest = {depth}), "cannot be copied to D16_UNORM");
    REFUSED(COPY(.source = {large}, .dest = {buffer}), "the dest is 12 bytes from offset 0");
    REFUSED(COPY(.source = {buffer, 4}, .dest = {buffer}, .size = UINT64_MAX), "the source is");
    REFUSED(COPY(.source = {buffer, 9}, .dest = {buffer}), "from offset 9");
    REFUSED(COPY(.source = {buffer}, .dest = {test_new_buffer(job, test_open_device(job, "ref"), "abcdefg", 8)}),
            "different devices");
    REFUSED(RESOLVE(.source = small, .dest = large), "is not multisampled");
    REFUSED(RESOLVE(.source = samples, .dest = samples), "must be 2D and not multisampled");
    REFUSED(RESOLVE(.source = samples, .dest = large), "but the dest has 1 of 3x1");
    REFUSED(RESOLVE(.source = samples, .dest = small), "R32_UINT has no average");
    REFUSED(RESOLVE(.source = samples, .dest = small, .mode = 3), "mode is 3");
}
