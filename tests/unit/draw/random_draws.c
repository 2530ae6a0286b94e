/* Random primitives under random state: cpu and ref must agree exactly in all but interpolated and blended colours.
 * A seed is one pipeline and DRAWS draws. REFRACT_TEST_SEEDS=FIRST-LAST chooses others; a thousand have 170,000
 * primitives. */
#include "support/graphics/draw.h"

#include "support/compute.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DRAWS = 12, MOST_VERTICES = 96, MOST_SIDE = 256 /* as in random.hlsl */ };
enum { REF, CPU, DEVICES };
enum { COLOR, TAGS, DEPTH, SUMS, RESULTS };

typedef struct vertex {
    float position[4], color[4], distances[3];
    uint32_t bits;
} vertex;

typedef struct trial {
    rf_job *job;
    uint64_t seed, random;
    const char *vertex_shader, *pixel_shader;
    uint32_t width, height, layers;
    rf_graphics_desc state;
    rf_device *devices[DEVICES];
    rf_pipeline *pipelines[DEVICES];
    rf_bindings *bindings[DEVICES];
    rf_resource *results[DEVICES][RESULTS];
    uint64_t primitives, changed; /* so far: how many were drawn, and how many draws showed */
} trial;

static uint32_t below(trial *t, uint32_t count)
{
    return (uint32_t)(test_random(&t->random) % count);
}

static bool one_in(trial *t, uint32_t count)
{
    return !below(t, count);
}

static float between(trial *t, float low, float high)
{
    return low + (high - low) * (float)below(t, 1 << 24) / (1 << 24);
}

/* The choices may not themselves be random, as C does not order them. */
#define ANY(t, type, ...) ((type[]){__VA_ARGS__}[below(t, sizeof((type[]){__VA_ARGS__}) / sizeof(type))])
#define FORMAT(name) RF_FORMAT_##name

/* ---- Pipelines ---- */

static bool shades_with(const trial *t, const char *name)
{
    return t->pixel_shader && !strcmp(t->pixel_shader, name);
}

static rf_compare random_compare(trial *t)
{
    return one_in(t, 2) ? ANY(t, rf_compare, RF_COMPARE_LESS, RF_COMPARE_GREATER_EQUAL, RF_COMPARE_ALWAYS)
                        : (rf_compare)below(t, RF_COMPARE_ALWAYS + 1);
}

static void choose_stencil(trial *t, rf_stencil_face *face)
{
    face->compare = one_in(t, 3) ? RF_COMPARE_ALWAYS : random_compare(t);
    if (!face->compare)
        return;
    face->fail = (rf_stencil_op)below(t, RF_STENCIL_DECREMENT + 1);
    face->depth_fail = (rf_stencil_op)below(t, RF_STENCIL_DECREMENT + 1);
    face->pass = (rf_stencil_op)below(t, RF_STENCIL_DECREMENT + 1);
    face->ignored_bits = (uint8_t)(one_in(t, 2) ? below(t, 256) : 0);
    face->kept_bits = (uint8_t)(one_in(t, 3) ? below(t, 256) : 0);
}

static void choose_depth(trial *t)
{
    rf_graphics_desc *s = &t->state;
    s->depth_format = ANY(t, rf_format, FORMAT(D32_FLOAT), FORMAT(D16_UNORM), FORMAT(D24_UNORM_S8_UINT),
                          FORMAT(D32_FLOAT_S8X24_UINT));
    s->depth_compare = random_compare(t);
    s->depth_read_only = one_in(t, 8);
    s->depth_bounds_test = one_in(t, 8);
    if (one_in(t, 3)) {
        s->depth_bias = (float)below(t, 2001) - 1000;
        s->slope_scaled_depth_bias = between(t, -2, 2);
        s->depth_bias_clamp = ANY(t, float, 0, 0.01f, -0.01f);
    }
    if (rf_format_describe(s->depth_format)->stencil_bits && !one_in(t, 5)) {
        choose_stencil(t, &s->stencil_front);
        choose_stencil(t, &s->stencil_back);
    }
}

static rf_blend_factor random_factor(trial *t, bool for_alpha)
{
    for (;;) {
        const rf_blend_factor f = (rf_blend_factor)(1 + below(t, RF_BLEND_INV_CONSTANT_ALPHA));
        const bool second = f >= RF_BLEND_SOURCE1_COLOR && f <= RF_BLEND_INV_SOURCE1_ALPHA;
        const bool of_color = f == RF_BLEND_SOURCE_COLOR || f == RF_BLEND_INV_SOURCE_COLOR ||
                              f == RF_BLEND_DEST_COLOR || f == RF_BLEND_INV_DEST_COLOR || f == RF_BLEND_SOURCE1_COLOR ||
                              f == RF_BLEND_INV_SOURCE1_COLOR;
        const bool exists = f <= RF_BLEND_SOURCE_ALPHA_SATURATE || f >= RF_BLEND_CONSTANT;
        if (exists && !(for_alpha && of_color) && (!second || shades_with(t, "dual")))
            return f;
    }
}

static void choose_blend(trial *t, rf_blend_equation *equation, bool for_alpha)
{
    equation->op = one_in(t, 2) ? RF_BLEND_OP_ADD : (rf_blend_op)(1 + below(t, RF_BLEND_OP_MAX));
    equation->source = random_factor(t, for_alpha);
    equation->dest = random_factor(t, for_alpha);
}

static void choose_targets(trial *t)
{
    rf_graphics_desc *s = &t->state;
    s->blends[0].kept_channels = one_in(t, 4) ? below(t, 16) : 0;
    if (shades_with(t, "integers")) {
        s->target_formats[0] = ANY(t, rf_format, FORMAT(R8G8B8A8_UINT), FORMAT(R16G16_UINT), FORMAT(R32G32B32A32_UINT));
        s->logic_op = (rf_logic_op)below(t, RF_LOGIC_OR_INVERTED + 1);
        return;
    }
    s->target_formats[0] =
        ANY(t, rf_format, FORMAT(R8G8B8A8_UNORM), FORMAT(B8G8R8A8_UNORM_SRGB), FORMAT(R16G16B16A16_FLOAT),
            FORMAT(R32G32B32A32_FLOAT), FORMAT(R10G10B10A2_UNORM), FORMAT(R8G8_SNORM), FORMAT(R16_UNORM));
    if (strstr("tagged holes depth samples inner", t->pixel_shader))
        s->target_formats[1] = FORMAT(R32_UINT);
    s->alpha_to_coverage = one_in(t, 6);
    if (one_in(t, 2) || shades_with(t, "dual")) {
        choose_blend(t, &s->blends[0].color, false);
        choose_blend(t, &s->blends[0].alpha, true);
    }
}

static void choose_state(trial *t)
{
    static const rf_vertex_attribute attributes[] = {
        {"POSITION", 0, FORMAT(R32G32B32A32_FLOAT), 0, offsetof(vertex, position)},
        {"COLOR", 0, FORMAT(R32G32B32A32_FLOAT), 0, offsetof(vertex, color)},
        {"DISTANCE", 0, FORMAT(R32G32B32_FLOAT), 0, offsetof(vertex, distances)},
        {"BITS", 0, FORMAT(R32_UINT), 0, offsetof(vertex, bits)},
    };
    static const rf_vertex_layout layout = {sizeof(vertex)};
    t->vertex_shader = ANY(t, const char *, "vertex", "vertex", "distances", "routed");
    t->pixel_shader = ANY(t, const char *, NULL, "plain", "plain", "tagged", "tagged", "holes", "depth", "samples",
                          "counted", "counted", "early", "ordered", "pulled", "dual", "integers");
    /* With powers of two, vertices can lie exactly on the places where the rules break ties. */
    const bool exact = one_in(t, 2);
    t->width = exact ? 16u << below(t, 4) : 1 + below(t, 150);
    t->height = exact ? 16u << below(t, 4) : 1 + below(t, 90);
    t->layers = one_in(t, 4) ? 3 : 1;

    rf_graphics_desc *s = &t->state;
    *s = *RF_DESC(rf_graphics_desc, .attributes = attributes, .attribute_count = RF_COUNT(attributes),
                  .vertex_layouts = &layout, .vertex_layout_count = 1);
    s->topology = one_in(t, 2) ? RF_TRIANGLE_LIST : (rf_topology)below(t, RF_PATCH_LIST);
    s->strip_cut = (rf_strip_cut)below(t, RF_CUT_ALWAYS + 1);
    s->cull = one_in(t, 2) ? RF_CULL_NONE : (rf_cull)below(t, RF_CULL_BACK + 1);
    s->front_counter_clockwise = one_in(t, 2);
    s->samples = ANY(t, uint32_t, 1, 1, 1, 1, 1, 2, 4, 4, 8, 16);
    s->disabled_samples = s->samples > 1 && one_in(t, 4) ? below(t, 1 << 16) : 0;
    s->line_mode = one_in(t, 2) ? RF_LINES_ALIASED : (rf_line_mode)below(t, RF_LINES_NARROW + 1);
    s->wireframe = one_in(t, 8);
    s->conservative = s->topology <= RF_TRIANGLE_STRIP && !s->wireframe && one_in(t, 7);
    if (s->conservative && one_in(t, 3))
        t->pixel_shader = "inner";
    s->no_depth_clip = one_in(t, 4);
    s->view_instance_count = one_in(t, 10) ? 2 : 0;
    if (s->view_instance_count)
        s->view_instances[1] = (rf_view_instance){1, 1};
    if (!t->pixel_shader || !one_in(t, 4))
        choose_depth(t);
    if (t->pixel_shader)
        choose_targets(t);
}

static rf_resource *new_target(const trial *t, rf_device *device, rf_format format)
{
    const rf_kind kind = t->state.samples > 1 ? RF_KIND_2D_MS_ARRAY : RF_KIND_2D_ARRAY;
    const rf_resource_desc *desc = RF_DESC(rf_resource_desc, .kind = kind, .format = format, .width = t->width,
                                           .height = t->height, .layers = t->layers, .samples = t->state.samples);
    return format ? test_new_resource(t->job, device, desc) : NULL;
}

static const rf_shader *load(const trial *t, const char *entry)
{
    return test_own_shader(t->job, test_load_shader(rf_sprintf(t->job, "shaders/draw/random.%s.dxil", entry)));
}

static void create_pipelines(trial *t)
{
    const rf_graphics_stage stages[] = {{load(t, t->vertex_shader)},
                                        {t->pixel_shader ? load(t, t->pixel_shader) : NULL}};
    t->state.stages = stages;
    t->state.stage_count = t->pixel_shader ? 2 : 1;
    for (int d = 0; d < DEVICES; d++) {
        rf_error error;
        rf_resource **results = t->results[d];
        CHECK_OK(rf_graphics_pipeline_create(t->devices[d], &t->state, &t->pipelines[d], &error), error);
        test_own_pipeline(t->job, t->pipelines[d]);
        results[COLOR] = new_target(t, t->devices[d], t->state.target_formats[0]);
        results[TAGS] = new_target(t, t->devices[d], t->state.target_formats[1]);
        results[DEPTH] = new_target(t, t->devices[d], t->state.depth_format);
        results[SUMS] = test_new_buffer(t->job, t->devices[d], NULL, sizeof(uint32_t[MOST_SIDE]) * (t->height + 4));
        t->bindings[d] = test_new_bindings(t->job, t->devices[d]);
        test_bind(t->bindings[d], RF_CLASS_UAV, 0, 0, RF_DESC(rf_view, results[SUMS]));
    }
}

/* ---- Draws ---- */

/* Near `centre`, in pixels, and often on a grid. Some lie far outside, behind the eye, or nowhere. */
static void choose_position(trial *t, const float centre[2], float reach, float *position)
{
    const float grid = ANY(t, float, 2, 2, 16, 256, 512, 1 << 16);
    const float size[2] = {(float)t->width, -(float)t->height};
    float w = one_in(t, 2) ? ANY(t, float, 1, 1, 0.5f, 4) : between(t, 0.3f, 3);
    if (one_in(t, 60))
        reach = ANY(t, float, 300, 3000, 1e5f, 1e9f);
    for (int k = 0; k < 2; k++)
        position[k] = (2 * roundf((centre[k] + between(t, -reach, reach)) * grid) / grid / size[k] + (k ? 1 : -1)) * w;
    position[2] = w * (one_in(t, 4) ? ANY(t, float, 0, 0.5f, 0.5f, 1) : between(t, -0.1f, 1.1f));
    position[3] = one_in(t, 60) ? w * ANY(t, float, -1, -0.01f, 0) : w;
    if (one_in(t, 300)) {
        const float special = ANY(t, float, NAN, INFINITY, -INFINITY, 3e34f, -0.0f);
        const uint32_t axis = below(t, 4);
        /* A huge w alone makes depths so small that they may be flushed. */
        position[axis] = axis == 3 && special == 3e34f ? 1e20f : special;
    }
}

static void choose_vertices(trial *t, vertex *vertices, uint32_t count)
{
    float centre[2] = {0}, reach = 0;
    for (uint32_t i = 0; i < count; i++) {
        vertex *v = &vertices[i];
        if (i % 6 == 0) {
            centre[0] = between(t, 0, (float)t->width);
            centre[1] = between(t, 0, (float)t->height);
            reach = ANY(t, float, 1, 2, 4, 4, 10, 10, 30, 100);
        }
        choose_position(t, centre, reach, v->position);
        if (i && one_in(t, 8)) {
            /* Level and upright edges, and corners that coincide. */
            const uint32_t axis = below(t, 3);
            for (uint32_t k = 0; k < 4; k++)
                v->position[k] = k == axis ? v->position[k] : v[-1].position[k];
        }
        for (int k = 0; k < 4; k++)
            v->color[k] = between(t, 0, 1);
        for (int k = 0; k < 3; k++)
            v->distances[k] = one_in(t, 20) ? ANY(t, float, 0, 0, 0, -0.0f, NAN) : between(t, -0.4f, 1);
        v->bits = (uint32_t)test_random(&t->random);
    }
}

static void choose_viewport(trial *t, rf_viewport *viewport, rf_rect *scissor)
{
    const float width = (float)t->width, height = (float)t->height;
    *viewport = (rf_viewport){0, 0, width, height, 0, 1};
    if (one_in(t, 3)) {
        viewport->x = between(t, -0.3f, 0.3f) * width;
        viewport->y = roundf(between(t, -0.3f, 0.3f) * height);
        viewport->width = between(t, 0.5f, 1.5f) * width;
        viewport->height = ceilf(between(t, 0.5f, 1.5f) * height);
    }
    if (one_in(t, 4)) {
        viewport->min_depth = between(t, 0, 0.5f);
        viewport->max_depth = between(t, 0.5f, 1);
    }
    scissor->left = (int32_t)below(t, t->width / 2 + 4) - 4;
    scissor->top = (int32_t)below(t, t->height / 2 + 4) - 4;
    scissor->right = (int32_t)(t->width + 4 - below(t, t->width / 2 + 4));
    scissor->bottom = (int32_t)(t->height + 4 - below(t, t->height / 2 + 4));
}

static rf_shading_rate random_rate(trial *t)
{
    return ANY(t, rf_shading_rate, RF_RATE_1X1, RF_RATE_1X2, RF_RATE_2X1, RF_RATE_2X2, RF_RATE_2X4, RF_RATE_4X2,
               RF_RATE_4X4);
}

static void choose_values(trial *t, rf_draw_desc *draw)
{
    for (int k = 0; k < 4; k++)
        draw->blend_constant[k] = between(t, 0, 1);
    if (t->state.depth_bounds_test) {
        draw->depth_bounds[0] = between(t, 0, 0.5f);
        draw->depth_bounds[1] = between(t, 0.5f, 1);
    }
    draw->stencil_reference_front = (uint8_t)ANY(t, uint32_t, 0, 1, 2, 0x55, 0xff);
    draw->stencil_reference_back = (uint8_t)below(t, 256);
    draw->instance_count = one_in(t, 10) ? 2 : 1;
    if (!t->state.blends[0].color.op && one_in(t, 100))
        draw->instance_count = 40; /* more than a batch */
    if (t->seed % 8 == 0) {
        draw->shading_rate = random_rate(t);
        for (int i = 0; i < 2; i++)
            draw->rate_combiners[i] = (rf_rate_combiner)below(t, RF_COMBINE_SUM + 1);
    }
}

static void clear(trial *t)
{
    rf_clear_desc color = {sizeof color}, depth = {sizeof depth};
    for (int k = 0; k < 4; k++)
        color.color[k] = shades_with(t, "integers") ? (float)below(t, 256) : between(t, 0, 1);
    depth.depth = ANY(t, float, 0.3f, 0.5f, 0.5f, 0.8f, 1);
    if (t->state.stencil_front.compare)
        depth.stencil = (uint8_t)ANY(t, uint32_t, 0, 1, 0x55, 0xfe, 0xff);
    for (int d = 0; d < DEVICES; d++) {
        rf_error error;
        if ((color.texture = t->results[d][COLOR]))
            CHECK_OK(rf_clear(&color, &error), error);
        if ((depth.texture = t->results[d][DEPTH]))
            CHECK_OK(rf_clear(&depth, &error), error);
    }
}

/* How many primitives a run of vertices without a cut makes. */
static uint32_t primitives_in(rf_topology topology, uint32_t vertices)
{
    static const uint32_t first[] = {3, 3, 1, 2, 2, 6, 6, 4, 4}, step[] = {3, 1, 1, 2, 1, 6, 2, 4, 1};
    return vertices < first[topology] ? 0 : 1 + (vertices - first[topology]) / step[topology];
}

static void draw_both(trial *t)
{
    vertex vertices[MOST_VERTICES];
    uint16_t indices[MOST_VERTICES];
    rf_viewport viewports[2];
    rf_rect scissors[2];
    const uint32_t count = 1 + below(t, one_in(t, 2) ? MOST_VERTICES : 24);
    const bool indexed = one_in(t, 3);
    choose_vertices(t, vertices, count);
    for (uint32_t i = 0; i < count; i++)
        indices[i] = (uint16_t)(one_in(t, 30) ? UINT16_MAX : one_in(t, 4) ? i - below(t, RF_MIN(i + 1, 6u)) : i);
    for (int i = 0; i < 2; i++)
        choose_viewport(t, &viewports[i], &scissors[i]);
    rf_draw_desc draw = {sizeof draw, .vertex_count = count, .viewport_count = 2, .viewports = viewports};
    if (one_in(t, 4)) {
        draw.scissor_count = 2;
        draw.scissors = scissors;
    }
    choose_values(t, &draw);
    uint8_t rates[4 * 4];
    for (size_t i = 0; i < sizeof rates; i++)
        rates[i] = (uint8_t)random_rate(t);
    const rf_resource_desc *image = RF_DESC(rf_resource_desc, .kind = RF_KIND_2D, .format = FORMAT(R8_UINT), .width = 4,
                                            .height = 4, .data = rates);

    for (int d = 0; d < DEVICES; d++) {
        rf_error error;
        draw.bindings = t->bindings[d];
        draw.targets[0] = t->results[d][COLOR];
        draw.targets[1] = t->results[d][TAGS];
        draw.depth = t->results[d][DEPTH];
        draw.vertex_buffers[0] = test_new_buffer(t->job, t->devices[d], vertices, count * sizeof *vertices);
        if (draw.rate_combiners[1])
            draw.shading_rate_image = test_new_resource(t->job, t->devices[d], image);
        if (indexed) {
            draw.index_buffer = test_new_buffer(t->job, t->devices[d], indices, count * sizeof *indices);
            draw.index_format = FORMAT(R16_UINT);
        }
        CHECK_OK(rf_draw(t->pipelines[d], &draw, &error), error);
    }
    t->primitives += primitives_in(t->state.topology, count);
}

/* ---- Comparing ---- */

static void report(const trial *t, uint32_t draw, int which, size_t texel, const char *values)
{
    static const char *const names[] = {"the colour", "the tag", "depth or stencil", "the sum"};
    const rf_graphics_desc *s = &t->state;
    const size_t samples = which == SUMS ? 1 : s->samples, width = which == SUMS ? MOST_SIDE : t->width;
    const size_t pixel = texel / samples, row = pixel / width;
    fail_msg("seed %llu, draw %u (%s and %s, topology %d, %u samples%s%s): %s of sample %zu of (%zu, %zu) in layer %zu "
             "is %s",
             (unsigned long long)t->seed, draw, t->vertex_shader, t->pixel_shader ? t->pixel_shader : "nothing",
             s->topology, s->samples, s->wireframe ? ", wireframe" : "", s->conservative ? ", conservative" : "",
             names[which], texel % samples, pixel % width, row % t->height, row / t->height, values);
}

/* An interpolated value may be a little off, and so round the other way; each later blend may add to that. */
static void compare_colors(const trial *t, uint32_t draw, size_t texel, const uint8_t *want, const uint8_t *got)
{
    const rf_format format = t->state.target_formats[0];
    const float step = format == FORMAT(B8G8R8A8_UNORM_SRGB) || format == FORMAT(R8G8_SNORM) ? 0.009f : 0.004f;
    const float steps = t->state.blends[0].color.op ? 4 : 1;
    float x[4], y[4];
    rf_error error;
    CHECK_OK(rf_format_decode(format, 1, 1, want, x, &error), error);
    CHECK_OK(rf_format_decode(format, 1, 1, got, y, &error), error);
    for (int k = 0; k < 4; k++) {
        const float tolerance = k == 3 && format == FORMAT(R10G10B10A2_UNORM) ? 0.34f : step * steps;
        if (!(fabsf(x[k] - y[k]) <= tolerance * fmaxf(1, fabsf(x[k]))) && x[k] != y[k] && !(isnan(x[k]) && isnan(y[k])))
            report(t, draw, COLOR, texel, rf_sprintf(t->job, "%g on ref and %g on cpu in channel %d", x[k], y[k], k));
    }
}

static void compare(const trial *t, uint32_t draw, int which)
{
    rf_resource *on_cpu = t->results[CPU][which];
    const rf_resource_desc *desc = rf_resource_describe(on_cpu);
    const uint8_t *want = (const uint8_t *)(uintptr_t)rf_resource_address(t->results[REF][which]);
    uint8_t *got = (uint8_t *)(uintptr_t)rf_resource_address(on_cpu);
    if (!memcmp(want, got, desc->size))
        return;
    const size_t bytes = desc->format ? rf_format_describe(desc->format)->bytes : sizeof(uint32_t);
    for (size_t at = 0; at < desc->size; at += bytes) {
        if (!memcmp(want + at, got + at, bytes))
            continue;
        unsigned long long x = 0, y = 0;
        memcpy(&x, want + at, RF_MIN(bytes, sizeof x));
        memcpy(&y, got + at, RF_MIN(bytes, sizeof y));
        if (which != COLOR || shades_with(t, "integers"))
            report(t, draw, which, at / bytes, rf_sprintf(t->job, "%#llx on ref and %#llx on cpu", x, y));
        compare_colors(t, draw, at / bytes, want + at, got + at);
    }
    /* So that differences do not add up over the draws. */
    rf_error error;
    CHECK_OK(rf_resource_write(on_cpu, 0, want, desc->size, &error), error);
}

static void run_seed(rf_job *job, void *arg)
{
    trial *t = arg;
    t->job = job;
    t->random = t->seed;
    choose_state(t);
    create_pipelines(t);
    for (uint32_t draw = 0; draw < DRAWS; draw++) {
        if (draw % 3 == 0)
            clear(t);
        rf_resource *shown = t->results[REF][t->pixel_shader ? COLOR : DEPTH];
        const void *before = test_contents(job, shown);
        draw_both(t);
        t->changed +=
            !!memcmp(before, (void *)(uintptr_t)rf_resource_address(shown), rf_resource_describe(shown)->size);
        for (int which = RESULTS; which--;)
            if (t->results[CPU][which])
                compare(t, draw, which);
    }
}

static void choose_seeds(unsigned long long *first, unsigned long long *last)
{
    const char *seeds = getenv("REFRACT_TEST_SEEDS");
    if (seeds && sscanf(seeds, "%llu-%llu", first, last) == 1)
        *last = *first;
}

static void close_device(void *device)
{
    rf_device_close(device);
}

/* One with other threads and, if the processor has them, narrower vectors. */
static rf_device *open_other_cpu(rf_job *job)
{
    rf_device *device;
    rf_error error;
    if (rf_device_open(RF_DESC(rf_device_desc, "cpu", "avx2", .threads = 3), &device, NULL) != RF_OK)
        CHECK_OK(rf_device_open(RF_DESC(rf_device_desc, "cpu", .threads = 3), &device, &error), error);
    rf_defer(job, close_device, device);
    return device;
}

JOB_TEST(cpu_and_ref_agree)
{
    unsigned long long first = 1, last = 40;
    choose_seeds(&first, &last);
    trial t = {.devices = {test_new_scene(job, "ref")->device}};
    rf_device *usual = test_new_scene(job, "cpu")->device, *other = open_other_cpu(job);
    for (t.seed = first; t.seed <= last; t.seed++) {
        rf_error error;
        t.devices[CPU] = t.seed % 3 ? usual : other;
        CHECK_OK(rf_run_job(NULL, &error, run_seed, &t), error);
    }
    const unsigned long long draws = (last - first + 1) * DRAWS;
    print_message("%llu primitives in %llu draws, of which %llu changed the picture\n",
                  (unsigned long long)t.primitives, draws, (unsigned long long)t.changed);
    assert_true(last - first < 10 || 3 * t.changed > draws);
}

/* ---- Closed meshes ---- */

enum { MOST_CELLS = 12, LATTICE = MOST_CELLS + 1 };

/* A point of a cube's lattice, jolted by less than could fold a face, at any distance from the eye in the middle. */
static void choose_corner(trial *t, const uint32_t at[3], uint32_t cells, const float turn[2], test_vertex *out)
{
    float p[3];
    for (int k = 0; k < 3; k++) {
        const float jolt = at[k] && at[k] < cells ? between(t, -0.15f, 0.15f) : 0;
        p[k] = 2 * ((float)at[k] + jolt) / (float)cells - 1;
    }
    for (int k = 0; k < 2; k++) {
        const float along = p[k] * cosf(turn[k]) - p[2] * sinf(turn[k]);
        p[2] = p[k] * sinf(turn[k]) + p[2] * cosf(turn[k]);
        p[k] = along;
    }
    float scale = between(t, 1, 8);
    if (p[2] > 0.3f && one_in(t, 2)) {
        /* Onto the grid of the samples, so that edges and corners pass through them. */
        const float steps = (float)t->width * (t->state.samples > 1 ? 8 : 1);
        for (int k = 0; k < 2; k++)
            p[k] = roundf(p[k] / p[2] * steps) / steps;
        p[2] = 1;
        scale = ANY(t, float, 1, 2, 4);
    }
    *out = (test_vertex){{p[0] * scale, p[1] * scale, p[2] * scale - 0.01f, p[2] * scale}, {1}};
}

static void add_closed_mesh(trial *t, test_scene *s)
{
    static test_vertex corners[LATTICE][LATTICE][LATTICE];
    const uint32_t cells = 1 + below(t, MOST_CELLS);
    float turn[2];
    for (int k = 0; k < 2; k++)
        turn[k] = one_in(t, 3) ? 0 : between(t, 0, 7);
    for (uint32_t x = 0; x <= cells; x++)
        for (uint32_t y = 0; y <= cells; y++)
            for (uint32_t z = 0; z <= cells; z++)
                choose_corner(t, (uint32_t[]){x, y, z}, cells, turn, &corners[x][y][z]);
    for (uint32_t cell = 0; cell < 6 * cells * cells; cell++) {
        static const uint32_t round[] = {0, 1, 2, 2, 3, 0};
        const uint32_t face = cell % 6, diagonal = below(t, 2);
        for (int i = 0; i < 6; i++) {
            const uint32_t corner = (round[i] + diagonal) % 4;
            uint32_t at[3];
            at[face % 3] = face / 3 * cells;
            at[(face + 1) % 3] = cell / 6 % cells + (corner == 1 || corner == 2);
            at[(face + 2) % 3] = cell / 6 / cells + corner / 2;
            RF_PUSH(s->job, &s->vertices, corners[at[0]][at[1]][at[2]]);
        }
    }
}

/* Seen from inside, whatever is clipped. */
static void closed_meshes_cover_each_sample_once(test_scene *s)
{
    unsigned long long first = 1, last = 30;
    choose_seeds(&first, &last);
    test_stage(s, "plain.vertex");
    test_stage(s, "plain.pixel");
    s->state.blends[0].color = (rf_blend_equation){RF_BLEND_OP_ADD, RF_BLEND_ONE, RF_BLEND_ONE};
    for (unsigned long long seed = first; seed <= last; seed++) {
        trial t = {.random = seed};
        s->width = s->height = t.width = one_in(&t, 4) ? 128 : 64;
        s->state.samples = t.state.samples = ANY(&t, uint32_t, 1, 1, 1, 2, 4, 4, 8, 16);
        rf_resource *target = test_add_target(s, 0, FORMAT(R32_FLOAT));
        add_closed_mesh(&t, s);
        test_draw(s);
        const float *counts = (const float *)(uintptr_t)rf_resource_address(target);
        for (uint32_t i = 0; i < s->width * s->height * s->state.samples; i++)
            if (counts[i] != 1)
                fail_msg("seed %llu: sample %u is covered %g times", seed, i, counts[i]);
    }
}

DRAW_TEST_ON(closed_meshes_cover_each_sample_once, ref)
DRAW_TEST_ON(closed_meshes_cover_each_sample_once, cpu)
