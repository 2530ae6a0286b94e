/* Create, run and destroy. */
#include "support/cycle.h"

#include "base/job.h"

#include <string.h>

rf_status test_cycle_load(rf_shader **shader, rf_error *error)
{
    static const char text[] = "refract-ir 1\n"
                               "binding @values class=uav kind=structured_buffer stride=4\n"
                               "binding @params class=cbv kind=constant_buffer stride=16\n"
                               "entry @main stage=compute group_size=64\n"
                               "function @main() {\n"
                               "  %id = sysval thread_id\n"
                               "  %values = handle @values, 0\n"
                               "  %params = handle @params, 0\n"
                               "  %c:f32 = buf_load %params, _, 0\n"
                               "  %x:f32 = buf_load %values, %id, 0\n"
                               "  %q = fdiv %x, %c precise\n"
                               "  %y = fadd %q, 0.1 precise\n"
                               "  buf_store %values, %id, 0, %y\n"
                               "}\n";
    return rf_shader_load(text, strlen(text), "cycle", shader, error);
}

rf_status test_cycle_run(rf_device *device, rf_pipeline *pipeline, float divisor, float *values, rf_error *error)
{
    const size_t size = TEST_CYCLE_COUNT * sizeof *values;
    rf_resource *buffer;
    rf_bindings *bindings = NULL;
    rf_status status =
        rf_resource_create(device, RF_DESC(rf_resource_desc, .size = size, .data = values), &buffer, error);
    if (status == RF_OK)
        status = rf_bindings_create(device, &bindings, error);
    if (status == RF_OK)
        status = rf_bind(bindings, RF_CLASS_UAV, 0, 0, RF_DESC(rf_view, buffer), error);
    if (status == RF_OK)
        status = rf_bind_constants(bindings, 0, 0, &divisor, sizeof divisor, error);
    if (status == RF_OK)
        status = rf_dispatch(pipeline, RF_DESC(rf_dispatch_desc, bindings, {TEST_CYCLE_COUNT / 64, 1, 1}), error);
    if (status == RF_OK)
        status = rf_resource_read(buffer, 0, values, size, error);
    rf_bindings_destroy(bindings);
    rf_resource_destroy(buffer);
    return status;
}

rf_status test_cycle(rf_device *device, float divisor, float *values, rf_error *error)
{
    rf_shader *shader;
    rf_pipeline *pipeline = NULL;
    rf_status status = test_cycle_load(&shader, error);
    if (status == RF_OK)
        status = rf_pipeline_create(device, RF_DESC(rf_pipeline_desc, shader), &pipeline, error);
    if (status == RF_OK)
        status = test_cycle_run(device, pipeline, divisor, values, error);
    rf_pipeline_destroy(pipeline);
    rf_shader_destroy(shader);
    return status;
}

rf_status test_cycle_checked(rf_device *device, rf_pipeline *pipeline, rf_error *error)
{
    float values[TEST_CYCLE_COUNT];
    for (int i = 0; i < TEST_CYCLE_COUNT; i++)
        values[i] = (float)i;
    rf_status status =
        pipeline ? test_cycle_run(device, pipeline, 4, values, error) : test_cycle(device, 4, values, error);
    for (int i = 0; i < TEST_CYCLE_COUNT && status == RF_OK; i++)
        if (values[i] != (float)i / 4 + 0.1f)
            status = rf_set_error(error, RF_ERR_SHADER, "value %d is %g", i, values[i]);
    return status;
}
