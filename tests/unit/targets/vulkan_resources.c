/* What is written to a resource on the vulkan device is what is read back, for every kind and format. */
#include "support/objects.h"

#include <string.h>

static uint8_t *random_bytes(rf_job *job, size_t size, uint64_t seed)
{
    uint8_t *bytes = rf_alloc(job, size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)test_random(&seed);
    return bytes;
}

/* A depth lies in [0, 1], and the 24 bits after D32's stencil are not stored. */
static void make_storable(rf_format format, uint8_t *bytes, size_t size)
{
    size_t step = format == RF_FORMAT_D32_FLOAT ? 4 : format == RF_FORMAT_D32_FLOAT_S8X24_UINT ? 8 : 0;
    for (size_t i = 0; step && i < size; i += step) {
        bytes[i + 3] = 0x3e;
        if (step == 8)
            memset(bytes + i + 5, 0, 3);
    }
}

static void check_round_trip(rf_job *job, rf_device *device, const rf_resource_desc *desc)
{
    rf_error error;
    rf_resource *resource;
    CHECK_OK(rf_resource_create(device, desc, &resource, &error), error);
    size_t size = rf_resource_describe(resource)->size, part = size / 3 & ~(size_t)7;
    assert_memory_equal(test_contents(job, resource), rf_zalloc(job, size, 1), size);

    uint8_t *bytes = random_bytes(job, size, size), *patch = random_bytes(job, part, 1), *got = rf_alloc(job, part);
    make_storable(desc->format, bytes, size);
    make_storable(desc->format, patch, part);
    CHECK_OK(rf_resource_write(resource, 0, bytes, size, &error), error);
    CHECK_OK(rf_resource_write(resource, part, patch, part, &error), error);
    memcpy(bytes + part, patch, part);
    assert_memory_equal(test_contents(job, resource), bytes, size);
    CHECK_OK(rf_resource_read(resource, part + 1, got, part, &error), error);
    assert_memory_equal(got, bytes + part + 1, part);
    rf_resource_destroy(resource);
}

JOB_TEST(every_format_keeps_its_bytes)
{
    static const rf_format formats[] = {
#define RF_FORMAT(name, ...) RF_FORMAT_##name,
#include <refract/formats.def>
    };
    rf_device *device = test_open_device(job, "vulkan");
    for (size_t i = 0; i < RF_COUNT(formats); i++)
        check_round_trip(job, device,
                         RF_DESC(rf_resource_desc, .kind = RF_KIND_2D_ARRAY, .format = formats[i], .width = 13,
                                 .height = 7, .layers = 2, .mips = 4));
}

JOB_TEST(every_kind_keeps_its_bytes)
{
    const rf_resource_desc kinds[] = {
        {.size = 1001},
        {.kind = RF_KIND_1D, .format = RF_FORMAT_R8_UINT, .width = 37, .mips = 3},
        {.kind = RF_KIND_1D_ARRAY, .format = RF_FORMAT_R16_FLOAT, .width = 9, .layers = 3, .mips = 2},
        {.kind = RF_KIND_3D, .format = RF_FORMAT_R8G8_UNORM, .width = 5, .height = 3, .depth = 7, .mips = 3},
        {.kind = RF_KIND_CUBE_ARRAY, .format = RF_FORMAT_R32_FLOAT, .width = 4, .height = 4, .layers = 12, .mips = 3},
    };
    rf_device *device = test_open_device(job, "vulkan");
    for (size_t i = 0; i < RF_COUNT(kinds); i++) {
        rf_resource_desc desc = kinds[i];
        desc.struct_size = sizeof desc;
        check_round_trip(job, device, &desc);
    }
}

JOB_TEST(samples_keep_their_bytes)
{
    const rf_format formats[] = {
        RF_FORMAT_R8_UNORM,          RF_FORMAT_R8G8B8A8_UNORM_SRGB, RF_FORMAT_R32G32B32A32_FLOAT,  RF_FORMAT_D16_UNORM,
        RF_FORMAT_D24_UNORM_S8_UINT, RF_FORMAT_D32_FLOAT,           RF_FORMAT_D32_FLOAT_S8X24_UINT};
    rf_device *device = test_open_device(job, "vulkan");
    for (size_t i = 0; i < RF_COUNT(formats); i++)
        check_round_trip(job, device,
                         RF_DESC(rf_resource_desc, .kind = RF_KIND_2D_MS_ARRAY, .format = formats[i], .width = 9,
                                 .height = 2, .layers = 2, .samples = 4));
}

/* Reserved memory cannot be mapped, so this also takes the staged path, in more than one piece. */
JOB_TEST(a_reserved_buffer_keeps_its_mapped_tiles)
{
    enum { TILE = 65536, MAPPED = 520, TILES = MAPPED + 2 };
    rf_device *device = test_open_device(job, "vulkan");
    uint8_t *bytes = random_bytes(job, (size_t)TILES * TILE, 2);
    rf_resource *buffer = test_new_resource(job, device,
                                            RF_DESC(rf_resource_desc, .size = (size_t)TILES * TILE, .data = bytes,
                                                    .reserved = true, .mapped_tiles = MAPPED));
    memset(bytes + (size_t)MAPPED * TILE, 0, (size_t)(TILES - MAPPED) * TILE);
    assert_int_equal(memcmp(test_contents(job, buffer), bytes, (size_t)TILES * TILE), 0);
}

JOB_TEST(a_gpu_is_chosen_by_name)
{
    rf_error error;
    rf_device *other;
    const char *description = rf_device_describe(test_open_device(job, "vulkan"))->description;
    CHECK_OK(rf_device_open(RF_DESC(rf_device_desc, .name = "vulkan", .arch = rf_strndup(job, description, 5)), &other,
                            &error),
             error);
    rf_device_close(other);
    CHECK_FAILS(rf_device_open(RF_DESC(rf_device_desc, .name = "vulkan", .arch = "abacus"), &other, &error), error,
                RF_ERR_UNSUPPORTED, "has no 'abacus' in its name");
}
