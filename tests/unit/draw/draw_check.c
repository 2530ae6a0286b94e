/* The checker on draws, in what only the C API shows. tests/cli/commands/test_check_draws.py has the findings. */
#include "support/graphics/draw.h"

#include <string.h>

static const float RED[4] = {1, 0, 0, 1}, CLEAR[4] = {1, 0, 0, 0};

static void destroy_checker(void *checker)
{
    rf_checker_destroy(checker);
}

static rf_checker *attach(test_scene *s, const rf_checker_desc *desc)
{
    rf_error error;
    rf_checker *checker;
    CHECK_OK(rf_checker_create(s->device, desc, &checker, &error), error);
    rf_defer(s->job, destroy_checker, checker);
    return checker;
}

/* ---- A pixel's history ---- */

typedef struct history {
    rf_job *job;
    RF_ARRAY(rf_pixel_event) events;
} history;

static void keep_event(void *context, const rf_pixel_event *event)
{
    history *h = context;
    rf_pixel_event kept = *event;
    kept.message = rf_strdup(h->job, event->message);
    RF_PUSH(h->job, &h->events, kept);
}

/* Draws a quad that has pixel (2, 0) in its first triangle, and checks the one event. */
static void check_fate(test_scene *s, history *h, float z, const float color[4], rf_sample_fate fate, const char *text)
{
    h->events.count = 0;
    test_quad(s, 0, 0, 4, 4, z, color);
    test_draw(s);
    assert_int_equal(h->events.count, 1);
    assert_int_equal(h->events.at[0].fate, fate);
    assert_int_equal(h->events.at[0].primitive, 0);
    assert_non_null(strstr(h->events.at[0].message, text));
}

JOB_TEST(a_history_names_the_first_test_that_fails)
{
    test_scene *s = test_new_scene(job, "ref");
    history h = {job};
    attach(s, RF_DESC(rf_checker_desc, .history = keep_event, .history_pixel = {2, 0}, .context = &h));
    test_stage(s, "plain.vertex");
    test_stage(s, "plain.pixel");
    test_add_target(s, 0, RF_FORMAT_R32_FLOAT);
    test_add_depth(s, RF_FORMAT_D32_FLOAT_S8X24_UINT, 1, 7);
    s->state.depth_compare = RF_COMPARE_LESS;
    check_fate(s, &h, 0.5f, RED, RF_SAMPLE_PASSED, "passed at depth 0.5; target 0 is now 1");
    check_fate(s, &h, 0.75f, RED, RF_SAMPLE_DEPTH_FAILED, "0.75 against 0.5");
    s->state.stencil_front.compare = RF_COMPARE_EQUAL;
    s->draw.stencil_reference_front = 3;
    check_fate(s, &h, 0.75f, RED, RF_SAMPLE_STENCIL_FAILED, "3 against 7");
    s->state.depth_bounds_test = true;
    check_fate(s, &h, 0.75f, RED, RF_SAMPLE_DEPTH_BOUNDS_FAILED, "0.5 is stored");
    s->state.alpha_to_coverage = true;
    check_fate(s, &h, 0.75f, CLEAR, RF_SAMPLE_UNCOVERED, "alpha");
    s->state.disabled_samples = 1;
    check_fate(s, &h, 0.75f, CLEAR, RF_SAMPLE_MASKED, "sample mask");
    s->draw.scissors = &(rf_rect){0, 0, 2, 4};
    s->draw.scissor_count = 1;
    check_fate(s, &h, 0.75f, CLEAR, RF_SAMPLE_SCISSORED, "scissor");
    s->state.cull = RF_CULL_FRONT;
    check_fate(s, &h, 0.75f, CLEAR, RF_SAMPLE_CULLED, "culled");
}

/* Samples 0 and 2 lie left of the centre. */
JOB_TEST(a_history_has_each_sample_of_each_instance_and_changes_nothing)
{
    test_scene *s = test_new_scene(job, "ref");
    history h = {job};
    attach(s, RF_DESC(rf_checker_desc, .history = keep_event, .context = &h));
    s->width = 2;
    s->height = 1;
    s->state.samples = 4;
    s->draw.instance_count = 2;
    s->draw.scissors = &(rf_rect){0, 0, 1, 1};
    s->draw.scissor_count = 1;
    test_stage(s, "plain.vertex");
    test_stage(s, "plain.pixel");
    rf_resource *target = test_add_target(s, 0, RF_FORMAT_R32_FLOAT);
    test_quad(s, 0, -8, 0.5f, 1, 0, RED);
    test_quad(s, 1, 0, 2, 1, 0, RED);
    test_draw(s);
    CHECK_PICTURE(s, target, "1.1.....");
    assert_int_equal(h.events.count, 4);
    for (uint32_t i = 0; i < 4; i++) {
        assert_int_equal(h.events.at[i].instance, i / 2);
        assert_int_equal(h.events.at[i].primitive, 1);
        assert_int_equal(h.events.at[i].sample, i % 2 * 2);
    }
}

/* ---- A target that the draw reads ---- */

/* The right half of a target of two mips reads `second`. Gives the first finding, or NULL. */
static const rf_finding *read_in_array(test_scene *s, rf_resource *second, uint32_t mip)
{
    rf_checker *checker = attach(s, RF_DESC(rf_checker_desc));
    rf_bindings *bindings = test_new_bindings(s->job, s->device);
    test_bind(bindings, RF_CLASS_SRV, 0, 0, RF_DESC(rf_view, .resource = test_new_target(s, RF_FORMAT_R32_FLOAT)));
    test_bind(bindings, RF_CLASS_SRV, 0, 1, RF_DESC(rf_view, .resource = second, .first_mip = mip));
    s->draw.bindings = bindings;
    test_draw(s);
    return rf_checker_finding(checker, 0);
}

static test_scene *feedback_scene(rf_job *job)
{
    test_scene *s = test_new_scene(job, "ref");
    s->width = 8;
    s->mips = 2;
    test_stage(s, "../check/draws/feedback");
    test_add_target(s, 0, RF_FORMAT_R32_FLOAT);
    test_add_depth(s, RF_FORMAT_D32_FLOAT, 1, 0);
    s->state.depth_compare = RF_COMPARE_LESS;
    return s;
}

JOB_TEST(a_target_that_is_read_is_a_finding)
{
    test_scene *s = feedback_scene(job);
    const rf_finding *finding = read_in_array(s, s->draw.targets[0], 0);
    assert_non_null(finding);
    assert_int_equal(finding->kind, RF_FINDING_TARGET_FEEDBACK);
    assert_string_equal(finding->message, "Pictures[1] is target 0 of this draw");
    assert_int_equal(finding->side->stage, RF_STAGE_PIXEL);
    assert_int_equal(finding->side->thread[0], 4);
    assert_int_equal(finding->count, 16);
}

JOB_TEST(another_mip_of_a_target_may_be_read)
{
    test_scene *s = feedback_scene(job);
    assert_null(read_in_array(s, s->draw.targets[0], 1));
}

JOB_TEST(a_depth_target_that_is_written_may_not_be_read)
{
    test_scene *s = feedback_scene(job);
    const rf_finding *finding = read_in_array(s, s->draw.depth, 0);
    assert_non_null(finding);
    assert_string_equal(finding->message, "Pictures[1] is the depth target, which this draw writes");
}

JOB_TEST(a_depth_target_that_is_only_tested_may_be_read)
{
    test_scene *s = feedback_scene(job);
    s->state.depth_read_only = true;
    assert_null(read_in_array(s, s->draw.depth, 0));
}
