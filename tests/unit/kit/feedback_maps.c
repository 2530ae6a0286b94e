/* The layout of a feedback map, which programs and vkd3d-proton count on, and the errors of the C API.
 * tests/cli/results/test_feedback.py has the shaders. */
#include "support/objects.h"

#define MAP(...) RF_DESC(rf_feedback_desc, __VA_ARGS__)

TEST(a_map_is_padded_until_its_size_tells_the_region)
{
    uint32_t width, height;
    rf_error error;
    CHECK_OK(rf_feedback_measure(MAP(100, 64, .region_width = 4, .region_height = 32), &width, &height, &error), error);
    assert_int_equal(width, 34); /* the first from 25 on that ends in 2, in hexadecimal */
    assert_int_equal(height, 5);
    CHECK_FAILS(rf_feedback_measure(MAP(16, 16, 1, 6, 4, 4), &width, &height, &error), error, RF_ERR_ARGUMENT,
                "at most 5 mips");
    CHECK_FAILS(rf_feedback_measure(MAP(1 << 20, 16, 1, 1, 4, 4), &width, &height, &error), error, RF_ERR_LIMIT,
                "width");
    CHECK_FAILS(rf_feedback_measure(NULL, &width, &height, &error), error, RF_ERR_ARGUMENT, "'desc' is NULL");
}

TEST(a_map_decodes_to_both_forms)
{
    const rf_feedback_desc *desc = MAP(8, 8, 1, 3, 4, 4);
    const uint64_t map[2][2] = {{0x100, 0}, {0, 1}}; /* mip 2, and the last region of mip 0 */
    rf_blob *bytes;
    rf_error error;
    CHECK_OK(rf_feedback_decode(desc, RF_FEEDBACK_MIN_MIP, map, sizeof map, &bytes, &error), error);
    assert_int_equal(bytes->size, 4);
    assert_memory_equal(bytes->data, "\2\2\2\0", 4);
    rf_blob_destroy(bytes);
    CHECK_OK(rf_feedback_decode(desc, RF_FEEDBACK_MIP_REGION_USED, map, sizeof map, &bytes, &error), error);
    assert_int_equal(bytes->size, 6);
    assert_memory_equal(bytes->data, "\0\0\0\xff\0\xff", 6);
    rf_blob_destroy(bytes);
    CHECK_FAILS(rf_feedback_decode(desc, RF_FEEDBACK_MIN_MIP, map, 8, &bytes, &error), error, RF_ERR_ARGUMENT,
                "has 8 bytes, but one of that description has 32");
    CHECK_FAILS(rf_feedback_decode(desc, (rf_feedback_form)2, map, sizeof map, &bytes, &error), error, RF_ERR_ARGUMENT,
                "no form");
}
