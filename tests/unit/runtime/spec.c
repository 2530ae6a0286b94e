/* The public tables of what Direct3D fixes, against DXIL's numbers and the names that DXGI and HLSL give. */
#include "support/test.h"

#include "spec/root.h"
#include "spec/stages.h"
#include "texel/format.h"

#include <string.h>

static bool has(const char *name, const char *part)
{
    return strstr(name, part) != NULL;
}

TEST(a_kind_is_what_its_name_says)
{
    rf_kind kind = RF_KIND_NONE;
    for (const rf_kind_info *info; (info = rf_kind_describe(kind)); kind++) {
        const char *name = info->name;
        assert_int_equal(info->is_buffer, has(name, "_buffer"));
        assert_int_equal(info->is_texture, has(name, "texture_") && !info->is_buffer);
        assert_int_equal(info->is_feedback, has(name, "feedback"));
        assert_int_equal(info->is_typed, info->is_texture || has(name, "typed"));
        assert_int_equal(info->is_untyped, info->is_buffer && !info->is_typed);
        assert_int_equal(info->is_array, info->is_texture && has(name, "_array"));
        assert_int_equal(info->is_cube, has(name, "cube"));
        assert_int_equal(info->is_multisampled, has(name, "_ms"));
        if (info->is_texture)
            assert_int_equal(info->dimensions, has(name, "1d") ? 1 : has(name, "3d") ? 3 : 2);
    }
    assert_true(kind > RF_KIND_FEEDBACK_2D_ARRAY);
    assert_null(rf_kind_name(kind));
    assert_null(rf_kind_describe((rf_kind)-1));
}

TEST(a_format_has_the_class_that_its_name_says)
{
    unsigned depths = 0;
    for (rf_format format = 0; format < (rf_format)RF_FORMAT_LIMIT; format++) {
        const rf_format_info *info = rf_format_describe(format);
        if (!info)
            continue;
        assert_int_equal(info->is_compressed, has(info->name, "BC"));
        assert_int_equal(info->block_extent, has(info->name, "BC") ? 4 : 1);
        assert_int_equal(info->is_depth, info->name[0] == 'D');
        assert_int_equal(info->stencil_bits, has(info->name, "_S8") ? 8 : 0);
        assert_int_equal(info->is_integer, has(info->name, "INT") && !info->is_depth);
        depths += info->is_depth;
    }
    assert_int_equal(depths, 4);
}

TEST(stages_fall_into_their_sets)
{
    assert_int_equal(STAGES_OF_RAYS, 0x1f80); /* DXIL's shader kinds 7 to 12 */
    assert_int_equal(STAGES_WITH_GROUPS, 1 << 5 | 1 << 13 | 1 << 14);
    assert_string_equal(rf_stage_describe(RF_STAGE_AMPLIFICATION)->profile, "as");
    assert_int_equal(rf_stage_describe(RF_STAGE_MESH)->pipeline, RF_PIPELINE_RASTER);
    assert_int_equal(rf_stage_describe(RF_STAGE_NODE)->model_minor, 8);
    assert_null(rf_stage_describe((rf_stage)STAGE_COUNT));
    const char *const by_visibility[] = {"all",      "vertex", "hull",          "domain",
                                         "geometry", "pixel",  "amplification", "mesh"};
    for (uint32_t i = 0; i < 8; i++)
        assert_string_equal(root_visibility_name(i), by_visibility[i]);
    assert_null(root_visibility_name(8));
}

TEST(signatures_and_primitives_have_the_numbers_of_dxil)
{
    assert_true(RF_SEMANTIC_POSITION == 3 && RF_SEMANTIC_TARGET == 16 && RF_SEMANTIC_START_INSTANCE == 32);
    assert_string_equal(rf_semantic_name(25), "TESSFACTOR");
    assert_null(rf_semantic_name(1000));
    for (rf_interpolation mode = 0; mode < 8; mode++) {
        const rf_interpolation_info *info = rf_interpolation_describe(mode);
        assert_int_equal(info->is_flat, mode == 1);
        assert_int_equal(info->no_perspective, has(info->name, "noperspective"));
        assert_int_equal(info->at_centroid, mode == 3 || mode == 5);
        assert_int_equal(info->at_sample, mode == 6 || mode == 7);
    }
    assert_null(rf_interpolation_describe(8));
    const uint32_t vertices[] = {0, 1, 2, 3, 0, 0, 4, 6, 0};
    for (rf_primitive primitive = 0; primitive < RF_COUNT(vertices); primitive++) {
        const rf_primitive_info *info = rf_primitive_describe(primitive);
        assert_int_equal(info ? info->vertices : 0, vertices[primitive]);
    }
}

TEST(only_a_record_aligns_its_root_arguments)
{
    const rf_root_parameter parameters[] = {
        {RF_ROOT_CONSTANTS, .count = 3}, {RF_ROOT_TABLE}, {RF_ROOT_CONSTANTS, .count = 1}, {RF_ROOT_UAV}};
    const uint64_t starts[2][5] = {{0, 3, 4, 5, 7}, {0, 4, 6, 8, 10}};
    for (int in_record = 0; in_record < 2; in_record++) {
        uint64_t words = 0;
        for (size_t i = 0; i < RF_COUNT(parameters); i++)
            assert_int_equal(root_pack_argument(&parameters[i], in_record, &words), starts[in_record][i]);
        assert_int_equal(words, starts[in_record][4]);
    }
}
