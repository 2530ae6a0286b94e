/* What a Direct3D 12 layer asks of SPIR-V, run on the Vulkan driver with the layer's kind of layout. */
#include "support/compute.h"
#include "support/raw_vulkan.h"

#include "abi/descriptor.h"

#include <string.h>

#define SHADER(name) "shaders/layer/" name ".dxil"

static void check_refused(rf_job *job, const char *path, const rf_spirv_desc *desc, rf_status status, const char *text)
{
    const rf_shader *shader = test_own_shader(job, test_load_shader(path));
    rf_error error;
    rf_spirv_translation *spirv;
    CHECK_FAILS(rf_spirv_translate(shader, RF_DESC(rf_compile_desc, .spirv = desc), &spirv, &error), error, status,
                text);
}

/* ---- Heaps and their tables ---- */

enum { HEAP = 1, TABLE, LIMIT, RESULTS = 17 };

static bool place_arrays(void *context, const rf_spirv_resource *resource, rf_spirv_place *place)
{
    if (resource->binding->count != 1)
        *place = *(const rf_spirv_place *)context;
    return true;
}

/* Thread i uses element i of the array that is at `place`. */
static void check_threads(raw_work *work, const char *path, rf_spirv_place place, const uint32_t want[4])
{
    raw_add_stage(work, path, RF_DESC(rf_spirv_desc, .bind = place_arrays, .context = &place));
    const vk_buffer results = raw_bind_buffer(work, RESULTS, 0, NULL, 16);
    raw_dispatch(work);
    assert_memory_equal(results.mapped, want, 16);
}

/* Word k of the buffer in slot s is 10 * s + k. */
static raw_work with_heap(const raw_work *empty, uint64_t addresses[RAW_HEAP_SLOTS])
{
    raw_work work = *empty;
    for (uint32_t slot = 0; slot < RAW_HEAP_SLOTS; slot++) {
        const uint32_t words[] = {10 * slot, 10 * slot + 1, 10 * slot + 2, 10 * slot + 3};
        const vk_buffer buffer = raw_bind_buffer(&work, HEAP, slot, words, sizeof words);
        if (addresses)
            addresses[slot] = vk_buffer_address(work.vk, &buffer);
    }
    return work;
}

JOB_TEST(a_table_may_count_bytes)
{
    const raw_work empty = raw_begin(job);
    raw_work work = with_heap(&empty, NULL);
    work.root[3] = 2 * 64;
    const rf_spirv_place place = {RF_SPIRV_AT_TABLE, .binding = HEAP, .offset = 1, .word = 3, .word_shift = 6};
    check_threads(&work, SHADER("tables.gather"), place, (uint32_t[]){31, 41, 51, 61});
}

JOB_TEST(an_array_may_be_one_descriptor_or_root_argument)
{
    const raw_work empty = raw_begin(job);
    for (int by_address = 0; by_address < 2; by_address++) {
        raw_work work = empty;
        const vk_buffer only = raw_bind_buffer(&work, HEAP, 0, (uint32_t[]){6, 7}, 8);
        memcpy(work.root, &(uint64_t){vk_buffer_address(work.vk, &only)}, sizeof(uint64_t));
        const rf_spirv_place place = {by_address ? RF_SPIRV_AT_ADDRESS : RF_SPIRV_AT_BINDING, .binding = HEAP,
                                      .is_single = true};
        check_threads(&work, SHADER("tables.gather"), place, (uint32_t[]){7, 7, 7, 7});
    }
}

JOB_TEST(offsets_may_lie_between_others)
{
    const raw_work empty = raw_begin(job);
    raw_work work = with_heap(&empty, NULL);
    /* For each slot, a pair that is not ours, and then its offset and size. The last view ends before word 1. */
    const uint32_t pairs[][4] = {{0}, {0, 0, 8, 8}, {0, 0, 0, 16}, {0, 0, 4, 12}, {0, 16, 4, 4}};
    raw_bind_buffer(&work, TABLE, 0, pairs, sizeof pairs);
    const rf_spirv_place place = {RF_SPIRV_AT_HEAP,    .binding = HEAP,          .offset = 1,
                                  .has_offsets = true, .offsets_binding = TABLE, .offsets_spacing = {2, 1}};
    check_threads(&work, SHADER("tables.gather"), place, (uint32_t[]){13, 21, 32, 0});
}

/* The addresses are entry 2 of descriptors of 24 bytes. */
static void bind_addresses(raw_work *work, rf_spirv_form form, const uint64_t addresses[RAW_HEAP_SLOTS])
{
    uint64_t descriptors[RAW_HEAP_SLOTS][3] = {0};
    for (uint32_t slot = 0; slot < RAW_HEAP_SLOTS; slot++)
        descriptors[slot][2] = addresses[slot];
    if (form == RF_SPIRV_AS_ADDRESS) {
        raw_bind_buffer(work, TABLE, 0, descriptors, sizeof descriptors);
        return;
    }
    const vk_buffer far = raw_buffer(work, descriptors, sizeof descriptors);
    raw_bind_buffer(work, TABLE, 0, &(uint64_t){vk_buffer_address(work->vk, &far)}, sizeof(uint64_t));
}

JOB_TEST(addresses_may_lie_inside_the_descriptors)
{
    const raw_work empty = raw_begin(job);
    for (rf_spirv_form form = RF_SPIRV_AS_ADDRESS; form <= RF_SPIRV_AS_FAR_ADDRESS; form++) {
        uint64_t addresses[RAW_HEAP_SLOTS];
        raw_work work = with_heap(&empty, addresses);
        bind_addresses(&work, form, addresses);
        const rf_spirv_place place = {RF_SPIRV_AT_HEAP, form, .binding = TABLE, .offset = 2, .spacing = {3, 2}};
        check_threads(&work, SHADER("tables.gather"), place, (uint32_t[]){21, 31, 41, 51});
    }
}

JOB_TEST(a_counter_at_address_zero_counts_nothing)
{
    const raw_work empty = raw_begin(job);
    for (rf_spirv_form form = RF_SPIRV_AS_ADDRESS; form <= RF_SPIRV_AS_FAR_ADDRESS; form++) {
        raw_work work = with_heap(&empty, NULL);
        const vk_buffer counters = raw_buffer(&work, (uint32_t[]){5, 7}, 8);
        const uint64_t first = vk_buffer_address(work.vk, &counters);
        bind_addresses(&work, form, (uint64_t[RAW_HEAP_SLOTS]){[1] = first + 4, [3] = first});
        const rf_spirv_place place = {RF_SPIRV_AT_HEAP, .binding = HEAP, .counter_form = form, .counter_binding = TABLE,
                                      .counter_spacing = {3, 2}};
        check_threads(&work, SHADER("tables.count"), place, (uint32_t[]){1000, 1007, 1000, 1005});
        assert_memory_equal(counters.mapped, ((uint32_t[]){6, 8}), 8);
    }
}

JOB_TEST(an_index_is_clamped_to_the_heap)
{
    const raw_work empty = raw_begin(job);
    const uint32_t limit[5][6] = {{4}}; /* slot 4 is the last, by the first word and by the length */
    for (rf_spirv_clamp clamp = RF_SPIRV_CLAMP_TO_VALUE; clamp <= RF_SPIRV_CLAMP_TO_LENGTH; clamp++) {
        raw_work work = with_heap(&empty, NULL);
        raw_bind_buffer(&work, LIMIT, 0, limit, sizeof limit);
        work.root[0] = 3;
        const rf_spirv_place place = {RF_SPIRV_AT_TABLE, .binding = HEAP, .clamp = clamp, .clamp_binding = LIMIT,
                                      .clamp_value = clamp == RF_SPIRV_CLAMP_TO_VALUE ? 4 : sizeof *limit};
        check_threads(&work, SHADER("tables.gather"), place, (uint32_t[]){31, 41, 41, 41});
    }
}

JOB_TEST(a_table_that_cannot_work_is_an_error)
{
    struct {
        rf_spirv_place place;
        const char *message;
    } wrong[] = {
        {{RF_SPIRV_AT_TABLE, .word_shift = 32}, "t0 in space 0: its word_shift is above 31"},
        {{RF_SPIRV_AT_TABLE, .is_single = true}, "what is in a heap cannot be single"},
        {{RF_SPIRV_AT_ADDRESS}, "a root argument cannot be an array"},
        {{RF_SPIRV_AT_BINDING, .clamp = RF_SPIRV_CLAMP_TO_WORD}, "only an index into a heap can be clamped"},
        {{RF_SPIRV_AT_HEAP, .clamp = RF_SPIRV_CLAMP_TO_LENGTH, .clamp_value = 4}, "must be a multiple of 8"},
        {{RF_SPIRV_AT_HEAP, .clamp = (rf_spirv_clamp)9}, "the clamp is unknown"},
    };
    for (size_t i = 0; i < RF_COUNT(wrong); i++)
        check_refused(job, SHADER("tables.gather"),
                      RF_DESC(rf_spirv_desc, .bind = place_arrays, .context = &wrong[i].place), RF_ERR_ARGUMENT,
                      wrong[i].message);
}

/* ---- Stages ---- */

static void check_texel(const raw_picture *picture, uint32_t layer, uint32_t column, const uint32_t want[4])
{
    for (uint32_t x = 0; x < RAW_WIDTH; x++)
        assert_memory_equal(picture->texels[layer][1][x], (x == column ? want : (uint32_t[4]){0}), 16);
}

/* View 0 goes to layer 3 and viewport 2, and view 1 to layer 1 and viewport 0. `paths` ends with the pixel shader. */
static const raw_picture *draw_views(const raw_work *empty, const char *const *paths, uint32_t count)
{
    raw_work work = *empty;
    work.view_mask = 1 << 3 | 1 << 1;
    work.constants[0] = 0 << 2 * 3 | 1 << 2 * 1;
    work.constants[1] = 2;
    const rf_spirv_translation *previous = NULL;
    for (uint32_t i = 0; i < count; i++) {
        rf_spirv_desc desc = {sizeof desc, .view_id_constant = 1, .viewport_constant = 2,
                              .feeds_rasterizer = i + 2 == count};
        desc.patch_location = previous ? previous->patch_location : 0;
        previous = raw_add_stage(&work, paths[i], &desc);
    }
    const raw_picture *pictures[RAW_TARGETS];
    raw_draw(&work, pictures);
    return pictures[0];
}

JOB_TEST(each_view_has_its_id_and_viewport_whichever_stage_is_last)
{
    static const char *const chains[][4] = {
        {SHADER("stages.vertex"), SHADER("stages.pixel")},
        {SHADER("stages.vertex"), SHADER("stages.geometry"), SHADER("stages.pixel")},
        {SHADER("stages.vertex"), SHADER("stages.hull"), SHADER("stages.domain"), SHADER("stages.pixel")},
    };
    const raw_work empty = raw_begin(job);
    for (uint32_t i = 0; i < RF_COUNT(chains); i++) {
        const raw_picture *picture = draw_views(&empty, chains[i], 2 + i);
        check_texel(picture, 3, 2, (uint32_t[4]){10, 20});
        check_texel(picture, 1, 0, (uint32_t[4]){11, 21});
        check_texel(picture, 0, 0, (uint32_t[4]){0});
    }
}

JOB_TEST(a_views_viewport_is_added_to_the_shaders_but_not_shown_to_pixels)
{
    const raw_work empty = raw_begin(job);
    const raw_picture *picture =
        draw_views(&empty, (const char *[]){SHADER("stages.routed"), SHADER("stages.route")}, 2);
    check_texel(picture, 3, 3, (uint32_t[4]){10, 20, 1});
    check_texel(picture, 1, 1, (uint32_t[4]){11, 21, 1});
}

JOB_TEST(what_multiview_cannot_do_is_an_error)
{
    rf_spirv_desc desc = {sizeof desc, .view_id_constant = 7, .feeds_rasterizer = true};
    check_refused(job, SHADER("stages.layered"), &desc, RF_ERR_UNSUPPORTED, "cannot write SV_RenderTargetArrayIndex");
    check_refused(job, SHADER("stages.hull"), &desc, RF_ERR_ARGUMENT, "feeds_rasterizer is set, but a hull shader");
    desc.viewport_constant = 7;
    check_refused(job, SHADER("stages.vertex"), &desc, RF_ERR_ARGUMENT, "are both 7");
}

JOB_TEST(a_domain_shader_finds_the_patch_constants_of_its_previous_stage)
{
    raw_work work = raw_begin(job);
    const rf_shader *hull = test_own_shader(job, test_load_shader(SHADER("stages.hull")));
    raw_add_stage(&work, SHADER("stages.vertex"), NULL);
    assert_int_equal(raw_add_stage(&work, SHADER("stages.hull"), NULL)->patch_location, 2);
    raw_add_stage(&work, SHADER("stages.domain"),
                  RF_DESC(rf_spirv_desc, .previous_stage = rf_shader_outline(hull)->entries[0]));
    raw_add_stage(&work, SHADER("stages.pixel"), NULL);
    const raw_picture *pictures[RAW_TARGETS];
    raw_draw(&work, pictures);
    check_texel(pictures[0], 0, 0, (uint32_t[4]){10, 20});
}

JOB_TEST(a_list_of_outputs_links_a_mesh_shader)
{
    raw_work work = raw_begin(job);
    if (!work.vk->has.mesh.meshShader)
        skip();
    const rf_spirv_translation *mesh = raw_add_stage(&work, SHADER("stages.mesh"), NULL);
    rf_spirv_desc desc = {sizeof desc, .previous_outputs = mesh->outputs, .previous_output_count = mesh->output_count};
    raw_add_stage(&work, SHADER("stages.after_mesh"), &desc);
    const raw_picture *pictures[RAW_TARGETS];
    raw_draw(&work, pictures);
    check_texel(pictures[0], 0, 0, (uint32_t[]){40, 41, 42, 43});

    desc.previous_output_count--;
    check_refused(job, SHADER("stages.after_mesh"), &desc, RF_ERR_ARGUMENT,
                  "mark3 is not an output of the previous stage");
    desc.previous_outputs = NULL;
    check_refused(job, SHADER("stages.after_mesh"), &desc, RF_ERR_ARGUMENT, "previous_outputs is NULL");
}

JOB_TEST(each_target_has_its_own_swizzle)
{
    static const struct {
        const char *pixel, *swizzles[RAW_TARGETS];
        uint32_t want[RAW_TARGETS][4];
    } cases[] = {
        {SHADER("stages.colours"), {NULL, "argb"}, {{1, 2, 3, 4}, {8, 5, 6, 7}}},
        {SHADER("stages.pixel"), {"bggr"}, {{0, 20, 20, 10}, {10, 20}}},
    };
    const raw_work empty = raw_begin(job);
    for (size_t i = 0; i < RF_COUNT(cases); i++) {
        raw_work work = empty;
        raw_add_stage(&work, SHADER("stages.vertex"), NULL);
        raw_add_stage(&work, cases[i].pixel,
                      RF_DESC(rf_spirv_desc, .swizzles = {cases[i].swizzles[0], cases[i].swizzles[1]}));
        const raw_picture *pictures[RAW_TARGETS];
        raw_draw(&work, pictures);
        for (int target = 0; target < RAW_TARGETS; target++)
            check_texel(pictures[target], 0, 0, cases[i].want[target]);
    }
    check_refused(job, SHADER("stages.pixel"), RF_DESC(rf_spirv_desc, .swizzles = {NULL, "rgb"}), RF_ERR_ARGUMENT,
                  "swizzles[1] is 'rgb', but must be four letters");
}

/* ---- Sampler feedback, for a picture of 32 texels in regions of 4 ---- */

enum { MAP_SIDE = 16 + 2, STATES = 10, PICTURE = 16, MAP = 17, FILTERS = 16 + 5 * 3 + 3 };

typedef struct mark {
    uint32_t x, y, mip;
} mark;

static raw_image bind_feedback(raw_work *work, float lod_bias)
{
    const VkSamplerCreateInfo info = {VK_TYPE(SAMPLER_CREATE_INFO), .mipLodBias = lod_bias, .maxLod = 9};
    const raw_image picture = raw_new_image(work, VK_FORMAT_R32_SFLOAT, 32, 3);
    const raw_image map = raw_new_image(work, VK_FORMAT_R64_UINT, MAP_SIDE, 1);
    RF_PUSH(work->job, &work->descriptors, (raw_descriptor){PICTURE, .image = picture.view});
    RF_PUSH(work->job, &work->descriptors, (raw_descriptor){MAP, .image = map.view});
    RF_PUSH(work->job, &work->descriptors,
            (raw_descriptor){FILTERS, 1, .sampler = vk_create_Sampler(work->job, work->vk, &info)});
    return map;
}

static void check_marks(raw_work *work, const raw_image *map, const mark *marks, uint32_t count)
{
    uint64_t want[MAP_SIDE][MAP_SIDE] = {0};
    for (uint32_t i = 0; i < count; i++)
        want[marks[i].y][marks[i].x] |= UINT64_C(1) << 4 * marks[i].mip;
    assert_memory_equal(raw_read_image(work, map), want, sizeof want);
}

static bool state_sampler(void *context, const rf_spirv_resource *resource, rf_spirv_place *place)
{
    if (resource->uses_state)
        *place = (rf_spirv_place){.binding = place->binding, .state = context};
    return true;
}

JOB_TEST(feedback_follows_the_state_in_a_table_or_in_the_place)
{
    static const struct {
        rf_sampler sampler;
        uint32_t count;
        mark marks[2];
    } cases[] = {
        {{sizeof(rf_sampler), RF_FILTER_LINEAR, RF_FILTER_LINEAR}, 2, {{7, 2}, {0, 2}}},
        {{sizeof(rf_sampler)}, 1, {{7, 2}}},
        {{sizeof(rf_sampler), .address = {RF_ADDRESS_CLAMP}, .lod_bias = 1, .max_lod = 9}, 1, {{0, 1, 1}}},
    };
    const raw_work empty = raw_begin(job);
    for (size_t i = 0; i < 2 * RF_COUNT(cases); i++) {
        rf_sampler sampler = cases[i / 2].sampler;
        raw_work work = empty;
        const raw_image map = bind_feedback(&work, 0);
        const rf_sampler_descriptor states[] = {[4] = descriptor_of_sampler(&sampler)}; /* of register s4 */
        if (i % 2)
            raw_bind_buffer(&work, STATES, 0, states, sizeof states);
        raw_add_stage(&work, SHADER("feedback.level"),
                      i % 2 ? NULL : RF_DESC(rf_spirv_desc, .bind = state_sampler, .context = &sampler));
        raw_dispatch(&work);
        check_marks(&work, &map, cases[i / 2].marks, cases[i / 2].count);
    }
    check_refused(job, SHADER("feedback.level"), RF_DESC(rf_spirv_desc, .bind = state_sampler), RF_ERR_ARGUMENT,
                  "s3 in space 0: sampler feedback needs its state");
}

JOB_TEST(feedback_takes_the_state_of_a_static_sampler)
{
    static const rf_sampler wraps = {sizeof wraps}, clamps = {sizeof clamps, .address = {RF_ADDRESS_CLAMP}};
    static const rf_static_sampler samplers[] = {{.reg = 3, .sampler = &wraps}, {.reg = 4, .sampler = &clamps}};
    static const rf_root_range ranges[] = {{RF_CLASS_SRV, .count = 1}, {RF_CLASS_UAV, .count = 1}};
    static const rf_root_parameter table = {RF_ROOT_TABLE, .count = 2, .ranges = ranges};
    static const rf_root_signature root = {2, 0, 1, 2, &table, samplers};
    raw_work work = raw_begin(job);
    const raw_image map = bind_feedback(&work, 0);
    work.descriptors.at[0].binding = RF_SPIRV_SAMPLED_IMAGE;
    work.descriptors.at[1].binding = RF_SPIRV_STORAGE_IMAGE;
    work.descriptors.count = 2;
    raw_add_stage(&work, SHADER("feedback.level"), RF_DESC(rf_spirv_desc, .root_signature = &root));
    raw_dispatch(&work);
    check_marks(&work, &map, &(mark){0, 2}, 1);
}

JOB_TEST(a_guess_wraps_the_centre_and_stops_at_the_edge)
{
    raw_work work = raw_begin(job);
    const raw_image map = bind_feedback(&work, 0);
    raw_add_stage(&work, SHADER("feedback.level"), RF_DESC(rf_spirv_desc, .guess_samplers = true));
    raw_dispatch(&work);
    check_marks(&work, &map, &(mark){7, 2}, 1);
}

/* Column 0 of the target is drawn. Its pixels are at texel 14.5 of rows 9.5 to 12.5, and 5 texels wide. The real
 * sampler's bias takes the level from log2(5) to 1, where the box is x = 7.25 +- 2 and y = 4.25 to 6.75. */
JOB_TEST(a_guess_leaves_the_level_to_the_real_sampler_and_covers_the_gradient)
{
    raw_work work = raw_begin(job);
    const raw_image map = bind_feedback(&work, -1.3f);
    raw_add_stage(&work, SHADER("stages.vertex"), NULL);
    raw_add_stage(&work, SHADER("feedback.implicit"), RF_DESC(rf_spirv_desc, .guess_samplers = true));
    const raw_picture *pictures[RAW_TARGETS];
    raw_draw(&work, pictures);
    check_marks(&work, &map, (mark[]){{1, 1, 1}, {2, 1, 1}}, 2);
}

/* ---- Where Direct3D leaves a result open ---- */

JOB_TEST(a_raw_access_wraps_at_4_gib_only_like_drivers)
{
    const raw_work empty = raw_begin(job);
    for (uint32_t like = 0; like < 2; like++) {
        raw_work work = empty;
        raw_bind_buffer(&work, 16, 0, (uint32_t[]){5, 6}, 8);
        const vk_buffer results = raw_bind_buffer(&work, RESULTS, 0, (uint32_t[]){UINT32_MAX - 3, 9, 9}, 12);
        raw_add_stage(&work, SHADER("open.straddle"), RF_DESC(rf_spirv_desc, .like_drivers = like));
        raw_dispatch(&work);
        assert_memory_equal(results.mapped, ((uint32_t[]){0, 5 * like, 6 * like}), 12);
    }
}

/* Column 1 is outside the viewport, so its pixels are helpers. */
JOB_TEST(helpers_alone_read_zero_first_only_like_drivers_and_outside_loops)
{
    const raw_work empty = raw_begin(job);
    for (uint32_t like = 0; like < 2; like++) {
        raw_work work = empty;
        raw_add_stage(&work, SHADER("stages.vertex"), NULL);
        raw_add_stage(&work, SHADER("open.helpers"), RF_DESC(rf_spirv_desc, .like_drivers = like));
        const raw_picture *pictures[RAW_TARGETS];
        raw_draw(&work, pictures);
        check_texel(pictures[0], 0, 0, (uint32_t[4]){like ? 0 : 101, 101});
    }
}
