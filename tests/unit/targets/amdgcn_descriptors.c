/* The descriptor words and the layouts of the hip device, against Mesa 25.0.7. Every expected figure here is what that
 * gave for the same inputs: layouts from its AddrLib, images from ac_build_texture_descriptor and
 * ac_set_mutable_tex_desc_fields, and samplers from ac_build_sampler_descriptor, as RADV calls it for vkd3d. */
#include "support/compute.h"

#include "devices/hip/descriptors.h"

#include <inttypes.h>
#include <string.h>

enum { OLDEST = 9, GENERATIONS = 4 };

static void check_words(const uint32_t *got, const uint32_t *want, size_t count, uint32_t generation)
{
    for (size_t i = 0; i < count; i++)
        if (got[i] != want[i])
            fail_msg("gfx%u, word %zu: 0x%08x is not 0x%08x", generation, i, got[i], want[i]);
}

TEST(a_view_of_an_array_with_mips)
{
    static const uint32_t want[GENERATIONS][HIP_IMAGE_WORDS] = {
        {0x12345678, 0x24a0007f, 0x40050082, 0xd0021f2e, 0x80050004, 0x30000000, 0x00000000, 0x00000000},
        {0x12345678, 0x8820007f, 0x80050020, 0xd8021f2e, 0x00000004, 0x00400030, 0x00000000, 0x00000000},
        {0x12345678, 0x8423007f, 0x00050020, 0xd8021f2e, 0x00000004, 0x00400000, 0x00000000, 0x00000000},
        {0x12345678, 0x8284307f, 0x00050020, 0xd8010f2e, 0x00000004, 0x00400000, 0x00008000, 0x00000000},
    };
    /* The slice, and then the offset and the row of each mip. */
    static const uint32_t places[GENERATIONS][9] = {
        {31488, 0, 768, 16128, 768, 24576, 768, 29184, 768},
        {24064, 7936, 768, 2304, 512, 768, 256, 0, 256},
        {24064, 7936, 768, 2304, 512, 768, 256, 0, 256},
        {24064, 7936, 640, 2304, 384, 768, 256, 0, 128},
    };
    hip_image image = {0x7f1234567800, RF_KIND_2D_ARRAY, *texel_format(RF_FORMAT_B8G8R8A8_UNORM_SRGB)};
    image.width = 131;
    image.height = 21;
    image.mips = 4;
    image.slices = 5;
    image.first_mip = 1;
    image.last_mip = 2;
    for (uint32_t g = 0; g < GENERATIONS; g++) {
        uint32_t words[HIP_IMAGE_WORDS];
        hip_write_image(OLDEST + g, &image, words);
        check_words(words, want[g], HIP_IMAGE_WORDS, OLDEST + g);
        const hip_layout layout = hip_lay_out(OLDEST + g, &image);
        uint32_t got[9] = {(uint32_t)layout.slice_bytes};
        for (uint32_t mip = 0; mip < image.mips; mip++) {
            got[1 + 2 * mip] = (uint32_t)layout.mip_offset[mip];
            got[2 + 2 * mip] = layout.row_bytes[mip];
        }
        check_words(got, places[g], 9, OLDEST + g);
    }
}

TEST(an_anisotropic_comparison_sampler)
{
    static const uint32_t want[GENERATIONS][HIP_SAMPLER_WORDS] = {
        {0x8061665e, 0x09f00080, 0x48e03ec0, 0x80000000},
        {0x0061665e, 0x09f00080, 0x08e03ec0, 0x80000000},
        {0x0061665e, 0x09f00080, 0x08e03ec0, 0x80000000},
        {0x0061665e, 0x02200080, 0x48e03ec0, 0x80000002},
    };
    const rf_sampler_descriptor sampler = {
        .min_filter = RF_FILTER_LINEAR,
        .mip_filter = RF_FILTER_LINEAR,
        .address = {RF_ADDRESS_BORDER, RF_ADDRESS_MIRROR_ONCE, RF_ADDRESS_MIRROR},
        .compare = RF_COMPARE_GREATER_EQUAL,
        .max_anisotropy = 8,
        .lod_bias = -1.25f,
        .min_lod = 0.5f,
        .max_lod = 1000,
        .border = {1, 1, 1, 1},
    };
    for (uint32_t g = 0; g < GENERATIONS; g++) {
        uint32_t words[HIP_SAMPLER_WORDS];
        hip_write_sampler(OLDEST + g, &sampler, words);
        check_words(words, want[g], HIP_SAMPLER_WORDS, OLDEST + g);
    }
}

/* ---- Many more, by their FNV-1a digests ---- */

typedef struct trial {
    uint64_t seed, digest;
} trial;

static uint32_t below(trial *t, uint32_t end)
{
    t->seed = t->seed * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(t->seed >> 33) % end;
}

static void digest(trial *t, uint64_t value)
{
    t->digest = (t->digest ^ value) * 0x100000001b3;
}

static void check_digest(const trial *t, uint64_t want, uint32_t generation)
{
    if (t->digest != want)
        fail_msg("gfx%u: the digest 0x%016" PRIx64 " is not 0x%016" PRIx64, generation, t->digest, want);
}

static uint32_t draw_extent(trial *t, uint32_t most_bits)
{
    const uint32_t bits = below(t, most_bits + 1);
    return (1u << bits) - below(t, (1u << bits) / 2 + 1);
}

static hip_image draw_image(trial *t, const rf_format_info *format)
{
    static const rf_kind kinds[] = {RF_KIND_1D,       RF_KIND_2D,       RF_KIND_3D,
                                    RF_KIND_1D_ARRAY, RF_KIND_2D_ARRAY, RF_KIND_CUBE_ARRAY};
    hip_image image = {.kind = kinds[below(t, RF_COUNT(kinds))], .format = *format, .height = 1, .slices = 1};
    const rf_kind_info *kind = rf_kind_describe(image.kind);
    image.address = (uint64_t)below(t, 1 << 20) << 28;
    image.address |= below(t, 1 << 20) << 8;
    image.width = draw_extent(t, 14);
    if (kind->dimensions > 1)
        image.height = kind->is_cube ? image.width : draw_extent(t, 11);
    if (kind->is_array || kind->dimensions == 3)
        image.slices = kind->is_cube ? 6 * draw_extent(t, 8) : draw_extent(t, 11);
    /* AddrLib has 32 bits for a mip's offset on gfx9. */
    if (kind->is_cube)
        image.width = image.height = RF_MIN(image.width, 8192u);
    image.mips = 1 + below(t, 32 - (uint32_t)__builtin_clz(image.width | image.height));
    image.last_mip = below(t, image.mips);
    image.first_mip = below(t, image.last_mip + 1);
    return image;
}

static void check_read_back(uint32_t generation, const hip_image *image, const uint32_t *words)
{
    hip_image read;
    char letters[5];
    assert_true(hip_read_image(generation, words, &read, letters));
    assert_string_equal(letters, image->format.channels);
    assert_int_equal(read.format.encoding, image->format.encoding);
    assert_int_equal(read.format.bytes, image->format.bytes);
    assert_int_equal(read.kind, image->kind);
}

TEST(random_images_of_every_format)
{
    static const uint64_t want[GENERATIONS] = {0x77cc643007953b45, 0xdfc93afea37d8a71, 0x2d49ee8892214668,
                                               0x2b1c082fd2001ada};
    for (uint32_t g = 0; g < GENERATIONS; g++) {
        trial t = {g, 0xcbf29ce484222325};
        for (rf_format f = RF_FORMAT_NONE; f <= RF_FORMAT_B4G4R4A4_UNORM; f++) {
            const rf_format_info *format = texel_format(f);
            assert_int_equal(hip_has_format(format), format->bits[0] && format->bytes != 12);
            for (int i = 0; i < 200 && hip_has_format(format); i++) {
                const hip_image image = draw_image(&t, format);
                const hip_layout layout = hip_lay_out(OLDEST + g, &image);
                uint32_t words[HIP_IMAGE_WORDS];
                hip_write_image(OLDEST + g, &image, words);
                check_read_back(OLDEST + g, &image, words);
                for (int k = 0; k < HIP_IMAGE_WORDS; k++)
                    digest(&t, words[k]);
                digest(&t, layout.slice_bytes);
                for (uint32_t mip = 0; mip < image.mips; mip++)
                    digest(&t, layout.mip_offset[mip] << 20 | layout.row_bytes[mip]);
            }
        }
        check_digest(&t, want[g], OLDEST + g);
    }
}

static rf_sampler_descriptor draw_sampler(trial *t)
{
    static const float borders[][4] = {{0, 0, 0, 0}, {0, 0, 0, 1}, {1, 1, 1, 1}, {1, 1, 1, 0}, {1, 0, 1, 1}};
    rf_sampler_descriptor s = {.present = 1};
    s.min_filter = below(t, 2);
    s.mag_filter = below(t, 2);
    s.mip_filter = below(t, 2);
    s.reduction = below(t, 3);
    for (int i = 0; i < 3; i++)
        s.address[i] = below(t, 5);
    s.compare = below(t, 9);
    s.max_anisotropy = below(t, 17);
    s.lod_bias = (float)below(t, 8000) / 100 - 40;
    s.min_lod = (float)below(t, 2000) / 100 - 2;
    s.max_lod = s.min_lod + (float)below(t, 1000) / 100;
    memcpy(s.border, borders[below(t, RF_COUNT(borders))], sizeof s.border);
    return s;
}

TEST(random_samplers)
{
    static const uint64_t want[GENERATIONS] = {0x5516d38103509f56, 0x6599478646283179, 0x3fa28f526b222058,
                                               0xd2e86977085447b7};
    for (uint32_t g = 0; g < GENERATIONS; g++) {
        trial t = {g, 0xcbf29ce484222325};
        for (int i = 0; i < 20000; i++) {
            rf_sampler_descriptor sampler = draw_sampler(&t), read;
            uint32_t words[HIP_SAMPLER_WORDS];
            hip_write_sampler(OLDEST + g, &sampler, words);
            for (int k = 0; k < HIP_SAMPLER_WORDS; k++)
                digest(&t, words[k]);
            assert_int_equal(hip_read_sampler(OLDEST + g, words, &read),
                             sampler_border_of(&sampler) != SAMPLER_BORDER_OTHER);
        }
        check_digest(&t, want[g], OLDEST + g);
    }
}
