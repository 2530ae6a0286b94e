/* Draws that take many batches through the stages that make geometry. Everything must come out, in order, at every
 * wave size. The expected words are computed here as shaders/draw/many.hlsl says. */
#include "support/graphics/draw.h"

#include "tessellator/tessellator.h"

#include <string.h>

enum { SIDE = 64 };

#define STAGE_TEST(name)                                   \
    static void name(test_scene *s);                       \
    DRAW_TEST_ON(name, ref)                                \
    JOB_TEST(name##_on_cpu)                                \
    {                                                      \
        for (uint32_t size = 4; size <= 128; size *= 32) { \
            test_scene *s = test_new_scene(job, "cpu");    \
            s->state.wave_size = size;                     \
            name(s);                                       \
        }                                                  \
    }                                                      \
    static void name(test_scene *s)

static uint32_t mix(uint32_t x, uint32_t y)
{
    x = (x ^ y) * 0x9e3779b1 + 1;
    return x ^ x >> 15;
}

static uint32_t vertex_word(uint32_t id, uint32_t instance)
{
    return mix(id, instance << 20);
}

/* ---- Stream output ---- */

static void begin_streaming(test_scene *s, rf_topology topology, uint32_t vertices, uint32_t instances)
{
    static const rf_stream_entry word = {"WORD"};
    test_stage(s, "many.vertex");
    s->state.attribute_count = s->state.vertex_layout_count = 0;
    s->state.topology = topology;
    s->state.stream_entries = &word;
    s->state.stream_entry_count = 1;
    s->state.rasterized_stream = RF_NO_STREAM;
    s->draw.vertex_count = vertices;
    s->draw.instance_count = instances;
    s->draw.stream_counts = RF_NEW(s->job, rf_stream_counts, RF_MAX_STREAMS);
}

static void bind_stream(test_scene *s, uint32_t buffer, uint32_t words)
{
    s->draw.stream_targets[buffer].buffer = test_new_buffer(s->job, s->device, NULL, words * sizeof(uint32_t));
}

static void check_words(const test_scene *s, rf_resource *buffer, const uint32_t *want, uint32_t count)
{
    const uint32_t *got = test_contents(s->job, buffer);
    for (uint32_t i = 0; i < count; i++)
        if (got[i] != want[i])
            fail_msg("word %u of %u is %#x, not %#x", i, count, got[i], want[i]);
}

/* The buffer has room for all but the last 100 triangles and a part of one more. */
static void draw_triangles(test_scene *s, rf_words want)
{
    const uint32_t fitting = want.count - 3 * 100;
    assert_true(want.count > 10000);
    bind_stream(s, 0, fitting + 2);
    test_draw(s);
    want.at[fitting] = want.at[fitting + 1] = 0;
    check_words(s, s->draw.stream_targets[0].buffer, want.at, fitting + 2);
    assert_int_equal(s->draw.stream_counts[0].written, fitting / 3);
    assert_int_equal(s->draw.stream_counts[0].needed, want.count / 3);
}

STAGE_TEST(vertices_stream_out_in_order)
{
    rf_words want = {0};
    for (uint32_t instance = 0; instance < 3; instance++)
        for (uint32_t i = 0; i < 2500; i++) {
            const uint32_t ids[] = {i, i + 1 + i % 2, i + 2 - i % 2};
            for (int k = 0; k < 3; k++)
                RF_PUSH(s->job, &want, vertex_word(ids[k], instance));
        }
    begin_streaming(s, RF_TRIANGLE_STRIP, 2502, 3);
    draw_triangles(s, want);
}

/* ---- Geometry shaders ---- */

static void add_strips(rf_job *job, const uint32_t given[3], uint32_t id, rf_words *want)
{
    for (uint32_t instance = 0; instance < 3; instance++) {
        const uint32_t hash = mix(given[instance], id);
        uint32_t strip[9], length = 0;
        for (uint32_t i = 0; i < RF_MIN(hash % 12, 9u); i++) {
            const uint32_t word = strip[length++] = mix(hash + i, given[i % 3]);
            if (length >= 3) {
                RF_PUSH(job, want, strip[length - 3]);
                RF_PUSH(job, want, strip[length % 2 ? length - 2 : length - 1]);
                RF_PUSH(job, want, strip[length % 2 ? length - 1 : length - 2]);
            }
            length = word % 5 ? length : 0;
        }
    }
}

STAGE_TEST(geometry_instances_append_their_strips_in_order)
{
    rf_words want = {0};
    for (uint32_t instance = 0; instance < 2; instance++)
        for (uint32_t id = 0; id < 777; id++) {
            uint32_t given[3];
            for (uint32_t k = 0; k < 3; k++)
                given[k] = vertex_word(3 * id + k, instance);
            add_strips(s->job, given, id, &want);
        }
    begin_streaming(s, RF_TRIANGLE_LIST, 3 * 777, 2);
    test_stage(s, "many.strips");
    draw_triangles(s, want);
}

STAGE_TEST(streams_share_maxvertexcount)
{
    static const rf_stream_entry entries[] = {{"WORD"}, {"WIDE", 4, 3, 1, 1, 2}, {"WIDE", 0, 0, 1, 1, 2}};
    rf_words narrow = {0}, wide = {0};
    for (uint32_t id = 0; id < 3001; id++)
        for (uint32_t i = 0; i < RF_MIN(vertex_word(id, 0) % 8, 6u); i++) {
            const uint32_t word = mix(vertex_word(id, 0), i);
            if (word & 256) {
                RF_PUSH(s->job, &wide, word % 5 == 4 ? word : 0);
                RF_PUSH(s->job, &wide, word % 5 == 0 ? word : 0);
            } else {
                RF_PUSH(s->job, &narrow, word);
            }
        }
    begin_streaming(s, RF_POINT_LIST, 3001, 1);
    test_stage(s, "many.streams");
    s->state.stream_entries = entries;
    s->state.stream_entry_count = RF_COUNT(entries);
    bind_stream(s, 0, narrow.count);
    bind_stream(s, 2, wide.count);
    test_draw(s);
    check_words(s, s->draw.stream_targets[0].buffer, narrow.at, narrow.count);
    check_words(s, s->draw.stream_targets[2].buffer, wide.at, wide.count);
    assert_int_equal(s->draw.stream_counts[0].needed, narrow.count);
    assert_int_equal(s->draw.stream_counts[1].needed, wide.count / 2);
}

/* Later items wait for their turn at the buffer, behind the one that never ends. */
STAGE_TEST(a_time_out_ends_a_stream)
{
    rf_error error;
    begin_streaming(s, RF_POINT_LIST, 100000, 1);
    test_stage(s, "many.endless");
    bind_stream(s, 0, 100000);
    s->draw.timeout_ms = 20;
    CHECK_FAILS(test_try_draw(s, &error), error, RF_ERR_CANCELLED, "20 ms");
}

/* ---- Tessellation ---- */

/* Some patches are culled, neighbours have the same factors, and a few are as large as can be. */
static void add_patch(rf_job *job, uint32_t id, uint32_t instance, bool has_strips, rf_words *want)
{
    static const rf_entry_info hull = {.domain = RF_DOMAIN_TRIANGLE,
                                       .partitioning = RF_PARTITIONING_FRACTIONAL_ODD,
                                       .output_primitive = RF_TESSELLATOR_TRIANGLES_CW};
    static tess_pattern pattern;
    const uint32_t given[] = {vertex_word(2 * id, instance), vertex_word(2 * id + 1, instance)};
    uint32_t points[5][2];
    for (uint32_t i = 0; i < 5; i++) {
        points[i][0] = given[i % 2] + 7 + i;
        points[i][1] = mix(id, i);
    }
    const uint32_t sum = points[id % 5][id % 2] + given[id % 2] + 7 + id;
    tess_factors factors = {.inside = {id % 101 == 7 ? 64 : (float)(mix(id / 2, 3) & 31) / 4}};
    for (uint32_t i = 0; i < 3; i++)
        factors.edge[i] = (float)(mix(id / 2, i) & 31) / 4;
    tessellate(&hull, &factors, &pattern);

    for (uint32_t i = 0; i < pattern.n_primitives; i++) {
        uint32_t words[3];
        for (uint32_t k = 0; k < 3; k++) {
            const uint16_t point = pattern.indices[3 * i + k];
            const uint32_t u = (uint32_t)(pattern.u[point] * 65536), v = (uint32_t)(pattern.v[point] * 65536);
            words[k] = mix(mix(u + id, sum), 65536 - u - v) + points[v % 5][u % 2];
        }
        if (has_strips)
            add_strips(job, words, id, want);
        for (uint32_t k = 0; k < 3 && !has_strips; k++)
            RF_PUSH(job, want, words[k]);
    }
}

static void draw_patches(test_scene *s, uint32_t patches, uint32_t instances, bool has_strips)
{
    rf_words want = {0};
    for (uint32_t i = 0; i < patches * instances; i++)
        add_patch(s->job, i % patches, i / patches, has_strips, &want);
    begin_streaming(s, RF_PATCH_LIST, 2 * patches, instances);
    test_stage(s, "many.hull");
    test_stage(s, "many.domain");
    if (has_strips)
        test_stage(s, "many.strips");
    draw_triangles(s, want);
}

STAGE_TEST(patches_stay_in_order)
{
    draw_patches(s, 301, 2, false);
}

STAGE_TEST(a_geometry_shader_follows_tessellation)
{
    draw_patches(s, 21, 1, true);
}

/* ---- Meshes ---- */

static void add_mesh(uint32_t hash, uint32_t *history)
{
    for (uint32_t i = 0; i < hash % 41; i++) {
        const uint32_t word = mix(hash, i);
        uint32_t *pixel = &history[(word >> 16 & 63) * SIDE + (word >> 8 & 63)];
        if (word % 7)
            *pixel = mix(*pixel, word);
    }
}

/* Returns how often amplify_once ran. */
static uint32_t draw_meshes(test_scene *s, const uint32_t groups[3], const uint32_t *want)
{
    static const rf_viewport viewport = {0, 0, SIDE, SIDE, 0, 1};
    rf_resource *runs = test_new_buffer(s->job, s->device, NULL, sizeof(uint32_t));
    rf_resource *history = test_new_buffer(s->job, s->device, NULL, sizeof(uint32_t[SIDE * SIDE]));
    rf_bindings *bindings = test_new_bindings(s->job, s->device);
    test_bind(bindings, RF_CLASS_UAV, 0, 0, RF_DESC(rf_view, runs));
    test_bind(bindings, RF_CLASS_UAV, 0, 1, RF_DESC(rf_view, history));
    test_stage(s, "many.pixel");
    s->state.attribute_count = s->state.vertex_layout_count = 0;
    s->draw.bindings = bindings;
    s->draw.viewports = &viewport;
    s->draw.viewport_count = 1;
    memcpy(s->draw.groups, groups, sizeof s->draw.groups);
    test_draw(s);
    check_words(s, history, want, SIDE * SIDE);
    return *(const uint32_t *)test_contents(s->job, runs);
}

STAGE_TEST(mesh_groups_retire_with_x_fastest)
{
    uint32_t want[SIDE * SIDE] = {0};
    for (uint32_t i = 0; i < 23 * 7 * 3; i++)
        add_mesh(mix(i % 23 | i / 23 % 7 << 8, i / 23 / 7 << 16), want);
    test_stage(s, "many.lone_mesh");
    draw_meshes(s, (uint32_t[]){23, 7, 3}, want);
}

STAGE_TEST(what_a_mesh_gets_wrong_is_not_drawn)
{
    uint32_t want[SIDE * SIDE] = {[2] = mix(0, 2 << 8 | 1), [14] = mix(0, 14 << 8 | 1)};
    test_stage(s, "many.unruly");
    draw_meshes(s, (uint32_t[]){4, 1, 1}, want);
}

static uint32_t draw_amplified(test_scene *s, const char *shader)
{
    uint32_t want[SIDE * SIDE] = {0};
    for (uint32_t parent = 0; parent < 5 * 2; parent++) {
        const uint32_t hash = mix(parent % 5, parent / 5 << 8), across = hash % 9;
        for (uint32_t i = 0; i < across * 5 * 2; i++)
            add_mesh(mix(mix(hash, (i % across * 9 + i / across % 5) % 70), i / across / 5), want);
    }
    test_stage(s, shader);
    test_stage(s, "many.mesh");
    return draw_meshes(s, (uint32_t[]){5, 2, 1}, want);
}

STAGE_TEST(a_groupshared_payload_waits_for_every_wave)
{
    draw_amplified(s, "many.amplify");
}

STAGE_TEST(an_amplification_group_that_writes_runs_once)
{
    assert_int_equal(draw_amplified(s, "many.amplify_once"), 5 * 2);
}
