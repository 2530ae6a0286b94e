/* Sampling and format conversion against values derived from Direct3D's rules. */
#include "support/table.h"

#include "base/number.h"
#include "ir/emit.h"
#include "texel/format.h"

#include <math.h>
#include <string.h>

static const rf_sampler trilinear = {sizeof trilinear, RF_FILTER_LINEAR, RF_FILTER_LINEAR, RF_FILTER_LINEAR,
                                     .max_lod = 1000};

static rf_val bind_texture(table *t, rf_class reg_class, const rf_resource_desc *desc)
{
    table_bind(t, reg_class, TABLE_SPACE, 0, desc, NULL);
    return table_handle(t, (rf_binding_info){.reg_class = reg_class, .kind = desc->kind, .type = RF_F32}, 1, RF_NONE);
}

static rf_val bind_sampler(table *t, const rf_sampler *sampler)
{
    table_bind_sampler(t, TABLE_SPACE, 0, sampler);
    return table_handle(t, (rf_binding_info){.reg_class = RF_CLASS_SAMPLER, .kind = RF_KIND_SAMPLER}, 1, RF_NONE);
}

/* The devices whose sampler is ours: the interpreter's or the generated one. */
static const test_target *next_device(const test_target *target)
{
    return target == test_devices() ? test_lowering_devices() : target + 1;
}

typedef struct lookup {
    float coord[3], layer, level, red;
} lookup;

#define COLUMN(t, lookups, count, field) table_floats(t, &(lookups)->field, count, sizeof(lookup) / sizeof(float))

static void check_lookups(table *t, rf_tex_args *args, const lookup *lookups, size_t count)
{
    table_output(t, rf_tex_sample(t->b, args, RF_WITH(.type = RF_F32)), 1);
    for (const test_target *target = test_devices(); target->device; target = next_device(target)) {
        table_result got = table_run(t, target);
        for (uint32_t i = 0; i < count; i++)
            if (!(fabs(table_value(t, &got, 0, i) - lookups[i].red) <= 1e-4))
                fail_msg("%s: lookup %u gives %g, not %g", target->name, i, table_value(t, &got, 0, i), lookups[i].red);
    }
}

static void check_levels(rf_job *job, rf_resource_desc desc, const rf_sampler *sampler, const lookup *lookups,
                         size_t count)
{
    table *t = table_begin(job, TABLE_GROUP, RF_DENORMALS_ANY);
    desc.struct_size = sizeof desc;
    desc.format = RF_FORMAT_R32_FLOAT;
    rf_tex_args args = {bind_texture(t, RF_CLASS_SRV, &desc)};
    args.sampler = bind_sampler(t, sampler);
    for (unsigned i = 0; i < (desc.kind == RF_KIND_2D || desc.kind == RF_KIND_2D_ARRAY ? 2 : 3); i++)
        args.coord[i] = COLUMN(t, lookups, count, coord[i]);
    args.layer = rf_kind_describe(desc.kind)->is_array ? COLUMN(t, lookups, count, layer) : RF_NONE;
    args.level = COLUMN(t, lookups, count, level);
    check_lookups(t, &args, lookups, count);
}

JOB_TEST(cubes_filter_across_edges_and_corners)
{
    /* Texel (x, y) of face f of cube n is 100 n + 10 f + 2 y + x. The faces' (right, down) are: +X (-z, -y),
     * -X (z, -y), +Y (x, z), -Y (x, -z), +Z (x, -y), -Z (-x, -y). */
    static const lookup lookups[] = {
        {{1, 0, 0}, .red = 1.5f},
        {{-1, 0.5f, 0.5f}, .red = 11},
        {{0.5f, -1, 0.5f}, .red = 31},
        {{1, 0.5f, 1}, .red = (0 + 41) / 2.0f},
        {{1, -0.5f, -1}, .red = (3 + 52) / 2.0f},
        {{-1, -0.5f, 1}, .red = (13 + 42) / 2.0f},
        {{-1, 0.5f, -1}, .red = (10 + 51) / 2.0f},
        {{1, 1, 0.5f}, .red = (0 + 23) / 2.0f},
        {{-1, 1, -0.5f}, .red = (10 + 20) / 2.0f},
        {{0.5f, 1, 1}, .red = (23 + 41) / 2.0f},
        {{0.5f, 1, -1}, .red = (21 + 50) / 2.0f},
        {{1, -1, -0.5f}, .red = (3 + 33) / 2.0f},
        {{-1, -1, 0.5f}, .red = (13 + 30) / 2.0f},
        {{-0.5f, -1, 1}, .red = (30 + 42) / 2.0f},
        {{-0.5f, -1, -1}, .red = (32 + 53) / 2.0f},
        {{1, 0.5f, 0.75f}, .red = 0.75f * 0 + 0.25f * 41},
        {{1, 1, 1}, .red = (0 + 23 + 41) / 3.0f},
        {{-1, -1, -1}, .red = (12 + 32 + 53) / 3.0f},
        {{0.75f, 0.75f, 1}, .red = (9 * 41 + 3 * 0 + 3 * 23 + (41 + 0 + 23) / 3.0f) / 16},
        {{1, 1, 1}, 1, .red = 100 + (0 + 23 + 41) / 3.0f},
        {{1, 0, 0}, 7, .red = 101.5f},
    };
    float texels[2][6][4];
    for (unsigned n = 0; n < 2; n++)
        for (unsigned face = 0; face < 6; face++)
            for (unsigned i = 0; i < 4; i++)
                texels[n][face][i] = (float)(100 * n + 10 * face + i);
    rf_resource_desc desc = {.kind = RF_KIND_CUBE_ARRAY, .width = 2, .height = 2, .layers = 12, .data = texels};
    check_levels(job, desc, &trilinear, lookups, RF_COUNT(lookups));
}

JOB_TEST(trilinear_blends_two_mips_and_layers_round_to_even)
{
    static const float texels[3][5] = {{0, 4, 8, 12, 40}, {1, 1, 1, 1, 3}, {2, 2, 2, INFINITY, 5}};
    static const lookup lookups[] = {
        {{0.5f, 0.5f}, .red = 6},     {{0.375f, 0.25f}, .red = 1}, {{0.375f, 0.25f}, 0, 0.25f, 0.75f * 1 + 0.25f * 40},
        {{0, 0.25f}, .red = 2}, /* wraps */
        {{0.5f, 0.5f}, 0, 9, 40},     {{0.5f, 0.5f}, 0.5f, -1, 6}, {{0.5f, 0.5f}, 0.51f, 0.5f, 2},
        {{0.25f, 0.25f}, 1.5f, 0, 2}, /* the infinite texel has no weight */
        {{0.5f, 0.5f}, 99, 1, 5},     {{NAN, NAN}, NAN, NAN, 6},
    };
    rf_resource_desc desc = {.kind = RF_KIND_2D_ARRAY, .width = 2, .height = 2, .layers = 3, .mips = 2, .data = texels};
    check_levels(job, desc, &trilinear, lookups, RF_COUNT(lookups));
}

JOB_TEST(volumes_blend_or_reduce_eight_texels)
{
    static const float texels[] = {0, 1, 2, 3, 4, 5, 6, 7};
    static const lookup blends[] = {{{0.5f, 0.5f, 0.5f}, .red = 3.5f}, {{0.375f, 0.25f, 0.625f}, .red = 3.25f}};
    static const lookup maxima[] = {{{0.5f, 0.5f, 0.5f}, .red = 7}, {{0.375f, 0.25f, 0.625f}, .red = 5}};
    rf_resource_desc desc = {.kind = RF_KIND_3D, .width = 2, .height = 2, .depth = 2, .data = texels};
    rf_sampler maximum = trilinear;
    maximum.reduction = RF_REDUCE_MAX;
    check_levels(job, desc, &trilinear, blends, RF_COUNT(blends));
    check_levels(job, desc, &maximum, maxima, RF_COUNT(maxima));
}

JOB_TEST(anisotropy_averages_along_the_long_axis)
{
    /* A footprint of 4 x 1 texels over texels 2 to 5 of the top mip. Without anisotropy it would read mip 2. */
    static const float texels[8 + 4 + 2] = {0, 0, 1, 2, 4, 8, 0, 0};
    table *t = table_begin(job, TABLE_GROUP, RF_DENORMALS_ANY);
    rf_sampler sampler = trilinear;
    sampler.max_anisotropy = 16;
    rf_val zero = rf_f32(t->b, 0), half = table_floats(t, (const float[]){0.5f}, 1, 1);
    rf_tex_args args = {.coord = {half, half}, .ddx = {half, zero}, .ddy = {zero, half}};
    args.texture = bind_texture(t, RF_CLASS_SRV,
                                RF_DESC(rf_resource_desc, .kind = RF_KIND_2D, .format = RF_FORMAT_R32_FLOAT, .width = 8,
                                        .mips = 3, .data = texels));
    args.sampler = bind_sampler(t, &sampler);
    check_lookups(t, &args, &(lookup){.red = 15 / 4.0f}, 1);
}

typedef struct footprint {
    float dx[3], dy[3], level; /* in texels of the top mip */
} footprint;

/* Each mip holds its own number, so that a sample gives its level. The bias of 2 brings negative ones into view. */
static void check_footprints(rf_job *job, rf_kind kind, const footprint *footprints, size_t count)
{
    enum { SIZE = 64, MIPS = 7, BIAS = 2, STRIDE = sizeof(footprint) / sizeof(float) };
    const bool cube = kind == RF_KIND_CUBE;
    const unsigned dimensions = rf_kind_describe(kind)->dimensions, faces = cube ? 6 : 1;
    RF_ARRAY(float) texels = {0};
    for (unsigned i = 0; i < faces * MIPS; i++)
        for (unsigned n = 1u << (MIPS - 1 - i % MIPS) * dimensions; n; n--)
            RF_PUSH(job, &texels, (float)(i % MIPS));
    table *t = table_begin(job, TABLE_GROUP, RF_DENORMALS_ANY);
    rf_sampler sampler = trilinear;
    sampler.max_anisotropy = 8;
    sampler.lod_bias = BIAS;
    rf_tex_args args = {
        bind_texture(t, RF_CLASS_SRV,
                     RF_DESC(rf_resource_desc, .kind = kind, .format = RF_FORMAT_R32_FLOAT, .width = SIZE,
                             .height = dimensions > 1 ? SIZE : 1, .depth = dimensions > 2 ? SIZE : 1, .layers = faces,
                             .mips = MIPS, .data = texels.at))};
    args.sampler = bind_sampler(t, &sampler);
    rf_val texel = rf_f32(t->b, (cube ? 2.0 : 1.0) / SIZE);
    for (unsigned i = 0; i < (cube ? 3 : dimensions); i++) {
        args.coord[i] = rf_f32(t->b, i == 2);
        args.ddx[i] = rf_fmul(t->b, table_floats(t, &footprints->dx[i], count, STRIDE), texel);
        args.ddy[i] = rf_fmul(t->b, table_floats(t, &footprints->dy[i], count, STRIDE), texel);
    }
    lookup *lookups = RF_NEW(job, lookup, count);
    for (size_t i = 0; i < count; i++)
        lookups[i].red = fminf(fmaxf(footprints[i].level + BIAS, 0), MIPS - 1);
    check_lookups(t, &args, lookups, count);
}

/* Direct3D 11.3, 7.18.11. */
JOB_TEST(the_anisotropic_level_comes_from_the_area_of_the_footprint)
{
    static const footprint flat[] = {
        {{8, 0}, {0, 2}, 1},         {{8, 0}, {6, 2}, 1},     /* sheared */
        {{2, -6}, {0, 8}, 1},                                 /* the same, turned */
        {{16, 0}, {15, 0.5f}, 1},                             /* the ratio is limited */
        {{16, 0}, {-8, 0}, 1},                                /* parallel */
        {{0, 0}, {0, 16}, 1},        {{2, 0}, {0, 0.5f}, -1}, /* less than a texel wide */
        {{0, 0}, {0, 0}, -INFINITY},
    };
    static const footprint extreme[] = {{{INFINITY, 0}, {0, 1}, INFINITY}, {{NAN, 0}, {0, 16}, 1}};
    check_footprints(job, RF_KIND_2D, flat, RF_COUNT(flat));
    check_footprints(job, RF_KIND_2D, extreme, RF_COUNT(extreme));
    check_footprints(job, RF_KIND_CUBE, flat, RF_COUNT(flat));
}

JOB_TEST(lines_and_volumes_are_isotropic)
{
    static const footprint footprints[] = {{{8}, {1}, 3}, {{0}, {-4}, 2}, {{1, 0, 0}, {0, 0, 8}, 3}};
    check_footprints(job, RF_KIND_1D, footprints, 2);
    check_footprints(job, RF_KIND_3D, footprints, 3);
}

JOB_TEST(many_samples_share_their_code)
{
    static const float texels[] = {0, 1, 2, 3};
    static const uint32_t counts[] = {100, 200};
    uint32_t sizes[2];
    for (unsigned i = 0; i < 2; i++) {
        table *t = table_begin(job, TABLE_GROUP, RF_DENORMALS_ANY);
        rf_val u = table_floats(t, (const float[]){0.5f}, 1, 1), sum = rf_f32(t->b, 0);
        rf_tex_args args = {.coord = {u, u}, .level = sum};
        args.texture = bind_texture(t, RF_CLASS_SRV,
                                    RF_DESC(rf_resource_desc, .kind = RF_KIND_2D, .format = RF_FORMAT_R32_FLOAT,
                                            .width = 2, .height = 2, .data = texels));
        args.sampler = bind_sampler(t, &trilinear);
        for (uint32_t n = 0; n < counts[i]; n++) {
            args.coord[0] = rf_fadd(t->b, u, rf_f32(t->b, n));
            sum = rf_fadd(t->b, sum, rf_tex_sample(t->b, &args, RF_WITH(.type = RF_F32)));
        }
        table_output(t, sum, 1);
        for (const test_target *target = test_lowering_devices(); target->device; target++) {
            if (i == 0 && test_compiles(target))
                continue;
            table_result got = table_run(t, target);
            assert_true(table_value(t, &got, 0, 0) == 1.5 * counts[i]);
        }
        sizes[i] = test_lowered_instructions;
    }
    assert_in_range(sizes[1] - sizes[0], 100, 100 * 12);
}

/* ---- Formats ---- */

static const struct texel {
    rf_format format;
    uint32_t bits[2];
    float rgba[4];
} known_texels[] = {
    {RF_FORMAT_R8G8B8A8_UNORM, {0xff663300}, {0, 0.2f, 0.4f, 1}},
    {RF_FORMAT_B8G8R8A8_UNORM, {0xff663300}, {0.4f, 0.2f, 0, 1}},
    {RF_FORMAT_R8G8B8A8_UNORM_SRGB, {0x33ff800a}, {0.00303526984f, 0.215860501f, 1, 0.2f}},
    {RF_FORMAT_R8G8_SNORM, {0x7f81}, {-1, 1, 0, 1}},
    {RF_FORMAT_A8_UNORM, {0x33}, {0, 0, 0, 0.2f}},
    {RF_FORMAT_R16G16_UNORM, {0xffff3333}, {0.2f, 1, 0, 1}},
    {RF_FORMAT_R16G16B16A16_FLOAT, {0xc0003c00, 0x7bff0001}, {1, -2, 0x1p-24f, 65504}},
    {RF_FORMAT_R16G16_SINT, {0x7fff8000}, {-32768, 32767, 0, 1}},
    {RF_FORMAT_R10G10B10A2_UNORM, {2u << 30 | 1023 << 20 | 341 << 10}, {0, 1 / 3.0f, 1, 2 / 3.0f}},
    {RF_FORMAT_R10G10B10A2_UINT, {3u << 30 | 1000 << 20 | 20 << 10 | 1}, {1, 20, 1000, 3}},
    {RF_FORMAT_R11G11B10_FLOAT, {(14u << 5 | 16) << 22 | 1 << 11 | 15 << 6}, {1, 0x1p-20f, 0.75f, 1}},
    {RF_FORMAT_R9G9B9E5_SHAREDEXP, {17u << 27 | 1 << 18 | 128 << 9 | 384}, {3, 1, 0x1p-7f, 1}},
    {RF_FORMAT_B5G6R5_UNORM, {31 << 11 | 21 << 5}, {1, 1 / 3.0f, 0, 1}},
    {RF_FORMAT_B5G5R5A1_UNORM, {0x801f}, {0, 0, 1, 1}},
    {RF_FORMAT_B4G4R4A4_UNORM, {0xf530}, {1 / 3.0f, 0.2f, 0, 1}},
    {RF_FORMAT_D24_UNORM_S8_UINT, {0x333333}, {0.2f, 0, 0, 1}},
    {RF_FORMAT_R32G32_FLOAT, {0x40490fdb, 0xff800000}, {3.14159274f, -INFINITY, 0, 1}},
};

/* The generated code agrees with these functions on random texels, and on every code below. */
TEST(each_family_of_formats_has_its_values)
{
    for (const struct texel *known = known_texels; known < known_texels + RF_COUNT(known_texels); known++) {
        float rgba[4];
        uint32_t bits[2] = {0};
        rf_error error;
        CHECK_OK(rf_format_decode(known->format, 1, 1, known->bits, rgba, &error), error);
        CHECK_OK(rf_format_encode(known->format, 1, 1, known->rgba, bits, &error), error);
        assert_memory_equal(rgba, known->rgba, sizeof rgba);
        assert_memory_equal(bits, known->bits, sizeof bits);
    }
}

TEST(stores_clamp_and_round)
{
    static const struct texel stores[] = {
        {RF_FORMAT_R8G8B8A8_UNORM, {0x80ff0000}, {NAN, -1, 2, 0.5f}},
        {RF_FORMAT_R8G8B8A8_SNORM, {0xc0407f81}, {-2, 2, 0.5f, -0.5f}},
        {RF_FORMAT_R8G8B8A8_SINT, {0xff017f80}, {-200, 200, 1, -1}},
        {RF_FORMAT_R8G8_UINT, {0x00ff}, {256, -1}},
        {RF_FORMAT_R16G16_FLOAT, {0x7bff6400}, {1024.75f, 1e5f}},
        {RF_FORMAT_R11G11B10_FLOAT, {0x3e0u << 22 | 0x7bf << 11}, {-1, 1e9f, INFINITY}},
        {RF_FORMAT_R9G9B9E5_SHAREDEXP, {16u << 27 | 256}, {0.9999f}},
    };
    for (const struct texel *store = stores; store < stores + RF_COUNT(stores); store++) {
        uint32_t bits[2] = {0};
        rf_error error;
        CHECK_OK(rf_format_encode(store->format, 1, 1, store->rgba, bits, &error), error);
        assert_memory_equal(bits, store->bits, sizeof bits);
    }
    rf_error error;
    CHECK_FAILS(rf_format_encode(RF_FORMAT_BC7_UNORM, 4, 4, (float[64]){0}, (char[16]){0}, &error), error,
                RF_ERR_UNSUPPORTED, "BC7_UNORM is block-compressed");
    assert_ptr_equal(rf_format_find("dxgi_format_r8_unorm"), rf_format_describe(RF_FORMAT_R8_UNORM));
    assert_null(rf_format_find("R8"));
}

TEST(every_depth_of_24_bits_is_stored_as_it_was_read)
{
    const rf_format_info *format = rf_format_describe(RF_FORMAT_D24_UNORM_S8_UINT);
    for (uint32_t code = 0; code < 1 << 24; code += 3) {
        uint32_t words[4], stored = 0;
        rf_texel_read(format, &code, words);
        rf_texel_write(format, words, &stored);
        assert_int_equal(stored & 0xffffff, code);
    }
}

static void check_every_code(rf_job *job, const rf_format_info *format)
{
    enum { SIDE = 256, CODES = SIDE * SIDE };
    uint32_t rows = format->bytes == 2 ? CODES : 1024;
    uint8_t *texels = rf_zalloc(job, CODES, format->bytes);
    for (uint32_t i = 0; i < rows; i++)
        memcpy(texels + (size_t)i * format->bytes, &i, format->bytes);
    table *t = table_begin(job, rows, RF_DENORMALS_ANY);
    rf_val side = rf_u32(t->b, SIDE);
    rf_tex_args args = {.coord = {rf_urem(t->b, t->id, side)}};
    args.coord[1] = rf_udiv(t->b, t->id, side);
    args.texture = bind_texture(t, RF_CLASS_SRV,
                                RF_DESC(rf_resource_desc, .kind = RF_KIND_2D, .format = format->format, .width = SIDE,
                                        .height = SIDE, .data = texels));
    table_output(t, rf_tex_load(t->b, &args, RF_WITH(.type = RF_F32)), 4);
    table_result got = table_run(t, test_lowering_devices());
    for (uint32_t i = 0; i < rows; i++) {
        uint32_t words[4];
        rf_texel_read(format, texels + (size_t)i * format->bytes, words);
        for (size_t c = 0; c < 4; c++)
            if (got.output[c * rows + i] != words[c])
                fail_msg("%s: channel %zu of code 0x%x is wrong", format->name, c, i);
    }
}

JOB_TEST(every_normalized_code_is_rounded_correctly)
{
    static const rf_format formats[] = {
        RF_FORMAT_R16_UNORM,      RF_FORMAT_R16_SNORM,         RF_FORMAT_R8_UNORM,
        RF_FORMAT_R8_SNORM,       RF_FORMAT_B5G6R5_UNORM,      RF_FORMAT_B4G4R4A4_UNORM,
        RF_FORMAT_B5G5R5A1_UNORM, RF_FORMAT_R10G10B10A2_UNORM, RF_FORMAT_R8G8B8A8_UNORM_SRGB};
    for (size_t i = 0; i < RF_COUNT(formats); i++)
        check_every_code(job, rf_format_describe(formats[i]));
}

/* Each channel runs through the codes at a pace of its own. */
static uint8_t code_at(uint32_t texel, uint32_t byte)
{
    return (uint8_t)(texel * (2 * byte + 1) + 37 * byte);
}

static float srgb_value(uint8_t code)
{
    const double x = code / 255.0;
    return (float)(x <= 0.04045 ? x / 12.92 : pow((x + 0.055) / 1.055, 2.4));
}

/* The first colour is the texel at `x`, loaded; the second is a sample at its centre, and the third is a texel that all
 * lanes share. */
static void check_srgb_codes(rf_job *job, rf_format format, const uint32_t bytes[3])
{
    enum { CODES = 256, SHARED = 77 };
    uint8_t texels[CODES][4];
    for (uint32_t i = 0; i < 4 * CODES; i++)
        texels[i / 4][i % 4] = code_at(i / 4, i % 4);
    table *t = table_begin(job, CODES, RF_DENORMALS_ANY);
    rf_builder *b = t->b;
    rf_tex_args args = {.coord = {t->id, rf_u32(b, 0)}};
    args.texture = bind_texture(
        t, RF_CLASS_SRV,
        RF_DESC(rf_resource_desc, .kind = RF_KIND_2D, .format = format, .width = CODES, .height = 1, .data = texels));
    table_output(t, rf_tex_load(b, &args, RF_WITH(.type = RF_F32)), 3);
    rf_tex_args centre = {args.texture, bind_sampler(t, &trilinear)};
    centre.coord[0] = FLOAT_OP(b, fmul, FLOAT_OP(b, fadd, rf_i2f(b, RF_F32, t->id), 0.5), 1.0 / CODES);
    centre.coord[1] = centre.level = rf_f32(b, 0);
    table_output(t, rf_tex_sample(b, &centre, RF_WITH(.type = RF_F32)), 3);
    args.coord[0] = rf_u32(b, SHARED);
    table_output(t, rf_tex_load(b, &args, RF_WITH(.type = RF_F32)), 3);

    for (const test_target *target = test_devices(); target->device; target = next_device(target)) {
        const table_result got = table_run(t, target);
        for (uint32_t cell = 0; cell < t->outputs * CODES; cell++) {
            const uint32_t column = cell / CODES, texel = column < 6 ? cell % CODES : SHARED;
            if (got.output[cell] != rf_float_bits(srgb_value(code_at(texel, bytes[column % 3]))))
                fail_msg("%s: result %u of texel %u is wrong", target->name, column, texel);
        }
    }
}

JOB_TEST(every_srgb_code_is_exact_in_loads_and_samples)
{
    check_srgb_codes(job, RF_FORMAT_R8G8B8A8_UNORM_SRGB, (uint32_t[]){0, 1, 2});
    check_srgb_codes(job, RF_FORMAT_B8G8R8A8_UNORM_SRGB, (uint32_t[]){2, 1, 0});
}
