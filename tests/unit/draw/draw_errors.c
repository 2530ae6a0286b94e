/* Bad state, and stages that do not link: each is an error that names the field or the semantic. The runtime finds
 * them, so one device is enough. */
#include "support/graphics/draw.h"

#include <math.h>

static void check_refused(test_scene *s, rf_status status, const char *text, const char *file, int line)
{
    rf_error error;
    test_check_status(test_try_draw(s, &error), &error, status, text, file, line);
}

/* The scene is refused with these changes to its `state` and its `draw`, which are then undone. */
#define REFUSED_AS(status, text, ...)                                     \
    do {                                                                  \
        test_scene changed = *s;                                          \
        __attribute__((unused)) rf_graphics_desc *state = &changed.state; \
        __attribute__((unused)) rf_draw_desc *draw = &changed.draw;       \
        __VA_ARGS__;                                                      \
        check_refused(&changed, status, text, __FILE__, __LINE__);        \
    } while (0)
#define REFUSED(text, ...) REFUSED_AS(RF_ERR_ARGUMENT, text, __VA_ARGS__)

static test_scene *new_scene(rf_job *job, const char *vertex, const char *pixel)
{
    test_scene *s = test_new_scene(job, "vulkan");
    test_stage(s, vertex);
    test_stage(s, pixel);
    test_add_target(s, 0, RF_FORMAT_R32G32B32A32_FLOAT);
    test_quad(s, 0, 0, 4, 4, 0, (const float[4]){1});
    return s;
}

JOB_TEST(stages_that_do_not_link)
{
    test_scene *s = new_scene(job, "features.smooth", "features.wider");
    REFUSED("takes PLACE0 as 3 of f32, but the vertex shader gives 2 of f32");
    s = new_scene(job, "features.smooth", "plain.pixel");
    REFUSED("takes COLOR0, which the vertex shader does not give");
    s = new_scene(job, "plain.vertex", "plain.integers");
    REFUSED("gives SV_Target0 as i32, but target 0 is R32G32B32A32_FLOAT");
    s = new_scene(job, "plain.vertex", "plain.pixel");
    REFUSED("rasterized_stream is 1, but the vertex shader has no such stream", state->rasterized_stream = 1);
    REFUSED("RF_NO_STREAM, but there is a pixel shader", state->rasterized_stream = RF_NO_STREAM);
    test_stage(s, "features.two_streams");
    s->state.topology = RF_POINT_LIST;
    REFUSED("takes COLOR0, which the geometry shader does not give");
    s = new_scene(job, "plain.vertex", "features.two_streams");
    s->state.topology = RF_POINT_LIST;
    test_add_depth(s, RF_FORMAT_D16_UNORM, 1, 0);
    REFUSED("takes SV_Position, which the geometry shader does not give", state->depth_compare = RF_COMPARE_LESS);
}

JOB_TEST(bad_pipeline_state)
{
    test_scene *s = new_scene(job, "plain.vertex", "plain.pixel");
    REFUSED("strip_cut is 3", state->strip_cut = 3);
    REFUSED("step_rates[0] is 2, but vertex layout 0 is not per_instance", state->step_rates[0] = 2);
    REFUSED("cull is 3", state->cull = 3);
    REFUSED("line_mode is 3", state->line_mode = 3);
    REFUSED("samples is 32", state->samples = 32);
    REFUSED("not for a wireframe", state->conservative = state->wireframe = true);
    REFUSED("not for a line", state->conservative = true, state->topology = RF_LINE_STRIP);
    REFUSED("slope_scaled_depth_bias is inf", state->slope_scaled_depth_bias = INFINITY);
    REFUSED_AS(RF_ERR_LIMIT, "view_instance_count is 5", state->view_instance_count = 5);
    REFUSED_AS(RF_ERR_LIMIT, "view_instances[0] has viewport 16", state->view_instance_count = 1,
               state->view_instances[0].viewport = 16);
    REFUSED("depth_bounds_test is set, but there is no depth_format", state->depth_bounds_test = true);
    REFUSED("stencil_back has a compare, but depth_format has no stencil", state->depth_format = RF_FORMAT_D32_FLOAT,
            state->stencil_back.compare = RF_COMPARE_EQUAL);
    REFUSED("stencil_front has ops, but no compare", state->stencil_front.pass = RF_STENCIL_REPLACE);
    REFUSED("stencil_front.depth_fail is 8", state->stencil_front.depth_fail = 8);
    REFUSED("logic_op needs UINT targets", state->logic_op = RF_LOGIC_XOR);
    REFUSED("logic_op is 17", state->logic_op = 17);
}

JOB_TEST(bad_blending)
{
    const rf_blend_equation add = {RF_BLEND_OP_ADD, RF_BLEND_ONE, RF_BLEND_ONE};
    const rf_blend_equation dual = {RF_BLEND_OP_ADD, RF_BLEND_ONE, RF_BLEND_SOURCE1_ALPHA};
    test_scene *s = new_scene(job, "plain.vertex", "plain.pixel");
    REFUSED("blends[0].color.source is 0, which is no blend factor", state->blends[0].color.op = RF_BLEND_OP_ADD);
    REFUSED("blends[0].color.dest is 12", state->blends[0].color = add, state->blends[0].color.dest = 12);
    REFUSED("blends[0].color has factors, but no op", state->blends[0].color.dest = RF_BLEND_ONE);
    REFUSED("blends[0] has an op for alpha, but none for color", state->blends[0].alpha = add);
    REFUSED("blends[3].kept_channels is 16", state->blends[3].kept_channels = 16);
    REFUSED("component a of SV_Target1, which the pixel shader does not give", state->blends[0].color = dual);
    s = new_scene(job, "plain.vertex", "plain.two");
    REFUSED("allows only target 0, but there is a target 1", state->blends[0].color = dual,
            test_add_target(&changed, 1, RF_FORMAT_R8_UNORM));
    s = new_scene(job, "plain.vertex", "plain.integers");
    REFUSED("R8_UINT cannot be blended", state->blends[0].color = add, test_add_target(&changed, 0, RF_FORMAT_R8_UINT));
}

JOB_TEST(bad_stream_output)
{
    test_scene *s = new_scene(job, "plain.vertex", "plain.pixel");
    rf_stream_entry entries[2] = {{"COLOR"}};
    s->state.stream_entries = entries;
    s->state.stream_entry_count = 2;
    REFUSED("stream_entries is NULL", state->stream_entries = NULL);
    REFUSED("stream_entries[1] has neither a semantic nor a component_count");
    REFUSED("stream_entries[1] is COLOR1, which the vertex shader does not give",
            entries[1] = (rf_stream_entry){"COLOR", 1});
    REFUSED("takes 2 components from number 3 of COLOR0", entries[1] = (rf_stream_entry){"COLOR", 0, 3, 2});
    REFUSED("sends stream 1 to buffer 0", entries[1] = (rf_stream_entry){"COLOR", .stream = 1});
    REFUSED("has stream 0 and buffer 4", entries[1] = (rf_stream_entry){"COLOR", .buffer = 4});
    REFUSED_AS(RF_ERR_LIMIT, "more than 128 words", entries[1] = (rf_stream_entry){.component_count = 125});
    entries[1] = (rf_stream_entry){"COLOR", .buffer = 1};
    REFUSED("stream_strides[1] is 12", state->stream_strides[1] = 12);

    rf_resource *buffer = test_new_buffer(job, s->device, (uint32_t[16]){2}, 64);
    s->draw.stream_targets[0] = (rf_stream_target){buffer, .size = 32};
    REFUSED("stream_targets[1] is NULL");
    s->draw.stream_targets[1] = (rf_stream_target){buffer, .offset = 32};
    REFUSED("stream_targets[0] and stream_targets[1] overlap", draw->stream_targets[1].offset = 28);
    REFUSED("stream_targets[1] is 36 bytes from offset 32", draw->stream_targets[1].size = 36);
    REFUSED("stream_targets[0].counter holds 2", draw->stream_targets[0].counter = buffer);
    REFUSED("also takes vertices or indices", draw->vertex_buffers[3] = buffer);
}

JOB_TEST(bad_draws)
{
    test_scene *s = new_scene(job, "plain.vertex", "plain.pixel");
    rf_resource *buffer = test_new_buffer(job, s->device, (uint32_t[10]){3, 1, 0, 0, 0, 3, 1, 99}, 40);
    rf_viewport viewports[2] = {{0, 0, 4, 4, 0, 1}, {0, 0, -1, 4, 0, 1}};
    REFUSED("offset of vertex_buffers[0] is 2, which is no multiple of 4", draw->vertex_offsets[0] = 2);
    REFUSED("vertex_buffers[0] is 0 bytes from offset 400", draw->vertex_offsets[0] = 400);
    REFUSED("index_format is 0", draw->index_buffer = buffer);
    REFUSED("target 0 is mip 1 of texture", draw->target_parts[0].mip = 1);
    REFUSED("a target, a depth target or a viewport", draw->targets[0] = NULL, state->target_formats[0] = 0);
    REFUSED("viewport_count is 0, but viewports is set", draw->viewports = viewports);
    REFUSED("scissor_count is 1, but scissors is NULL", draw->scissor_count = 1);
    REFUSED("shading_rate is 8", draw->shading_rate = 8);
    REFUSED("rate_combiners[1] is 5", draw->rate_combiners[1] = 5);
    REFUSED("shading_rate_image is buffer", draw->shading_rate_image = buffer);
    REFUSED("depth_bounds are 0.5 to 0", test_add_depth(&changed, RF_FORMAT_D16_UNORM, 0, 0),
            state->depth_bounds_test = true, draw->depth_bounds[0] = 0.5f);
    REFUSED("count_buffer is set, but indirect is NULL", draw->count_buffer = buffer);
    REFUSED("indirect_stride is 12", draw->indirect = buffer, draw->indirect_stride = 12);
    REFUSED("indirect is 48 bytes from offset 0", draw->indirect = buffer, draw->indirect_count = 3);
    REFUSED("3 indices from index 99, as record 1 of indirect asks", draw->indirect = buffer, draw->indirect_count = 2,
            draw->index_buffer = test_new_buffer(job, s->device, (uint16_t[]){0, 1, 2}, 6),
            draw->index_format = RF_FORMAT_R16_UINT);
    CHECK_PICTURE(s, s->draw.targets[0], "................"); /* not even record 0 */

    s->draw.viewports = viewports;
    s->draw.viewport_count = 2;
    REFUSED("viewports[1] is -1 x 4");
    REFUSED("viewports[1] is 4 x 4 at (nan, 0)", viewports[1] = (rf_viewport){NAN, 0, 4, 4, 0, 1});
    REFUSED("viewports[1] has depths from 1 to 0", viewports[1] = (rf_viewport){0, 0, 4, 4, 1, 0});
    REFUSED("scissor_count is 1, but there are 2 viewports", draw->scissor_count = 1, draw->scissors = &(rf_rect){0});
    REFUSED_AS(RF_ERR_LIMIT, "viewport_count is 17", draw->viewport_count = 17);
}

JOB_TEST(a_shader_may_read_only_other_parts_of_a_target)
{
    test_scene *s = new_scene(job, "plain.vertex", "features.sampled");
    s->mips = 2;
    rf_resource *target = test_add_target(s, 0, RF_FORMAT_R32_FLOAT);
    rf_bindings *bindings = test_new_bindings(job, s->device);
    s->draw.bindings = bindings;
    s->draw.target_parts[0].mip = 1;
    test_clear(target, 3, 0, 0, 0);
    test_bind(bindings, RF_CLASS_SRV, 0, 0, RF_DESC(rf_view, .resource = target));
    REFUSED("is target 0, so the draw cannot also use it at t0");
    test_bind(bindings, RF_CLASS_SRV, 0, 0, RF_DESC(rf_view, .resource = target, .mip_count = 1));
    test_draw(s);
    CHECK_PICTURE(s, target, "33333333333333333333");
}

JOB_TEST(a_device_without_a_rasteriser_names_the_state_that_it_lacks)
{
    test_scene *s = test_new_scene(job, "cuda-model");
    test_stage(s, "features.ids");
    s->width = 2;
    s->height = 1;
    s->layers = s->mips = 2;
    rf_resource *target = test_add_target(s, 0, RF_FORMAT_R32_FLOAT);
    s->draw.target_parts[0] = (rf_subresources){1, 1};
    test_draw(s);
    CHECK_PICTURE(s, target, ".....1");
    REFUSED_AS(RF_ERR_UNSUPPORTED, "cannot draw with blends", state->blends[0].color.op = RF_BLEND_OP_MAX);
    REFUSED_AS(RF_ERR_UNSUPPORTED, "cannot draw with blends", state->blends[0].kept_channels = 1);
    REFUSED_AS(RF_ERR_UNSUPPORTED, "cannot draw with scissors", draw->scissor_count = 1,
               draw->scissors = &(rf_rect){0});
}
