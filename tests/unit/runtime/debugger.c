/* The debugger's C API. What it shows is tested through `refract debug`, in cli/debug/. */
#include "support/compute.h"

#include <string.h>

typedef struct visit {
    rf_debugger *debugger;
    uint32_t stops;
} visit;

static rf_motion look_and_cancel(void *context, const rf_stop *stop, uint32_t *thread)
{
    visit *v = context;
    const rf_debug_value *value;
    rf_error error;
    v->stops++;
    assert_int_equal(stop->reason, RF_STOP_BREAKPOINT);
    assert_int_equal(rf_debugger_thread(v->debugger, *thread)->id[0], 70);
    assert_null(rf_debugger_thread(v->debugger, 64));
    assert_null(rf_debugger_frame(v->debugger, *thread, 1));
    const rf_debug_frame *frame = rf_debugger_frame(v->debugger, *thread, 0);
    CHECK_OK(rf_debugger_evaluate(v->debugger, frame, "triple", &value, &error), error);
    assert_string_equal(value->text, "210");
    CHECK_FAILS(rf_debugger_part(v->debugger, value, 0, &value, &error), error, RF_ERR_ARGUMENT, "no part 0");
    return RF_MOTION_CANCEL;
}

TEST(a_program_stops_looks_and_cancels)
{
    rf_error error;
    rf_device *device;
    rf_debugger *second;
    rf_pipeline *pipeline;
    rf_resource *out;
    rf_bindings *bindings;
    visit v = {0};
    const rf_debugger_desc *desc = RF_DESC(rf_debugger_desc, .stopped = look_and_cancel, .context = &v);
    CHECK_OK(rf_device_open(RF_DESC(rf_device_desc, .name = "ref"), &device, &error), error);
    CHECK_FAILS(rf_debugger_create(device, NULL, &second, &error), error, RF_ERR_ARGUMENT, "needs a function");
    CHECK_OK(rf_debugger_create(device, desc, &v.debugger, &error), error);
    CHECK_FAILS(rf_debugger_create(device, desc, &second, &error), error, RF_ERR_ARGUMENT, "has a debugger already");

    rf_shader *shader = test_load_shader("cli/debug/shaders/waves.dxil");
    CHECK_OK(rf_pipeline_create(device, RF_DESC(rf_pipeline_desc, .shader = shader), &pipeline, &error), error);
    assert_string_equal(rf_debugger_source(v.debugger, 0)->name, "waves.hlsl");
    uint32_t line = 8, id;
    CHECK_FAILS(rf_debugger_break(v.debugger, 1, &line, NULL, &id, &error), error, RF_ERR_ARGUMENT, "no source 1");
    CHECK_OK(rf_debugger_break(v.debugger, 0, &line, "id.x == 70", &id, &error), error);

    CHECK_OK(rf_resource_create(device, RF_DESC(rf_resource_desc, .size = 512), &out, &error), error);
    CHECK_OK(rf_bindings_create(device, &bindings, &error), error);
    const rf_view *view = RF_DESC(rf_view, .resource = out, .kind = RF_KIND_STRUCTURED_BUFFER, .stride = 4);
    CHECK_OK(rf_bind(bindings, RF_CLASS_UAV, 0, 0, view, &error), error);
    const rf_dispatch_desc *dispatch = RF_DESC(rf_dispatch_desc, .bindings = bindings, .groups = {2, 1, 1});
    CHECK_FAILS(rf_dispatch(pipeline, dispatch, &error), error, RF_ERR_CANCELLED, "the debugger cancelled");
    assert_null(rf_debugger_frame(v.debugger, 0, 0));

    /* The pipeline keeps its notes, and runs without the debugger too. */
    uint32_t got;
    rf_debugger_destroy(v.debugger);
    CHECK_OK(rf_dispatch(pipeline, dispatch, &error), error);
    CHECK_OK(rf_resource_read(out, 4 * sizeof got, &got, sizeof got, &error), error);
    assert_int_equal(got, 3 * 4 + 3 * 40);
    assert_int_equal(v.stops, 1);
    rf_bindings_destroy(bindings);
    rf_resource_destroy(out);
    rf_pipeline_destroy(pipeline);
    rf_shader_destroy(shader);
    rf_device_close(device);
}
