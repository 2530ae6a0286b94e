/* DDS files through the C API. Headers are spelt out as words, from Microsoft's description of the format;
 * tests/cli/pipeline/test_images.py has the older layouts, as other programs write them. */
#include "support/objects.h"

#include <string.h>

enum { HEIGHT = 3, WIDTH = 4, DEPTH = 6, MIPS = 7, FORMAT_FLAGS = 20, CODE = 21, BITS = 22, MASKS = 23, CAPS2 = 28 };
enum { DXGI_FORMAT = 32, DIMENSION = 33, MISC = 34, ARRAY_SIZE = 35, OLD_WORDS = 32, WORDS = 37 };

typedef struct file {
    uint32_t words[WORDS + 256];
} file;

/* 2 x 2 texels of R32_UINT; all the words after the header count up from 100. */
static file modern_file(void)
{
    file f = {{0x20534444, 124, 0x1007, [HEIGHT] = 2, [WIDTH] = 2, [19] = 32, [FORMAT_FLAGS] = 4, [CODE] = 0x30315844,
               [DXGI_FORMAT] = 42, [DIMENSION] = 3, [ARRAY_SIZE] = 1}};
    for (uint32_t i = WORDS; i < RF_COUNT(f.words); i++)
        f.words[i] = 100 + i - WORDS;
    return f;
}

static void destroy_dds(void *dds)
{
    rf_dds_destroy(dds);
}

static const rf_dds *decode(rf_job *job, const void *data, size_t size)
{
    rf_dds *dds;
    rf_error error;
    CHECK_OK(rf_dds_decode(data, size, "a.dds", &dds, &error), error);
    rf_defer(job, destroy_dds, dds);
    return dds;
}

JOB_TEST(a_file_becomes_a_resource)
{
    file f = modern_file();
    f.words[MIPS] = 2;
    const rf_dds *dds = decode(job, &f, (WORDS + 5) * 4);
    memset(&f, 0, sizeof f);
    assert_null(dds->typeless);
    assert_string_equal(dds->texture->name, "a.dds");
    assert_int_equal(dds->texture->format, RF_FORMAT_R32_UINT);
    rf_resource *texture = test_new_resource(job, test_open_device(job, "ref"), dds->texture);
    assert_int_equal(rf_resource_describe(texture)->size, 20);
    assert_memory_equal(test_contents(job, texture), ((uint32_t[]){100, 101, 102, 103, 104}), 20);
}

JOB_TEST(each_kind_is_written_and_read)
{
    static const struct {
        rf_resource_desc shape;
        uint32_t texels, dimension, misc, array_size, caps2;
    } cases[] = {
        {{.kind = RF_KIND_1D, .width = 4, .mips = 3}, 7, 2, 0, 1, 0},
        {{.kind = RF_KIND_1D_ARRAY, .width = 4, .layers = 3}, 12, 2, 0, 3, 0},
        {{.kind = RF_KIND_2D, .width = 3, .height = 2}, 6, 3, 0, 1, 0},
        {{.kind = RF_KIND_2D_ARRAY, .width = 2, .height = 2, .layers = 2, .mips = 2}, 10, 3, 0, 2, 0},
        {{.kind = RF_KIND_CUBE, .width = 2, .height = 2}, 24, 3, 4, 1, 0xFE00},
        {{.kind = RF_KIND_CUBE_ARRAY, .layers = 12}, 12, 3, 4, 2, 0xFE00},
        {{.kind = RF_KIND_3D, .width = 2, .height = 2, .depth = 4, .mips = 2}, 18, 4, 0, 1, 0x200000},
    };
    const file source = modern_file();
    for (size_t i = 0; i < RF_COUNT(cases); i++) {
        rf_resource_desc texture = cases[i].shape;
        texture.struct_size = sizeof texture;
        texture.format = RF_FORMAT_R32_UINT;
        texture.data = source.words + WORDS;
        rf_blob *blob;
        rf_error error;
        CHECK_OK(rf_dds_encode(&texture, &blob, &error), error);
        const uint32_t *words = blob->data;
        assert_int_equal(blob->size, (WORDS + cases[i].texels) * 4);
        assert_memory_equal(words, source.words, 8);
        assert_int_equal(words[WIDTH], RF_MAX(texture.width, 1));
        assert_int_equal(words[HEIGHT], RF_MAX(texture.height, 1));
        assert_int_equal(words[DEPTH], RF_MAX(texture.depth, 1));
        assert_int_equal(words[CAPS2], cases[i].caps2);
        const uint32_t modern[] = {42, cases[i].dimension, cases[i].misc, cases[i].array_size, 0};
        assert_memory_equal(words + DXGI_FORMAT, modern, sizeof modern);

        const rf_resource_desc *again = decode(job, blob->data, blob->size)->texture;
        rf_blob_destroy(blob);
        assert_int_equal(again->kind, texture.kind);
        assert_int_equal(again->size, cases[i].texels * 4);
        assert_memory_equal(again->data, texture.data, again->size);
    }
}

JOB_TEST(a_typeless_format_is_named)
{
    file f = modern_file();
    f.words[DXGI_FORMAT] = 39;
    const rf_dds *dds = decode(job, &f, sizeof f);
    assert_string_equal(dds->typeless, "R32_TYPELESS");
    assert_int_equal(dds->texture->format, RF_FORMAT_R32_FLOAT);
}

JOB_TEST(three_bytes_are_widened_to_four)
{
    file f = modern_file();
    f.words[HEIGHT] = 1;
    memcpy(&f.words[FORMAT_FLAGS], (uint32_t[]){0x40, 0, 24, 0xFF0000, 0xFF00, 0xFF}, 24);
    memcpy(&f.words[OLD_WORDS], (uint8_t[]){1, 2, 3, 4, 5, 6}, 6);
    const rf_resource_desc *texture = decode(job, &f, OLD_WORDS * 4 + 6)->texture;
    assert_int_equal(texture->format, RF_FORMAT_R8G8B8A8_UNORM);
    assert_memory_equal(texture->data, ((uint8_t[]){3, 2, 1, 255, 6, 5, 4, 255}), 8);
}

static void check_refused(const file *f, size_t size, rf_status status, const char *text)
{
    rf_error error;
    rf_dds *dds = (void *)&error;
    CHECK_FAILS(rf_dds_decode(f, size, "a.dds", &dds, &error), error, status, text);
    assert_memory_equal(error.message, "a.dds: ", 7);
    assert_null(dds);
}

TEST(a_damaged_file)
{
    static const struct {
        uint32_t word, value;
        rf_status status;
        const char *text;
    } cases[] = {
        {0, 0, RF_ERR_MALFORMED, "a whole DDS header"},
        {DXGI_FORMAT, 999, RF_ERR_MALFORMED, "unknown DXGI format 999"},
        {CODE, 1, RF_ERR_MALFORMED, "is no DXGI format"},
        {WIDTH, 0, RF_ERR_MALFORMED, "a width of 0"},
        {WIDTH, UINT32_MAX, RF_ERR_LIMIT, "its width is 4294967295"},
        {MIPS, 3, RF_ERR_MALFORMED, "it has 3 mips"},
        {ARRAY_SIZE, 100, RF_ERR_MALFORMED, "calls for 1600 bytes of texels, but 1024 follow"},
    };
    for (size_t i = 0; i < RF_COUNT(cases); i++) {
        file f = modern_file();
        f.words[cases[i].word] = cases[i].value;
        check_refused(&f, sizeof f, cases[i].status, cases[i].text);
    }
    const file whole = modern_file();
    for (size_t size = 0; size < (WORDS + 4) * 4; size++)
        check_refused(&whole, size, RF_ERR_MALFORMED, size < WORDS * 4 ? "a whole DDS header" : "calls for 16 bytes");
}

JOB_TEST(a_texture_too_wide_for_a_device_is_written_if_it_has_a_size)
{
    rf_resource_desc *wide = RF_DESC(rf_resource_desc, .kind = RF_KIND_2D, .format = RF_FORMAT_R8_UINT, .width = 20000,
                                     .data = RF_NEW(job, uint8_t, 20000));
    rf_blob *blob;
    rf_error error;
    CHECK_FAILS(rf_dds_encode(wide, &blob, &error), error, RF_ERR_LIMIT, "its width is 20000");
    wide->size = 20000;
    CHECK_OK(rf_dds_encode(wide, &blob, &error), error);
    assert_int_equal(blob->size, WORDS * 4 + 20000);
    rf_blob_destroy(blob);
}

#define UNWRITABLE(text, ...) \
    CHECK_FAILS(rf_dds_encode(RF_DESC(rf_resource_desc, __VA_ARGS__), &blob, &error), error, RF_ERR_ARGUMENT, text)

TEST(misuse)
{
    const file f = modern_file();
    rf_dds *dds;
    rf_error error;
    rf_blob *blob = (void *)&error;
    CHECK_FAILS(rf_dds_decode(NULL, 4, NULL, &dds, &error), error, RF_ERR_ARGUMENT, "'data' is NULL");
    CHECK_FAILS(rf_dds_decode(&f, sizeof f, NULL, NULL, &error), error, RF_ERR_ARGUMENT, "'dds' is NULL");
    assert_int_equal(rf_dds_decode(NULL, 0, NULL, &dds, NULL), RF_ERR_MALFORMED);
    rf_dds_destroy(NULL);

    CHECK_FAILS(rf_dds_encode(NULL, &blob, &error), error, RF_ERR_ARGUMENT, "'texture' is NULL");
    assert_null(blob);
    CHECK_FAILS(rf_dds_encode(&(rf_resource_desc){0}, &blob, &error), error, RF_ERR_ARGUMENT, "struct_size");
    CHECK_FAILS(rf_dds_encode(&(rf_resource_desc){0}, NULL, &error), error, RF_ERR_ARGUMENT, "'file' is NULL");
    UNWRITABLE("needs a texture", .size = 4, .data = &f);
    UNWRITABLE("with its data", .kind = RF_KIND_2D, .format = RF_FORMAT_R32_UINT);
    UNWRITABLE("is not a texture's", .kind = (rf_kind)99, .format = RF_FORMAT_R32_UINT, .data = &f);
    UNWRITABLE("is unknown", .kind = RF_KIND_2D, .data = &f);
    UNWRITABLE("multisampled", .kind = RF_KIND_2D_MS, .format = RF_FORMAT_R32_UINT, .samples = 4, .data = &f);
    UNWRITABLE("given as 3 bytes", .kind = RF_KIND_2D, .format = RF_FORMAT_R32_UINT, .size = 3, .data = &f);
}
