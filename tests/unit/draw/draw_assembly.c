/* From vertices to primitives, on every device that draws: buffers, indices, instances, indirect records, the stages
 * before the rasteriser, and stream output. */
#include "support/graphics/draw.h"

#include <string.h>

#define RED(value) ((const float[4]){value})
#define NEW_BUFFER(s, array) test_new_buffer((s)->job, (s)->device, array, sizeof(array))

static rf_resource *begin(test_scene *s, const char *vertex)
{
    test_stage(s, vertex);
    test_stage(s, "plain.pixel");
    return test_add_target(s, 0, RF_FORMAT_R32_FLOAT);
}

/* ---- Input assembly ---- */

/* A point in each of 8 pixels, whose colour comes from a second buffer of 2, 3, 4 and 5 after two other words. */
static rf_resource *begin_instances(test_scene *s)
{
    static const float reds[] = {9, 1, 2, 3, 4, 5};
    static const rf_vertex_layout layouts[] = {{sizeof(test_vertex)}, {sizeof *reds, true}};
    static const rf_vertex_attribute attributes[] = {{"POSITION", 0, RF_FORMAT_R32G32B32A32_FLOAT},
                                                     {"COLOR", 0, RF_FORMAT_R32_FLOAT, 1}};
    s->width = 8;
    s->height = 1;
    s->state.topology = RF_POINT_LIST;
    s->state.attributes = attributes;
    s->state.vertex_layouts = layouts;
    s->state.vertex_layout_count = 2;
    s->draw.vertex_buffers[1] = NEW_BUFFER(s, reds);
    s->draw.vertex_offsets[1] = 4;
    s->draw.first_instance = 1;
    s->draw.instance_count = 8;
    test_vertex_at(s, 0.5f, 0.5f, 0, RED(0));
    return begin(s, "features.shifted");
}

DRAW_TEST(instances_step_at_their_rate_and_read_zeros_past_the_end)
{
    rf_resource *target = begin_instances(s);
    test_draw(s);
    CHECK_PICTURE(s, target, "2345....");
    s->state.step_rates[1] = 3;
    test_draw(s);
    CHECK_PICTURE(s, target, "22233344");
    s->state.step_rates[1] = RF_STEP_NEVER;
    test_draw(s);
    CHECK_PICTURE(s, target, "22222222");
    s->draw.vertex_offsets[1] = 24;
    test_draw(s);
    CHECK_PICTURE(s, target, "........");
}

/* So many indices make vulkan on a CPU draw a few instances at a time. */
static void step_rates_hold_across_slices(test_scene *s)
{
    enum { INDICES = 3000000 };
    rf_resource *target = begin_instances(s);
    uint16_t *indices = memset(rf_alloc(s->job, 2 * INDICES), 0xff, 2 * INDICES);
    indices[0] = 0;
    s->state.strip_cut = RF_CUT_ALWAYS;
    s->state.step_rates[1] = 3;
    s->draw.index_buffer = test_new_buffer(s->job, s->device, indices, 2 * INDICES);
    s->draw.index_format = RF_FORMAT_R16_UINT;
    s->draw.vertex_count = INDICES;
    test_draw(s);
    CHECK_PICTURE(s, target, "22233344");
}
DRAW_TEST_ON(step_rates_hold_across_slices, vulkan)

/* Vertex 2 x + y is at (x, y), in a target of one row. */
static void add_ladder(test_scene *s)
{
    s->height = 1;
    for (int i = 0; i < 10; i++)
        test_vertex_at(s, (float)(i >> 1), (float)(i & 1), 0, RED((float)i + 1));
}

DRAW_TEST(a_cut_starts_a_strip_afresh)
{
    static const uint32_t indices[] = {7, 7, 0, 1, 2, 3, UINT32_MAX, 6, 7, 8, 9};
    add_ladder(s);
    rf_resource *target = begin(s, "plain.vertex");
    s->state.topology = RF_TRIANGLE_STRIP;
    s->draw.index_buffer = NEW_BUFFER(s, indices);
    s->draw.index_format = RF_FORMAT_R32_UINT;
    s->draw.index_offset = 4;
    s->draw.first_vertex = 1;
    s->draw.vertex_count = 9;
    test_draw(s);
    /* A centre is on the diagonal, which is the left edge of the second triangle. That one's first vertex leads. */
    CHECK_PICTURE(s, target, "2..8");
}

DRAW_TEST(a_list_is_cut_only_if_asked)
{
    static const uint16_t indices[] = {0, 0xffff, 1, 2, 3, 5, 6, 7};
    add_ladder(s);
    rf_resource *target = begin(s, "plain.vertex");
    s->draw.index_buffer = NEW_BUFFER(s, indices);
    s->draw.index_format = RF_FORMAT_R16_UINT;
    s->draw.vertex_count = 8;
    s->state.strip_cut = RF_CUT_ALWAYS;
    test_draw(s);
    CHECK_PICTURE(s, target, "2.6.");

    /* Uncut, 0xffff is an index, which the base brings down to 3. */
    static const uint16_t high[] = {0xfffe, 0xffff, 0xfffd};
    s->draw.index_buffer = NEW_BUFFER(s, high);
    s->draw.vertex_count = 3;
    s->draw.base_vertex = 3 - 0xffff;
    s->state.topology = RF_TRIANGLE_STRIP;
    s->state.strip_cut = RF_CUT_NEVER;
    test_draw(s);
    CHECK_PICTURE(s, target, "3.6.");
}

DRAW_TEST(primitives_are_counted_and_face_by_their_winding)
{
    add_ladder(s);
    test_stage(s, "plain.vertex");
    test_stage(s, "features.ids");
    rf_resource *target = test_add_target(s, 0, RF_FORMAT_R32_FLOAT);
    s->state.topology = RF_TRIANGLE_STRIP;
    s->state.front_counter_clockwise = true;
    test_draw(s);
    CHECK_PICTURE(s, target, "2468");
    s->state.front_counter_clockwise = false;
    s->draw.vertex_count = 6;
    test_draw(s);
    CHECK_PICTURE(s, target, "ac68");
}

DRAW_TEST(indirect_records_are_drawn_up_to_the_count)
{
    static const uint32_t records[] = {99, 1, 2, 0, 1, 99, 1, 0, 0, 0, 99, 1, 1, 0, 4, 99, 1, 8, 0, 0, 99};
    static const uint32_t counts[] = {0, 3};
    rf_resource *target = begin_instances(s);
    s->draw.indirect = NEW_BUFFER(s, records);
    s->draw.indirect_offset = 4;
    s->draw.indirect_stride = 20;
    s->draw.indirect_count = 4;
    s->draw.count_buffer = NEW_BUFFER(s, counts);
    test_draw(s);
    CHECK_PICTURE(s, target, "........");
    s->draw.count_offset = 4;
    test_draw(s);
    CHECK_PICTURE(s, target, "53......");
}

DRAW_TEST(a_time_out_ends_a_long_series_of_records)
{
    enum { RECORDS = 200000 };
    begin_instances(s);
    uint32_t(*records)[4] = rf_zalloc(s->job, RECORDS, sizeof *records);
    for (int i = 0; i < RECORDS; i++) {
        records[i][0] = 1;
        records[i][1] = 10000;
    }
    s->draw.indirect = test_new_buffer(s->job, s->device, records, RECORDS * sizeof *records);
    s->draw.indirect_count = RECORDS;
    s->draw.timeout_ms = 20;
    rf_error error;
    CHECK_FAILS(test_try_draw(s, &error), error, RF_ERR_CANCELLED, "time-out");
}

DRAW_TEST(indexed_indirect_records_have_a_base)
{
    static const uint16_t indices[] = {0, 3, 4, 5};
    static const int32_t records[] = {3, 1, 1, -2, 0, 3, 1, 1, 4, 0};
    add_ladder(s);
    rf_resource *target = begin(s, "plain.vertex");
    s->draw.index_buffer = NEW_BUFFER(s, indices);
    s->draw.index_format = RF_FORMAT_R16_UINT;
    s->draw.indirect = NEW_BUFFER(s, records);
    s->draw.indirect_count = 2;
    test_draw(s);
    CHECK_PICTURE(s, target, "2..8");
}

/* ---- Stages ---- */

DRAW_TEST(the_tessellator_divides_a_line)
{
    s->width = 8;
    s->height = 1;
    rf_resource *target = begin(s, "plain.vertex");
    test_stage(s, "features.hull");
    test_stage(s, "features.domain");
    s->state.topology = RF_PATCH_LIST;
    test_vertex_at(s, 0.5f, 0.5f, 0, RED(2));
    test_vertex_at(s, 6.5f, 0.5f, 0, RED(0));
    test_draw(s);
    CHECK_PICTURE(s, target, "1..2..3.");
}

DRAW_TEST(a_geometry_shader_sees_the_patchs_id_after_a_culled_one)
{
    s->width = 6;
    s->height = 1;
    rf_resource *target = begin(s, "plain.vertex");
    test_stage(s, "features.hull");
    test_stage(s, "features.domain");
    test_stage(s, "features.relabel");
    s->state.topology = RF_PATCH_LIST;
    for (int x = 0; x < 6; x++)
        test_vertex_at(s, (float)x + 0.5f, 0.5f, 0, RED(x == 2 ? 0 : 1));
    test_draw(s);
    CHECK_PICTURE(s, target, "11..33");
}

/* Each instance has more points than lavapipe can take at once. */
DRAW_TEST(dense_patches_keep_their_ids)
{
    enum { PATCHES = 17, FIRST = 5 };
    s->width = 32;
    s->height = 2;
    test_stage(s, "features.numbered");
    test_stage(s, "features.dense_hull");
    test_stage(s, "features.dense_domain");
    test_stage(s, "features.patch_id");
    rf_resource *target = test_add_target(s, 0, RF_FORMAT_R32G32B32A32_FLOAT);
    s->state.topology = RF_PATCH_LIST;
    s->draw.vertex_count = 2 * PATCHES;
    s->draw.first_vertex = FIRST;
    s->draw.instance_count = 2;
    test_draw(s);
    const float *got = test_texels(s, target);
    for (int i = 0; i < 64; i++, got += 4) {
        const float x = (float)(i % 32), drawn[] = {2 * x + 1, FIRST, x, x};
        assert_memory_equal(got, x < PATCHES ? drawn : RED(0), sizeof drawn);
    }
}

DRAW_TEST(amplification_groups_start_meshes)
{
    static const uint32_t groups[] = {1, 3, 1};
    rf_resource *target = begin(s, "features.amplify");
    test_stage(s, "features.squares");
    s->draw.indirect = NEW_BUFFER(s, groups);
    test_draw(s);
    CHECK_PICTURE(s, target,
                  "1..."
                  "23.."
                  "345."
                  "....");
}

/* ---- Stream output ---- */

enum { UNTOUCHED = 7777 };

#define CHECK_STREAM(s, index, ...) \
    check_stream(s, index, (const uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}))

static void check_stream(const test_scene *s, uint32_t index, const uint32_t *want, size_t size)
{
    assert_int_equal(rf_resource_describe(s->draw.stream_targets[index].buffer)->size, size);
    assert_memory_equal(test_contents(s->job, s->draw.stream_targets[index].buffer), want, size);
}

static void add_stream_target(test_scene *s, uint32_t index, uint32_t words)
{
    uint32_t *data = RF_NEW(s->job, uint32_t, words);
    for (uint32_t i = 0; i < words; i++)
        data[i] = UNTOUCHED;
    s->draw.stream_targets[index].buffer = test_new_buffer(s->job, s->device, data, words * sizeof *data);
}

static void set_entries(test_scene *s, const rf_stream_entry *entries, uint32_t count)
{
    s->state.stream_entries = entries;
    s->state.stream_entry_count = count;
    s->draw.stream_counts = RF_NEW(s->job, rf_stream_counts, RF_MAX_STREAMS);
}

DRAW_TEST(stream_output_takes_components_and_leaves_gaps)
{
    static const rf_stream_entry entries[] = {{"table", 2, 1, 1},
                                              {NULL, .component_count = 1},
                                              {"TABLE", 0},
                                              {"SV_Position", 0, 3, .buffer = 2},
                                              {"TABLE", 2, 1, 1, .buffer = 2}};
    enum { U = UNTOUCHED, ONE = 0x3f800000 };
    test_stage(s, "features.rows");
    set_entries(s, entries, RF_COUNT(entries));
    s->state.topology = RF_POINT_LIST;
    s->state.stream_strides[0] = 20;
    add_stream_target(s, 0, 11);
    add_stream_target(s, 2, 4);
    s->draw.stream_targets[0].offset = 4;
    for (int i = 0; i < 2; i++)
        test_vertex_at(s, -100, 0, 0, (const float[4]){[3] = 3});
    test_draw(s);
    CHECK_STREAM(s, 0, U, 21, U, 0, 1, U, 121, U, 100, 101, U);
    CHECK_STREAM(s, 2, ONE, 21, ONE, 121);
}

DRAW_TEST(strips_stream_out_as_whole_triangles_until_a_buffer_is_full)
{
    static const rf_stream_entry entries[] = {{"TABLE", 0, 0, 1}, {"TABLE", 0, 1, 1, .buffer = 1}};
    enum { U = UNTOUCHED };
    test_stage(s, "features.rows");
    set_entries(s, entries, RF_COUNT(entries));
    s->state.topology = RF_TRIANGLE_STRIP;
    add_stream_target(s, 0, 12);
    add_stream_target(s, 1, 12);
    rf_resource *counter = NEW_BUFFER(s, ((uint32_t[]){U, 4}));
    s->draw.stream_targets[0].counter = counter;
    s->draw.stream_targets[0].counter_offset = 4;
    s->draw.stream_targets[0].size = 44;
    for (int i = 0; i < 4; i++)
        test_vertex_at(s, 0, 0, 0, (const float[4]){[3] = 1});
    static const rf_stream_counts want[] = {{2, 2}, {1, 2}, {0, 2}};
    for (int i = 0; i < 3; i++) {
        test_draw(s);
        assert_memory_equal(s->draw.stream_counts, &want[i], sizeof *want);
    }
    CHECK_STREAM(s, 0, U, 0, 100, 200, 100, 300, 200, 0, 100, 200, U, U);
    CHECK_STREAM(s, 1, 1, 101, 201, 101, 301, 201, U, U, U, U, U, U);
    assert_memory_equal(test_contents(s->job, counter), ((uint32_t[]){U, 40}), 8);
}

DRAW_TEST(one_stream_is_rasterised_while_another_fills_its_buffer)
{
    static const rf_stream_entry entries[] = {{"NUMBER"}, {"COLOR", 0, 0, 1, .stream = 1, .buffer = 1}};
    s->height = 1;
    rf_resource *target = begin(s, "plain.vertex");
    test_stage(s, "features.two_streams");
    set_entries(s, entries, RF_COUNT(entries));
    s->state.topology = RF_POINT_LIST;
    s->state.rasterized_stream = 1;
    add_stream_target(s, 0, 4);
    add_stream_target(s, 1, 3);
    test_vertex_at(s, 0.5f, 0.5f, 0, RED(3));
    test_vertex_at(s, 2.5f, 0.5f, 0, RED(2));
    test_draw(s);
    CHECK_PICTURE(s, target, "4.3.");
    CHECK_STREAM(s, 0, 30, 31, 32, 20);
    CHECK_STREAM(s, 1, 0x40800000, 0x40400000, UNTOUCHED);
    assert_memory_equal(s->draw.stream_counts, ((rf_stream_counts[RF_MAX_STREAMS]){{4, 5}, {2, 2}}),
                        RF_MAX_STREAMS * sizeof(rf_stream_counts));
}

/* The figure in D3D11.3, 8.10, with each triangle from its leading vertex. */
DRAW_TEST(a_geometry_shader_sees_the_neighbours_of_a_strip)
{
    static const rf_stream_entry entry = {"NUMBER"};
    test_stage(s, "plain.vertex");
    test_stage(s, "features.neighbours");
    set_entries(s, &entry, 1);
    s->state.topology = RF_TRIANGLE_STRIP_ADJACENCY;
    s->state.rasterized_stream = RF_NO_STREAM;
    add_stream_target(s, 0, 18);
    for (int i = 0; i < 10; i++)
        test_vertex_at(s, 0, 0, 0, RED((float)i));
    test_draw(s);
    CHECK_STREAM(s, 0, 0, 1, 2, 6, 4, 3, 2, 5, 6, 8, 4, 0, 4, 2, 6, 9, 8, 7);
}
